"""The bands method: a self-trained polynomial classifier and SVR, and questions where they are unsure."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from fewlabel.methods.bands.default_view import DefaultView, best_view, candidate_views, sample_rows
from fewlabel.methods.bands.picking import pick_by_band, urgency
from fewlabel.methods.bands.polynomial import PolynomialClassifier
from fewlabel.methods.bands.rule import MeanOfPolynomials
from fewlabel.methods.bands.self_training import BandSelfTrainingClassifier
from fewlabel.methods.bands.settings import SETTINGS
from fewlabel.methods.bands.svr import SVRClassifier
from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.classifier_rule import ClassifierRule, over_all_classes
from fewlabel.methods.prior import PriorBlend

_BLOCK_ROWS = 16384


class BandsMethod(Method):
    """Self-train within confidence bands, and ask about rows where the members disagree or the band is wide."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._transformed: dict[DefaultView, np.ndarray] = {}

    @cached_property
    def _views(self) -> list[DefaultView]:
        return candidate_views(self.pool.X)

    def fit(self, evidence: Evidence) -> Fit:
        view = best_view(self._views, self.pool.X[evidence.rows], evidence.codes)
        if view not in self._transformed:
            self._transformed[view] = view.transform(self.pool.X)
        Z, prior = self._transformed[view], PriorBlend(evidence)
        model = _fit_model(Z, evidence, self.pool.seed)
        guess, confidence, margin = np.empty(len(Z), dtype=int), np.empty(len(Z)), np.empty(len(Z))
        for block in (slice(start, start + _BLOCK_ROWS) for start in range(0, len(Z), _BLOCK_ROWS)):
            probabilities = prior.apply(model.probabilities(model.scores(Z[block])), block)
            guess[block], confidence[block] = probabilities.argmax(axis=1), probabilities.max(axis=1)
            probabilities[np.arange(len(probabilities)), guess[block]] = 0
            margin[block] = confidence[block] - probabilities.max(axis=1)
        return _BandsFit(guess, confidence, margin, model, view, Z, evidence, prior)


@dataclass(frozen=True)
class _Model:
    """A self-trained classifier that gives probabilities over all classes, however few the answers."""

    classifier: BandSelfTrainingClassifier | None  #: None until two classes have answers.
    answered_classes: np.ndarray  #: The code of each column of the scores.
    n_classes: int
    held_out_scores: np.ndarray  #: Of the answered rows.
    sharpness: float

    def scores(self, Z: np.ndarray) -> np.ndarray:
        """Return the members' mean scores, near ±1, for the classes that have answers."""
        if self.classifier is None or not len(Z):
            return np.zeros((len(Z), len(self.answered_classes)))
        return self.classifier.member_scores(Z).mean(axis=0)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        own = softmax(self.sharpness * scores, axis=1) if len(self.answered_classes) else scores
        return over_all_classes(own, self.answered_classes, self.n_classes, len(self.held_out_scores))

    def members_disagree(self, Z: np.ndarray) -> np.ndarray | bool:
        if self.classifier is None:
            return False
        first, second = self.classifier.member_scores(Z).argmax(axis=2)
        return first != second


def _fit_model(Z: np.ndarray, evidence: Evidence, seed: int) -> _Model:
    classes, y = np.unique(evidence.codes, return_inverse=True)
    if len(classes) < 2:
        return _Model(None, classes, evidence.n_classes, np.zeros((len(y), len(classes))), 0.0)
    # A polynomial without self-training stands in, since leaving a row out of it has a closed form.
    held_out = 2 * PolynomialClassifier(alpha=SETTINGS.held_out_ridge).held_out_outputs(Z[evidence.rows], y) - 1
    return _Model(_self_train(Z, evidence, seed), classes, evidence.n_classes, held_out, _fit_sharpness(held_out, y))


def _self_train(Z: np.ndarray, evidence: Evidence, seed: int) -> BandSelfTrainingClassifier:
    """Self-train quickly: on a sample of the pool, in a few large cycles, with a rough SVR."""
    others = np.setdiff1d(sample_rows(np.arange(len(Z)), SETTINGS.job_rows), evidence.rows)
    ridge = SETTINGS.member_ridge
    classifier = BandSelfTrainingClassifier(
        (PolynomialClassifier(alpha=ridge), SVRClassifier(alpha=ridge, tol=SETTINGS.job_svr_tolerance)),
        view=None,
        max_share=SETTINGS.job_max_share,
        added_weight=SETTINGS.job_added_weight,
        batch_size=max(ceil(len(others) * SETTINGS.job_max_share / SETTINGS.job_cycles), SETTINGS.job_min_batch),
        max_iter=SETTINGS.job_cycles,
        random_state=seed % 2**32,
    )
    return classifier.fit(Z[np.r_[evidence.rows, others]], np.r_[evidence.codes, np.full(len(others), -1)])


def _fit_sharpness(scores: np.ndarray, y: np.ndarray) -> float:
    """Return the factor on `scores` whose softmax predicts the classes `y` best, with a log-normal prior."""
    usable = np.bincount(y)[y] > 1  # A class's only answer cannot be predicted by the others.
    scores, y = scores[usable], y[usable]

    def loss(log_factor: float) -> float:
        log_probabilities = log_softmax(SETTINGS.initial_sharpness * np.exp(log_factor) * scores, axis=1)
        return SETTINGS.sharpness_firmness * log_factor**2 - log_probabilities[np.arange(len(y)), y].sum()

    return SETTINGS.initial_sharpness * float(np.exp(minimize_scalar(loss, bounds=(-2, 2), options={"xatol": 0.01}).x))


@dataclass(eq=False)
class _BandsFit(Fit):
    guess: np.ndarray
    confidence: np.ndarray
    margin: np.ndarray  #: Each row's largest probability less its second.
    model: _Model
    view: DefaultView
    Z: np.ndarray  #: The pool in that view.
    evidence: Evidence
    prior: PriorBlend

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        shuffled, pending = rng.permutation(candidates), pending[-SETTINGS.shortlist :]
        closest = shuffled[np.argsort(self.margin[shuffled], kind="stable")[: SETTINGS.shortlist + count]]
        rows = np.r_[pending, rng.permutation(np.union1d(closest, shuffled[: SETTINGS.shortlist]))].astype(int)
        urgent = urgency(self.margin[rows], self.model.members_disagree(self.Z[rows]))
        return rows[pick_by_band(self.Z[rows], self.Z[self.evidence.rows], urgent, len(pending), count, rng)]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.prior.apply(self.model.probabilities(self.model.scores(self.Z[rows])), rows)

    def held_out(self) -> np.ndarray:
        return self.prior.apply(self.model.probabilities(self.model.held_out_scores), self.evidence.rows)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.probabilities(self.model.scores(self.view.transform(X)))

    def storable_rule(self) -> ClassifierRule | None:
        if (model := self.model).classifier is None:
            return None
        members = [member.polynomial() for member in model.classifier.members_]
        committee = MeanOfPolynomials(self.view, members, model.sharpness)
        return ClassifierRule(committee, model.answered_classes, model.n_classes, len(self.evidence.rows))

    def columns(self, names: list[Any]) -> dict[str, np.ndarray]:
        """Return the polynomial classifier's renormalized band, which needs answers of two classes."""
        if self.model.classifier is None:
            return {"band": np.full(len(self.Z), np.nan)}
        return {"band": self.model.classifier.members_[0].confidence_band(self.Z)}
