"""The confidence machine as a method: it asks about rows whose two best p-values are close, and later random ones."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.prior import PriorBlend
from fewlabel.methods.tcm.batches import varied_batch
from fewlabel.methods.tcm.machine import PValues, is_close
from fewlabel.methods.tcm.prediction_sets import as_json_lists, prediction_sets
from fewlabel.methods.tcm.probabilities import ProbabilityModel, TCMRule, fit_probability_model
from fewlabel.methods.tcm.settings import SETTINGS
from fewlabel.methods.tcm.stopping import has_risen, next_check, out_of_bag_error

_N_INITIAL = 2 * SETTINGS.initial_per_class  # The classes are unknown at first, but there are at least two.
_VALUES_AT_ONCE = 2**21


class TCMMethod(Method):
    """Ho and Wechsler's hybrid selection, from zero labels on."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._known_errors: dict[bytes, float] = {}

    def fit(self, evidence: Evidence) -> Fit:
        X, width, prior = self.pool.X, max(evidence.n_classes, 1), PriorBlend(evidence)
        model = fit_probability_model(X[evidence.rows], evidence.codes, width) if len(evidence.rows) else None
        n_rows, step = X.shape[0], max(1, _VALUES_AT_ONCE // width)
        guess, close = np.empty(n_rows, np.intp), np.empty(n_rows, bool)
        confidence, credibility = np.empty(n_rows), np.empty(n_rows)
        for block in (slice(start, start + step) for start in range(0, n_rows, step)):
            probabilities, credibility[block], closeness = _evaluate(model, X[block], width)
            probabilities, close[block] = prior.apply(probabilities, block), is_close(closeness)
            guess[block], confidence[block] = probabilities.argmax(axis=1), probabilities.max(axis=1)
        return _TCMFit(guess, confidence, credibility, close, self._has_switched(evidence), model, X, evidence, prior)

    def _has_switched(self, evidence: Evidence) -> bool:
        """Replay the answers in order, and return whether their out-of-bag error ever rose enough."""
        errors: list[float] = []
        size = _N_INITIAL
        while size <= min(len(evidence.rows), SETTINGS.max_watched):
            rows, codes = evidence.rows[:size], evidence.codes[:size]
            n_seen = len(np.unique(codes))
            # Until each class has its first answers, the error moves with the classes found, not with bias.
            if n_seen > 1 and size >= SETTINGS.initial_per_class * n_seen:
                errors.append(self._out_of_bag_error(rows, codes))
                if has_risen(errors, SETTINGS.bootstrap_rise):
                    return True
            size = next_check(size)
        return False

    def _out_of_bag_error(self, rows: np.ndarray, codes: np.ndarray) -> float:
        key = blake2b(np.concatenate([rows, codes]).tobytes()).digest()
        if key not in self._known_errors:
            X, rng = self.pool.X[rows], np.random.default_rng([self.pool.seed, len(rows)])
            self._known_errors[key] = out_of_bag_error(X, codes, SETTINGS.n_neighbors, SETTINGS.metric, rng)
        return self._known_errors[key]


def _evaluate(model: ProbabilityModel | None, X: Any, n_classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows' class probabilities, credibility and closeness. With no answers, every p-value is 1."""
    if model is None:
        return np.full((X.shape[0], n_classes), 1 / n_classes), np.ones(X.shape[0]), np.zeros(X.shape[0])

    def read(p_values: PValues) -> np.ndarray:
        return np.column_stack([model.probabilities(p_values), p_values.credibility(), p_values.closeness()])

    table = model.machine.evaluate(X, read)
    return table[:, :-2], table[:, -2], table[:, -1]


@dataclass(eq=False)
class _TCMFit(Fit):
    guess: np.ndarray
    confidence: np.ndarray
    credibility: np.ndarray
    close: np.ndarray  #: Whether each row's two best p-values are close.
    switched: bool  #: Whether selection has gone from active to random.
    model: ProbabilityModel | None  #: None without answers.
    X: Any
    evidence: Evidence
    prior: PriorBlend

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        queue = rng.permutation(candidates)
        if self.switched:
            queue = self._start_at_unreached_cluster(queue)
        elif len(self.evidence.rows) >= _N_INITIAL:
            queue = queue[np.argsort(~self.close[queue], kind="stable")]
        front = queue[: SETTINGS.choices_per_pick * SETTINGS.max_varied]
        asked = np.concatenate([self.evidence.rows, pending])
        choices = 1 if self.switched else SETTINGS.choices_per_pick
        varied = varied_batch(self.X, front, min(count, SETTINGS.max_varied), asked, choices, SETTINGS.metric)
        return np.concatenate([varied, queue[~np.isin(queue, varied)][: count - len(varied)]])

    def _start_at_unreached_cluster(self, queue: np.ndarray) -> np.ndarray:
        """Return the queue, turned to begin in a cluster that no answer has reached, if there seems to be one."""
        # By chance, 1 row in n + 1 is stranger than all n answers, and so has the least p-value, 1 / (n + 1).
        n = len(self.evidence.rows)
        strangest = np.flatnonzero(self.credibility[queue] < 1.5 / (n + 1))
        return np.roll(queue, -strangest[0]) if len(strangest) > 3 * len(queue) / (n + 1) else queue

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.prior.apply(self.predict(self.X[rows]), rows)

    def held_out(self) -> np.ndarray:
        if self.model is None:
            return np.empty((0, max(self.evidence.n_classes, 1)))
        return self.prior.apply(self.model.probabilities(self.model.held_out), self.evidence.rows)

    def predict(self, X: Any) -> np.ndarray:
        return _evaluate(self.model, X, max(self.evidence.n_classes, 1))[0]

    def storable_rule(self) -> TCMRule | None:
        if self.model is None:
            return None
        evidence, lists, sharpness = self.evidence, self.model.machine.lists, self.model.sharpness
        return TCMRule(self.X[evidence.rows], evidence.codes, lists, SETTINGS.metric, evidence.n_classes, sharpness)

    def columns(self, names: list[Any]) -> dict[str, np.ndarray]:
        """Return each row's credibility, and its prediction set as a JSON list, or None while it cannot be calibrated.

        An answered row is its own neighbor, so it gets its answer alone, and that answer's p-value among the others.
        """
        rows, codes = self.evidence.rows, self.evidence.codes
        credibility = self.credibility.copy()
        sets = np.full(len(self.guess), None) if self._sets is None else as_json_lists(self._sets, names)
        if self.model is not None:
            credibility[rows] = self.model.held_out.p[np.arange(len(rows)), codes]
            sets[rows] = as_json_lists(codes[:, None] == np.arange(len(names)), names)
        return {"credibility": credibility, "prediction_set": sets}

    @cached_property
    def _sets(self) -> np.ndarray | None:
        return None if self.model is None else prediction_sets(self.model, self.X, self.evidence)
