"""A column's distinct values, and the one rule for whether a column is of a type."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.notation import MISSING, matches

#: The share of a column that must fit a type. The other cells then count as empty.
MOST = 0.9

_SAMPLE = 2_000


@dataclass(frozen=True)
class Distinct:
    """The distinct values of a column of text, less the marks for a missing value. Each is parsed only once."""

    values: pa.ChunkedArray
    counts: np.ndarray  #: The number of cells that hold each value.
    positions: np.ndarray  #: Each cell's place among the values; -1 for one that is empty or missing.

    @classmethod
    def of(cls, text: pa.ChunkedArray) -> Self:
        """Gather the values of a column, in the order in which they first appear."""
        coded = text.dictionary_encode(null_encoding="encode").combine_chunks()
        present = ~as_mask(pc.fill_null(matches(coded.dictionary, MISSING.pattern), True))
        positions = np.where(present, np.cumsum(present) - 1, -1)[coded.indices.to_numpy()]
        values = pa.chunked_array([coded.dictionary.filter(present)])
        return cls(values, np.bincount(positions[positions >= 0], minlength=len(values)), positions)

    def cells_in(self, chosen: np.ndarray) -> int:
        """Return how many cells hold the chosen values."""
        return int(self.counts[chosen].sum())

    def mostly(self, fitting: np.ndarray) -> bool:
        """Say whether the `fitting` values are `MOST` of the cells, or of the values.

        The second way forgives a word of the user's own for a missing value, however often it stands.
        """
        return bool(fitting.any() and max(np.average(fitting, weights=self.counts), fitting.mean()) >= MOST)

    def may_mostly_match(self, pattern: str) -> bool:
        """Say from a sample whether `mostly` could hold for a pattern, which spares long text the full search."""
        by_value = np.arange(0, len(self.values), 1 + len(self.values) // _SAMPLE)
        by_cell = self.positions[self.positions >= 0]
        samples = (self.values.take(rows) for rows in (by_value, by_cell[:: 1 + len(by_cell) // _SAMPLE]))
        return len(by_value) > 0 and any(as_mask(pc.match_substring_regex(s, pattern)).mean() > 0.5 for s in samples)

    def first_cell(self, chosen: np.ndarray) -> tuple[int, str]:
        """Return the row and the text of the first cell that holds one of the chosen values."""
        position = int(np.argmax(chosen))
        return int(np.argmax(self.positions == position)), self.values[position].as_py()

    def by_cell(self, parsed: np.ndarray) -> np.ndarray:
        """Turn a number or a time for each value into one for each cell, with NaN or NaT for the empty ones."""
        return np.append(parsed, np.array([None], dtype=parsed.dtype))[self.positions]


def as_mask(found: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return Arrow's truth values as NumPy's, with False for null."""
    return pc.fill_null(found, False).to_numpy(zero_copy_only=False)
