"""Which row each open tab gets next."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job

#: Seconds without a sign of life after which a tab's row goes to others.
ABANDONED_AFTER = 120.0
_READY_ROWS = 8  # with those for each tab, enough for a quick person while the model refits
_READY_PER_TAB = 4
_MOST_DEMAND = 20  # a longer queue would itself slow the refill
_HURRIED_BATCH = 12  # answers between refits, for someone so quick that each refit would run into their next key
_HEAD_START = 0.06  # seconds for the next row to reach the screen, before a refit takes every core
_FEW_CLASSES = 10  # these have a fixed key each, so the page needs no suggestions

T = TypeVar("T")


@dataclass
class _Hold:
    row: int
    until: float


class Dealer:
    """Deals each tab a row of its own, from a queue that one background thread refills.

    Only that thread fits the model. Dealing, answering and undoing never wait for it.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._labeler = job.labeler
        self._changed = threading.Condition()  # guards all below
        self._ready: deque[int] = deque()
        self._ready_stage = ""
        self._held: dict[str, _Hold] = {}
        self._suggestions: dict[int, list[Any]] = {}
        self._filled_for: tuple[int, set[int]] | None = None  # the log's length and the rows held
        self._refill_due = False
        self._demand = 0  # the most rows that a recent refill saw go
        self._answers: tuple[int, dict[int, Any]] = (0, {})
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="fewlabel-model")
        self.trouble: str | None = None  #: Why the last refill failed, if it did.
        # The first fit is the long one: here it shows its progress in the terminal, and Ctrl-C stops it.
        self._refill()

    @property
    def answers(self) -> dict[int, Any]:
        """The labeler's answers, rebuilt only when the log has grown: a file may bring very many."""
        with self._changed:
            if (length := len(self._labeler.events)) != self._answers[0]:
                self._answers = (length, self._labeler.answers)
            return self._answers[1]

    def close(self) -> None:
        """Stop the background thread, once its present step ends."""
        self._worker.shutdown(cancel_futures=True)

    def in_background(self, work: Callable[[], T]) -> T:
        """Run work that may fit the model on the background thread, and wait for it."""
        return self._worker.submit(work).result()

    def deal(self, tab: str, patience: float = 0) -> int | None:
        """Return the tab's row, or a new one if that is answered. None if there is none within `patience` seconds."""
        with self._changed:
            row = self._take(tab)
            self._refill_soon()
            if row is None and patience and not self._labeler.status().done and self._changed.wait(patience):
                row = self._take(tab)
            return row

    def keep(self, tab: str, active: bool) -> None:
        """Follow the job for a tab that has a row on screen. An `active` tab keeps the row longer."""
        with self._changed:
            if active and tab in self._held:
                self._held[tab].until = time.monotonic() + ABANDONED_AFTER
            self._refill_soon()

    def release(self, tab: str) -> None:
        """Take the tab's row back, to be dealt next."""
        with self._changed:
            hold = self._held.pop(tab, None)
            if hold is not None and self._ready_stage == self._labeler.status().stage:
                self._ready.appendleft(hold.row)

    def answer(self, row: int, label: str | None, by: str | None, *, correct: bool) -> bool:
        """Store an answer and say so, unless the row has one already and this is not meant to `correct` it."""
        with self._changed:
            answers = self.answers
            if row in answers and (not correct or answers[row] == label):
                return False
            if row in answers and label is None:  # Undo brings a skip back, which by itself erases no answer.
                self._labeler.retract([row], by=by)
            self._job.answer([row], [label], by=by)
            return True

    def undo(self, tab: str, row: int, by: str | None) -> None:
        """Take an answer back, and deal its row to the tab again."""
        with self._changed:
            self._labeler.retract([row], by=by)
            self.release(tab)
            self._hold(tab, row)

    def replan(self, tab: str, change: Callable[[list[int]], object]) -> None:
        """Make a change that calls for other questions, and drop the queue and the tab's row.

        `change` gets the rows that an audit has to leave out, as their guesses may be on a screen.
        """

        def work() -> None:
            with self._changed:
                self._ready.clear()
                self._filled_for = None
            change(sorted(self.open_rows()))
            with self._changed:
                self._held.pop(tab, None)
            self._refill_or_report()

        self.in_background(work)

    def suggestions(self, row: int) -> list[Any]:
        """Return the likeliest classes of a row that was dealt for learning; none during an audit."""
        return [] if self._labeler.status().stage == "auditing" else self._suggestions.get(row, [])

    def upcoming(self) -> int | None:
        """Wait for the refill that is under way, and return the row that is next in the queue."""
        return self.in_background(lambda: next(iter(self._ready.copy()), None))

    def others(self, tab: str) -> int:
        """Return the number of rows that other tabs hold."""
        with self._changed:
            return len(self._held.keys() - {tab})

    def open_rows(self) -> set[int]:
        """Return the rows on someone's screen."""
        with self._changed:
            answers = self.answers
            now = time.monotonic()
            self._held = {tab: hold for tab, hold in self._held.items() if hold.row not in answers and hold.until > now}
            return {hold.row for hold in self._held.values()}

    def _hold(self, tab: str, row: int) -> None:
        self._held[tab] = _Hold(row, time.monotonic() + ABANDONED_AFTER)

    def _take(self, tab: str) -> int | None:
        held = self.open_rows()
        if tab in self._held:
            return self._held[tab].row
        if self._ready_stage != self._labeler.status().stage:
            self._ready.clear()
        answers = self.answers
        while self._ready:
            row = self._ready.popleft()
            if row not in answers and row not in held:
                self._hold(tab, row)
                return row
        return None

    def _refill_soon(self) -> None:
        if self._demand and self._ready_stage == "learning" and len(self._ready) > _READY_ROWS + self._demand:
            return
        if not self._refill_due and self._filled_for != (len(self._labeler.events), self.open_rows()):
            self._refill_due = True
            self._worker.submit(self._refill_or_report)

    def _refill_or_report(self) -> None:
        if self._ready:
            time.sleep(_HEAD_START)
        with self._changed:
            self._refill_due = False
        try:
            self._refill()
            self.trouble = None
        except Exception as error:  # the page must say why no rows come
            self.trouble = f"Your answers are safe, but no new rows could be chosen: {error}"
            if not isinstance(error, FewlabelError):
                logging.getLogger(__name__).exception("Choosing rows failed")
        with self._changed:
            self._changed.notify_all()

    def _refill(self) -> None:
        """Replace the queue with the picks of a model that knows every answer so far."""
        labeler = self._labeler
        with self._changed:
            # A queued row may be dealt, with its suggestions, while an audit is being frozen.
            exposed = self.open_rows() | (self._suggestions.keys() & self._ready)
            self._filled_for = (len(labeler.events), self.open_rows())  # so that a failure is not retried at once
            known = len(self.answers)
        labeler.advance(exclude=sorted(exposed))
        with self._changed:
            held = self.open_rows()
            self._filled_for = (len(labeler.events), held)
            spoken_for = held | self.answers.keys()
            self._demand = min(max(len(self.answers) - known, self._demand - 1, 0), _MOST_DEMAND)
        # The rows have to last through the rest of this refill and all of the next.
        count = _READY_ROWS + _READY_PER_TAB * len(held) + 2 * self._demand + _HURRIED_BATCH * (self._demand > 0)
        rows = labeler.ask(count, exclude=sorted(held)).tolist()
        stage = labeler.status().stage
        suggesting = rows and len(labeler.classes) > _FEW_CLASSES
        suggestions = dict(zip(rows, labeler.suggest(rows), strict=True)) if suggesting else {}
        if stage == "auditing":
            # Before any of them can reach a screen, so that no export shows their guesses.
            self._job.hand_out({*rows, *self.open_rows()})
        with self._changed:
            # Rows dealt meanwhile from the old queue have used up budget that `ask` counted on.
            taken = (self.open_rows() | self.answers.keys()) - spoken_for
            self._demand = max(self._demand, len(taken))
            fresh = [row for row in rows if row not in taken]
            self._ready = deque(fresh[: max(len(rows) - len(taken), 0)])
            self._ready_stage = stage
            if stage == "auditing":
                self._suggestions.clear()
            else:
                self._suggestions.update(suggestions)
