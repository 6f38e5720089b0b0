"""The transductive k-nearest-neighbor confidence machine, as a scikit-learn classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from fewlabel.errors import FewlabelError
from fewlabel.methods.tcm.distances import METRICS
from fewlabel.methods.tcm.machine import ConfidenceMachine, PValues
from fewlabel.models.checks import check_number


class TransductiveKNNClassifier(ClassifierMixin, BaseEstimator):
    """Nearest neighbors with a p-value for every class (Ho and Wechsler's KNN-TCM).

    A row's strangeness α is the sum of its k nearest distances within its class, over the same sum to all other
    classes. A new row is added with each class in turn, every training row's α is updated, and
    p = #{α ≥ the new row's, itself included} / (n + 1). If the rows are exchangeable, as in a random sample, the true
    class has p ≤ ε with a chance of at most ε.

    Where a row has fewer than k neighbors, their mean stands in for the missing ones; with none, the sum is infinite.
    0/0 and ∞/∞ are 1.

    Parameters
    ----------
    n_neighbors : int, default=5
        The k above.
    metric : {"euclidean", "cosine", "manhattan", "precomputed"}, default="euclidean"
        With "precomputed", X holds distances to the training rows.
    smoothing : bool, default=False
        Count only a random share of the ties, which makes coverage exact instead of conservative. The share is drawn
        from the row's own values, so a row gets the same p-values alone or in a batch.
    random_state : int, RandomState or None, default=0
        Seeds the smoothing.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    strangeness_ : ndarray of shape (n_samples,)
        Each training row's α. The largest are the likeliest to be mislabeled.

    Examples
    --------
    >>> model = TransductiveKNNClassifier(n_neighbors=1).fit([[0], [1], [5], [6]], ["a", "a", "b", "b"])
    >>> model.predict_p([[0.5]])
    array([[0.8, 0.2]])
    """

    classes_: np.ndarray
    _machine: ConfidenceMachine

    def __init__(
        self, n_neighbors: int = 5, *, metric: str = "euclidean", smoothing: bool = False, random_state: Any = 0
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.smoothing = smoothing
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labeled rows, forgetting any earlier ones."""
        return self._learn(X, y, None, first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add labeled rows, and update the neighbor lists. The model is the one that `fit` on all rows would give.

        New classes may come at any time. `classes` declares some ahead of their rows: they get p-values, but are never
        predicted. With precomputed distances, X has a column for each earlier row and then for each of its own.
        """
        return self._learn(X, y, classes, first=not hasattr(self, "classes_"))

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the largest p-value. Ties go to the smaller strangeness."""
        return self._evaluate(X, lambda p_values: self.classes_[p_values.best()])

    def predict_or_reject(self, X: Any, min_credibility: float = 0.05) -> np.ndarray:
        """Return an object array of classes, with None for rows whose credibility is under `min_credibility`."""
        if not 0 <= min_credibility <= 1:
            raise FewlabelError(f"min_credibility must be from 0 to 1, not {min_credibility}.")
        codes = self._evaluate(
            X, lambda p_values: np.where(p_values.credibility() < min_credibility, -1, p_values.best())
        )
        return np.array([*self.classes_.tolist(), None], dtype=object)[codes]

    def predict_p(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) p-values. They are not probabilities, and do not sum to 1."""
        return self._evaluate(X, lambda p_values: p_values.p)

    def predict_set(self, X: Any, confidence_level: float = 0.95) -> np.ndarray:
        """Return a (rows, classes) mask of the classes whose p-value exceeds 1 − `confidence_level`."""
        if not 0 < confidence_level < 1:
            raise FewlabelError(f"confidence_level must lie between 0 and 1, not {confidence_level}.")
        return self._evaluate(X, lambda p_values: p_values.sets(confidence_level))

    def confidence(self, X: Any) -> np.ndarray:
        """Return 1 less the second largest p-value: how firmly the other classes are ruled out; 0 with one class."""
        return self._evaluate(X, PValues.confidence)

    def credibility(self, X: Any) -> np.ndarray:
        """Return the largest p-value. It is low for a row that resembles no class."""
        return self._evaluate(X, PValues.credibility)

    def closeness(self, X: Any) -> np.ndarray:
        """Return the gap between the two largest p-values. Rows near 0 are the ones worth labeling."""
        return self._evaluate(X, PValues.closeness)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags

    def _learn(self, X: Any, y: Any, classes: Any, first: bool) -> Self:
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        if self.metric not in METRICS:
            raise FewlabelError(f"metric must be one of {', '.join(METRICS)}, not {self.metric!r}.")
        if not first and (self.n_neighbors, self.metric) != (self._machine.k, self._machine.reference.metric):
            raise FewlabelError("n_neighbors or metric changed since the first rows; call fit to start again.")
        precomputed = self.metric == "precomputed"
        if precomputed and not first:
            X, y = check_X_y(X, y)
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr", reset=first)
        check_classification_targets(y)
        if precomputed:
            _check_distances(X, len(y) + (0 if first else len(self._machine.codes)))

        known = [y] if first else [y, self.classes_]
        merged = unique_labels(*known) if classes is None else unique_labels(*known, np.asarray(classes))
        if first:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1)) if self.smoothing else None
            self._machine = ConfidenceMachine(self.n_neighbors, self.metric, seed)
        else:
            self._machine.codes = np.searchsorted(merged, self.classes_)[self._machine.codes]
        self.classes_ = merged
        self.n_features_in_ = X.shape[1]
        self.strangeness_ = self._machine.add(X, np.searchsorted(merged, y), len(merged)).strangeness.copy()
        return self

    def _evaluate(self, X: Any, read: Callable[[PValues], np.ndarray]) -> np.ndarray:
        check_is_fitted(self, "classes_")
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        if self._machine.reference.metric == "precomputed":
            _check_distances(X, len(self._machine.codes))
        return self._machine.evaluate(X, read)


def _check_distances(X: Any, columns: int) -> None:
    if sparse.issparse(X):
        raise FewlabelError("Precomputed distances must be dense, not sparse: every one of them is needed.")
    if X.min() < 0:
        raise FewlabelError("Negative values in data: precomputed distances cannot be below 0.")
    if X.shape[1] != columns:
        raise FewlabelError(
            f"Precomputed distances need a column for each of {columns} training rows, not {X.shape[1]}."
        )
