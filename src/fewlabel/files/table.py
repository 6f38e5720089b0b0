"""A user's file as rows and columns."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import as_text, decoded, unguard_formulas
from fewlabel.files.identity import hash_rows
from fewlabel.files.nesting import Keys
from fewlabel.files.options import AUTOMATIC, ReadOptions
from fewlabel.files.sources import ArraySource, Source
from fewlabel.files.unpacking import UnpackedSource

if TYPE_CHECKING:
    import pandas as pd

_BATCH_CELLS = 2_000_000
_BATCH_ROWS = 65_536


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows and columns, with every cell as the file has it. Made by `read_table`; rows count from 0."""

    path: Path
    source: Source
    columns: list[str]
    options: ReadOptions = AUTOMATIC
    #: What the user should know about how the file was read, one line each. `values` adds to it.
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None  #: Set for CSV and TSV, whose cells have no types.
    encoding: str | None = None  #: The Python codec that a text file was read with.
    from_spreadsheet: bool = False  #: A CSV file for this user needs a byte-order mark.
    #: The header cell behind each column's name, which is trimmed and made unique.
    header: dict[str, str] = field(default_factory=dict)
    #: The Python values of columns that mix types, as xlsx and JSON may.
    objects: dict[str, np.ndarray] = field(default_factory=dict)
    #: For a column that comes from a nested object, the keys that lead to it.
    keys: dict[str, Keys] = field(default_factory=dict)
    lists: frozenset[str] = frozenset()  #: The columns of JSON whose cells are stored as lists of one item or none.
    rows: np.ndarray | None = None  #: The source's rows that this table shows; None for all.

    def __len__(self) -> int:
        return self.source.n_rows if self.rows is None else len(self.rows)

    @property
    def folder(self) -> Path:
        """The folder that image paths start from."""
        return self.path if self.path.is_dir() else self.path.parent

    def find(self, name: str) -> str | None:
        """Return the column that `name` means, forgiving letter case and spacing, or None."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if _folded(column) == _folded(name)]
        if len(matches) > 1:
            raise FewlabelError(f"{name!r} could mean column {matches[0]!r} or {matches[1]!r} of {self.path.name}.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        """Return the column that `name` means, or refuse with the names that there are."""
        column = self.find(name)
        if column is None:
            names = ", ".join(map(repr, self.columns[:20])) + (", ..." if len(self.columns) > 20 else "")
            raise FewlabelError(f"{self.path.name} has no column {name!r}. It has {names}.")
        return column

    def select(self, columns: Sequence[str]) -> "Table":
        """Return a table of some columns. Nothing is read or copied."""
        known = set(self.columns)
        return replace(self, columns=[name if name in known else self.require(name) for name in columns])

    def take(self, rows: Sequence[int] | np.ndarray) -> "Table":
        """Return a table of some rows, in the given order. Nothing is read or copied."""
        picked = np.asarray(rows, dtype=np.int64)
        outside = picked[(picked < 0) | (picked >= len(self))]
        if len(outside):
            raise FewlabelError(f"{self.path.name} has no row {outside[0]}: its {len(self):,} rows count from 0.")
        if len(picked) == len(self) and (np.diff(picked) == 1).all():
            return self
        return replace(self, rows=picked if self.rows is None else self.rows[picked])

    def cells(self) -> pa.Table:
        """Return all cells, untouched."""
        return self.source.read(self.columns, self.rows)

    def batches(self, size: int | None = None) -> Iterator["Table"]:
        """Read the table in order, as one or more tables in memory of at most `size` rows."""
        size = size or min(_BATCH_ROWS, _BATCH_CELLS // max(len(self.columns), 1))
        start = 0
        for part in self.source.parts(self.columns, self.rows, size):
            stop = start + part.n_rows
            rows = slice(start, stop) if self.rows is None else self.rows[start:stop]
            objects = {name: values[rows] for name, values in self.objects.items()}
            yield replace(self, source=part, objects=objects, rows=None)
            start = stop

    def in_stored_order(self) -> tuple["Table", np.ndarray | slice]:
        """Return the rows in the order in which a disk gives them quickest, and the index that puts them back."""
        if self.rows is None or not self.source.on_disk:
            return self, slice(None)
        rows, order = np.unique(self.rows, return_inverse=True)
        return replace(self, rows=rows), order

    def text(self, column: str) -> list[str | None]:
        """Return a column's cells as they are written, with None for an empty one."""
        cells = self._as_written(self.select([column]).cells()[0])
        # Encoding first makes each distinct string once, however many million rows repeat it.
        coded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
        distinct = np.array([cell or None for cell in coded.dictionary.to_pylist()], dtype=object)
        return distinct[coded.indices.to_numpy()].tolist()

    def record(self, row: int) -> dict[str, str]:
        """Return one row's cells as they are written."""
        cells = self.take([row]).cells()
        return {name: self._as_written(cell)[0].as_py() or "" for name, cell in zip(self.columns, cells, strict=True)}

    def row_hashes(self, columns: Sequence[str]) -> np.ndarray:
        """Return a uint64 for each row that depends only on its cells in `columns`, in that order.

        It is the same in every file format, and after a program has saved the file again (see `hash_rows`).
        """
        if not columns:
            return np.zeros(len(self), dtype=np.uint64)
        table, order = self.select(columns).in_stored_order()
        return np.concatenate([hash_rows(batch.cells()) for batch in table.batches()])[order]

    def values(self, columns: Sequence[str], keep_text: Collection[str] = ()) -> "pd.DataFrame | np.ndarray":
        """Return columns as a frame of numbers, dates and strings, or as the plain array for a .npy file.

        The columns in `keep_text` stay strings, whatever they look like.
        """
        part = self.select(columns)
        if isinstance(self.source, ArraySource):
            return self.source.matrix(part.columns, self.rows)
        from fewlabel.schema.inference import read_values  # The one import against the layers' order.

        return read_values(self, part.columns, keep_text)

    def originals(self, column: str) -> list[Any]:
        """Return a column's cells as Python values, each of the type that it has in the file."""
        if column in self.objects:
            return self.objects[column][slice(None) if self.rows is None else self.rows].tolist()
        cells = decoded(self.source.read([column], self.rows)[0])
        if cells.type == pa.float32():
            cells = as_text(cells).cast(pa.float64())  # 0.1, not 0.10000000149011612.
        return cells.to_pylist()

    def class_names(self, column: str) -> list[str]:
        """Return the classes that the file lists for a column, as a Hugging Face data set does."""
        found = self.source.fields.get(column) if isinstance(self.source, UnpackedSource) else None
        return list(found.classes) if found else []

    def holds_pictures(self, column: str) -> bool:
        """Say whether a column's cells only name pictures that the file itself stores. `stored` has those."""
        return isinstance(self.source, UnpackedSource) and self.source.fields[column].picture

    def stored(self, column: str) -> pa.ChunkedArray:
        """Return a column of Parquet as the file has it: with pictures, lists and class numbers."""
        if isinstance(self.source, UnpackedSource):
            return self.source.stored_column(column, self.rows)
        return self.source.read([column], self.rows)[0]

    def _as_written(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        return unguard_formulas(as_text(column)) if self.delimiter else as_text(column)


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()
