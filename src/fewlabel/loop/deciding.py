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

# Without a budget, the further rows that an answer has to certify. Learning also improves the rows that stay guesses.
WORTH_LEARNING, WORTH_AUDITING = 1.0, 2.0
WORTH_IN_BUDGET = 0.1
# Having a certificate at all is worth this many rows for two audits, and for the first, which takes most of α, this
# share of the pool as well. That rules out short gambles.
FIRST_ROWS, FIRST_SHARE = 600, 0.5
# An audit's part of the α that is left. A budget leaves little for a second audit, so the first takes more.
SHARE, SHARE_IN_BUDGET = 0.7, 0.95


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
        state, last = self._state, self._state.plan
        # Within a budget, the last batch has been cut short for the audit.
        due = self._budgeted and last is not None and last.learn and last.audit and not state.lessons_left
        learning = self._learns and not due
        options = plan.options(self._outlook, self._max_error, self._share, self._left, learning=learning)
        best = max(filter(self._pays, options), key=self._value, default=None)
        if best is None:
            planned = self._without_audit()
            # Without any audit, too little is known of the error to give up.
            last_try = [] if planned.learn or state.shares else [option for option in options if not option.learn]
            return self._audit(max(last_try, key=lambda option: option.chance)) if last_try else [planned]
        # A model that has seen little cannot know what it has missed.
        least = min(max(20, 6 * len(state.classes)) - self._outlook.known, state.left // 3) if learning else 0
        if max(best.learn, least) > 0:
            return [self._planned(max(best.learn, least), best.answers, best.certified)]
        return self._audit(best)

    def audit_now(self) -> list[Event]:
        """Return the events that start an audit at once, however poor its outlook."""
        # Where the model sees no chance, it may be better than it believes.
        hopeful = replace(self._outlook, risk=self._outlook.risk * self._max_error / 2, skipping=0.0)
        for outlook in (self._outlook, hopeful):
            if options := plan.options(outlook, self._max_error, self._share, self._left, learning=False):
                best = max(filter(self._pays, options), key=self._value, default=None)
                return self._audit(best or max(options, key=lambda option: option.chance))
        raise FewlabelError("No audit can certify more: too few answers, uncertified rows or budget for one.")

    def _pays(self, option: Option) -> bool:
        if self._budgeted:
            return option.certified - self._outlook.certified >= option.answers / 4
        return self._value(option) > 0

    def _value(self, option: Option) -> float:
        """Return the rows that an option is expected to add, less the worth of its answers."""
        outlook, audits = self._outlook, len(self._state.shares)
        if self._budgeted:
            return option.certified - WORTH_IN_BUDGET * (option.learn + option.answers)
        prize = 0 if outlook.certified else FIRST_ROWS * (audits < 2) + FIRST_SHARE * outlook.n_rows * (audits < 1)
        cost = WORTH_LEARNING * option.learn + WORTH_AUDITING * option.answers
        return option.certified - outlook.certified + prize * option.chance - cost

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
            seed=[state.seed, AUDITS, len(state.shares)],
        )
        return [self._planned(0, option.answers, option.certified), frozen]
