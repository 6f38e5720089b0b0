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

_START = r"^.{0,5}[\pN]|(?i)^[+-]?inf"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?)"
_WITH_SIGN_AND_UNIT = (
    rf"^(?P<sign>[+\-−(]?)(?P<currency>{_CURRENCY}?) ?(?P<second_sign>[\-(]?)(?P<digits>{DIGITS})"
    r"(?P<sign_after>-?)"  # As SAP and banks write a negative amount.
    r"(?P<unit> ?%| ?°[CF]?| (?i:thousand|[mb]illion|trillion)| [\pL/]{1,5}[23]?|[kmc]?[gml]|[kKMBT]|[bm]n|[kKMGT]i?B|)"
    rf"(?P<currency_after> ?{_CURRENCY}|)\)?$"
)
#: What a suffix multiplies by. Beside a currency, its letter case and a space before it do not matter.
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12}
_SCALES |= {" thousand": 1e3, " million": 1e6, " billion": 1e9, " trillion": 1e12}
_MONEY_SCALES = {suffix.strip().lower(): factor for suffix, factor in _SCALES.items()}
_BYTES = {
    f"{prefix}{binary}B": (1024.0 if binary else 1000.0) ** power
    for prefix, power in (("k", 1), ("K", 1), ("M", 2), ("G", 3), ("T", 4))
    for binary in ("", "i")
}
_CODE = r"0\d+|\d{16,}"  #: Leading zeros, or more digits than a float holds.


def has_codes(text: pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Say whether the `numbers` read from `text` are all whole, and some are written as only names are (007)."""
    return not (numbers > np.trunc(numbers)).any() and bool(pc.any(matches(text, _CODE)).as_py())


def narrowed(numbers: np.ndarray) -> np.ndarray:
    """Give whole numbers as integers, as a typed file would."""
    whole = (np.abs(numbers) < 2**53).all() and (numbers == np.trunc(numbers)).all()
    return numbers.astype(np.int64) if whole else numbers


def _scale_and_unit(currency: str, suffix: str) -> tuple[float, str]:
    """Return what the marks around a number multiply it by, and its unit: ``$5m`` is millions, and ``5m`` meters."""
    currency, word = currency.strip(), suffix.strip()
    scale = _MONEY_SCALES.get(word.lower()) if currency else _SCALES.get(suffix) or _SCALES.get(suffix.lower())
    if scale:
        return scale, currency
    return (_BYTES[word], "B") if word in _BYTES else (1.0, currency + word)


class WrittenNumbers:
    """The values of the column `name`, each split into a sign, digits and a unit."""

    def __init__(self, name: Hashable, distinct: Distinct) -> None:
        self.name = name
        self.distinct = distinct

    @cached_property
    def _parts(self) -> tuple[np.ndarray, pa.ChunkedArray, pa.ChunkedArray]:
        """What each value's digits are multiplied by (its sign, and a suffix such as M), those, and its unit."""
        found = pc.extract_regex(pc.utf8_normalize(self.distinct.values, "NFKC"), _WITH_SIGN_AND_UNIT)
        sign, currency, second_sign, digits, sign_after, suffix, currency_after = found.flatten()
        negative = as_mask(pc.match_substring_regex(joined([sign, second_sign, sign_after]), r"[\-−(]"))
        dress = joined([joined([currency, currency_after]), suffix], "|").fill_null("|")
        coded = dress.combine_chunks().dictionary_encode()
        meanings = [_scale_and_unit(*each.split("|")) for each in coded.dictionary.to_pylist()]
        scales = np.array([scale for scale, _ in meanings])[coded.indices.to_numpy()]
        units = pa.chunked_array([pa.array([unit for _, unit in meanings], pa.string()).take(coded.indices)])
        return np.where(negative, -scales, scales), digits, units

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

    def have_one_unit(self) -> bool:
        """Say whether every value is a number, and no two differ in their units."""
        return bool(((self._fitting["."] | self._fitting[","]) & self._in_unit(self.usual_unit())).all())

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
        factors, digits, _ = self._parts
        decimal = decimal or "."
        plain = pc.replace_substring(pc.replace_substring_regex(digits, thousands_marks(decimal), ""), ",", ".")
        readable = pa.array(self._fitting[decimal] & self._in_unit(unit))
        numbers = pc.if_else(readable, plain, None).cast(pa.float64()).to_numpy()
        return factors * numbers

    def _in_unit(self, unit: str | None) -> np.ndarray:
        units = self._parts[2]
        return as_mask(pc.or_(pc.equal(units, ""), pc.equal(units, unit or "")))
