"""A starting belief from class descriptions or from other models' guesses. It never counts as answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop.classes import Classes, as_labels, without_marker
from fewlabel.methods.base import Guesses
from fewlabel.methods.given_labels import score_ranks


@dataclass
class Prior:
    """No belief at all, and the base of those that there are."""

    classes: list[Any]  #: The classes that it brings into the job.

    def scores(self, classes: Classes) -> np.ndarray | None:
        """Return (rows, classes) scores, higher for the likelier, or None."""
        return None

    def guesses(self, classes: Classes) -> tuple[Guesses, ...]:
        """Return the columns of guesses, where those stand in place of scores."""
        return ()


@dataclass(frozen=True)
class _Column:
    name: str
    labels: list[Any]  #: The distinct guesses, with None for a gap.
    positions: np.ndarray  #: Each row's guess among them.
    sureness: np.ndarray | None


@dataclass
class _Guesses(Prior):
    columns: list[_Column]

    def guesses(self, classes: Classes) -> tuple[Guesses, ...]:
        code = classes.codes_by_name()
        return tuple(
            Guesses(one.name, np.array([code.get(label, -1) for label in one.labels])[one.positions], one.sureness)
            for one in self.columns
        )


@dataclass
class _Descriptions(Prior):
    """How like each row's text is to each class's description or, failing that, to its name."""

    descriptions: dict[Any, str]
    encoder: Encoder
    _likeness: dict[str, np.ndarray] = field(default_factory=dict)

    def scores(self, classes: Classes) -> np.ndarray | None:
        if not len(classes):
            return None
        described = {classes.current(name): text for name, text in self.descriptions.items()}
        texts = [described.get(name, str(name)) for name in classes.names]
        for text in texts:  # One at a time, so that a class's scores do not depend on when it was added.
            if text not in self._likeness:
                self._likeness[text] = self.encoder.similarity([text])[:, 0]
        return np.column_stack([self._likeness[text] for text in texts])


def make_prior(prior: Any, score: Any, declared: list[Any], encoder: Encoder, n_rows: int) -> Prior:
    """Return the belief that the `prior` and `prior_score` of a `Labeler` stand for, given the fitted encoder."""
    if score is not None and (prior is None or isinstance(prior, Mapping)):
        raise FewlabelError("prior_score holds the scores of guesses, so it needs a prior with one guess per row.")
    if isinstance(prior, Mapping):
        if not encoder.has_text_:
            raise FewlabelError("Class descriptions need text to compare with. Give one guess per row as the prior.")
        classes = as_labels(prior.keys(), "prior")
        return _Descriptions(classes, dict(zip(classes, map(str, prior.values()), strict=True)), encoder)
    if prior is not None:
        columns = _read_columns(prior, score, declared, n_rows)
        labels = dict.fromkeys(label for column in columns for label in column.labels)
        return _Guesses([] if declared else list(labels), columns)
    if declared and encoder.has_text_ and all(isinstance(name, str) for name in declared):
        return _Descriptions([], {}, encoder)
    return Prior([])


def _read_columns(prior: Any, score: Any, declared: list[Any], n_rows: int) -> list[_Column]:
    """Return the columns of guesses. Columns of scores go with them in order, as far as they reach."""
    guesses, scores = split_columns(prior), [] if score is None else split_columns(score)
    if not guesses or len(scores) > len(guesses):
        raise FewlabelError(f"prior has {len(guesses)} columns of guesses, and prior_score {len(scores)} of scores.")
    columns = []
    for number, (values, given) in enumerate(zip_longest(guesses, scores), 1):
        name = getattr(values, "name", None) or (f"column {number}" if len(guesses) > 1 else "guesses")
        labels = without_marker(as_labels(values, "prior", n_rows), declared)
        position = {label: place for place, label in enumerate(dict.fromkeys(labels))}
        positions = np.array([position[label] for label in labels], np.int32)
        sureness = None if given is None else score_ranks(given, positions != position.get(None)).astype(np.float32)
        columns.append(_Column(f"prior: {name}", list(position), positions, sureness))
    return columns


def split_columns(values: Any) -> list[Any]:
    """Return the columns of a frame, a 2-D array or a list of columns. Anything else is one column."""
    if hasattr(values, "iloc") and values.ndim == 2:
        return [column for _, column in values.items()]
    if hasattr(values, "columns"):
        return [values[name] for name in values.columns]
    if getattr(values, "ndim", None) == 2:
        return list(values.T)
    if isinstance(values, list | tuple) and any(hasattr(one, "__len__") and not isinstance(one, str) for one in values):
        return list(values)
    return [values]
