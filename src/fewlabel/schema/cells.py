"""The columns of a file or a data frame, in one form for the steps that follow."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import as_text, decoded, is_number, is_text, text_column, unguard_formulas
from fewlabel.files.decimal_marks import DecimalMarks
from fewlabel.files.pictures import PICTURE_SAMPLE, Spool, content_of, is_picture
from fewlabel.files.table import Table
from fewlabel.schema.distinct import Distinct
from fewlabel.schema.values import LIST_START, as_strings


@dataclass(frozen=True)
class Conventions:
    """What is known, beyond a column's own cells, of how its numbers and dates are written."""

    marks: DecimalMarks
    delimiter: str | None = None  #: That of a CSV file.
    given_date_order: str | None = None
    usual_date_order: str | None = None  #: For cells that do not show theirs. Without one, they are refused.


#: Nobody can give a data frame a flag, so what its cells leave open is read as pandas reads it.
_AS_IN_PANDAS = Conventions(DecimalMarks(pa.table({}), None, ","), usual_date_order="mdy")


class Cells(ABC):
    """One column before its type is known."""

    name: Hashable
    conventions: Conventions
    categorical = False  #: Whether the user has marked it as holding categories.
    holds_pictures = False  #: Whether the pictures themselves are in the cells, and not paths to them.

    @property
    @abstractmethod
    def typed(self) -> pd.Series | None:
        """The column, if it already holds numbers, dates or durations."""

    @property
    @abstractmethod
    def written(self) -> pa.ChunkedArray:
        """Every cell as text, untouched."""

    @property
    def may_hold_lists(self) -> bool:
        """False if a glance shows that the cells are no lists."""
        return True

    @abstractmethod
    def objects(self) -> pd.Series:
        """Return the cells as Python has them. A list stays a list, and a file's name keeps its exact spelling."""

    @cached_property
    def text(self) -> pa.ChunkedArray:
        """Every cell as trimmed text with one spelling of accents, spaces and line ends; null where it is empty."""
        text = self._unguarded()
        if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
            text = text_column([cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()])
            text = pc.replace_substring_regex(text, r"[\x{a0}\x{202f}]", " ")  # Spaces that do not break.
        text = pc.replace_substring_regex(pc.utf8_trim(pc.utf8_trim_whitespace(text), "\0"), r"\r\n?", "\n")
        return pc.if_else(pc.equal(text, ""), None, text)

    @cached_property
    def distinct(self) -> Distinct:
        """The distinct values of `text`."""
        return Distinct.of(self.text)

    def _unguarded(self) -> pa.ChunkedArray:
        return unguard_formulas(self.written) if self.conventions.delimiter else self.written


class FileCells(Cells):
    """A column of a `Table`."""

    def __init__(self, name: Hashable, column: pa.ChunkedArray, conventions: Conventions) -> None:
        self.name = name
        self.column = column
        self.conventions = conventions

    @cached_property
    def typed(self) -> pd.Series | None:
        column, kind = self.column, self.column.type
        if is_number(kind):
            values = (column.cast(pa.float64()) if pa.types.is_decimal(kind) else column).to_numpy()
        elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            values = column.cast(pa.timestamp("us"), safe=False).to_numpy()
        elif pa.types.is_duration(kind):
            values = column.to_numpy() / np.timedelta64(1, "s")
        else:
            return None
        return pd.Series(values, copy=False)

    @cached_property
    def written(self) -> pa.ChunkedArray:
        return as_text(self.column)

    @property
    def holds_float_lists(self) -> bool:
        """Whether each cell is an embedding, which would take long to write as text."""
        kind = self.column.type
        return not is_text(kind) and hasattr(kind, "value_type") and pa.types.is_floating(kind.value_type)

    @property
    def may_hold_lists(self) -> bool:
        if not is_text(self.column.type):
            return hasattr(self.column.type, "value_type")
        first = pc.index(self.column.is_valid(), True).as_py()
        return first >= 0 and LIST_START.match(self.column[first].as_py()) is not None

    def objects(self) -> pd.Series:
        if self.holds_float_lists:
            return self.column.to_pandas()
        return self._unguarded().to_pandas()


class PictureCells(FileCells):
    """A column of a `Table` that stores pictures. Its text is their names."""

    holds_pictures = True

    def __init__(self, name: Hashable, names: pa.ChunkedArray, conventions: Conventions, table: Table) -> None:
        super().__init__(name, names, conventions)
        self.table = table

    def objects(self) -> pd.Series:
        column = self.table.require(str(self.name))
        table, order = self.table.select([column]).in_stored_order()
        stored = (cell for batch in table.batches() for cell in batch.stored(column))
        contents: Iterator[Any] = (content_of(cell.as_py()) for cell in stored)
        if table.source.on_disk:  # They may not fit in memory.
            spool = Spool.open()
            contents = (spool.add(one) if one and isinstance(one, bytes) else one for one in contents)
        return pd.Series(np.fromiter(contents, dtype=object)[order], dtype=object)


class FrameCells(Cells):
    """A column of a pandas frame."""

    conventions = _AS_IN_PANDAS

    def __init__(self, name: Hashable, column: pd.Series) -> None:
        self.name = name
        self.column = column
        self.categorical = isinstance(column.dtype, pd.CategoricalDtype)
        self.holds_pictures = column.dtype == object and any(map(is_picture, column.head(PICTURE_SAMPLE)))

    @cached_property
    def typed(self) -> pd.Series | None:
        column, types = self.column, pd.api.types
        if types.is_datetime64_any_dtype(column):
            return pd.to_datetime(column, utc=True).dt.tz_localize(None)
        real = types.is_numeric_dtype(column) and not types.is_complex_dtype(column)
        return column if real or types.is_timedelta64_dtype(column) else None

    @cached_property
    def written(self) -> pa.ChunkedArray:
        if isinstance(self.column.dtype, pd.StringDtype) and self.column.dtype.storage != "python":
            return pa.chunked_array(pa.array(self.column))
        strings = as_strings(self.column)
        try:
            return text_column([cell or None for cell in strings])
        except UnicodeEncodeError:  # Half of an emoji, as cut-off JSON may hold.
            return text_column([cell.encode(errors="replace").decode() or None for cell in strings])

    def objects(self) -> pd.Series:
        return self.column


def cells_of(rows: Table | pd.DataFrame, names: Sequence[Hashable]) -> Iterator[Cells]:
    """Yield the named columns one by one. A table's are found whatever their letter case and spacing."""
    if isinstance(rows, Table):
        part = rows.select(list(map(str, names))).cells()
        marks = DecimalMarks(part, rows.options.decimal, rows.delimiter)
        conventions = Conventions(marks, rows.delimiter, rows.options.date_order)
        for name, found, column in zip(names, part.column_names, part.columns, strict=True):
            if rows.holds_pictures(found):
                yield PictureCells(name, column, conventions, rows)
                continue
            # Real numbers that share a column with a word, such as #N/A, were written out with a point.
            typed = is_text(column.type) and float in map(type, rows.objects.get(found, ()))
            own = replace(conventions, marks=DecimalMarks(pa.table({}), marks.given, ",")) if typed else conventions
            yield FileCells(name, decoded(column), own)
        return
    if not rows.index.equals(pd.RangeIndex(len(rows))):
        rows = rows.reset_index(drop=True)
    for name in names:
        if name not in rows.columns:
            raise FewlabelError(f"The new rows lack the column {name!r}, which the model learned from.")
        yield FrameCells(name, rows[name])
