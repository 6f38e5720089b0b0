"""Tables from Python values, as workbooks, JSON and reference files give them: each cell has a type of its own."""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.cells import cell_text, from_objects
from fewlabel.files.layout import SAMPLE_ROWS, column_names, find_end, find_top
from fewlabel.files.margins import MOST_NOTE_ROWS, Rows
from fewlabel.files.options import ReadOptions
from fewlabel.files.sources import MemorySource
from fewlabel.files.table import Table

Span = tuple[tuple[int, int], tuple[int, int]]  #: The first and last (row, column) of merged cells, counted from 0.


def table_of_grid(
    path: Path, rows: list[list[Any]], options: ReadOptions, merged: Iterable[Span] = (), **details: Any
) -> Table:
    """Find the table in rows of equal length, which have None for an empty cell. `details` are fields of `Table`."""
    rows = rows[: options.last_row]
    top = find_top(path, _as_text(rows[: SAMPLE_ROWS + (options.header_row or 0)]), options)
    filled = list(map(_is_filled, rows))
    for (first, column), (last, _) in merged:  # A cell that is merged over several rows belongs to each of them.
        if top.n_rows <= first < len(rows) and column < len(rows[first]):
            for row in rows[first + 1 : last + 1]:
                row[column] = rows[first][column]
    # One blank row of each run stays for now, as it may set footnotes apart.
    body = [at for at in range(top.n_rows, len(rows)) if filled[at] or filled[at - 1]]
    head, tail = (_as_text([rows[at] for at in part]) for part in (body[:SAMPLE_ROWS], body[-MOST_NOTE_ROWS:]))
    n_footnotes, end_notes = find_end(head, tail, options)
    data = [rows[at] for at in body[: len(body) - n_footnotes] if filled[at]]
    header = column_names(top.header)
    columns = {name: list(map(itemgetter(position), data)) for position, name in enumerate(header)}
    columns = {name: cells for name, cells in columns.items() if header[name].strip() or cells.count(None) < len(cells)}
    details["notes"] = [*details.get("notes", ()), *top.notes, *end_notes]
    return table_of_columns(path, columns, options, header=header if top.names_row else {}, **details)


def _is_filled(row: list[Any]) -> bool:
    for cell in row:  # noqa: SIM110  A generator for each row takes several times as long.
        if cell.strip() if isinstance(cell, str) else cell is not None:
            return True
    return False


def _as_text(rows: list[list[Any]]) -> Rows:
    return [[cell_text(cell) or "" for cell in row] for row in rows]


def table_of_columns(path: Path, columns: dict[str, list[Any]], options: ReadOptions, **details: Any) -> Table:
    """Make a table of columns of Python values. `details` are further fields of `Table`."""
    limits.check_shape(path, 0, len(columns))
    if any(map(_is_broken, columns)):
        raise FewlabelError(f"A key in {path.name} has half of a Unicode character.")
    cells = {}
    for name, values in columns.items():
        try:
            cells[name] = from_objects(values)
        except UnicodeEncodeError:
            row = next(row for row, value in enumerate(values) if _is_broken(value))
            raise FewlabelError(
                f"Row {row} of {path.name} has half of a Unicode character in column {name!r}."
            ) from None
    objects = {name: np.fromiter(values, dtype=object) for name, values in columns.items() if _mixes_types(values)}
    return Table(path, MemorySource(pa.table(cells)), list(cells), options, objects=objects, **details)


def _is_broken(value: Any) -> bool:
    return any("\ud800" <= character <= "\udfff" for character in cell_text(value) or "")


def _mixes_types(values: Sequence[Any]) -> bool:
    """Say whether an Arrow column might not give these values back as they are."""
    return set(map(type, values)) - {type(None)} not in ({str}, {float}, {bool})
