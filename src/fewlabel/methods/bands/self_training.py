"""Self-training within confidence bands (Cui et al.)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from math import ceil
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fewlabel.errors import FewlabelError
from fewlabel.methods.bands.committee import Committee
from fewlabel.methods.bands.default_view import best_view, candidate_views
from fewlabel.methods.bands.polynomial import PolynomialClassifier
from fewlabel.methods.bands.quota import Quota, fit_quota
from fewlabel.methods.bands.settings import SETTINGS
from fewlabel.methods.bands.svr import SVRClassifier
from fewlabel.methods.unlabeled import labeled_accuracy, split_labels
from fewlabel.models.band_classifier import encode_classes, per_class
from fewlabel.models.checks import check_number
from fewlabel.progress import progress

_DEFAULT_MEMBERS = (
    PolynomialClassifier(alpha=SETTINGS.member_ridge),
    SVRClassifier(C=SETTINGS.svr_cost, alpha=SETTINGS.member_ridge, tol=SETTINGS.svr_tolerance),
)
_MAX_SCAN_ROWS = 2048


@dataclass(frozen=True)
class Cycle:
    """One training of the members. The first is on the given labels alone."""

    n_rows: int  #: The size of the training set.
    n_added: int  #: How many of those rows came in with this cycle.
    n_scored: int  #: The candidates that were looked at to find them.
    n_parameters: tuple[int | None, ...]  #: Of each member; for an SVR, its support vectors.


class BandSelfTrainingClassifier(ClassifierMixin, BaseEstimator):
    """Label the unlabeled rows on which several classifiers agree, each within its confidence band, and retrain.

    The defaults add guards to the loop of Cui et al. For the loop as published, pass::

        members=[PolynomialClassifier(alpha=0), SVRClassifier(alpha=0)], view=PrincipalComponents(0.3),
        fit_views_on="labeled", window=(0.9, 3), max_share=None, added_weight=1, max_iter=None

    Parameters
    ----------
    members : list of classifiers, optional
        Each needs `decision_function`, near ±1, and `confidence_band`. A pipeline that ends in such a classifier has
        its earlier steps as its own view. By default, ``PolynomialClassifier(alpha=0.03)`` and
        ``SVRClassifier(C=4, alpha=0.03, tol=0.1)``. These two kinds keep the `gamma_` of their first fit.
    view : "auto", transformer or None, default="auto"
        What the other members see. ``"auto"`` takes up to 30 principal components of all rows, of the standardized
        columns if the labels favor that. None leaves the features as they are. Views are fitted once.
    fit_views_on : {"all", "labeled"}, default="all"
        The rows that transformers are fitted to. With ``"labeled"`` they are given the labels too.
    window : (float, float), default=(0.5, 5.0)
        The range in which each member's renormalized band must lie. ``(0, inf)`` leaves agreement as the only test.
    max_share : float or None, default=0.75
        The most that is added, as a share of the unlabeled rows. It is split among the classes by their estimated
        sizes, and each class takes its clearest rows. With None, any eligible row is taken.
    added_weight : float, default=0.05
        The `sample_weight` of an added row, for members that take one. A given label has 1.
    batch_size : int, default=100
        The rows added between two trainings.
    max_iter : int or None, default=100
        The most batches.
    unlabeled : object, default=-1
        The value of `y` on rows without a label; None and NaN count too. If None, every row has a label.
    random_state : int, RandomState or None, default=0
        Seeds the order in which rows are tested.

    Attributes
    ----------
    classes_ : ndarray
    transduction_ : ndarray of shape (rows,)
        The labels of the last training. Rows that were never added keep their marker.
    labeled_iter_ : ndarray of shape (rows,)
        The batch in which each row was added: 0 for a given label, -1 for never.
    termination_condition_ : {"no_change", "max_iter", "all_labeled"}
        ``"no_change"`` means that it stopped by itself, as it ran out of rows that it could accept.
    history_ : list of Cycle
    n_iter_ : int
        The number of trainings.
    members_ : list
        The fitted classifiers. Their classes are positions in `classes_`.
    views_ : list
        Each member's fitted view, or None.
    """

    def __init__(
        self,
        members: Sequence[Any] | None = None,
        *,
        view: Any = "auto",
        fit_views_on: str = "all",
        window: tuple[float, float] = (0.5, 5.0),
        max_share: float | None = 0.75,
        added_weight: float = 0.05,
        batch_size: int = 100,
        max_iter: int | None = 100,
        unlabeled: Any = -1,
        random_state: Any = 0,
    ) -> None:
        self.members = members
        self.view = view
        self.fit_views_on = fit_views_on
        self.window = window
        self.max_share = max_share
        self.added_weight = added_weight
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.unlabeled = unlabeled
        self.random_state = random_state

    def fit(self, X: Any, y: Any, monitor: Callable[[Self], object] | None = None) -> Self:
        """Learn from the labeled rows, then from the rows that the members can label.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
        y : array-like of shape (rows,)
        monitor : callable, optional
            Called with this classifier after each cycle, when it can already predict.
        """
        self._check_parameters()
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32])
        y, rows, labels = split_labels(y, self.unlabeled)
        check_consistent_length(X, y)
        self.classes_, codes = encode_classes(labels)
        committee = Committee(*self._fit_views(X, rows, codes)).fit(rows, codes)
        self.labeled_iter_, self.transduction_ = np.full(len(y), -1), np.array(y)
        self.labeled_iter_[rows] = 0
        self.history_: list[Cycle] = []
        with progress("Self-training") as advance:
            for added, scored in self._cycles(committee):
                sizes = tuple(getattr(member, "n_parameters_", None) for member in self.members_)
                self.history_.append(Cycle(len(committee.rows), added, scored, sizes))
                self.n_iter_ = len(self.history_)
                advance(added)
                if monitor is not None:
                    monitor(self)
        committee.finish()
        return self

    def _cycles(self, committee: Committee) -> Iterator[tuple[int, int]]:
        """Run the loop. After each training, yield how many rows were added and how many were scored."""
        yield len(committee.rows), 0
        rng, quota = check_random_state(self.random_state), None
        candidates = np.flatnonzero(self.labeled_iter_ < 0)
        for cycle in count(1):
            if not len(candidates) or cycle - 1 == self.max_iter:
                self.termination_condition_ = "max_iter" if len(candidates) else "all_labeled"
                return
            if cycle == 1 and self.max_share is not None:
                quota = fit_quota(committee.views[0], committee.rows, committee.codes, self.max_share * len(candidates))
            rows, codes, scored = self._next_batch(committee, rng.permutation(candidates), quota)
            if len(rows):
                self.labeled_iter_[rows], self.transduction_[rows] = cycle, self.classes_[codes]
                committee.add(rows, codes, self.added_weight)
                yield len(rows), scored
            # Once a class is full, dribbling in the last rows of the others would only cost time.
            ran_out = len(rows) < self.batch_size and scored == len(candidates)
            if not len(rows) or (ran_out and quota is not None and quota.full.any()):
                self.termination_condition_ = "no_change"
                return
            candidates = np.flatnonzero(self.labeled_iter_ < 0)

    def _check_parameters(self) -> None:
        check_number("batch_size", self.batch_size, 1, whole=True)
        if self.max_share is not None and not 0 < self.max_share <= 1:
            raise FewlabelError(f"max_share must be above 0 and at most 1, or None, not {self.max_share!r}.")
        check_number("added_weight", self.added_weight, 0, above=True)
        if self.max_iter is not None:
            check_number("max_iter", self.max_iter, 0, whole=True)
        if np.shape(self.window) != (2,) or not 0 <= self.window[0] <= self.window[1]:
            raise FewlabelError(f"window must be (narrowest, widest), from 0 up, not {self.window!r}.")
        if self.fit_views_on not in ("all", "labeled"):
            raise FewlabelError(f"fit_views_on must be 'all' or 'labeled', not {self.fit_views_on!r}.")
        if self.view not in ("auto", None) and not hasattr(self.view, "transform"):
            raise FewlabelError(f"view must be 'auto', None or a transformer, not {self.view!r}.")
        if self.members is not None and not len(self.members):
            raise FewlabelError("members is empty; at least one classifier is needed.")

    def _fit_views(self, X: Any, rows: np.ndarray, codes: np.ndarray) -> tuple[list[Any], list[Any]]:
        """Fit the views, and return the unfitted members with what each sees of `X`."""

        def fitted(view: Any) -> Any:
            if view == "auto":
                return best_view(candidate_views(X), X[rows], codes)
            if view is None:
                return None
            return clone(view).fit(X) if self.fit_views_on == "all" else clone(view).fit(X[rows], codes)

        members = self.members or _DEFAULT_MEMBERS
        self.members_ = [clone(member[-1] if isinstance(member, Pipeline) else member) for member in members]
        for member in self.members_:
            if not (hasattr(member, "decision_function") and hasattr(member, "confidence_band")):
                raise FewlabelError(f"{type(member).__name__} lacks decision_function or confidence_band.")
        own = [isinstance(member, Pipeline) and len(member) > 1 for member in members]
        common = None if all(own) else fitted(self.view)
        self.views_ = [fitted(member[:-1]) if has else common for member, has in zip(members, own, strict=True)]
        return self.members_, self._in_views(X)

    def _in_views(self, X: Any) -> list[Any]:
        """Return `X` in each member's view. Members with one view get one and the same matrix."""
        transformed = {}
        for view in self.views_:
            if id(view) not in transformed:
                features = X if view is None else view.transform(X)
                transformed[id(view)] = check_array(features, accept_sparse="csr", dtype=np.float64)
        return [transformed[id(view)] for view in self.views_]

    def _next_batch(
        self, committee: Committee, candidates: np.ndarray, quota: Quota | None
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Return rows to add and their codes, and how many of the `candidates` had to be scored to find them."""
        wanted = self.batch_size if quota is None else ceil(self.batch_size / quota.kept_share)
        closed = np.zeros(len(self.classes_), dtype=bool) if quota is None else quota.full
        parts, found, scored = [], 0, 0
        while found < wanted and scored < len(candidates):
            expected = (wanted - found) * (scored + 1) / (found + 1)
            block = candidates[scored : scored + min(int(1.1 * expected) + 16, _MAX_SCAN_ROWS)]
            parts.append(committee.eligible(block, (self.window[0], self.window[1]), closed))
            found, scored = found + len(parts[-1][0]), scored + len(block)
        rows, codes, rads = (np.concatenate(column)[:wanted] for column in zip(*parts, strict=True))
        chosen = slice(None) if quota is None else quota.take(codes, rads, self.batch_size)
        return rows[chosen], codes[chosen], scored

    def member_scores(self, X: Any) -> np.ndarray:
        """Return each member's score for each class, of shape (members, rows, classes)."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=False)
        pairs = zip(self.members_, self._in_views(X), strict=True)
        return np.array([per_class(member.decision_function(features)) for member, features in pairs])

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the members' mean scores: (rows, classes), or with two classes (rows,), that of the second."""
        scores = self.member_scores(X).mean(axis=0)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest mean score."""
        best = self.member_scores(X).mean(axis=0).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows that have a label."""
        return labeled_accuracy(self.predict(X), y, self.unlabeled, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
