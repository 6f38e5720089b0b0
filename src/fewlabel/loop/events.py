"""The events that make up a job, and the log that keeps them.

Stored jobs hold these classes' names and fields, so a change here is a change of the job format. Fields are JSON
values, NumPy arrays or a list of `Claim`.

A *channel* is a place where questions go out and answers come in: one tab of the page, one file, one caller in
Python, or Label Studio. Its name starts with its kind, as in ``page:1234``.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from fewlabel.audit.claim import Claim

#: Why a row is asked about: the model picked it, it was drawn at random to calibrate, an audit or the estimates
#: need it, it is among the rest that the goal leaves to a person, or it gets a second look.
Reason = Literal["learning", "random", "audit", "rest", "again"]
BLIND = ("audit", "again")  #: The reasons for which a question is never shown with suggestions.
#: The channel of answers that came with the data.
DATA = "data:"
#: The channel of answers that were copied from a row with the same cells.
COPIED = "copied:"
GOALS = ("most", "all", "each", "measure")


@dataclass(frozen=True)
class Started:
    """The first event: what a job can never change."""

    seed: int
    confidence_level: float


@dataclass(frozen=True)
class Configured:
    """The pool's size and the job's limits, from here on."""

    n_rows: int
    max_error: float | None
    budget: int | None
    goal: str = "most"  #: One of `GOALS`, or "find".
    find: Any = None  #: For the goal "find", the class.
    min_recall: float | None = None
    learn: bool = False  #: Whether a job on labels made elsewhere has gone on to learn, and to mend them.
    second_look: bool | None = None  #: Whether doubtful answers are asked again. None is no, until people answer.

    @property
    def has_end(self) -> bool:
        """Whether the job works toward a result, as opposed to learning for as long as there are rows."""
        return self.max_error is not None or self.goal in ("measure", "find")

    @property
    def level(self) -> tuple[Any, ...]:
        """What an audit sets out to show: the goal, how strict it is, and whether it is about mended labels."""
        return self.goal, self.max_error, self.find, self.min_recall, self.learn


@dataclass(frozen=True)
class BatchStarted:
    """The rows from this one on are certified apart from the earlier ones."""

    first_row: int


@dataclass(frozen=True)
class RowsChanged:
    """Rows whose cells are different now, that have left the data, or that have come back. Each keeps its number."""

    edited: list[int]
    removed: list[int]
    restored: list[int]
    #: Rows in which only the label made elsewhere is different. They leave their audit, but their answers are sound.
    repredicted: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Asked:
    """Questions that go out on a channel, or stay out for longer. Until their time is up, no one else gets them."""

    rows: list[int]
    reasons: list[Reason]
    channel: str
    by: str | None  #: The person, or the file, that has them.
    until: float  #: Seconds since the epoch.


@dataclass(frozen=True)
class Hinted:
    """Questions that were shown with the model's suggestions. No later audit may hold their rows."""

    rows: list[int]


@dataclass(frozen=True)
class Released:
    """Open questions that come back without an answer."""

    rows: list[int]
    ask_again: bool  #: Whether they are the next to go out. Otherwise the model picks anew.


@dataclass(frozen=True)
class RandomRowsDrawn:
    """More rows for the uniform sample of the pool that calibrates the model. Some may have an answer already."""

    rows: list[int]


@dataclass(frozen=True)
class Answered:
    """A person's answer, or a skip where `label` is None. It takes the place of any earlier one."""

    row: int
    label: Any
    by: str | None = None
    at: float | None = None  #: Seconds since the epoch.
    given: bool = False  #: It came with the data, so it costs no budget.
    channel: str = ""
    stale: bool = False  #: Its author saw the row as it was before an edit.


@dataclass(frozen=True)
class SecondAnswer:
    """An answer that does not take the place of the row's present one. Where the two differ, that is a collision."""

    row: int
    label: Any
    by: str | None = None
    at: float | None = None
    channel: str = ""


@dataclass(frozen=True)
class SecondLook:
    """A blind answer, or a skip, to a row that was asked again. The row's label is the one with most answers."""

    row: int
    label: Any
    by: str | None = None
    at: float | None = None
    channel: str = ""


@dataclass(frozen=True)
class Retracted:
    """An answer or a skip taken back."""

    row: int
    by: str | None = None
    at: float | None = None
    channel: str = ""
    look: bool = False  #: It takes back only the row's last second look.


@dataclass(frozen=True)
class ClassAdded:
    """A class declared ahead of its first answer. One that splits another voids the audits so far."""

    name: Any
    split_from: Any = None


@dataclass(frozen=True)
class ClassRenamed:
    """A new name for a class. Where a class has that name already, the two merge."""

    old: Any
    new: Any


@dataclass(frozen=True)
class ClassDescribed:
    """What a class means, in words for those who answer."""

    name: Any
    text: str


@dataclass(frozen=True)
class ClassRemoved:
    """A class that no answer and no frozen label has is deleted."""

    name: Any


@dataclass(frozen=True)
class Planned:
    """The loop's forecast after `known` answers, and what it means to do. It closes any open audit."""

    known: int
    error: float  #: The estimated share of wrong guesses among the unanswered rows.
    learn: int  #: Answers to learn from before the next audit.
    audit: int  #: Answers that this audit is likely to take; 0 where none is in sight.
    certified: int  #: Rows likely to be certified in the end.
    unlabeled: int = 0  #: The unanswered rows that have no guess.
    finishing: bool = False  #: The rows to `learn` from are simply all that no passed tier holds.
    final: bool = False  #: It ends the job.
    #: What a job that has ended could do next: the `answers` that each step takes, the rows that it is likely to get
    #: `certified`, and its `changes` to the limits.
    steps: list[dict[str, Any]] = field(default_factory=list)
    reliance: dict[str, float] = field(default_factory=dict)  #: What the model's labels rest on, in shares.
    batch: int = 0  #: The batch of rows that it works on.
    doubted: list[int] = field(default_factory=list)  #: The answered rows to ask again meanwhile.


@dataclass(frozen=True, eq=False)
class AuditStarted:
    """The machine's labels, frozen, and the claims about them that random rows are to test. No two share a row."""

    classes: list[Any]  #: The names behind `codes`.
    codes: np.ndarray  #: (rows,)
    claims: list[Claim]
    #: The answers that it leaves for the estimates, by the number of tiers that its first claim has passed.
    keep: list[int] = field(default_factory=list)
    batch: int = 0  #: The batch that holds its rows, and whose α it spends.
    second_look: bool = False  #: Whether a disagreement is asked again before it counts.
    quick: bool = False  #: Whether it is only a short try, which leaves most of α for a full audit.


@dataclass(frozen=True, eq=False)
class SurveyStarted:
    """Every row's label, frozen, and the random rows that are to measure them."""

    classes: list[Any]  #: The names behind `codes`.
    codes: np.ndarray  #: (rows,) -1 for no label.
    strata: np.ndarray  #: (rows,) -1 for a row that was answered before its stratum was sampled.
    order: np.ndarray  #: The rows drawn. Those that an audit has read come first.


@dataclass(frozen=True)
class AuditClosed:
    """The guesses for the rows that the open audit has not read are no longer hidden, so it can read no more."""


Reply = Answered | SecondAnswer | SecondLook | Retracted
Event = (
    Started
    | Configured
    | BatchStarted
    | RowsChanged
    | Asked
    | Hinted
    | Released
    | RandomRowsDrawn
    | Reply
    | ClassAdded
    | ClassRenamed
    | ClassDescribed
    | ClassRemoved
    | Planned
    | AuditStarted
    | AuditClosed
    | SurveyStarted
)


class Log(Protocol):
    """An append-only list of events, which other threads and processes may share."""

    def read(self, start: int) -> list[Event]:
        """Return the events from the zero-based position `start` on."""

    def append(self, events: list[Event]) -> None:
        """Add events. Outside a transaction, all of them are kept durably when this returns, or none."""

    def transaction(self) -> AbstractContextManager[None]:
        """Keep other writers out of a block, whose events are kept whole or not at all. Blocks may nest."""


class MemoryLog:
    """A log that lasts as long as the process."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._lock = threading.RLock()

    def read(self, start: int) -> list[Event]:
        with self._lock:
            return self._events[start:]

    def append(self, events: list[Event]) -> None:
        with self._lock:
            self._events += events

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            length = len(self._events)
            try:
                yield
            except BaseException:
                del self._events[length:]
                raise
