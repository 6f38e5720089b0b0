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
        self._read = read

    @cached_property
    def _groups(self) -> np.ndarray | None:
        """Each row's group, as the first row of it; None if all rows differ."""
        if (hashes := self._read()) is None:
            return None
        groups = _first_of_equals(hashes)
        return None if np.array_equal(groups, np.arange(len(groups))) else groups

    def originals(self, state: State) -> np.ndarray | None:
        """Return for each row the twin whose answer or skip holds for it, or -1. None where there are no twins."""
        return self._originals(state, groups) if (groups := self._usable(state)) is not None else None

    def askable(self, state: State, free: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Return the `free` rows that are worth picking: one of each group that is neither answered nor `out`."""
        if (groups := self._usable(state)) is None:
            return free
        free = free & ~np.isin(groups, groups[out])
        new = free & (groups == np.arange(len(groups))) & (self._originals(state, groups) < 0)
        return new if new.any() else free

    def distinct(self, state: State, rows: list[int], out: np.ndarray) -> list[int]:
        """Return the rows less those whose twin comes earlier, or is `out`."""
        if (groups := self._usable(state)) is None:
            return rows
        first = dict.fromkeys(groups[out].tolist(), -1)
        return [row for row in rows if first.setdefault(int(groups[row]), row) == row]

    def copies(self, state: State, rows: Iterable[int] = ()) -> list[Event]:
        """Return the copies that are due: for these `rows`, for corrections, and for all once no question is left."""
        if (originals := self.originals(state)) is None:
            return []
        untouched = np.flatnonzero(state.untouched())
        due = untouched.tolist() if (originals[untouched] >= 0).all() else [row for row in rows if originals[row] >= 0]
        events: list[Event] = []
        for row in [*sorted(state.copied), *due]:
            label = state.label_of(int(originals[row]))
            if row in state.copied and (originals[row] < 0 or (label is None and row in state.answers)):
                events.append(Retracted(row, channel=COPIED))
            elif row not in state.copied or label != state.label_of(row):
                events.append(Answered(row, label, given=True, channel=COPIED))
        return events

    def _usable(self, state: State) -> np.ndarray | None:
        """Return the undisputed groups, unless rows have joined the job elsewhere."""
        if self._groups is None or len(self._groups) != state.n_rows:
            return None
        groups = self._groups
        if state.removed:  # The first row of a group may be gone.
            hashes = np.where(np.isin(np.arange(len(groups)), list(state.removed)), -1 - np.arange(len(groups)), groups)
            groups = _first_of_equals(hashes)
        return self._undisputed(state, groups)

    def _originals(self, state: State, groups: np.ndarray) -> np.ndarray:
        by_group = np.full(len(groups), -1)
        for rows in (sorted(state.skipped - state.copied), [row for row in state.answers if row not in state.copied]):
            by_group[groups[rows]] = rows  # An answer goes before a skip.
        return by_group[groups]

    @staticmethod
    def _undisputed(state: State, groups: np.ndarray) -> np.ndarray:
        """Break up the groups to which people gave different classes: they know more than the cells show."""
        rows = [row for row in state.answers if row not in state.copied]
        codes, some_code = state.classes.codes(state.answers[row] for row in rows), np.empty(len(groups), np.int64)
        some_code[groups[rows]] = codes
        disputed = groups[rows][some_code[groups[rows]] != codes]
        return np.where(np.isin(groups, disputed), np.arange(len(groups)), groups) if len(disputed) else groups


def _first_of_equals(values: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]
