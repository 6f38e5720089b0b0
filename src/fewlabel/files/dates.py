"""Dates as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.numbers import mostly
from fewlabel.files.options import AmbiguousFileError

_TIME = r"(,?[ T]\d{1,2}:\d\d.{0,20})?$"
_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_YEAR_LAST = r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?:\d{4}|\d\d)" + _TIME.replace("(", "(?:")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_IN_WORDS = rf"(?i)^(\d\d?[ -]{_MONTH}[ -]|{_MONTH}\.? \d\d?,? )(\d{{4}}|\d\d)" + _TIME


def parse_dates(name: str, text: pa.ChunkedArray, order: str | None) -> np.ndarray | None:
    """Return a column as times in UTC, with NaT where a cell is no date, or None if it is not a column of dates."""
    unambiguous = pc.match_substring_regex(text, f"{_YEAR_FIRST}|{_IN_WORDS}")
    year_last = pc.match_substring_regex(text, _YEAR_LAST)
    if not mostly(pc.sum(pc.or_(unambiguous, year_last)).as_py() or 0, text):
        return None
    # Times with a zone go apart, as pandas 2 carries a zone over to the cells after it.
    zoneless = pc.and_not(unambiguous, pc.match_substring_regex(text, r":\d\d[^+-]*[+-]"))
    dates = _parse(pc.if_else(zoneless, text, None), "ISO8601")
    for spelling in ("ISO8601", "mixed"):
        rest = pc.and_(unambiguous, pa.array(np.isnat(dates)))
        dates = np.where(np.isnat(dates), _parse(pc.if_else(rest, text, None), spelling), dates)
    if pc.any(year_last).as_py():
        day_first = order == "dmy" if order else _is_day_first(name, text)
        dates = np.where(np.isnat(dates), _parse(pc.if_else(year_last, text, None), "mixed", day_first), dates)
    return dates if mostly(int((~np.isnat(dates)).sum()), text) else None


def _parse(text: pa.ChunkedArray, spelling: str, day_first: bool = False) -> np.ndarray:
    times = pd.to_datetime(text.to_pandas(), format=spelling, dayfirst=day_first, errors="coerce", utc=True)
    return times.dt.tz_localize(None).to_numpy("datetime64[us]")


def _is_day_first(name: str, text: pa.ChunkedArray) -> bool:
    first, mark, second = pc.extract_regex(text, _YEAR_LAST).flatten()
    first, second = first.cast(pa.int8()), second.cast(pa.int8())
    day_first, month_first = pc.max(first).as_py() > 12, pc.max(second).as_py() > 12
    if day_first != month_first:
        return day_first
    row = pc.index(pc.not_equal(first, second), True).as_py()
    if row < 0 or mark[row].as_py() == ".":
        return True  # No country puts the month first between periods.
    raise AmbiguousFileError(
        f"Row {row} of column {name!r} has {text[row].as_py()!r}, which may have the day or the month first. "
        "Say which, with --date-order dmy or --date-order mdy.",
        [{"date_order": "dmy"}, {"date_order": "mdy"}],
    )
