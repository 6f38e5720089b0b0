"""Decide which of today's rows is which of the job's, from their fingerprints alone.

Rows with the same cells are paired first. Among the rest, the key pairs a row with its edited self, unless the
rows' content shows that the keys have been handed out anew.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fewlabel.job.fingerprints import NO_KEY
from fewlabel.job.identity import locate
from fewlabel.job.keys import usable

_FEW = 10  # Up to this many rows may take each other's content by chance, where many rows are alike.
_NEARLY_ALL = 0.9
_FEWEST_REWRITTEN = 3  # Fewer rows may well have left while others with the same content came.


@dataclass(frozen=True)
class Side:
    """The rows of the job, or those of today's data."""

    prints: Mapping[str, np.ndarray]  #: See `fewlabel.job.fingerprints`.
    marks: np.ndarray  #: Hashes of the label cells, which tell identical rows apart.


@dataclass(frozen=True)
class Pairing:
    """Where the job's rows are in today's data."""

    positions: np.ndarray  #: -1 for a row that is not there.
    #: "renumbered": the key is a row number that was counted anew. "rewritten": rows have keys that are new to the job.
    #: "moved": rows have each other's keys. In the first two cases, such rows were paired by their content.
    keys: Literal["kept", "renumbered", "rewritten", "moved"] = "kept"
    contested: int | None = None  #: A place whose key is that of a missing row, but also that of another row.


def pair_rows(old: Side, new: Side, present: np.ndarray, answered: np.ndarray, *, running: bool) -> Pairing:
    """Find a job's rows in today's data.

    Parameters
    ----------
    old, new : Side
    present, answered : ndarray of bool
        The job's rows that have not been removed, and those that a person has answered. Where fewer of some identical
        rows are left, these are the ones that stay.
    running : bool
        Whether today's key, or for want of one a counter, counts the rows in their order.
    """
    pairs = _Pairs(old, new, 2 * ~present + ~answered)
    if "content" not in old.prints:  # The job has not met its rows since fewlabel got keys.
        pairs.by("hashes")
        pairs.add(old.prints.get("blanked", old.prints["hashes"]), new.prints["blanked"])
        return Pairing(pairs.positions)
    if "keys" not in new.prints or "keys" not in old.prints:
        pairs.by_content(cells_first=not running)
        return Pairing(pairs.positions)

    old_keys, new_keys = old.prints["keys"], new.prints["keys"]
    named = np.zeros(len(present), dtype=bool)
    named[present] = usable(old_keys[present])
    first = present | ~np.isin(old_keys, old_keys[named])  # A removed row yields to the one that has its key now.
    pairs.by("hashes", rows=first)
    pairs.by("keys", "content", rows=first)
    missing, free = present & (pairs.positions < 0), pairs.free()
    key_stays = missing & np.isin(old_keys, new_keys[free & (new_keys != NO_KEY)])

    # A missing row whose content has turned up under another key. That is telling if no other row has this content.
    old_content, new_content = old.prints["content"], new.prints["content"]
    turned_up = missing & np.isin(old_content, new_content[free])
    telling = turned_up & usable(old_content) & np.isin(old_content, new_content[usable(new_content)])
    displacing = np.isin(old_content, new_content[free & np.isin(new_keys, old_keys[key_stays])])
    n_shifted, n_edited = int(np.sum(telling & (key_stays | displacing))), int(key_stays.sum())
    alike_shifted = n_edited > _FEW and turned_up.sum() >= _NEARLY_ALL * missing.sum()
    # Counting anew changes every row from the first gap on, so where just that has happened, one shifted row tells.
    enough_shifted = 1 if n_edited == 1 or free[free.argmax() :].all() else 2
    if running and n_edited and (n_shifted >= enough_shifted or alike_shifted):
        pairs = _Pairs(old, new, pairs.rank)
        pairs.by_content(cells_first=False)
        return Pairing(pairs.positions, "renumbered")
    moved = n_shifted >= 2 and n_shifted > n_edited / 2

    naming = usable(new_keys)
    pairs.by("content", rows=present & ~named)
    pairs.by("keys", rows=named, places=naming)
    pairs.by("content", rows=present, places=~naming)
    pairs.by("hashes")
    missing = present & (pairs.positions < 0)
    n_rewritten = int(np.sum(telling & missing))
    all_new = not np.isin(new_keys, old_keys).any() and turned_up.sum() > missing.sum() / 2
    if rewritten := all_new or (n_rewritten >= _FEWEST_REWRITTEN and n_rewritten > missing.sum() / 2):
        pairs.by("content", rows=present)
    lost_keys = old_keys[present & (pairs.positions < 0) & (old_keys != NO_KEY)]
    contested = np.flatnonzero(pairs.free() & np.isin(new_keys, lost_keys))
    verdict: Literal["kept", "rewritten", "moved"] = "moved" if moved else "rewritten" if rewritten else "kept"
    return Pairing(pairs.positions, verdict, int(contested[0]) if len(contested) else None)


class _Pairs:
    """The pairs found so far. Where identical rows compete for a place, the lower `rank` gets it."""

    def __init__(self, old: Side, new: Side, rank: np.ndarray) -> None:
        self._old, self._new, self.rank = old, new, rank
        self.positions = np.full(len(rank), -1)

    def free(self) -> np.ndarray:
        """Say for each of today's rows whether it is still unpaired."""
        free = np.ones(len(self._new.marks), dtype=bool)
        free[self.positions[self.positions >= 0]] = False
        return free

    def by(self, *kinds: str, rows: np.ndarray | bool = True, places: np.ndarray | bool = True) -> None:
        """Pair those of some `rows` and `places` that agree in all these kinds of fingerprint."""
        old, new = (
            np.bitwise_xor.reduce([side.prints[kind] * np.uint64(2 * at + 1) for at, kind in enumerate(kinds)])
            for side in (self._old, self._new)
        )
        self.add(old, new, rows, places)

    def by_content(self, *, cells_first: bool) -> None:
        """Pair rows without regard to a key. With `cells_first`, their counters tell otherwise identical rows apart."""
        if cells_first:
            self.by("hashes")
        if "predictions" in self._old.prints and "predictions" in self._new.prints:
            self.by("content", "predictions")
        self.by("content")
        self.by("hashes")

    def add(
        self, old: np.ndarray, new: np.ndarray, rows: np.ndarray | bool = True, places: np.ndarray | bool = True
    ) -> None:
        """Pair the unpaired rows and places that have equal values."""
        wanted, offered = np.flatnonzero((self.positions < 0) & rows), np.flatnonzero(self.free() & places)
        if not len(wanted) or not len(offered):
            return

        def located(rows: np.ndarray) -> np.ndarray:
            return locate(old[rows], new[offered], self._old.marks[rows], self._new.marks[offered])

        if ((found := located(wanted)) < 0).any():
            ranked = wanted[np.argsort(self.rank[wanted], kind="stable")]
            wanted = np.sort(ranked[located(ranked) >= 0])
            found = located(wanted)
        self.positions[wanted] = offered[found]
