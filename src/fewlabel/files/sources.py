"""Where a table's cells are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from fewlabel.files.cells import decoded, widened

_LONG = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_PART_BYTES = 1 << 27


class Source(ABC):
    """Cells that can be fetched by column and row."""

    names: list[str]
    n_rows: int
    on_disk = False  #: Whether the cells may be too many to hold in memory.

    @abstractmethod
    def read(self, columns: list[str], rows: np.ndarray | None) -> pa.Table:
        """Return the given rows in the given order, or all rows."""

    def stream(self, columns: list[str], rows: np.ndarray | None, size: int) -> Iterator[pa.Table]:
        """Return what `read` does, in one or more parts of at most `size` rows."""
        rows = np.arange(self.n_rows) if rows is None else rows
        for start in range(0, max(len(rows), 1), size):
            yield self.read(columns, rows[start : start + size])

    def parts(self, columns: list[str], rows: np.ndarray | None, size: int) -> Iterator[Source]:
        """Return what `stream` does, as sources in memory that are small enough to copy."""
        return map(MemorySource, in_small_parts(self.stream(columns, rows, size)))


def take(cells: pa.Table, rows: np.ndarray) -> pa.Table:
    """Pick rows, without a copy where they are consecutive."""
    if len(rows) == 0 or (np.diff(rows) == 1).all():
        return cells.slice(rows[0] if len(rows) else 0, len(rows))
    columns = [decoded(column) if column.type == pa.string_view() else widened(column) for column in cells.columns]
    return pa.table([column.take(rows) for column in columns], cells.column_names, metadata=cells.schema.metadata)


def gathered(parts_of: Callable[[np.ndarray | None], Iterable[pa.Table]], rows: np.ndarray | None) -> pa.Table:
    """Return some rows, or all, from a function that reads ascending rows in one pass over a disk."""
    if rows is None:
        return pa.concat_tables(parts_of(None))
    wanted, order = np.unique(rows, return_inverse=True)
    return take(pa.concat_tables(parts_of(wanted)), order)


def in_small_parts(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Split the parts that long cells make large, so that the copies made of each stay small."""
    for part in parts:
        long = (column for column in part.columns if column.type in _LONG or pa.types.is_struct(column.type))
        if len(part) > 1 and sum(column.nbytes for column in long) > _PART_BYTES:
            yield from in_small_parts([part.slice(0, len(part) // 2), part.slice(len(part) // 2)])
        else:
            yield part


class MemorySource(Source):
    """An Arrow table."""

    def __init__(self, cells: pa.Table) -> None:
        self.cells = cells
        self.names = cells.column_names
        self.n_rows = cells.num_rows

    def read(self, columns: list[str], rows: np.ndarray | None) -> pa.Table:
        cells = self.cells.select(columns)
        return cells if rows is None else take(cells, rows)


class ArraySource(Source):
    """A matrix of ready features, with columns named x0, x1 and so on."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.names = [f"x{position}" for position in range(array.shape[1])]
        self.n_rows = len(array)

    def matrix(self, columns: list[str], rows: np.ndarray | None) -> np.ndarray:
        """Return what `read` does, as an array."""
        part = self.array if rows is None else self.array[rows]
        return part if columns == self.names else part[:, [int(name[1:]) for name in columns]]

    def read(self, columns: list[str], rows: np.ndarray | None) -> pa.Table:
        return pa.table(list(np.ascontiguousarray(self.matrix(columns, rows).T)), columns)
