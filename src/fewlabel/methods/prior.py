"""Mix the starting belief into a model's class probabilities."""

from typing import Any

import numpy as np
from scipy.special import softmax

from fewlabel.methods.base import Evidence


class Prior:
    """The evidence's prior, which counts for as much as one answer per class."""

    def __init__(self, evidence: Evidence) -> None:
        self._scores = evidence.prior
        self._unit = 1.0 if evidence.prior is None else float(evidence.prior.std()) + 1e-12
        self._weight = evidence.n_classes / max(evidence.n_classes + len(evidence.rows), 1)

    def mix(self, chances: np.ndarray, rows: Any) -> np.ndarray:
        """Return `chances`, which are for these rows of the pool, moved toward the prior."""
        if self._scores is None:
            return chances
        return (1 - self._weight) * chances + self._weight * softmax(self._scores[rows] / self._unit, axis=1)
