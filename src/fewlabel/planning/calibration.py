"""Correct a method's confidence with answers to random rows.

Picked rows cannot do this: they are the hardest in the pool.
"""

from dataclasses import dataclass

import numpy as np

BEND = 2.5  # The log odds at which the map may change its slope: about where audits draw the line.
PRIOR_SD = np.array([0.45, 0.2, 0.4])  # How far a method's level, and its slopes below and above, are likely to be off.
ASSUMED_SD = np.array([1.2, 0.3, 0.5])  # The same for a confidence that no answer went into.


def logit(chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, 1e-6, 1 - 1e-6, dtype=np.float64)
    return np.log(chance / (1 - chance))


def expit(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


@dataclass(frozen=True)
class Calibration:
    """A rising map of log odds, in two straight pieces.

    Audits see mostly safe rows. The bend keeps the confident mistakes among them from marking down the doubtful rows.
    """

    weights: np.ndarray
    spread: float  #: The standard deviation left in the log odds of a fairly safe row.

    def __call__(self, confidence: np.ndarray) -> np.ndarray:
        log_odds = logit(confidence)
        return expit(log_odds + _terms(log_odds) @ self.weights)


def calibrate(confidence: np.ndarray, right: np.ndarray, *, assumed: bool = False) -> Calibration:
    """Fit the map by logistic regression. Its prior leaves the confidence as it is, loosely if that is `assumed`."""
    log_odds = logit(confidence)
    terms, precision, weights = _terms(log_odds), np.diag((ASSUMED_SD if assumed else PRIOR_SD) ** -2), np.zeros(3)
    for _ in range(40):
        chance = expit(log_odds + terms @ weights)
        curvature = precision + terms.T @ (terms * (chance * (1 - chance))[:, None])
        step = np.linalg.solve(curvature, terms.T @ (right - chance) - precision @ weights)
        weights += step / max(1, 4 * np.abs(step).max())  # Full Newton steps overshoot on confident mistakes.
    weights[1:] = np.maximum(weights[1:], -0.95)
    safe = _terms(np.array([BEND + 0.5]))[0]
    return Calibration(weights, np.sqrt(safe @ np.linalg.solve(curvature, safe)))


def _terms(log_odds: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(log_odds)), np.minimum(log_odds - BEND, 0), np.maximum(log_odds - BEND, 0)])
