"""Any scikit-learn classifier as a method: it asks about small margins, varied within a batch."""

import warnings
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances

from fewlabel.errors import FewlabelError
from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.prior import Prior

FOLDS = 4
ENOUGH = 50  # With fewer answers than this in any class, a refusal to fit is put down to that.
SHORTLIST = 10  # Candidates per question among which a batch is spread.


class ClassifierMethod(Method):
    """Fit a copy of `estimator` to the answered rows."""

    def __init__(self, pool: Pool, estimator: Any) -> None:
        super().__init__(pool)
        unseeded = [key for key, value in estimator.get_params().items() if "random_state" in key and value is None]
        self._estimator = clone(estimator).set_params(**dict.fromkeys(unseeded, pool.seed % 2**32))

    def fit(self, evidence: Evidence) -> Fit:
        return _ClassifierFit(self._estimator, self.pool.X, evidence)


class _Model:
    """A fitted classifier that gives probabilities over all classes, however few the answers."""

    def __init__(self, estimator: Any, X: Any, codes: np.ndarray, n_classes: int) -> None:
        self._n_classes, self._n_answers = n_classes, len(codes)
        self._present, dense, counts = np.unique(codes, return_inverse=True, return_counts=True)
        self._fitted = DummyClassifier().fit(X, dense) if len(codes) else None
        self.trained = False
        if len(counts) < 2:
            return
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                if counts.min() < ENOUGH:  # Complaints about tiny classes are expected at the start of a job.
                    warnings.simplefilter("ignore")
                fitted = clone(estimator).fit(X, dense)
                fitted.predict(X[:1])  # A neighbors model objects to few rows only now.
        except (ValueError, np.linalg.LinAlgError) as error:
            if _is_lasting(error) or counts.min() >= ENOUGH or len(codes) >= 10 * ENOUGH:
                raise FewlabelError(f"{type(estimator).__name__} cannot learn from these rows: {error}") from error
        else:
            self._fitted, self.trained = fitted, True

    def probabilities(self, X: Any) -> np.ndarray:
        chances = np.zeros((X.shape[0], max(self._n_classes, 1)))
        if self._fitted is None:
            return chances + 1 / chances.shape[1]
        with np.errstate(all="ignore"):
            if hasattr(self._fitted, "predict_proba"):
                known = self._fitted.predict_proba(X)
            elif hasattr(self._fitted, "decision_function"):
                scores = self._fitted.decision_function(X)
                known = softmax(np.column_stack([-scores, scores]) * 1.5 if scores.ndim == 1 else 3 * scores, axis=1)
            else:
                known = np.eye(len(self._present))[self._fitted.predict(X)]
        chances[:, self._present] = np.nan_to_num(known, nan=1 / len(self._present))
        doubt = 1 / (self._n_answers + 2)  # Few answers prove nothing, whatever the classifier says.
        return (1 - doubt) * chances + doubt / chances.shape[1]


def _is_lasting(error: Exception) -> bool:
    """Return whether scikit-learn refuses a parameter or the features' signs, which no further answer can change."""
    return isinstance(error, TypeError) or "Negative values in data" in str(error)


class _ClassifierFit(Fit):
    def __init__(self, estimator: Any, X: Any, evidence: Evidence) -> None:
        self._estimator, self._X, self._evidence, self._prior = estimator, X, evidence, Prior(evidence)
        self._model = _Model(estimator, X[evidence.rows], evidence.codes, evidence.n_classes)
        chances = self.probabilities(np.arange(X.shape[0]))
        self.guess, self.confidence = chances.argmax(axis=1), chances.max(axis=1)
        self._margin = self.confidence - np.sort(chances, axis=1)[:, -2:][:, 0]

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw from the smallest margins, each row in proportion to its squared distance from those asked about.

        A few rows from anywhere join the shortlist, so that a cluster without answers is found.
        """
        shuffled = rng.permutation(candidates)
        closest = shuffled[np.argsort(self._margin[shuffled], kind="stable")] if self._model.trained else shuffled
        shortlist = np.union1d(closest[: SHORTLIST * count], shuffled[: 2 * count])
        X, asked = self._X[shortlist].astype(np.float64), np.concatenate([self._evidence.rows[-2000:], pending])
        distance = np.full(len(shortlist), 1e100)
        if len(asked):
            distance = euclidean_distances(X, self._X[asked].astype(np.float64), squared=True).min(axis=1)
        taken = np.zeros(len(shortlist), dtype=bool)
        picks = []
        for _ in range(count):
            weights = np.where(taken, 0, distance + 1e-100)
            picks.append(rng.choice(len(shortlist), p=weights / weights.sum()))
            taken[picks[-1]] = True
            distance = np.minimum(distance, euclidean_distances(X, X[picks[-1:]], squared=True)[:, 0])
        return shortlist[picks]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self._prior.mix(self._model.probabilities(self._X[rows]), rows)

    def held_out(self) -> np.ndarray:
        rows, codes, n_classes = self._evidence.rows, self._evidence.codes, self._evidence.n_classes
        chances = np.empty((len(rows), n_classes))
        fold = np.argsort(np.argsort(codes, kind="stable")) % FOLDS
        for held in (fold == number for number in np.unique(fold)):
            model = _Model(self._estimator, self._X[rows[~held]], codes[~held], n_classes)
            chances[held] = model.probabilities(self._X[rows[held]])
        return chances

    def predict(self, X: Any) -> np.ndarray:
        return self._model.probabilities(X)
