"""How a column's cells are written: found once from the cells, then used to parse those and later ones."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewlabel.files.cells import as_floats
from fewlabel.schema.cells import Cells, FileCells
from fewlabel.schema.dates import WrittenDates, from_epoch
from fewlabel.schema.durations import DURATION, look_like_durations, parse_durations
from fewlabel.schema.numbers import WrittenNumbers, has_codes, narrowed
from fewlabel.schema.values import as_numbers


@dataclass(frozen=True)
class Format:
    """How to parse a column. A detail is None where no cell has shown it yet."""

    type: str  #: "number", "date", "text", or "object" for paths and lists, which stay as they are.
    decimal: str | None = None  #: "." or ",".
    unit: str | None = None  #: The currency or unit of numbers, or the unit of times that are written as numbers.
    date_order: str | None = None  #: "dmy" or "mdy".
    date_format: str | None = None  #: A strftime format, for dates of no usual form.


TEXT, OBJECT = Format("text"), Format("object")


@dataclass(frozen=True)
class Parsed:
    """A column's values, and the format that gave them."""

    format: Format
    values: pd.Series
    #: Which of the column's distinct values did not fit the format, and so count as empty. None if all fit.
    unread: np.ndarray | None = None


def detect_format(cells: Cells, *, codes_are_text: bool = False) -> Parsed:
    """Parse a column as the first type that most of it fits: durations, numbers, dates, or else text.

    With `codes_are_text`, a single cell such as ``007`` keeps a column of whole numbers text.
    """
    if cells.typed is not None:
        return Parsed(Format("date" if cells.typed.dtype.kind == "M" else "number"), cells.typed)
    if isinstance(cells, FileCells) and cells.holds_float_lists:
        return parse(cells, OBJECT)
    plain = _plain_numbers(cells) if cells.conventions.marks.points_are_decimal else None
    if plain is not None and not has_codes(cells.written, plain):
        return _of_plain_numbers(plain)
    numbers = WrittenNumbers(cells.name, cells.distinct)
    if look_like_durations(cells.distinct) and not numbers.have_one_unit():
        return parse(cells, Format("number", unit=DURATION))
    if numbers.are_numbers():
        found, values = _read_numbers(cells, numbers, Format("number"))
        if not numbers.are_codes(values, any_will_do=codes_are_text):
            return _by_cell(cells, found, values)
    elif (dates := WrittenDates(cells.name, cells.distinct)).look_like_dates():
        found, values = _read_dates(cells, dates, Format("date"))
        if dates.are_enough(~np.isnat(values)):
            return _by_cell(cells, found, values)
    return parse(cells, TEXT)


def parse(cells: Cells, known: Format) -> Parsed:
    """Parse a column as the type of a `known` format.

    The known decimal mark and date order settle cells that could be read either way. They yield only to the user's
    flags, and to a column that is plainly written the other way, as after a save on another computer.
    """
    if known.type == "object":
        return Parsed(known, cells.objects())
    if known.type == "text":
        return Parsed(known, cells.text.to_pandas())
    if cells.typed is not None and (cells.typed.dtype.kind == "M") == (known.type == "date"):
        return Parsed(known, cells.typed)
    if known.type == "date" and known.unit and (counts := parse(cells, Format("number", "."))).values.notna().any():
        return Parsed(known, pd.Series(from_epoch(as_numbers(counts.values), known.unit)), counts.unread)
    if known.unit == DURATION:
        return _by_cell(cells, known, parse_durations(cells.distinct))
    if known.type == "date":
        return _by_cell(cells, *_read_dates(cells, WrittenDates(cells.name, cells.distinct), known))
    marks = cells.conventions.marks
    decimal = marks.given or known.decimal
    if (decimal == "." if decimal else marks.points_are_decimal) and (plain := _plain_numbers(cells)) is not None:
        return _of_plain_numbers(plain)
    return _by_cell(cells, *_read_numbers(cells, WrittenNumbers(cells.name, cells.distinct), known))


def parse_any_dates(cells: Cells) -> Parsed:
    """Parse a column that the user says holds dates, in whatever form."""
    parsed = parse(cells, Format("date"))
    if parsed.unread is None:
        return parsed
    return parse(cells, Format("date", date_format=WrittenDates(cells.name, cells.distinct).guessed_format()))


def unread_note(cells: Cells, parsed: Parsed) -> list[str]:
    """Tell the user of the cells that did not fit their column, if there are any."""
    if parsed.unread is None:
        return []
    row, cell = cells.distinct.first_cell(parsed.unread)
    return [
        f"Column {cells.name!r} holds {parsed.format.type}s. Other cells count as empty: "
        f"{cells.distinct.cells_in(parsed.unread):,}, such as {cell[:40]!r} in row {row}."
    ]


def side_by_side(columns: dict[Hashable, pd.Series], n_rows: int) -> pd.DataFrame:
    """Put parsed columns side by side, without copying them."""
    return pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)


def _plain_numbers(cells: Cells) -> np.ndarray | None:
    """Return a column in which every cell is written as a program would, far quicker than any pattern could."""
    floats = as_floats(cells.written)
    return None if floats is None or floats.null_count == len(floats) else floats.to_numpy()


def _of_plain_numbers(numbers: np.ndarray) -> Parsed:
    decimal = "." if (np.floor(numbers) < numbers).any() else None
    return Parsed(Format("number", decimal), pd.Series(narrowed(numbers), copy=False))


def _read_numbers(cells: Cells, numbers: WrittenNumbers, known: Format) -> tuple[Format, np.ndarray]:
    marks = cells.conventions.marks
    if marks.given or (known.decimal and numbers.agree_with(known.decimal)):
        decimal = marks.given or known.decimal
    else:
        decimal = numbers.decimal_mark(known.decimal or marks.usual)
    unit = known.unit or numbers.usual_unit()
    return Format("number", decimal, unit), numbers.parse(decimal, unit)


def _read_dates(cells: Cells, dates: WrittenDates, known: Format) -> tuple[Format, np.ndarray]:
    conventions = cells.conventions
    order = conventions.given_date_order or dates.day_order(known.date_order or conventions.usual_date_order)
    return Format("date", date_order=order, date_format=known.date_format), dates.parse(order, known.date_format)


def _by_cell(cells: Cells, found: Format, values: np.ndarray) -> Parsed:
    """Spread the values parsed from a column's distinct cells over its rows."""
    unread, column = np.isnan(values), cells.distinct.by_cell(values)
    column = narrowed(column) if found.type == "number" else column
    return Parsed(found, pd.Series(column, copy=False), unread if unread.any() else None)
