"""What every classifier with a confidence band shares."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fewlabel.errors import FewlabelError
from fewlabel.models.band import Band
from fewlabel.models.blocks import in_blocks
from fewlabel.models.checks import check_classes

_KINDS = ("renormalized", "normalized", "half_width")


def encode_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes, and each label's position among them."""
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise FewlabelError("The labels hold only one class; at least two are needed.")
    return classes, codes


def signed_targets(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Return +1 in each row's class and -1 in the others. Two classes need only the second column."""
    return np.where(codes[:, None] == np.arange(int(n_classes == 2), n_classes), 1.0, -1.0)


def per_class(decision: np.ndarray) -> np.ndarray:
    """Return a decision function with a column for each class, also where there are two."""
    decision = decision.reshape(len(decision), -1)
    return np.hstack([-decision, decision]) if decision.shape[1] == 1 else decision


class BandClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A regression on targets of ±1, used as a classifier, with a confidence band around its output.

    A subclass supplies `_fit`, `_decide` and `_jacobian`, and a `fit` that returns `_checked_fit`. `NetworkClassifier`
    is a short example.
    """

    classes_: np.ndarray
    #: The number of free parameters, and the residual sum of squares of one output (the mean, if there are several).
    n_parameters_: int
    residual_: float
    _band: Band

    @abstractmethod
    def _fit(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> None:
        """Learn the targets, and set `_band`, `n_parameters_` and `residual_`."""

    @abstractmethod
    def _decide(self, X: Any) -> np.ndarray:
        """Return the outputs, with the columns of `signed_targets`."""

    @abstractmethod
    def _jacobian(self, X: Any) -> np.ndarray:
        """Return the derivatives of each row's output by the parameters."""

    def _c0(self, X: Any) -> np.ndarray:
        return self._band.c0(self._jacobian(X))

    def _checked_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classes(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if weights.shape != y.shape or not np.all(np.isfinite(weights) & (weights >= 0)):
            raise FewlabelError("sample_weight must hold one finite number for each row, and none below 0.")
        if not weights.any():
            raise FewlabelError("Every sample_weight is zero.")
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.classes_, codes = encode_classes(y)
        self._fit(X, signed_targets(codes, len(self.classes_)), weights)
        return self

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return each class's score, near +1 for the row's class and -1 for the others.

        The shape is (rows, classes); with two classes it is (rows,), the score of the second.
        """
        scores = in_blocks(self._decide, self._rows(X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest score."""
        best = per_class(self.decision_function(X)).argmax(axis=1)
        return self.classes_[best]

    def confidence_band(self, X: Any, kind: str = "renormalized", confidence_level: float = 0.95) -> np.ndarray:
        """Return how uncertain the model's output is on each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
        kind : {"renormalized", "normalized", "half_width"}
            ``"half_width"`` is ``β/2 √(c₀ R/ν)``, as Cui et al. print it: half of the usual half-width.
            ``"normalized"`` divides that by the labels' uncertainty ``σ``. Both need more training rows than
            parameters. ``"renormalized"`` always exists, and has a mean of 1 on the training rows.
        confidence_level : float
            Sets Student's ``β``. It cancels in the renormalized band.

        Returns
        -------
        ndarray of shape (rows,)
        """
        if kind not in _KINDS:
            raise FewlabelError(f"kind must be one of {', '.join(_KINDS)}, not {kind!r}.")
        if not 0 < confidence_level < 1:
            raise FewlabelError(f"confidence_level must lie between 0 and 1, not {confidence_level!r}.")
        c0 = in_blocks(self._c0, self._rows(X))
        if kind == "renormalized":
            return self._band.renormalized(c0)
        half_width = self._band.half_width(c0, self.residual_, self.n_parameters_, confidence_level)
        return half_width if kind == "half_width" else self._band.normalized(half_width)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
