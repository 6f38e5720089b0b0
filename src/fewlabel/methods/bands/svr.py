"""Support vector regression as a classifier."""

from typing import Any

import numpy as np

from fewlabel.methods.bands.polynomial_model import Design, PolynomialModel
from fewlabel.methods.bands.polynomial_terms import Kernel, fit_span
from fewlabel.methods.bands.svr_solver import DEFAULT_TOL, solve_svr
from fewlabel.models.band import Band
from fewlabel.models.blocks import in_blocks
from fewlabel.models.checks import check_number

_SMALL_PROBLEM = 20_000  # rows times terms, up to which an exact solution costs nothing


class SVRClassifier(PolynomialModel):
    """ε-support vector regression on targets of ±1, with a polynomial kernel and a confidence band.

    With more than two classes there is one regression for each, against the rest. The band's parameters are the
    weights of the support vectors. Once those outnumber the polynomial's terms, the renormalized band is that of
    `PolynomialClassifier`, whose limits on memory hold here too.

    Parameters
    ----------
    degree : int, default=2
        Of the kernel ``(gamma x·z + 1) ** degree``.
    C : float, default=1
        The cost of an error beyond `epsilon`.
    epsilon : float, default=0.1
    alpha : float, default=0.1
        The band's ridge on the kernel's terms; 0 uses the pseudo-inverse. It does not change predictions.
    gamma : float, optional
        By default, 1 over the mean squared length of the training rows.
    tol : float, optional
        The solver's tolerance. By default 0.001, as in LIBSVM, and 1e-10 on small problems.

    Attributes
    ----------
    classes_ : ndarray
    gamma_ : float
    support_ : ndarray
        The positions, among the training rows of non-zero weight, of the support vectors of any class.
    n_parameters_ : int
        Their number.
    residual_ : float
        The residual sum of squares on the training rows, averaged over the regressions.
    """

    def __init__(
        self,
        degree: int = 2,
        C: float = 1.0,
        epsilon: float = 0.1,
        *,
        alpha: float = 0.1,
        gamma: float | None = None,
        tol: float | None = None,
    ) -> None:
        self.degree = degree
        self.C = C
        self.epsilon = epsilon
        self.alpha = alpha
        self.gamma = gamma
        self.tol = tol

    def _start(self, X: Any, weights: np.ndarray) -> Kernel:
        check_number("C", self.C, 0, above=True)
        check_number("epsilon", self.epsilon, 0)
        if self.tol is not None:
            check_number("tol", self.tol, 0, above=True)
        self._dual: np.ndarray | None = None
        return super()._start(X, weights)

    def _learn(self, design: Design, targets: np.ndarray) -> None:
        dual = np.zeros(targets.shape[::-1])
        if self._dual is None:
            self._intercept = targets.mean(axis=0)
        else:
            dual[:, : self._dual.shape[1]] = self._dual
        tol = self.tol or (1e-10 if design.terms.size <= _SMALL_PROBLEM else DEFAULT_TOL)
        self._basis, self._dual = design.basis, dual
        self._coefficients = solve_svr(
            design.terms, targets.T.copy(), self.C * design.weights, float(self.epsilon), tol, dual, self._intercept
        )
        self.support_ = np.flatnonzero(dual.any(axis=0))
        self.n_parameters_ = len(self.support_)
        if self.n_parameters_ == 0 or (self.n_parameters_ >= design.basis.size and not design.basis.has_unseen_terms):
            self._band_basis, self._band = design.basis, design.band
        else:
            # The paper's Jacobian is the kernel with each support vector. Orthonormal coordinates of their span give
            # the same band, keep it accurate, and let the ridge mean what it means for the polynomial.
            self._band_basis = fit_span(design.kernel, design.X[self.support_], len(self.support_))
            self._band = Band(in_blocks(self._band_basis.transform, design.X), design.weights, self.alpha)

    def _jacobian(self, X: Any) -> np.ndarray:
        return self._band_basis.transform(X)
