"""A job's state, folded from its events."""

import copy
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Any

import numpy as np

from fewlabel.audit.audit import Audit, Verdict
from fewlabel.audit.certificate import Certificate
from fewlabel.loop import events as kinds
from fewlabel.loop.classes import Classes
from fewlabel.loop.events import Answered, Configured, Event, Planned, Retracted, SecondAnswer
from fewlabel.loop.history import Entry, History

REPLAN = 1.1  # A plan lasts until the answers have grown by this factor.
_TEACHING = Answered | Retracted | Configured | kinds.ClassAdded | kinds.ClassRenamed | kinds.ClassRemoved
_DECIDING = Configured | Planned | kinds.ClassAdded | kinds.ClassRenamed | kinds.ClassRemoved | kinds.AuditClosed


class State:
    """All that the events say. It needs neither the data nor a model."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.seen = 0  #: The number of events folded in.
        self.evidence_version = 0  #: Changes with each event that a model would learn from.
        self.decisions = 0  #: Changes with each event that a plan made before it could not know of, but for answers.
        self.seed, self.confidence_level = 0, 0.0
        self.n_rows = 0
        self.max_error: float | None = None
        self.budget: int | None = None
        self.classes = Classes()
        self.answers: dict[int, int] = {}  #: Row to class number, in the order of first answers.
        self.skipped: set[int] = set()
        self.given: set[int] = set()  #: Rows whose answers came with the data.
        self.history = History()
        self.hinted: set[int] = set()  #: Rows that were asked with the model's suggestions. No audit may hold them.
        self.random_sample: list[int] = []  #: Rows drawn from the whole pool, in order.
        self.plans: list[Planned] = []
        self.plan: Planned | None = None  #: The plan in force.
        self._spent_at_plan = 0
        self.alphas: list[float] = []  #: What each audit so far took of 1 − confidence_level, void ones too.
        #: The audits that still count, each with its frozen codes and the class number behind each code.
        self.audits: dict[Audit, tuple[np.ndarray, list[int]]] = {}
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        """Fold in the next event."""
        self.seen += 1
        self.evidence_version += isinstance(event, _TEACHING)
        self.decisions += isinstance(event, _DECIDING)
        match event:
            case Answered():
                self._answer(event)
            case Retracted():
                self._retract(event)
            case SecondAnswer():
                self.history.reply(event, self.seen)
            case kinds.Asked():
                self.history.ask(event, self.seen)
            case kinds.Hinted():
                self.hinted.update(event.rows)
            case kinds.Released():
                self.history.release(event)
            case kinds.RandomRowsDrawn():
                self.random_sample = [*self.random_sample, *event.rows]
                self.evidence_version += any(map(self.touched, event.rows))
            case kinds.Started():
                self.seed, self.confidence_level = event.seed, event.confidence_level
            case Configured():
                if event.max_error != self.max_error:
                    self._close_audit()
                self.n_rows, self.max_error, self.budget = event.n_rows, event.max_error, event.budget
                self.plan = None
            case kinds.ClassAdded():
                self.classes.add(event.name)
                if event.split_from is not None:
                    self.audits, self.plan = {}, None
            case kinds.ClassRenamed():
                if self.classes.rename(event.old, event.new):
                    # Going on would let the errors seen so far choose what counts as one.
                    self._close_audit()
                    self.plan = None
            case kinds.ClassRemoved():
                self.classes.remove(event.name)
            case Planned():
                self._close_audit()
                self.plans.append(event)
                self.plan, self._spent_at_plan = event, self.spent
            case kinds.AuditStarted():
                self._start_audit(event)
            case kinds.AuditClosed():
                self._close_audit()

    def _answer(self, event: Answered) -> None:
        if event.given and not self.touched(event.row):
            self.given.add(event.row)
        if event.label is not None:
            self.answers[event.row] = self.classes.number(event.label)
            self.skipped.discard(event.row)
        elif event.row in self.answers:  # A skip never erases an answer.
            return
        else:
            self.skipped.add(event.row)
        self.history.reply(event, self.seen)
        for audit in self.audits:
            self._tell_audit(audit, event.row)

    def _retract(self, event: Retracted) -> None:
        self.answers.pop(event.row, None)
        self.skipped.discard(event.row)
        self.given.discard(event.row)
        self.history.reply(event, self.seen)
        for audit in self.audits:
            audit.forget(event.row)

    def _start_audit(self, event: kinds.AuditStarted) -> None:
        self.alphas.append(event.claim.alpha)
        audit = Audit(event.claim)
        self.audits[audit] = event.codes, [self.classes.number(name) for name in event.classes]
        for row in [*self.answers, *self.skipped]:  # Some may have come while the labels were being frozen.
            self._tell_audit(audit, row)

    def _tell_audit(self, audit: Audit, row: int) -> None:
        if audit.holds(row):
            codes, numbers = self.audits[audit]
            frozen = self.classes.name(numbers[codes[row]])
            audit.record(row, self.label_of(row) == frozen if row in self.answers else None)

    def _close_audit(self) -> None:
        for audit in self.audits:
            audit.open = False

    def copy(self) -> "State":
        """Return a state that later events leave as it is."""
        twin = copy.copy(self)
        for name in ("classes", "answers", "skipped", "given", "history", "hinted", "plans", "alphas"):
            setattr(twin, name, getattr(self, name).copy())
        twin.audits = {audit.copy(): frozen for audit, frozen in self.audits.items()}
        return twin

    @property
    def limits(self) -> Configured:
        """The pool's size and the job's limits."""
        return Configured(self.n_rows, self.max_error, self.budget)

    def touched(self, row: int) -> bool:
        """Say whether a row is answered or skipped."""
        return row in self.answers or row in self.skipped

    def label_of(self, row: int) -> Any:
        """Return a row's answer, or None."""
        return self.classes.name(self.answers[row]) if row in self.answers else None

    def label_in(self, entry: Entry) -> Any:
        """Return the class that a reply gave, by its present name; None for a skip or a retraction."""
        return None if isinstance(entry.event, Retracted) else self.classes.current(entry.event.label)

    def dissent(self, row: int) -> list[Entry]:
        """Return the second answers that differ from a row's present one."""
        standing = self.history.standing(row)
        later = self.history.since(row, standing.position) if standing else []
        return [entry for entry in later if self.label_in(entry) not in (None, self.label_of(row))]

    def rows_out(self, now: float, also: Collection[int] = (), ignoring: str | None = None) -> np.ndarray:
        """Return the rows that someone is answering, in order: the open questions, and the untouched ones of `also`.

        The questions on the channel `ignoring` do not count.
        """
        asked = (row for row, one in self.history.open_questions(now).items() if one.channel != ignoring)
        return np.array(sorted({*asked, *(row for row in also if not self.touched(row))}), dtype=np.int64)

    def uniform_rows(self) -> np.ndarray:
        """Return the answered or skipped rows that are a uniform sample of the pool.

        Only the unbroken start of the sample is one, as people answer easy rows first.
        """
        return np.fromiter(takewhile(self.touched, self.random_sample), np.int64)

    def random_rows(self) -> np.ndarray:
        """Return the answered or skipped rows that were drawn at random: the uniform ones, and the audits' rows."""
        return np.unique(np.concatenate([self.uniform_rows(), *(audit.random_rows() for audit in self.audits)]))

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
    def learning_left(self) -> int:
        """How many more rows the plan means to learn from."""
        return self.left if self.plan is None else max(0, min(self.left, self.plan.learn - self.since_plan))

    @property
    def open_audit(self) -> Audit | None:
        """The audit that further answers would count for."""
        return next((audit for audit in self.audits if audit.open), None)

    @property
    def running_audit(self) -> Audit | None:
        """The open audit, if it has more to ask and the budget allows that."""
        audit = self.open_audit
        return audit if audit is not None and self.left and audit.running else None

    @property
    def needs_plan(self) -> bool:
        """Whether a decision is due, which takes a fit of the model."""
        if self.max_error is None or not self.left or self.running_audit:
            return False
        plan = self.plan
        if plan is None or self.open_audit or len(self.answers) >= REPLAN * plan.known + 5:
            return True
        if plan.learn or plan.audit:
            return not self.learning_left
        return self.certified < plan.certified / REPLAN  # Later answers have worn the certificate down.

    @property
    def done(self) -> bool:
        """Whether nothing more is to be asked."""
        if not self.left:
            return True
        return self.plan is not None and not self.needs_plan and not (self.plan.learn or self.plan.audit)

    def best(self, withheld: np.ndarray | None = None) -> tuple[Audit, Verdict] | None:
        """Return the audit that certifies most rows within the job's `max_error`, and its verdict."""
        verdicts = [
            (audit, verdict)
            for audit in self.audits
            if audit.claim.max_error <= (self.max_error or 1) and (verdict := audit.verdict(withheld))
        ]
        return max(verdicts, key=lambda pair: pair[1].n_rows, default=None)

    @property
    def certified(self) -> int:
        """The number of certified rows."""
        best = self.best()
        return best[1].n_rows if best else 0

    def certificate(self, withheld: np.ndarray | None = None) -> Certificate | None:
        """Return the certificate, for the rows that are not `withheld`."""
        if not (best := self.best(withheld)):
            return None
        audit, verdict = best
        counts = len(verdict.evidence), int(verdict.erred.sum())
        return Certificate(verdict.n_rows, audit.claim.max_error, self.confidence_level, *counts)

    def certified_labels(self, withheld: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the certified rows and their frozen labels, as codes of today's classes."""
        if not (best := self.best(withheld)):
            return np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64)
        audit, verdict = best
        free = self.untouched()
        if withheld is not None:
            free[withheld] = False
        rows = np.flatnonzero((audit.claim.tiers <= verdict.tier) & free[: len(audit.claim.tiers)])
        return rows, self.frozen_codes(audit, rows)

    def frozen_codes(self, audit: Audit, rows: np.ndarray) -> np.ndarray:
        """Return the labels that an audit froze for some rows, as codes of today's classes."""
        codes, numbers = self.audits[audit]
        return self.classes.codes(numbers)[codes[rows]]

    def is_frozen(self, name: Any) -> bool:
        """Say whether an audit has frozen this class as the label of any row that it holds."""
        code = self.classes.names.index(name)
        held = ((audit, np.flatnonzero(audit.claim.tiers < len(audit.claim.allowed))) for audit in self.audits)
        return any(code in self.frozen_codes(audit, rows) for audit, rows in held)
