"""A job's data file: its rows in the job's order, and the answers in its label column. Nothing here writes."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.reading import read_table
from fewlabel.files.sources import ArraySource
from fewlabel.files.table import Table
from fewlabel.job import fingerprints
from fewlabel.job.changes import Changes
from fewlabel.job.columns import assign_roles
from fewlabel.job.folders import files_of, stamp
from fewlabel.job.matching import Match, Offered, match_table
from fewlabel.job.options import Options
from fewlabel.job.rereading import Recoding, reread
from fewlabel.job.store import Store
from fewlabel.loop.state import State
from fewlabel.schema.roles import Roles, may_mean_no_label, typed_labels


@dataclass(frozen=True)
class Data:
    """A file matched to the rows that a job knows. `read_data` makes one.

    A job numbers its rows once, from 0, in the order in which it first met them.
    """

    path: Path
    options: Options
    file: Table  #: In the file's order.
    columns: Roles
    vectors: Table | None  #: The user's own embeddings, in the file's order.
    match: Match  #: Which row of the file is which of the job's.
    cells: dict[int, str]  #: What people have typed in the label column, by place in the file.
    former_cells: dict[int, str]  #: What that column held when the job last took it in, by the job's rows.
    seen: int  #: Where the file is an export of this job, the length of the log when it was written; else 0.
    stamp: list[int] | None  #: Changes when the file is saved.
    recoding: Recoding | None

    def present(self, table: Table) -> Table:
        """Return the rows of the file, or of its embeddings, in the job's order. Removed rows leave no gap."""
        return table.take(self.match.positions[self.match.positions >= 0])

    @property
    def embeddings(self) -> np.ndarray | None:
        """The user's own vectors for the `present` rows."""
        if self.vectors is None:
            return None
        return np.asarray(self.present(self.vectors).values(self.vectors.columns))

    def answers(self) -> dict[int, str]:
        """Return what people have typed in the label column, by the job's rows."""
        if not self.cells:
            return {}
        return dict(sorted(zip(self.match.rows[list(self.cells)].tolist(), self.cells.values(), strict=True)))

    def changed_answers(self) -> dict[int, str]:
        """Return those of the `answers` that the job has not taken in."""
        return {row: cell for row, cell in self.answers().items() if self.former_cells.get(row) != cell}

    def check_markers(self) -> None:
        """Refuse a label column with no empty cell, in which a word like NA may be a class or stand for no answer."""
        if len(self.cells) == len(self.file):
            for cell in sorted({cell.strip() for cell in self.cells.values()} - set(self.options.declared)):
                if may_mean_no_label(cell):
                    raise FewlabelError(
                        f"Column {self.columns.label!r} has no empty cell, and holds {cell!r}. If that marks a row "
                        f"without a label, give --unlabeled={cell}; if it is a class, list it in --classes."
                    )


def read_data(
    path: Path, options: Options, store: Store, state: State, key: str | None = None, truth: str | None = None
) -> Data:
    """Read a file, and find a job's rows in it.

    Parameters
    ----------
    path : Path
    options : Options
    store : Store
    state : State
        That of the store's log.
    key : str, optional
        The option, if the user has just given it.
    truth : str, optional
        The column of true labels in a simulation.
    """
    saved = stamp(path) if path.exists() else None  # Taken first, so that a save while we read is noticed.
    n_rows = state.n_rows
    known, former_cells = _stored(store, n_rows)
    vectors = None if options.embeddings is None else read_table(path.absolute().parent / options.embeddings)
    vector_hashes = vectors.row_hashes(vectors.columns) if vectors else None
    file, recoding = reread(path, options, known, store.get("options").get("encoding"), vector_hashes)
    if recoding:
        options, known = options.with_columns_renamed(recoding.columns), known | recoding.rows_fact
        former_cells = {row: recoding.cells.get(cell, cell) for row, cell in former_cells.items()}
    _check_embeddings(vectors, file)
    columns = assign_roles(file, options, truth, _identity_columns(file, known))
    cells = typed_labels(file, columns, options.unlabeled, options.declared)
    if not n_rows and not options.declared and (listed := file.class_names(columns.label)):
        options = replace(options, classes=listed)
    if truth is not None and len(cells) == len(file):
        cells = {}  # A full label column is another copy of the truth, and would leave nothing to simulate.

    in_memory, seen = not file.source.on_disk, 0
    if "digest" in known or (not known and options.predictions and not in_memory):
        unchanged = saved == store.get("stamp").get("stamp")
        digest = known["digest"] if unchanged else _digest(path)
        if n_rows and digest != known["digest"]:
            raise FewlabelError(
                f"{path.name} has changed since its audit started, and a large Parquet data set must stay as it "
                "is. Restore it, or start another job with --job DIR."
            )
        match = Match(np.arange(len(file)), Changes(), {"digest": digest}, is_stored=bool(n_rows))
    else:
        audited = [file.require(name) for name in (options.predictions, options.score) if name]
        offered = Offered(file, columns.identity, audited, key, cells, vectors, lambda: _as_array(vectors or file))
        match = match_table(offered, known, state, former_cells)
    if columns.source is not None and truth is None and in_memory:
        from fewlabel.job.snapshots import edits_by_job, edits_without_job

        own = edits_by_job(file, store, columns.label, match.rows)
        edits = own or edits_without_job(file, columns.label)
        cells, seen = (edits.cells if edits else {}) | cells, own.seen if own else 0
    origin = {"columns": columns.identity, "encoding": file.encoding, "from_file": True}
    is_stored = match.is_stored and all(known.get(name) == value for name, value in origin.items())
    match = replace(match, fact=match.fact | origin, is_stored=is_stored)
    return Data(path, options, file, columns, vectors, match, cells, former_cells, seen, saved, recoding)


def _stored(store: Store, n_rows: int) -> tuple[dict[str, Any], dict[int, str]]:
    """Return the job's fact "rows", and the label cells that it last took in."""
    known, labels = store.get("rows"), store.get("labels", "rows", "cells")
    with store.decoding("its record of the rows"):
        if n_rows and "digest" not in known and max(len(known.get(kind, ())) for kind in fingerprints.KINDS) < n_rows:
            raise ValueError("rows are missing")
        return known, dict(zip(map(int, labels.get("rows", ())), map(str, labels.get("cells", ())), strict=True))


def _identity_columns(file: Table, known: dict[str, Any]) -> list[str] | None:
    """Return the columns by which the job knows its rows, or None to take all of the file's own."""
    if known.get("from_file") or "hashes" not in known or all(map(file.find, known.get("columns", [""]))):
        return known.get("columns")
    # The job began in Python, under other names. A list of texts is one of the file's columns.
    first = file.take([0])
    return next(([name] for name in file.columns if first.row_hashes([name])[0] == known["hashes"][0]), None)


def _as_array(table: Table) -> dict[str, np.ndarray]:
    """Return the fingerprints by which the rows of a .npy file are known when they come from Python."""
    source = table.source
    return {"projections": fingerprints.projections(source.array)} if isinstance(source, ArraySource) else {}


def _check_embeddings(vectors: Table | None, file: Table) -> None:
    if vectors is not None and (not isinstance(vectors.source, ArraySource) or len(vectors) != len(file)):
        raise FewlabelError(
            f"--embeddings takes a .npy file with a row for each of the {len(file):,} rows of "
            f"{file.path.name}; {vectors.path.name} is a {vectors.path.suffix} file with {len(vectors):,}."
        )


def _digest(path: Path) -> str:
    whole = hashlib.sha256()
    for file in files_of(path):
        if file.suffix.lower() in (".parquet", ".pq"):
            with file.open("rb") as stream:
                whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()
