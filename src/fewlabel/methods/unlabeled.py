"""Tell the labeled rows from the others, for semi-supervised estimators."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, column_or_1d

from fewlabel.errors import FewlabelError
from fewlabel.models.checks import check_classes


def split_labels(y: Any, marker: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `y` as an array, the positions of its labeled rows, and their labels.

    Unless `marker` is None, a row is unlabeled if it holds the marker, None or NaN. NumPy turns a list such as
    ``["cat", -1]`` into text, so the marker's text counts too.
    """
    if y is None:
        raise FewlabelError("This classifier requires y to be passed, but the target y is None.")
    given, y = y, column_or_1d(y, warn=True)
    known = np.ones(len(y), dtype=bool)
    if marker is not None:
        missing = pd.isna(np.asarray(given, dtype=object)).ravel()  # In a list of text, NaN has become "nan".
        known = ~(missing | pd.Series(y).isin([marker, str(marker)]).to_numpy())
    if not known.any():
        raise FewlabelError("No row has a label.")
    labels = y[known]
    if labels.dtype == object and not isinstance(labels[0], str) and marker is not None:
        labels = np.array(labels.tolist())  # numbers, which only the gaps had made objects
    check_classes(labels)
    return y, np.flatnonzero(known), labels


def labeled_accuracy(predicted: np.ndarray, y: Any, marker: Any, sample_weight: Any = None) -> float:
    """Return the accuracy on the rows of `y` that have a label."""
    check_consistent_length(predicted, y, sample_weight)
    _, rows, labels = split_labels(y, marker)
    weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
    return float(accuracy_score(labels, predicted[rows], sample_weight=weights))
