"""Features of the meaning of free text."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from fewlabel.features.cache import cache_folder, cached_vectors, digest
from fewlabel.features.columns import ColumnFeatures, Encoded, placeholders
from fewlabel.features.limits import TEXT_CHARACTERS
from fewlabel.features.markup import readable_text
from fewlabel.features.pretrained import unit_length
from fewlabel.features.sentences import SentenceModel
from fewlabel.features.tfidf import TfidfModel
from fewlabel.features.views import View
from fewlabel.features.wording import Wording, sketch
from fewlabel.schema.values import as_strings

#: All but Latin letters with their accents, digits, punctuation and currency signs.
_BEYOND_LATIN = re.compile("[^\0-\u036f\u1e00-\u1eff\u2000-\u20cf]")


def readable_cells(column: pd.Series) -> list[str]:
    """Return a column's cells as the text that features are made from."""
    # Half of an emoji, as cut-off JSON may hold, is not text that a tokenizer takes.
    return [readable_text(cell)[:TEXT_CHARACTERS].encode(errors="replace").decode() for cell in as_strings(column)]


class TextFeatures(ColumnFeatures):
    """A unit vector for each cell of a text column, and zeros for an empty one.

    The default model reads Latin letters only, and sees all emoji and most words of other scripts as the same unknown
    word. As far as a text consists of those, its vector comes from its wording instead.
    """

    def __init__(self, name: Hashable, model: str | None, cache_dir: Path | None) -> None:
        self.name = name
        self.model = model
        self.cache_dir = cache_dir

    def fit(self, frame: pd.DataFrame) -> Self:
        texts = list(filter(None, readable_cells(frame[self.name])))
        #: Unlike letters, bytes say about as much in Chinese as in English.
        self.mean_bytes_ = sum(len(text.encode()) for text in texts) / max(len(texts), 1)
        self.model_ = TfidfModel.of_pool(texts) if self.model == "tfidf" else SentenceModel(self.model)
        self.folder_ = cache_folder(self.cache_dir, f"passages {self.model_.identity}")
        return self

    def views(self, start: int, stop: int) -> list[View]:
        return [View(f"{self.name} (meaning)", "embedding", start, stop)]

    def _embed(self, texts: list[str], folder: Path | None) -> Encoded:
        unread = np.array([_unread_share(text) if self.wording_ else 0 for text in texts], np.float32)
        read = [text if share < 1 else "" for text, share in zip(texts, unread, strict=True)]
        parallel = isinstance(self.model_, SentenceModel)  # TF-IDF's time goes into fitting, which is done once, here.
        keys = list(map(digest, read))
        vectors = cached_vectors(read, keys, self.model_.embed, folder, "Embedding text", cost=len, parallel=parallel)
        if self.wording_ and len(rows := np.flatnonzero(unread)):
            terms = self.wording_.terms(np.array(texts, dtype=object)[rows, None])
            worded, share = unit_length(sketch(terms, vectors.shape[1])), unread[rows, None]
            vectors[rows] = unit_length(np.sqrt(1 - share) * vectors[rows] + np.sqrt(share) * worded)
        blank = np.array([not text for text in texts])
        vectors[blank] = 0
        return vectors, blank

    def transform_pool(self, frame: pd.DataFrame) -> Encoded:
        texts = readable_cells(frame[self.name])
        latin_only = isinstance(self.model_, SentenceModel) and self.model_.reads_latin_only
        needed = latin_only and any(map(_BEYOND_LATIN.search, texts))
        # It takes a second, so it is not made in `fit`, ahead of a job's first question.
        self.wording_ = Wording.of([str(self.name)], np.array(texts, dtype=object)[:, None]) if needed else None
        return self._embed(texts, self.folder_)

    def try_pool(self, frame: pd.DataFrame) -> Encoded:
        if isinstance(self.model_, SentenceModel):
            self.transform_pool(frame[:1])
        return placeholders(len(frame))

    def transform(self, frame: pd.DataFrame) -> Encoded:
        return self._embed(readable_cells(frame[self.name]), None)

    def embed_descriptions(self, descriptions: list[str]) -> np.ndarray:
        """Return the vectors of class names or descriptions. ``top_up`` and ``TopUp`` are read as two words."""
        spaced = [re.sub(r"_+|(?<=[a-z])(?=[A-Z][a-z])", " ", str(text)) for text in descriptions]
        return self._embed(readable_cells(pd.Series(spaced, dtype=object)), self.folder_)[0]


def _unread_share(text: str) -> float:
    """Return how much of a text the default model misses: all, once half of its characters are beyond Latin."""
    return 0.0 if text.isascii() else min(1.0, 2 * len(_BEYOND_LATIN.findall(text)) / len(text))
