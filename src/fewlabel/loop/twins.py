"""Rows that are the same in every cell. A person is asked about one of them, and the others take that answer.

A twin gets its copy only when its turn comes as a question. So audits draw from all rows as ever, and a row that is
repeated often counts as often in the certificate.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from fewlabel.loop.events import COPIED, Answered, Event, Retracted
from fewlabel.loop.state import State


class Twins:
    """The groups of equal rows in a pool.

    Parameters
    ----------
    read : callable, optional
        Returns a hash of each row's cells, or None where rows have no twins. It is called once.
    """

    def __init__(self, read: Callable[[], np.ndarray | None] = lambda: None) -> None:
        self._read, self._n_groups = read, 0

    @cached_property
    def _groups(self) -> np.ndarray:
        """Each row's group, as the first row of it; empty if all rows differ."""
        if (hashes := self._read()) is None:
            return np.empty(0, dtype=np.int64)
        _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        self._n_groups = len(first)
        return first[inverse] if len(first) < len(hashes) else first[:0]

    def originals(self, state: State, rows: np.ndarray | None = None) -> np.ndarray:
        """Return for some rows, or all, the twin whose answer or skip holds for each, or -1."""
        rows = np.arange(state.n_rows) if rows is None else rows
        if not self._exist(state):
            return np.full(len(rows), -1)
        groups = self._groups_of(state, rows)
        # An answer goes before a skip, and a later one before an earlier.
        asked = np.array([*sorted(state.skipped - state.copied), *_own_answers(state)][::-1], dtype=np.int64)
        known, first = np.unique(np.append(self._groups_of(state, asked), state.n_rows), return_index=True)
        places = np.searchsorted(known, groups)  # The added last group keeps these in range, and matches no row.
        return np.where(known[places] == groups, np.append(asked, -1)[first[places]], -1)

    def askable(self, state: State, free: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Return the `free` rows that are worth picking: one of each group that is neither answered nor `out`."""
        if not self._exist(state):
            return free
        groups = self._groups_of(state, np.arange(state.n_rows))
        free = free & ~np.isin(groups, groups[out])
        unknown, new = np.flatnonzero(free & (self.originals(state) == -1)), np.zeros_like(free)
        new[unknown[np.unique(groups[unknown], return_index=True)[1]]] = True
        return new if new.any() else free

    def distinct(self, state: State, rows: list[int], out: np.ndarray) -> list[int]:
        """Return the rows less those whose twin comes earlier, or is `out`."""
        if not self._exist(state):
            return rows
        groups = self._groups_of(state, np.array([*out, *rows], dtype=np.int64))
        first = dict.fromkeys(groups[: len(out)].tolist(), -1)
        return [row for row, group in zip(rows, groups[len(out) :], strict=True) if first.setdefault(group, row) == row]

    def copies(self, state: State, rows: Iterable[int] = ()) -> list[Event]:
        """Return the copies that are due: for these `rows`, for corrections, and for all once no question is left."""
        if not self._exist(state):
            return []
        if state.n_rows - state.unanswered >= self._n_groups:  # Until then, some group has no answer.
            untouched = np.flatnonzero(state.untouched())
            rows = untouched.tolist() if -1 not in self.originals(state, untouched) else rows
        wanted = np.array([*sorted(state.copied), *rows], dtype=np.int64)
        events: list[Event] = []
        for row, original in zip(wanted.tolist(), self.originals(state, wanted).tolist(), strict=True):
            label = state.label_of(original)
            if row in state.copied and (original < 0 or (label is None and row in state.answers)):
                events.append(Retracted(row, channel=COPIED))
            elif original >= 0 and (row not in state.copied or label != state.label_of(row)):
                events.append(Answered(row, label, given=True, channel=COPIED))
        return events

    def _exist(self, state: State) -> bool:
        """Say whether there are twins, and no rows have joined the job elsewhere."""
        return 0 < len(self._groups) == state.n_rows

    def _groups_of(self, state: State, rows: np.ndarray) -> np.ndarray:
        """Return some rows' groups. One to which people gave different classes is broken up, as they know more."""
        groups = self._groups
        answered = _own_answers(state)
        pairs = np.unique([groups[answered], state.classes.codes(map(state.answers.__getitem__, answered))], axis=1)
        disputed = pairs[0, 1:][pairs[0, 1:] == pairs[0, :-1]]
        return np.where(np.isin(groups[rows], disputed), rows, groups[rows])


def _own_answers(state: State) -> list[int]:
    return [row for row in state.answers if row not in state.copied]
