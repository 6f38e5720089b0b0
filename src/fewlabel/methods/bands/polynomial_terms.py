"""Coordinates in which the kernel ``(gamma x·z + 1) ** degree`` is a plain dot product."""

from dataclasses import dataclass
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
        self._unit = np.sqrt(kernel.gamma)
        self._degree = kernel.degree
        # Feature 0 stands for the constant, so that every term is a product of exactly `degree` factors.
        factors = np.array(list(combinations_with_replacement(range(n_features + 1), kernel.degree))).T
        orderings, run = np.ones(factors.shape[1]), np.ones(factors.shape[1])
        for position in range(1, kernel.degree):
            run = np.where(factors[position] == factors[position - 1], run + 1, 1)
            orderings *= (position + 1) / run
        self._scale = np.sqrt(orderings)
        self.size = len(orderings)

    def _products(self, X: Any) -> np.ndarray:
        products = features = np.ones((X.shape[1] + 1, X.shape[0]))
        features[1:] = self._unit * (X.toarray() if sparse.issparse(X) else X).T
        for degree in range(1, self._degree):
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


class Span:
    """The kernel form: orthonormal coordinates for the span of some rows' terms, which are never spelled out.

    If there are more than `limit` rows, a fixed random choice of them stands in (Nyström's method).
    """

    def __init__(self, kernel: Kernel, rows: Any, limit: int) -> None:
        self._kernel = kernel
        self.has_unseen_terms = rows.shape[0] <= limit
        if rows.shape[0] > limit:
            rows = rows[np.random.default_rng(0).choice(rows.shape[0], limit, replace=False)]
        # Pivoting drops the rows that others already span. A unit diagonal keeps one long row from hiding the rest.
        lengths = np.sqrt(kernel.diagonal(rows))
        factor, order, rank, _ = linalg.lapack.dpstrf(kernel(rows, rows) / np.outer(lengths, lengths), tol=1e-12)
        kept = order[:rank] - 1
        self._rows = rows[kept]
        self._whitening = linalg.lapack.dtrtri(np.triu(factor[:rank, :rank]))[0] / lengths[kept, None]
        self.size = int(rank)

    def transform(self, X: Any) -> np.ndarray:
        """Return the (rows, size) coordinates."""
        return self._kernel(X, self._rows) @ self._whitening

    def combine(self, X: Any, coefficients: np.ndarray) -> np.ndarray:
        """Return ``transform(X) @ coefficients``."""
        return self._kernel(X, self._rows) @ (self._whitening @ coefficients)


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
    return Span(kernel, X, limit)
