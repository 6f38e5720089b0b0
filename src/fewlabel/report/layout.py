"""Places in the plane that keep similar rows together: t-SNE, with equal affinities among nearest neighbors.

On a few thousand rows, summing over all pairs is several times quicker than scikit-learn's tree.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from fewlabel.methods.compiling import compiled
from fewlabel.methods.graph.numerics import squared_distances

FEWEST_DISTINCT = 10
_NEIGHBORS = 12
#: Each stage's steps, and the factor on its attraction. The first forms the clusters, and the second opens them up.
_STAGES = ((80, 8.0), (170, 1.0))
_MOMENTUM = 0.8
_LONGEST_MOVE = 5.0


def lay_out(X: Any) -> np.ndarray | None:
    """Return each row's place in the unit square, or None where too few rows differ."""
    X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else X - X.mean(axis=0, dtype=float)
    signatures = (X * np.random.default_rng(0).normal(size=X.shape[1])).sum(axis=1)
    _, distinct, copy_of = np.unique(signatures, return_index=True, return_inverse=True)
    distances = squared_distances(X[distinct], X[distinct])
    if len(distinct) < FEWEST_DISTINCT or not distances.any():
        return None
    places = _descend(_first_places(distances), _affinities(distances))[copy_of]
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return 0.5 + 0.94 * places / np.maximum(np.ptp(places, axis=0), 1e-3 * np.ptp(places))


def _first_places(distances: np.ndarray) -> np.ndarray:
    """Return the rows' two principal components, shrunk to almost a point."""
    means, rng = distances.mean(axis=0), np.random.default_rng(0)
    products = means + means[:, None] - means.mean() - distances
    axes = eigsh(products / means.mean(), 2, which="LA", tol=1e-3, rng=rng)[1][:, ::-1]
    return 1e-2 * axes + 1e-6 * rng.normal(size=axes.shape)


def _affinities(distances: np.ndarray) -> sparse.csr_array:
    """Return a symmetric matrix that sums to 1, and joins each row to its nearest neighbors."""
    n_rows, count = len(distances), min(_NEIGHBORS, len(distances) // 4)
    nearest = np.argpartition(distances + np.diag(np.full(n_rows, np.inf)), count, axis=1)[:, :count]
    links = sparse.csr_array((np.ones(nearest.size), nearest.ravel(), count * np.arange(n_rows + 1)), distances.shape)
    return (links + links.T) / (2 * nearest.size)


def _descend(places: np.ndarray, affinities: sparse.csr_array) -> np.ndarray:
    """Follow the gradient. A coordinate that keeps its direction takes longer steps."""
    for steps, exaggeration in _STAGES:
        move, gains = np.zeros_like(places), np.ones_like(places)
        for _ in range(steps):
            slope = gradient(places, exaggeration * affinities)
            gains = np.where(slope * move < 0, gains + 0.2, np.maximum(0.8 * gains, 0.01))
            rate = len(places) / (4 * exaggeration)
            move = np.clip(_MOMENTUM * move - rate * gains * slope, -_LONGEST_MOVE, _LONGEST_MOVE)
            places = places + move
    return places


def gradient(places: np.ndarray, affinities: sparse.csr_array) -> np.ndarray:
    """Return the gradient of t-SNE's Kullback-Leibler divergence at some places."""
    x, y = np.ascontiguousarray(places.T, np.float32)
    starts, neighbors = affinities.indptr.astype(np.int64), affinities.indices.astype(np.int64)
    pull, push, total = _forces(x, y, starts, neighbors, affinities.data)
    return 4 * (pull - push / total)


@compiled(fastmath=True, error_model="numpy")
def _forces(
    x: np.ndarray, y: np.ndarray, starts: np.ndarray, neighbors: np.ndarray, affinities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return each row's attraction by its neighbors, its repulsion by all rows, and the sum of all pairs' kernels."""
    pull, push, one, total = np.zeros((len(x), 2)), np.zeros((len(x), 2)), np.float32(1), 0.0
    for i in range(len(x)):
        push_x = push_y = closeness = np.float32(0)
        for j in range(len(x)):
            dx, dy = x[i] - x[j], y[i] - y[j]
            kernel = one / (one + dx * dx + dy * dy)
            push_x, push_y, closeness = push_x + kernel * kernel * dx, push_y + kernel * kernel * dy, closeness + kernel
        push[i, 0], push[i, 1] = push_x, push_y
        total += float(closeness) - 1  # Less the row's kernel with itself.
        for link in range(starts[i], starts[i + 1]):
            dx, dy = x[i] - x[neighbors[link]], y[i] - y[neighbors[link]]
            strength = affinities[link] / (one + dx * dx + dy * dy)
            pull[i, 0] += strength * dx
            pull[i, 1] += strength * dy
    return pull, push, total
