"""A Gaussian for each class, with one covariance for all, trained on the pool's pseudo-labels."""

from dataclasses import dataclass

import numpy as np

from fewlabel.methods.graph.numerics import softmax
from fewlabel.methods.graph.settings import GraphSettings


@dataclass(frozen=True)
class Gaussians:
    """A model whose class probabilities are softmax(points @ slopes + intercepts)."""

    slopes: np.ndarray
    intercepts: np.ndarray
    weight: float  #: Of those probabilities in the scores.

    def scores(self, points: np.ndarray) -> np.ndarray:
        """Return what the model adds to the (points, classes) scores."""
        return self.weight * (softmax(points @ self.slopes + self.intercepts) - 1 / len(self.intercepts))


def fit_gaussians(points: np.ndarray, pseudo_labels: np.ndarray, weight: float, settings: GraphSettings) -> Gaussians:
    """Return the model to which expectation-maximization leads from (points, classes) pseudo-labels."""
    second_moment = (points.T @ points).astype(np.float64) / len(points)
    for _ in range(settings.gaussian_steps):
        slopes, intercepts = _linear_discriminant(points, pseudo_labels, second_moment, settings.gaussian_shrinkage)
        pseudo_labels = softmax(points @ slopes + intercepts)
    return Gaussians(slopes, intercepts, weight)


def _linear_discriminant(
    points: np.ndarray, labels: np.ndarray, second_moment: np.ndarray, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes Σ⁻¹μ and intercepts log π − μᵀΣ⁻¹μ / 2 of classes with means μ and frequencies π."""
    frequencies = labels.mean(axis=0, dtype=np.float64) + 1e-9
    means = points.T @ labels / (len(points) * frequencies)
    within = second_moment - (means * frequencies) @ means.T
    ridge = shrinkage * max(within.diagonal().mean(), 1e-4 / len(within))
    slopes = np.linalg.solve((1 - shrinkage) * within + ridge * np.eye(len(within)), means).astype(np.float32)
    return slopes, (np.log(frequencies) - (means * slopes).sum(axis=0) / 2).astype(np.float32)
