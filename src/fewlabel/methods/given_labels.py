"""Labels made elsewhere, as a method that never learns."""

from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.methods.base import Evidence, Fit, Method, Pool

TYPICAL_RISK = 0.025  # A starting point only: the audit's answers correct it.


class GivenLabels(Method):
    """Fixed labels, ranked by a score on any scale.

    `numbers` gives each row's label as a position in `names`, or -1 where it has none. The loop sets `codes` to
    today's class of each name before a fit.
    """

    learns = False

    def __init__(self, names: list[Any], numbers: np.ndarray, score: Any) -> None:
        super().__init__(Pool(None, 0))
        self.names, self.codes, self._numbers = names, np.arange(len(names)), numbers
        risk = np.full(len(numbers), TYPICAL_RISK)
        if score is not None:
            try:
                score = np.asarray(score, dtype=np.float64)
            except (TypeError, ValueError) as error:
                raise FewlabelError(f"Scores must be numbers: {error}.") from None
            if score.shape != numbers.shape:
                raise FewlabelError(f"There are {score.size:,} scores for {len(numbers):,} predictions.")
            _, position, counts = np.unique(np.where(np.isnan(score), -np.inf, score), False, True, True)
            rank = ((counts.cumsum() - counts / 2) / len(score))[position]
            odds = TYPICAL_RISK * ((1 - rank) / rank) ** 0.75
            risk = odds / (1 + odds)
        self._confidence = np.where(numbers < 0, 0, 1 - risk)

    def fit(self, evidence: Evidence) -> Fit:
        return _Fixed(np.append(self.codes, -1)[self._numbers], self._confidence, evidence)


class _Fixed(Fit):
    def __init__(self, guess: np.ndarray, confidence: np.ndarray, evidence: Evidence) -> None:
        self.guess, self.confidence, self._evidence = guess, confidence, evidence

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return candidates[np.argsort(self.confidence[candidates], kind="stable")[:count]]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """The score says nothing of the other classes, so they get no share."""
        return (self.guess[rows, None] == np.arange(self._evidence.n_classes)) * self.confidence[rows, None]

    def held_out(self) -> np.ndarray:
        return self.probabilities(self._evidence.rows)

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError("Fixed labels say nothing about other rows.")
