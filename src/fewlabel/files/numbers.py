"""Numbers as people write them: with decimal commas, thousands marks, currencies and units."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.cells import is_text, joined
from fewlabel.files.options import AmbiguousFileError

#: The share of a column's cells that must be numbers, or dates, for the others to count as slips.
MOSTLY = 0.95

_SAMPLE_ROWS = 2_000
_DRESSED = (
    r"^(?P<sign>[+\-−(]?)(?P<currency>[$€£¥₹]?) ?(?P<second_sign>-?)"
    r"(?P<digits>(?:\d[\d.,'’ ]*\d|\d\.?|[.,]\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))"
    r"(?P<unit> ?[%$€£¥₹]| ?°[CF]?| [\pL/]{1,5}[23]?|[kmc]?[gml]|)\)?$"
)


def _spelling(decimal: str) -> str:
    """Return the pattern of a number with this decimal mark."""
    group = f"[{',' if decimal == '.' else '.'}'’ ]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return rf"(?i)^-?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"


def _fits(digits: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Say which cells are numbers with a decimal point, and which with a decimal comma."""
    return pc.match_substring_regex(digits, _spelling(".")), pc.match_substring_regex(digits, _spelling(","))


def _count(mask: pa.ChunkedArray) -> int:
    return pc.sum(mask).as_py() or 0


def mostly(count: int, cells: pa.ChunkedArray) -> bool:
    """Say whether `count` is all the filled cells but for a few slips."""
    filled = len(cells) - cells.null_count
    return count >= MOSTLY * filled or (count >= 9 and count == filled - 1)


class DecimalMarks:
    """What a file's columns show about its decimal mark, for those whose own cells (1,234) do not."""

    def __init__(self, cells: pa.Table, given: str | None, delimiter: str | None) -> None:
        self.given = given
        self._sample = cells.slice(0, _SAMPLE_ROWS)
        self._delimiter = delimiter

    @cached_property
    def usual(self) -> str | None:
        """The mark of the file as a whole, or None where nothing tells."""
        if self.given:
            return self.given
        shown = set()
        for column in self._sample.columns:
            if is_text(column.type):
                point, comma = _fits(column)
                if _count(pc.or_(point, comma)) > (len(column) - column.null_count) / 2 and _count(point) != _count(
                    comma
                ):
                    shown.add("." if _count(point) > _count(comma) else ",")
        if len(shown) == 1:
            return shown.pop()
        return "." if self._delimiter == "," else None

    @property
    def points_are_decimal(self) -> bool:
        """Whether 1.234 can be taken at face value."""
        return self.usual == "." or (self.usual is None and self._delimiter != ";")


def is_code(text: pa.ChunkedArray, floats: pa.ChunkedArray) -> bool:
    """Say whether numbers are really names: whole, and with leading zeros or too long for a float."""
    numbers = floats.to_numpy()
    if (numbers > np.trunc(numbers)).any():
        return False
    return bool(pc.any(pc.match_substring_regex(text, r"^(0\d+|\d{16,})$")).as_py())


def parse_numbers(name: str, text: pa.ChunkedArray, marks: DecimalMarks) -> np.ndarray | None:
    """Return a column as floats, with NaN where a cell is no number, or None if it is not a column of numbers."""
    sample = text.drop_null()[:_SAMPLE_ROWS]
    if _count(pc.match_substring_regex(sample, r"^.{0,3}[\pN]|(?i)^[+-]?inf")) < len(sample) / 2:
        return None
    parts = pc.extract_regex(pc.utf8_normalize(text, "NFKC"), _DRESSED)
    sign, currency, second_sign, digits, unit = parts.flatten()
    units = pc.utf8_trim_whitespace(joined([currency, unit]))
    if len(set(units.unique().to_pylist()) - {None, ""}) > 1:
        return None  # 5 kg and 5 g are not the same number.
    point, comma = _fits(digits)
    if not mostly(max(_count(point), _count(comma)), text):
        return None
    decimal = marks.given or _decimal_mark(name, digits, point, comma, marks)
    plain = pc.replace_substring_regex(digits, f"[{',' if decimal == '.' else '.'}'’ ]", "")
    floats = pc.if_else(point if decimal == "." else comma, pc.replace_substring(plain, ",", "."), None)
    floats = floats.cast(pa.float64())
    if is_code(text, floats):
        return None
    negative = pc.match_substring_regex(joined([sign, second_sign]), r"[\-−(]")
    return pc.if_else(negative, pc.negate(floats), floats).to_numpy()


def _decimal_mark(
    name: str, digits: pa.ChunkedArray, point: pa.ChunkedArray, comma: pa.ChunkedArray, marks: DecimalMarks
) -> str:
    if _count(point) != _count(comma):
        return "." if _count(point) > _count(comma) else ","
    marked = pc.match_substring_regex(digits, "[.,]")
    if marks.usual or not _count(marked):
        return marks.usual or "."
    row = pc.index(marked, True).as_py()
    if _count(marked) == len(digits) - digits.null_count:
        # Either reading is the other times 1,000 in every row, which no feature notices.
        return "."
    raise AmbiguousFileError(
        f"Row {row} of column {name!r} has {digits[row].as_py()!r}, which may be thousands or a fraction. "
        "Say which mark starts a fraction, with --decimal . or --decimal ,",
        [{"decimal": "."}, {"decimal": ","}],
    )
