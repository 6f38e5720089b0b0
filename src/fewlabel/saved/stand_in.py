"""A storable classifier that learns a job's labels, where the job's own cannot be stored without code."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fewlabel.errors import FewlabelError
from fewlabel.loop.belief import Belief
from fewlabel.methods.classifier import fit_classifier, in_plain_arrays
from fewlabel.methods.classifier_rule import ClassifierRule
from fewlabel.methods.registry import named_classifier
from fewlabel.planning.calibration import Calibration, calibrate
from fewlabel.progress import progress

_MAX_ROWS = 10_000  # An SVM takes quadratic time.
_UNSEEN_SHARE = 0.2
_GOOD_ENOUGH = 0.995  # With this agreement, no further candidate is tried.
_CANDIDATES = ("logistic", "svm", "forest")  # From the smallest file to the largest.


@dataclass(frozen=True)
class StandIn:
    """A classifier, and how it does on the rows that it has not learned from."""

    rule: ClassifierRule
    calibration: Calibration
    unseen: np.ndarray  #: Those rows.
    agreement: float  #: The share of them to which it gives the job's label.


def fit_stand_in(belief: Belief) -> StandIn:
    """Return the candidate that best gives the job's labels: the answers, and the guesses for the other rows."""
    X, evidence = belief.pool.X, belief.evidence
    codes, sureness = belief.fit.guess.copy(), belief.calibration(belief.fit.confidence)
    codes[evidence.rows], sureness[evidence.rows] = evidence.codes, 1
    rows = np.random.default_rng(belief.pool.seed).permutation(len(codes))[:_MAX_ROWS]
    unseen, seen = np.split(rows, [int(np.ceil(_UNSEEN_SHARE * len(rows)))])
    best: StandIn | None = None
    for rule in _candidates(X[seen], codes[seen], evidence.n_classes):
        chances = rule.probabilities(X[unseen])
        agrees = chances.argmax(axis=1) == codes[unseen]
        if best is None or agrees.mean() > best.agreement:
            # Its chance of being right is the job's own chance for the class that it gives.
            right = np.where(agrees, sureness[unseen], (1 - sureness[unseen]) / max(evidence.n_classes - 1, 1))
            best = StandIn(rule, calibrate(chances.max(axis=1), right, assumed=True), unseen, float(agrees.mean()))
        if best.agreement >= _GOOD_ENOUGH:
            break
    if best is None:
        raise FewlabelError("The job's classifier cannot be stored without code, and no stand-in can learn its labels.")
    return best


def _candidates(X: Any, codes: np.ndarray, n_classes: int) -> Iterator[ClassifierRule]:
    with progress("Fitting a stand-in", len(_CANDIDATES)) as advance:
        for name in _CANDIDATES:
            estimator = named_classifier(name).set_params(random_state=0)
            if name == "logistic":
                estimator = make_pipeline(StandardScaler(with_mean=not sparse.issparse(X)), estimator)
            with warnings.catch_warnings(action="ignore"):  # The user has not chosen these classifiers.
                rule = in_plain_arrays(fit_classifier(estimator, X, codes, n_classes), X, codes)
            advance(1)
            if rule is not None:
                yield rule
