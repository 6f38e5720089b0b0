"""What the model believes about the pool, corrected by the answers to random rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.audit.calibration import Calibration, calibrate
from fewlabel.features.encoder import Encoder
from fewlabel.loop.classes import label_array
from fewlabel.loop.probes import random_rows, uniform_rows
from fewlabel.loop.state import State
from fewlabel.methods.base import Evidence, Fit, Method


@dataclass(frozen=True)
class Doubt:
    """A person's answer that the other answers speak against."""

    row: int
    label: Any
    guess: Any
    chance: float  #: The model's chance that `guess` is right, had it not seen this answer.


@dataclass(frozen=True)
class Predictor:
    """A job's model for rows that came later. It can be sent to another process."""

    encoder: Encoder
    fit: Fit
    calibration: Calibration
    names: list[Any]
    ceiling: float

    def __call__(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return a label and its confidence for each row."""
        features, blank = self.encoder.transform_with_blanks(X)
        chances = self.fit.predict(features)
        confidence = _capped(self.calibration(chances.max(axis=1)), self.ceiling, blank, len(self.names))
        return label_array(self.names, chances.argmax(axis=1)), confidence


class Belief:
    """One fit of the method to one state."""

    def __init__(self, state: State, method: Method, prior: np.ndarray | None, blank: np.ndarray | bool) -> None:
        self.lesson, self.names, self._blank = state.lesson, state.classes.names, blank
        rows = np.fromiter(state.answers, np.int64, len(state.answers))
        drawn = random_rows(state)
        codes = state.classes.codes(state.answers.values())
        uniform = np.flatnonzero(np.isin(rows, uniform_rows(state)))
        self.evidence = Evidence(
            rows,
            codes,
            np.isin(rows, drawn),
            len(self.names),
            prior,
            state.max_error,
            uniform,
            state.classes.codes_by_name(),
        )
        self.fit = method.fit(self.evidence)
        n_random = int(self.evidence.random.sum())
        self.skipping = (len(drawn) - n_random) / (len(drawn) + 20)
        #: Whether there is any ground for a guess.
        self.informed = len(self.names) > 0 and (len(rows) > 0 or prior is not None or not method.learns)
        # While all answers agree, only random rows say how common another class can be (the rule of succession).
        self._one_class = method.learns and len(np.unique(codes)) == 1
        self.ceiling = (n_random + 1) / (n_random + 2) if self._one_class else 1.0

    @cached_property
    def _held_out(self) -> np.ndarray:
        return self.fit.held_out()

    @cached_property
    def calibration(self) -> Calibration:
        random = self.evidence.random
        if not random.any() or self._one_class:
            return calibrate(np.empty(0), np.empty(0))
        chances = self._held_out[random]
        return calibrate(chances.max(axis=1), chances.argmax(axis=1) == self.evidence.codes[random])

    @cached_property
    def confidence(self) -> np.ndarray:
        """The chance that each row's guess is right."""
        if not self.informed:
            return np.zeros(len(self.fit.guess))
        confidence = self.calibration(self.fit.confidence)
        if self._one_class and self.evidence.prior is None:  # The method's values only rank the rows.
            confidence = self.ceiling - (1 - self.ceiling) * (1 - confidence) / 4
        return _capped(confidence, self.ceiling, self._blank, len(self.names))

    def labels(self, rows: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return every row's guess (-1 for none) and its confidence, with `rows` held to the labels `codes`."""
        guess = self.fit.guess.astype(np.int64) if self.informed else np.full(len(self.fit.guess), -1)
        confidence = self.confidence.copy()
        differs = guess[rows] != codes
        if differs.any():
            chances = self.fit.probabilities(rows[differs])
            confidence[rows[differs]] = chances[np.arange(len(chances)), codes[differs]]
        guess[rows] = codes
        return guess, confidence

    def doubts(self, count: int) -> list[Doubt]:
        """Return the answers that the model most doubts. A class's only answer cannot be judged."""
        rows, codes = self.evidence.rows, self.evidence.codes
        if len(np.unique(codes)) < 2:
            return []
        chances = self._held_out
        guess, best = chances.argmax(axis=1), chances.max(axis=1)
        lead = (best - chances[np.arange(len(rows)), codes]) * (np.bincount(codes)[codes] > 1)
        worst = [i for i in np.argsort(-lead, kind="stable")[:count] if lead[i] > 0]
        return [Doubt(int(rows[i]), self.names[codes[i]], self.names[guess[i]], float(best[i])) for i in worst]


def _capped(confidence: np.ndarray, ceiling: float, blank: np.ndarray | bool, n_classes: int) -> np.ndarray:
    """A row with nothing in it is never confident."""
    return np.minimum(confidence, np.where(blank, 1 / max(n_classes, 2), ceiling))
