"""Write a table with some columns set, and every other cell as it was."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import as_text, cell_text, decoded, from_objects, is_text
from fewlabel.files.saving import Origins, as_paths, replacing
from fewlabel.files.sources import MemorySource
from fewlabel.files.table import Table
from fewlabel.files.writers import WRITERS, check_fits
from fewlabel.progress import progress

Column: TypeAlias = Sequence[Any] | np.ndarray | pa.Array | pa.ChunkedArray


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
    new = {name: _as_column(table, name, values) for name, values in (set_columns or {}).items()}

    def batches() -> Iterator[Table]:
        start = 0
        with progress(f"Writing {path.name}", len(table)) as advance:
            for batch in table.select([name for name in order if name not in new] or table.columns[:1]).batches():
                yield _joined(batch, {name: cells.slice(start, len(batch)) for name, cells in new.items()}, order)
                start += len(batch)
                advance(len(batch))

    write_batches(batches(), path, like=like)


def with_columns(batch: Table, set_columns: Mapping[str, Column], columns: Sequence[str] | None = None) -> Table:
    """Return a table in memory with columns replaced or added, as `write_table` would write it."""
    order = list(columns or dict.fromkeys([*batch.columns, *set_columns]))
    return _joined(batch, {name: _as_column(batch, name, values) for name, values in set_columns.items()}, order)


def write_batches(batches: Iterable[Table], path: str | Path, *, like: Origins = None) -> None:
    """Write tables with the same columns into one file, holding only one at a time. See `write_table`."""
    path = check_destination(path)
    rest = iter(batches)
    first = next(rest)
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
    except (pa.ArrowException, OverflowError):
        cells = from_objects([cell_text(value) for value in values])
    if pa.types.is_null(cells.type):
        cells = cells.cast(pa.string())
    if name not in table.columns or not is_text(cells.type):
        return cells
    old = table.select([name]).take([]).cells()[0]
    try:
        typed = cells.cast(decoded(old).type)
    except pa.ArrowException:
        return cells
    return typed if pc.all(pc.equal(as_text(typed), cells), min_count=0).as_py() else cells


def _joined(batch: Table, new: dict[str, pa.ChunkedArray], order: list[str]) -> Table:
    old = batch.cells()
    fields = [pa.field(name, new[name].type) if name in new else old.schema.field(name) for name in order]
    schema = pa.schema(fields, _metadata(old.schema, set(order) - set(new)))
    cells = pa.table([new[name] if name in new else old[name] for name in order], schema=schema)
    kept = [name for name in batch.objects if name in order and name not in new]
    objects = {name: np.fromiter(batch.originals(name), dtype=object) for name in kept}
    return replace(batch, source=MemorySource(cells), columns=order, objects=objects, rows=None)


def _metadata(schema: pa.Schema, kept: set[str]) -> dict[bytes, bytes]:
    """Keep a Parquet file's metadata, less what pandas noted about columns that are now different or gone."""
    metadata = dict(schema.metadata or {})
    if notes := schema.pandas_metadata:
        notes["columns"] = [column for column in notes["columns"] if column.get("field_name") in kept]
        notes["index_columns"] = [index for index in notes["index_columns"] if isinstance(index, dict) or index in kept]
        metadata[b"pandas"] = json.dumps(notes).encode()
    return metadata
