"""A starting belief from class descriptions or from another model's guesses. It never counts as answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop.classes import Classes, as_labels, without_marker


@dataclass
class Prior:
    """No belief at all, and the base of those that there are."""

    classes: list[Any]  #: The classes that it brings into the job.

    def scores(self, classes: Classes) -> np.ndarray | None:
        """Return (rows, classes) scores, higher for the likelier, or None."""
        return None


@dataclass
class _Guesses(Prior):
    guesses: list[Any]

    def scores(self, classes: Classes) -> np.ndarray:
        code = classes.codes_by_name()
        codes = np.array([code.get(guess, -1) for guess in self.guesses])
        return (codes[:, None] == np.arange(len(classes))).astype(np.float32)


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


def make_prior(prior: Any, declared: list[Any], encoder: Encoder, n_rows: int) -> Prior:
    """Return the belief that the `prior` parameter of a `Labeler` stands for, given the fitted encoder."""
    if isinstance(prior, Mapping):
        if not encoder.has_text_:
            raise FewlabelError("Class descriptions need text to compare with. Give one guess per row as the prior.")
        classes = as_labels(prior.keys(), "prior")
        return _Descriptions(classes, dict(zip(classes, map(str, prior.values()), strict=True)), encoder)
    if prior is not None:
        guesses = without_marker(as_labels(prior, "prior", n_rows), declared)
        return _Guesses([] if declared else list(dict.fromkeys(guesses)), guesses)
    if declared and encoder.has_text_ and all(isinstance(name, str) for name in declared):
        return _Descriptions([], {}, encoder)
    return Prior([])
