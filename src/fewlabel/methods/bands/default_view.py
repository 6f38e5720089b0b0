"""The view of the features that self-training takes by default."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import row_norms

from fewlabel.methods.bands.components import PrincipalComponents
from fewlabel.methods.bands.polynomial import PolynomialClassifier

COMPONENTS = 30  # 496 terms. More gain little from a few labels, and the loop's cost grows with their fourth power.
_SAMPLE = 5000
_JUDGES = 500
_UNEVEN = 10  # Columns whose spreads differ by less than this factor are taken to share a unit.


class SafeView:
    """Up to 30 principal components, with far rows drawn in so that their squares cannot swamp a polynomial.

    Parameters
    ----------
    X : ndarray or CSR matrix
        All rows, labeled or not. A sample of them is used.
    standardize : bool
        Whether to divide each column by its standard deviation first.
    """

    def __init__(self, X: Any, standardize: bool = False) -> None:
        X = sample(X, _SAMPLE).astype(np.float64)
        scale = 1 / StandardScaler(with_mean=False).fit(X).scale_ if standardize else np.ones(X.shape[1])
        scaled = X @ sparse.diags_array(scale) if sparse.issparse(X) else X * scale
        # A reconstruction error is no guide here: a few bright directions can hide those that tell classes apart.
        self._components = PrincipalComponents(0, max_components=COMPONENTS).fit(scaled)
        # Folding the scale in spares `transform` a copy of its rows.
        self._components.mean_ /= scale
        self._components.components_ *= scale

    def transform(self, X: Any) -> np.ndarray:
        """Return the rows as seen in this view: none is longer than √2."""
        Z = self._components.transform(X)
        return Z * np.sqrt(2 / (1 + row_norms(Z, squared=True)))[:, None]


def undrawn(Z: np.ndarray) -> np.ndarray:
    """Return the components of rows in a `SafeView` as they were before far rows were drawn in."""
    return Z / np.sqrt(np.maximum(2 - row_norms(Z, squared=True), 1e-9))[:, None]


def candidate_views(X: Any) -> list[SafeView]:
    """Return the plain view of `X`, and the standardized one too if its columns differ much in spread."""
    spreads = np.sqrt(StandardScaler(with_mean=False).fit(sample(X, _SAMPLE)).var_)
    if spreads.max() <= _UNEVEN * spreads.min(initial=np.inf, where=spreads > 0):
        return [SafeView(X)]
    return [SafeView(X), SafeView(X, standardize=True)]


def best_view(views: list[SafeView], X: Any, codes: np.ndarray) -> SafeView:
    """Return the view in which these labeled rows predict one another best.

    Standardizing rescues a table of mixed units, but it blows up the noise in the dark corners of images.
    """
    X, codes = sample(X, _JUDGES), sample(codes, _JUDGES)
    classes = np.unique(codes)
    if len(views) == 1 or len(classes) < 2:
        return views[0]

    def loss(view: SafeView) -> float:
        outputs = PolynomialClassifier(alpha=1).held_out_outputs(view.transform(X), codes)
        return float(((outputs - (codes[:, None] == classes)) ** 2).sum())

    return min(views, key=loss)


def sample(X: Any, size: int) -> Any:
    """Return a fixed random choice of up to `size` rows."""
    return X if X.shape[0] <= size else X[np.sort(np.random.default_rng(0).choice(X.shape[0], size, replace=False))]
