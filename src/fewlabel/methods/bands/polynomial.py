"""The polynomial classifier."""

from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from fewlabel.methods.bands.polynomial_model import Design, PolynomialModel
from fewlabel.methods.bands.polynomial_terms import count_terms
from fewlabel.models.band_classifier import per_class
from fewlabel.models.blocks import in_blocks
from fewlabel.models.checks import check_number


class PolynomialClassifier(PolynomialModel):
    """Least squares on all products of up to `degree` features, with a confidence band.

    With more terms than rows it works in kernel form, with the same result. If both terms and rows pass 4,096, or
    their product would take over 1 GB, it keeps only the span of a random choice of rows.

    Parameters
    ----------
    degree : int, default=2
    alpha : float, default=0.1
        The ridge on the terms of the kernel ``(gamma x·z + 1) ** degree``, in the fit and in the band. With 0, the
        pseudo-inverse is used, as by Cui et al.
    gamma : float, optional
        By default, 1 over the mean squared length of the training rows, so that a common unit does not matter.

    Attributes
    ----------
    classes_ : ndarray
    gamma_ : float
    n_parameters_ : int
        ``(classes - 1) * terms``.
    residual_ : float
        The residual sum of squares of `outputs` on the training rows, averaged over the classes.

    Examples
    --------
    >>> model = PolynomialClassifier().fit([[-2], [-1], [0], [1], [2]], ["out", "in", "in", "in", "out"])
    >>> model.predict([[0.5], [3]]).tolist()
    ['in', 'out']
    """

    def __init__(self, degree: int = 2, alpha: float = 0.1, *, gamma: float | None = None) -> None:
        self.degree = degree
        self.alpha = alpha
        self.gamma = gamma

    def outputs(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) outputs. Each row sums to 1, but single values may leave the range 0 to 1."""
        return (per_class(self.decision_function(X)) + 1) / 2

    def held_out_outputs(self, X: Any, y: Any) -> np.ndarray:
        """Fit, and return each training row's `outputs` as if it had been left out. It needs `alpha` above 0."""
        check_number("alpha", self.alpha, 0, above=True)
        outputs = self.fit(X, y).outputs(X)
        targets = np.asarray(y)[:, None] == self.classes_
        leverage = in_blocks(self._c0, self._rows(X))
        return targets + (outputs - targets) / (1 - leverage[:, None])

    def _learn(self, design: Design, targets: np.ndarray) -> None:
        self._basis, self._band = design.basis, design.band
        # Shrinking toward equal outputs, not toward zero, keeps their sum at 1 under any ridge.
        self._intercept = 2 / len(self.classes_) - 1
        self._coefficients = design.band.solve(design.terms.T @ ((targets - self._intercept) * design.weights[:, None]))
        self.n_parameters_ = (len(self.classes_) - 1) * count_terms(design.X.shape[1], self.degree)

    def _finish(self, design: Design, targets: np.ndarray) -> None:
        super()._finish(design, targets)
        self.residual_ /= 4  # from targets of ±1 to outputs of 0 and 1

    def _jacobian(self, X: Any) -> np.ndarray:
        return self._basis.transform(X)

    def _c0(self, X: Any) -> np.ndarray:
        if not (self._basis.has_unseen_terms and self.alpha > 0):
            return super()._c0(X)
        # Outside the span of the training rows, only the ridge holds the parameters.
        seen = self._jacobian(X)
        unseen = np.maximum(self._kernel.diagonal(X) - row_norms(seen, squared=True), 0)
        return self._band.c0(seen) + unseen / self.alpha
