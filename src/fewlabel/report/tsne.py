"""t-SNE (van der Maaten and Hinton, 2008) for the few thousand rows of a map.

At that size, a compiled loop over all pairs is several times faster than the trees that larger sets need.
"""

import numpy as np

from fewlabel.methods.compiling import compiled

PERPLEXITY = 20  #: About how many neighbors a row keeps close.
_NEIGHBORS = 3 * PERPLEXITY  # Rows beyond these have next to no affinity.
_BISECTIONS = 30
_LEAST_SPREAD = 1e-4
#: The steps, the factor on the attraction and the momentum: first to form the clusters, then to spread them out.
_PHASES = ((100, 12.0, 0.5), (200, 1.0, 0.8))


def tsne(points: np.ndarray) -> np.ndarray:
    """Return (rows, 2) places for distinct points, starting from their two principal components."""
    centered = points - points.mean(axis=0, dtype=float)
    scaled = np.pad(centered / np.abs(centered).max(), [(0, 0), (0, 1)])  # One feature alone has no second component.
    neighbors, weights = affinities(scaled, min(PERPLEXITY, len(points) / 4))
    start = np.linalg.svd(scaled, full_matrices=False)[2][:2] @ scaled.T
    places = np.ascontiguousarray(_LEAST_SPREAD * start / start[0].std(), dtype=np.float32)
    for steps, exaggeration, momentum in _PHASES:
        rate = len(points) / exaggeration / 4  # About the largest that is stable (Belkina et al., 2019).
        velocity, gains = np.zeros_like(places), np.ones_like(places)
        for _ in range(steps):
            slope = gradient(places, neighbors, exaggeration * weights)
            gains = np.where(velocity * slope < 0, gains + 0.2, np.maximum(0.8 * gains, 0.01))
            velocity = momentum * velocity - rate * gains * slope
            places += velocity
            # Rows that form no clusters would shrink to one point while the attraction is exaggerated.
            places -= places.mean(axis=1, keepdims=True)
            places *= max(1, _LEAST_SPREAD / places.std())
    return places.T


def affinities(points: np.ndarray, perplexity: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's nearest others, and Gaussian weights on them that have this perplexity and add up to 1."""
    norms = np.square(points).sum(axis=1)
    squared = norms[:, None] + norms - 2 * points @ points.T
    np.fill_diagonal(squared, np.inf)
    count = min(_NEIGHBORS, len(points) - 1)
    neighbors = np.ascontiguousarray(np.argpartition(squared, count - 1, axis=1)[:, :count])
    squared = np.take_along_axis(squared, neighbors, axis=1)
    excess = squared - squared.min(axis=1, keepdims=True)
    log_precision, step = np.zeros((len(points), 1)), 20.0
    for _ in range(_BISECTIONS):
        exponents = np.exp(log_precision) * excess
        weights = np.exp(-exponents)
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (weights * exponents).sum(axis=1, keepdims=True) / total
        log_precision += np.where(entropy > np.log(perplexity), step, -step)
        step /= 2
    return neighbors, (weights / total).astype(np.float32)


@compiled(fastmath=True, error_model="numpy")
def gradient(places: np.ndarray, neighbors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the gradient at (2, rows) places y: 4 Σⱼ (pᵢⱼ − qᵢⱼ) kᵢⱼ (yᵢ − yⱼ).

    Here kᵢⱼ = 1 / (1 + |yᵢ − yⱼ|²), q is k as shares of its sum, and p is the `weights`, made symmetric, over the rows.
    """
    xs, ys, size, one = places[0], places[1], places.shape[1], np.float32(1)
    slope, total = np.empty_like(places), 0.0
    for i in range(size):  # Every row pushes every other away.
        x, y = xs[i], ys[i]
        push_x = push_y = closeness_sum = np.float32(0)
        for j in range(size):
            dx, dy = x - xs[j], y - ys[j]
            closeness = one / (one + dx * dx + dy * dy)
            closeness_sum += closeness
            push_x += closeness * closeness * dx
            push_y += closeness * closeness * dy
        slope[0, i], slope[1, i] = push_x, push_y
        total += float(closeness_sum) - 1  # Less the row's closeness to itself.
    for i in range(size):
        slope[0, i] *= -4 / total
        slope[1, i] *= -4 / total
    for i in range(size):  # Neighbors pull each other closer.
        for place in range(neighbors.shape[1]):
            j = neighbors[i, place]
            dx, dy = xs[i] - xs[j], ys[i] - ys[j]
            pull = np.float32(2 / size) * weights[i, place] / (one + dx * dx + dy * dy)
            slope[0, i] += pull * dx
            slope[1, i] += pull * dy
            slope[0, j] -= pull * dx
            slope[1, j] -= pull * dy
    return slope
