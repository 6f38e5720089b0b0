"""The transductive confidence machine on checked input, with classes as codes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numba
import numpy as np
from scipy import sparse

from fewlabel.methods.tcm import inner_loops
from fewlabel.methods.tcm.distances import Reference
from fewlabel.methods.tcm.simd import LANES

#: Strangeness this close, relatively, is tied: rounding must not part √2 + √8 from √18.
TIE = 1e-12
# Less work than this, in pairs of rows, is not worth handing to a thread.
_TASK = 2**18


@dataclass(frozen=True)
class Verdict:
    """What the machine makes of some rows."""

    p: np.ndarray  #: (rows, classes) p-values.
    strangeness: np.ndarray  #: (rows, classes) strangeness of the row, if it were of that class.
    seen: np.ndarray  #: (classes,) Whether the class has a training row.

    def best(self) -> np.ndarray:
        """Return the class with the largest p-value, then the smallest strangeness, of those with a training row."""
        p = np.where(self.seen, self.p, -1)
        leading = p == p.max(axis=1, keepdims=True)
        alpha = np.where(leading, self.strangeness, np.inf)
        return np.argmax(leading & (alpha * (1 - TIE) <= alpha.min(axis=1, keepdims=True)), axis=1)

    def credibility(self) -> np.ndarray:
        """Return the largest p-value."""
        return self.p.max(axis=1)

    def confidence(self) -> np.ndarray:
        """Return 1 less the second largest p-value."""
        return 1 - self._second()

    def closeness(self) -> np.ndarray:
        """Return the largest p-value less the second largest."""
        return np.maximum(self.credibility() - self._second(), 0)

    def sets(self, confidence_level: float) -> np.ndarray:
        """Return whether each p-value exceeds 1 − confidence_level."""
        # Unrounded, 1 − 0.9 lies under a p-value of exactly 0.1.
        return self.p > round(1 - confidence_level, 15)

    def _second(self) -> np.ndarray:
        # A single class has no rival, but that is no evidence for it.
        return np.partition(self.p, -2, axis=1)[:, -2] if self.p.shape[1] > 1 else np.ones(len(self.p))


class ConfidenceMachine:
    """Labeled rows, each with its k nearest distances in its own class and in the others.

    With a `seed`, p-values are smoothed.
    """

    def __init__(self, k: int, metric: str = "euclidean", seed: int | None = None) -> None:
        self.k, self.seed = int(k), seed
        self.reference = Reference(metric)
        self.codes = np.empty(0, np.intp)
        self.lists = np.empty((0, 2, k))

    def add(self, X: Any, codes: np.ndarray, n_classes: int) -> "ConfidenceMachine":
        """Take in more labeled rows. Only distances from these rows are computed."""
        old = len(self.codes)
        self.reference.extend(X)
        self.codes = np.concatenate([self.codes, codes])
        self.seen = np.bincount(self.codes, minlength=n_classes) > 0
        self.lists = np.concatenate([self.lists, np.empty((len(codes), 2, self.k))])

        def enter(block: slice) -> None:
            distances = self.reference.distances(X[block])
            queries = np.arange(distances.shape[1])
            rows = old + block.start + queries
            distances[rows, queries] = np.inf
            own = self.codes[rows]
            for side, found in enumerate(inner_loops.neighbor_lists(distances, self.codes, n_classes, self.k)):
                self.lists[rows, side] = np.sort(found[own, :, queries])
            inner_loops.admit(self.lists[:old], distances, self.codes, own)

        # Every block writes to the older rows' lists, so blocks may run side by side only if there are none.
        self._each_block(len(codes), enter, parallel=not old)
        self.alpha, self._terms = inner_loops.summarize(self.lists)
        self.ranked = np.sort(self.alpha)
        return self

    def judge(self, X: Any, read: Callable[[Verdict], np.ndarray]) -> np.ndarray:
        """Return what `read` takes from the verdict on the rows of X. Only that is kept of each block of rows."""
        nothing = np.empty((0, len(self.seen)))
        sample = read(Verdict(nothing, nothing, self.seen))
        out = np.empty((X.shape[0], *sample.shape[1:]), sample.dtype)

        def fill(block: slice) -> None:
            out[block] = read(self._verdict(X[block]))

        self._each_block(len(out), fill)
        return out

    def held_out_strangeness(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) strangeness of the training rows X, each without itself as a neighbor."""
        out = np.empty((len(self.codes), len(self.seen)))

        def fill(block: slice) -> None:
            distances = self.reference.distances(X[block])
            np.fill_diagonal(distances[block], np.inf)
            out[block] = self._strangeness(distances).T

        self._each_block(len(out), fill)
        return out

    def _strangeness(self, distances: np.ndarray) -> np.ndarray:
        return inner_loops.strangeness(*inner_loops.neighbor_lists(distances, self.codes, len(self.seen), self.k))

    def _verdict(self, X: Any) -> Verdict:
        distances = self.reference.distances(X)
        alpha = self._strangeness(distances)
        state = self.codes, self.alpha, self.ranked, self._terms
        count = inner_loops.count_stranger(distances, alpha * (1 - TIE), *state) + 1
        if self.seed is not None:
            # Nothing lies above infinity, and no comparison with NaN holds.
            levels = np.where(np.isinf(alpha), np.nan, np.nextafter(alpha * (1 + TIE), np.inf))
            above = inner_loops.count_stranger(distances, levels, *state)
            count = above + self._draws(X)[:, None] * (count - above)
        return Verdict(count / (len(self.codes) + 1), alpha.T, self.seen)

    def _draws(self, X: Any) -> np.ndarray:
        """Return a uniform number in (0, 1] for each row, fixed by the seed, the labels and the row's own values."""
        rows = sparse.csr_array(X, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        cells = np.column_stack([rows.indices, rows.data])
        start = blake2b(np.append(self.codes, self.seed or 0).tobytes()).digest()
        digests = (
            blake2b(row.tobytes(), digest_size=6, key=start).digest() for row in np.split(cells, rows.indptr[1:-1])
        )
        return np.array([(int.from_bytes(digest) + 1) / 2**48 for digest in digests])

    def _each_block(self, count: int, work: Callable[[slice], None], parallel: bool = True) -> None:
        n = len(self.codes)
        # Wide enough to keep the vector loops busy, narrow enough for the distances to stay in the cache.
        width = int(np.clip(2**17 // max(n, len(self.seen) * self.k), 64, 1024))
        width = min(width, max(1, 2**22 // n // LANES) * LANES)
        stride = width * max(1, _TASK // (n * width))

        def task(first: int) -> None:
            for start in range(first, min(first + stride, count), width):
                work(slice(start, start + width))

        threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        if threads == 1 or count <= stride or not parallel:
            for first in range(0, count, stride):
                task(first)
            return
        with ThreadPoolExecutor(threads) as pool:
            # Rounds bound the tasks in waiting, and with them memory and the delay of Ctrl-C.
            for first in range(0, count, 16 * threads * stride):
                list(pool.map(task, range(first, count, stride)[: 16 * threads]))
