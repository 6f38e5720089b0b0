"""What every goal's planner is told, and what it answers."""

from dataclasses import dataclass, field

import numpy as np

from fewlabel.audit.claim import Proposal
from fewlabel.planning import sampling
from fewlabel.planning.forecast import Outlook

#: An audit's part of the α that is left. A budget leaves little for a second audit, so the first takes more.
ALPHA_PART, ALPHA_PART_IN_BUDGET = 0.7, 0.9
#: The answers, in all and for each class, before an audit starts by itself, and before a job gives up on one.
BEFORE_AUDIT, BEFORE_AUDIT_PER_CLASS, BEFORE_AUDIT_IN_BUDGET = 20, 6, 120
BEFORE_GIVING_UP, BEFORE_GIVING_UP_PER_CLASS = 400, 20
#: The most of a budget that is kept for the estimates, beside an audit and without one. Fewer rows than
#: `_LEAST_SAMPLE` say too little by themselves to be worth the learning that they cost.
_KEPT_BESIDE_AUDIT, _KEPT_ALONE, _LEAST_SAMPLE = 0.12, 0.35, 30


def next_alpha(alpha_left: float, budgeted: bool) -> float:
    """Return what the next audit gets of the α that is left."""
    return alpha_left * (ALPHA_PART_IN_BUDGET if budgeted else ALPHA_PART)


@dataclass(frozen=True)
class Situation:
    """One moment of a job."""

    outlook: Outlook
    ranked: np.ndarray  #: The rows that an audit could hold, safest first.
    risk: np.ndarray  #: The chance that each one's label is wrong.
    codes: np.ndarray  #: Each one's label.
    frozen: np.ndarray  #: Whether each is in a tier that has passed.
    max_error: float
    alpha_left: float  #: What earlier audits have left of 1 − confidence_level.
    earlier_audits: int  #: Those for the same goal and level.
    only_tried: bool  #: Whether the only audit so far was a quick try.
    audited: bool  #: Whether the job has had any audit.
    n_classes: int
    n_labels: int  #: The rows of the pool that are not skipped.
    unanswered: int  #: Rows neither answered nor skipped.
    left: int  #: How many more rows may be answered.
    out: int  #: How many of those are out as questions already.
    budget: int | None
    learns: bool  #: Whether answers can change the labels.
    surprised: bool  #: Whether any answer differs from what the model would have said without it.
    sampled: tuple[float, int]  #: The share of the unanswered rows that audits have a random sample of, and its size.
    measured: bool  #: Whether the last plan has been carried out up to the estimates, which learning would outdate.
    audit_is_due: bool  #: Whether the last plan has been carried out up to its audit.

    @property
    def alpha(self) -> float:
        """What the next audit gets of α."""
        return next_alpha(self.alpha_left, self.budget is not None)

    @property
    def room(self) -> int:
        """The answers that a plan can count on."""
        return max(0, self.left - self.out)

    @property
    def learning(self) -> bool:
        """Whether a plan may learn before its audit."""
        return self.learns and not self.audit_is_due

    def first_lessons(self) -> int:
        """Return how many answers must still come before any audit: a model that has seen little misses classes."""
        # A budget pays for one full audit only, so that must not rest on the first few answers' luck.
        in_budget = min((self.budget or 0) // 5, BEFORE_AUDIT_IN_BUDGET)
        missing = max(BEFORE_AUDIT, BEFORE_AUDIT_PER_CLASS * self.n_classes, in_budget) - self.outlook.known
        return max(0, min(missing, self.left // 3)) if self.learning else 0

    def kept_for_estimates(self, audited: float | None = None, n_read: int = 0) -> int:
        """Return the answers to keep back, beside an audit's `n_read` rows of the safest share `audited`, if any."""
        if self.budget is None:
            return 0
        most = _KEPT_ALONE if audited is None else _KEPT_BESIDE_AUDIT
        share, n_read = self.sampled if audited is None else (audited, n_read)
        kept = min(sampling.rows_needed(self.outlook.risk, share, n_read, self.unanswered), int(most * self.budget))
        return kept if n_read or kept >= _LEAST_SAMPLE else 0

    def learning_without_audit(self) -> int:
        """Return how many answers to learn from, where no audit is in sight."""
        if not self.learns or self.measured:
            return 0
        if self.budget is None:  # Early forecasts are too rough to give up on.
            enough = max(BEFORE_GIVING_UP, BEFORE_GIVING_UP_PER_CLASS * self.n_classes)
            return 0 if self.outlook.certified else max(0, enough - self.outlook.known)
        # The outlook may yet improve, so look again half way.
        spare = max(0, self.left - self.kept_for_estimates())
        return min(
            spare if spare < max(self.budget / 10, BEFORE_AUDIT) else (spare + 1) // 2,
            self.unanswered - self.outlook.certified,
        )


@dataclass(frozen=True)
class Choice:
    """What to do next. With nothing to learn and no audit, it is to stop."""

    learn: int = 0  #: The answers to learn from first.
    audit: list[Proposal] = field(default_factory=list)  #: The claims to test then; now, if `learn` is 0.
    answers: int = 0  #: What the rest of the job is likely to take after the learning.
    certified: float = 0  #: The rows expected to be certified in the end.
    #: The answers that the audit must leave for the estimates, by the number of its tiers that have passed.
    keep: list[int] = field(default_factory=list)
    finishing: bool = False  #: The rows to `learn` from are simply all that no passed tier holds.
    quick: bool = False  #: The audit is only a short try, which leaves most of α for a full one.
