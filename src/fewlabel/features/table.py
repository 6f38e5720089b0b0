"""A table's columns, weighted against each other and joined into one matrix."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features.columns import (
    CategoryFeatures,
    ColumnFeatures,
    DateFeatures,
    Encoded,
    NumberFeatures,
    SameUnitFeatures,
    VectorFeatures,
    finite_numbers,
)
from fewlabel.features.images import ImageFeatures
from fewlabel.features.inputs import EMBEDDINGS_COLUMN
from fewlabel.features.limits import check_size
from fewlabel.features.text import TextFeatures, readable_cells
from fewlabel.features.units import ranges_alike, unit_groups
from fewlabel.features.views import EMBEDDING_WIDTH, no_texts
from fewlabel.schema.kinds import LEFT_OUT
from fewlabel.schema.schema import Schema

_WITHOUT_MODEL: dict[str, Callable[[Hashable], ColumnFeatures]] = {
    "number": NumberFeatures,
    "category": CategoryFeatures,
    "date": DateFeatures,
    "vector": VectorFeatures,
}
_MOST_NAMED = 30  #: The most columns that a line of the description names.
_SENTENCE_BYTES = 40  #: Shorter text, such as a name, has less to say and weighs less.
_EMBEDDING_WEIGHT = 3  #: How many times a sentence or a picture outweighs all the plain columns together.


def used_columns(schema: Schema) -> list[Hashable]:
    """Return the columns that features are made from. The user's own embeddings replace text and images."""
    kinds = [*_WITHOUT_MODEL, *(() if EMBEDDINGS_COLUMN in schema.kinds else ("text", "image"))]
    return [name for name, kind in schema.kinds.items() if kind in kinds]


class TableFeatures:
    """The features of the frames that `schema` reads. The other parameters are those of ``Encoder``."""

    def __init__(
        self,
        schema: Schema,
        text_model: str | None,
        image_model: str | None,
        image_folder: Path | None,
        cache_dir: Path | None,
    ) -> None:
        self.schema = schema
        self.text_model = text_model
        self.image_model = image_model
        self.image_folder = image_folder
        self.cache_dir = cache_dir

    def fit_transform(self, frame: pd.DataFrame, *, embed: bool = True) -> Encoded:
        """Fit and weigh the columns' features on the pool, and return them and which rows are empty.

        Without `embed`, text and pictures are only checked.
        """
        self.parts_ = [part.fit(frame) for part in self._choose_parts(frame)]
        if not self.parts_:
            found = ", ".join(f"{name!r} is {kind}" for name, kind in list(self.schema.kinds.items())[:8])
            raise FewlabelError(f"No column tells the rows apart ({found}). Add a column, or set the kind of one.")
        check_size(len(frame), sum(part.width_ for part in self.parts_))
        encoded = [part.transform_pool(frame) if embed else part.try_pool(frame) for part in self.parts_]
        self.weights_ = self._weigh(encoded)
        ends = np.cumsum([0, *(block.shape[1] for block, _ in encoded)]).tolist()
        self.views_ = [view for i, part in enumerate(self.parts_) for view in part.views(ends[i], ends[i + 1])]
        return self._join(encoded)

    @property
    def text_parts_(self) -> list[TextFeatures]:
        """The parts of the text columns."""
        return [part for part in self.parts_ if isinstance(part, TextFeatures)]

    def transform(self, frame: pd.DataFrame) -> Encoded:
        """Return the features of new rows, and which of them are empty."""
        return self._join([part.transform(frame) for part in self.parts_])

    def texts(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the (rows, text columns) cells, as readable text."""
        columns = [np.array(readable_cells(frame[part.name]), dtype=object) for part in self.text_parts_]
        return np.column_stack([no_texts(len(frame)), *columns])

    def similarity(self, features: np.ndarray, descriptions: list[str]) -> np.ndarray:
        """Return the (rows, descriptions) cosines with the rows' text, as a mean over the columns by their weights."""
        count = len(self.text_parts_)
        parts = zip(self.text_parts_, self.views_[-count:], self.weights_[-count:], strict=True)
        products = [
            features[:, view.columns] @ part.embed_descriptions(descriptions).T * weight for part, view, weight in parts
        ]
        return np.sum(products, axis=0) / float(np.square(self.weights_[-count:]).sum())

    def _choose_parts(self, frame: pd.DataFrame) -> list[ColumnFeatures]:
        """Return the unfitted parts of the feature matrix, in their order. Text is last."""
        kinds, used = self.schema.kinds, used_columns(self.schema)
        numbers = {name: finite_numbers(frame[name]) for name in used if kinds[name] == "number"}
        groups = unit_groups(numbers)
        if numbers and len(numbers) == len(used) and (groups == [used] or ranges_alike([*numbers.values()])):
            # Constant columns keep their places, so that a model that draws columns sees the plain array too.
            formats = self.schema.formats
            constants = {name for name in kinds if kinds[name] == "constant" and formats[name].type == "number"}
            return [SameUnitFeatures([name for name in kinds if name in numbers or name in constants], constants)]
        grouped = {name for group in groups for name in group}
        parts: list[ColumnFeatures] = [SameUnitFeatures(group) for group in groups]
        single = [name for name in used if kinds[name] in _WITHOUT_MODEL and name not in grouped]
        parts += [_WITHOUT_MODEL[kinds[name]](name) for name in single]
        images = [name for name in used if kinds[name] == "image"]
        parts += [ImageFeatures(name, self.image_model, self.image_folder, self.cache_dir) for name in images]
        return parts + [TextFeatures(name, self.text_model, self.cache_dir) for name in used if kinds[name] == "text"]

    def _weigh(self, encoded: list[Encoded]) -> list[float]:
        """Return a factor for each part, which gives a block of many features its share of the total variance.

        A plain column has a variance of about 1, and so has the average column of a group. An embedding spreads its
        meaning over hundreds of directions, few of which bear on the classes, so it needs far more to be heard.
        """
        if len(encoded) == 1:
            return [1.0]
        variances = [_variance(block, blank) for block, blank in encoded]
        embedded = [
            isinstance(part, TextFeatures | ImageFeatures) or (part.one_unit and part.width_ >= EMBEDDING_WIDTH)
            for part in self.parts_
        ]
        targets = np.where([part.one_unit for part in self.parts_], [part.width_ for part in self.parts_], variances)
        targets[embedded] = _EMBEDDING_WEIGHT * max(1.0, targets[np.logical_not(embedded)].sum())
        if self.text_parts_:
            said = np.minimum(1.0, np.array([1 + part.mean_bytes_ for part in self.text_parts_]) / _SENTENCE_BYTES) ** 2
            targets[-len(said) :] = max(1.0, targets[-1] * min(1.0, said.sum())) * said / said.sum()
        pairs = zip(targets, variances, strict=True)
        return [float(np.sqrt(target / variance)) if variance else 1.0 for target, variance in pairs]

    def _join(self, encoded: list[Encoded]) -> Encoded:
        blocks = [
            block if weight == 1 else block * weight for (block, _), weight in zip(encoded, self.weights_, strict=True)
        ]
        features = blocks[0].astype(np.float32, copy=False) if len(blocks) == 1 else np.hstack(blocks, dtype=np.float32)
        return features, np.all([blank for _, blank in encoded], axis=0)

    def describe(self) -> list[str]:
        """Return a line for each way in which columns were taken, those left out last."""
        grouped = {name for part in self.parts_ if isinstance(part, SameUnitFeatures) for name in part.names}
        used = set(used_columns(self.schema))
        lines = defaultdict(list)
        for name, kind in sorted(self.schema.kinds.items(), key=lambda column: column[1] in LEFT_OUT):
            if kind in LEFT_OUT:
                kind = "ignored" if kind == "ignore" else f"{kind} (left out)"
            elif name not in used:
                kind += " (by your embeddings)"
            elif name in grouped:
                kind += " (of one unit)"
            lines[kind].append(str(name))
        return [f"{kind}: {_listing(names)}" for kind, names in lines.items()]


def _listing(names: list[str]) -> str:
    if len(names) <= _MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:3])}, ..., {names[-1]} ({len(names):,} columns)"


def _variance(block: np.ndarray, blank: np.ndarray) -> float:
    rows = np.flatnonzero(~blank)
    return float(block[rows[:: 1 + len(rows) // 20_000]].var(axis=0, dtype=np.float64).sum()) if rows.size else 0.0
