"""A job's log with its state kept up to date, and the locks on both."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fewlabel.loop.events import Event, Log
from fewlabel.loop.state import State


class LoggedState:
    """The state that follows from a log, which other threads and processes may write to.

    Parameters
    ----------
    log : Log
    """

    def __init__(self, log: Log) -> None:
        self._log, self._state, self._lock = log, State(), threading.RLock()
        self._events: list[Event] = []
        self._looked: int | None = None  # The length of the log when it was opened, or its answers last shown.

    @contextmanager
    def reading(self) -> Iterator[State]:
        """Hold the state, with every event folded in that anyone has logged."""
        with self._lock:
            for event in self._log.read(self._state.seen):
                self._events.append(event)
                self._state.apply(event)
            if self._looked is None:
                self._looked = self._state.seen
            yield self._state

    @contextmanager
    def writing(self) -> Iterator[State]:
        """Hold the state, and keep all other writers out. What a block logs is kept whole or not at all."""
        with self._lock:
            known = None
            try:
                with self._log.transaction(), self.reading() as state:
                    known = state.seen
                    yield state
            except BaseException:
                if known is not None and known != self._state.seen:
                    del self._events[known:]
                    self._state = State(self._events)
                raise

    @contextmanager
    def looking(self) -> Iterator[State]:
        """Hold the state for a block whose caller gets to know the answers, and so may correct them afterward."""
        with self.reading() as state:
            yield state
            self._looked = state.seen

    @property
    def events(self) -> list[Event]:
        """All that has happened, in order."""
        with self.looking():
            return list(self._events)

    def _append(self, events: list[Event]) -> None:
        """Log events. The caller is `writing`."""
        self._log.append(events)
        self._events += events
        for event in events:
            self._state.apply(event)
