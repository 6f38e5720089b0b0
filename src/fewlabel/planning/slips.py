"""Which answers are worth asking again while learning, and what second looks add to an audit."""

import numpy as np

from fewlabel.planning.calibration import expit, logit

#: The chance of a slip from which a second look teaches more than a new row. It takes one answer, or two where it
#: finds a slip, and a wrong answer does as much harm as several right ones do good.
WORTH_A_LOOK = 0.25
_USUAL_RATE, _RATE_SPREAD = 0.04, 0.8  # What is assumed of a person, and the standard deviation of its log odds.
_RATES = np.linspace(-10, 0, 101)  # The log odds that are tried.
_MOST_EVIDENCE = 6.0  # No model is believed beyond these log odds.
_USUAL_ERRORS = 0.6  # An audit's rows hold about this share of the errors that it allows.
_FOUND = 0.7  # The share of the slips that second looks find while learning.


def evidence_of_slip(chances: np.ndarray, n_classes: int) -> np.ndarray:
    """Return by how much each answer raises the log odds of a slip, given the model's chance for its class."""
    return np.minimum(-logit(chances) - np.log(n_classes - 1), _MOST_EVIDENCE)


def slip_chances(evidence: np.ndarray, evidence_looked_at: np.ndarray, slipped: np.ndarray) -> np.ndarray:
    """Return each answer's chance of being a slip, at the rate that best explains what earlier looks have found."""
    log_odds = (_RATES[:, None] + evidence_looked_at) * np.where(slipped, 1, -1)
    prior = ((_RATES - logit(np.array(_USUAL_RATE))) / _RATE_SPREAD) ** 2 / 2
    return expit(_RATES[np.argmin(np.logaddexp(0, -log_odds).sum(axis=1) + prior)] + evidence)


def likely_rate(slips: int, answers: int) -> float:
    """Return a rough slip rate for forecasts, from the slips found among so many answers."""
    return slips / _FOUND / max(answers, 50)


def answers_per_read(rate: float, max_error: float) -> float:
    """Return what an audit's row costs. A disagreement takes a look and an agreeing row's, and a slip a third."""
    return 1 + 2 * (_USUAL_ERRORS * max_error + rate) + rate


def false_errors(rate: float) -> float:
    """Return the chance that a right label counts as wrong: a slip, and another in one of the two looks."""
    return 2 * rate**2
