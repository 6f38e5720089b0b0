"""Turn the model's belief into the next decision: a plan, and perhaps the start of an audit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.audit.claim import claim_few_wrong
from fewlabel.errors import FewlabelError
from fewlabel.loop.belief import Belief
from fewlabel.loop.events import AuditStarted, Event, Planned
from fewlabel.loop.state import State
from fewlabel.loop.streams import AUDITS, TIES
from fewlabel.planning import forecast
from fewlabel.planning.most import Choice, Planner

_LEAST_SPREAD = 0.2  # The doubt about the log odds of an error that no calibration removes.


@dataclass(frozen=True)
class Decision:
    """A choice that is not in the log yet."""

    planner: Planner
    choice: Choice
    error: float  #: The estimated share of wrong guesses among the `ranked` rows.
    classes: list[Any]  #: The names behind `codes`.
    codes: np.ndarray  #: (rows,) The labels that an audit would freeze.
    ranked: np.ndarray  #: The rows that it could certify, safest first.

    def events(self, state: State, left_out: np.ndarray) -> list[Event]:
        """Return the events that carry it out. An audit gets none of the rows `left_out`."""
        choice, audit = self.choice, self.choice.audit
        answers, known = audit.answers if audit else 0, self.planner.outlook.known
        unlabeled = int(np.sum(state.untouched() & (self.codes < 0)))
        planned = Planned(
            known, self.error, choice.learn, answers, round(choice.certified), choice.reachable_error, unlabeled
        )
        if audit is None or choice.learn:
            return [planned]
        # Questions may have gone out while the model was being fitted.
        kept = ~np.isin(self.ranked, left_out)
        sizes = np.unique(kept.cumsum()[audit.sizes - 1])
        if not sizes.any():
            return []
        claim = claim_few_wrong(
            self.codes,
            self.ranked[kept],
            sizes[sizes > 0],
            max_error=self.planner.max_error,
            alpha=self.planner.alpha,
            length=audit.length,
            seed=[state.seed, AUDITS, len(state.alphas)],
        )
        return [planned, AuditStarted(self.classes, self.codes.astype(np.int16), claim)]


def decide(state: State, belief: Belief, out: np.ndarray, *, audit_now: bool = False) -> Decision:
    """Choose what to do next.

    Parameters
    ----------
    state : State
    belief : Belief
        The model, fitted to that state.
    out : ndarray
        The rows that are out as questions. They use up budget, and an audit leaves them out.
    audit_now : bool
        Whether to start an audit at once, however poor its outlook.
    """
    if state.max_error is None:
        raise FewlabelError("This job only learns. Set max_error to certify its labels.")
    certified, frozen = state.certified_labels()
    codes, confidence = belief.labels(certified, frozen)
    free = state.untouched()
    unanswered = int(free.sum())
    free[out] = free[list(state.hinted)] = False
    # Certified rows keep their labels and stay certified. Ties fall at random, not in the file's order.
    safety = confidence.copy()
    safety[certified] += 1
    rows = np.random.default_rng([state.seed, TIES]).permutation(np.flatnonzero(free & (codes >= 0)))
    ranked = rows[np.argsort(-safety[rows], kind="stable")]

    risk = 1 - confidence[ranked] if len(ranked) else np.ones(1)
    error, known = float(risk.mean()), len(state.answers)
    history = np.array([(past.known, past.error) for past in state.plans] + [(known, error)])
    outlook = forecast.Outlook(
        n_rows=len(ranked),
        risk=forecast.binned(risk),
        spread=float(np.hypot(belief.calibration.spread, _LEAST_SPREAD)),
        certified=len(certified),
        known=known,
        pace=forecast.pace(*history.T),
        skipping=belief.skipping,
        ranked=bool(np.ptp(risk) > 0),
    )
    planner = Planner(
        outlook,
        state.max_error,
        alpha_left=1 - state.confidence_level - sum(state.alphas),
        earlier_audits=len(state.alphas),
        n_classes=len(state.classes),
        unanswered=unanswered,
        left=state.left,
        out=len(out),
        budgeted=state.budget is not None,
        learns=belief.learns,
    )
    # Within a budget, the last batch has been cut short for the audit.
    last = state.plan
    due = planner.budgeted and last is not None and bool(last.learn and last.audit) and not state.learning_left
    choice = planner.audit_now() if audit_now else planner.choose(audit_is_due=due)
    if choice is None:
        raise FewlabelError("No audit can certify more: too few answers, uncertified rows or budget for one.")
    return Decision(planner, choice, error, belief.names, codes, ranked)
