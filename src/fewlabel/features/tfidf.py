"""Text features that need no download."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewlabel.features.cache import digest
from fewlabel.features.pretrained import unit_length

_DIMENSIONS = 256
_FITTED_TEXTS = 30_000
_TERMS = 50_000


@dataclass(frozen=True)
class TfidfProjection:
    """A fitted `TfidfModel`, without its texts."""

    terms: list[str]
    rarity: np.ndarray  #: Each term's inverse document frequency.
    directions: np.ndarray  #: (terms, dimensions)

    @cached_property
    def _fitted_vectorizer(self) -> Any:
        vectorizer = _vectorizer(vocabulary=self.terms)
        vectorizer.idf_ = self.rarity
        return vectorizer

    def embed(self, texts: list[str]) -> np.ndarray:
        """Return a unit vector for each text, or zeros for a text with no known letter sequence."""
        return unit_length(self._fitted_vectorizer.transform(texts) @ self.directions)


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
        return cls(sorted(set(texts), key=digest)[:_FITTED_TEXTS] or ["-"])  # TF-IDF refuses to fit on no text.

    @property
    def identity(self) -> str:
        """A string that changes when the model does."""
        return "tfidf, half precision " + digest(b"".join(map(digest, self.texts))).hex()

    @cached_property
    def projection(self) -> TfidfProjection:
        """The fitted model."""
        from sklearn.utils.extmath import randomized_svd

        vectorizer = _vectorizer(max_features=_TERMS)
        terms = vectorizer.fit_transform(self.texts)
        directions = randomized_svd(terms, min(_DIMENSIONS, *terms.shape), n_iter=2, random_state=0)[2]
        # A saved model keeps half precision, and so gives the very same vectors.
        rounded = np.ascontiguousarray(directions.T, np.float16).astype(np.float32)
        return TfidfProjection(vectorizer.get_feature_names_out().tolist(), vectorizer.idf_, rounded)

    def embed(self, texts: list[str]) -> np.ndarray:
        """Return the vectors that the `projection` gives."""
        return self.projection.embed(texts)


def _vectorizer(**parameters: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, dtype=np.float32, **parameters)
