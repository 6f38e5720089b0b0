"""Checks of an estimator's parameters and labels."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import type_of_target

from fewlabel.errors import FewlabelError


def check_number(name: str, value: Any, least: float, *, whole: bool = False, above: bool = False) -> None:
    """Refuse a parameter that is not a finite number of at least (or `above`) `least`."""
    numeric = isinstance(value, Integral if whole else Real)
    if not numeric or not least <= value < np.inf or (above and value == least):
        kind = "a whole number" if whole else "a number"
        raise FewlabelError(f"{name} must be {kind} {'above' if above else 'of at least'} {least}, not {value!r}.")


def check_classes(labels: np.ndarray) -> None:
    """Refuse labels that are not classes. Unlike scikit-learn's check, it is quiet if each class has a row or two."""
    assert_all_finite(labels, input_name="y")
    kind = type_of_target(labels, input_name="y")
    if kind not in ("binary", "multiclass"):
        raise FewlabelError(f"Unknown label type: {kind}. The labels must be classes, all of one type.")
