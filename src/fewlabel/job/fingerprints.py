"""A number for each row by which a job knows its data, whether that comes from a file or from Python.

| Kind | Made from | Matches |
|---|---|---|
| ``hashes`` | The cells of a table | Exactly |
| ``keys`` | The cell in its key column | Exactly, but for the words that pandas reads as missing |
| ``content`` | Its other cells, less row numbers and predictions | The same |
| ``predictions`` | The labels and scores that are audited | Exactly |
| ``projections`` | A matrix of ready features | But for rounding |

A job keeps each kind that it has been given. Jobs store them, so a change here is a change of the job format.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.features.arrays import is_sparse
from fewlabel.files.cells import from_objects, is_text
from fewlabel.files.identity import hash_rows
from fewlabel.files.sources import ArraySource, MemorySource
from fewlabel.files.table import Table

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("hashes", "keys", "content", "predictions", "projections")
NO_KEY = hash_rows(pa.table({"key": pa.nulls(1, pa.string())}))[0]  #: The hash of an empty cell.
# The default `na_values` of pandas.read_csv, less those that `hash_rows` takes for empty anyway.
_READ_AS_MISSING = [
    "#N/A",
    "#N/A N/A",
    "#NA",
    "-1.#IND",
    "-1.#QNAN",
    "1.#IND",
    "1.#QNAN",
    "<NA>",
    "N/A",
    "NA",
    "NULL",
    "None",
    "n/a",
    "null",
]
_TOLERANCE = 1e-4  # Embeddings or principal components computed again differ in their last digits.
_BATCH_ROWS = 4_096


def content_hashes(table: Table, columns: list[str]) -> np.ndarray:
    """Return the hashes that rows have in some columns once pandas has read them: the same in a file and a frame."""
    if not columns:
        return table.row_hashes(columns)
    return np.concatenate([hash_rows(blanked(batch.cells())) for batch in table.select(columns).batches()])


def has_missing_words(table: Table, columns: list[str]) -> bool:
    """Say whether pandas would read any of these cells, such as ``NA``, as missing."""
    if not columns or isinstance(table.source, ArraySource):
        return False
    batches = table.select(columns).batches()
    return any(_read_as_missing(column) is not None for batch in batches for column in batch.cells().columns)


def blanked(cells: pa.Table) -> pa.Table:
    """Return cells without the words that pandas reads as missing, such as ``NA`` and ``None``."""
    found = zip(cells.columns, map(_read_as_missing, cells.columns), strict=True)
    columns = [column if missing is None else pc.if_else(missing, None, column) for column, missing in found]
    return pa.table(columns, names=cells.column_names)


def _read_as_missing(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Say which cells pandas would blank, or return None if there are none."""
    if not is_text(column.type) or column.type == pa.string_view():
        return None
    found = pc.is_in(column, pa.array(_READ_AS_MISSING))
    return found if pc.any(found).as_py() else None


def frame_as_table(frame: pd.DataFrame, name: str) -> Table:
    """Return a data frame as a table whose rows have the hashes of the same rows in a file. Messages use its `name`."""
    columns = [
        column.to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind == "f"
        else from_objects(column.astype(object).where(column.notna(), None).tolist())
        for _, column in frame.items()
    ]
    names = list(map(str, frame.columns))
    return Table(Path(name), MemorySource(pa.table(columns, names=names)), names)


def projections(matrix: Any) -> np.ndarray:
    """Return the projection of each row of a matrix on one fixed direction."""
    # A formula, since a random generator's stream may change with NumPy.
    weights = np.sin(np.arange(1, matrix.shape[1] + 1, dtype=np.float64) ** 2)
    if is_sparse(matrix):
        matrix = matrix.tocsr().astype(np.float64)
        matrix.data[~np.isfinite(matrix.data)] = 0
        return np.asarray(matrix @ weights)
    parts = np.split(matrix, range(_BATCH_ROWS, len(matrix), _BATCH_ROWS))
    return np.concatenate([np.nan_to_num(part, posinf=0, neginf=0) @ weights for part in parts])


def differing_rows(
    known: Mapping[str, np.ndarray], found: Mapping[str, np.ndarray], positions: np.ndarray
) -> np.ndarray | None:
    """Return the job's rows whose predictions or projections are not those at their `positions` in today's data.

    None means that the two have neither kind in common.
    """
    if not (kinds := [kind for kind in ("predictions", "projections") if kind in known and kind in found]):
        return None
    rows = np.flatnonzero(positions[: min(len(known[kind]) for kind in kinds)] >= 0)
    return rows[np.all([_differ(known[kind][rows], found[kind][positions[rows]]) for kind in kinds], axis=0)]


def updated(
    known: Mapping[str, np.ndarray], found: Mapping[str, np.ndarray], positions: np.ndarray, edited: list[int]
) -> dict[str, np.ndarray]:
    """Return the fingerprints to keep, by the job's rows. A removed row has those that it last had."""
    kept = {kind: known[kind] for kind in KINDS if kind in known}
    for kind, prints in found.items():
        former, kept[kind] = kept.get(kind, prints[:0]), np.where(positions >= 0, prints[positions], 0)
        # Small differences in rounding must not add up.
        stays = (positions[: len(former)] < 0) | (kind == "projections")
        stays[[row for row in edited if row < len(former)]] = False
        kept[kind][: len(former)][stays] = former[stays]
    return kept


def _differ(known: np.ndarray, found: np.ndarray) -> np.ndarray:
    if known.dtype.kind != "f" or not len(known):
        return found != known
    # The median deviation, so that one huge row cannot hide changes to all the others.
    spread = np.median(np.abs(np.unique(known) - np.median(known)))
    return ~np.isclose(found, known, rtol=1e-12, atol=_TOLERANCE * spread)
