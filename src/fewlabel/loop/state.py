"""A job's state, folded from its events."""

import copy
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from fewlabel.audit.audit import Audit
from fewlabel.audit.certificate import Certificate
from fewlabel.loop.batches import RowBatch
from fewlabel.loop.certifying import Standing, standing
from fewlabel.loop.checking import Checking
from fewlabel.loop.classes import Classes
from fewlabel.loop.events import Configured, Event, Planned
from fewlabel.loop.folding import Frozen, fold
from fewlabel.loop.history import Entry, History
from fewlabel.loop.looks import Looks
from fewlabel.loop.streams import AUDITS
from fewlabel.loop.survey import Survey

REPLAN = 1.1  # A plan lasts until the answers have grown by this factor.
_UNSURVEYED = 0.005  # The share of the rows that edits may take out of a survey before it is extended.


class Counts(NamedTuple):
    """Rows of one batch."""

    present: int
    skipped: int
    unanswered: int


class State:
    """All that the events say. It needs neither the data nor a model."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.seen = 0  #: The number of events folded in.
        self.evidence_version = 0  #: Changes with each event that a model would learn from.
        self.decisions = 0  #: Changes with each event that a plan made before it could not know of, but for answers.
        self.seed, self.confidence_level = 0, 0.0
        self.limits = Configured(0, None, None)  #: The pool's size, the goal and the limits.
        self.classes = Classes()
        self.answers: dict[int, int] = {}  #: Row to class number, in the order of first answers.
        self.skipped: set[int] = set()
        self.given: set[int] = set()  #: Rows whose answers came with the data.
        self.copied: set[int] = set()  #: Those of them that have the answer of a row with the same cells.
        self.removed: set[int] = set()  #: Rows that have left the data.
        self.shelved: dict[int, int | None] = {}  #: Their answers, or None for a skip, in case they come back.
        self.to_check: dict[int, None] = {}  #: Rows that were edited after their answer, in order.
        self.edited_at: dict[int, int] = {}  #: The position in the log of each edited row's latest edit.
        self.batches = [RowBatch(0)]
        self.history, self.looks = History(), Looks()
        self.hinted: set[int] = set()  #: Rows that were asked with the model's suggestions. No audit may hold them.
        self.random_sample: list[int] = []  #: Rows drawn from the whole pool, in order.
        self.plans: list[Planned] = []
        self.plan: Planned | None = None  #: The plan in force.
        self.spent_at_plan = self.unanswered_at_plan = 0  #: When it was made.
        self.alphas: list[float] = []  #: What each audit so far took of 1 − confidence_level, void ones too.
        self.audits: dict[Audit, Frozen] = {}  #: Those that still count.
        self.survey: Survey | None = None  #: The sample of the labels as they are, if there is one.
        self.survey_is_open = False  #: Whether its rows are still being asked about.
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        """Fold in the next event."""
        fold(self, event)

    def copy(self) -> State:
        """Return a state that later events leave as it is."""
        twin = copy.copy(self)
        for name, part in vars(self).items():
            if isinstance(part, list | set | dict | Classes | History | Looks):
                setattr(twin, name, part.copy())
        twin.audits = {audit.copy(): frozen for audit, frozen in self.audits.items()}
        return twin

    @property
    def n_rows(self) -> int:
        """The row numbers given out, those of removed rows included."""
        return self.limits.n_rows

    @property
    def n_present(self) -> int:
        return self.n_rows - len(self.removed)

    @property
    def max_error(self) -> float | None:
        return self.limits.max_error

    @property
    def budget(self) -> int | None:
        return self.limits.budget

    @property
    def sought(self) -> Any:
        """The class of the goal "find", by its present name."""
        return self.classes.current(self.limits.find)

    @property
    def unanswered(self) -> int:
        """The number of rows in the data that are neither answered nor skipped."""
        return self.n_present - len(self.answers) - len(self.skipped)

    def rows_of(self, batch: int) -> range:
        """Return the numbers of a batch's rows."""
        ends = [*(one.first_row for one in self.batches[1:]), self.n_rows]
        return range(self.batches[batch].first_row, ends[batch])

    def counts_in(self, batch: int) -> Counts:
        """Count the rows of a batch."""
        if len(self.batches) == 1:
            return Counts(self.n_present, len(self.skipped), self.unanswered)
        rows = self.rows_of(batch)
        answered, skipped, removed = (
            sum(map(rows.__contains__, part)) for part in (self.answers, self.skipped, self.removed)
        )
        return Counts(len(rows) - removed, skipped, len(rows) - removed - answered - skipped)

    def alpha_left(self, batch: int) -> float:
        """Return what a batch's audits have left of 1 − confidence_level."""
        return 1 - self.confidence_level - self.batches[batch].alpha_spent

    def count_of(self, name: Any, batch: int | None = None) -> int:
        """Return the number of answers of a class, in one batch or in all."""
        rows = range(self.n_rows) if batch is None else self.rows_of(batch)
        numbers = Counter(number for row, number in self.answers.items() if row in rows)
        return sum(count for number, count in numbers.items() if self.classes.name(number) == name)

    def is_asked(self, row: int) -> bool:
        """Say whether a row of the data is answered or skipped."""
        return row in self.answers or row in self.skipped

    def touched(self, row: int) -> bool:
        """Say whether a row is answered, skipped or removed, and so is no longer one for the machine."""
        return row in self.answers or row in self.skipped or row in self.removed

    def label_of(self, row: int) -> Any:
        """Return a row's answer, or None."""
        return self.classes.name(self.answers[row]) if row in self.answers else None

    def label_in(self, entry: Entry) -> Any:
        """Return the class that a reply gave, by its present name; None for a skip or a retraction."""
        if entry.number is None or entry.label in self.classes.removed:
            return self.classes.current(entry.label)
        return self.classes.name(entry.number)

    def kept_label(self, row: int) -> Any:
        """Return a row's answer even if the row has been removed, or None."""
        number = self.answers.get(row, self.shelved.get(row))
        return None if number is None else self.classes.name(number)

    def dissent(self, row: int) -> list[Entry]:
        """Return the answers that count for a row, and differ from its label."""
        votes = self.history.votes(row) if row in self.answers else []
        return [entry for entry in votes if self.label_in(entry) != self.label_of(row)]

    def has_majority(self, row: int) -> bool:
        """Say whether more than half of a row's answers give its label."""
        return 2 * len(self.dissent(row)) < len(self.history.votes(row))

    def rows_due(self) -> list[int]:
        """Return the rows that are to be asked again, longest waiting first."""
        return [row for row in self.looks.due if row in self.answers]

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
        return np.array([row for row in takewhile(self.touched, self.random_sample) if self.is_asked(row)], np.int64)

    def random_rows(self) -> np.ndarray:
        """Return the answered or skipped rows that were drawn at random: the uniform ones, and the audits' rows."""
        surveyed = self.survey.sampled_rows(self.touched) if self.survey else np.empty(0, dtype=np.int64)
        rows = np.concatenate([self.uniform_rows(), surveyed, *(audit.random_rows() for audit in self.audits)])
        return np.array([row for row in np.unique(rows).tolist() if self.is_asked(row)], np.int64)

    def untouched(self) -> np.ndarray:
        """Return a mask of the rows that are not `touched`."""
        mask = np.ones(self.n_rows, dtype=bool)
        mask[[*self.answers, *self.skipped, *self.removed]] = False
        return mask

    @property
    def spent(self) -> int:
        """The rows asked about, and the second looks."""
        return len(self.answers) + len(self.skipped) + len(self.shelved) - len(self.given) + self.looks.taken

    @property
    def left(self) -> int:
        """How many more rows can be asked about."""
        return self.unanswered if self.budget is None else max(0, min(self.unanswered, self.budget - self.spent))

    @property
    def since_plan(self) -> int:
        """The rows asked about since the plan was made."""
        return self.spent - self.spent_at_plan

    @property
    def learning_left(self) -> int:
        """How many more rows the plan means to learn from."""
        return (
            max(0, min(self.left, self.plan.learn - self.since_plan))
            if self.plan and self.limits.has_end
            else self.left
        )

    @property
    def open_audits(self) -> list[Audit]:
        """The audits that further answers would count for."""
        return [audit for audit in self.audits if audit.open]

    @property
    def is_checking(self) -> bool:
        """Whether an audit or a survey has started since the last plan, and has not been closed."""
        return bool(self.open_audits or (self.survey and self.survey_is_open))

    @property
    def is_surveyed(self) -> bool:
        """Whether there is a sample of every row's present label."""
        if self.survey is None or len(strata := self.survey.frozen.strata) < self.n_rows:
            return False
        return bool(np.sum(self.untouched() & (strata < 0)) <= _UNSURVEYED * self.unanswered)

    @property
    def running_audit(self) -> Checking | None:
        """The random rows that are being asked about, if there are more of them and the budget allows that."""
        audits, rows, room = self.open_audits, np.empty(0, dtype=np.int64), self.left
        if audits and (keep := self.audits[audits[0]].keep):
            room -= keep[min(max(audits[0].n_passed - 1, 0), len(keep) - 1)]
        running, due = [audit for audit in audits if audit.running], self.rows_due()
        if self.survey and self.survey_is_open:
            rows = self.survey.unread_rows(self.touched)
        elif not running:
            return None
        if room <= 0 or not (running or len(rows) or due):
            return None
        stopped = [audit for audit in audits if audit not in running]
        return Checking(running, stopped, rows, due, room, [self.seed, AUDITS, self.spent])

    @property
    def needs_plan(self) -> bool:
        """Whether a decision is due, which takes a fit of the model."""
        if not self.limits.has_end:  # Its plans only name the answers to ask again.
            last = self.plans[-1].known if self.plans else 0
            return bool(self.limits.second_look and self.left) and len(self.answers) >= REPLAN * last + 5
        if self.running_audit:
            return False
        plan = self.plan
        if plan is None or self.is_checking:
            return True
        if not self.left:
            return not plan.final
        if len(self.answers) >= REPLAN * plan.known + 5:
            return True
        if plan.learn or plan.audit:
            return not self.learning_left or self._has_run_out(plan)
        # Later answers may have worn the certificate down, and answers that were taken back leave gaps.
        return self.standing().n_rows < plan.certified / REPLAN or self.unanswered > self.unanswered_at_plan

    def _has_run_out(self, plan: Planned) -> bool:
        """Say whether a plan's batch has no rows left for it, as when twins' copies have answered some for free."""
        if self.limits.goal == "measure" or self.unanswered >= self.unanswered_at_plan:
            return False
        return self.counts_in(plan.batch).unanswered <= (
            self.standing(batch=plan.batch).n_rows if plan.finishing else 0
        )

    @property
    def done(self) -> bool:
        """Whether nothing more is to be asked."""
        if not self.left or not self.limits.has_end:
            return not self.left
        return self.plan is not None and not (
            self.plan.learn or self.plan.audit or self.needs_plan or self.running_audit
        )

    def standing(self, withheld: np.ndarray | None = None, batch: int | None = None) -> Standing:
        """Return what the audits have shown of one batch or of all, for the rows that are not `withheld`."""
        return standing(self, withheld, batch)

    def certificate(self, withheld: np.ndarray | None = None) -> Certificate | None:
        """Return the certificate, for the rows that are not `withheld`."""
        return self.standing(withheld).certificate

    @property
    def certified(self) -> int:
        """The number of certified rows."""
        certificate = self.certificate()
        return certificate.n_rows if certificate else 0

    def frozen_labels(self, withheld: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the unanswered rows of the passed tiers, and their frozen labels as codes of today's classes."""
        rows, codes = [np.empty(0, dtype=np.int64)], [np.empty(0, dtype=np.int64)]
        if parts := self.standing(withheld).parts:
            free = self.untouched()
            free[[] if withheld is None else withheld] = False
        for audit, verdict in parts:
            held = audit.rows_up_to(verdict.tier)
            rows.append(held[free[held]])
            codes.append(self.frozen_codes(audit, rows[-1]))
        return np.concatenate(rows), np.concatenate(codes)

    def surveyed_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that the estimates are about, and their frozen labels as codes of today's classes."""
        if self.survey is None:
            return np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64)
        rows = np.flatnonzero(self.survey.frozen.strata >= 0)
        return rows, np.append(self.classes.codes(self.survey.numbers), -1)[self.survey.frozen.codes[rows]]

    def frozen_codes(self, audit: Audit, rows: np.ndarray) -> np.ndarray:
        """Return the labels that an audit froze for some rows, as codes of today's classes; -1 for none."""
        frozen = self.audits[audit]
        return np.append(self.classes.codes(frozen.numbers), -1)[frozen.codes[rows]]

    def subject_of(self, audit: Audit) -> Any:
        """Return the present name of the class that an audit's claim is about, or None."""
        subject = audit.claim.subject
        return None if subject is None else self.classes.name(self.audits[audit].numbers[subject])

    def is_frozen(self, name: Any) -> bool:
        """Say whether an audit has frozen this class as the label of any row that it holds."""
        code = self.classes.names.index(name)
        held = ((audit, np.flatnonzero(audit.claim.tiers < len(audit.claim.allowed))) for audit in self.audits)
        return any(code in self.frozen_codes(audit, rows) for audit, rows in held)
