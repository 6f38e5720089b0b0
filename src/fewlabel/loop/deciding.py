"""The loop's decisions: learn on, start an audit, or stop."""

from dataclasses import replace

import numpy as np

from fewlabel.audit import plan
from fewlabel.audit.freeze import freeze
from fewlabel.audit.plan import Option, Outlook
from fewlabel.errors import FewlabelError
from fewlabel.loop.belief import Belief
from fewlabel.loop.events import Event, Planned
from fewlabel.loop.probes import AUDITS, TIES
from fewlabel.loop.state import State

WORTH = 2.0  # Without a budget, the rows that an answer has to certify to be worth asking for.
WORTH_IN_BUDGET = 0.1
FIRST_CERTIFICATE = 0.5  # Having one at all is worth this share of the pool, which rules out short gambles.
# An audit's part of the α that is left. A budget leaves little for a second audit, so the first takes more.
SHARE, SHARE_IN_BUDGET = 0.7, 0.9


class Decision:
    """What to do next, given one state and the model's belief in it.

    The `pending` rows are with someone who may have seen their guesses, so a new audit leaves them out.
    """

    def __init__(self, state: State, belief: Belief, pending: np.ndarray, *, learns: bool) -> None:
        if state.max_error is None:
            raise FewlabelError("This job only learns. Set max_error to certify its labels.")
        self._state, self._learns, self._max_error = state, learns, state.max_error
        self._budgeted = state.budget is not None
        self._alpha = 1 - state.confidence_level - sum(state.shares)
        self._share = self._alpha * (SHARE_IN_BUDGET if self._budgeted else SHARE)

        certified, frozen = state.certified_labels()
        self._codes, confidence = belief.labels(certified, frozen)
        # Certified rows keep their labels and stay certified. Ties fall at random, not in the file's order.
        safety = confidence.copy()
        safety[certified] += 1
        free = state.untouched()
        self._unanswered, self._left = int(free.sum()), max(0, state.left - len(pending))
        free[pending] = False
        rows = np.flatnonzero(free & (self._codes >= 0))
        rows = np.random.default_rng([state.seed, TIES]).permutation(rows)
        self._ranked = rows[np.argsort(-safety[rows], kind="stable")]

        risk = 1 - confidence[self._ranked] if len(rows) else np.ones(1)
        self._error, known = float(risk.mean()), len(state.answers)
        history = np.array([(past.known, past.error) for past in state.plans] + [(known, self._error)])
        self._outlook = Outlook(
            n_rows=len(rows),
            risk=plan.binned(risk),
            spread=float(np.hypot(belief.calibration.spread, 0.2)),
            certified=len(certified),
            known=known,
            pace=plan.pace(*history.T),
            skipping=belief.skipping,
            ranked=bool(np.ptp(risk) > 0),
        )

    def next_events(self) -> list[Event]:
        """Return a plan, and the audit if it is to start now."""
        state, outlook = self._state, self._outlook
        # Within a budget, the last batch was cut short for the audit.
        due = (
            self._budgeted
            and state.plan is not None
            and state.plan.learn
            and state.plan.audit
            and not state.lessons_left
        )
        options = plan.options(outlook, self._max_error, self._share, self._left, learning=self._learns and not due)
        # A model that has seen little cannot know what it has missed.
        least = min(max(20, 3 * len(state.classes)) - outlook.known, state.left // 3) if self._learns and not due else 0
        best = self._best([option for option in options if self._pays(option)])
        if best is None:
            return [self._without_audit()]
        if max(best.learn, least) > 0:
            return [self._planned(max(best.learn, least), best.answers, best.certified)]
        return self._audit(best)

    def audit_now(self) -> list[Event]:
        """Return the events that start an audit at once, however poor its outlook."""
        left = self._left
        best = self._best(plan.options(self._outlook, self._max_error, self._share, left, learning=False))
        if best is None:  # The model may be better than it believes.
            hopeful = replace(self._outlook, risk=self._outlook.risk * self._max_error / 2, skipping=0.0)
            best = self._best(plan.options(hopeful, self._max_error, self._share, left, learning=False))
        if best is None:
            raise FewlabelError("No audit can certify more: too few answers, uncertified rows or budget for one.")
        return self._audit(best)

    def _pays(self, option: Option) -> bool:
        gain = option.certified - self._outlook.certified
        if self._budgeted:
            return gain >= option.answers / 4
        return gain >= (WORTH if self._outlook.certified else 1) * (option.learn + option.answers)

    def _best(self, options: list[Option]) -> Option | None:
        worth = WORTH_IN_BUDGET if self._budgeted else WORTH
        prize = 0 if self._outlook.certified or self._budgeted else FIRST_CERTIFICATE * self._outlook.n_rows
        return max(
            options,
            key=lambda one: one.certified + prize * one.chance - worth * (one.learn + one.answers),
            default=None,
        )

    def _without_audit(self) -> Planned:
        state, certified, unanswered = self._state, self._outlook.certified, self._unanswered
        possible = plan.possible(unanswered, self._max_error, self._share, state.left)
        too_small = not any(option.certified >= option.answers for option in possible)
        if certified == unanswered:
            learn = 0
        elif too_small and not certified:
            learn = state.left
        elif not self._learns:
            learn = 0
        elif self._budgeted:  # The outlook may yet improve, so keep half for an audit while one is possible.
            learn = min(state.left if too_small else (state.left + 1) // 2, unanswered - certified)
        else:  # Early forecasts are too rough to give up on.
            learn = 0 if certified else max(0, max(200, 20 * len(state.classes)) - self._outlook.known)
        return self._planned(learn, 0, certified)

    def _planned(self, learn: int, audit: int, certified: float) -> Planned:
        reachable = None
        if certified < 0.8 * (self._outlook.n_rows - learn - audit):
            share_then = (self._alpha - self._share * (audit > 0)) * SHARE
            reachable = plan.reachable_error(self._outlook, self._max_error, share_then)
        return Planned(self._outlook.known, self._error, learn, audit, round(certified), reachable)

    def _audit(self, option: Option) -> list[Event]:
        state = self._state
        frozen = freeze(
            state.classes.names,
            self._codes,
            self._ranked,
            option.sizes,
            max_error=self._max_error,
            share=self._share,
            length=option.length,
            rng=np.random.default_rng([state.seed, AUDITS, len(state.shares)]),
        )
        return [self._planned(0, option.answers, option.certified), frozen]
