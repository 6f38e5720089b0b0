"""A job's model for rows that came later."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.features.encoder import Encoder
from fewlabel.loop.belief import capped
from fewlabel.loop.classes import label_array
from fewlabel.methods.base import Fit
from fewlabel.planning.calibration import Calibration

_DIRECTIONS = 4  # Rows that agree along this many random directions are the same row.
_ROUNDING = 1e-4  # Features that are computed again differ by up to this share of their spread.


@dataclass(frozen=True)
class Predictor:
    """A function from new rows to their labels and confidence. It can be sent to another process."""

    encoder: Encoder
    fit: Fit
    calibration: Calibration
    names: list[Any]
    ceiling: float
    hidden: Any  #: The features of the rows that an audit may yet ask about. Their copies get no guess.

    def __call__(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return a label and its confidence for each row."""
        features, blank, texts = self.encoder.encode(X)
        chances = self.fit.predict_rows(features, texts)
        codes = chances.argmax(axis=1)
        confidence = capped(self.calibration(chances.max(axis=1)), self.ceiling, blank, len(self.names))
        if self.hidden.shape[0] and len(codes):
            copies = _among(features, self.hidden)
            codes[copies], confidence[copies] = -1, 0
        return label_array(self.names, codes), confidence


def _among(rows: Any, others: Any) -> np.ndarray:
    """Say which rows of a matrix are in another, but for rounding."""
    from scipy.spatial import KDTree

    directions = np.random.default_rng(0).standard_normal((rows.shape[1], _DIRECTIONS))
    points = others @ directions
    tolerance = _ROUNDING * (np.median(np.abs(points - np.median(points, axis=0))) or np.abs(points).max()) + 1e-30
    return np.isfinite(KDTree(points).query(rows @ directions, distance_upper_bound=tolerance)[0])
