"""Correct a method's confidence with answers to random rows.

Picked rows cannot do this: they are the hardest in the pool.
"""

from dataclasses import dataclass

import numpy as np

CENTER = 2.5  # The log odds about which the slope turns: about where audits draw the line.
PRIOR_SD = np.array([0.5, 0.2])  # How far a method's own level and slope are trusted to be off.


def logit(chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, 1e-6, 1 - 1e-6, dtype=np.float64)
    return np.log(chance / (1 - chance))


def expit(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


@dataclass(frozen=True)
class Calibration:
    """A rising map of log odds: z → z + shift + tilt · (z − CENTER)."""

    shift: float
    tilt: float
    spread: float  #: The standard deviation left in `shift`.

    def __call__(self, confidence: np.ndarray) -> np.ndarray:
        log_odds = logit(confidence)
        return expit(log_odds + self.shift + self.tilt * (log_odds - CENTER))


def calibrate(confidence: np.ndarray, right: np.ndarray) -> Calibration:
    """Fit the map by logistic regression, with a prior that leaves the confidence as it is."""
    log_odds = logit(confidence)
    design = np.column_stack([np.ones(len(log_odds)), log_odds - CENTER])
    precision = np.diag(PRIOR_SD**-2)
    weights = np.zeros(2)
    for _ in range(40):
        chance = expit(log_odds + design @ weights)
        curvature = precision + design.T @ (design * (chance * (1 - chance))[:, None])
        step = np.linalg.solve(curvature, design.T @ (right - chance) - precision @ weights)
        weights += step / max(1, 4 * np.abs(step).max())  # Full Newton steps overshoot on confident mistakes.
    return Calibration(weights[0], max(weights[1], -0.95), np.sqrt(np.linalg.inv(curvature)[0, 0]))
