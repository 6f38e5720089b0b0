"""Coordinates in which the kernel ``(gamma x·z + 1) ** degree`` is a plain dot product."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

MAX_TERMS = 4096  # a covariance of 128 MB
MAX_CELLS = 2**27  # training rows times terms: 1 GB
_FEW_TERMS = 1024  # so cheap that they are spelled out even for fewer rows


@dataclass(frozen=True)
class Kernel:
    """The polynomial kernel ``(gamma x·z + 1) ** degree``."""

    degree: int
    gamma: float

    def __call__(self, X: Any, Z: Any) -> np.ndarray:
        return (self.gamma * safe_sparse_dot(X, Z.T, dense_output=True) + 1) ** self.degree

    def diagonal(self, X: Any) -> np.ndarray:
        """Return each row's kernel with itself."""
        return (self.gamma * row_norms(X, squared=True) + 1) ** self.degree


class Monomials:
    """Every product of up to `degree` features, scaled as in the kernel's own feature map."""

    #: Whether there are further terms that no training row touches.
    has_unseen_terms = False

    def __init__(self, kernel: Kernel, n_features: int) -> None:
        self.kernel, self.n_features = kernel, n_features

    @property
    def size(self) -> int:
        """The number of terms."""
        return count_terms(self.n_features, self.kernel.degree)

    @cached_property
    def _scale(self) -> np.ndarray:
        """The root of each term's multinomial coefficient: the number of orders in which its factors can stand."""
        # Feature 0 stands for the constant, so that every term is a product of exactly `degree` factors.
        factors = np.array(list(combinations_with_replacement(range(self.n_features + 1), self.kernel.degree))).T
        orderings, repeats = np.ones(self.size), np.ones(self.size)
        for position in range(1, self.kernel.degree):
            repeats = np.where(factors[position] == factors[position - 1], repeats + 1, 1)
            orderings *= (position + 1) / repeats
        return np.sqrt(orderings)

    def _products(self, X: Any) -> np.ndarray:
        products = features = np.ones((X.shape[1] + 1, X.shape[0]))
        features[1:] = np.sqrt(self.kernel.gamma) * (X.toarray() if sparse.issparse(X) else X).T
        for degree in range(1, self.kernel.degree):
            lower, products, start = products, np.empty((count_terms(X.shape[1], degree + 1), X.shape[0])), 0
            for first, feature in enumerate(features):
                # The lower products without any earlier feature are the last ones.
                size = count_terms(X.shape[1] - first, degree)
                np.multiply(feature, lower[-size:], out=products[start : start + size])
                start += size
        return products.T

    def transform(self, X: Any) -> np.ndarray:
        """Return the (rows, size) terms."""
        return self._products(X) * self._scale

    def combine(self, X: Any, coefficients: np.ndarray) -> np.ndarray:
        """Return ``transform(X) @ coefficients``."""
        return self._products(X) @ (self._scale[:, None] * coefficients)


@dataclass(frozen=True, eq=False)
class Span:
    """The kernel form: orthonormal coordinates for the span of some rows' terms, which are never spelled out."""

    kernel: Kernel
    rows: Any  #: Rows whose terms are linearly independent.
    whitening: np.ndarray  #: From the kernel with those rows to the coordinates.
    has_unseen_terms: bool  #: Whether it spans all training rows, so that whatever lies outside is untouched by them.

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return len(self.whitening)

    def transform(self, X: Any) -> np.ndarray:
        """Return the (rows, size) coordinates."""
        return self.kernel(X, self.rows) @ self.whitening

    def combine(self, X: Any, coefficients: np.ndarray) -> np.ndarray:
        """Return ``transform(X) @ coefficients``."""
        return self.kernel(X, self.rows) @ (self.whitening @ coefficients)


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Outputs that are linear in the coordinates of a basis."""

    basis: Monomials | Span
    coefficients: np.ndarray  #: (coordinates, outputs)
    intercept: Any

    def __call__(self, X: Any) -> np.ndarray:
        return self.basis.combine(X, self.coefficients) + self.intercept


def fit_span(kernel: Kernel, rows: Any, limit: int) -> Span:
    """Return the span of these rows' terms. Of more than `limit` rows, a fixed random choice stands in (Nyström)."""
    whole = rows.shape[0] <= limit
    if not whole:
        rows = rows[np.random.default_rng(0).choice(rows.shape[0], limit, replace=False)]
    # Pivoting drops the rows that others already span. A unit diagonal keeps one long row from hiding the rest.
    lengths = np.sqrt(kernel.diagonal(rows))
    factor, order, rank, _ = linalg.lapack.dpstrf(kernel(rows, rows) / np.outer(lengths, lengths), tol=1e-12)
    kept = order[:rank] - 1
    whitening = linalg.lapack.dtrtri(np.triu(factor[:rank, :rank]))[0] / lengths[kept, None]
    return Span(kernel, rows[kept], whitening, has_unseen_terms=whole)


def count_terms(n_features: int, degree: int) -> int:
    """Return the number of terms of a full polynomial."""
    return comb(n_features + degree, degree)


def term_limit(n_rows: int) -> int:
    """Return how many coordinates fit in memory for this many training rows."""
    return max(min(MAX_TERMS, MAX_CELLS // n_rows), 1)


def choose_basis(kernel: Kernel, X: Any) -> Monomials | Span:
    """Return the cheapest coordinates for these training rows that fit in memory."""
    limit = term_limit(X.shape[0])
    if count_terms(X.shape[1], kernel.degree) <= min(limit, max(X.shape[0], _FEW_TERMS)):
        return Monomials(kernel, X.shape[1])
    return fit_span(kernel, X, limit)
