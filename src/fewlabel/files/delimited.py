"""CSV and TSV files. Every cell is read as text, so that `007` and `NA` stay what they are."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.decoding import Text
from fewlabel.files.layout import SAMPLE_ROWS, column_names, find_end, find_top
from fewlabel.files.margins import MOST_NOTE_ROWS, NOTE_START, Rows
from fewlabel.files.options import NO_DELIMITER, ReadOptions
from fewlabel.files.sources import MemorySource
from fewlabel.files.table import Table

_DELIMITERS = "\t;,|"
_SNIFFED = 20_000  #: The characters from which CleverCSV chooses a delimiter.


def read_delimited(path: Path, text: Text, options: ReadOptions) -> Table:
    """Read a table from the text of a CSV or TSV file."""
    csv.field_size_limit(2**31 - 1)  # Cell lengths are checked later, with a clearer message.
    data = text.utf8
    hint = re.match(rb'"?sep=([\t -~])"?[\t,;]*(\r\n|\r|\n)', data)  # Excel's way to name the delimiter.
    delimiter = options.delimiter or (hint[1].decode() if hint else _find_delimiter(data))
    reader = csv.reader(lines := _lines(data), delimiter=delimiter)
    sample: list[list[str]] = []
    ends = [0]
    for row in islice(reader, SAMPLE_ROWS + (options.header_row or 0)):
        sample.append([] if hint and not sample else row)
        ends.append(reader.line_num)
    top = find_top(path, sample, options)
    lines.seek(0)
    above = list(islice(lines, ends[top.n_rows]))
    header = top.header
    if any("\n" in cell or "\r" in cell for cell in header):
        list(_strict_rows(path, "".join(above).encode(), 0, delimiter, False, csv.QUOTE_MINIMAL))
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    if spaced:
        header = next(csv.reader(above[ends[top.names_row - 1] :], delimiter=delimiter, skipinitialspace=True))
    limits.check_shape(path, 0, len(header))
    names = column_names(header or [""])
    offset = len("".join(above).encode())
    body = pa.py_buffer(data).slice(offset)
    tidy = not spaced and not options.last_row and (data.find(b'"', offset) < 0 or _is_well_quoted(body, delimiter))
    cells, misfit = _parse_quickly(body, list(names), delimiter) if tidy else None, None
    if cells is None:
        parser = _RowParser(path, names, delimiter, spaced, len(above), top.n_rows, options.last_row)
        cells, misfit = parser.parse(body.to_pybytes())
    n_footnotes, end_notes = find_end(sample[top.n_rows :], _last_rows(cells), options)
    cells = cells.slice(0, len(cells) - n_footnotes)
    if misfit and misfit.row < len(cells):
        raise misfit.error
    cells = _without_blanks(cells, names)
    return Table(
        path,
        MemorySource(cells),
        cells.column_names,
        options,
        notes=text.notes + top.notes + end_notes,
        delimiter="," if delimiter == NO_DELIMITER else delimiter,
        from_spreadsheet=text.from_windows,
        encoding=text.encoding,
        header=names if top.names_row else {},
    )


def _last_rows(cells: pa.Table) -> Rows:
    tail = cells.slice(max(0, len(cells) - MOST_NOTE_ROWS))
    return [[cell or "" for cell in row] for row in zip(*(column.to_pylist() for column in tail.columns), strict=True)]


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _find_delimiter(data: bytes) -> str:
    """Return the mark that makes a table of the first lines. Where several do, CleverCSV chooses."""
    head = [line for line in islice(_lines(data), SAMPLE_ROWS) if not line.startswith("```")]
    marks = [mark for mark in _DELIMITERS if _makes_a_table(head, mark)]
    if len(marks) < 2:
        return marks[0] if marks else NO_DELIMITER
    import clevercsv  # Slow to import, and seldom needed.

    dialect = clevercsv.Detector().detect("".join(head)[:_SNIFFED], delimiters=marks)
    return dialect.delimiter if dialect and dialect.delimiter in marks else marks[0]


def _makes_a_table(head: list[str], mark: str) -> bool:
    """Say whether a mark stands between cells. Left to themselves, sniffers split a lone column of prose at commas."""
    rows = [row for row in csv.reader(head, delimiter=mark) if "".join(row).strip() and not row[0].startswith("# ")]
    count = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    if count and len(rows[0]) > 1:
        sentence = rows[0][1].startswith(" ") and max(len(cell.split()) for cell in rows[0]) > 2
        return not sentence or count >= 0.8 * len(rows)
    # Under a lone name, commas that come and go or have a space after them are prose, not a table under a title.
    spaced = sum(any(cell.startswith(" ") for cell in row[1:]) for row in rows)
    return count > len(rows) / 2 and not (spaced > count / 2 and head[1].strip() and not head[0].startswith("# "))


def _is_well_quoted(body: pa.Buffer, delimiter: str) -> bool:
    """Say whether every quote is closed. Arrow would let an open one swallow the rows after it."""
    mark = f"\\x{ord(delimiter):02x}"
    cell = f'("([^"]|"")*"|[^"{mark}\\r\\n][^{mark}\\r\\n]*|)'
    offsets = pa.py_buffer(np.array([0, body.size], dtype=np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return pc.match_substring_regex(whole, f"^({cell}[{mark}\\r\\n])*{cell}$")[0].as_py()


def _parse_quickly(body: pa.Buffer, names: list[str], delimiter: str) -> pa.Table | None:
    """Parse a file with Arrow, or return None if its rows are uneven."""
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=len(names) == 1),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None


class _Misfit(NamedTuple):
    """The first row with too few or too many cells, which is refused unless it turns out to be a footnote."""

    row: int
    error: FewlabelError


@dataclass(frozen=True)
class _RowParser:
    """Parses an untidy file, row by row."""

    path: Path
    header: dict[str, str]
    delimiter: str
    spaced: bool  #: Whether a space follows each delimiter.
    lines_above: int
    rows_above: int
    last_row: int | None

    def parse(self, body: bytes) -> tuple[pa.Table, _Misfit | None]:
        """Return the rows, made even, or name the line whose quote is not closed."""
        if self.delimiter != "\t":
            return self._parse(body, csv.QUOTE_MINIMAL)
        # Many TSV files know no quoting: a quote is just a character.
        try:
            quoted = self._parse(body, csv.QUOTE_MINIMAL)
        except FewlabelError:
            return self._parse(body, csv.QUOTE_NONE)
        return plain if quoted[1] and not (plain := self._parse(body, csv.QUOTE_NONE))[1] else quoted

    def _parse(self, body: bytes, quoting: int) -> tuple[pa.Table, _Misfit | None]:
        rows = _strict_rows(self.path, body, self.lines_above, self.delimiter, self.spaced, quoting)
        misfits: list[_Misfit] = []
        even = self._even_rows(islice(rows, self.last_row and max(0, self.last_row - self.rows_above)), misfits)
        schema = pa.schema(dict.fromkeys(self.header, pa.string()))
        parts = [schema.empty_table()]
        for part in batched(even, 20_000, strict=False):
            columns = [[cell or None for cell in column] for column in zip(*part, strict=True)]
            parts.append(pa.table(columns, schema=schema))
        return pa.concat_tables(parts), misfits[0] if misfits else None

    def _even_rows(self, rows: Iterator[tuple[int, list[str]]], misfits: list[_Misfit]) -> Iterator[list[str]]:
        """Cut or pad each row to the header's width, and put the first that does not fit into `misfits`."""
        width = len(self.header)
        # A delimiter may end the header's line alone.
        fewest = width - (width > 2 and any(self.header.values()) and not [*self.header.values()][-1])
        n_dropped = 0
        for position, (line, row) in enumerate(rows):
            if len(row) == width:
                yield row
            elif "".join(row).strip() in ("", "```", "\x1a"):
                if width > 1:
                    yield [""] * width  # It may set footnotes apart.
                else:
                    n_dropped += 1
            else:
                if len(row) < fewest or "".join(row[width:]).strip():
                    if not misfits:
                        misfits.append(_Misfit(position - n_dropped, self._refusal(position, line, len(row))))
                    row = [self.delimiter.join(row)] if NOTE_START.match(row[0]) else row
                yield row[:width] + [""] * (width - len(row))

    def _refusal(self, position: int, line: int, n_cells: int) -> FewlabelError:
        ending = f" If the table ends above it, give --last-row {self.rows_above + position}." if position else ""
        return FewlabelError(
            f"Line {line} of {self.path.name} has {n_cells} cell{'s' * (n_cells > 1)}, but the header has "
            f"{len(self.header)}. Mend the line, or give --delimiter or --header-row if the file was misread.{ending}"
        )


def _strict_rows(
    path: Path, body: bytes, skipped: int, delimiter: str, spaced: bool, quoting: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line on which it starts."""
    reader = csv.reader(_lines(body), delimiter=delimiter, skipinitialspace=spaced, quoting=quoting, strict=True)  # type: ignore[arg-type]
    line = skipped + 1
    try:
        for row in reader:
            yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error:
        raise FewlabelError(
            f"Line {line} of {path.name} opens a quote that is not closed at the end of its cell. "
            'Close it, and write a quote inside a quoted cell as "".'
        ) from None


def _without_blanks(cells: pa.Table, header: dict[str, str]) -> pa.Table:
    """Drop rows with nothing in them, and columns with neither a name nor a cell."""
    if cells.num_columns == 1:
        return cells  # Empty lines are gone already; "" is how a program writes a row with one empty cell.
    cells = cells.select([name for name in header if header[name].strip() or cells[name].null_count < len(cells)])
    blank = None
    for column in cells.columns:
        empty = pc.or_kleene(column.is_null(), pc.utf8_is_space(column))
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return cells
    return cells if blank is None else cells.filter(pc.invert(blank))
