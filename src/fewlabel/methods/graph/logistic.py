"""Logistic regression with the views' kernel.

A regression on one-hot answers falls back to even odds far from them, and answers crowd at the boundaries. Log odds go
on rising, so they tell the safest rows from the merely likely ones.
"""

import numpy as np

from fewlabel.methods.graph.numerics import balanced_folds, inverse_cholesky, softmax

_FOLDS, _STEPS = 4, 25


def fit_logistic(gram: np.ndarray, one_hot: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean dual weights of a model for each fold, and each answer's log odds from the model without it.

    Parameters
    ----------
    gram : ndarray of shape (answers, answers)
        The prior covariance of the log odds.
    one_hot, offsets : ndarray of shape (answers, classes)
        The answers, and the prior mean of their log odds.
    """
    fold = balanced_folds(one_hot.argmax(axis=1), _FOLDS)
    dual, held_out = np.zeros_like(one_hot), offsets.copy()
    for held in (fold == number for number in range(_FOLDS)):
        weights = most_probable_dual(gram[~held][:, ~held], one_hot[~held], offsets[~held])
        dual[~held] += weights / _FOLDS
        held_out[held] += gram[held][:, ~held] @ weights
    return dual, held_out


def most_probable_dual(gram: np.ndarray, one_hot: np.ndarray, offsets: np.ndarray, steps: int = _STEPS) -> np.ndarray:
    """Return the weights A for which A = one_hot − softmax(offsets + gram A).

    These are Newton's steps with Böhning's bound of 1/2 in place of the curvature, and with Nesterov's momentum.
    """
    root = inverse_cholesky(gram.astype(np.float64) / 2 + np.eye(len(gram))).astype(np.float32)
    inverse, dual = root.T @ root, np.zeros_like(one_hot)
    ahead = dual
    for step in range(steps):
        stepped = ahead + inverse @ (one_hot - softmax(offsets + gram @ ahead) - ahead)
        ahead, dual = stepped + step / (step + 3) * (stepped - dual), stepped
    return dual
