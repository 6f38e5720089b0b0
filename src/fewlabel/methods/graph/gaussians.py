"""A Gaussian for each class, with one covariance for all, trained on the pool's guessed labels."""

import numpy as np

from fewlabel.methods.graph.vote import softmax

SHRINKAGE = 0.3
STEPS = 4


def fit_gaussians(points: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refine the chances by expectation-maximization, and return the slopes and intercepts of the linear logits."""
    total = (points.T @ points).astype(np.float64) / len(points)
    for _ in range(STEPS):
        shares = chances.mean(axis=0, dtype=np.float64) + 1e-9
        means = points.T @ chances / (len(points) * shares)
        within = total - (means * shares) @ means.T
        ridge = SHRINKAGE * max(within.diagonal().mean(), 1e-4 / len(within))
        slopes = np.linalg.solve((1 - SHRINKAGE) * within + ridge * np.eye(len(within)), means).astype(np.float32)
        intercepts = (np.log(shares) - (means * slopes).sum(axis=0) / 2).astype(np.float32)
        chances = softmax(points @ slopes + intercepts)
    return slopes, intercepts
