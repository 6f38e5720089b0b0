"""Join the columns of a user's prior, and blend a prior into a model's class probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from fewlabel.methods.base import Evidence, Guesses

#: What a prior is called that does not come from columns of guesses.
DESCRIPTIONS = "prior: class descriptions"
_INITIAL_LOG_ODDS, _LOG_ODDS_SPREAD = 1.5, 1.5  #: What a guess is worth before the answers tell.


def joined_guesses(columns: tuple[Guesses, ...], rows: np.ndarray, codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Return (rows of the pool, classes) log odds, to which each guess adds what its column has earned.

    That is found by logistic regression on the answers, `codes` at `rows`, and is never under 0.
    """
    from scipy.optimize import minimize

    parts = [(column.codes, weight) for column in columns for weight in column.weights]
    votes = np.array([(guess[rows, None] == np.arange(n_classes)) * weight[rows, None] for guess, weight in parts])

    initial = np.array([_INITIAL_LOG_ODDS / len(column.weights) for column in columns for _ in column.weights])

    def loss(worth: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances, excess = log_softmax(np.tensordot(worth, votes, 1), axis=1), worth - initial
        errors = np.exp(log_chances) - np.eye(n_classes)[codes]
        value = excess @ excess / _LOG_ODDS_SPREAD**2 / 2 - log_chances[np.arange(len(rows)), codes].sum()
        return value, np.tensordot(votes, errors) + excess / _LOG_ODDS_SPREAD**2

    worth = initial
    if len(rows):
        worth = minimize(loss, worth, jac=True, bounds=[(0, None)] * len(parts)).x
    scores = np.zeros((len(columns[0].codes), n_classes), np.float32)
    for (guess, weight), factor in zip(parts, worth, strict=True):
        guessed = np.flatnonzero(guess >= 0)
        scores[guessed, guess[guessed]] += factor * weight[guessed]
    return scores


@dataclass(frozen=True)
class PriorBlend:
    """The evidence's prior, which counts for as much as one answer for each class."""

    evidence: Evidence

    def apply(self, probabilities: np.ndarray, rows: Any) -> np.ndarray:
        """Return the `probabilities` of these rows of the pool, moved toward the prior if there is one."""
        prior, n_classes = self.evidence.prior, self.evidence.n_classes
        if prior is None:
            return probabilities
        weight = n_classes / max(n_classes + len(self.evidence.rows), 1)
        return (1 - weight) * probabilities + weight * softmax(prior[rows] / self._spread, axis=1)

    @cached_property
    def _spread(self) -> float:
        assert self.evidence.prior is not None
        return 1.0 if self.evidence.guesses else float(self.evidence.prior.std()) + 1e-12  # Guesses give log odds.
