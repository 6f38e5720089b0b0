"""The training rows of a confidence machine, and exact distances to them.

The usual shortcut, |x|² + |y|² − 2 x·y, loses its digits far from the origin, misses that copies are at distance zero,
and rounds differently in batches of different shapes. Ranks of strangeness would show all three.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from fewlabel.methods.compiling import compiled

METRICS = ("euclidean", "cosine", "manhattan", "precomputed")
_SCIPY_METRICS = {"euclidean": "euclidean", "cosine": "sqeuclidean", "manhattan": "cityblock"}

# Multiples of one row differ by rounding once they have length 1. Below this, that is all that is left.
_PARALLEL = 1e-28


class ReferenceRows:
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
            self._row_norms = self._norms(self.rows)
        if self.metric == "cosine":
            self._blank = self._norms(self.rows) == 0

    def distances(self, X: Any) -> np.ndarray:
        """Return a new (reference rows, rows of X) array of distances, in a unit of its own."""
        if self.metric == "precomputed":
            return np.array(X.T, dtype=np.float64, order="C")
        X, squared = self._prepare(X), self.metric != "manhattan"
        if self._sparse:
            rows, columns = _index_arrays(self.rows), _index_arrays(self._by_column)
            distances = _sparse_distances(rows, columns, _index_arrays(X), self._row_norms, self._norms(X), squared)
            if self.metric == "euclidean":
                np.sqrt(distances, out=distances)
        else:
            distances = cdist(self.rows, X, _SCIPY_METRICS[self.metric])
        if self.metric == "cosine":
            # Between rows of length 1, the squared distance is 2 (1 − cos). A row of zeros is at right angles to all.
            distances[distances < _PARALLEL] = 0
            distances[self._blank] = 2
            distances[:, self._norms(X) == 0] = 2
        return distances

    def _prepare(self, X: Any) -> Any:
        """Return a float64 copy in the reference rows' format and unit; for the cosine, with rows of length 1."""
        if self._sparse:
            X = sparse.csr_array(X, dtype=np.float64, copy=True)
            X.sum_duplicates()
            values = X.data
        else:
            X = values = np.array(X.toarray() if sparse.issparse(X) else X, dtype=np.float64, order="C")
        values *= self._scale
        if self.metric == "cosine":
            lengths = np.sqrt(self._norms(X))
            lengths[lengths == 0] = 1
            values /= np.repeat(lengths, np.diff(X.indptr)) if self._sparse else lengths[:, None]
        return X

    def _norms(self, X: Any) -> np.ndarray:
        """Return each row's sum of squared values, or of absolute ones under the Manhattan metric."""
        return (abs(X) if self.metric == "manhattan" else X * X).sum(axis=1)


def _index_arrays(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr, matrix.indices, matrix.data


@compiled(nogil=True)
def _sparse_distances(
    rows: tuple, columns: tuple, queries: tuple, row_norms: np.ndarray, query_norms: np.ndarray, squared: bool
) -> np.ndarray:
    """Return sums of squared or absolute differences, visiting only the columns that a pair shares."""
    starts, members, entries = columns
    pointers, indices, values = queries
    out = np.empty((len(row_norms), len(query_norms)))
    overlap = np.empty(len(row_norms))
    for j in range(len(query_norms)):
        overlap[:] = 0
        for at in range(pointers[j], pointers[j + 1]):
            a = values[at]
            for to in range(starts[indices[at]], starts[indices[at] + 1]):
                b = entries[to]
                overlap[members[to]] += 2 * a * b if squared else abs(a) + abs(b) - abs(a - b)
        for i in range(len(row_norms)):
            apart = row_norms[i] + query_norms[j]
            distance = apart - overlap[i]
            # Where the subtraction costs more than a digit, go by the differences themselves.
            out[i, j] = distance if distance > apart / 10 else _pair_distance(rows, i, queries, j, squared)
    return out


@compiled(nogil=True)
def _pair_distance(left: tuple, i: int, right: tuple, j: int, squared: bool) -> float:
    """Return the sum of squared or absolute differences between row i and row j of two CSR matrices."""
    a, a_end, b, b_end = left[0][i], left[0][i + 1], right[0][j], right[0][j + 1]
    total = 0.0
    while a < a_end or b < b_end:
        in_left = b == b_end or (a < a_end and left[1][a] <= right[1][b])
        in_right = a == a_end or (b < b_end and right[1][b] <= left[1][a])
        difference = (left[2][a] if in_left else 0.0) - (right[2][b] if in_right else 0.0)
        total += difference * difference if squared else abs(difference)
        a += in_left
        b += in_right
    return total
