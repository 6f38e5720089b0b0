"""The confidence above which a saved model's labels are as safe as its job's certified ones.

The audit's own cut does not carry over. It was made on the confidence of an earlier fit, which has learned from the
audit since, and among the rows that were left once people had answered the hardest. So the saved model labels the job's
rows as it would new ones, and the cut is made again on that confidence.
"""

import numpy as np

from fewlabel.loop.belief import Belief
from fewlabel.loop.classes import label_array
from fewlabel.loop.predictor import Predictor
from fewlabel.loop.result import Result

_MAX_ROWS = 20_000
_STEPS = 10_000  # Files show a confidence with four decimals.


def find_threshold(predictor: Predictor, belief: Belief, result: Result, unseen: np.ndarray | None) -> float | None:
    """Return the threshold of a job's saved model, or None where the job shows none.

    Parameters
    ----------
    predictor : Predictor
        The model to save.
    belief, result
        The job's.
    unseen : ndarray or None
        For a stand-in, the rows that it has not learned from.
    """
    certificate = result.certificate
    # New rows lack the columns of guesses that the certified labels leaned on.
    if certificate is None or certificate.max_error is None or belief.evidence.guesses:
        return None
    n_rows, labeled = len(result.labels), result.source != "none"  # Removed rows have no label.
    rows = np.random.default_rng(0).permutation(n_rows)[:_MAX_ROWS] if unseen is None else unseen
    rows = rows[labeled[rows]]
    features = belief.pool.X[rows]
    chances = predictor.rule.predict_rows(features, belief.pool.text_cells[rows])
    if unseen is None:  # A new row does not come with its answer.
        _, answered, position = np.intersect1d(rows, belief.evidence.rows, return_indices=True)
        chances[answered] = belief.held_out[position]
    confidence = predictor.confidence(chances, features, predictor.encoder.blank_[rows])

    audited_error = (certificate.n_errors + 1) / (certificate.n_audited + 1)
    risk = np.where(result.source[rows] == "certified", audited_error, 1 - result.confidence[rows])
    differs = label_array(predictor.names, chances.argmax(axis=1)) != result.labels[rows]
    risk[differs | np.isin(rows, belief.evidence.skipped)] = 1
    return lowest_safe_level(confidence, risk, certificate.n_rows / labeled.sum(), certificate.max_error)


def lowest_safe_level(confidence: np.ndarray, risk: np.ndarray, share: float, max_error: float) -> float | None:
    """Return the lowest confidence that at most `share` of the rows reach, with a mean `risk` of at most `max_error`.

    Rows of equal confidence cannot be parted, so the highest level may be reached by more than that share.
    """
    negated, level_of = np.unique(-np.floor(confidence * _STEPS), return_inverse=True)
    reaching, errors = np.bincount(level_of).cumsum(), np.bincount(level_of, risk).cumsum()
    safe = (reaching <= max(share * len(risk), *reaching[:1], 0)) & (errors <= max_error * reaching)
    return float(-negated[safe][-1] / _STEPS) if safe.any() else None
