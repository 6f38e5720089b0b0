"""Rows that resemble no class."""

from typing import Any

import numpy as np

_MAX_ROWS = 20_000  # Larger pools are sampled.
_MAX_ANSWERS = 3000


def least_credible(X: Any, answered: np.ndarray, candidates: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return the `count` candidates farthest from their nearest answered row, farthest first.

    With that distance as a row's strangeness, these have the lowest conformal p-value for every class.
    """
    from sklearn.metrics import pairwise_distances_argmin_min

    if not len(candidates):
        return candidates
    rng = np.random.default_rng(seed)
    candidates, answered = rng.permutation(candidates)[:_MAX_ROWS], rng.permutation(answered)[:_MAX_ANSWERS]
    distance = pairwise_distances_argmin_min(X[candidates], X[answered])[1]
    return candidates[np.argsort(-distance, kind="stable")[:count]]
