"""What an audit fixes before its first question."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewlabel.audit.boundary import allowed_errors, boundaries, reserve


@dataclass(frozen=True, eq=False)
class Claim:
    """That each of some nested sets of frozen rows, the tiers, holds at most so many errors; and how to test it.

    The test is the same whatever counts as an error. Changing any field would be a new audit.
    """

    event: str  #: What counts as an error: "wrong" is a frozen label that the person does not give.
    max_error: float  #: The share of a tier's rows that the certificate allows to be errors.
    alpha: float  #: The largest chance of passing if the claim is false: its part of 1 − confidence_level.
    length: int  #: The most rows that a tier reads.
    tiers: np.ndarray  #: (rows,) The lowest tier that holds each row; the number of tiers for a row in none.
    allowed: np.ndarray  #: (tiers,) The errors that each tier may hold.
    boundaries: np.ndarray  #: (tiers, length + 1) The most errors with which a tier passes after each read, or -1.
    order: np.ndarray  #: The rows in random order, less those that no tier can reach.


def claim_few_wrong(
    codes: np.ndarray,
    ranked: np.ndarray,
    sizes: np.ndarray,
    *,
    max_error: float,
    alpha: float,
    length: int,
    seed: Sequence[int],
) -> Claim:
    """Return the claim that at most `max_error` of the safest labels are wrong.

    Parameters
    ----------
    codes : ndarray of shape (rows,)
        The frozen labels.
    ranked : ndarray
        The rows that may be certified, safest first.
    sizes : ndarray of shape (tiers,)
        How many of them each tier holds, rising.
    max_error, alpha, length
        See `Claim`.
    seed : sequence of int
        It must differ for each audit of a job.
    """
    tiers = np.full(len(codes), len(sizes), dtype=np.uint8)
    tiers[ranked[: sizes[-1]]] = np.repeat(np.arange(len(sizes), dtype=np.uint8), np.diff(sizes, prepend=0))
    order = _random_order(np.flatnonzero(tiers < len(sizes)), codes, tiers, seed)
    allowed = allowed_errors(sizes, max_error, reserve(length, max_error, alpha))
    test = boundaries(sizes, allowed, alpha, length)
    return Claim("wrong", max_error, alpha, length, tiers, allowed, test, _within_reach(order, tiers, sizes, length))


def _random_order(rows: np.ndarray, codes: np.ndarray, tiers: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    """Shuffle the rows by a seed that also depends on all that is frozen about them.

    With the job's seed alone, a new job would ask about the same rows as the last one. Whoever had mended just those
    rows in between would pass the audit with all other errors still in place.
    """
    frozen = hashlib.sha256()
    for values in (rows, codes[rows], tiers[rows]):
        frozen.update(values.astype("<i4").data)
    return np.random.default_rng([*seed, int.from_bytes(frozen.digest())]).permutation(rows)


def _within_reach(order: np.ndarray, tiers: np.ndarray, sizes: np.ndarray, length: int) -> np.ndarray:
    """Keep the rows of the order that are among the first `length` of some tier."""
    tier_in_order = tiers[order]
    # The smallest tier reaches farthest into the order.
    reach = np.flatnonzero(tier_in_order == 0)[:length][-1] + 1 if sizes[0] >= length else len(order)
    kept = np.zeros(reach, dtype=bool)
    for tier in range(len(sizes)):
        kept[np.flatnonzero(tier_in_order[:reach] <= tier)[:length]] = True
    return order[:reach][kept]
