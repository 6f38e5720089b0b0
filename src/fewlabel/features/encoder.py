"""Rows of any kind to vectors."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from fewlabel.features.arrays import ReadyFeatures
from fewlabel.features.inputs import as_frame, as_matrix
from fewlabel.features.limits import check_size


class Encoder:
    """Turn arrays, tables, text and images into features for a distance-based model."""

    def __init__(
        self,
        *,
        kinds: Mapping[Any, str] | None = None,
        text_model: str | None = None,
        image_model: str | None = None,
        embeddings: Any = None,
        image_folder: Path | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self.kinds = kinds
        self.text_model = text_model
        self.image_model = image_model
        self.embeddings = embeddings
        self.image_folder = image_folder
        self.cache_dir = cache_dir

    def fit_transform(self, X: Any) -> Any:
        """Fit on the pool and return its features."""
        self.has_text_ = False
        self.kinds_: dict[Hashable, str] = {}
        self._fitted: Any
        if (rows := as_matrix(X)) is not None:
            check_size(rows.shape[0], 1)
            self._fitted = ReadyFeatures(rows, range(rows.shape[1]))
        else:
            from fewlabel.features.table import TableFeatures

            rows = as_frame(X)
            check_size(*rows.shape)
            self._fitted = TableFeatures(rows, self.kinds or {})
            self.kinds_ = self._fitted.kinds
        features, self.blank_ = self._fitted.transform(rows)
        return features

    def transform(self, X: Any) -> Any:
        """Return the features of new rows."""
        return self._fitted.transform(as_frame(X) if self.kinds_ else as_matrix(X))[0]

    def describe(self) -> list[str]:
        """Return lines that tell how each column was taken."""
        return [f"{name}: {kind}" for name, kind in self.kinds_.items()]
