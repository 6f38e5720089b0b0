"""What labels a job's rows: a method that learns from features, or labels made elsewhere."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop.belief import Belief, evidence_of
from fewlabel.loop.classes import numbered
from fewlabel.loop.prior import Prior, make_prior
from fewlabel.loop.state import State
from fewlabel.methods.base import Method, Pool
from fewlabel.methods.given_labels import GivenLabels
from fewlabel.methods.registry import find_method


class Model(ABC):
    """Fits a method to a job's state, and keeps the last fit. Nothing is read or computed until it is needed."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._method: Method | None = None
        self._last: Belief | None = None

    @property
    def encoder(self) -> Encoder | None:
        """The fitted encoder; None where there are no features."""
        return None

    @property
    def features(self) -> Any:
        """The (rows, features) matrix that the method sees, or None."""
        return None

    @property
    def could_learn(self) -> bool:
        """Whether its labels are fixed, and there is a `mender` for them."""
        return False

    def mender(self) -> Model:
        """Return the model that learns from the rows: this one, unless its labels are fixed."""
        return self

    @abstractmethod
    def prepare(self) -> tuple[int, list[Any]]:
        """Check the rows and do the slow work on them. Return their number, and the classes that they bring in."""

    def check(self) -> tuple[int, list[Any]]:
        """Do what `prepare` does, short of embedding text and pictures."""
        return self.prepare()

    def describe(self) -> list[str]:
        """Return lines that tell how each column is taken. Nothing is embedded for them."""
        return []

    @abstractmethod
    def _make_method(self, seed: int) -> Method: ...

    @property
    def _prior(self) -> Prior:
        return Prior([])

    def belief(self, state: State) -> Belief:
        """Return the fit to a state's answers."""
        with self._lock:
            if self._last is None or self._last.version != state.evidence_version:
                check_same_rows(state, self.prepare()[0])
                method = self._method = self._method or self._make_method(state.seed)
                evidence = evidence_of(state, self._prior)
                blank = self.encoder.blank_ if self.encoder else False
                self._last = Belief.of(state, evidence, method, blank=blank)
            return self._last


@dataclass(frozen=True)
class Inputs:
    """What a method learns from."""

    X: Any
    encoder: Encoder  #: Not fitted yet.
    prior: Any  #: Class descriptions, a column of guesses, or a frame or a list of such columns.
    prior_score: Any = None  #: Scores for the guesses: a column, or several in the order of the prior's.


class LearningModel(Model):
    """A method over the rows' features.

    Parameters
    ----------
    read : callable
        Returns the `Inputs`. It is called once.
    method : str or scikit-learn classifier
    declared : list
        The classes known in advance.
    cache_dir : Path or None
    """

    def __init__(self, read: Callable[[], Inputs], method: Any, declared: list[Any], cache_dir: Path | None) -> None:
        super().__init__()
        self._read, self._method_name, self._declared, self._cache_dir = read, method, declared, cache_dir
        self._prepared: tuple[Encoder, Any, Prior] | None = None
        self._to_embed: Inputs | None = None  # Those that have only been checked.

    def _parts(self, *, embed: bool = True) -> tuple[Encoder, Any, Prior]:
        with self._lock:
            if self._prepared is None or (embed and self._to_embed):
                find_method(self._method_name)  # A wrong name is refused ahead of the slow work.
                inputs = self._to_embed or self._read()
                encoder = inputs.encoder
                features = encoder.fit_transform(inputs.X) if embed else encoder.try_on(inputs.X)
                prior = make_prior(inputs.prior, inputs.prior_score, self._declared, encoder, features.shape[0])
                self._prepared = encoder, features, prior
                self._to_embed = inputs if not embed and encoder.embeds_ else None
                vars(self).pop("_read", None)  # It holds the raw rows.
            return self._prepared

    @property
    def encoder(self) -> Encoder:
        return self._parts()[0]

    @property
    def features(self) -> Any:
        return self._parts()[1]

    def prepare(self) -> tuple[int, list[Any]]:
        return self.features.shape[0], self._parts()[2].classes

    def check(self) -> tuple[int, list[Any]]:
        _, features, prior = self._parts(embed=False)
        return features.shape[0], prior.classes

    def describe(self) -> list[str]:
        return self._parts(embed=False)[0].describe()

    def _make_method(self, seed: int) -> Method:
        encoder = self.encoder
        pool = Pool(self.features, seed, self._cache_dir, tuple(encoder.views_), encoder.texts_, encoder.wording_)
        return find_method(self._method_name)(pool)

    @property
    def _prior(self) -> Prior:
        return self._parts()[2]


class FixedModel(Model):
    """Labels made elsewhere.

    Parameters
    ----------
    read : callable
        Returns one label for each row, and their scores or None. It is called once.
    mender : Model, optional
        One that learns from the rows, with these labels as its prior.
    """

    def __init__(self, read: Callable[[], tuple[Any, Any]], mender: Model | None = None) -> None:
        super().__init__()
        self._read, self._mender = read, mender

    @property
    def could_learn(self) -> bool:
        return self._mender is not None

    def mender(self) -> Model:
        if self._mender is None:
            raise FewlabelError("Learning takes the rows' own columns beside the labels. In Python, pass them as X.")
        return self._mender

    @cached_property
    def _labels(self) -> GivenLabels:
        labels, scores = self._read()
        return GivenLabels.from_scores(*numbered(labels, "predictions"), scores)

    def prepare(self) -> tuple[int, list[Any]]:
        return len(self._labels.positions), self._labels.names

    def _make_method(self, seed: int) -> Method:
        return self._labels


def check_same_rows(state: State, n_rows: int) -> None:
    """Refuse to go on with data that lacks some of the job's rows."""
    if state.n_rows != n_rows:
        raise FewlabelError("Rows were added to the job elsewhere. Open it again with all of its rows.")
