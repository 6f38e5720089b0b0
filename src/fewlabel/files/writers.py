"""One writer for each output format. Each takes a table batch by batch."""

import io
import json
import math
import traceback
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.cells import ABSENT, as_floats, as_text, cell_text, guard_formulas, is_number, joined
from fewlabel.files.decimal_marks import DecimalMarks
from fewlabel.files.nesting import put
from fewlabel.files.notation import NUMBER
from fewlabel.files.table import Table
from fewlabel.files.unpacking import UnpackedSource, is_label_list


class Writer(ABC):
    """Writes a table to an open `file`, which is to become `path`: `start`, `write` for each batch, then `finish`."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self.file = file
        self.path = path
        self.resources = ExitStack()

    def start(self, first: Table) -> None:  # noqa: B027
        """Write whatever comes before the first row. All batches have the columns of `first`."""

    @abstractmethod
    def write(self, batch: Table) -> None:
        """Add rows."""

    def finish(self) -> None:  # noqa: B027
        """Write whatever comes after the last row."""

    def close(self) -> None:
        """Release all that the writer holds, whether or not it has finished."""
        self.resources.close()


def _header(table: Table) -> list[str]:
    return [table.header.get(name, name) for name in table.columns]


class CsvWriter(Writer):
    """UTF-8, with the delimiter of the file that was read. Arrow's own writer would quote every cell of text."""

    def start(self, first: Table) -> None:
        kept = first.delimiter if first.delimiter and first.path.suffix.lower() == ".csv" else ","
        self.delimiter = "\t" if self.path.suffix.lower() == ".tsv" else kept
        # A spreadsheet may split at a mark other than ours, and would find a formula right after it.
        self.needs_quotes = rf'["\r\n\x{ord(self.delimiter):02x}]|[,;\t] *[=+\-@]|^ |^\x{{feff}}'
        # Where the file's own numbers have decimal commas, a spreadsheet would misread 0.953 as 953.
        marks = DecimalMarks(first.cells(), first.options.decimal, first.delimiter)
        self.decimal_comma = first.delimiter is not None and self.delimiter != "," and marks.usual == ","
        if first.from_spreadsheet:
            self.file.write(b"\xef\xbb\xbf")  # Without it, Excel misreads every accent.
        names = self._cells(pa.chunked_array([_header(first)], pa.string()))
        self.file.write((self.delimiter.join(name or "" for name in names.to_pylist()) + "\n").encode())

    def write(self, batch: Table) -> None:
        columns = [self._cells(column) for column in batch.cells().columns]
        lines = joined(columns, self.delimiter, null_handling="replace")
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # An empty line would be no row.
        self.file.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())

    def _cells(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        text = as_text(column)
        if self.decimal_comma and is_number(column.type):
            text = pc.replace_substring(text, ".", ",")
        if self.delimiter in ",;\t|" and (is_number(column.type) or as_floats(text) is not None):
            return text
        text = guard_formulas(text)
        quoted = joined(['"', pc.replace_substring(text, '"', '""'), '"'])
        return pc.if_else(pc.match_substring_regex(text, self.needs_quotes), quoted, text)


class JsonLinesWriter(Writer):
    """An object a line. What JSON has no type for, such as a date, becomes text."""

    def write(self, batch: Table) -> None:
        encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
        # The objects that are null or empty in some rows have no column, and come first.
        names = [*(name for name in batch.keys if name in batch.objects and _is_parent(batch, name)), *batch.columns]
        for row in zip(*(_json_values(batch, name) for name in names), strict=True):
            record: dict[str, Any] = {}
            for name, cell in zip(names, row, strict=True):
                if cell is not ABSENT and name in batch.keys:
                    put(record, batch.keys[name], cell)
                elif cell is not ABSENT:
                    record[name] = cell
            self.file.write(f"{encode(record)}\n".encode())


def _is_parent(batch: Table, name: str) -> bool:
    return name not in batch.columns and any(column.startswith(f"{name}.") for column in batch.columns)


def _json_values(batch: Table, name: str) -> list[Any]:
    """Return a column's cells, with a list wherever Parquet stores one. Classes go by their names."""
    if not isinstance(batch.source, UnpackedSource) or batch.holds_pictures(name):
        return _python_values(batch, name)
    if not is_label_list((stored := batch.stored(name)).type):
        return _python_values(batch, name)
    names = dict(enumerate(batch.class_names(name)))
    return [items and [names.get(item, item) for item in items] for items in stored.to_pylist()]


def _python_values(batch: Table, name: str) -> list[Any]:
    """Return a column's cells with None for NaN and text for infinity, as neither JSON nor a workbook has those."""
    return [
        (None if math.isnan(cell) else str(cell)) if isinstance(cell, float) and not math.isfinite(cell) else cell
        for cell in batch.originals(name)
    ]


class ParquetWriter(Writer):
    """A row group for each batch, so that a few rows can later be read without the rest."""

    def start(self, first: Table) -> None:
        import pyarrow.parquet as pq

        self.schema = _as_stored(first).schema
        # A dictionary of floats soon overflows, after costing more than the rest of the writing.
        repeating = [field.name for field in self.schema if not pa.types.is_floating(field.type)]
        self.writer = self.resources.enter_context(pq.ParquetWriter(self.file, self.schema, use_dictionary=repeating))

    def write(self, batch: Table) -> None:
        cells = _as_stored(batch)
        self.writer.write_table(cells if cells.schema.equals(self.schema) else cells.cast(self.schema))

    def finish(self) -> None:
        self.writer.close()


def _as_stored(batch: Table) -> pa.Table:
    if not isinstance(batch.source, UnpackedSource):
        return batch.cells()
    stored = batch.source.with_columns(batch.columns, batch.rows, {}).stored
    return stored.read(stored.names, None)


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, where a float can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).upper().removesuffix(".0")


class XlsxWriter(Writer):
    """One sheet, in which text is always stored as text and so cannot run."""

    def start(self, first: Table) -> None:
        import xlsxwriter

        check_fits(self.path, len(first), len(first.columns))
        # XlsxWriter keeps the rows in temporary files. Only this user can enter their folder, which always goes.
        scratch = self.resources.enter_context(TemporaryDirectory(prefix="fewlabel-", ignore_cleanup_errors=True))
        # Zipped straight into a file on a full disk, the archive would be left open, and fail again at exit.
        self.zipped = io.BytesIO()
        self.book = xlsxwriter.Workbook(self.zipped, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch})
        self.sheet = self.book.add_worksheet()
        self.resources.callback(self._close_scratch_files)
        spellings = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
        self.formats = {kind: self.book.add_format({"num_format": spelling}) for kind, spelling in spellings.items()}
        # Formatted as text, a cell does not turn into a formula or a number when someone edits it either.
        self.formats[str] = self.book.add_format({"num_format": "@"})
        self.sheet.freeze_panes(1, 0)
        bold = self.book.add_format({"bold": True})
        for position, (name, cell) in enumerate(zip(first.columns, _header(first), strict=True)):
            texts = first.take(range(min(len(first), 100))).text(name)
            longest = max(len(text or "") for text in [name, *texts])
            # A column left for people to fill in must not turn their 007 into 7.
            to_fill = None if any(texts) else self.formats[str]
            self.sheet.set_column(position, position, np.clip(longest + 2, 12, 80), to_fill)
            self.sheet.write_string(0, position, cell, bold)
        self.n_rows = 0

    def write(self, batch: Table) -> None:
        check_fits(self.path, self.n_rows + len(batch), len(batch.columns))
        columns = (batch.text(name) if name in batch.lists else _python_values(batch, name) for name in batch.columns)
        for row in zip(*columns, strict=True):
            self.n_rows += 1
            for position, cell in enumerate(row):
                if cell is not None and cell is not ABSENT:
                    self._write_cell(position, _untyped(cell) if batch.delimiter else cell, batch.columns[position])

    def _write_cell(self, position: int, cell: Any, name: str) -> None:
        if isinstance(cell, bool):
            self.sheet.write_boolean(self.n_rows, position, cell)
        elif _is_excel_number(cell):
            self.sheet.write_number(self.n_rows, position, _AllDigits(cell))
        elif _is_excel_time(cell):
            self.sheet.write_datetime(self.n_rows, position, cell, self.formats[type(cell)])
        else:
            text = cell_text(cell) or ""
            if len(text) > limits.XLSX_CELL_LENGTH:
                raise FewlabelError(
                    f"Row {self.n_rows - 1} has {len(text):,} characters in column {name!r}, and a workbook's cell "
                    f"holds {limits.XLSX_CELL_LENGTH:,}. Write .csv or .parquet instead."
                )
            if text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter takes such a string for its own markup, and would copy it into the sheet as XML.
                self.sheet.write_rich_string(self.n_rows, position, text[0], text[1], text[2:], self.formats[str])
            else:
                self.sheet.write_string(self.n_rows, position, text, self.formats[str])

    def finish(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        try:
            self.book.close()
        except FileCreateError as error:
            cause = error.args[0]
            traceback.clear_frames(cause.__traceback__)  # Lets the half-made archive close while its buffer is open.
            raise cause from None
        self.file.write(self.zipped.getbuffer())

    def _close_scratch_files(self) -> None:
        for file in (self.sheet.row_data_fh, self.sheet.fh):
            with suppress(OSError):  # What could not be written before cannot be written now.
                file.close()


def check_fits(path: Path, rows: int, columns: int) -> None:
    """Refuse a table that is too large for the format of `path`."""
    if path.suffix.lower() == ".xlsx" and (rows > limits.XLSX_ROWS or columns > limits.XLSX_COLUMNS):
        raise FewlabelError(
            f"A workbook holds {limits.XLSX_ROWS:,} rows and {limits.XLSX_COLUMNS:,} columns, and this table has "
            f"{rows:,} and {columns:,}. Write .csv or .parquet instead."
        )


def _untyped(cell: Any) -> Any:
    """Make a number of a CSV cell that a spreadsheet would show just as it is written: -5, but not 007 or 1.50."""
    if isinstance(cell, str) and len(cell) <= 11 and NUMBER.fullmatch(cell):
        with suppress(ValueError):
            number = float(cell) + 0  # Makes 0 of -0, as a spreadsheet does.
            if math.isfinite(number) and cell == np.format_float_positional(number, trim="-"):
                return number
    return cell


def _is_excel_number(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return Decimal(repr(float(cell))) == cell
    return isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15)


def _is_excel_time(cell: Any) -> bool:
    """Excel has no time zones, nothing finer than milliseconds, and a wrong calendar before March 1900."""
    if type(cell) is timedelta:
        return cell > timedelta(0) and cell.microseconds % 1000 == 0
    if type(cell) not in (datetime, date, time) or getattr(cell, "tzinfo", None):
        return False
    return getattr(cell, "microsecond", 0) % 1000 == 0 and getattr(cell, "year", 2000) > 1900


WRITERS: dict[str, type[Writer]] = {
    ".csv": CsvWriter,
    ".tsv": CsvWriter,
    ".xlsx": XlsxWriter,
    ".parquet": ParquetWriter,
    ".jsonl": JsonLinesWriter,
    ".ndjson": JsonLinesWriter,
}
