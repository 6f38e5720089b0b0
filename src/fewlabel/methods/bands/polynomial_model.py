"""What the polynomial classifier and the SVR share: both are linear in a polynomial's terms."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from fewlabel.methods.bands.polynomial_terms import Kernel, Monomials, Polynomial, Span, choose_basis, term_limit
from fewlabel.models.band import Band
from fewlabel.models.band_classifier import BandClassifier
from fewlabel.models.blocks import in_blocks
from fewlabel.models.checks import check_number


def _stack(top: Any, bottom: Any) -> Any:
    """Return the rows of both, sparse if they are."""
    return sparse.vstack([top, bottom], format="csr") if sparse.issparse(top) else np.vstack([top, bottom])


class Design:
    """A design matrix: training rows as terms, with their band. It can grow, and several models can share it."""

    def __init__(self, kernel: Kernel, alpha: float) -> None:
        self.kernel, self.alpha = kernel, alpha

    def fit(self, X: Any, weights: np.ndarray) -> Self:
        """Start with these rows."""
        self.X, self.weights = X, weights
        self._build()
        return self

    def _build(self) -> None:
        self.basis = choose_basis(self.kernel, self.X)
        self.terms = self._buffer = np.ascontiguousarray(in_blocks(self.basis.transform, self.X))
        self.band = Band(self.terms, self.weights, self.alpha)

    def extend(self, X: Any, weights: np.ndarray) -> None:
        """Append rows."""
        known = len(self.weights)
        self.X, self.weights = _stack(self.X, X), np.concatenate([self.weights, weights])
        total = len(self.weights)
        if self.basis.has_unseen_terms or self.basis.size > term_limit(total):
            self._build()
            return
        if total > len(self._buffer):
            self._buffer = np.empty((2 * total, self.basis.size))
            self._buffer[:known] = self.terms
        self._buffer[known:total] = self.basis.transform(X)
        self.terms = self._buffer[:total]
        self.band.extend(self.terms, self.weights)


class PolynomialModel(BandClassifier):
    """A classifier whose outputs are ``terms @ coefficients + intercept``."""

    degree: int
    gamma: float | None
    alpha: float
    _basis: Monomials | Span
    _coefficients: np.ndarray
    _intercept: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labeled rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            ``1 / σ²``, where ``σ`` is the uncertainty of a row's label. It weights both the fit and the band.
        """
        return self._checked_fit(X, y, sample_weight)

    def _fit(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> None:
        design = Design(self._start(X, weights), self.alpha).fit(X, weights)
        self._learn(design, targets)
        self._finish(design, targets)

    def _start(self, X: Any, weights: np.ndarray) -> Kernel:
        """Check the parameters, forget any earlier fit, and return the kernel for these rows."""
        check_number("degree", self.degree, 1, whole=True)
        check_number("alpha", self.alpha, 0)
        if self.gamma is None:
            self.gamma_ = 1 / float(np.average(row_norms(X, squared=True), weights=weights) or 1)
        else:
            check_number("gamma", self.gamma, 0, above=True)
            self.gamma_ = self.gamma
        self._kernel = Kernel(self.degree, self.gamma_)
        return self._kernel

    @abstractmethod
    def _learn(self, design: Design, targets: np.ndarray) -> None:
        """Set the basis, coefficients, intercept and band. It is called again each time `design` has grown."""

    def _finish(self, design: Design, targets: np.ndarray) -> None:
        """Set `residual_`, which the renormalized band can do without until the last fit."""
        residuals = design.terms @ self._coefficients + self._intercept - targets
        self.residual_ = float((residuals**2).sum(axis=0).mean())

    def polynomial(self) -> Polynomial:
        """Return the fitted outputs alone, without the band."""
        return Polynomial(self._basis, self._coefficients, self._intercept)

    def _decide(self, X: Any) -> np.ndarray:
        return self.polynomial()(X)
