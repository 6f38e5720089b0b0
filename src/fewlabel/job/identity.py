"""Finding a job's rows in a file that may have been sorted or added to."""

import numpy as np


def locate(known: np.ndarray, found: np.ndarray, known_marks: np.ndarray, found_marks: np.ndarray) -> np.ndarray:
    """Return the position in the file of each of the job's rows, or -1 where it is gone.

    Parameters
    ----------
    known, found
        The hashes of the job's rows and of the file's.
    known_marks, found_marks
        Hashes of their label cells, which tell identical rows apart. A row whose mark changed is still found.
    """
    if np.array_equal(known, found[: len(known)]) and _kept(known_marks, found_marks):
        return np.arange(len(known))
    positions = _pair(known ^ known_marks, found ^ found_marks)
    lost = np.flatnonzero(positions < 0)
    free = unclaimed(positions, len(found))
    paired = _pair(known[lost], found[free])
    positions[lost[paired >= 0]] = free[paired[paired >= 0]]
    return positions


def unclaimed(positions: np.ndarray, n_rows: int) -> np.ndarray:
    """Return the rows of the file that are none of the job's, in order."""
    free = np.ones(n_rows, dtype=bool)
    free[positions[positions >= 0]] = False
    return np.flatnonzero(free)


def _kept(known_marks: np.ndarray, found_marks: np.ndarray) -> bool:
    """Tell whether every label cell that was filled is still in its place."""
    filled = np.flatnonzero(known_marks)
    return np.array_equal(known_marks[filled], found_marks[filled])


def _pair(wanted: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """Pair the k-th copy of each value in `wanted` with its k-th copy in `offered`; -1 where there is none."""
    wanted_order, offered_order = np.argsort(wanted, kind="stable"), np.argsort(offered, kind="stable")
    wanted, offered = wanted[wanted_order], offered[offered_order]
    copy = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    at = np.searchsorted(offered, wanted) + copy
    there = at < np.searchsorted(offered, wanted, side="right")
    positions = np.full(len(wanted), -1)
    positions[wanted_order[there]] = offered_order[at[there]]
    return positions
