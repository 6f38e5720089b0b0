"""A job's model for rows that came later."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.features.encoder import Encoder
from fewlabel.loop.belief import capped
from fewlabel.loop.classes import label_array
from fewlabel.methods.base import Rule
from fewlabel.methods.skips import SkipPattern
from fewlabel.planning.calibration import Calibration

_DIRECTIONS = 4  # Rows that agree along this many random directions are the same row.
_ROUNDING = 1e-4  # Features that are computed again differ by up to this share of their spread.


@dataclass(frozen=True)
class Predictor:
    """A function from new rows to their labels and confidence. It can be sent to another process."""

    encoder: Encoder
    rule: Rule
    calibration: Calibration
    names: list[Any]
    ceiling: float
    skips: SkipPattern | None
    hidden: np.ndarray  #: The `fingerprints` of the rows that an audit may yet ask about. Their copies get no guess.

    def __call__(self, X: Any, embeddings: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return a label and its confidence for each row."""
        codes, confidence, _ = self.guesses(X, embeddings)
        return label_array(self.names, codes), confidence

    def guesses(self, X: Any, embeddings: Any = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's class code (-1 for none), its confidence, and the rule's own probabilities."""
        features, blank, texts = self.encoder.encode(X, embeddings)
        chances = self.rule.predict_rows(features, texts)
        codes, confidence = chances.argmax(axis=1), self.confidence(chances, features, blank)
        if len(self.hidden) and len(codes):
            copies = _among(fingerprints(features), self.hidden)
            codes[copies], confidence[copies] = -1, 0
        return codes, confidence, chances

    def confidence(self, chances: np.ndarray, features: Any, blank: np.ndarray) -> np.ndarray:
        """Return the chance that each row's likeliest class is right, given the rule's probabilities for the rows."""
        confidence = self.calibration(chances.max(axis=1))
        if self.skips and len(confidence):  # No class is right for a row that would be skipped.
            confidence = confidence * (1 - self.skips.chances(features))
        return capped(confidence, self.ceiling, blank, len(self.names))


def fingerprints(features: Any) -> np.ndarray:
    """Return a few numbers for each row, which tell it from any other."""
    return features @ np.random.default_rng(0).standard_normal((features.shape[1], _DIRECTIONS))


def _among(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Say which rows of a matrix are in another, but for rounding."""
    from scipy.spatial import KDTree

    tolerance = _ROUNDING * (np.median(np.abs(others - np.median(others, axis=0))) or np.abs(others).max()) + 1e-30
    return np.isfinite(KDTree(others).query(points, distance_upper_bound=tolerance)[0])
