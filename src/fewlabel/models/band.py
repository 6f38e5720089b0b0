"""The confidence band of any model, from its Jacobian (Cui et al., equations 6 to 12)."""

import numpy as np
from scipy import linalg, special
from sklearn.utils.extmath import row_norms

from fewlabel.errors import FewlabelError

_WORST_CONDITION = 1e10  # beyond this, forming KᵀK loses the digits that the ridge depends on


class Band:
    """The covariance of a model's parameters, and the band that follows from it.

    With ``K = J / σ`` the covariance is ``C = (KᵀK + alpha I)⁻¹``, or the pseudo-inverse if ``alpha`` is 0. A row
    whose output has the gradient ``g`` gets ``c₀ = gᵀCg``. Only a root ``R`` with ``C = RRᵀ`` is kept, so that
    rounding can never make ``c₀`` negative.

    Parameters
    ----------
    jacobian : ndarray of shape (rows, parameters)
        The derivatives of the model's output on its training rows.
    weights : ndarray of shape (rows,)
        ``1 / σ²``, where ``σ`` is the uncertainty of a row's label.
    alpha : float
        The ridge.
    """

    def __init__(self, jacobian: np.ndarray, weights: np.ndarray, alpha: float) -> None:
        self.alpha = alpha
        self._factor(jacobian, weights)

    def _factor(self, jacobian: np.ndarray, weights: np.ndarray) -> None:
        scaled = jacobian * np.sqrt(weights)[:, None]
        size = scaled.shape[1]
        if self.alpha * _WORST_CONDITION > np.vdot(scaled, scaled):
            gram = scaled.T @ scaled
            gram[np.diag_indices(size)] += self.alpha
            self._root = linalg.lapack.dtrtri(linalg.cholesky(gram, overwrite_a=True, check_finite=False))[0]
        else:
            triangle = np.linalg.qr(scaled, mode="r")
            _, values, directions = linalg.svd(triangle, full_matrices=self.alpha > 0, check_finite=False)
            if self.alpha > 0:
                values = np.sqrt(np.pad(values, (0, size - len(values))) ** 2 + self.alpha)
            else:
                values = values[values > values[0] * max(scaled.shape) * np.finfo(float).eps]
            self._root = directions[: len(values)].T / values
        self._training = self.c0(jacobian)
        self._mean_weight = weights.mean()

    def extend(self, jacobian: np.ndarray, weights: np.ndarray) -> None:
        """Take in the rows that have been appended to `jacobian` and `weights`, by a low-rank update."""
        known, size = len(self._training), jacobian.shape[1]
        if self._root.shape[1] < size or len(jacobian) - known > size / 2:
            # New rows change a pseudo-inverse's range, and very many cost less in one factorization.
            self._factor(jacobian, weights)
            return
        whitened = self.whiten(jacobian[known:])
        scaled = whitened * np.sqrt(weights[known:])[:, None]
        gains, mixing = np.linalg.eigh(scaled @ scaled.T)
        axes = scaled.T @ mixing
        growth = np.sqrt(1 + np.maximum(gains, 0))
        # Woodbury's identity: C falls by drop dropᵀ.
        drop = self._root @ axes / growth
        self._root -= (drop / (1 + growth)) @ axes.T
        before = np.concatenate([self._training, row_norms(whitened, squared=True)])
        self._training = np.maximum(before - row_norms(jacobian @ drop, squared=True), 0)
        self._mean_weight = weights.mean()

    def solve(self, right: np.ndarray) -> np.ndarray:
        """Return ``C @ right``."""
        return self._root @ (self._root.T @ right)

    def whiten(self, gradients: np.ndarray) -> np.ndarray:
        """Return coordinates in which the dot product of two rows ``g`` and ``h`` is ``gᵀCh``."""
        return gradients @ self._root

    def c0(self, gradients: np.ndarray) -> np.ndarray:
        """Return ``gᵀCg`` for each row ``g`` (equation 9)."""
        return row_norms(self.whiten(gradients), squared=True)

    def renormalized(self, c0: np.ndarray) -> np.ndarray:
        """Return ``√c₀`` over its mean on the training rows (equation 12, in which β, R and ν cancel)."""
        return np.sqrt(c0) / np.sqrt(self._training).mean()

    def half_width(self, c0: np.ndarray, residual: float, n_parameters: int, confidence_level: float) -> np.ndarray:
        """Return ``β/2 √(c₀ R/ν)`` (equation 10), where `residual` is the residual sum of squares ``R``."""
        freedom = len(self._training) - n_parameters
        if freedom <= 0:
            raise FewlabelError(
                f"This band needs more training rows ({len(self._training):,}) than parameters ({n_parameters:,}); "
                "the renormalized band does not."
            )
        beta = special.stdtrit(freedom, (1 + confidence_level) / 2)
        return beta / 2 * np.sqrt(c0 * residual / freedom)

    def normalized(self, half_width: np.ndarray) -> np.ndarray:
        """Return the half-width over ``σ`` (equation 11). For unequal labels, ``1 / σ²`` is the mean weight."""
        return half_width * np.sqrt(self._mean_weight)
