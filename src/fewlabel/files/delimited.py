"""CSV and TSV files. Every cell is read as text, so that `007` and `NA` stay what they are."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.decoding import Text
from fewlabel.files.layout import SAMPLE_ROWS, column_names, find_header, title_note
from fewlabel.files.options import ReadOptions
from fewlabel.files.sources import MemorySource
from fewlabel.files.table import Table

_DELIMITERS = "\t;,|"
_WHOLE_LINE = "\x1f"  # A delimiter that text does not hold, for files of one column.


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
    start = find_header(path, sample, options.header_row)
    lines.seek(0)
    above = list(islice(lines, ends[start]))
    header = sample[start - 1] if start else [""] * len(next((row for row in sample if row), [""]))
    if start and any("\n" in cell or "\r" in cell for cell in header):
        list(_strict_rows(path, "".join(above).encode(), 0, delimiter, False, csv.QUOTE_MINIMAL))
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    if spaced:
        header = next(csv.reader(above[ends[start - 1] :], delimiter=delimiter, skipinitialspace=True))
    limits.check_shape(path, 0, len(header))
    names = column_names(header or [""])
    offset = len("".join(above).encode())
    body = pa.py_buffer(data).slice(offset)
    tidy = not spaced and (data.find(b'"', offset) < 0 or _is_well_quoted(body, delimiter))
    cells = _parse_quickly(body, list(names), delimiter) if tidy else None
    if cells is None:
        cells = _parse_by_row(path, body.to_pybytes(), len(above), list(names), delimiter, spaced)
    cells = _without_blanks(cells, names)
    return Table(
        path,
        MemorySource(cells),
        cells.column_names,
        options,
        notes=text.notes + title_note(sample[: max(start - 1, 0)]),
        delimiter="," if delimiter == _WHOLE_LINE else delimiter,
        from_spreadsheet=text.from_windows,
        encoding=text.encoding,
        header=names if start else {},
    )


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _find_delimiter(data: bytes) -> str:
    """Pick the delimiter that splits the most rows into the same number of cells."""
    head = [line for line in islice(_lines(data), SAMPLE_ROWS) if not line.startswith("```")]

    def fit(delimiter: str) -> tuple[float, int]:
        rows = [row for row in csv.reader(head, delimiter=delimiter) if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0, 0
        width, count = widths.most_common(1)[0]
        spaced = sum(any(cell.startswith(" ") for cell in row[1:]) for row in rows)
        if len(rows[0]) > 1:
            # A sentence whose commas most other lines do not match starts a column of prose without a name.
            sentence = rows[0][1].startswith(" ") and max(len(cell.split()) for cell in rows[0]) > 2
            if sentence and count < 0.8 * len(rows):
                return 0, 0
            return (count + (len(rows[0]) == width)) / len(rows), width
        # Under a lone name, commas that come and go or have a space after them are prose, not a table under a title.
        prose = spaced > count / 2 and head[1].strip()
        return (0, 0) if prose or count <= len(rows) / 2 else (count / len(rows), width)

    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] else _WHOLE_LINE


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
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None


def _parse_by_row(path: Path, body: bytes, skipped: int, names: list[str], delimiter: str, spaced: bool) -> pa.Table:
    """Parse an untidy file, or name the line that is wrong with it."""

    def parse(quoting: int) -> pa.Table:
        rows = _even_rows(path, _strict_rows(path, body, skipped, delimiter, spaced, quoting), len(names))
        schema = pa.schema(dict.fromkeys(names, pa.string()))
        parts = [schema.empty_table()]
        while part := list(islice(rows, 20_000)):
            parts.append(
                pa.table([[cell or None for cell in column] for column in zip(*part, strict=True)], schema=schema)
            )
        return pa.concat_tables(parts)

    try:
        return parse(csv.QUOTE_MINIMAL)
    except FewlabelError as error:
        if delimiter != "\t":
            raise
        try:
            return parse(csv.QUOTE_NONE)  # Many TSV files know no quoting: a quote is just a character.
        except FewlabelError:
            raise error from None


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


def _even_rows(path: Path, rows: Iterator[tuple[int, list[str]]], width: int) -> Iterator[list[str]]:
    for line, row in rows:
        if len(row) == width:
            yield row
        elif len(row) > width and not "".join(row[width:]).strip():
            yield row[:width]
        elif "".join(row).strip() not in ("", "```", "\x1a"):
            raise FewlabelError(
                f"Line {line} of {path.name} has {len(row)} cell{'s' * (len(row) > 1)}, but the header has {width}. "
                "Mend the line, or give --delimiter or --header-row if the file was misread."
            )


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
