"""The transductive confidence machine on checked input, with classes as codes.

A row's *strangeness* α is the sum of its k nearest distances within its class, over the same sum to all other classes.
Its *p-value* for a class is the share of rows that are at least as strange, once it has joined that class.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numba
import numpy as np
from scipy import sparse

from fewlabel.methods.tcm import inner_loops
from fewlabel.methods.tcm.distances import ReferenceRows
from fewlabel.methods.tcm.settings import SETTINGS

#: Strangeness this close, relatively, is tied: rounding must not part √2 + √8 from √18.
TIE = 1e-12
# Less work than this, in pairs of rows, is not worth handing to a thread.
_MIN_TASK_PAIRS = 2**18
_CACHED_DISTANCES, _MAX_DISTANCES = 2**17, 2**22  # In one block.


@dataclass(frozen=True)
class PValues:
    """Some rows' p-values for every class, and the measures that follow from them."""

    p: np.ndarray  #: (rows, classes) p-values.
    strangeness: np.ndarray  #: (rows, classes) strangeness of the row, if it were of that class.
    seen: np.ndarray  #: (classes,) Whether the class has a training row.

    def best(self) -> np.ndarray:
        """Return the class with the largest p-value, then the smallest strangeness, of those with a training row."""
        p = np.where(self.seen, self.p, -1)
        leading = p == p.max(axis=1, keepdims=True)
        strangeness = np.where(leading, self.strangeness, np.inf)
        return np.argmax(leading & (strangeness * (1 - TIE) <= strangeness.min(axis=1, keepdims=True)), axis=1)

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


def is_close(closeness: np.ndarray, threshold: float = SETTINGS.closeness_threshold) -> np.ndarray:
    """Return whether closeness is under the threshold. Rounding must not put 0.3 − 0.2 under 0.1."""
    return closeness < threshold - 1e-12


class ConfidenceMachine:
    """Labeled rows, each with its k nearest distances in its own class and in the others.

    Parameters
    ----------
    k : int
    metric : str
    seed : int, optional
        With one, p-values are smoothed.

    Attributes
    ----------
    codes, strangeness : ndarray of shape (rows,)
        Each training row's class and α.
    sorted_strangeness : ndarray of shape (rows,)
    seen : ndarray of shape (classes,)
        Whether each class has a training row.
    lists : ndarray of shape (rows, 2, k)
        Each training row's nearest distances: in its own class, then in the others.
    """

    def __init__(self, k: int, metric: str = "euclidean", seed: int | None = None) -> None:
        self.k, self.seed = int(k), seed
        self.reference = ReferenceRows(metric)
        self.codes = np.empty(0, np.intp)
        self.lists = np.empty((0, 2, k))

    def add(self, X: Any, codes: np.ndarray, n_classes: int) -> ConfidenceMachine:
        """Take in more labeled rows. Only distances from these rows are computed."""
        old = len(self.codes)
        self._extend(X, codes, n_classes, np.empty((len(codes), 2, self.k)))

        def enter(block: slice) -> None:
            distances = self.reference.distances(X[block])
            queries = np.arange(distances.shape[1])
            rows = old + block.start + queries
            distances[rows, queries] = np.inf
            own = self.codes[rows]
            for side, found in enumerate(inner_loops.neighbor_lists(distances, self.codes, n_classes, self.k)):
                self.lists[rows, side] = np.sort(found[own, :, queries])
            inner_loops.insert_new_rows(self.lists[:old], distances, self.codes, own)

        # Every block writes to the older rows' lists, so blocks may run side by side only if there are none.
        self._each_block(len(codes), enter, parallel=not old)
        return self._summarized()

    def restore(self, X: Any, codes: np.ndarray, n_classes: int, lists: np.ndarray) -> ConfidenceMachine:
        """Take in the rows of an earlier machine with its `lists`, so that no distance is computed."""
        # The compiled loops check no index, and these arrays may come from a model's file.
        if not (0 < X.shape[0] == len(codes) == len(lists) and self.k > 0 and codes.max() < n_classes):
            raise ValueError("The rows, their classes and their lists do not fit each other.")
        self._extend(X, codes, n_classes, lists)
        return self._summarized()

    def _extend(self, X: Any, codes: np.ndarray, n_classes: int, lists: np.ndarray) -> None:
        self.reference.extend(X)
        self.codes = np.concatenate([self.codes, codes])
        self.seen = np.bincount(self.codes, minlength=n_classes) > 0
        self.lists = np.concatenate([self.lists, lists])

    def _summarized(self) -> ConfidenceMachine:
        self.strangeness, self._terms = inner_loops.summarize(self.lists)
        self.sorted_strangeness = np.sort(self.strangeness)
        return self

    def evaluate(self, X: Any, read: Callable[[PValues], np.ndarray]) -> np.ndarray:
        """Return what `read` takes from the p-values of the rows of X. Only that is kept of each block of rows."""
        nothing = np.empty((0, len(self.seen)))
        sample = read(PValues(nothing, nothing, self.seen))
        out = np.empty((X.shape[0], *sample.shape[1:]), sample.dtype)

        def fill(block: slice) -> None:
            out[block] = read(self._p_values(X[block]))

        self._each_block(len(out), fill)
        return out

    def held_out_strangeness(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) strangeness of the training rows X, each without itself as a neighbor."""
        out = np.empty((len(self.codes), len(self.seen)))

        def fill(block: slice) -> None:
            distances = self.reference.distances(X[block])
            np.fill_diagonal(distances[block], np.inf)
            out[block] = self._strangeness_of(distances).T

        self._each_block(len(out), fill)
        return out

    def _strangeness_of(self, distances: np.ndarray) -> np.ndarray:
        return inner_loops.strangeness(*inner_loops.neighbor_lists(distances, self.codes, len(self.seen), self.k))

    def _p_values(self, X: Any) -> PValues:
        distances = self.reference.distances(X)
        strangeness = self._strangeness_of(distances)
        state = self.codes, self.strangeness, self.sorted_strangeness, self._terms
        count = inner_loops.count_stranger(distances, strangeness * (1 - TIE), *state) + 1
        if self.seed is not None:
            # Nothing lies above infinity, and no comparison with NaN holds.
            levels = np.where(np.isinf(strangeness), np.nan, np.nextafter(strangeness * (1 + TIE), np.inf))
            above = inner_loops.count_stranger(distances, levels, *state)
            count = above + self._smoothing_shares(X)[:, None] * (count - above)
        return PValues(count / (len(self.codes) + 1), strangeness.T, self.seen)

    def _smoothing_shares(self, X: Any) -> np.ndarray:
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
        """Call `work` on slices that cover `count` rows, on several threads where that pays."""
        n = len(self.codes)
        # Wide enough to keep the vector loops busy, narrow enough for the distances to stay in the cache.
        width = int(np.clip(_CACHED_DISTANCES // max(n, len(self.seen) * self.k), 64, 1024))
        width = min(width, max(1, _MAX_DISTANCES // n))
        stride = width * max(1, _MIN_TASK_PAIRS // (n * width))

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
