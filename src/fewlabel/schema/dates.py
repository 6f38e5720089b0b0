"""Dates as people write them."""

import warnings
from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from fewlabel.files.cells import joined
from fewlabel.files.options import AmbiguousFileError
from fewlabel.schema.distinct import Distinct, as_mask

# These patterns only say what may be a date: pandas, which parses them, would also take "May" or "10:30" for one.
_TIME = r"(?:(?:,? (?:at |- )?|[T:_])\d\d?(?:[:.]\d\d| ?[AaPp][Mm]).{0,60})?$"
_WEEKDAY = r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR_FIRST = rf"^\d{{4}}[-/.:]\d\d?[-/.:]\d\d?{_TIME}|^\d{{8}}T\d{{4}}"
_YEAR_LAST = rf"^{_WEEKDAY}(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?:\d{{4}}|\d\d){_TIME}"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_DAY_AND_MONTH = rf"({_DAY}[ /-]?(of )?{_MONTH}|{_MONTH}[ /-]+{_DAY}\b)"
_IN_WORDS = (
    rf"(?i:^{_WEEKDAY}({_DAY_AND_MONTH}[, /-]*(\d{{4}}|\d\d){_TIME}|{_DAY_AND_MONTH} \d\d?:\d\d.{{0,16}} \d{{4}}$"
    rf"|\d{{4}}[ /-]{_DAY_AND_MONTH}{_TIME}|{_MONTH},?[ -]\d{{4}}$))"
)
_UNAMBIGUOUS = f"{_YEAR_FIRST}|{_IN_WORDS}"
#: Spellings that pandas refuses, each with the one that it takes.
_RESPELLED = {
    r"^(\d{4}):(\d\d):(\d\d) ": r"\1-\2-\3 ",  # A camera's 2024:01:05.
    r"((?:[-/]|\pL{3})\d{2,4})[:_](\d\d[:.]\d\d[:.]\d\d)": r"\1 \2",  # A web server's 05/Jan/2024:10:30:00.
    r"(\d,? \d\d?)\.(\d\d)\.(\d\d)": r"\1:\2:\3",  # Oracle's 10.30.00.
    r"(\d,? \d\d?)\.(\d\d)($| )": r"\1:\2\3",
    r" ?[(\[].*[)\]]$": "",  # JavaScript's and Java's names of zones.
}
_WITH_ZONE = (
    r"^(?P<time>.*\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?(?P<zone>[A-Z]{1,5}|[A-Z]\w+/[\w/]+)? ?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: [A-Z]{3,5})?(?P<year> \d{4})?$"
)
#: Hours ahead of UTC. A time in a zone of another name is taken as it stands.
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EPOCH_SECONDS = (3e8, 4.2e9)  #: From 1979 to 2103.
_SERIAL_DAYS = "days"  #: The unit of a spreadsheet's dates, which count from the end of 1899.
_SERIAL_OF_1970 = 25_569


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
        return possible and self.are_enough(self._unambiguous | self._year_last)

    def are_enough(self, dates: np.ndarray) -> bool:
        """Say whether these values make a column of dates. Beside plain words, such as "pending", a majority does."""
        if self.distinct.mostly(dates):
            return True
        words = ~as_mask(pc.match_substring_regex(self.distinct.values, r"\d|.{40}"))
        return self.distinct.mostly(dates | words) and self.distinct.cells_in(dates) > self.distinct.cells_in(~dates)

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
        guesses = filter(None, (_format_of(first, day_first) for day_first in (False, True)))
        return min([*guesses, "ISO8601"], key=lambda form: np.isnat(_parse(self.distinct.values, form)).sum())

    def parse(self, order: str | None, other_format: str | None = None) -> np.ndarray:
        """Return each value as a time in UTC, or NaT. Values of no usual form are tried in `other_format`."""
        values = self.distinct.values
        dates = _parse(pc.if_else(pa.array(self._unambiguous), values, None), "ISO8601")
        for chosen, day_first in ((self._unambiguous, False), (self._year_last, order != "mdy")):
            if (left := chosen & np.isnat(dates)).any():
                dates[left] = _parse_any(values.filter(left), day_first)
        if other_format and (left := np.isnat(dates)).any():
            dates[left] = _parse(values.filter(left), other_format)
        return dates


def epoch_unit(numbers: np.ndarray, *, may_be_days: bool) -> str | None:
    """Return the unit in which these numbers are times of our age, or None if there is none."""
    known, (earliest, latest) = numbers[numbers > 0], _EPOCH_SECONDS
    for unit in [*_TICKS_A_SECOND, *[_SERIAL_DAYS] * may_be_days]:
        if len(known) and earliest < _seconds(known.min(), unit) and _seconds(known.max(), unit) < latest:
            return unit
    return None


def from_epoch(numbers: np.ndarray, unit: str) -> np.ndarray:
    """Return Unix times or serial days as times. Zero, which programs write for "never", is no time."""
    seconds = _seconds(numbers, unit)
    return np.where((seconds > 0) & (seconds < _EPOCH_SECONDS[1]), seconds * 1e6, np.nan).astype("datetime64[us]")


def _seconds(numbers: np.ndarray, unit: str) -> np.ndarray:
    return (numbers - _SERIAL_OF_1970) * 86_400 if unit == _SERIAL_DAYS else numbers / _TICKS_A_SECOND[unit]


def _parse_any(text: pa.ChunkedArray, day_first: bool) -> np.ndarray:
    """Parse times of any usual form. Zones come off first: pandas refuses ``EST``, and takes ``GMT+1`` for UTC-1."""
    for pattern, replacement in _RESPELLED.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    time, zone, sign, hours, minutes, year = pc.extract_regex(text, _WITH_ZONE).flatten()
    text = pc.coalesce(joined([time, year]), text.cast(pa.large_string()))
    hours, minutes = (pc.utf8_lpad(part.fill_null(""), 1, "0").cast(pa.int64()).to_numpy() for part in (hours, minutes))
    named = zone.to_pandas().map(_ZONES).fillna(0).to_numpy(np.int64)
    ahead = 60 * named + np.where(as_mask(pc.equal(sign, "-")), -1, 1) * (60 * hours + minutes)
    # One format for all is many times quicker than a guess for each value.
    form = _format_of(text[0].as_py(), day_first) or "ISO8601"
    if "%m" in form and form.startswith("%d") != day_first:  # The first value is a slip, in the other order.
        form = "ISO8601"
    dates = _parse(text, form)
    if (left := np.isnat(dates)).any():
        dates[left] = _parse(text.filter(left), "mixed", day_first)
    return dates - ahead.astype("timedelta64[m]")


def _format_of(cell: str, day_first: bool) -> str | None:
    with warnings.catch_warnings(action="ignore"):  # pandas warns when the cell rules out the order asked for.
        return guess_datetime_format(cell, dayfirst=day_first)


def _parse(text: pa.ChunkedArray, form: str, day_first: bool = False) -> np.ndarray:
    times = pd.to_datetime(text.to_pandas(), format=form, dayfirst=day_first, errors="coerce", utc=True)
    return times.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)
