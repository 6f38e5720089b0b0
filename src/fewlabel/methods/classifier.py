"""Any scikit-learn classifier as a method: it asks about small margins, varied within a batch."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances

from fewlabel.errors import FewlabelError
from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.classifier_rule import ClassifierRule
from fewlabel.methods.graph.numerics import balanced_folds, evenly_spaced
from fewlabel.methods.plain_conversion import plain_classifier
from fewlabel.methods.prior import PriorBlend


@dataclass(frozen=True)
class ClassifierSettings:
    """The tuned constants of a method around a scikit-learn classifier."""

    #: Folds of the cross-validation that calibrates confidence. More are closer to the real model, and each is a fit.
    n_folds: int = 4
    #: With fewer answers in some class, a refusal to fit is put down to that. Higher hides a real fault for longer.
    small_class: int = 50
    #: With this many answers in all, it no longer is. The same trade.
    enough_answers: int = 500
    #: Rows of least margin, for each question, among which a batch is spread. More are more varied, and less urgent.
    shortlist_per_pick: int = 10
    #: Rows from anywhere that join them, for each question. More find a missed cluster sooner, and waste answers.
    random_per_pick: int = 2
    #: The latest answers that picks keep away from, in linear time.
    max_avoided: int = 2000
    #: Log odds for each unit of a decision function. Higher is more confident until random answers correct it.
    decision_sharpness: float = 3


SETTINGS = ClassifierSettings()
_CHECKED_ROWS, _ROUNDING = 200, 1e-3
_TIED_SHARE = 0.05  # Rounding may settle a tie of two distances or votes the other way.


class ClassifierMethod(Method):
    """Fit a copy of `estimator` to the answered rows."""

    def __init__(self, pool: Pool, estimator: Any) -> None:
        super().__init__(pool)
        self.estimator = estimator

    def fit(self, evidence: Evidence) -> Fit:
        X, prior, estimator = self.pool.X, PriorBlend(evidence), _prepared(self.estimator, self.pool.seed)
        model = fit_classifier(estimator, X[evidence.rows], evidence.codes, evidence.n_classes)
        probabilities = prior.apply(model.probabilities(X), slice(None))
        confidence = probabilities.max(axis=1)
        margin = confidence - np.sort(probabilities, axis=1)[:, -2:][:, 0]
        return _ClassifierFit(probabilities.argmax(axis=1), confidence, margin, model, estimator, X, evidence, prior)


def _prepared(estimator: Any, seed: int) -> Any:
    """Return a copy in which every `random_state` that is None is the seed, and an SVM scores classes, not pairs."""
    parameters = estimator.get_params()
    seeds = {key: seed % 2**32 for key, value in parameters.items() if "random_state" in key and value is None}
    shapes = {key: "ovr" for key in parameters if key.endswith("decision_function_shape")}
    return clone(estimator).set_params(**seeds, **shapes)


@dataclass(frozen=True)
class _Probabilities:
    """Gives probabilities for any fitted classifier, whose classes are 0, 1, ..."""

    fitted: Any
    n_classes: int

    def predict_proba(self, X: Any) -> np.ndarray:
        if hasattr(self.fitted, "predict_proba"):
            return self.fitted.predict_proba(X)
        if hasattr(self.fitted, "decision_function"):
            scores = self.fitted.decision_function(X)
            scores = np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
            return softmax(SETTINGS.decision_sharpness * scores, axis=1)
        return np.eye(self.n_classes)[self.fitted.predict(X)]


def fit_classifier(estimator: Any, X: Any, codes: np.ndarray, n_classes: int) -> ClassifierRule:
    """Fit a copy of `estimator` to some rows' classes. While those are too few for it, their shares stand in."""
    answered_classes, y, counts = np.unique(codes, return_inverse=True, return_counts=True)
    fitted = DummyClassifier().fit(X, y) if len(codes) else None
    if len(counts) > 1:
        has_small_class = counts.min() < SETTINGS.small_class
        try:
            # Complaints about tiny classes are expected at the start of a job.
            with warnings.catch_warnings(action="ignore", category=Warning if has_small_class else ConvergenceWarning):
                trial = clone(estimator).fit(X, y)
                trial.predict(X[:1])  # A neighbors model objects to few rows only now.
            fitted = trial
        except (ValueError, np.linalg.LinAlgError) as error:
            if _is_lasting(error) or not has_small_class or len(codes) >= SETTINGS.enough_answers:
                raise FewlabelError(f"{type(estimator).__name__} cannot learn from these rows: {error}") from error
    classifier = None if fitted is None else _Probabilities(fitted, len(counts))
    return ClassifierRule(classifier, answered_classes, n_classes, len(codes))


def in_plain_arrays(rule: ClassifierRule, X: Any, codes: np.ndarray) -> ClassifierRule | None:
    """Return the rule that `fit_classifier` gave for these rows with no code of scikit-learn's in it, or None."""
    if rule.classifier is None:
        return None
    y = np.searchsorted(rule.answered_classes, codes)
    plain = plain_classifier(rule.classifier.fitted, X, y, SETTINGS.decision_sharpness)
    if plain is None:
        return None
    # A parameter or a version of scikit-learn that the plain form does not know of shows here.
    candidate, some = replace(rule, classifier=plain), X[evenly_spaced(X.shape[0], _CHECKED_ROWS)]
    between = 0.7 * some[:-1] + 0.3 * some[1:]
    differs = np.abs(candidate.probabilities(between) - rule.probabilities(between)).max(axis=1) > _ROUNDING
    return None if differs.sum() > _TIED_SHARE * len(differs) else candidate


def _is_lasting(error: Exception) -> bool:
    """Return whether scikit-learn refuses a parameter or the features' signs, which no further answer can change."""
    return isinstance(error, TypeError) or "Negative values in data" in str(error)


@dataclass(eq=False)
class _ClassifierFit(Fit):
    guess: np.ndarray
    confidence: np.ndarray
    margin: np.ndarray  #: Each row's largest probability less its second.
    model: ClassifierRule
    estimator: Any  #: Unfitted, for cross-validation.
    X: Any
    evidence: Evidence
    prior: PriorBlend

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw from the rows of least margin, and a few from anywhere so that a cluster without answers is found."""
        shuffled = rng.permutation(candidates)
        has_learned = self.model.classifier and not isinstance(self.model.classifier.fitted, DummyClassifier)
        closest = shuffled[np.argsort(self.margin[shuffled], kind="stable")] if has_learned else shuffled
        n_closest, n_random = SETTINGS.shortlist_per_pick * count, SETTINGS.random_per_pick * count
        shortlist = np.union1d(closest[:n_closest], shuffled[:n_random])
        asked = np.concatenate([self.evidence.rows[-SETTINGS.max_avoided :], pending])
        return shortlist[_draw_far_rows(self.X[shortlist], self.X[asked], count, rng)]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.prior.apply(self.model.probabilities(self.X[rows]), rows)

    def held_out(self) -> np.ndarray:
        rows, codes, n_classes = self.evidence.rows, self.evidence.codes, self.evidence.n_classes
        probabilities = np.empty((len(rows), n_classes))
        fold = balanced_folds(codes, SETTINGS.n_folds)
        for held in (fold == number for number in np.unique(fold)):
            model = fit_classifier(self.estimator, self.X[rows[~held]], codes[~held], n_classes)
            probabilities[held] = model.probabilities(self.X[rows[held]])
        return self.prior.apply(probabilities, rows)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.probabilities(X)

    def storable_rule(self) -> ClassifierRule | None:
        return in_plain_arrays(self.model, self.X[self.evidence.rows], self.evidence.codes)


def _draw_far_rows(X: Any, asked: Any, count: int, rng: np.random.Generator) -> list[int]:
    """Draw rows of X as k-means++ does: each in proportion to its squared distance from those asked about or drawn."""
    X = X.astype(np.float64)
    distance = np.full(X.shape[0], 1e100)
    if asked.shape[0]:
        distance = euclidean_distances(X, asked.astype(np.float64), squared=True).min(axis=1)
    picks: list[int] = []
    for _ in range(count):
        weights = distance + 1e-100
        weights[picks] = 0
        picks.append(rng.choice(len(weights), p=weights / weights.sum()))
        distance = np.minimum(distance, euclidean_distances(X, X[picks[-1:]], squared=True)[:, 0])
    return picks
