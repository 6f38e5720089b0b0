"""When to leave active selection, and when to stop, read from the error as the training set grows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewlabel.methods.tcm.distances import ReferenceRows
from fewlabel.methods.tcm.settings import SETTINGS

_BLOCK_ROWS = 256


def boundary_bias(X: Any, codes: np.ndarray, k: int, metric: str, rng: np.random.Generator) -> np.ndarray:
    """Estimate each labeled row's boundary bias, with no test labels.

    Friedman's b = sign(1/2 − f) (E f̂ − 1/2) is positive where the classifier is wrong on average. Here f̂ is the share
    of the k nearest neighbors' votes, E is the mean over the bootstrap samples that leave the row out, and the row's
    own label stands in for f. For any number of classes, b is half the best other class's lead over the row's own.
    """
    votes, rows = _out_of_bag_votes(X, codes, k, metric, rng), np.arange(len(codes))
    own = votes[rows, codes]
    votes[rows, codes] = 0
    return (votes.max(axis=1) - own) / 2


def _out_of_bag_votes(X: Any, codes: np.ndarray, k: int, metric: str, rng: np.random.Generator) -> np.ndarray:
    """Return E f̂: each class's share of a row's k nearest neighbors, over the bootstrap samples without that row."""
    n = len(codes)
    depth = min(n - 1, 2 * k + 15)  # So many neighbors all but surely hold k draws of any bootstrap sample.
    draws = rng.multinomial(n, np.full(n, 1 / n), size=SETTINGS.n_bootstraps)
    reference = ReferenceRows(metric)
    reference.extend(X)
    votes = np.zeros((n, codes.max() + 2))  # A spare column gives a lone class a rival.
    for start in range(0, n, _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, n))
        distances = np.ascontiguousarray(reference.distances(X[rows]).T)
        distances[rows - start, rows] = np.inf
        nearest = np.argpartition(distances, depth)[:, :depth]
        nearest = np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(), 1)
        copies = draws[:, nearest]
        voting = np.clip(k - (copies.cumsum(axis=2) - copies), 0, copies) * (draws[:, rows, None] == 0)
        np.add.at(votes, (rows[:, None], codes[nearest]), voting.sum(axis=0))
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)


def out_of_bag_error(X: Any, codes: np.ndarray, k: int, metric: str, rng: np.random.Generator) -> float:
    """Return the share of labeled rows whose out-of-bag vote is not for their own class."""
    return float(np.mean(boundary_bias(X, codes, k, metric, rng) >= 0))


def next_check(size: int) -> int:
    """Return the training size at which to measure the error again. One more row in hundreds changes little."""
    return size + max(1, size // SETTINGS.check_every)


def has_risen(errors: Sequence[float], rise: float) -> bool:
    """Return whether the last error lies at least `rise` above the smallest."""
    return errors[-1] - min(errors) >= rise - 1e-12


def has_leveled(errors: dict[int, float], patience: float, tolerance: float) -> bool:
    """Return whether the training set has grown by the share `patience` since the error last fell by `tolerance`."""
    best, since = np.inf, 0
    for size, error in errors.items():
        if error < best - tolerance:
            best, since = error, size
    return max(errors) - since >= max(SETTINGS.min_patience_rows, patience * since)
