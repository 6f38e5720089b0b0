"""Write a table with some columns set, and every other cell as it was."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import as_text, cell_text, decoded, from_objects, is_text, metadata_for
from fewlabel.files.decimal_marks import DecimalMarks, exact_numbers
from fewlabel.files.nesting import as_list
from fewlabel.files.saving import Origins, as_paths, replacing
from fewlabel.files.sources import MemorySource
from fewlabel.files.table import Table
from fewlabel.files.unpacking import UnpackedSource
from fewlabel.files.writers import WRITERS, check_fits
from fewlabel.progress import progress

type Column = Sequence[Any] | np.ndarray | pa.Array | pa.ChunkedArray


def write_table(
    table: Table,
    path: str | Path,
    set_columns: Mapping[str, Column] | None = None,
    *,
    columns: Sequence[str] | None = None,
    like: Origins = None,
) -> None:
    """Write a table in the format that the name of `path` ends in. The file appears whole or not at all.

    Parameters
    ----------
    table : Table
        It is read batch by batch, so it may be larger than memory.
    path : str or Path
        A .csv, .tsv, .xlsx, .parquet or .jsonl file.
    set_columns : mapping of str to sequence, optional
        Columns to replace or add, with a value for each row. None and NaN are empty cells.
    columns : sequence of str, optional
        The columns to write, in order. By default these are the table's, and then the new ones.
    like : path or iterable of paths, optional
        Further files that the content is made from. The new file is no more readable than these or the table's own.
    """
    path = check_destination(path)
    order = list(columns or dict.fromkeys([*table.columns, *(set_columns or {})]))
    check_fits(path, len(table), len(order))
    table = for_destination(table, path)
    new = {name: _as_column(table, name, values) for name, values in (set_columns or {}).items()}

    def batches() -> Iterator[Table]:
        start = 0
        with progress(f"Writing {path.name}", len(table)) as advance:
            # A nested column's place is in its stored parent, so that is read even if the column is replaced.
            kept = [name for name in order if name not in new or (name in table.keys and name in table.columns)]
            for batch in table.select(kept or table.columns[:1]).batches():
                yield _joined(batch, {name: cells.slice(start, len(batch)) for name, cells in new.items()}, order)
                start += len(batch)
                advance(len(batch))

    write_batches(batches(), path, like=like)


def for_destination(table: Table, path: Path) -> Table:
    """Return a table with a CSV file's numbers as numbers, if the format of `path` has types of its own."""
    if table.delimiter is None or path.suffix.lower() not in (".parquet", ".jsonl", ".ndjson"):
        return table
    cells = table.cells()
    marks = DecimalMarks(cells, table.options.decimal, table.delimiter)
    typed = [exact_numbers(column, marks) for column in cells.columns]
    return replace(table, source=MemorySource(pa.table(typed, cells.column_names)), rows=None)


def with_columns(batch: Table, set_columns: Mapping[str, Column], columns: Sequence[str] | None = None) -> Table:
    """Return a table in memory with columns replaced or added, as `write_table` would write it."""
    order = list(columns or dict.fromkeys([*batch.columns, *set_columns]))
    return _joined(batch, {name: _as_column(batch, name, values) for name, values in set_columns.items()}, order)


def write_batches(batches: Iterable[Table], path: str | Path, *, like: Origins = None) -> None:
    """Write tables with the same columns into one file, holding only one at a time. See `write_table`."""
    path = check_destination(path)
    rest = iter(batches)
    first = next(rest)
    if path.suffix.lower() != ".parquet" and (pictures := list(filter(first.holds_pictures, first.columns))):
        message = "%s has only the names of the pictures in column %r. A .parquet file would hold the pictures."
        logging.getLogger("fewlabel").warning(message, path.name, pictures[0])
    origins = [first.path, *as_paths(like)]
    with replacing(path, origins) as file, closing(WRITERS[path.suffix.lower()](file, path)) as writer:
        writer.start(first)
        for batch in chain([first], rest):
            writer.write(batch)
        writer.finish()


def check_destination(path: str | Path) -> Path:
    """Refuse a path that cannot be written, ahead of the work that leads up to writing it."""
    path = Path(path)
    if path.suffix.lower() not in WRITERS:
        raise FewlabelError(f"Cannot write {path.name}: end its name in .csv, .tsv, .xlsx, .parquet or .jsonl.")
    if path.is_dir():
        raise FewlabelError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise FewlabelError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    return path


def _as_column(table: Table, name: str, values: Column) -> pa.ChunkedArray:
    """Make an Arrow column that, where it can, has the type of the column that it replaces."""
    if len(values) != len(table):
        raise FewlabelError(f"Column {name!r} has {len(values):,} values for {len(table):,} rows.")
    try:
        arrow = isinstance(values, pa.Array | pa.ChunkedArray)
        cells = pa.chunked_array(values if arrow else pa.array(values, from_pandas=True))
    except pa.ArrowException, OverflowError:
        cells = from_objects([cell_text(value) for value in values])
    if pa.types.is_null(cells.type):
        cells = cells.cast(pa.string())
    if name not in table.columns or not is_text(cells.type):
        return cells
    if isinstance(table.source, UnpackedSource) and (packed := table.source.packed(name, cells)) is not cells:
        return packed
    old = table.select([name]).take([]).cells()[0]
    try:
        typed = cells.cast(decoded(old).type)
    except pa.ArrowException:
        return cells
    return typed if pc.all(pc.equal(as_text(typed), cells), min_count=0).as_py() else cells


def _joined(batch: Table, new: dict[str, pa.ChunkedArray], order: list[str]) -> Table:
    if isinstance(batch.source, UnpackedSource):
        return replace(batch, source=batch.source.with_columns(order, batch.rows, new), columns=order, rows=None)
    old = batch.cells()
    fields = [pa.field(name, new[name].type) if name in new else old.schema.field(name) for name in order]
    schema = pa.schema(fields, metadata_for(old.schema, set(order) - set(new)))
    cells = pa.table([new[name] if name in new else old[name] for name in order], schema=schema)
    objects = {name: np.fromiter(batch.originals(name), dtype=object) for name in batch.objects if name not in new}
    for name in batch.lists & new.keys():
        objects[name] = np.fromiter(map(as_list, new[name].to_pylist()), dtype=object)
    return replace(batch, source=MemorySource(cells), columns=order, objects=objects, rows=None)
