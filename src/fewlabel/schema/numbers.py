"""Numbers as people write them: with decimal commas, thousands marks, currencies and units."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.cells import joined
from fewlabel.files.notation import DIGITS, matches, number_with, thousands_marks
from fewlabel.files.options import AmbiguousFileError
from fewlabel.schema.distinct import MOST, Distinct, as_mask

_START = r"^.{0,3}[\pN]|(?i)^[+-]?inf"
_WITH_SIGN_AND_UNIT = (
    rf"^(?P<sign>[+\-−(]?)(?P<currency>[$€£¥₹]?) ?(?P<second_sign>-?)(?P<digits>{DIGITS})"
    r"(?P<unit> ?[%$€£¥₹]| ?°[CF]?| [\pL/]{1,5}[23]?|[kmc]?[gml]|)\)?$"
)
_CODE = r"0\d+|\d{16,}"  #: Leading zeros, or more digits than a float holds.


def has_codes(text: pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Say whether the `numbers` read from `text` are all whole, and some are written as only names are (007)."""
    return not (numbers > np.trunc(numbers)).any() and bool(pc.any(matches(text, _CODE)).as_py())


def narrowed(numbers: np.ndarray) -> np.ndarray:
    """Give whole numbers as integers, as a typed file would."""
    whole = (np.abs(numbers) < 2**53).all() and (numbers == np.trunc(numbers)).all()
    return numbers.astype(np.int64) if whole else numbers


class WrittenNumbers:
    """The values of the column `name`, each split into a sign, digits and a unit."""

    def __init__(self, name: Hashable, distinct: Distinct) -> None:
        self.name = name
        self.distinct = distinct

    @cached_property
    def _parts(self) -> tuple[np.ndarray, pa.ChunkedArray, pa.ChunkedArray]:
        """Whether each value is negative, its digits, and its currency or unit."""
        found = pc.extract_regex(pc.utf8_normalize(self.distinct.values, "NFKC"), _WITH_SIGN_AND_UNIT)
        sign, currency, second_sign, digits, unit = found.flatten()
        negative = as_mask(pc.match_substring_regex(joined([sign, second_sign]), r"[\-−(]"))
        return negative, digits, pc.utf8_trim_whitespace(joined([currency, unit]))

    @cached_property
    def _fitting(self) -> dict[str, np.ndarray]:
        """For each decimal mark, which values are numbers with it."""
        return {mark: as_mask(matches(self._parts[1], number_with(mark))) for mark in ".,"}

    @cached_property
    def _marked(self) -> np.ndarray:
        """Which values are numbers with a point or a comma in them."""
        return as_mask(pc.match_substring_regex(self._parts[1], "[.,]")) & (self._fitting["."] | self._fitting[","])

    def usual_unit(self) -> str | None:
        """Return the currency or unit that most values have, or None if none has any."""
        units = self._parts[2]
        units = units.filter(pc.not_equal(units, "")).value_counts()
        return units.field("values")[int(np.argmax(units.field("counts")))].as_py() if len(units) else None

    def are_numbers(self) -> bool:
        """Say whether the column is mostly numbers of one unit."""
        if not self.distinct.may_mostly_match(_START):
            return False
        alike = self._in_unit(self.usual_unit())
        return any(self.distinct.mostly(fitting & alike) for fitting in self._fitting.values())

    def are_codes(self, parsed: np.ndarray, *, any_will_do: bool) -> bool:
        """Say whether the `parsed` values are really names, by any one of them or by too many to be slips."""
        if not has_codes(self.distinct.values, parsed):
            return False
        return any_will_do or np.mean(~as_mask(matches(self.distinct.values, _CODE))) < MOST

    def decimal_mark(self, usual: str | None) -> str | None:
        """Return the mark that the cells show, else the `usual` one, or None where it makes no difference."""
        point, comma = (self.distinct.cells_in(self._fitting[mark]) for mark in ".,")
        if point != comma:
            return "." if point > comma else ","
        if not self._marked.any():
            return None
        if usual or self._marked.all():  # Then one reading is the other times 1,000, which no feature notices.
            return usual
        row, cell = self.distinct.first_cell(self._marked)
        raise AmbiguousFileError(
            f"Row {row} of column {self.name!r} has {cell!r}, which may be thousands or a fraction. "
            "Say which mark starts a fraction, with --decimal . or --decimal ,",
            [{"decimal": "."}, {"decimal": ","}],
        )

    def agree_with(self, decimal: str) -> bool:
        """Say whether `MOST` of the cells that have a point or a comma are numbers with this decimal mark."""
        cells_in = self.distinct.cells_in
        return cells_in(self._marked & self._fitting[decimal]) >= MOST * cells_in(self._marked)

    def parse(self, decimal: str | None, unit: str | None) -> np.ndarray:
        """Return each value as a float, or NaN if it is no number or has another unit: 5 kg is not 5 g."""
        negative, digits, _ = self._parts
        decimal = decimal or "."
        plain = pc.replace_substring(pc.replace_substring_regex(digits, thousands_marks(decimal), ""), ",", ".")
        readable = pa.array(self._fitting[decimal] & self._in_unit(unit))
        numbers = pc.if_else(readable, plain, None).cast(pa.float64()).to_numpy()
        return np.where(negative, -numbers, numbers)

    def _in_unit(self, unit: str | None) -> np.ndarray:
        units = self._parts[2]
        return as_mask(pc.or_(pc.equal(units, ""), pc.equal(units, unit or "")))
