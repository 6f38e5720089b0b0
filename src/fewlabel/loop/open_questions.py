"""Questions go out to a channel, stay there for a time, and may come back."""

import time
from collections.abc import Collection, Iterable
from itertools import filterfalse
from typing import Any

from fewlabel.loop import events as kinds
from fewlabel.loop.checks import check_rows
from fewlabel.loop.events import Asked, Log, RandomRowsDrawn, Released
from fewlabel.loop.logged_state import LoggedState
from fewlabel.loop.questions import Batch, next_batch, picks_from
from fewlabel.loop.twins import Twins


class OpenQuestions(LoggedState):
    """The calls that decide who has which rows.

    Parameters
    ----------
    log : Log
    """

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.twins = Twins()  #: The rows that are the same in every cell.

    def hand_out(
        self,
        count: int,
        channel: str,
        by: str | None,
        seconds: float,
        picks: list[int] | None,
        *,
        exclude: Collection[int] = (),
        hinted: Collection[int] = (),
    ) -> list[int]:
        """Log up to `count` more questions as out on a channel, and return their rows.

        Every question goes out by this call.

        Parameters
        ----------
        count : int
        channel, by : str
            Where they go, and to whom.
        seconds : float
            How long no one else gets them.
        picks : list of int, or None
            The rows that the model wants to learn from, best first. Those that are no longer free are passed over.
            None asks for random rows, while the model is far from ready.
        exclude : collection of int
            Further rows to treat as out.
        hinted : collection of int
            The rows whose suggestions will be shown, unless they are for an audit.
        """
        with self.writing() as state:
            while True:
                batch = self.next_batch(count, picks, exclude, by)
                if batch.drawn:
                    self._append([RandomRowsDrawn(batch.drawn)])
                if not (copies := self.twins.copies(state, filterfalse(state.touched, batch.reasons))):
                    break
                self._append(copies)
            if rows := self.twins.distinct(state, list(batch.reasons), state.rows_out(time.time(), exclude)):
                self._append([Asked(rows, [batch.reasons[row] for row in rows], channel, by, time.time() + seconds)])
                self.note_hints([row for row in rows if row in hinted and batch.reasons[row] not in kinds.BLIND])
            return list(rows)  # The event keeps its own.

    def next_batch(
        self, count: int, picks: list[int] | None, exclude: Collection[int] = (), by: str | None = None
    ) -> Batch:
        """Return the questions that `hand_out` would give, and change nothing."""
        with self.reading() as state:
            now, pick = time.time(), None if picks is None else picks_from(picks)
            return next_batch(state, count, state.rows_out(now, exclude), now, pick, by)

    def hold(self, rows: Iterable[int], channel: str, by: str | None, seconds: float) -> list[int]:
        """Keep a channel's questions out for longer, or put a row to it again, and return the rows that it has.

        It gets no row that is out elsewhere, or answered and not due for a second look, and none beyond the budget.
        """
        with self.writing() as state:
            now, audit = time.time(), state.running_audit
            out, known = state.history.open_questions(now), state.history.questions

            def reason(row: int) -> kinds.Reason:
                if state.touched(row):
                    return "again"
                return known[row].reason if row in known else "audit" if audit and audit.holds(row) else "learning"

            rows = [row for row in rows if not state.touched(row) or row in state.rows_due()]
            mine = [row for row in rows if (row not in out or out[row].channel == channel)]
            beyond_budget = set([row for row in mine if row not in out][max(0, state.left - len(out)) :])
            if mine := [row for row in mine if row not in beyond_budget]:
                self._append([Asked(mine, list(map(reason, mine)), channel, by, now + seconds)])
            return list(mine)

    def note_hints(self, rows: list[int]) -> None:
        """Log that the suggestions for those of these rows that are open questions are being shown."""
        with self.reading() as state:
            rows = [row for row in rows if row in state.history.questions and row not in state.hinted]
        if rows:
            with self.writing():
                self._append([kinds.Hinted(rows)])

    def held_by(self, channel: str) -> list[int]:
        """Return the rows that are out on a channel."""
        with self.reading() as state:
            return [row for row, one in state.history.open_questions(time.time()).items() if one.channel == channel]

    def release(self, rows: Any = None, *, ask_again: bool = True) -> list[int]:
        """Take open questions back from whoever has them, so that others get them next.

        An answer that comes in all the same is not lost.

        Parameters
        ----------
        rows : sequence of int, optional
            By default, all open questions.
        ask_again : bool
            False leaves it to the model whether they are asked again.

        Returns
        -------
        list of int
            The rows that were taken back.
        """
        with self.writing() as state:
            out = state.history.open_questions(time.time()) if ask_again else state.history.questions
            rows = list(out) if rows is None else [row for row in check_rows(rows, state.n_rows).tolist() if row in out]
            self._append([Released(rows, ask_again)] if rows else [])
            return list(rows)
