"""Features of free text."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from fewlabel.features.cache import cache_folder, cached_vectors, digest
from fewlabel.features.columns import ColumnFeatures, Encoded
from fewlabel.features.limits import TEXT_CHARACTERS
from fewlabel.features.sentences import SentenceModel
from fewlabel.features.tfidf import TfidfModel
from fewlabel.schema.values import as_strings


class TextFeatures(ColumnFeatures):
    """All of a table's text columns, read as one text a row. A row without text gets zeros."""

    def __init__(self, names: list[Hashable], model: str | None, cache_dir: Path | None) -> None:
        self.names = names
        self.model = model
        self.cache_dir = cache_dir

    def fit(self, frame: pd.DataFrame) -> Self:
        # Short columns, such as a title, go first: a model reads only the start of a long text.
        self.order_ = sorted(self.names, key=lambda name: sum(map(len, as_strings(frame[name].head(1_000)))))
        texts = list(filter(None, self._texts(frame)))
        #: Unlike letters, bytes say about as much in Chinese as in English.
        self.mean_bytes_ = sum(len(text.encode(errors="replace")) for text in texts) / max(len(texts), 1)
        self.model_ = TfidfModel.of_pool(texts) if self.model == "tfidf" else SentenceModel(self.model)
        self.folder_ = cache_folder(self.cache_dir, f"text {self.model_.identity}")
        return self

    def _texts(self, frame: pd.DataFrame) -> list[str]:
        rows = zip(*(as_strings(frame[name]) for name in self.order_), strict=True)
        return ["\n".join(filter(None, row))[:TEXT_CHARACTERS] for row in rows]

    def _embed(self, texts: list[str], folder: Path | None) -> Encoded:
        # Half of an emoji, as cut-off JSON may hold, is not text that a tokenizer takes.
        texts = [text.encode(errors="replace").decode() for text in texts]
        keys = list(map(digest, texts))
        parallel = isinstance(self.model_, SentenceModel)  # TF-IDF's time goes into fitting, which is done once, here.
        vectors = cached_vectors(texts, keys, self.model_.embed, folder, "Embedding text", cost=len, parallel=parallel)
        blank = np.array([not text for text in texts])
        vectors[blank] = 0
        return vectors, blank

    def transform_pool(self, frame: pd.DataFrame) -> Encoded:
        return self._embed(self._texts(frame), self.folder_)

    def transform(self, frame: pd.DataFrame) -> Encoded:
        return self._embed(self._texts(frame), None)

    def embed_descriptions(self, descriptions: list[str]) -> np.ndarray:
        """Return the vectors of class names or descriptions. ``top_up`` and ``TopUp`` are read as two words."""
        spaced = [re.sub(r"_+|(?<=[a-z])(?=[A-Z][a-z])", " ", str(text)).strip() for text in descriptions]
        return self._embed(spaced, self.folder_)[0]
