"""The training rows of a confidence machine, and exact distances to them."""

from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.methods.compiling import compiled
from fewlabel.methods.tcm.simd import dense_gaps

METRICS = ("euclidean", "cosine", "manhattan", "precomputed")

# Multiples of one row differ by rounding once they have length 1. Below this, that is all that is left.
_PARALLEL = 1e-28


class Reference:
    """Rows to measure distances to. They stay dense or sparse, as the first ones were."""

    def __init__(self, metric: str) -> None:
        self.metric = metric
        self.rows: Any = None

    def extend(self, X: Any) -> None:
        """Add rows."""
        if self.metric == "precomputed":
            return
        if self.rows is None:
            self._sparse = sparse.issparse(X)
            # A power of two changes no digit, and keeps the squares of huge or tiny units within range.
            exponent = np.frexp(max(abs(float(X.max())), abs(float(X.min()))))[1]
            self._scale = 2.0 ** -max(int(exponent), -1000)
            self.rows = self._prepare(X)
        else:
            parts = [self.rows, self._prepare(X)]
            self.rows = sparse.vstack(parts, format="csr") if self._sparse else np.vstack(parts)
        if self._sparse:
            self._by_column = self.rows.tocsc()
            self._sizes = self._size(self.rows)
        if self.metric == "cosine":
            self._blank = self._size(self.rows) == 0

    def distances(self, X: Any) -> np.ndarray:
        """Return a new (reference rows, rows of X) array of distances, in a unit of its own."""
        if self.metric == "precomputed":
            return np.array(X.T, dtype=np.float64, order="C")
        X, squared, root = self._prepare(X), self.metric != "manhattan", self.metric == "euclidean"
        if self._sparse:
            rows, columns = _parts(self.rows), _parts(self._by_column)
            gaps = _sparse_gaps(rows, columns, _parts(X), self._sizes, self._size(X), squared)
            if root:
                np.sqrt(gaps, out=gaps)
        else:
            gaps = dense_gaps(self.rows, X, squared, root)
        if self.metric == "cosine":
            # Between rows of length 1, the squared distance is 2 (1 − cos). A row of zeros is at right angles to all.
            gaps[gaps < _PARALLEL] = 0
            gaps[self._blank] = 2
            gaps[:, self._size(X) == 0] = 2
        return gaps

    def _prepare(self, X: Any) -> Any:
        if self._sparse:
            X = sparse.csr_array(X, dtype=np.float64, copy=True)
            X.sum_duplicates()
            values = X.data
        else:
            X = values = np.array(X.toarray() if sparse.issparse(X) else X, dtype=np.float64, order="C")
        values *= self._scale
        if self.metric == "cosine":
            lengths = np.sqrt(self._size(X))
            lengths[lengths == 0] = 1
            values /= np.repeat(lengths, np.diff(X.indptr)) if self._sparse else lengths[:, None]
        return X

    def _size(self, X: Any) -> np.ndarray:
        """Return each row's gap to the origin."""
        return (abs(X) if self.metric == "manhattan" else X * X).sum(axis=1)


def _parts(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr, matrix.indices, matrix.data


@compiled(nogil=True)
def _sparse_gaps(
    rows: tuple, columns: tuple, queries: tuple, row_sizes: np.ndarray, query_sizes: np.ndarray, squared: bool
) -> np.ndarray:
    """Return sums of squared or absolute differences, visiting only the columns that a pair shares."""
    starts, members, entries = columns
    pointers, indices, values = queries
    out = np.empty((len(row_sizes), len(query_sizes)))
    overlap = np.empty(len(row_sizes))
    for j in range(len(query_sizes)):
        overlap[:] = 0
        for at in range(pointers[j], pointers[j + 1]):
            a = values[at]
            for to in range(starts[indices[at]], starts[indices[at] + 1]):
                b = entries[to]
                overlap[members[to]] += 2 * a * b if squared else abs(a) + abs(b) - abs(a - b)
        for i in range(len(row_sizes)):
            apart = row_sizes[i] + query_sizes[j]
            gap = apart - overlap[i]
            # Where the subtraction costs more than a digit, go by the differences themselves.
            out[i, j] = gap if gap > apart / 10 else _pair_gap(rows, i, queries, j, squared)
    return out


@compiled(nogil=True)
def _pair_gap(left: tuple, i: int, right: tuple, j: int, squared: bool) -> float:
    a, a_end, b, b_end = left[0][i], left[0][i + 1], right[0][j], right[0][j + 1]
    total = 0.0
    while a < a_end or b < b_end:
        in_left = b == b_end or (a < a_end and left[1][a] <= right[1][b])
        in_right = a == a_end or (b < b_end and right[1][b] <= left[1][a])
        gap = (left[2][a] if in_left else 0.0) - (right[2][b] if in_right else 0.0)
        total += gap * gap if squared else abs(gap)
        a += in_left
        b += in_right
    return total
