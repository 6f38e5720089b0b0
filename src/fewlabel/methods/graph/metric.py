"""Metrics for the plain kernel. A metric is a factor or a matrix that points are multiplied by.

A few answers cannot say which of hundreds of directions matter. A thousand pseudo-labels can, even if a fifth are
wrong. All functions here take points in random order.
"""

import numpy as np

from fewlabel.methods.graph.numerics import cauchy_gram, inverse_cholesky
from fewlabel.methods.graph.settings import GraphSettings

_SMOOTHING_NOISE = 0.05


def euclidean_metric(points: np.ndarray, settings: GraphSettings) -> np.ndarray:
    """Return the one factor that puts Euclidean distances in the kernel's units."""
    return _in_kernel_units(np.ones((), np.float32), points, settings.kernel_width)


def learn_metric(points: np.ndarray, pseudo_labels: np.ndarray, settings: GraphSettings) -> np.ndarray:
    """Return a square matrix that stretches the columns, then the directions, along which the class changes."""
    stretch = _stretch_factors(_correlation_ratios(points, pseudo_labels), points, settings.metric_shrinkage)
    by_column = _in_kernel_units(np.diag(stretch), points, settings.kernel_width)
    points = points @ by_column
    gradients = _margin_gradients(points, pseudo_labels)
    strength, axes = np.linalg.eigh(gradients.T @ gradients)
    stretch = _stretch_factors(strength.clip(min=0), points @ axes, settings.metric_shrinkage)
    return by_column @ _in_kernel_units(axes * stretch, points, settings.kernel_width)


def _correlation_ratios(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return √(variance between classes / all variance) for each column."""
    centered = points - points.mean(axis=0)
    between = (np.square(labels.T @ centered) / (labels.sum(axis=0)[:, None] + 1e-6)).sum(axis=0)
    return np.sqrt(between / (np.square(centered).sum(axis=0) + 1e-12))


def _margin_gradients(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Smooth the labels by kernel regression, and return each point's gradient of its best class less its second."""
    kernel = cauchy_gram(points).astype(np.float32)
    root = inverse_cholesky(kernel + _SMOOTHING_NOISE * np.eye(len(points), dtype=np.float32))
    weights = (root.T @ (root @ (labels - labels.mean(axis=0)))).T
    best, second = np.argsort(-labels, axis=1, kind="stable")[:, :2].T
    # The gradient of k(x, z) in x is in proportion to k² (z − x).
    pulls = np.square(kernel) * (weights[best] - weights[second])
    return pulls @ points - pulls.sum(axis=1, keepdims=True) * points


def _stretch_factors(importance: np.ndarray, points: np.ndarray, shrinkage: float) -> np.ndarray:
    """Return a factor for each column that deals out all but `shrinkage` of the points' variance by importance."""
    variance = points.var(axis=0)
    return np.sqrt(shrinkage + (1 - shrinkage) * importance * variance.sum() / (importance @ variance + 1e-20))


def _in_kernel_units(metric: np.ndarray, points: np.ndarray, width: float) -> np.ndarray:
    """Scale a metric so that the median squared distance between the points is 1 / `width`."""
    typical = np.median(np.square((points - np.roll(points, 1, axis=0)).dot(metric)).sum(axis=1))
    return (metric / np.sqrt(width * max(typical, 1e-6))).astype(np.float32)
