"""What an audit fixes before its first question."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewlabel.audit.boundary import allowed_errors, boundaries, chain_reserve
from fewlabel.audit.recall import reads_to_pass


@dataclass(frozen=True, eq=False)
class Claim:
    """That each of some nested sets of frozen rows, the tiers, holds at most so many errors; and how to test it.

    Changing any field would be a new audit.
    """

    #: What counts as an error. "wrong" is a frozen label that the person does not give; "missed" is a row that they
    #: give the class `subject`.
    event: str
    #: The share of errors that the certificate allows; for the goal "find", about that of the rows in the tier.
    max_error: float
    alpha: float  #: The largest chance of passing if the claim is false: its part of 1 − confidence_level.
    length: int  #: The most rows that a tier reads.
    tiers: np.ndarray  #: (rows,) The lowest tier that holds each row; the number of tiers for a row in none.
    allowed: np.ndarray  #: (tiers,) The errors that each tier may hold.
    boundaries: np.ndarray  #: (tiers, length + 1) The most errors with which a tier passes after each read, or -1.
    order: np.ndarray  #: The rows in random order, less those that no tier can reach.
    goal: str = "most"
    subject: int | None = None  #: The code of the class that it is about, if it is about one.
    #: For "missed": what a pass shows in place of `allowed`, by the errors that it was made with.
    allowed_by_count: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Proposal:
    """A claim as a planner wants it, before its rows are final and its order is drawn. See `Claim` for the fields."""

    goal: str
    ranked: np.ndarray  #: The rows that it may hold, safest first.
    sizes: np.ndarray  #: How many of them each tier holds, rising.
    max_error: float
    alpha: float
    length: int
    subject: int | None = None
    allowed: int | None = None  #: The errors that any tier may hold. By default, `max_error` of its own rows.
    #: For a claim that few rows of the `subject` are missed: K_f and α_f of `fewlabel.audit.recall`.
    too_many: np.ndarray | None = None
    alphas: np.ndarray | None = None
    spending_power: int = 2  #: See `fewlabel.audit.boundary.boundaries`.
    spare: int = 0  #: Rows that may leave a tier later, beyond its usual reserve.

    def without(self, rows: np.ndarray) -> Proposal:
        """Return the proposal with some rows taken out of its tiers."""
        kept = ~np.isin(self.ranked, rows)
        sizes = np.unique(kept.cumsum()[self.sizes - 1])
        return replace(self, ranked=self.ranked[kept], sizes=sizes[sizes > 0])

    def freeze(self, codes: np.ndarray, seed: Sequence[int]) -> Claim:
        """Return the claim about the labels `codes`. The `seed` must differ for each claim of a job."""
        sizes, length, by_count = self.sizes, self.length, None
        tiers = np.full(len(codes), len(sizes), dtype=np.uint8)
        tiers[self.ranked[: sizes[-1]]] = np.repeat(np.arange(len(sizes), dtype=np.uint8), np.diff(sizes, prepend=0))
        if self.too_many is not None and self.alphas is not None:
            reads = reads_to_pass(int(sizes[0]), self.too_many, np.minimum(self.alphas, self.alpha))
            length, by_count, allowed = int(reads[-1]), self.too_many - 1, self.too_many[-1:] - 1
            test = (np.searchsorted(reads, np.arange(length + 1), side="right") - 1).astype(np.int16)[None]
        else:
            reserve = chain_reserve(sizes, length, self.max_error, self.alpha) + self.spare
            allowed = allowed_errors(sizes, self.max_error, reserve)
            allowed = allowed if self.allowed is None else np.full(len(sizes), self.allowed)
            test = boundaries(sizes, allowed, self.alpha, length, self.spending_power)
        order = _within_reach(
            _random_order(np.flatnonzero(tiers < len(sizes)), codes, tiers, seed), tiers, sizes, length
        )
        event = "wrong" if by_count is None else "missed"
        details = self.goal, self.subject, by_count
        return Claim(event, self.max_error, self.alpha, length, tiers, allowed, test, order, *details)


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
