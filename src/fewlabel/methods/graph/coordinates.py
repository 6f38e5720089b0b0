"""Coordinates in which distance is worth trusting: centered, free of units and of long tails, and not too many."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

WIDEST = 400  # With more columns than this, principal components stand in for them.
COMPONENTS = 256
MOST_COLUMNS = 50_000  # Those that vary most make up the components.
SAMPLE = 20_000
LONG_TAIL = 10  # Kurtosis. A normal column has 3.
FARTHEST = 1e6  # In spreads. It keeps squared distances finite in float32.
BLOCK = 4096


@dataclass(frozen=True)
class Space:
    """A map from features to at most `WIDEST` dense coordinates whose mean squared length is about 1."""

    columns: np.ndarray  #: The features that vary.
    origin: np.ndarray  #: Their centers.
    basis: np.ndarray  #: (columns, components), or empty where the columns themselves are the coordinates.
    knee: np.ndarray  #: The size at which each coordinate turns from linear to logarithmic; 0 for never.
    shift: np.ndarray
    scale: np.ndarray

    def transform(self, X: Any) -> np.ndarray:
        """Return the float32 coordinates of the rows of an array or a CSR matrix."""
        coordinates = np.empty((X.shape[0], len(self.scale)), np.float32)
        for start in range(0, X.shape[0], BLOCK):
            block = _centered(X[start : start + BLOCK], self.columns, self.origin, self.basis)
            block = (_bent(block, self.knee) - self.shift) * self.scale
            coordinates[start : start + BLOCK] = block.clip(-FARTHEST, FARTHEST)
        return coordinates


def fit_space(X: Any, rng: np.random.Generator, *, tails: bool = True) -> Space:
    """Measure the features on a sample of the rows. With `tails`, long tails are drawn in."""
    if X.shape[0] > SAMPLE:
        X = X[np.sort(rng.choice(X.shape[0], SAMPLE, replace=False))]
    X = _as_double(X)
    origin = X.mean(axis=0)
    variance = (X * X).mean(axis=0) - origin**2
    columns = np.sort(np.argsort(-variance, kind="stable")[:MOST_COLUMNS])
    columns = columns[_varies(X[:, columns])]
    if not len(columns):
        columns = np.zeros(1, np.int64)
    origin, basis = origin[columns], np.empty((0, 0))
    if len(columns) > WIDEST:
        basis = _principal_axes(X[:, columns], origin, rng)
    values = _centered(X, columns, origin, basis)

    spread = values.std(axis=0)
    knee = np.zeros(len(spread))
    if tails and not basis.size:
        for j in np.flatnonzero(
            (np.square(np.square(values / np.where(spread > 0, spread, 1)))).mean(axis=0) > LONG_TAIL
        ):
            if len(np.unique(values[:, j])) > 2:  # A rare flag has a long tail too, but nothing to draw in.
                middle = np.quantile(values[:, j], 0.5, method="lower")
                origin[j] += middle
                values[:, j] -= middle
                knee[j] = np.quantile(np.abs(values[values[:, j] != 0, j]), 0.25)
        # A few wild cells must not make their column outweigh the others.
        spread = np.minimum(spread, spread[knee == 0].max(initial=np.median(spread)))
    values = _bent(values, knee)
    scale = spread / np.maximum(values.std(axis=0), 1e-300) / (np.linalg.norm(spread) or 1)
    return Space(columns, origin, basis, knee, values.mean(axis=0), scale)


def _as_double(X: Any) -> Any:
    return sparse.csr_array(X, dtype=np.float64) if sparse.issparse(X) else np.asarray(X, np.float64)


def _varies(X: Any) -> np.ndarray:
    return (X.max(axis=0) - X.min(axis=0)).reshape(1, -1).sum(axis=0) > 0


def _centered(X: Any, columns: np.ndarray, origin: np.ndarray, basis: np.ndarray) -> np.ndarray:
    X = _as_double(X[:, columns])
    if not basis.size:
        return (X @ np.eye(len(columns)) if sparse.issparse(X) else X) - origin
    values = X @ basis - origin @ basis
    # Each row gets its length back, or those that the components describe poorly would crowd at the center.
    length = np.sqrt(np.maximum((X * X).sum(axis=1) - 2 * (X @ origin) + origin @ origin, 0))
    return values * (length / np.maximum(np.linalg.norm(values, axis=1), length / 10 + 1e-300))[:, None]


def _bent(values: np.ndarray, knee: np.ndarray) -> np.ndarray:
    values[:, knee > 0] = np.arcsinh(values[:, knee > 0] / knee[knee > 0])
    return values


def _principal_axes(X: Any, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Subspace iteration, with the mean taken off inside the products so that sparse rows stay sparse."""
    axes = rng.standard_normal((X.shape[1], COMPONENTS))
    for _ in range(3):
        scores = X @ axes - mean @ axes
        axes = X.T @ scores - np.outer(mean, scores.sum(axis=0))
        strength, rotation = np.linalg.eigh(axes.T @ axes)
        real = strength > 1e-12 * strength[-1]
        axes = axes @ (rotation[:, real] / np.sqrt(strength[real]))
    return axes
