"""From a row's own scores and its neighbors' votes to class probabilities."""

import numpy as np

SHARPNESS = 8  # Turns scores into the votes that a node casts.
LEAST_VOTE = 0.003
PRIOR_SD = np.array([1.0, 0.2])


def softmax(logits: np.ndarray) -> np.ndarray:
    # The floor avoids subnormal numbers, which are very slow.
    values = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    return values / values.sum(axis=1, keepdims=True)


def ballots(scores: np.ndarray, votes: np.ndarray | float = 0.0, sway: float = 0.0) -> np.ndarray:
    """Return the votes that nodes cast. With a `sway` from 0 to 1, they heed their neighbors' `votes` as well."""
    return softmax((SHARPNESS - 5 * sway) * scores + 6 * sway * votes)


def signals(scores: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Return the two signals, (2, rows, classes), whose weighted sum is the logits.

    Scores beyond the targets' range come from extrapolation, which makes a row no safer, so they count for little.
    """
    low = -1 / scores.shape[1]
    return np.stack([0.9 * scores.clip(low, 1 + low) + 0.1 * scores, np.log(votes + LEAST_VOTE)])


def signal_weights(held_out: np.ndarray, codes: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Weigh the `used` signals by logistic regression on the answers, each as if it were unknown."""
    _, size, n_classes = held_out.shape
    usual = np.log(n_classes) ** 0.7 * np.array([1.5 if used[1] else 4, 0.4]) * used
    held_out = held_out * used[:, None, None]
    precision, weights = np.diag(PRIOR_SD**-2), usual
    for _ in range(6):
        chances = softmax(np.tensordot(weights, held_out, 1))
        centered = held_out - (held_out * chances).sum(axis=2, keepdims=True)
        slope = centered[:, np.arange(size), codes].sum(axis=1) - precision @ (weights - usual)
        curvature = np.tensordot(centered * chances, centered, ([1, 2], [1, 2])) + precision
        weights = np.maximum(weights + 0.7 * np.linalg.solve(curvature, slope), usual * [0.3, 0])
    return weights.astype(np.float32)
