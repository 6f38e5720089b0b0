"""From a classifier of the classes that have answers to probabilities over all classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class ClassifierRule:
    """A fitted classifier that gives probabilities over all classes, however few the answers."""

    classifier: Any  #: It has `predict_proba`. None without answers.
    answered_classes: np.ndarray  #: The code of each of its classes.
    n_classes: int
    n_answers: int

    def probabilities(self, X: Any) -> np.ndarray:
        """Return (rows, classes) probabilities."""
        probabilities = np.zeros((X.shape[0], max(self.n_classes, 1)))
        if self.classifier is None or not X.shape[0]:
            return probabilities + 1 / probabilities.shape[1]
        with np.errstate(all="ignore"):
            own = self.classifier.predict_proba(X)
        probabilities[:, self.answered_classes] = np.nan_to_num(own, nan=1 / len(self.answered_classes))
        doubt = 1 / (self.n_answers + 2)  # Few answers prove nothing, whatever the classifier says.
        return (1 - doubt) * probabilities + doubt / probabilities.shape[1]

    def predict_rows(self, X: Any, texts: np.ndarray) -> np.ndarray:
        """Return the `probabilities`. A classifier reads no text."""
        return self.probabilities(X)
