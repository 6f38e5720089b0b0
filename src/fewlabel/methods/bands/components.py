"""Principal components, as many as a reconstruction error calls for."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fewlabel.errors import FewlabelError
from fewlabel.models.blocks import in_blocks
from fewlabel.models.checks import check_number

_FEW_COLUMNS = 1000  # columns, up to which the covariance matrix is the quickest way


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The fewest principal components that leave out at most a given share of the variance.

    They are scaled together, to a mean squared length of 1 on the fitted rows. Sparse input is not made dense.

    Parameters
    ----------
    reconstruction_error : float, default=0.25
        The share of the centered variance that may be discarded: r² in Cui et al.
    max_components : int, optional
        A cap that goes before the error.

    Attributes
    ----------
    n_components_ : int
    reconstruction_error_ : float
        The share that was discarded.
    components_ : ndarray of shape (n_components_, features)
        Scaled, so that ``transform(X)`` is ``(X - mean_) @ components_.T``.
    mean_ : ndarray of shape (features,)
    """

    def __init__(self, reconstruction_error: float = 0.25, *, max_components: int | None = None) -> None:
        self.reconstruction_error = reconstruction_error
        self.max_components = max_components

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components. `y` is ignored."""
        if not 0 <= self.reconstruction_error < 1:
            raise FewlabelError(f"reconstruction_error must be from 0 to below 1, not {self.reconstruction_error!r}.")
        if self.max_components is not None:
            check_number("max_components", self.max_components, 1, whole=True)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        self.mean_ = np.asarray(X.mean(axis=0)).ravel()
        if (X.max(axis=0) - X.min(axis=0)).max() == 0:  # identical rows have no components
            self.components_, self.reconstruction_error_ = np.zeros((1, X.shape[1])), 0.0
        else:
            # Centering first keeps a large offset, such as a timestamp's, from swallowing the covariance's digits.
            pca = self._solver(X).fit(X if sparse.issparse(X) else X - self.mean_)
            discarded = np.maximum(1 - np.cumsum(pca.explained_variance_ratio_), 0)
            count = min(int((discarded > self.reconstruction_error + 1e-12).sum()) + 1, len(discarded))
            length = np.sqrt(pca.explained_variance_[:count].sum() * (1 - 1 / X.shape[0]))
            self.components_, self.reconstruction_error_ = pca.components_[:count] / length, float(discarded[count - 1])
        self.n_components_ = self._n_features_out = len(self.components_)
        return self

    def _solver(self, X: Any) -> PCA:
        most = min(*X.shape, self.max_components or X.shape[1])
        if sparse.issparse(X) and X.shape[1] > _FEW_COLUMNS:
            return PCA(min(most, min(X.shape) - 1), svd_solver="arpack", random_state=0)
        if sparse.issparse(X) or X.shape[1] <= min(_FEW_COLUMNS, X.shape[0]):
            return PCA(most, svd_solver="covariance_eigh")
        return PCA(most, svd_solver="randomized" if most < min(X.shape) / 5 else "full", random_state=0)

    def transform(self, X: Any) -> np.ndarray:
        """Return the rows' scaled components."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        axes = np.ascontiguousarray(self.components_.T)
        if sparse.issparse(X):
            return X @ axes - self.mean_ @ axes
        return in_blocks(lambda block: (block - self.mean_) @ axes, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
