"""The *view* that self-training takes by default: the transformation of the features that its members see."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import row_norms

from fewlabel.methods.bands.components import PrincipalComponents
from fewlabel.methods.bands.polynomial import PolynomialClassifier
from fewlabel.methods.bands.settings import SETTINGS


@dataclass(frozen=True, eq=False)
class DefaultView:
    """A few principal components, with far rows pulled in so that their squares cannot swamp a polynomial."""

    components: PrincipalComponents

    def transform(self, X: Any) -> np.ndarray:
        """Return z √(2 / (1 + |z|²)) for each row's components z. None is longer than √2."""
        Z = self.components.transform(X)
        return Z * np.sqrt(2 / (1 + row_norms(Z, squared=True)))[:, None]


def unbounded(Z: np.ndarray) -> np.ndarray:
    """Return rows in a `DefaultView` as they were before far rows were pulled in."""
    return Z / np.sqrt(np.maximum(2 - row_norms(Z, squared=True), 1e-9))[:, None]


def fit_view(X: Any, *, standardize: bool) -> DefaultView:
    """Return the view of an array or a CSR matrix. With `standardize`, each column is first divided by its spread."""
    X = sample_rows(X, SETTINGS.view_rows).astype(np.float64)
    scale = 1 / StandardScaler(with_mean=False).fit(X).scale_ if standardize else np.ones(X.shape[1])
    scaled = X @ sparse.diags_array(scale) if sparse.issparse(X) else X * scale
    # A reconstruction error is no guide here: a few bright directions can hide those that tell classes apart.
    components = PrincipalComponents(0, max_components=SETTINGS.n_components).fit(scaled)
    # Folding the scale in spares `transform` a copy of its rows.
    components.mean_ /= scale
    components.components_ *= scale
    return DefaultView(components)


def candidate_views(X: Any) -> list[DefaultView]:
    """Return the plain view of `X`, and the standardized one too if its columns differ much in spread."""
    spreads = np.sqrt(StandardScaler(with_mean=False).fit(sample_rows(X, SETTINGS.view_rows)).var_)
    if spreads.max() <= SETTINGS.max_spread_ratio * spreads.min(initial=np.inf, where=spreads > 0):
        return [fit_view(X, standardize=False)]
    return [fit_view(X, standardize=False), fit_view(X, standardize=True)]


def best_view(views: list[DefaultView], X: Any, codes: np.ndarray) -> DefaultView:
    """Return the view in which these labeled rows predict one another best.

    Standardizing rescues a table of mixed units, but it blows up the noise in the dark corners of images.
    """
    X, codes = sample_rows(X, SETTINGS.view_labels), sample_rows(codes, SETTINGS.view_labels)
    classes = np.unique(codes)
    if len(views) == 1 or len(classes) < 2:
        return views[0]

    def loss(view: DefaultView) -> float:
        outputs = PolynomialClassifier(alpha=1).held_out_outputs(view.transform(X), codes)
        return float(((outputs - (codes[:, None] == classes)) ** 2).sum())

    return min(views, key=loss)


def sample_rows(X: Any, size: int) -> Any:
    """Return a fixed random choice of up to `size` rows."""
    return X if X.shape[0] <= size else X[np.sort(np.random.default_rng(0).choice(X.shape[0], size, replace=False))]
