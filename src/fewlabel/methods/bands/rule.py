"""How the bands method labels rows from outside the pool."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from fewlabel.methods.bands.default_view import DefaultView
from fewlabel.methods.bands.polynomial_terms import Polynomial
from fewlabel.models.band_classifier import per_class
from fewlabel.models.blocks import in_blocks


@dataclass(frozen=True)
class MeanOfPolynomials:
    """A self-trained committee without its bands: the softmax of its members' mean scores in a view."""

    view: DefaultView
    members: list[Polynomial]
    sharpness: float

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (rows, classes with answers) probabilities."""
        Z = self.view.transform(X)
        scores = np.mean([per_class(in_blocks(member, Z)) for member in self.members], axis=0)
        return softmax(self.sharpness * scores, axis=1)
