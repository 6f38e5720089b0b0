"""Text features that need no download."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from fewlabel.features.cache import digest
from fewlabel.features.pretrained import unit_length

_DIMENSIONS = 256
_FITTED_TEXTS = 30_000
_TERMS = 50_000


class TfidfModel:
    """TF-IDF of the letter sequences within words, reduced by SVD. It suits any language, and bears misspellings.

    Parameters
    ----------
    texts : list of str
        The texts to fit on. Fitting waits for the first vector that the cache lacks.
    """

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts

    @classmethod
    def of_pool(cls, texts: list[str]) -> Self:
        """Return the model for a sample of a pool's texts, which is the same whatever the order of the rows."""
        return cls(sorted(set(texts), key=digest)[:_FITTED_TEXTS])

    @property
    def identity(self) -> str:
        """A string that changes when the model does."""
        return "tfidf " + digest(b"".join(map(digest, self.texts))).hex()

    @cached_property
    def _fitted(self) -> tuple[Any, np.ndarray]:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        vectorizer = TfidfVectorizer(
            analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, max_features=_TERMS, dtype=np.float32
        )
        terms = vectorizer.fit_transform(self.texts)
        directions = randomized_svd(terms, min(_DIMENSIONS, *terms.shape), n_iter=2, random_state=0)[2]
        return vectorizer, np.ascontiguousarray(directions.T)

    def embed(self, texts: list[str]) -> np.ndarray:
        """Return a unit vector for each text, or zeros for a text with no known letter sequence."""
        vectorizer, directions = self._fitted
        return unit_length(vectorizer.transform(texts) @ directions)
