"""Dates as people write them."""

import warnings
from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from fewlabel.files.options import AmbiguousFileError
from fewlabel.schema.distinct import Distinct, as_mask

_TIME = r"(?:,?[ T]\d{1,2}:\d\d.{0,20})?$"
_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_YEAR_LAST = r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?:\d{4}|\d\d)" + _TIME
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_IN_WORDS = rf"(?i:^(\d\d?[ -]{_MONTH}[ -]|{_MONTH}\.? \d\d?,? )(\d{{4}}|\d\d){_TIME})"
_UNAMBIGUOUS = f"{_YEAR_FIRST}|{_IN_WORDS}"


class WrittenDates:
    """The values of the column `name`, as dates."""

    def __init__(self, name: Hashable, distinct: Distinct) -> None:
        self.name = name
        self.distinct = distinct

    @cached_property
    def _unambiguous(self) -> np.ndarray:
        return as_mask(pc.match_substring_regex(self.distinct.values, _UNAMBIGUOUS))

    @cached_property
    def _year_last(self) -> np.ndarray:
        return as_mask(pc.match_substring_regex(self.distinct.values, _YEAR_LAST))

    def look_like_dates(self) -> bool:
        """Say whether the column mostly has the form of dates. Whether they are in the calendar, `parse` tells."""
        possible = self.distinct.may_mostly_match(f"{_UNAMBIGUOUS}|{_YEAR_LAST}")
        return possible and self.distinct.mostly(self._unambiguous | self._year_last)

    def day_order(self, usual: str | None) -> str | None:
        """Return "dmy" or "mdy" as the cells show, else the `usual` one, or None where it makes no difference."""
        if not self._year_last.any():
            return None
        first, mark, second = pc.extract_regex(self.distinct.values, _YEAR_LAST).flatten()
        first, second = first.cast(pa.int8()), second.cast(pa.int8())
        day_first, month_first = pc.max(first).as_py() > 12, pc.max(second).as_py() > 12
        if day_first != month_first:
            return "dmy" if day_first else "mdy"
        differing = as_mask(pc.not_equal(first, second))
        if not differing.any():
            return None
        if mark[int(np.argmax(differing))].as_py() == ".":
            return "dmy"  # No country puts the month first between periods.
        if usual:
            return usual
        row, cell = self.distinct.first_cell(differing)
        raise AmbiguousFileError(
            f"Row {row} of column {self.name!r} has {cell!r}, which may have the day or the month first. "
            "Say which, with --date-order dmy or --date-order mdy.",
            [{"date_order": "dmy"}, {"date_order": "mdy"}],
        )

    def guessed_format(self) -> str | None:
        """Return the strftime format that pandas finds in the first value, for a form such as ``20240105``."""
        first = self.distinct.values[0].as_py() if len(self.distinct.values) else ""
        with warnings.catch_warnings(action="ignore"):  # pandas warns when the cell rules out the order asked for.
            guesses = [guess_datetime_format(first, dayfirst=day_first) for day_first in (False, True)]
        everything = np.ones(len(self.distinct.values), dtype=bool)
        return min([*filter(None, guesses), "ISO8601"], key=lambda form: np.isnat(self._parse(everything, form)).sum())

    def parse(self, order: str | None, other_format: str | None = None) -> np.ndarray:
        """Return each value as a time in UTC, or NaT. Values of no usual form are tried in `other_format`."""
        # Times with a zone go apart, as pandas 2 carries a zone over to the cells after it.
        zoned = as_mask(pc.match_substring_regex(self.distinct.values, r":\d\d[^+-]*[+-]"))
        dates = self._parse(self._unambiguous & ~zoned, "ISO8601")
        attempts = [(self._unambiguous, "ISO8601", False), (self._unambiguous, "mixed", False)]
        attempts.append((self._year_last, "mixed", order != "mdy"))
        if other_format:
            attempts.append((np.ones_like(zoned), other_format, False))
        for chosen, form, day_first in attempts:
            if (left := chosen & np.isnat(dates)).any():
                dates = np.where(left, self._parse(left, form, day_first), dates)
        return dates

    def _parse(self, chosen: np.ndarray, form: str, day_first: bool = False) -> np.ndarray:
        text = pc.if_else(pa.array(chosen), self.distinct.values, None).to_pandas()
        times = pd.to_datetime(text, format=form, dayfirst=day_first, errors="coerce", utc=True)
        return times.dt.tz_localize(None).to_numpy("datetime64[us]")
