"""Blend a user's prior into a model's class probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from fewlabel.methods.base import Evidence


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
        return float(self.evidence.prior.std()) + 1e-12
