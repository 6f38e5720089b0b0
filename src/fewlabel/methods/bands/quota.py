"""Keep self-training from drifting: a quota for each class, filled with the clearest rows.

Left alone, a class that is predicted a little too often gets too many added rows, and is then predicted more often
still. On data with many classes or much overlap, that costs tens of points.
"""

from typing import Any

import numpy as np
from scipy.optimize import nnls

from fewlabel.methods.bands.default_view import sample
from fewlabel.methods.bands.polynomial import PolynomialClassifier

_MOST_PASSED_OVER = 0.6


class Quota:
    """How many rows each class may be given, and which rows they are.

    Parameters
    ----------
    X : ndarray or CSR matrix
        All rows.
    rows, codes : ndarray
        The labeled rows and their classes, from 0 up with none missing.
    total : float
        The rows that may be added in all.
    """

    def __init__(self, X: Any, rows: np.ndarray, codes: np.ndarray, total: float) -> None:
        model = PolynomialClassifier(alpha=1)
        held_out = model.held_out_outputs(X[rows], codes)
        shares = class_shares(held_out, codes, model.outputs(sample(X, 4000)).mean(axis=0))
        self._limits = np.maximum(np.ceil(shares * total - 1e-6), 1)  # rounding must not part equal shares
        self._taken = np.zeros(len(shares))
        # Where the labels predict one another well, the rows near the boundary are mostly right, and teach most.
        #: The share of eligible rows that are taken.
        self.kept_share = 1 - min(2 * float(np.mean(held_out.argmax(axis=1) != codes)), _MOST_PASSED_OVER)

    @property
    def full(self) -> np.ndarray:
        """Whether each class has had all its rows."""
        return self._taken >= self._limits

    def take(self, codes: np.ndarray, doubts: np.ndarray, count: int) -> np.ndarray:
        """Return the positions of up to `count` rows: each class's least doubtful, so that quotas fill evenly."""
        order = np.lexsort((doubts, codes))
        ordered = codes[order]
        place = np.arange(len(order)) - np.searchsorted(ordered, ordered) + 1
        filled = (self._taken[ordered] + place) / self._limits[ordered]
        best = np.argsort(filled, kind="stable")[: min(count, round(len(order) * self.kept_share))]
        chosen = order[best[filled[best] <= 1]]
        self._taken += np.bincount(codes[chosen], minlength=len(self._taken))
        return chosen


def class_shares(held_out: np.ndarray, codes: np.ndarray, pool_mean: np.ndarray) -> np.ndarray:
    """Estimate each class's share of the pool, also where the labels were not drawn at random.

    The labels' own shares are moved toward equal shares as far as chance explains the difference. They are then
    corrected as far as chance does not explain `pool_mean`, the model's mean outputs on the pool, which must be the
    mixture of each class's mean `held_out` outputs.
    """
    counts = np.bincount(codes)
    n, size = len(codes), len(counts)
    shares = counts / n
    shares = 1 / size + (shares - 1 / size) * _beyond_chance(((shares - 1 / size) ** 2).sum(), 1 / n, size)

    means = np.array([held_out[codes == code].mean(axis=0) for code in range(size)])
    noise = ((held_out - means[codes]) ** 2).sum() / max(n - size, 1) * (shares**2 / counts).sum()
    gap = pool_mean - shares @ means
    target = shares @ means + gap * _beyond_chance(gap @ gap, noise, size)
    ridge = np.sqrt(size / n / 2)  # a class with a label or two says little about its outputs
    corrected = nnls(np.vstack([means.T, ridge * np.eye(size), np.ones(size)]), np.r_[target, ridge * shares, 1])[0]
    return corrected / corrected.sum()


def _beyond_chance(squared_gap: float, expected: float, n_classes: int) -> float:
    """Return the part of a gap to believe (James and Stein), if chance alone would make its square `expected`."""
    usual = expected * (1 + np.sqrt(2 / (n_classes - 1)))  # a chi-squared's mean and one standard deviation
    return 1 - usual / squared_gap if squared_gap > usual else 0.0
