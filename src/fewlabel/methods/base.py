"""What the loop gives a method, and what it needs back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Pool:
    """The rows to label."""

    X: Any  #: (n, d) finite float32 features: an array, or a CSR matrix that is never made dense.
    seed: int
    cache_dir: Path | None = None  #: A folder for work that is slow to redo. It may be deleted at any time.


@dataclass(frozen=True)
class Evidence:
    """All that is known about the rows' classes. Classes are codes from 0 to ``n_classes - 1``.

    There may be no answers, no classes, or classes without an answer.
    """

    rows: np.ndarray  #: The answered rows, in the order of their first answers.
    codes: np.ndarray  #: Their classes.
    random: np.ndarray  #: Whether each was drawn at random, not picked or volunteered.
    n_classes: int
    prior: np.ndarray | None = None  #: (n, n_classes) starting belief on any scale; higher is likelier. May mislead.
    max_error: float | None = None  #: The error that an audit will test; None when only accuracy counts.
    #: Positions in `rows` of a uniform sample of the whole pool. An audit's rows are random only among the safest.
    uniform: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    #: The code of every name that a class has or had, through renames and merges.
    class_codes: Mapping[Any, int] = field(default_factory=dict)


class Fit(ABC):
    """A method's model of the pool, given some evidence. It never changes once made, so threads may share it."""

    #: (n,) The likeliest class of each row. Any value where there are no classes; -1 for no guess.
    guess: np.ndarray
    #: (n,) The chance that the guess is right. It ranks rows for the audit; the loop corrects its level.
    confidence: np.ndarray

    @abstractmethod
    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return `count` distinct rows of `candidates` to ask about, best first.

        There are at least `count` candidates. Answers to the `pending` rows are on their way.
        """

    @abstractmethod
    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Return (len(rows), n_classes) class probabilities for rows of the pool."""

    @abstractmethod
    def held_out(self) -> np.ndarray:
        """Return class probabilities for the answered rows, each as if its own answer were unknown."""

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray:
        """Return class probabilities for rows outside the pool. A row's values do not depend on the other rows."""

    def columns(self, names: list[Any]) -> dict[str, np.ndarray]:
        """Return the method's own output columns, (n,) each, given the classes' names."""
        return {}


class Method(ABC):
    """A model of one pool, and a way to pick training rows."""

    learns = True  #: Whether answers can change its guesses.

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    @abstractmethod
    def fit(self, evidence: Evidence) -> Fit:
        """Learn from the evidence.

        The outcome depends on the pool and the evidence alone, so that a job resumes exactly with one fit. A method
        may keep work from earlier calls for speed.
        """
