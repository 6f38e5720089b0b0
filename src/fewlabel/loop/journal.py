"""A job's log with its state kept up to date: all that can be done without a model."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.loop.checks import check_count, check_rows, check_seed, check_share
from fewlabel.loop.classes import MAX_CLASSES, as_label, as_labels
from fewlabel.loop.events import (
    Answered,
    ClassAdded,
    ClassRenamed,
    Configured,
    Event,
    Log,
    Retracted,
    Started,
)
from fewlabel.loop.state import State
from fewlabel.loop.status import Status, describe


class Journal:
    """The calls of a `Labeler` that neither fit a model nor wait for one. Any thread may make them."""

    def __init__(self, log: Log) -> None:
        self._log, self._state, self._lock = log, State(), threading.RLock()
        self._events: list[Event] = []

    def tell(self, rows: Any, answers: Any, by: str | None = None) -> None:
        """Record answers: all of them or, on an error, none.

        Parameters
        ----------
        rows : sequence of int, or int
            Any rows, in any order, asked about or not.
        answers : sequence of classes, or one class for one row
            None skips a row that has no answer. A second answer to a row corrects the first.
        by : str, optional
            Who answered.
        """
        if not isinstance(rows, Iterable) and (isinstance(answers, str) or not isinstance(answers, Iterable)):
            answers = [answers]
        with self._current() as state:
            positions = check_rows(rows, state.n_rows).tolist()
            labels = as_labels(answers, "answers", len(positions))
            self._check_room(labels)
            now = time.time()
            self._log.append([Answered(row, label, by, now) for row, label in zip(positions, labels, strict=True)])

    def retract(self, rows: Any, by: str | None = None) -> None:
        """Take back answers or skips, so that the rows can be asked about again. An audit keeps its errors."""
        with self._current() as state:
            positions = filter(state.touched, check_rows(rows, state.n_rows).tolist())
            self._log.append([Retracted(row, by, time.time()) for row in positions])

    def add_class(self, name: Any, split_from: Any = None) -> None:
        """Declare a class. One that takes over rows of the class `split_from` voids the certificate."""
        name, split_from = self._named(name), as_label(split_from)
        with self._current() as state:
            if split_from is not None:
                self._check_known(split_from)
            self._check_room([name])
            if split_from is not None or name not in state.classes.names:
                self._log.append([ClassAdded(name, split_from)])

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class, or merge it into the class `new`. A merge keeps the certificate and ends a running audit."""
        with self._current():
            self._check_known(as_label(old))
            self._log.append([ClassRenamed(as_label(old), self._named(new))])

    def configure(self, **changes: Any) -> None:
        """Change `budget` or `max_error`. Another `max_error` takes a new audit."""
        if unknown := changes.keys() - {"budget", "max_error"}:
            raise FewlabelError(f"Only budget and max_error can change, not {', '.join(sorted(unknown))}.")
        with self._current() as state:
            now = Configured(state.n_rows, state.max_error, state.budget)
            if (then := _checked(replace(now, **changes))) != now:
                self._log.append([then])

    def status(self) -> Status:
        """Return the stage, the counts and the forecast as of the last decision."""
        with self._current() as state:
            return describe(state)

    @property
    def classes(self) -> list[Any]:
        """The classes, in order of appearance."""
        with self._current() as state:
            return state.classes.names

    @property
    def answers(self) -> dict[int, Any]:
        """Each answered row's class; None for a skipped row."""
        with self._current() as state:
            answered = {row: state.classes.name(number) for row, number in state.answers.items()}
            return answered | dict.fromkeys(sorted(state.skipped))

    @property
    def events(self) -> list[Event]:
        """All that has happened, in order."""
        with self._current():
            return list(self._events)

    def audit_counts(self) -> dict[Any, tuple[int, int]]:
        """Return the rows audited and the errors behind the certificate, by the machine's label."""
        with self._current() as state:
            if not (best := state.best()):
                return {}
            audit, verdict = best
            codes = state.frozen_codes(audit, verdict.evidence)
            return {
                name: (int(mask.sum()), int(verdict.erred[mask].sum()))
                for code, name in enumerate(state.classes.names)
                if (mask := codes == code).any()
            }

    @contextmanager
    def _current(self) -> Iterator[State]:
        """Hold the state, with every event folded in that anyone has logged."""
        with self._lock:
            for event in self._log.read(self._state.seen):
                self._events.append(event)
                self._state.apply(event)
            yield self._state

    def _begin(
        self, setup: Configured, confidence_level: Any, random_state: Any, declared: list[Any], y: list[Any]
    ) -> None:
        """Start the job or resume it, and log what the arguments add."""
        setup = _checked(setup)
        started = Started(check_seed(random_state), check_share(confidence_level, "confidence_level", 0.95))
        while True:
            with self._current() as state:
                events: list[Event] = [] if state.seen else [started]
                if state.seen:
                    _check_resumes(state, setup.n_rows, started.confidence_level, random_state)
                if setup != Configured(state.n_rows, state.max_error, state.budget):
                    events.append(setup)
                self._check_room([*declared, *y])
                new = (name for name in dict.fromkeys(declared) if name is not None and name not in state.classes)
                events += map(ClassAdded, new)
                met = {event.row for event in self._events if isinstance(event, Answered)}
                given = ((row, label) for row, label in enumerate(y) if label is not None and row not in met)
                events += (Answered(row, label, given=True) for row, label in given)
                if not events or self._log.append(events, seen=state.seen):
                    return

    def _check_room(self, labels: list[Any]) -> None:
        classes = self._state.classes
        count = len(classes) + sum(name is not None and name not in classes for name in set(labels))
        if count > MAX_CLASSES:
            raise FewlabelError(f"That makes {count:,} classes, and the limit is {MAX_CLASSES:,}. Are these ids?")

    def _check_known(self, name: Any) -> None:
        if name not in self._state.classes.names:
            raise FewlabelError(f"There is no class {name!r}.")

    @staticmethod
    def _named(name: Any) -> Any:
        if as_label(name) is None:
            raise FewlabelError("A class needs a name.")
        return as_label(name)


def _checked(setup: Configured) -> Configured:
    max_error = None if setup.max_error is None else check_share(setup.max_error, "max_error", 0.05)
    return Configured(setup.n_rows, max_error, None if setup.budget is None else check_count(setup.budget, "budget", 0))


def _check_resumes(state: State, n_rows: int, confidence_level: float, random_state: Any) -> None:
    if n_rows < state.n_rows:
        raise FewlabelError(f"The job has {state.n_rows:,} rows, and the data only {n_rows:,}.")
    if confidence_level != state.confidence_level:
        raise FewlabelError(f"The job's confidence_level is {state.confidence_level}, and it cannot change.")
    if isinstance(random_state, int) and random_state != state.seed:
        raise FewlabelError(f"The job's seed is {state.seed}, and it cannot change.")
