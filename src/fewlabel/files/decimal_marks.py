"""The decimal mark of a table as a whole."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.cells import decoded, is_text
from fewlabel.files.notation import matches, number_with

_SAMPLE_ROWS = 2_000


class DecimalMarks:
    """What a table's columns show about its decimal mark, for a column whose own cells (1,234) do not.

    Parameters
    ----------
    cells : pyarrow.Table
    given : str, optional
        The mark that the user named.
    delimiter : str, optional
        That of the CSV file. Programs that write decimal commas do not also put commas between cells.
    """

    def __init__(self, cells: pa.Table, given: str | None, delimiter: str | None) -> None:
        self.cells = cells
        self.given = given
        self.delimiter = delimiter

    @cached_property
    def usual(self) -> str | None:
        """The mark of the table as a whole, or None where nothing tells."""
        if self.given:
            return self.given
        shown = set()
        for column in self.cells.slice(0, _SAMPLE_ROWS).columns:
            if is_text(column.type):
                point, comma = (pc.sum(matches(decoded(column), number_with(mark))).as_py() or 0 for mark in ".,")
                if max(point, comma) > (len(column) - column.null_count) / 2 and point != comma:
                    shown.add("." if point > comma else ",")
        if len(shown) == 1:
            return shown.pop()
        return "." if self.delimiter == "," else None

    @property
    def points_are_decimal(self) -> bool:
        """Whether 1.234 can be taken at face value."""
        return self.usual == "." or (self.usual is None and self.delimiter != ";")
