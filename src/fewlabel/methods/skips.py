"""Which rows are like those that people skipped."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from fewlabel.methods.graph.numerics import evenly_spaced, inverse_cholesky, squared_distances
from fewlabel.models.blocks import in_blocks

_MIN_SKIPS = 3
_MAX_SKIPS, _MAX_ANSWERS = 200, 400
_NOISE = 0.1
_BLOCK_ROWS = 4096
#: The log likelihood that a pattern must gain over scattered skips. Chance gains this much in under 1% of fits.
_EVIDENCE = 5.0
_SCATTERED_RATES = np.array([0.002, 0.01, 0.03, 0.1, 0.2, 0.4])
_MIDPOINTS, _SLOPES = np.linspace(0.2, 0.8, 7), np.array([6, 10, 16])


@dataclass(frozen=True)
class SkipPattern:
    """Kernel regression on whether a row was skipped, and a logistic curve from its score to a chance."""

    centers: Any  #: The features of some skipped and some answered rows.
    weights: np.ndarray
    unit: float  #: The squared distance at which the kernel falls to a half.
    midpoint: float
    slope: float

    def chances(self, X: Any) -> np.ndarray:
        """Return each row's chance of being skipped for what it holds, beyond the skips that are scattered."""

        def score(block: Any) -> np.ndarray:
            return _kernel(squared_distances(block, self.centers), self.unit) @ self.weights

        return expit(self.slope * (in_blocks(score, X, _BLOCK_ROWS) - self.midpoint))


def find_skip_pattern(X: Any, answered: np.ndarray, skipped: np.ndarray) -> SkipPattern | None:
    """Return what tells the skipped rows from the answered ones, or None if the skips seem scattered.

    Each row is scored with its own outcome left out. A skip is scattered, at some rate, or else follows a logistic
    curve of that score. The likeliest rate and curve are taken from a grid.
    """
    if X is None or len(skipped) < _MIN_SKIPS or not len(answered):
        return None
    skipped, answered = (
        skipped[evenly_spaced(len(skipped), _MAX_SKIPS)],
        answered[evenly_spaced(len(answered), _MAX_ANSWERS)],
    )
    centers = X[np.concatenate([skipped, answered])]
    was_skipped = np.arange(centers.shape[0]) < len(skipped)
    distances = squared_distances(centers.astype(np.float64), centers.astype(np.float64))
    unit = max(float(np.median(distances)) / 2, 1e-20)
    root = inverse_cholesky(_kernel(distances, unit) + _NOISE * np.eye(len(distances)))
    weights = root.T @ (root @ was_skipped)
    held_out = was_skipped - weights / np.square(root).sum(axis=0)

    def log_likelihood(chances: Any) -> np.ndarray:
        return np.log(np.where(was_skipped, chances, 1 - chances) + 1e-12).sum(axis=-1)

    curves = expit(_SLOPES[:, None, None] * (held_out - _MIDPOINTS[:, None]))
    rates = _SCATTERED_RATES[:, None, None, None]
    fits = log_likelihood(rates + (1 - rates) * curves)  # (rates, slopes, midpoints)
    if fits.max() < log_likelihood(was_skipped.mean()) + _EVIDENCE:
        return None
    _, slope, midpoint = np.unravel_index(fits.argmax(), fits.shape)
    return SkipPattern(centers, weights.astype(np.float32), unit, float(_MIDPOINTS[midpoint]), float(_SLOPES[slope]))


def _kernel(distances: np.ndarray, unit: float) -> np.ndarray:
    return unit / (unit + distances)
