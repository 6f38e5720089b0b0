"""The measures of uncertainty that Cui et al. compare with the band."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_X_y

from fewlabel.errors import FewlabelError
from fewlabel.models.band_classifier import per_class
from fewlabel.models.checks import check_number


def disjoint_fits(estimator: Any, X: Any, y: Any, n_sets: int = 10, random_state: int | None = 0) -> list[tuple]:
    """Fit copies of `estimator` to disjoint sets with equally many rows of each class.

    Returns
    -------
    list of (estimator, rows)
        Each fitted copy, and the positions of its training rows. Rows left over are in no set.
    """
    check_number("n_sets", n_sets, 1, whole=True)
    X, y = check_X_y(X, y, accept_sparse="csr")
    rng = np.random.default_rng(random_state)
    parts = []
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        if len(rows) < n_sets:
            raise FewlabelError(f"Class {label} has {len(rows)} rows, too few for {n_sets} disjoint sets.")
        parts.append(rows[: len(rows) - len(rows) % n_sets].reshape(n_sets, -1))
    return [(clone(estimator).fit(X[rows], y[rows]), rows) for rows in np.hstack(parts)]


def empirical_uncertainty(models: Sequence[Any], X: Any) -> np.ndarray:
    """Return the standard deviation of each row's raw outputs over `models`, fitted to disjoint training sets.

    A model's raw outputs are its `outputs`, or else its decision function. The variance is averaged over the classes.
    """
    if len(models) < 2:
        raise FewlabelError("Empirical uncertainty needs at least two models.")
    outputs = [
        model.outputs(X) if hasattr(model, "outputs") else per_class(model.decision_function(X)) for model in models
    ]
    return np.sqrt(np.var(outputs, axis=0, ddof=1).mean(axis=1))


def maximum_likelihood(outputs: np.ndarray) -> np.ndarray:
    """Return the largest of each row's (rows, classes) outputs."""
    return np.max(outputs, axis=1)


def rad(outputs: np.ndarray) -> np.ndarray:
    """Return the distance from each row's (rows, classes) outputs to the nearest class's target (equation 5)."""
    outputs = np.asarray(outputs)
    return np.linalg.norm(outputs - np.eye(outputs.shape[1])[outputs.argmax(axis=1)], axis=1)
