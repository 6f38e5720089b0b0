"""A job's state, folded from its events."""

import copy
from collections.abc import Iterable

import numpy as np

from fewlabel.audit.certificate import Certificate
from fewlabel.audit.reading import Audit, Verdict
from fewlabel.loop.classes import Classes
from fewlabel.loop.events import (
    Answered,
    AuditStarted,
    ClassAdded,
    ClassRenamed,
    Configured,
    Event,
    Planned,
    Retracted,
    Started,
)

REPLAN = 1.1  # A plan lasts until the answers have grown by this factor.


class State:
    """All that the events say. It needs neither the data nor a model."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.seen = 0  #: The events folded in.
        self.lesson = 0  #: Changes with each event that a model would learn from.
        self.seed, self.confidence_level = 0, 0.0
        self.n_rows = 0
        self.max_error: float | None = None
        self.budget: int | None = None
        self.classes = Classes()
        self.answers: dict[int, int] = {}  #: Row to class number, in the order of first answers.
        self.skipped: set[int] = set()
        self.given: set[int] = set()  #: Rows whose answers came with the data.
        self.plans: list[Planned] = []
        self.plan: Planned | None = None  #: The plan in force.
        self._spent_at_plan = 0
        self.shares: list[float] = []  #: Of every audit so far, void ones too.
        self.audits: dict[Audit, list[int]] = {}  #: Audits that still count, with the class numbers of their codes.
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.seen += 1
        if not isinstance(event, Planned | AuditStarted):
            self.lesson += 1
        match event:
            case Started():
                self.seed, self.confidence_level = event.seed, event.confidence_level
            case Configured():
                if event.max_error != self.max_error:
                    self._close_audit()
                self.n_rows, self.max_error, self.budget = event.n_rows, event.max_error, event.budget
                self.plan = None
            case Answered():
                self._answer(event)
            case Retracted():
                self.answers.pop(event.row, None)
                self.skipped.discard(event.row)
                self.given.discard(event.row)
                for audit in self.audits:
                    audit.forget(event.row)
            case ClassAdded():
                self.classes.add(event.name)
                if event.split_from is not None:
                    self.audits, self.plan = {}, None
            case ClassRenamed():
                if self.classes.rename(event.old, event.new):
                    # Going on would let the errors seen so far choose what counts as one.
                    self._close_audit()
                    self.plan = None
            case Planned():
                self._close_audit()
                self.plans.append(event)
                self.plan, self._spent_at_plan = event, self.spent
            case AuditStarted():
                self._close_audit()
                self.shares.append(event.share)
                audit = Audit(event)
                self.audits[audit] = [self.classes.number(name) for name in event.classes]
                for row in [*self.answers, *self.skipped]:  # Some may have come while the labels were being frozen.
                    self._tell_audit(audit, row)

    def _answer(self, event: Answered) -> None:
        if event.given and not self.touched(event.row):
            self.given.add(event.row)
        if event.label is not None:
            self.answers[event.row] = self.classes.number(event.label)
            self.skipped.discard(event.row)
        elif event.row not in self.answers:  # A skip never erases an answer.
            self.skipped.add(event.row)
        for audit in self.audits:
            self._tell_audit(audit, event.row)

    def _tell_audit(self, audit: Audit, row: int) -> None:
        if audit.holds(row):
            frozen = self.classes.name(self.audits[audit][audit.frozen.codes[row]])
            audit.record(row, self.classes.name(self.answers[row]) == frozen if row in self.answers else None)

    def _close_audit(self) -> None:
        for audit in self.audits:
            audit.open = False

    def copy(self) -> "State":
        """Return a state that later events leave as it is."""
        twin = copy.copy(self)
        twin.classes, twin.answers = self.classes.copy(), dict(self.answers)
        twin.skipped, twin.given, twin.plans = set(self.skipped), set(self.given), list(self.plans)
        twin.shares, twin.audits = list(self.shares), {audit.copy(): names for audit, names in self.audits.items()}
        return twin

    def touched(self, row: int) -> bool:
        return row in self.answers or row in self.skipped

    def pending(self, rows: np.ndarray) -> np.ndarray:
        """Return those of the rows that are neither answered nor skipped, each once."""
        return np.array([row for row in np.unique(rows).tolist() if not self.touched(row)], dtype=np.int64)

    def untouched(self) -> np.ndarray:
        """Return a mask of the rows neither answered nor skipped."""
        mask = np.ones(self.n_rows, dtype=bool)
        mask[[*self.answers, *self.skipped]] = False
        return mask

    @property
    def spent(self) -> int:
        """The rows asked about."""
        return len(self.answers) + len(self.skipped) - len(self.given)

    @property
    def left(self) -> int:
        """How many more rows can be asked about."""
        rows = self.n_rows - len(self.answers) - len(self.skipped)
        return rows if self.budget is None else max(0, min(rows, self.budget - self.spent))

    @property
    def since_plan(self) -> int:
        """The rows asked about since the plan was made."""
        return self.spent - self._spent_at_plan

    @property
    def lessons_left(self) -> int:
        """How many more rows the plan means to learn from."""
        return self.left if self.plan is None else max(0, min(self.left, self.plan.learn - self.since_plan))

    @property
    def open_audit(self) -> Audit | None:
        return next((audit for audit in self.audits if audit.open), None)

    @property
    def running_audit(self) -> Audit | None:
        audit = self.open_audit
        return audit if audit is not None and self.left and audit.running else None

    @property
    def needs_plan(self) -> bool:
        if self.max_error is None or not self.left or self.running_audit:
            return False
        plan = self.plan
        if plan is None or self.open_audit or len(self.answers) >= REPLAN * plan.known + 5:
            return True
        if plan.learn or plan.audit:
            return not self.lessons_left
        return self.certified < plan.certified / REPLAN  # Later answers have worn the certificate down.

    @property
    def done(self) -> bool:
        if not self.left:
            return True
        return self.plan is not None and not self.needs_plan and not (self.plan.learn or self.plan.audit)

    def best(self, withheld: np.ndarray | None = None) -> tuple[Audit, Verdict] | None:
        """Return the audit that certifies most rows within the job's `max_error`, and its verdict."""
        verdicts = [
            (audit, verdict)
            for audit in self.audits
            if audit.frozen.max_error <= (self.max_error or 1) and (verdict := audit.verdict(withheld))
        ]
        return max(verdicts, key=lambda pair: pair[1].n_rows, default=None)

    @property
    def certified(self) -> int:
        best = self.best()
        return best[1].n_rows if best else 0

    def certificate(self, withheld: np.ndarray | None = None) -> Certificate | None:
        if not (best := self.best(withheld)):
            return None
        audit, verdict = best
        counts = len(verdict.evidence), int(verdict.erred.sum())
        return Certificate(verdict.n_rows, audit.frozen.max_error, self.confidence_level, *counts)

    def certified_labels(self, withheld: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the certified rows and their frozen labels, as codes of today's classes."""
        if not (best := self.best(withheld)):
            return np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64)
        audit, verdict = best
        free = self.untouched()
        if withheld is not None:
            free[withheld] = False
        rows = np.flatnonzero((audit.frozen.tiers <= verdict.tier) & free[: len(audit.frozen.tiers)])
        return rows, self.frozen_codes(audit, rows)

    def frozen_codes(self, audit: Audit, rows: np.ndarray) -> np.ndarray:
        return self.classes.codes(self.audits[audit])[audit.frozen.codes[rows]]
