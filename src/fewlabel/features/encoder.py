"""Rows of any kind to vectors."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.arrays import ReadyFeatures, is_sparse
from fewlabel.features.inputs import (
    EMBEDDINGS_COLUMN,
    TEXT_COLUMN,
    RowsAt,
    as_frame,
    as_matrix,
    read_embeddings,
    with_embeddings,
)
from fewlabel.features.limits import check_size
from fewlabel.features.views import array_views, no_texts

if TYPE_CHECKING:
    from fewlabel.features.table import TableFeatures
    from fewlabel.features.wording import Wording
    from fewlabel.schema.schema import Schema


class Encoder:
    """Turn arrays, tables, text and images into features for a distance-based model.

    Fitting is repeatable: the same rows give the same features, so a job never stores its encoder.

    Parameters
    ----------
    kinds : dict, optional
        Column to "number", "category", "date", "text", "image", "vector" or "ignore". Other columns are detected.
        An earlier encoder's ``kinds_`` may be given whole.
    schema : Schema, optional
        The columns' kinds and formats, as an earlier encoder's ``schema_``. Nothing is then detected, and `kinds` is
        not used.
    text_model : str, optional
        "multilingual", "tfidf" (no download), a model's name on the Hugging Face Hub, or a folder that holds one.
        The default is all-MiniLM-L6-v2, for English.
    image_model : str, optional
        A model's name on the Hub, or a folder. The default is dinov2-small.
    embeddings : array or path of an .npy file, optional
        Your own vector for each row of the table. They take the place of its text and image columns.
    image_folder : path, optional
        Where relative image paths start. The default is the working folder.
    cache_dir : path, optional
        Where to keep the pool's embeddings. Without it, nothing is written.

    Attributes
    ----------
    kinds_ : dict
        Each column's kind, with "id", "constant" or "empty" for one that was left out. Empty for an array.
    schema_ : Schema or None
        The kinds, with how each column is parsed. None for an array.
    columns_ : list
        The columns that new rows must have. Empty for an array.
    blank_ : ndarray of bool
        The fitted rows that have nothing to make features from.
    views_ : list of View
        Which features come from which column.
    texts_ : ndarray of shape (rows, text columns)
        The fitted rows' text, from which the default method takes their `wording_`.
    has_text_ : bool
        Whether `similarity` has text to work on.
    unreadable_ : dict
        Each image file that was left out, and why.

    Examples
    --------
    >>> encoder = Encoder()
    >>> encoder.fit_transform({"id": [1, 2, 3], "size": [0.5, 0.7, 9.0], "color": ["red", "red", "blue"]}).shape
    (3, 3)
    >>> encoder.describe()
    ['number: size', 'category: color', 'id (left out): id']
    """

    def __init__(
        self,
        *,
        kinds: Mapping[Any, str] | None = None,
        schema: "Schema | None" = None,
        text_model: str | None = None,
        image_model: str | None = None,
        embeddings: Any = None,
        image_folder: Path | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self.kinds = kinds
        self.schema = schema
        self.text_model = text_model
        self.image_model = image_model
        self.embeddings = embeddings
        self.image_folder = image_folder
        self.cache_dir = cache_dir

    def fit_transform(self, X: Any) -> Any:
        """Fit on the pool, and return its finite float32 features: an array, or a CSR matrix if X is sparse."""
        return self._fit(X, embed=True)

    def try_on(self, X: Any) -> Any:
        """Do what `fit_transform` does, and refuse the same rows and models, but give text and pictures zeros."""
        return self._fit(X, embed=False)

    def _fit(self, X: Any, embed: bool) -> Any:
        X, places = (X.X, X.places) if isinstance(X, RowsAt) else (X, None)
        self.table_: TableFeatures | None = None
        self.ready_: ReadyFeatures | None = None  # For an array, what takes the place of `table_`.
        self.schema_: Schema | None = None
        self.kinds_: dict[Hashable, str] = {}
        self.columns_: list[Hashable] = []
        self.unreadable_: dict[str, str] = {}
        self.has_text_ = False
        vars(self).pop("wording_", None)
        matrix = as_matrix(X)
        if matrix is None:
            self._features, self.blank_ = self._fit_table(X, self.schema, embed)
        elif not is_sparse(matrix) and (self.kinds or self.embeddings is not None):
            self._features, self.blank_ = self._fit_table(matrix, None, embed)
        else:
            check_size(matrix.shape[0], min(1, matrix.shape[1]) if is_sparse(matrix) else matrix.shape[1])
            self.ready_ = ReadyFeatures(range(matrix.shape[1])).fit(matrix)
            self._features, self.blank_ = self.ready_.transform(matrix)
            self.views_, self.texts_ = array_views(matrix), no_texts(matrix.shape[0])
        if places is not None:
            self._features, self.blank_, self.texts_ = self._features[places], self.blank_[places], self.texts_[places]
        self.no_features_ = self._features[:0]
        return self._features

    @property
    def embeds_(self) -> bool:
        """Whether any column in use holds text or pictures."""
        return any(self.kinds_.get(name) in ("text", "image") for name in self.columns_)

    @cached_property
    def wording_(self) -> "Wording":
        """The vocabularies of the text columns."""
        from fewlabel.features.wording import Wording

        return Wording.of([str(part.name) for part in self.table_.text_parts_] if self.table_ else [], self.texts_)

    def _fit_table(self, X: Any, schema: "Schema | None", embed: bool) -> tuple[np.ndarray, np.ndarray]:
        from fewlabel.features.images import ImageFeatures
        from fewlabel.features.table import TableFeatures, used_columns
        from fewlabel.schema.inference import infer_and_read

        frame = as_frame(X)
        check_size(len(frame), len(frame.columns if schema is None else schema.kinds) + (self.embeddings is not None))
        if schema is None:
            schema, frame = infer_and_read(frame, None, self.kinds, has_embeddings=self.embeddings is not None)
        else:
            frame = schema.read(frame, used_columns(schema))
        self.schema_, self.kinds_ = schema, dict(schema.kinds)
        if self.embeddings is not None:
            frame = with_embeddings(frame, read_embeddings(self.embeddings, len(frame)))
            schema = schema.with_vectors(EMBEDDINGS_COLUMN)
        self.table_ = TableFeatures(schema, self.text_model, self.image_model, self.image_folder, self.cache_dir)
        encoded = self.table_.fit_transform(frame, embed=embed)
        self.columns_ = used_columns(schema)
        self.views_, self.texts_ = self.table_.views_, self.table_.texts(frame)
        self.has_text_ = bool(self.table_.text_parts_)
        for part in self.table_.parts_:
            self.unreadable_ |= part.unreadable_ if isinstance(part, ImageFeatures) else {}
        return encoded

    def transform(self, X: Any, embeddings: Any = None) -> Any:
        """Return the features of new rows. Each row's features depend on that row and the pool alone."""
        return self.encode(X, embeddings)[0]

    def encode(self, X: Any, embeddings: Any = None) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return the features of new rows, which of them have nothing to make features from, and their text.

        Columns are found by name, or by position in an array. An encoder that was fitted with `embeddings` needs
        those of the new rows too.
        """
        matrix = as_matrix(X)
        if self.table_ is None and matrix is None:
            frame = as_frame(X)
            matrix = as_matrix(frame.to_numpy(na_value=np.nan))
            if matrix is None:
                raise FewlabelError("The model learned from an array of numbers, but the new rows hold other cells.")
        if matrix is not None and matrix.shape[0] == 0:
            return self.empty_rows(0)
        if self.table_ is None:
            assert self.ready_ is not None
            return *self.ready_.transform(matrix), no_texts(matrix.shape[0])
        frame = as_frame(X if matrix is None else matrix.toarray() if is_sparse(matrix) else matrix)
        if len(frame) == 0:
            return self.empty_rows(0)
        if not hasattr(X, "columns") and list(frame.columns) in ([TEXT_COLUMN], list(range(frame.shape[1]))):
            # Rows without names may hold all of the fitted columns, or only those in use.
            widths = {len(names): names for names in (self.columns_, list(self.kinds_))}
            frame.columns = widths.get(frame.shape[1], frame.columns)
        if embeddings is not None:
            frame = with_embeddings(frame, read_embeddings(embeddings, len(frame)))
        frame = self.table_.schema.read(frame, self.columns_, strict=True)
        return *self.table_.transform(frame), self.table_.texts(frame)

    def empty_rows(self, count: int) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return what `encode` does, for so many rows of zeros that have no text."""
        features, width = self.no_features_, self.no_features_.shape[1]
        zeros = (
            type(features)((count, width), dtype=np.float32)
            if is_sparse(features)
            else np.zeros((count, width), np.float32)
        )
        n_texts = len(self.table_.text_parts_) if self.table_ else 0
        return zeros, np.ones(count, dtype=bool), np.full((count, n_texts), "", dtype=object)

    def similarity(self, descriptions: list[str]) -> np.ndarray:
        """Return the (rows, descriptions) cosines between each fitted row's text and each description."""
        if self.table_ is None or not self.has_text_:
            raise FewlabelError("Class descriptions need a column of text to compare with.")
        if not descriptions:
            return np.zeros((len(self.blank_), 0), dtype=np.float32)
        return self.table_.similarity(self._features, descriptions)

    def describe(self) -> list[str]:
        """Return lines that tell how each column was taken."""
        if self.table_ is None:
            return [f"{self.no_features_.shape[1]:,} columns of ready features"]
        return self.table_.describe()
