"""Second opinions on the regression: a logistic regression on the views, and a forest on numbers and categories."""

from typing import Any, Self

import numpy as np

from fewlabel.methods.graph.logistic import fit_logistic
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.views import Content, Views


class Opinions:
    """Both models. Each gives log odds, which are all 0 where it has nothing to learn from.

    Attributes
    ----------
    active_ : ndarray of shape (2,)
        Whether each has learned.
    held_out_ : ndarray of shape (2, answers, classes)
        The log odds of the answered rows, each from models that have not seen it.
    slopes_, intercepts_, forest_
        The logistic regression and the forest; None for one that has not learned.
    """

    def __init__(self, views: Views, settings: GraphSettings) -> None:
        self.views, self.settings = views, settings

    def fit(self, answered: Content, one_hot: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> Self:
        """Learn from (answers, classes) answers, with these `weights` of the views and these prior log odds."""
        views, settings, self.n_classes_ = self.views, self.settings, one_hot.shape[1]
        enough = np.count_nonzero(one_hot.any(axis=0)) > 1
        has_logistic = len(views) > 0 and settings.logistic_variance > 0
        has_forest = len(views.plain_columns) > 0 and settings.n_trees > 0
        self.active_ = enough & np.array([has_logistic, has_forest])
        self.held_out_ = np.zeros((2, *one_hot.shape), np.float32)
        self.slopes_: Any = None
        self.intercepts_: Any = None
        self.forest_: Any = None
        if self.active_[0]:
            weights = settings.logistic_variance * np.float32(np.log2(self.n_classes_)) * weights / weights.sum()
            dual, self.held_out_[0] = fit_logistic(views.kernel(weights, answered, answered) + 1, one_hot, offsets)
            self.slopes_, self.intercepts_ = views.slopes(weights, answered, dual), dual.sum(axis=0)
        if self.active_[1]:
            from fewlabel.methods.graph.forest import Forest  # Numba is slow to import.

            X = answered.features[:, views.plain_columns]
            self.forest_ = Forest.grow(X, one_hot.argmax(axis=1), self.n_classes_, settings.n_trees)
            self.held_out_[1] = self._log_votes(X, self.forest_.unseen)
        return self

    def log_odds(self, content: Content) -> np.ndarray:
        """Return both models' (2, rows, classes) log odds, without the prior's."""
        log_odds = np.zeros((2, len(content), self.n_classes_), np.float32)
        if self.active_[0]:
            log_odds[0] = self.views.times(content, self.slopes_) + self.intercepts_
        if self.active_[1]:
            log_odds[1] = self._log_votes(content.features[:, self.views.plain_columns])
        return log_odds

    def with_prior(self, log_odds: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Add the part of the prior's (rows, classes) `mean` to the logistic regression's log odds, in place."""
        log_odds[0] += self.settings.logistic_prior_gain * mean
        return log_odds

    def _log_votes(self, X: np.ndarray, voters: np.ndarray | None = None) -> np.ndarray:
        return np.log(self.forest_.votes(X, voters) + self.settings.min_tree_vote / self.n_classes_)
