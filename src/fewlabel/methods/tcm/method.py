"""The confidence machine as a method: it asks about rows whose two best p-values are close, and later random ones."""

import json
from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from itertools import compress
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.prior import Prior
from fewlabel.methods.tcm.batches import CHOICES, spread
from fewlabel.methods.tcm.machine import TIE, ConfidenceMachine, Verdict
from fewlabel.methods.tcm.selection import START_PER_CLASS, is_close
from fewlabel.methods.tcm.stopping import RISE, has_risen, next_check, out_of_bag_error

SET_LEVEL = 0.95  #: The confidence level of the exported prediction sets.
_NEIGHBORS, _METRIC = 5, "euclidean"
_START = 2 * START_PER_CLASS  # With fewer answers, p-values are too coarse to choose by.
_MOST_WATCHED = 2000  # Out-of-bag error takes quadratic time. A job still active at this size stays so.
_MOST_VARIED = 500  # Varying a batch takes quadratic time too, and a larger one is varied by its size.


class TCMMethod(Method):
    """Ho and Wechsler's hybrid selection, from zero labels on."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._errors: dict[bytes, float] = {}

    def fit(self, evidence: Evidence) -> Fit:
        return _TCMFit(self.pool.X, evidence, self._has_switched(evidence))

    def _has_switched(self, evidence: Evidence) -> bool:
        """Replay the answers in order, and return whether their out-of-bag error ever rose enough."""
        errors: list[float] = []
        size = _START
        while size <= min(len(evidence.rows), _MOST_WATCHED):
            rows, codes = evidence.rows[:size], evidence.codes[:size]
            n_seen = len(np.unique(codes))
            # Until each class has its share of answers, the error moves with the classes found, not with bias.
            if n_seen > 1 and size >= START_PER_CLASS * n_seen:
                key = blake2b(np.concatenate([rows, codes]).tobytes()).digest()
                if key not in self._errors:
                    rng = np.random.default_rng([self.pool.seed, size])
                    self._errors[key] = out_of_bag_error(self.pool.X[rows], codes, _NEIGHBORS, _METRIC, rng)
                errors.append(self._errors[key])
                if has_risen(errors, RISE["bootstrap"]):
                    return True
            size = next_check(size)
        return False


class _Model:
    """The confidence machine on some answers, with its strangeness turned into probabilities."""

    def __init__(self, X: Any, codes: np.ndarray, n_classes: int) -> None:
        self.machine = ConfidenceMachine(_NEIGHBORS, _METRIC).add(X, codes, n_classes)
        alpha = self.machine.held_out_strangeness(X)
        self._sharpness = _fit_sharpness(alpha, codes)
        # The rank among the training rows is the p-value of a row's own answer, and near enough to the others'.
        stranger = len(codes) - np.searchsorted(self.machine.ranked, alpha * (1 - TIE))
        stranger += self.machine.alpha[:, None] < alpha * (1 - TIE)
        self.held_out = Verdict(stranger / len(codes), alpha, self.machine.seen)

    def chances(self, verdict: Verdict) -> np.ndarray:
        """Return probabilities in proportion to α^−sharpness, of which the machine's own prediction has the largest."""
        chances = softmax(self._sharpness * _scores(verdict.strangeness), axis=1)
        rows, top, best = np.arange(len(chances)), chances.argmax(axis=1), verdict.best()
        chances[rows, top], chances[rows, best] = chances[rows, best], chances[rows, top] + 1e-9
        # A row stranger than nearly every answer may be of a class not yet seen, and few answers prove nothing.
        ranked = self.machine.ranked
        stranger = np.searchsorted(ranked, np.inf) - np.searchsorted(ranked, verdict.strangeness[rows, best])
        doubt = np.maximum(0.9 / (stranger + 1) ** 2, 1 / (len(ranked) + 2))[:, None]
        return (1 - doubt) * chances / chances.sum(axis=1, keepdims=True) + doubt / chances.shape[1]


def _scores(alpha: np.ndarray) -> np.ndarray:
    return -np.log(np.clip(alpha, 1e-3, 1e3))


def _fit_sharpness(alpha: np.ndarray, codes: np.ndarray) -> float:
    """Return the exponent under which the held-out answers are likeliest, held near 3 while they are few."""
    usable = np.isfinite(alpha[np.arange(len(codes)), codes])  # A class's only answer cannot be judged.
    scores, codes = _scores(alpha[usable]), codes[usable]

    def loss(log_sharpness: float) -> float:
        likelihood = log_softmax(np.exp(log_sharpness) * scores, axis=1)[np.arange(len(codes)), codes]
        # The floor keeps a few wrong answers from flattening every probability.
        return (log_sharpness - np.log(3)) ** 2 - np.logaddexp(likelihood, np.log(0.01 / alpha.shape[1])).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-1, 5), options={"xatol": 0.01}).x))


class _TCMFit(Fit):
    def __init__(self, X: Any, evidence: Evidence, switched: bool) -> None:
        self._X, self._evidence, self._switched = X, evidence, switched
        self._width = max(evidence.n_classes, 1)
        self._model = _Model(X[evidence.rows], evidence.codes, self._width) if len(evidence.rows) else None
        self._prior = Prior(evidence)
        n = X.shape[0]
        self.guess, self.confidence = np.empty(n, np.intp), np.empty(n)
        self._credibility, self._close = np.empty(n), np.empty(n, dtype=bool)
        step = max(1, 2**21 // self._width)
        for block in (slice(start, start + step) for start in range(0, n, step)):
            chances, self._credibility[block], closeness = self._judge(X[block])
            self._close[block] = is_close(closeness)
            chances = self._prior.mix(chances, block)
            self.guess[block], self.confidence[block] = chances.argmax(axis=1), chances.max(axis=1)

    def _judge(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return class probabilities, credibility and closeness. With no answers, every p-value is 1."""
        if (model := self._model) is None:
            n = X.shape[0]
            return np.full((n, self._width), 1 / self._width), np.ones(n), np.zeros(n)
        table = model.machine.judge(X, lambda v: np.column_stack([model.chances(v), v.credibility(), v.closeness()]))
        return table[:, :-2], table[:, -2], table[:, -1]

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        n = len(self._evidence.rows)
        queue = rng.permutation(candidates)
        if self._switched:
            # By chance, 1 row in n + 1 is stranger than every answer. Many more are a cluster that none has reached.
            unreached = np.flatnonzero(self._credibility[queue] < 1.5 / (n + 1))
            if len(unreached) > 3 * len(queue) / (n + 1):
                queue = np.roll(queue, -unreached[0])
        elif n >= _START:
            queue = queue[np.argsort(~self._close[queue], kind="stable")]
        known = np.concatenate([self._evidence.rows, pending])
        choices = 1 if self._switched else CHOICES
        varied = spread(self._X, queue[: CHOICES * _MOST_VARIED], min(count, _MOST_VARIED), known, choices, _METRIC)
        return np.concatenate([varied, queue[~np.isin(queue, varied)][: count - len(varied)]])

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self._prior.mix(self._judge(self._X[rows])[0], rows)

    def held_out(self) -> np.ndarray:
        if self._model is None:
            return np.empty((0, self._width))
        return self._prior.mix(self._model.chances(self._model.held_out), self._evidence.rows)

    def predict(self, X: Any) -> np.ndarray:
        return self._judge(X)[0]

    def columns(self, names: list[Any]) -> dict[str, np.ndarray]:
        """Return each row's credibility, and its prediction set as a JSON list, or None while it cannot be calibrated.

        An answered row is its own neighbor, so it gets its answer alone, and that answer's p-value among the others.
        """
        rows, codes = self._evidence.rows, self._evidence.codes
        credibility, sets = self._credibility.copy(), np.full(len(self.guess), None, dtype=object)
        if self._sets is not None:
            masks, which = self._sets
            sets = np.array([_as_json(compress(names, mask)) for mask in masks], dtype=object)[which]
        if self._model is not None:
            credibility[rows] = self._model.held_out.p[np.arange(len(rows)), codes]
            sets[rows] = np.array([_as_json([name]) for name in names], dtype=object)[codes]
        return {"credibility": credibility, "prediction_set": sets}

    @cached_property
    def _sets(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The distinct prediction sets as masks, and which of them each row has."""
        if self._model is None:
            return None
        evidence, n_rows = self._evidence, len(self.guess)
        # Each is judged without itself as a neighbor, as an unanswered row is.
        calibration = self._model.held_out.strangeness[evidence.uniform, evidence.codes[evidence.uniform]]
        # The sample speaks for the whole pool, and at worst all of the pool's misses lie in its unanswered rows.
        unanswered_share = (n_rows - len(evidence.rows)) / max(n_rows - len(calibration), 1)
        limit = conformal_limit(calibration, (1 - SET_LEVEL) * unanswered_share)
        if limit == np.inf:
            return None
        sets = self._model.machine.judge(self._X, lambda verdict: verdict.strangeness * (1 - TIE) <= limit)
        packed = np.packbits(sets, axis=1)
        _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
        return sets[first], which


def conformal_limit(calibration: np.ndarray, miss_rate: float) -> float:
    """Return the value that one more draw like the `calibration` values exceeds with a chance of at most `miss_rate`.

    Of m values it is the ⌊miss_rate (m + 1)⌋-th largest, and infinite if there are too few.
    """
    rank = int(miss_rate * (len(calibration) + 1))
    return float(np.sort(calibration)[-rank]) if rank else np.inf


def _as_json(names: Iterable[Any]) -> str:
    return json.dumps(list(names), ensure_ascii=False, default=str)
