"""The events that make up a job, and the log that keeps them.

Stored jobs hold these classes' names and fields, so a change here is a change of the job format. Fields are JSON
values or NumPy arrays.
"""

from dataclasses import dataclass
from typing import Any, Protocol

from fewlabel.audit.freeze import AuditStarted as AuditStarted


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


@dataclass(frozen=True)
class Answered:
    """A person's answer, or a skip where `label` is None. A later one corrects it."""

    row: int
    label: Any
    by: str | None = None
    at: float | None = None  #: Seconds since the epoch.
    given: bool = False  #: It came with the data, so it costs no budget.


@dataclass(frozen=True)
class Retracted:
    """An answer or a skip taken back."""

    row: int
    by: str | None = None
    at: float | None = None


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
class Planned:
    """The loop's forecast after `known` answers, and what it means to do."""

    known: int
    error: float  #: The estimated share of wrong guesses among the unanswered rows.
    learn: int  #: Answers to learn from before the next audit.
    audit: int  #: Answers that this audit is likely to take; 0 where none is in sight.
    certified: int  #: Rows likely to be certified in the end.
    reachable_error: float | None  #: An error level within reach, where the job's own leaves many rows uncertified.


Event = Started | Configured | Answered | Retracted | ClassAdded | ClassRenamed | Planned | AuditStarted


class Log(Protocol):
    """An append-only list of events, which other threads and processes may share."""

    def read(self, start: int) -> list[Event]:
        """Return the events from the zero-based position `start` on."""

    def append(self, events: list[Event], *, seen: int | None = None) -> bool:
        """Keep all of the events or none, durably, and say which.

        A decision made from the first `seen` events is refused where anything but `Answered` and `Retracted` events
        has come since: someone else has decided first.
        """


class MemoryLog:
    """A log that lasts as long as the process."""

    def __init__(self) -> None:
        self._events: list[Event] = []

    def read(self, start: int) -> list[Event]:
        return self._events[start:]

    def append(self, events: list[Event], *, seen: int | None = None) -> bool:
        if seen is not None and not all(isinstance(event, Answered | Retracted) for event in self._events[seen:]):
            return False
        self._events += events
        return True
