"""What an audit fixes before its first question."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.audit.boundary import allowed_errors, boundaries, reserve


@dataclass(frozen=True, eq=False)
class AuditStarted:
    """The event that starts an audit. Changing any of it would be a new audit."""

    max_error: float
    share: float  #: Its part of 1 - confidence_level.
    length: int  #: The most rows that a tier reads.
    classes: list[Any]  #: The names behind `codes`.
    codes: np.ndarray  #: (n,) The frozen labels.
    tiers: np.ndarray  #: (n,) The lowest tier that holds each row; the number of tiers for a row in none.
    allowed: np.ndarray  #: (tiers,) The errors that each tier may hold.
    boundaries: np.ndarray  #: (tiers, length + 1) The most errors with which a tier passes after each read, or -1.
    order: np.ndarray  #: The random order, less the rows that no tier can reach.


def freeze(
    classes: list[Any],
    codes: np.ndarray,
    ranked: np.ndarray,
    sizes: np.ndarray,
    *,
    max_error: float,
    share: float,
    length: int,
    seed: Sequence[int],
) -> AuditStarted:
    """Freeze the labels `codes` of the `ranked` rows, safest first, in nested tiers of the given rising `sizes`."""
    tiers = np.full(len(codes), len(sizes), dtype=np.uint8)
    tiers[ranked[: sizes[-1]]] = np.repeat(np.arange(len(sizes), dtype=np.uint8), np.diff(sizes, prepend=0))
    order = _random_order(np.flatnonzero(tiers < len(sizes)), codes, tiers, seed)
    tier_in_order = tiers[order]
    reach = np.flatnonzero(tier_in_order == 0)[:length][-1] + 1 if sizes[0] >= length else len(order)
    within_reach = np.zeros(reach, dtype=bool)
    for tier in range(len(sizes)):
        within_reach[np.flatnonzero(tier_in_order[:reach] <= tier)[:length]] = True
    allowed = allowed_errors(sizes, max_error, reserve(length, max_error, share))
    return AuditStarted(
        max_error=max_error,
        share=share,
        length=length,
        classes=classes,
        codes=codes.astype(np.int16),
        tiers=tiers,
        allowed=allowed,
        boundaries=boundaries(sizes, allowed, share, length),
        order=order[:reach][within_reach],
    )


def _random_order(rows: np.ndarray, codes: np.ndarray, tiers: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    """Shuffle the rows by a seed that also depends on all that is frozen about them.

    With the job's seed alone, a new job would ask about the same rows as the last one. Whoever had mended just those
    rows in between would pass the audit with all other errors still in place.
    """
    frozen = hashlib.sha256()
    for values in (rows, codes[rows], tiers[rows]):
        frozen.update(values.astype("<i4").data)
    return np.random.default_rng([*seed, int.from_bytes(frozen.digest())]).permutation(rows)
