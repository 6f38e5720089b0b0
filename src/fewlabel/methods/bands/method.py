"""The bands method: a self-trained polynomial classifier and SVR, and questions where they are unsure."""

from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.utils.extmath import row_norms

from fewlabel.methods.bands.default_view import SafeView, best_view, candidate_views, sample, undrawn
from fewlabel.methods.bands.polynomial import PolynomialClassifier
from fewlabel.methods.bands.polynomial_terms import Kernel, Monomials
from fewlabel.methods.bands.self_training import BandSelfTrainingClassifier
from fewlabel.methods.bands.svr import SVRClassifier
from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.prior import Prior
from fewlabel.models.band import Band
from fewlabel.models.band_classifier import in_blocks

# A fit comes between two questions, so it self-trains on a sample, in a few large cycles, with a rough SVR.
_SAMPLE = 4000
_SHARE = 0.5
_CYCLES = 5
_MEMBERS = (PolynomialClassifier(alpha=0.03), SVRClassifier(alpha=0.03, tol=0.15))
_SHORTLIST = 1000
_EXPLORE = 5  # every fifth question goes to a far row, as the members can be sure about a cluster that nobody has seen
_USUAL_SHARPNESS = 3.0
_BLOCK = 16384


class BandsMethod(Method):
    """Self-train within confidence bands, and ask about rows where the members disagree or the band is wide."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._seen: dict[SafeView, np.ndarray] = {}

    @cached_property
    def _views(self) -> list[SafeView]:
        return candidate_views(self.pool.X)

    def fit(self, evidence: Evidence) -> Fit:
        view = best_view(self._views, self.pool.X[evidence.rows], evidence.codes)
        if view not in self._seen:
            self._seen[view] = view.transform(self.pool.X)
        return _BandsFit(view, self._seen[view], evidence, self.pool.seed)


class _BandsFit(Fit):
    def __init__(self, view: SafeView, Z: np.ndarray, evidence: Evidence, seed: int) -> None:
        self._view, self._Z, self._evidence, self._prior = view, Z, evidence, Prior(evidence)
        self._present, codes = np.unique(evidence.codes, return_inverse=True)
        self._model: BandSelfTrainingClassifier | None = None
        self._held_out, self._sharpness = np.zeros((len(codes), len(self._present))), 0.0
        if len(self._present) > 1:
            self._model = self._self_train(seed)
            self._held_out = 2 * PolynomialClassifier(alpha=0.5).held_out_outputs(Z[evidence.rows], codes) - 1
            self._sharpness = _sharpness(self._held_out, codes)
        self.guess, self.confidence, self._margin = np.empty(len(Z), dtype=int), np.empty(len(Z)), np.empty(len(Z))
        for start in range(0, len(Z), _BLOCK):
            block = np.arange(start, min(start + _BLOCK, len(Z)))
            chances = self.probabilities(block)
            self.guess[block], self.confidence[block] = chances.argmax(axis=1), chances.max(axis=1)
            chances[block - start, self.guess[block]] = 0
            self._margin[block] = self.confidence[block] - chances.max(axis=1)

    def _self_train(self, seed: int) -> BandSelfTrainingClassifier:
        answered, codes = self._evidence.rows, self._evidence.codes
        others = np.setdiff1d(sample(np.arange(len(self._Z)), _SAMPLE), answered)
        model = BandSelfTrainingClassifier(
            _MEMBERS,
            view=None,
            max_share=_SHARE,
            added_weight=0.1,
            batch_size=max(ceil(len(others) * _SHARE / _CYCLES), 20),
            max_iter=_CYCLES,
            random_state=seed % 2**32,
        )
        return model.fit(self._Z[np.r_[answered, others]], np.r_[codes, np.full(len(others), -1)])

    def _scores(self, Z: np.ndarray) -> np.ndarray:
        if self._model is None or not len(Z):
            return np.zeros((len(Z), len(self._present)))
        return self._model.member_scores(Z).mean(axis=0)

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        size = max(self._evidence.n_classes, 1)
        if not len(self._present):
            return np.full((len(scores), size), 1 / size)
        doubt = 1 / (len(self._evidence.rows) + 2)  # few answers prove nothing, and a class may still be missing
        chances = np.full((len(scores), size), doubt / size)
        chances[:, self._present] += (1 - doubt) * softmax(self._sharpness * scores, axis=1)
        return chances

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self._prior.mix(self._chances(self._scores(self._Z[rows])), rows)

    def held_out(self) -> np.ndarray:
        """Use the polynomial classifier without self-training, for which leaving a row out has a closed form."""
        return self._prior.mix(self._chances(self._held_out), self._evidence.rows)

    def predict(self, X: Any) -> np.ndarray:
        return self._chances(self._scores(self._view.transform(X)))

    @cached_property
    def _band(self) -> Band:
        """The band of the answers alone: self-labeled rows would make a cluster that nobody has seen look known."""
        Z = self._Z[self._evidence.rows]
        return Band(in_blocks(self._terms.transform, Z), np.ones(len(Z)), alpha=0.1)

    @cached_property
    def _terms(self) -> Monomials:
        return Monomials(Kernel(degree=2, gamma=1.0), self._Z.shape[1])

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Take the row with the most band and disagreement, narrow the band as if it were answered, and repeat."""
        shuffled = rng.permutation(candidates)
        closest = shuffled[np.argsort(self._margin[shuffled], kind="stable")[: _SHORTLIST + count]]
        rows = np.r_[pending[-_SHORTLIST:], rng.permutation(np.union1d(closest, shuffled[:_SHORTLIST]))].astype(int)
        waiting = min(len(pending), _SHORTLIST)
        axes = self._band_axes(self._Z[rows])
        c0, worth = row_norms(axes, squared=True), self._disagreement(rows)
        distance = self._squared_distance_to_answers(rows)
        noise = c0.mean() / 100  # next to none, so that a picked row's copies are worth nothing
        factors, taken, picks = np.empty((waiting + count, len(rows))), np.zeros(len(rows), dtype=bool), []
        for step in range(waiting + count):
            if step < waiting:
                best = step
            elif (len(self._evidence.rows) + step) % _EXPLORE == _EXPLORE - 1:
                # Drawn by weight, a far cluster outweighs a single outlier.
                weights = np.where(taken, 0, distance * np.maximum(c0, 0) + 1e-100)
                best = int(rng.choice(len(rows), p=weights / weights.sum()))
            else:
                best = int(np.argmax(np.where(taken, -np.inf, worth * c0)))
            covariance = axes @ axes[best] - factors[:step, best] @ factors[:step]
            factors[step] = covariance / np.sqrt(max(covariance[best], 0) + noise)
            c0 -= factors[step] ** 2
            taken[best] = True
            picks.append(rows[best])
        return np.array(picks[waiting:], dtype=int)

    def _band_axes(self, Z: np.ndarray) -> np.ndarray:
        """Return coordinates in which the dot product of two rows is the covariance of their outputs."""
        terms = in_blocks(self._terms.transform, Z)
        # Relative to the band before any answer, or the rows farthest out would always win.
        terms /= row_norms(terms)[:, None]
        return self._band.whiten(terms) if len(self._evidence.rows) else terms

    def _squared_distance_to_answers(self, rows: np.ndarray) -> np.ndarray:
        if not len(self._evidence.rows):
            return np.ones(len(rows))
        answered = self._Z[self._evidence.rows]
        return pairwise_distances_argmin_min(undrawn(self._Z[rows]), undrawn(answered))[1] ** 2

    def _disagreement(self, rows: np.ndarray) -> np.ndarray:
        """Return 1 or more where the members disagree or their classes tie, falling toward 0.1 where they are sure."""
        closeness = 0.1 + (1 - self._margin[rows]) ** 4
        if self._model is None:
            return closeness
        first, second = self._model.member_scores(self._Z[rows]).argmax(axis=2)
        return closeness + 0.25 * (first != second)

    def columns(self, names: list[Any]) -> dict[str, np.ndarray]:
        """Return the polynomial classifier's renormalized band, which needs answers of two classes."""
        if self._model is None:
            return {"band": np.full(len(self._Z), np.nan)}
        return {"band": self._model.members_[0].confidence_band(self._Z)}


def _sharpness(scores: np.ndarray, codes: np.ndarray) -> float:
    """Return the factor on `scores` whose softmax predicts `codes` best, near a usual one if answers are few."""
    rows = np.flatnonzero(np.bincount(codes)[codes] > 1)  # a class's only answer cannot be predicted by the others
    scores, codes = scores[rows], codes[rows]

    def loss(log_factor: float) -> float:
        fit = log_softmax(_USUAL_SHARPNESS * np.exp(log_factor) * scores, axis=1)[np.arange(len(rows)), codes].sum()
        return 8 * log_factor**2 - fit

    return _USUAL_SHARPNESS * float(np.exp(minimize_scalar(loss, bounds=(-2, 2), options={"xatol": 0.01}).x))
