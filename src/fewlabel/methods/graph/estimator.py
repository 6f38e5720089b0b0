"""The default method's model as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fewlabel.features.views import array_views
from fewlabel.methods.base import Evidence, Pool
from fewlabel.methods.graph.method import GraphMethod
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.unlabeled import labeled_accuracy, split_labels
from fewlabel.models.checks import check_number


class GraphKernelClassifier(ClassifierMixin, BaseEstimator):
    """Semi-supervised kernel regression over the neighbor graph of all rows, labeled or not.

    Parameters
    ----------
    n_neighbors : int, default=12
        The rows that the graph joins each row to.
    learn_metric : bool, default=True
        Whether to learn, from the guessed labels, which directions matter.
    unlabeled : default=-1
        The value in `y` that marks a row without a label, as None and NaN do. With None, every row has a label.
    random_state : int, RandomState or None, default=0
        Seeds the samples that stand in for a large pool.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    transduction_ : ndarray of shape (rows,)
        Each training row's own label, or else its likeliest class.
    label_distributions_ : ndarray of shape (rows, classes)
        The model's class probabilities for the training rows.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, truth = make_moons(400, noise=0.05, random_state=0)
    >>> y = np.where(np.arange(400) < 10, truth, -1)
    >>> bool((GraphKernelClassifier().fit(X, y).transduction_ == truth).all())
    True
    """

    def __init__(
        self,
        n_neighbors: int = GraphSettings.n_neighbors,
        *,
        learn_metric: bool = True,
        unlabeled: Any = -1,
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.learn_metric = learn_metric
        self.unlabeled = unlabeled
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Build the graph of `X`, an array or a sparse matrix, and learn from the rows that have a label in `y`."""
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        X = self._checked(X, reset=True)
        y, rows, labels = split_labels(y, self.unlabeled)
        check_consistent_length(X, y)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        settings = GraphSettings(n_neighbors=int(self.n_neighbors), learn_metric=bool(self.learn_metric))
        pool = Pool(X, check_random_state(self.random_state).randint(2**31 - 1), views=tuple(array_views(X)))
        self._fit = GraphMethod(pool, settings).fit(
            Evidence(rows, codes, np.zeros(len(rows), bool), len(self.classes_))
        )
        self.model_ = self._fit.model
        self.label_distributions_ = _normalized(self.model_.probabilities(np.arange(len(y))))
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        self.transduction_[rows] = labels
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (rows, classes) probabilities. A row's values do not depend on the other rows."""
        X = self._checked(X)
        return _normalized(self._fit.predict(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def confidence_band(self, X: Any) -> np.ndarray:
        """Return the posterior standard deviation of each row's scores: wide where no label is near."""
        X = self._checked(X)
        return self.model_.band(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows that have a label."""
        return labeled_accuracy(self.predict(X), y, self.unlabeled, sample_weight)

    def _checked(self, X: Any, *, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _normalized(probabilities: np.ndarray) -> np.ndarray:
    """Return rows that sum to 1. With one class, the model keeps some chance back for one yet to be met."""
    return probabilities / probabilities.sum(axis=1, keepdims=True)
