"""From a row's own scores and its neighbors' votes to class probabilities.

A node's *ballot* is a distribution over the classes. Its *votes* are the weighted mean of its neighbors' ballots.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fewlabel.methods.graph.numerics import softmax
from fewlabel.methods.graph.settings import GraphSettings

_NEWTON_STEPS, _NEWTON_DAMPING = 6, 0.7
_MIN_SHARE_OF_INITIAL = (0.4, 0, 1, 0.7)  # Answers near the boundaries understate what ranks the other rows.


@dataclass(frozen=True)
class Weighing:
    """How a row's signals, and its place among the nodes, become its class probabilities."""

    signal_weights: np.ndarray  #: (4,)
    surroundings: np.ndarray | None  #: (nodes, classes) Every node's mean vote within a few steps, if there is a vote.
    surroundings_weight: float
    doubt: np.ndarray  #: (nodes,) The chance that the answers say nothing about a node.

    def probabilities(self, signals: np.ndarray, links: sparse.csr_array) -> np.ndarray:
        """Return the signals' softmax, moved toward the surroundings' vote and, by the doubt, toward equal odds."""
        probabilities = softmax((self.signal_weights[:, None, None] * signals).sum(axis=0))
        if self.surroundings is not None:
            probabilities += self.surroundings_weight * (links @ self.surroundings - probabilities)
        return probabilities + (links @ self.doubt)[:, None] * (1 / probabilities.shape[1] - probabilities)


def ballots(
    scores: np.ndarray, settings: GraphSettings, votes: np.ndarray | float = 0.0, sway: float = 0.0
) -> np.ndarray:
    """Return the ballots of nodes with these scores. With a `sway` from 0 to 1, they heed their `votes` as well."""
    return softmax((settings.ballot_sharpness - settings.sway_loss * sway) * scores + settings.sway_gain * sway * votes)


def signals(scores: np.ndarray, votes: np.ndarray, opinions: np.ndarray, settings: GraphSettings) -> np.ndarray:
    """Return the (4, rows, classes) signals whose weighted sum is the logits: scores, log votes and two `opinions`.

    Scores beyond the targets' range come from extrapolation, which makes a row no safer, so they count for a tenth.
    """
    low = -1 / scores.shape[1]
    return np.stack([0.9 * scores.clip(low, 1 + low) + 0.1 * scores, np.log(votes + settings.min_vote), *opinions])


def fit_signal_weights(
    held_out: np.ndarray, codes: np.ndarray, heed: np.ndarray, settings: GraphSettings
) -> np.ndarray:
    """Return the signals' weights, by logistic regression with a Gaussian prior.

    `held_out` holds the signals of answered rows, each as if its own answer were unknown, and `codes` their classes.
    `heed` says how far each of the two opinions counts, from 0 to 1.
    """
    _, n_answers, n_classes = held_out.shape
    initial = _initial_weights(n_classes, heed, settings)
    held_out = held_out * np.array([True, settings.use_vote, *(heed > 0)])[:, None, None]
    spread = np.append(settings.signal_weight_spread, np.maximum(heed, 1e-4) * settings.opinion_weight_spread)
    precision, weights = np.diag(spread**-2), initial
    for _ in range(_NEWTON_STEPS):
        probabilities = softmax(np.tensordot(weights, held_out, 1))
        centered = held_out - (held_out * probabilities).sum(axis=2, keepdims=True)
        gradient = centered[:, np.arange(n_answers), codes].sum(axis=1) - precision @ (weights - initial)
        curvature = np.tensordot(centered * probabilities, centered, ([1, 2], [1, 2])) + precision
        step = _NEWTON_DAMPING * np.linalg.solve(curvature, gradient)
        weights = np.maximum(weights + step, initial * _MIN_SHARE_OF_INITIAL)
    return weights.astype(np.float32)


def _initial_weights(n_classes: int, heed: np.ndarray, settings: GraphSettings) -> np.ndarray:
    """Return the weights before any answer. With more classes, the winner needs larger logits to outweigh the rest."""
    weights = settings.initial_signal_weights if settings.use_vote else (settings.initial_lone_score_weight, 0)
    of_opinions = heed * settings.initial_opinion_weights
    return np.append(
        (1 - settings.opinion_cost * of_opinions.sum()) * np.log(n_classes) ** 0.7 * np.array(weights), of_opinions
    )
