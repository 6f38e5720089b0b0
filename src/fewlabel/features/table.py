"""A table's columns, joined into one matrix."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features import cells
from fewlabel.features.columns import Category, Date, Encoded, Number, NumberGroup, Part, Vector
from fewlabel.features.kinds import detect_kind
from fewlabel.features.units import ranges_alike, unit_groups


class TableFeatures:
    """The fitted features of a table."""

    def __init__(self, frame: pd.DataFrame, kinds: Mapping[Hashable, str]) -> None:
        self.kinds = {name: kinds.get(name) or detect_kind(frame[name]) for name in frame.columns}
        makers = {"number": Number, "category": Category, "date": Date, "vector": Vector, "text": Category}
        used = [name for name, kind in self.kinds.items() if kind in makers]
        values = {name: cells.numbers(frame[name]) for name in used if self.kinds[name] == "number"}
        if not used:
            raise FewlabelError("No column can serve as a feature.")
        self.parts: list[Part]
        if len(values) == len(used) and (unit_groups(values) == [used] or ranges_alike(list(values.values()))):
            self.parts = [NumberGroup(frame, used)]
        else:
            self.parts = [makers[self.kinds[name]](frame[name]) for name in used]

    def transform(self, frame: pd.DataFrame) -> Encoded:
        """Return the rows' features, and which rows are empty."""
        blocks, blanks = zip(*(part.transform(frame) for part in self.parts), strict=True)
        return np.hstack(blocks, dtype=np.float32), np.all(blanks, axis=0)
