"""A number for each row by which a job knows its data, whether that comes from a file or from Python.

| Kind | Made from | Matches |
|---|---|---|
| ``hashes`` | The cells of a table | Exactly |
| ``blanked`` | The same, with the words that pandas reads as missing taken out | Exactly |
| ``predictions`` | The labels and scores that are audited | Exactly |
| ``projections`` | A matrix of ready features | But for rounding |

A job keeps each kind that it has been given. Jobs store them, so a change here is a change of the job format.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.features.arrays import is_sparse
from fewlabel.files.cells import from_objects, is_text
from fewlabel.files.identity import hash_rows
from fewlabel.files.sources import ArraySource
from fewlabel.files.table import Table

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("hashes", "blanked", "predictions", "projections")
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


def blanked_hashes(table: Table, columns: list[str]) -> np.ndarray | None:
    """Return the hashes that a file's rows have once pandas has read them, or None if those are their own."""
    if not columns or isinstance(table.source, ArraySource):
        return None
    table = table.select(columns)
    if all(_read_as_missing(column) is None for batch in table.batches() for column in batch.cells().columns):
        return None
    return np.concatenate([hash_rows(blanked(batch.cells())) for batch in table.batches()])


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


def frame_hashes(frame: "pd.DataFrame") -> np.ndarray:
    """Return the hash of each row of a data frame, which is that of the same row in a file."""
    columns = [
        column.to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind == "f"
        else from_objects(column.astype(object).where(column.notna(), None).tolist())
        for _, column in frame.items()
    ]
    return hash_rows(pa.table(columns, names=[str(position) for position in range(len(columns))]))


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


def differing_rows(known: Mapping[str, Any], found: Mapping[str, np.ndarray], n_rows: int) -> np.ndarray | None:
    """Return those of the first `n_rows` rows that no fingerprint confirms, or None if there is none to compare."""
    cells = ("hashes", "blanked")
    pairs = [(old, new) for old in known for new in found if (old == new) or (old in cells and new in cells)]
    if not pairs:
        return None
    n_rows = min(n_rows, *(len(known[old]) for old, _ in pairs), *map(len, found.values()))
    return np.flatnonzero(np.all([_differ(known[old][:n_rows], found[new][:n_rows]) for old, new in pairs], axis=0))


def extended(known: Mapping[str, Any], found: Mapping[str, np.ndarray], n_rows: int) -> dict[str, np.ndarray]:
    """Return the fingerprints to keep. Those of the first `n_rows` rows stay, or small differences could add up."""
    kept = {kind: known[kind][:n_rows] for kind in KINDS if kind in known}
    for kind, prints in found.items():
        kept[kind] = np.concatenate([kept[kind], prints[len(kept[kind]) :]]) if kind in kept else prints
    return kept


def _differ(known: np.ndarray, found: np.ndarray) -> np.ndarray:
    if known.dtype.kind != "f" or not len(known):
        return found != known
    # The median deviation, so that one huge row cannot hide changes to all the others.
    spread = np.median(np.abs(np.unique(known) - np.median(known)))
    return ~np.isclose(found, known, rtol=1e-12, atol=_TOLERANCE * spread)
