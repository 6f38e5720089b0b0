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
        if self.classifier is None or not X.shape[0]:
            return over_all_classes(np.zeros((X.shape[0], 0)), self.answered_classes[:0], self.n_classes, 0)
        with np.errstate(all="ignore"):
            own = np.nan_to_num(self.classifier.predict_proba(X), nan=1 / len(self.answered_classes))
        return over_all_classes(own, self.answered_classes, self.n_classes, self.n_answers)

    def predict_rows(self, X: Any, texts: np.ndarray) -> np.ndarray:
        """Return the `probabilities`. A classifier reads no text."""
        return self.probabilities(X)


def over_all_classes(own: np.ndarray, answered_classes: np.ndarray, n_classes: int, n_answers: int) -> np.ndarray:
    """Return (rows, classes) probabilities, given a classifier's `own` for the classes that have answers, if any do."""
    probabilities = np.zeros((len(own), max(n_classes, 1)))
    probabilities[:, answered_classes] = own
    doubt = 1 / (n_answers + 2) if n_answers else 1  # Few answers prove nothing, and a class may still be missing.
    return (1 - doubt) * probabilities + doubt / probabilities.shape[1]
