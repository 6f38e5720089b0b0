"""The decimal mark of a table as a whole, and the numbers that it makes of text."""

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


def exact_numbers(column: pa.ChunkedArray, marks: DecimalMarks) -> pa.ChunkedArray:
    """Return a column of text as numbers if that loses nothing. ``007``, ``NA`` and ``1.10`` beside ``1.2`` stay."""
    if not is_text(column.type) or column.null_count == len(column):
        return column

    def all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
        return all(pc.all(matches(part, pattern), min_count=0).as_py() for part in (cells[:64], cells))

    if all_match(column, "0|-?[1-9][0-9]{0,14}"):  # JSON's readers round longer ones.
        return column.cast(pa.int64())
    mark = "," if marks.usual == "," else "." if marks.points_are_decimal else None
    if mark is None or not all_match(column, rf"-?(0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?(e[+-][0-9][0-9])?"):
        return column
    text = pc.replace_substring(column, mark, ".")
    numbers, decimals = text.cast(pa.float64()), len(text.drop_null()[0].as_py().partition(".")[2])
    # Zeros at the end say nothing if every cell has as many decimals.
    padded = pc.any(matches(text, r".*\.[0-9]+0")).as_py() and not all_match(text, rf".*\.[0-9]{{{decimals}}}")
    long = pc.greater(pc.binary_length(text), 15)  # A float keeps any 15 digits.
    spellings = text.filter(long), numbers.filter(long).cast(pa.string())
    written, kept = (pc.utf8_trim(pc.replace_substring_regex(each, r"e.*|\.|-", ""), "0") for each in spellings)
    rounded = not pc.all(pc.equal(written, kept), min_count=0).as_py()
    return column if padded or rounded else numbers
