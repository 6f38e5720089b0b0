"""Coordinates in which distance is worth trusting: centered, free of units and of long tails, and not too many."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.methods.graph.settings import GraphSettings

_MAX_INPUT_COLUMNS = 50_000  # Those that vary most make up the components.
_MAX_COORDINATE = 1e6  # It keeps squared distances finite in float32.
_FLOAT32_RESOLUTION = 1e-7
_PROJECTED_ROWS = 4096  # At once: a matrix product is quickest on many rows ...
_SCALED_VALUES = 2**16  # ... and plain arithmetic on as few as stay in the processor's cache.


@dataclass(frozen=True)
class Coordinates:
    """A map from features to a few hundred dense coordinates at most, whose mean squared length is about 1."""

    columns: np.ndarray  #: The features that vary.
    origin: np.ndarray  #: Their centers.
    basis: np.ndarray  #: (columns, components), or empty where the columns themselves are the coordinates.
    knee: np.ndarray  #: The size at which each coordinate turns from linear to logarithmic; 0 for never.
    shift: np.ndarray  #: Taken off each coordinate after that.
    scale: np.ndarray  #: Each coordinate's last factor.

    def transform(self, X: Any) -> np.ndarray:
        """Return the float32 coordinates of the rows of an array or a CSR matrix."""
        points = np.empty((X.shape[0], len(self.scale)), np.float32)
        step = _PROJECTED_ROWS if self.basis.size else max(1, _SCALED_VALUES // len(self.scale))
        for start in range(0, X.shape[0], step):
            block = _project(X[start : start + step], self.columns, self.origin, self.basis)
            block = (_compress_tails(block, self.knee) - self.shift) * self.scale
            points[start : start + step] = block.clip(-_MAX_COORDINATE, _MAX_COORDINATE)
        return points


def fit_coordinates(X: Any, rng: np.random.Generator, settings: GraphSettings) -> Coordinates:
    """Return coordinates for an array or a CSR matrix, which is a sample of the pool."""
    X = _as_float64(X)
    means = X.mean(axis=0)
    columns = _varying_columns(X, means)
    origin, basis = means[columns], np.empty((0, 0))
    if len(columns) > settings.max_columns:
        basis = singular_vectors(X[:, columns], settings.n_components, rng)
    values = _project(X, columns, origin, basis)

    spread = values.std(axis=0)
    knee = np.zeros(len(spread))
    if settings.compress_tails and not basis.size:
        medians, knee = _long_tails(values, spread, settings.long_tail_kurtosis)
        origin += medians
        values -= medians
        # A few wild cells must not make their column outweigh the others.
        spread = np.minimum(spread, spread[knee == 0].max(initial=np.median(spread)))
    values = _compress_tails(values, knee)
    scale = spread / np.maximum(values.std(axis=0), 1e-300) / (np.linalg.norm(spread) or 1)
    return Coordinates(columns, origin, basis, knee, values.mean(axis=0), scale)


def _as_float64(X: Any) -> Any:
    return sparse.csr_array(X, dtype=np.float64) if sparse.issparse(X) else np.asarray(X, np.float64)


def _varying_columns(X: Any, means: np.ndarray) -> np.ndarray:
    """Return the columns that are not constant, or else the first."""
    variance = (X * X).mean(axis=0) - means**2
    columns = np.sort(np.argsort(-variance, kind="stable")[:_MAX_INPUT_COLUMNS])
    X = X[:, columns]
    ranges = (X.max(axis=0) - X.min(axis=0)).reshape(1, -1).sum(axis=0)  # Dense, for a sparse X too.
    return columns[ranges > 0] if ranges.any() else np.zeros(1, np.int64)


def singular_vectors(X: Any, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to `count` orthonormal columns that span the rows' mean and their leading principal axes.

    Leaving the mean in costs one column, and keeps sparse rows sparse.
    """
    from sklearn.utils.extmath import randomized_svd

    _, strength, axes = randomized_svd(X, count, n_oversamples=0, n_iter=3, random_state=int(rng.integers(2**31)))
    return np.ascontiguousarray(axes[strength > _FLOAT32_RESOLUTION * strength[0]].T)


def _project(X: Any, columns: np.ndarray, origin: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the centered `columns` as a dense array, in the `basis` if there is one."""
    X = _as_float64(X[:, columns])
    if not basis.size:
        return (X @ np.eye(len(columns)) if sparse.issparse(X) else X) - origin
    values = X @ basis - origin @ basis
    # Each row gets its length back, or those that the components describe poorly would crowd at the center.
    length = np.sqrt(np.maximum((X * X).sum(axis=1) - 2 * (X @ origin) + origin @ origin, 0))
    return values * (length / np.maximum(np.linalg.norm(values, axis=1), length / 10 + 1e-300))[:, None]


def _long_tails(centered: np.ndarray, spread: np.ndarray, min_kurtosis: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each long-tailed column's median, and the lower quartile of its distances from that. Others get 0."""
    kurtosis = np.square(np.square(centered / np.where(spread > 0, spread, 1))).mean(axis=0)
    medians, knee = np.zeros(len(spread)), np.zeros(len(spread))
    for j in np.flatnonzero(kurtosis > min_kurtosis):
        column = centered[:, j]
        if len(np.unique(column)) > 2:  # A rare flag has a long tail too, but nothing to compress.
            medians[j] = np.quantile(column, 0.5, method="lower")
            knee[j] = np.quantile(np.abs(column[column != medians[j]] - medians[j]), 0.25)
    return medians, knee


def _compress_tails(values: np.ndarray, knee: np.ndarray) -> np.ndarray:
    """Replace x by asinh(x / knee), in place, in the columns that have a knee."""
    values[:, knee > 0] = np.arcsinh(values[:, knee > 0] / knee[knee > 0])
    return values
