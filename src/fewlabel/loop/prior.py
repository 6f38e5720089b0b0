"""A starting belief from class descriptions or from another model's guesses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop.classes import Classes, as_labels, without_marker


class Prior:
    """Scores for each row and class that never count as answers."""

    def __init__(self, prior: Any, declared: list[Any], encoder: Encoder, n_rows: int) -> None:
        self._encoder = encoder
        self._descriptions: dict[Any, str] | None = None
        self._guesses: list[Any] | None = None
        self._likeness: dict[str, np.ndarray] = {}
        #: The classes that it brings in.
        self.classes: list[Any] = []
        if isinstance(prior, Mapping):
            if not encoder.has_text_:
                raise FewlabelError(
                    "Class descriptions need text to compare with. Give one guess per row as the prior."
                )
            self.classes = as_labels(prior.keys(), "prior")
            self._descriptions = dict(zip(self.classes, map(str, prior.values()), strict=True))
        elif prior is not None:
            self._guesses = without_marker(as_labels(prior, "prior", n_rows), declared)
            self.classes = [] if declared else list(dict.fromkeys(self._guesses))
        elif declared and encoder.has_text_ and all(isinstance(name, str) for name in declared):
            self._descriptions = {}

    def scores(self, classes: Classes) -> np.ndarray | None:
        """Return (rows, classes) scores, higher for the likelier, or None without a prior."""
        if self._guesses is not None:
            known = [name for name in dict.fromkeys(self._guesses) if name in classes]
            code = dict(zip(known, classes.codes(map(classes.number, known)), strict=True))
            codes = np.array([code.get(guess, -1) for guess in self._guesses])
            return (codes[:, None] == np.arange(len(classes))).astype(np.float32)
        if self._descriptions is None or not len(classes):
            return None
        described = {classes.name(classes.number(name)): text for name, text in self._descriptions.items()}
        texts = [described.get(name, str(name)) for name in classes.names]
        for text in texts:  # One at a time, so that a class's scores do not depend on when it was added.
            if text not in self._likeness:
                self._likeness[text] = self._encoder.similarity([text])[:, 0]
        return np.column_stack([self._likeness[text] for text in texts])
