"""Ready features: arrays and sparse matrices."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.schema.errors import CellError

_CHUNK_VALUES = 1 << 20
#: Spreads at which squared distances, and their products, are safe in float32.
_SAFE_SPREADS = (1e-3, 1e4)
#: An offset this many spreads from zero costs half of float32's digits in a squared distance.
_FAR = 50
_INFINITE = "is infinite. Give it a number, or leave it empty."


def is_sparse(X: Any) -> bool:
    """Tell a SciPy sparse matrix, without the cost of importing SciPy."""
    return hasattr(X, "tocsr")


def refuse_infinity(values: np.ndarray, names: Sequence[Hashable], first_row: int = 0) -> None:
    """Raise an error that names the first infinite cell of a 2-D array, if there is one."""
    if (infinite := np.isinf(values)).any():
        row, column = np.argwhere(infinite)[0]
        raise CellError(first_row + row, names[column], _INFINITE)


class ReadyFeatures:
    """Numbers that pass through as float32, changed only where float32 could not hold their distances.

    Empty cells take their column's mean. A column far from zero is centered, and if all columns are very large
    or very small they are divided by one power of ten. Neither step changes which rows are near each other.

    Parameters
    ----------
    names : sequence
        What to call the columns in messages.
    """

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names = names

    def fit(self, X: Any) -> Self:
        """Find the columns' means, offsets and common unit from a 2-D array or a sparse matrix."""
        self.sparse_ = is_sparse(X)
        self.mean_, spread = self._sparse_moments(X) if self.sparse_ else self._dense_moments(X)
        far = np.abs(self.mean_) > _FAR * spread
        self.offset_ = np.where(far & (not self.sparse_), self.mean_, 0.0)
        safe = spread == 0 or _SAFE_SPREADS[0] <= spread <= _SAFE_SPREADS[1]
        self.unit_ = 1.0 if safe else 10.0 ** np.floor(np.log10(spread / 0.7))
        return self

    def transform(self, X: Any) -> tuple[Any, np.ndarray]:
        """Return the rows' features, sparse if the fitted rows were, and whether each row is wholly empty."""
        if X.shape[1] != len(self.names):
            raise FewlabelError(f"The new rows have {X.shape[1]:,} columns, but the model knows {len(self.names):,}.")
        if self.sparse_:
            return self._transform_sparse(X)
        if is_sparse(X):
            X = X.toarray()
        blank = np.zeros(len(X), dtype=bool)
        moved = self.unit_ != 1 or self.offset_.any()
        if X.dtype == np.float32 and not moved and all(np.isfinite(X[rows]).all() for rows in _chunks(X)):
            return np.ascontiguousarray(X), blank
        features = np.empty(X.shape, dtype=np.float32)
        for rows in _chunks(X):
            values = X[rows].astype(np.float64)
            if (empty := np.isnan(values)).any():
                blank[rows] = empty.all(axis=1)
                values = np.where(empty, self.mean_, values)
            with np.errstate(over="ignore"):
                features[rows] = (values - self.offset_) / self.unit_ if moved else values
            refuse_infinity(features[rows], self.names, rows.start)
        return features, blank

    def _transform_sparse(self, X: Any) -> tuple[Any, np.ndarray]:
        X = self._checked_csr(X)
        empty = np.isnan(X.data)
        blank = np.diff(np.r_[0, np.cumsum(empty)][X.indptr]) == X.shape[1]
        X.data = np.where(empty, self.mean_[X.indices], X.data) / self.unit_
        return X.astype(np.float32), blank

    def _checked_csr(self, X: Any) -> Any:
        from scipy.sparse import csr_matrix

        X = csr_matrix(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        if (infinite := np.flatnonzero(np.isinf(X.data))).size:
            row = int(np.searchsorted(X.indptr, infinite[0], side="right")) - 1
            raise CellError(row, self.names[X.indices[infinite[0]]], _INFINITE)
        return X

    def _sparse_moments(self, X: Any) -> tuple[np.ndarray, float]:
        X = self._checked_csr(X)
        empty = np.isnan(X.data)
        values, width = X.data[~empty], X.shape[1]
        count = np.maximum(X.shape[0] - np.bincount(X.indices[empty], minlength=width), 1)
        mean = np.bincount(X.indices[~empty], values, minlength=width) / count
        # The size of the stored values counts here: over all cells, the zeros would make any unit look tiny.
        largest = np.abs(values).max(initial=0)
        return mean, float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0

    def _dense_moments(self, X: np.ndarray) -> tuple[np.ndarray, float]:
        """Return each column's mean, and the root of the columns' mean variance, from evenly spaced rows."""
        step = max(1, min(len(X) // 20_000, X.size // _CHUNK_VALUES))
        values = X[::step].astype(np.float64)
        # Infinite cells are refused by transform, which sees every row.
        known = np.isfinite(values)
        values[~known] = 0
        count = np.maximum(known.sum(axis=0), 1)
        mean = values.sum(axis=0) / count
        values -= mean
        values[~known] = 0
        largest = max(values.max(), -values.min())
        if largest <= 1e-14 * np.abs(mean).min():  # All rows are alike, but for the rounding of their mean.
            return mean, 0.0
        values /= largest  # Squares of 1e200 or 1e-200 do not fit in float64.
        return mean, float(largest * np.sqrt(np.mean(np.einsum("ij,ij->j", values, values) / count)))


def _chunks(X: np.ndarray) -> Iterator[slice]:
    step = max(1, _CHUNK_VALUES // X.shape[1])
    return (slice(start, start + step) for start in range(0, len(X), step))
