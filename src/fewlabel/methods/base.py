"""What the loop gives a method, and what it needs back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from fewlabel.features.views import View, no_texts
from fewlabel.features.wording import Wording


@dataclass(frozen=True)
class Pool:
    """The rows to label."""

    X: Any  #: (n, d) finite float32 features: an array, or a CSR matrix that is never made dense.
    seed: int
    cache_dir: Path | None = None  #: A folder for work that is slow to redo. It may be deleted at any time.
    views: tuple[View, ...] = ()  #: Which features come from which column. With none, they are all of one kind.
    texts: np.ndarray | None = None  #: (n, text columns) The rows' text.
    wording: Wording = field(default_factory=Wording)  #: Turns that text into terms.

    @property
    def text_cells(self) -> np.ndarray:
        """The `texts`, with no columns where there are none."""
        return no_texts(self.X.shape[0]) if self.texts is None else self.texts

    def terms(self, rows: np.ndarray) -> Any:
        """Return the wording of some rows, as a (rows, terms) CSR matrix."""
        return self.wording.terms(self.text_cells[rows])


@dataclass(frozen=True)
class Guesses:
    """One column of a prior: the classes that another model or a rule gave the rows."""

    name: str  #: Such as "prior: llm".
    codes: np.ndarray  #: (n,) Each row's class, or -1 for a gap.
    sureness: np.ndarray | None = None  #: (n,) The rank of each guess's score, from 0 to 1.

    @cached_property
    def weights(self) -> list[np.ndarray]:
        """The (n,) parts of the column that earn trust separately: all guesses, and ever surer ones.

        Added up with any positive factors, they give a trust that rises with the score.
        """
        guessed = (self.codes >= 0).astype(np.float32)
        ramps = [] if self.sureness is None else [np.clip(3 * self.sureness - third, 0, 1) for third in range(3)]
        return [guessed, *(guessed * ramp for ramp in ramps)]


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
    guesses: tuple[Guesses, ...] = ()  #: The columns that `prior` was joined from, if it was.
    skipped: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  #: The rows that people skipped.


class Rule(Protocol):
    """The part of a fit that labels new rows."""

    def predict_rows(self, X: Any, texts: np.ndarray) -> np.ndarray:
        """Return (rows, classes) probabilities, given the rows' features and their (rows, text columns) cells."""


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

    def predict_rows(self, X: Any, texts: np.ndarray, prior_rows: np.ndarray | None = None) -> np.ndarray:
        """Return what `predict` does, given the rows' (rows, text columns) cells too, for a method that reads them.

        Where the rows are altered copies of rows of the pool, `prior_rows` says whose prior each keeps.
        """
        return self.predict(X)

    def storable_rule(self) -> Rule | None:
        """Return what `predict_rows` rests on, in classes that `fewlabel.saved.parts` lists; None if there are none."""
        return None

    def with_other_priors(self, rows: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        """Return, for each source of the prior, the `probabilities` of `rows` had it said what it says of `others`."""
        return {}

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
