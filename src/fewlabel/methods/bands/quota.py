"""Keep self-training from drifting: a quota for each class, filled with the clearest rows.

Left alone, a class that is predicted a little too often gets too many added rows, and is then predicted more often
still. On data with many classes or much overlap, that costs tens of points.
"""

from typing import Any

import numpy as np
from scipy.optimize import nnls

from fewlabel.methods.bands.default_view import sample_rows
from fewlabel.methods.bands.polynomial import PolynomialClassifier
from fewlabel.methods.bands.settings import SETTINGS


class Quota:
    """How many rows each class may be given, and which rows they are.

    Parameters
    ----------
    limits : ndarray of shape (classes,)
        The most rows for each class.
    kept_share : float
        The share of eligible rows that are taken.
    """

    def __init__(self, limits: np.ndarray, kept_share: float) -> None:
        self.limits, self.kept_share = limits, kept_share
        self._taken = np.zeros(len(limits))

    @property
    def full(self) -> np.ndarray:
        """Whether each class has had all its rows."""
        return self._taken >= self.limits

    def take(self, codes: np.ndarray, rads: np.ndarray, count: int) -> np.ndarray:
        """Return the positions of up to `count` rows: each class's of least RAD, so that quotas fill evenly."""
        order = np.lexsort((rads, codes))
        ordered = codes[order]
        place = np.arange(len(order)) - np.searchsorted(ordered, ordered) + 1
        filled = (self._taken[ordered] + place) / self.limits[ordered]
        best = np.argsort(filled, kind="stable")[: min(count, round(len(order) * self.kept_share))]
        chosen = order[best[filled[best] <= 1]]
        self._taken += np.bincount(codes[chosen], minlength=len(self._taken))
        return chosen


def fit_quota(X: Any, rows: np.ndarray, codes: np.ndarray, total: float) -> Quota:
    """Split a `total` of rows among the classes, by their estimated sizes in X.

    `rows` are the labeled rows of X, and `codes` their classes, from 0 up with none missing.
    """
    model = PolynomialClassifier(alpha=1)
    held_out = model.held_out_outputs(X[rows], codes)
    shares = class_shares(held_out, codes, model.outputs(sample_rows(X, SETTINGS.quota_rows)).mean(axis=0))
    limits = np.maximum(np.ceil(shares * total - 1e-6), 1)  # Rounding must not part equal shares.
    # Where the labels predict one another well, the rows near the boundary are mostly right, and teach most.
    error = float(np.mean(held_out.argmax(axis=1) != codes))
    return Quota(limits, kept_share=1 - min(2 * error, SETTINGS.max_passed_over))


def class_shares(held_out: np.ndarray, codes: np.ndarray, pool_mean: np.ndarray) -> np.ndarray:
    """Estimate each class's share of the pool, also where the labels were not drawn at random.

    `held_out` holds a model's outputs on the labeled rows, each as if left out, and `pool_mean` their mean on the pool.
    """
    return _corrected_by_outputs(_shrunk_toward_equal(np.bincount(codes)), held_out, codes, pool_mean)


def _shrunk_toward_equal(counts: np.ndarray) -> np.ndarray:
    """Return the shares of these counts, moved toward equal shares as far as chance explains the difference."""
    n_labels, n_classes = counts.sum(), len(counts)
    excess = counts / n_labels - 1 / n_classes
    return 1 / n_classes + excess * _james_stein_factor((excess**2).sum(), 1 / n_labels, n_classes)


def _corrected_by_outputs(
    shares: np.ndarray, held_out: np.ndarray, codes: np.ndarray, pool_mean: np.ndarray
) -> np.ndarray:
    """Return shares near the given ones, in which the classes' mean outputs mix to about `pool_mean`."""
    n_labels, n_classes = len(codes), len(shares)
    means = np.array([held_out[codes == code].mean(axis=0) for code in range(n_classes)])
    variance = ((held_out - means[codes]) ** 2).sum() / max(n_labels - n_classes, 1)
    gap, squared_gap_by_chance = pool_mean - shares @ means, variance * (shares**2 / np.bincount(codes)).sum()
    target = shares @ means + gap * _james_stein_factor(gap @ gap, squared_gap_by_chance, n_classes)
    ridge = np.sqrt(n_classes / n_labels / 2)  # A class with a label or two says little about its outputs.
    equations = np.vstack([means.T, ridge * np.eye(n_classes), np.ones(n_classes)])
    corrected = nnls(equations, np.r_[target, ridge * shares, 1])[0]
    return corrected / corrected.sum()


def _james_stein_factor(squared_gap: float, expected: float, n_classes: int) -> float:
    """Return the part of a gap to believe (James and Stein), if chance alone would make its square `expected`."""
    usual = expected * (1 + np.sqrt(2 / (n_classes - 1)))  # a chi-squared's mean and one standard deviation
    return 1 - usual / squared_gap if squared_gap > usual else 0.0
