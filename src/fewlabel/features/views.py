"""Views: the ways in which rows can be compared, and the rows as a method gets them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

#: This many numbers of one unit count as one embedding or picture. Fewer are a view each.
EMBEDDING_WIDTH = 64


@dataclass(frozen=True)
class View:
    """A run of features that come from one column, and whose weight a method may learn from the answers."""

    name: str  #: In plain words, such as "price" or "subject (meaning)". Views may share a name.
    kind: Literal["number", "category", "embedding", "wording"]
    start: int
    stop: int
    own_unit: bool = False  #: Whether it is a plain column that was scaled alone, as no other shares its unit.

    @property
    def columns(self) -> slice:
        """Its place among the features or, for wording, among the terms."""
        return slice(self.start, self.stop)


def same_unit_views(names: list[str], group: str, start: int = 0) -> list[View]:
    """Return a view for each of a few numbers of one unit, or one view, named `group`, for many."""
    if len(names) >= EMBEDDING_WIDTH:
        return [View(group, "embedding", start, start + len(names))]
    return [View(name, "number", column, column + 1) for column, name in enumerate(names, start)]


def array_views(matrix: Any) -> list[View]:
    """Return the views of ready features."""
    if matrix.shape[1] >= EMBEDDING_WIDTH:
        return [View("features", "embedding", 0, matrix.shape[1])]
    return same_unit_views([f"column {position}" for position in range(matrix.shape[1])], "features")


def no_texts(n_rows: int) -> np.ndarray:
    """Return the (rows, text columns) cells of rows that have no text columns."""
    return np.empty((n_rows, 0), dtype=object)
