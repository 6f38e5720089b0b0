"""What the model believes about the pool, corrected by the answers to random rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewlabel.loop.prior import Prior
from fewlabel.loop.state import State
from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.prior import joined_guesses
from fewlabel.methods.reliance import reliance
from fewlabel.methods.skips import SkipPattern, find_skip_pattern
from fewlabel.planning.calibration import Calibration, calibrate

_UNSKIPPED = 20  # Imagined random rows without a skip, so that an early skip or two does not set the rate.
_LIKELY_SKIP = 0.25  # With a higher chance of being skipped, a row is picked only when no others are left.


@dataclass(frozen=True)
class Doubt:
    """A person's answer that the other answers speak against."""

    row: int
    label: Any
    guess: Any
    chance: float  #: The model's chance that `guess` is right, had it not seen this answer.


def evidence_of(state: State, prior: Prior) -> Evidence:
    """Return what a method learns from in this state."""
    rows = np.fromiter(state.answers, np.int64, len(state.answers))
    codes, guesses = state.classes.codes(state.answers.values()), prior.guesses(state.classes)
    return Evidence(
        rows=rows,
        codes=codes,
        random=np.isin(rows, state.random_rows()),
        n_classes=len(state.classes),
        prior=joined_guesses(guesses, rows, codes, len(state.classes)) if guesses else prior.scores(state.classes),
        max_error=state.max_error,
        uniform=np.flatnonzero(np.isin(rows, state.uniform_rows())),
        class_codes=state.classes.codes_by_name(),
        guesses=guesses,
        skipped=np.array(sorted(state.skipped), np.int64),
    )


@dataclass(eq=False)
class Belief:
    """One fit of the method to one state."""

    version: int  #: The state's `evidence_version`.
    names: list[Any]  #: The classes.
    evidence: Evidence
    fit: Fit
    learns: bool  #: Whether answers can change the guesses.
    blank: np.ndarray | bool  #: Whether each row has nothing to make features from.
    skipping: float  #: The share of random rows that get skipped.
    pool: Pool

    @classmethod
    def of(cls, state: State, evidence: Evidence, method: Method, *, blank: np.ndarray | bool) -> Self:
        """Return the belief of a method, once it is fitted to this state's evidence."""
        drawn = len(state.random_rows())
        skipping = (drawn - int(evidence.random.sum())) / (drawn + _UNSKIPPED)
        names, fit = state.classes.names, method.fit(evidence)
        return cls(state.evidence_version, names, evidence, fit, method.learns, blank, skipping, method.pool)

    @property
    def informed(self) -> bool:
        """Whether there is any ground for a guess."""
        grounds = len(self.evidence.rows) > 0 or self.evidence.prior is not None or not self.learns
        return len(self.names) > 0 and grounds

    @property
    def ceiling(self) -> float:
        """The highest confidence that a guess can have.

        While all answers agree, only random rows say how common another class can be (the rule of succession).
        """
        n_random = int(self.evidence.random.sum())
        return (n_random + 1) / (n_random + 2) if self._one_class else 1.0

    @cached_property
    def knows_two_classes(self) -> bool:
        """Whether the answers have more than one class. Until then, a model that learns can judge none of them."""
        return len(np.unique(self.evidence.codes)) > 1

    @property
    def _one_class(self) -> bool:
        return self.learns and len(self.evidence.codes) > 0 and not self.knows_two_classes

    @cached_property
    def surprises(self) -> np.ndarray:
        """For each answer, whether the model would have said otherwise without it."""
        return self.held_out.argmax(axis=1) != self.evidence.codes

    @cached_property
    def held_out(self) -> np.ndarray:
        """The (answers, classes) chances that the method would give each answered row without its answer."""
        return self.fit.held_out()

    @cached_property
    def calibration(self) -> Calibration:
        """The map from the method's confidence to the chance of being right."""
        random = self.evidence.random
        if not random.any() or self._one_class:
            return calibrate(np.empty(0), np.empty(0), assumed=not self.learns)
        return calibrate(self.held_out[random].max(axis=1), ~self.surprises[random], assumed=not self.learns)

    @cached_property
    def confidence(self) -> np.ndarray:
        """The chance that each row's guess is right."""
        if not self.informed:
            return np.zeros(len(self.fit.guess))
        confidence = self.calibration(self.fit.confidence)
        if self._one_class and self.evidence.prior is None:  # The method's values only rank the rows.
            confidence = self.ceiling - (1 - self.ceiling) * (1 - confidence) / 4
        if self.skip_pattern:  # No class is right for a row that would be skipped.
            confidence = confidence * (1 - self.skip_chance)
        return capped(confidence, self.ceiling, self.blank, len(self.names))

    @cached_property
    def skip_pattern(self) -> SkipPattern | None:
        """What tells the skipped rows from the answered ones; None while skips are scattered."""
        return find_skip_pattern(self.pool.X, self.evidence.rows, self.evidence.skipped)

    @cached_property
    def skip_chance(self) -> np.ndarray:
        """Each row's chance of being skipped for being like the skipped rows. All are 0 while skips are scattered."""
        return self.skip_pattern.chances(self.pool.X) if self.skip_pattern else np.zeros(len(self.fit.guess))

    @cached_property
    def reliance(self) -> dict[str, float]:
        """The share of the guesses that rests on each column's view, largest first. Empty where it cannot be told."""
        return reliance(self.fit, self.pool) if self.learns and self.knows_two_classes else {}

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the method's picks, as `Fit.pick` does, among the candidates that are unlike the skipped rows."""
        if self.skip_pattern:
            chances = self.skip_chance[candidates]
            candidates = candidates[chances <= max(_LIKELY_SKIP, np.partition(chances, count - 1)[count - 1])]
        return self.fit.pick(count, candidates, pending, rng)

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
        if not self.knows_two_classes:
            return []
        chances = self.held_out
        guess, best = chances.argmax(axis=1), chances.max(axis=1)
        lead = (best - chances[np.arange(len(rows)), codes]) * (np.bincount(codes)[codes] > 1)
        worst = [i for i in np.argsort(-lead, kind="stable")[:count] if lead[i] > 0]
        return [Doubt(int(rows[i]), self.names[codes[i]], self.names[guess[i]], float(best[i])) for i in worst]


def capped(confidence: np.ndarray, ceiling: float, blank: np.ndarray | bool, n_classes: int) -> np.ndarray:
    """Return the confidence, at most `ceiling`. A row with nothing in it is never confident."""
    return np.minimum(confidence, np.where(blank, 1 / max(n_classes, 2), ceiling))
