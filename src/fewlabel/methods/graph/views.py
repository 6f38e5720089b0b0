"""A linear kernel for each view of the rows, whose weight the answers set.

Unlike a kernel on distances, a sum of these lets one column or one word speak for all rows that share it.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fewlabel.features.views import View
from fewlabel.methods.base import Pool
from fewlabel.methods.graph.settings import GraphSettings

_SAMPLE_ROWS = 5000
_BLOCK_ROWS = 4096
_COMMON_SHARE = 0.03  # A term in more of the rows is quicker to multiply as a dense column ...
_DENSE_TERMS = 3000  # ... and so many such columns are held at most.


@dataclass(frozen=True)
class Content:
    """What some rows hold."""

    features: np.ndarray  #: (rows, features) With no columns where there are no views.
    terms: sparse.csr_array  #: (rows, terms) Their wording.

    def __len__(self) -> int:
        return self.terms.shape[0]

    def __getitem__(self, rows: np.ndarray | slice) -> Content:
        return Content(self.features[rows], self.terms[rows])


@dataclass(frozen=True)
class Views:
    """A map from features to *values*, such that each view's kernel is the product of its values or of its terms.

    The values are all features, clipped, and for each number whether it passes some of its quantiles. Each view's
    values are centered, and have a variance of 1 in all.
    """

    step_columns: np.ndarray  #: (steps,) The feature that each step looks at ...
    thresholds: np.ndarray  #: (steps,) ... and the value that it must pass.
    limits: np.ndarray  #: (2, features) Where features are clipped.
    center: np.ndarray  #: (values,)
    scale: np.ndarray  #: (values,)
    view_of_value: np.ndarray  #: (values,)
    view_of_term: np.ndarray  #: (terms,) The views of wording come last.
    variances: np.ndarray  #: (views of features,) Each one's variance among the features.
    initial_weights: np.ndarray  #: (views,) They sum to 1.
    plain_columns: np.ndarray  #: The features of numbers and categories.
    count_at_once: bool  #: Whether they count from the first answer on. See `heed`.

    @classmethod
    def of(cls, pool: Pool, settings: GraphSettings) -> Self:
        """Return a pool's views, measured on a sample of its rows. A lone embedding has nothing to weigh."""
        lone = [view.kind for view in pool.views] == ["embedding"] and not pool.wording.names
        views = pool.views if settings.use_views and not lone else ()
        wording = pool.wording.views if views else []
        rows = np.random.default_rng(pool.seed).permutation(pool.X.shape[0])[:_SAMPLE_ROWS]
        X = _dense(pool.X[np.sort(rows)]) if views else np.zeros((len(rows), 0), np.float32)
        numbers, view_of_feature = _columns_of(views, "number"), _owners(views)
        limits = np.array([[-np.inf], [np.inf]], np.float32).repeat(X.shape[1], axis=1)
        limits[:, numbers] = np.quantile(X[:, numbers], [settings.clipped_share, 1 - settings.clipped_share], axis=0)
        steps = [(column, value) for column in numbers for value in _thresholds(X[:, column], settings.n_steps)]
        step_columns, thresholds = np.array([one[0] for one in steps], int), np.array([one[1] for one in steps])
        values = _raw_values(X, limits, step_columns, thresholds)
        view_of_value = np.append(view_of_feature, view_of_feature[step_columns])
        # A number's straight line and its steps get half of its variance each.
        part = 2 * view_of_value + (np.arange(len(view_of_value)) >= X.shape[1])
        of_part = np.bincount(part, values.var(axis=0, dtype=np.float64), 2 * len(views)).reshape(-1, 2)
        divisor = (of_part * (of_part > 0).sum(axis=1, keepdims=True)).ravel()[part]
        scale = (divisor > 0) / np.sqrt(divisor + 1e-300)
        weights = np.sqrt(of_part[:, 0] + 1e-300)
        # The text columns' meanings are the last views of features.
        of_meanings = weights[len(views) - len(wording) // 2 :]
        weights = np.append(weights, np.outer(of_meanings, settings.initial_wording_weights))
        return cls(
            step_columns,
            thresholds,
            limits,
            values.mean(axis=0),
            scale.astype(np.float32),
            view_of_value,
            len(views) + _owners(wording),
            of_part[:, 0],
            weights / weights.sum(),
            np.append(numbers, _columns_of(views, "category")),
            _count_at_once(views, settings),
        )

    def __len__(self) -> int:
        return len(self.initial_weights)

    def heed(self, n_answers: int, settings: GraphSettings) -> float:
        """Return how far the views' kernels and the second opinions count after so many answers, from 0 to 1."""
        if self.count_at_once:
            return 1.0
        count = max(n_answers - (0 if len(self.view_of_term) else settings.answers_before_views), 0.01)
        return count**2 / (count**2 + settings.answers_to_heed**2)

    def content(self, X: Any, terms: sparse.csr_array) -> Content:
        """Return what these views need of some rows' features and terms."""
        return Content(_dense(X), terms) if len(self) else Content(np.zeros((X.shape[0], 0), np.float32), terms[:, :0])

    def values(self, content: Content) -> np.ndarray:
        """Return the rows' (rows, values) values."""
        values = _raw_values(content.features, self.limits, self.step_columns, self.thresholds)
        values -= self.center
        values *= self.scale
        return values

    def wording_grams(self, content: Content) -> list[np.ndarray]:
        """Return each view of wording's kernel among the rows."""
        blocks = (content.terms[:, self.view_of_term == view] for view in range(len(self.variances), len(self)))
        return [_products(block, block) for block in blocks]

    def kernel(self, weights: np.ndarray, first: Content, second: Content) -> np.ndarray:
        """Return the weighted sum of the views' kernels between two sets of rows."""
        kernel = self.values(first) @ (self.values(second) * weights[self.view_of_value]).T
        if len(self.view_of_term):
            kernel += _products(first.terms, sparse.csr_array(second.terms * weights[self.view_of_term]))
        return kernel

    def slopes(self, weights: np.ndarray, answered: Content, dual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes of values and of terms with which `times` gives ``kernel(weights, ·, answered) @ dual``."""
        of_values, of_terms = self.values(answered).T @ dual, answered.terms.T @ dual
        return weights[self.view_of_value, None] * of_values, weights[self.view_of_term, None] * of_terms

    def times(self, content: Content, slopes: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """Return the rows' (rows, classes) scores under some `slopes`."""
        blocks = (content[start : start + _BLOCK_ROWS] for start in range(0, len(content) or 1, _BLOCK_ROWS))
        of_values = slopes[0].astype(np.float64)  # In single precision, a row's rounding depends on its place.
        scores = [self.values(block) @ of_values + block.terms @ slopes[1] for block in blocks]
        return np.concatenate(scores, dtype=np.float32)


def _count_at_once(views: tuple[View, ...], settings: GraphSettings) -> bool:
    """Say whether these are the views of a plain table in which one column may well tell more than any distance.

    Distances mean little across categories or unlike units, and a few answers can single out one of a few columns.
    """
    has_category = any(view.kind == "category" for view in views)
    return all(view.own_unit for view in views) and (has_category or len(views) <= settings.few_columns)


def _dense(X: Any) -> np.ndarray:
    """Return features as an array. A sparse matrix that has views is narrow."""
    return X.toarray() if sparse.issparse(X) else X


def _owners(views: Any) -> np.ndarray:
    """Return for each column the position of its view."""
    return np.arange(len(views)).repeat([view.stop - view.start for view in views]) if views else np.zeros(0, int)


def _columns_of(views: tuple[View, ...], kind: str) -> np.ndarray:
    return np.array([column for view in views if view.kind == kind for column in range(view.start, view.stop)], int)


def _thresholds(column: np.ndarray, count: int) -> np.ndarray:
    """Return quantiles of the values and of the distinct values, so that a column of mostly zeros has some too."""
    levels = np.linspace(0, 1, count + 2)[1:-1]
    found = [np.quantile(column, levels, method="lower"), np.quantile(np.unique(column), levels[1::2], method="lower")]
    return np.setdiff1d(np.concatenate(found), column.max())


def _raw_values(X: np.ndarray, limits: np.ndarray, step_columns: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return np.hstack([X.clip(*limits), X[:, step_columns] > thresholds], dtype=np.float32)


def _products(first: sparse.csr_array, second: sparse.csr_array) -> np.ndarray:
    """Return ``first @ second.T`` as an array."""
    uses = np.bincount(second.indices, minlength=second.shape[1])
    n_common = min(_DENSE_TERMS, int(np.sum(uses > max(1, _COMMON_SHARE * second.shape[0]))))
    common, rare = np.split(np.argsort(-uses, kind="stable"), [n_common])
    return first[:, common].toarray() @ second[:, common].toarray().T + (first[:, rare] @ second[:, rare].T).toarray()
