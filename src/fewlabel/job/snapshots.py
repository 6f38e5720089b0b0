"""What an export held when it was written, by which the labels that a person has changed in it since are found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fewlabel.files.cells import is_error_value
from fewlabel.files.limits import XLSX_ROWS
from fewlabel.files.table import Table
from fewlabel.job.identity import locate
from fewlabel.job.spelling import is_resaved_label
from fewlabel.job.store import Store
from fewlabel.job.written import written_with
from fewlabel.loop.classes import as_text

_SOURCES = pd.Index(["person", "certified", "guess", "none"])
_CONFIDENCE_DIGITS = 4
_FACT = "export "
_MOST_KEPT, _FEWEST_KEPT, _ROWS_KEPT = 30, 3, 20_000_000
_FITTING = 0.98  # The share of a file's rows that a snapshot must explain to be that file's.


@dataclass(frozen=True)
class Snapshot:
    """The three columns that fewlabel wrote to an export."""

    seen: int  #: The length of the job's log at the time.
    label_column: str
    names: list[str]  #: The labels behind `codes`.
    codes: np.ndarray  #: -1 for no label.
    sources: np.ndarray  #: Positions in `_SOURCES`.
    confidence: np.ndarray  #: In units of the last digit written.

    @classmethod
    def of(cls, seen: int, label_column: str, labels: np.ndarray, sources: np.ndarray, confidence: np.ndarray) -> Self:
        """Return the snapshot of the columns that are being written."""
        codes, names = pd.factorize(labels)
        units = np.round(confidence.astype(np.float64) * 10**_CONFIDENCE_DIGITS).astype(np.int16)
        sources = _SOURCES.get_indexer(sources).astype(np.int8)
        return cls(seen, label_column, list(map(as_text, names)), codes.astype(np.int32), sources, units)

    def take(self, rows: np.ndarray) -> Self:
        """Return it with its rows in another order."""
        return replace(self, codes=self.codes[rows], sources=self.sources[rows], confidence=self.confidence[rows])

    def keep_in(self, store: Store) -> None:
        """Keep it in a job, whose rows it must follow. The oldest snapshots make room."""
        store.set(f"{_FACT}{self.seen:012}", vars(self))
        kept = np.clip(_ROWS_KEPT // len(self.codes), _FEWEST_KEPT, _MOST_KEPT)
        for name in store.names(_FACT)[:-kept]:
            store.delete(name)

    def with_row_hashes(self, table: Table, columns: list[str]) -> dict[str, Any]:
        """Return details for `note_written` that need no job. A file too long for a spreadsheet gets none."""
        if len(table) > XLSX_ROWS:
            return {}
        return vars(self) | {"columns": columns, "hashes": table.row_hashes(columns)}


@dataclass(frozen=True)
class Edits:
    """The labels that a person has changed in an export."""

    cells: dict[int, str]  #: By line of the file.
    seen: int  #: The length of the job's log when the export was written.


def edits_by_job(export: Table, store: Store, label_column: str, rows: np.ndarray) -> Edits | None:
    """Compare a file with the job's own exports, given the job's row for each line (or -1). None if it is none."""
    snapshots = [_snapshot(store.get(name, *_field_names())) for name in store.names(_FACT)]
    return _best(_Columns.read(export, label_column), ((snapshot, rows) for snapshot in reversed(snapshots)))


def edits_without_job(export: Table, label_column: str) -> Edits | None:
    """Compare a file with the exports that this user has lately written, from any job or none."""
    columns, hashes, candidates = _Columns.read(export, label_column), {}, []
    for details in written_with(label_column=label_column):
        if all(map(export.find, names := tuple(details["columns"]))):
            if names not in hashes:
                hashes[names] = export.row_hashes(names)
            snapshot = _snapshot(details)
            candidates.append((snapshot, _pair_rows(columns, hashes[names], snapshot, details["hashes"])))
    return _best(columns, candidates)


def _field_names() -> list[str]:
    return [field.name for field in fields(Snapshot)]


def _snapshot(details: dict[str, Any]) -> Snapshot:
    return Snapshot(**{name: details[name] for name in _field_names()})


@dataclass(frozen=True)
class _Columns:
    """The same three columns, as a file has them now."""

    labels: Sequence[str]
    codes: np.ndarray
    sources: np.ndarray  #: -1 for an empty or other cell.
    confidence: np.ndarray  #: NaN where the column is gone.
    tolerance: float  #: How far a spreadsheet's format may have rounded the confidence.

    @classmethod
    def read(cls, export: Table, label: str) -> Self:
        def column(name: str) -> pd.Series:
            cells = export.text(name) if export.find(name) else [None] * len(export)
            return pd.Series(cells, dtype=object).fillna("").astype("category")

        def number(cell: str) -> float:
            value = pd.to_numeric(cell.replace(",", ".").strip(" %"), errors="coerce")
            return value * 10**_CONFIDENCE_DIGITS / (100 if "%" in cell else 1)

        labels, sources, confidence = column(label), column(f"{label}_source"), column(f"{label}_confidence")
        kinds = _SOURCES.get_indexer([cell.strip().lower() for cell in sources.cat.categories])
        units = np.array([number(cell) for cell in confidence.cat.categories])
        # Where all values end in zeros, a format may have cut their last digits.
        known = np.round(units[np.isfinite(units)])
        step = next(step for step in (100, 10, 1) if step == 1 or not (known % step).any())
        codes = labels.cat.codes.to_numpy(np.int64)
        return cls(
            list(labels.cat.categories), codes, kinds[sources.cat.codes], units[confidence.cat.codes], step / 2 + 0.01
        )

    def marks_agree(self, snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
        """Say for each line whether its source and confidence are those of the snapshot's row."""
        differs = np.abs(self.confidence - snapshot.confidence[rows]) > self.tolerance
        return (self.sources == snapshot.sources[rows]) & ~differs

    def relabeled(self, snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
        """Say for each line whether it holds a label other than the snapshot's."""
        written = [*snapshot.names, ""]
        pairs, which = np.unique(self.codes * len(written) + snapshot.codes[rows] % len(written), return_inverse=True)
        cells = [(self.labels[pair // len(written)], written[pair % len(written)]) for pair in pairs.tolist()]
        return np.array([bool(now.strip()) and not is_resaved_label(was, now, written) for now, was in cells])[which]


def _pair_rows(columns: _Columns, found: np.ndarray, snapshot: Snapshot, hashes: np.ndarray) -> np.ndarray:
    """Return the snapshot's row for each line of a file, or -1."""
    # A spreadsheet may have rewritten a date in every row. Varied confidences still show that no row has moved.
    in_place = np.arange(len(hashes))
    varied = np.bincount(snapshot.confidence).max() < 0.9 * len(hashes)
    if len(found) == len(hashes) and varied and columns.marks_agree(snapshot, in_place).mean() >= _FITTING:
        return in_place
    # Identical rows may differ in who labeled them.
    return locate(found, hashes, (columns.sources + 1).astype(np.uint64), (snapshot.sources + 1).astype(np.uint64))


def _best(columns: _Columns, candidates: Iterable[tuple[Snapshot, np.ndarray]]) -> Edits | None:
    """Return the edits by the snapshot that explains most of the file. A wrong one would pass guesses off as edits."""
    best: tuple[tuple[int, int], np.ndarray, int] | None = None
    for snapshot, rows in candidates:
        known = (rows >= 0) & (rows < len(snapshot.codes))
        rows = np.where(known, rows, 0)
        agreeing = columns.marks_agree(snapshot, rows) & known
        # Setting a row's source to "person" adopts the machine's label as it stands.
        adopted = (columns.sources == 0) & (snapshot.sources[rows] != 0)
        edited = (columns.relabeled(snapshot, rows) | adopted) & known
        # Whoever corrects a label leaves its source and confidence, or clears them, or sets them as for a person.
        by_hand = (columns.sources == snapshot.sources[rows]) & ~(columns.confidence < 10**_CONFIDENCE_DIGITS)
        if (edited & ~agreeing & ~by_hand & (columns.sources > 0)).any():
            continue
        explained = np.sum(agreeing | edited) >= _FITTING * known.sum() and agreeing.sum() > known.sum() / 2
        fit = int(agreeing.sum()), -int(edited.sum())
        if explained and (best is None or fit > best[0]):
            best = fit, edited, snapshot.seen
    if best is None:
        return None
    cells = {line: columns.labels[columns.codes[line]] for line in np.flatnonzero(best[1]).tolist()}
    return Edits({line: cell for line, cell in cells.items() if cell.strip() and not is_error_value(cell)}, best[2])
