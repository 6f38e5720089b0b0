"""Work through Parquet data larger than memory, a part at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fewlabel.files.options import AUTOMATIC, ReadOptions
from fewlabel.files.parquet import ParquetSource
from fewlabel.files.reading import read_table
from fewlabel.files.table import Table
from fewlabel.files.writing import with_columns, write_batches

__all__ = ["partitions", "read_batches", "with_columns", "write_batches"]


def read_batches(
    path: str | Path, columns: Sequence[str] | None = None, options: ReadOptions = AUTOMATIC
) -> Iterator[Table]:
    """Read a file of any format in order, as tables of at most 65,536 rows."""
    return read_table(path, options, columns).batches()


def partitions(table: Table) -> list[Table]:
    """Split a table, in order, into parts that are cheap to send to other processes.

    For Parquet data on disk a part is a row group, which whoever gets it reads from the same path.
    """
    if not isinstance(table.source, ParquetSource) or table.rows is not None:
        return list(table.batches())
    return [replace(table, source=source) for source in table.source.split()]
