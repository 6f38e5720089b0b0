"""A metric for the plain kernel, learned from guessed labels.

A few answers cannot say which of hundreds of directions matter. A thousand guesses can, even if a fifth are wrong.
"""

import numpy as np

from fewlabel.methods.graph.regression import closeness, inverse_root

KEPT = 0.35  # The share of the old metric that each step keeps, since the guesses may be wrong.
WIDTH = 0.5


def plain_metric(points: np.ndarray) -> np.ndarray:
    """Return the one factor that puts Euclidean distances in the kernel's units."""
    return _in_units(np.ones((), np.float32), points)


def learn_metric(points: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Return a (width, width) map that stretches the columns, then the directions, along which the class changes."""
    columns = _in_units(np.diag(_stretch(_relevance(points, chances), points)), points)
    points = points @ columns
    slopes = _slopes(points, chances)
    strength, axes = np.linalg.eigh(slopes.T @ slopes)
    return columns @ _in_units(axes * _stretch(strength.clip(min=0), points @ axes), points)


def _relevance(points: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Return each column's correlation ratio with the class."""
    centered = points - points.mean(axis=0)
    between = (np.square(chances.T @ centered) / (chances.sum(axis=0)[:, None] + 1e-6)).sum(axis=0)
    return np.sqrt(between / (np.square(centered).sum(axis=0) + 1e-12))


def _slopes(points: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Smooth the chances by kernel regression, and return each point's gradient of its best class less its second."""
    kernel = closeness(*[points.astype(np.float64)] * 2).astype(np.float32)
    root = inverse_root(kernel + 0.05 * np.eye(len(points), dtype=np.float32))
    weights = (root.T @ (root @ (chances - chances.mean(axis=0)))).T
    best, second = np.argsort(-chances, axis=1, kind="stable")[:, :2].T
    pulls = np.square(kernel) * (weights[best] - weights[second])
    return pulls @ points - pulls.sum(axis=1, keepdims=True) * points


def _stretch(importance: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return factors for the axes that deal out all but `KEPT` of the points' variance by importance."""
    variance = points.var(axis=0)
    return np.sqrt(KEPT + (1 - KEPT) * importance * variance.sum() / (importance @ variance + 1e-20))


def _in_units(metric: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Scale a map so that the median squared distance between the points, which are in random order, is 1 / WIDTH."""
    typical = np.median(np.square((points - np.roll(points, 1, axis=0)).dot(metric)).sum(axis=1))
    return (metric / np.sqrt(WIDTH * max(typical, 1e-6))).astype(np.float32)
