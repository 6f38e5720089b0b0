"""Labels made elsewhere, as a method that never learns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.methods.base import Evidence, Fit, Method, Pool

_TYPICAL_RISK = 0.025  # A starting point only: the audit's answers correct it.
_RANK_SLOPE = 0.75  # How steeply the log odds of an error are taken to fall with those of the score's rank.


class GivenLabels(Method):
    """Fixed labels, each with a confidence.

    Parameters
    ----------
    names : list
        The distinct labels.
    positions : ndarray of shape (rows,)
        Each row's label as a position in `names`, or -1 where it has none.
    confidence : ndarray of shape (rows,)
    """

    learns = False

    def __init__(self, names: list[Any], positions: np.ndarray, confidence: np.ndarray) -> None:
        super().__init__(Pool(None, 0))
        self.names, self.positions, self.confidence = names, positions, confidence

    @classmethod
    def from_scores(cls, names: list[Any], positions: np.ndarray, scores: Any) -> Self:
        """Return labels whose confidence follows the rank of their `scores`, on any scale. With None, all are alike."""
        risk = _TYPICAL_RISK if scores is None else _risk_by_rank(score_ranks(scores, np.ones(len(positions), bool)))
        return cls(names, positions, np.where(positions < 0, 0, 1 - risk))

    def fit(self, evidence: Evidence) -> Fit:
        codes = np.array([*(evidence.class_codes[name] for name in self.names), -1])
        return _FixedFit(codes[self.positions], self.confidence, evidence)


def _checked(scores: Any, n_rows: int) -> np.ndarray:
    try:
        scores = np.asarray(scores, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise FewlabelError(f"Scores must be numbers: {error}.") from None
    if scores.shape != (n_rows,):
        raise FewlabelError(f"There are {scores.size:,} scores for {n_rows:,} predictions.")
    return scores


def score_ranks(scores: Any, counted: np.ndarray) -> np.ndarray:
    """Return the rank of each score among the `counted` ones, from 0 to 1. A missing score ranks lowest."""
    scores = _checked(scores, len(counted))
    _, position = np.unique(np.where(np.isnan(scores), -np.inf, scores), return_inverse=True)
    counts = np.bincount(position, counted)
    return ((counts.cumsum() - counts / 2) / max(counted.sum(), 1))[position]


def _risk_by_rank(rank: np.ndarray) -> np.ndarray:
    """Return a first estimate of each label's chance of being wrong."""
    odds = _TYPICAL_RISK * ((1 - rank) / rank) ** _RANK_SLOPE
    return odds / (1 + odds)


@dataclass(eq=False)
class _FixedFit(Fit):
    guess: np.ndarray
    confidence: np.ndarray
    evidence: Evidence

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return candidates[np.argsort(self.confidence[candidates], kind="stable")[:count]]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """The score says nothing of the other classes, so they get 0."""
        return (self.guess[rows, None] == np.arange(self.evidence.n_classes)) * self.confidence[rows, None]

    def held_out(self) -> np.ndarray:
        return self.probabilities(self.evidence.rows)

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError("Fixed labels say nothing about other rows.")
