"""A table's columns, weighted against each other and joined into one matrix."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features import cells
from fewlabel.features.columns import Category, Date, Encoded, Number, NumberGroup, Part, Vector
from fewlabel.features.images import Images
from fewlabel.features.inputs import EMBEDDINGS_COLUMN
from fewlabel.features.kinds import LEFT_OUT, column_kinds
from fewlabel.features.limits import check_size
from fewlabel.features.text import Text
from fewlabel.features.units import ranges_alike, unit_groups

_SINGLE: dict[str, Callable[[pd.Series], Part]] = {
    "number": Number,
    "category": Category,
    "date": Date,
    "vector": Vector,
}
_NAMED = 30  #: The most columns that a line of the description names.
_SENTENCE = 40  #: Bytes of UTF-8. Shorter text, such as a name, has less to say and weighs less.
_WIDE = 64  #: This many numbers of one unit count as an embedding or a picture.
_RICH = 3  #: How many times a sentence or a picture outweighs all the plain columns together.


class TableFeatures:
    """The features of a table. The parameters are those of ``Encoder``."""

    def __init__(
        self,
        frame: pd.DataFrame,
        kinds: Mapping[Hashable, str],
        text_model: str | None,
        image_model: str | None,
        image_folder: Path | None,
        cache_dir: Path | None,
    ) -> None:
        self.kinds = column_kinds(frame, kinds)
        embedded = () if EMBEDDINGS_COLUMN in frame else ("text", "image")
        #: The columns that the features are made from.
        self.used = [name for name, kind in self.kinds.items() if kind in (*_SINGLE, *embedded)]
        self.text: Text | None = None
        self.parts: list[Part] = []
        self.weights: list[float] = []
        numbers = {name: cells.numbers(frame[name]) for name in self._used_as("number")}
        groups = unit_groups(numbers)
        if numbers and len(numbers) == len(self.used) and (groups == [self.used] or ranges_alike([*numbers.values()])):
            # Constant columns keep their places, so that a model that draws columns sees the plain array too.
            constants = [name for name in frame.select_dtypes("number") if self.kinds[name] == "constant"]
            self.parts = [
                NumberGroup(frame, [name for name in frame if name in numbers or name in constants], constants)
            ]
            return
        grouped = {name for group in groups for name in group}
        self.parts += [NumberGroup(frame, group) for group in groups]
        self.parts += [
            _SINGLE[self.kinds[name]](frame[name]) for name in self._used_as(*_SINGLE) if name not in grouped
        ]
        self.parts += [Images(name, image_model, image_folder, cache_dir) for name in self._used_as("image")]
        if texts := self._used_as("text"):
            self.text = Text(frame, texts, text_model, cache_dir)
            self.parts.append(self.text)
        if not self.parts:
            found = ", ".join(f"{name!r} is {kind}" for name, kind in list(self.kinds.items())[:8])
            raise FewlabelError(f"No column tells the rows apart ({found}). Add a column, or set the kind of one.")

    def _used_as(self, *kinds: str) -> list[Hashable]:
        return [name for name in self.used if self.kinds[name] in kinds]

    def fit_transform(self, frame: pd.DataFrame) -> Encoded:
        """Settle the parts' weights on the pool, and return its features and which rows are empty."""
        check_size(len(frame), sum(part.width for part in self.parts))
        encoded = [part.transform_pool(frame) for part in self.parts]
        self.weights = self._weigh(encoded)
        return self._join(encoded)

    def transform(self, frame: pd.DataFrame) -> Encoded:
        """Return the features of new rows, and which of them are empty."""
        if missing := [name for name in self.used if name not in frame.columns]:
            raise FewlabelError(f"The new rows lack the column {missing[0]!r}, which the model learned from.")
        for name in self._used_as("number"):
            cells.require_numbers(frame[name])
        return self._join([part.transform(frame) for part in self.parts])

    def _weigh(self, encoded: list[Encoded]) -> list[float]:
        """Return a factor for each part, which gives a block of many features its share of the total variance.

        A plain column has a variance of about 1, and so has the average column of a group. An embedding spreads its
        meaning over hundreds of directions, few of which bear on the classes, so it needs far more to be heard.
        """
        if len(encoded) == 1:
            return [1.0]
        variances = [_variance(block, blank) for block, blank in encoded]
        rich = [isinstance(part, Text | Images) or (part.one_unit and part.width >= _WIDE) for part in self.parts]
        shares = np.where([part.one_unit for part in self.parts], [part.width for part in self.parts], variances)
        shares[rich] = _RICH * max(1.0, shares[np.logical_not(rich)].sum())
        if self.text:
            shares[-1] = max(1.0, shares[-1] * min(1.0, self.text.length / _SENTENCE) ** 2)
        pairs = zip(shares, variances, strict=True)
        return [float(np.sqrt(share / variance)) if variance else 1.0 for share, variance in pairs]

    def _join(self, encoded: list[Encoded]) -> Encoded:
        blocks = [
            block if weight == 1 else block * weight for (block, _), weight in zip(encoded, self.weights, strict=True)
        ]
        features = blocks[0].astype(np.float32, copy=False) if len(blocks) == 1 else np.hstack(blocks, dtype=np.float32)
        return features, np.all([blank for _, blank in encoded], axis=0)

    def describe(self) -> list[str]:
        """Return a line for each way in which columns were taken, those left out last."""
        grouped = {name for part in self.parts if isinstance(part, NumberGroup) for name in part.names}
        used = set(self.used)
        lines = defaultdict(list)
        for name, kind in sorted(self.kinds.items(), key=lambda column: column[1] in LEFT_OUT):
            if kind in LEFT_OUT:
                kind = "ignored" if kind == "ignore" else f"{kind} (left out)"
            elif name not in used:
                kind += " (by your embeddings)"
            elif name in grouped:
                kind += " (of one unit)"
            lines[kind].append(str(name))
        return [f"{kind}: {_listing(names)}" for kind, names in lines.items()]


def _listing(names: list[str]) -> str:
    if len(names) <= _NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:3])}, ..., {names[-1]} ({len(names):,} columns)"


def _variance(block: np.ndarray, blank: np.ndarray) -> float:
    rows = np.flatnonzero(~blank)
    return float(block[rows[:: 1 + len(rows) // 20_000]].var(axis=0, dtype=np.float64).sum()) if rows.size else 0.0
