"""A job's data file: its rows in the job's order, and the answers in its label column. Nothing here writes."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.reading import read_table
from fewlabel.files.sources import ArraySource
from fewlabel.files.table import Table
from fewlabel.job import fingerprints
from fewlabel.job.columns import assign_roles
from fewlabel.job.folders import files_of, stamp
from fewlabel.job.identity import locate, unclaimed
from fewlabel.job.options import Options
from fewlabel.job.rereading import Recoding, reread
from fewlabel.job.store import Store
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
    positions: np.ndarray  #: The place in the file of each of the job's rows; -1 for one that is gone.
    cells: dict[int, str]  #: What people have typed in the label column, by place in the file.
    former_cells: dict[int, str]  #: What that column held when the job last took it in, by the job's rows.
    seen: int  #: Where the file is an export of this job, the length of the log when it was written; else 0.
    rows_fact: dict[str, Any]  #: What the job is to keep to know these rows again.
    stamp: list[int] | None  #: Changes when the file is saved.
    recoding: Recoding | None

    @property
    def embeddings(self) -> np.ndarray | None:
        """The user's own vectors, in the job's order."""
        if self.vectors is None:
            return None
        return np.asarray(self.vectors.take(self.positions).values(self.vectors.columns))

    def in_job_order(self) -> Table:
        """Return the rows in the job's order, or refuse if some of them are no longer in the file."""
        lost = np.flatnonzero(self.positions < 0)
        if len(lost):
            more = f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
            embedded = ", or no longer beside its embedding" if self.vectors else ""
            raise FewlabelError(
                f"{self.path.name} has changed since the job started: row {lost[0]} (counting from 0){more} edited or "
                f"removed{embedded}. Restore the file, or save the answers of the other rows with "
                "`fewlabel export DATA --answers-only -o NEW.csv` and go on with that file."
            )
        return self.file.take(self.positions)

    def in_file_order(self, values: np.ndarray) -> np.ndarray:
        """Reorder values that follow the job's rows."""
        ordered = np.empty_like(values)
        ordered[self.positions] = values
        return ordered

    def answers(self) -> dict[int, str]:
        """Return what people have typed in the label column, by the job's rows."""
        if not self.cells:
            return {}
        rows = _rows_by_place(self.positions, len(self.file))
        return dict(sorted(zip(rows[list(self.cells)].tolist(), self.cells.values(), strict=True)))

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


def read_data(path: Path, options: Options, store: Store, n_rows: int, truth: str | None = None) -> Data:
    """Read a file, and find a job's rows in it.

    Parameters
    ----------
    path : Path
    options : Options
    store : Store
    n_rows : int
        The rows that the store's log has taken in; 0 for a new job.
    truth : str, optional
        The column of true labels in a simulation.
    """
    saved = stamp(path) if path.exists() else None  # Taken first, so that a save while we read is noticed.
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
        positions, fact = np.arange(len(file)), {"digest": known["digest"] if unchanged else _digest(path)}
        if n_rows and fact["digest"] != known["digest"]:
            raise FewlabelError(
                f"{path.name} has changed since its audit started, and a large Parquet data set must stay as it "
                "is. Restore it, or start another job with --job DIR."
            )
    else:
        hashes = file.row_hashes(columns.identity)
        if vector_hashes is not None:  # So that sorting one file without the other is noticed.
            hashes = hashes ^ vector_hashes
        marks = _marks(former_cells, n_rows), _marks(cells, len(file))
        positions, fact = _match(
            file, hashes, marks, known, lambda: _other_fingerprints(file, columns, options, vectors)
        )
    if columns.source is not None and truth is None and in_memory:
        from fewlabel.job.snapshots import edits_by_job, edits_without_job

        own = edits_by_job(file, store, columns.label, _rows_by_place(positions, len(file)))
        edits = own or edits_without_job(file, columns.label)
        cells, seen = (edits.cells if edits else {}) | cells, own.seen if own else 0
    fact |= {"columns": columns.identity, "encoding": file.encoding, "from_file": True}
    return Data(path, options, file, columns, vectors, positions, cells, former_cells, seen, fact, saved, recoding)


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


def _match(
    file: Table,
    hashes: np.ndarray,
    marks: tuple[np.ndarray, np.ndarray],
    known: dict[str, Any],
    others: Callable[[], dict[str, np.ndarray]],
) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the place in the file of each of the job's rows and then of each new one, and the fingerprints to keep."""
    n_rows, found = len(marks[0]), {"hashes": hashes}
    if "hashes" in known:
        wanted = known["hashes"][:n_rows]
        positions = locate(wanted, hashes, marks[0][: len(wanted)], marks[1])
        if known.get("from_file") and len(wanted) == len(file) and (positions >= 0).all() and "complete" in known:
            return positions, dict(known)
    else:
        positions = np.empty(0, dtype=np.int64)
    found |= others()
    if (positions < 0).any() and "blanked" in found:  # The job has these rows from a frame that pandas had read.
        by_blanked = locate(known.get("blanked", wanted)[:n_rows], found["blanked"], *(mark * 0 for mark in marks))
        positions = by_blanked if len(by_blanked) == len(positions) and (by_blanked >= 0).all() else positions
    # Rows that the job knows only by its other fingerprints must come in its order.
    positions = np.concatenate([positions, unclaimed(positions, len(file))])
    found = {kind: prints[positions] for kind, prints in found.items()}
    if n_rows and len(known.get("hashes", ())) < n_rows and (positions >= 0).all():
        rest: dict[str, Any] = {kind: known[kind] for kind in ("predictions", "projections") if kind in known}
        differing = fingerprints.differing_rows(rest, found, n_rows)
        if differing is None or len(differing) or len(file) < n_rows:
            raise FewlabelError(
                f"The job was given its rows in Python, and {file.path.name} does not have them in that order. For an "
                "array, give its .npy file as DATA or as --embeddings; for predictions, use `fewlabel audit`."
            )
    return positions, fingerprints.extended(known, found, n_rows) | {"hashes": found["hashes"], "complete": True}


def _other_fingerprints(file: Table, columns: Roles, options: Options, vectors: Table | None) -> dict[str, np.ndarray]:
    """Return the fingerprints by which the same rows are known when they come from Python."""
    found = {}
    if vectors is None and (blanked := fingerprints.blanked_hashes(file, columns.identity)) is not None:
        found["blanked"] = blanked
    if audited := [name for name in (options.predictions, options.score) if name]:
        found["predictions"] = file.row_hashes(audited)
    if isinstance(source := (vectors or file).source, ArraySource):
        found["projections"] = fingerprints.projections(source.array)
    return found


def _check_embeddings(vectors: Table | None, file: Table) -> None:
    if vectors is not None and (not isinstance(vectors.source, ArraySource) or len(vectors) != len(file)):
        raise FewlabelError(
            f"--embeddings takes a .npy file with a row for each of the {len(file):,} rows of "
            f"{file.path.name}; {vectors.path.name} is a {vectors.path.suffix} file with {len(vectors):,}."
        )


def _rows_by_place(positions: np.ndarray, length: int) -> np.ndarray:
    """Return the job's row at each place in the file."""
    rows = np.full(length, -1)
    rows[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
    return rows


def _marks(cells: Mapping[int, str], n_rows: int) -> np.ndarray:
    """Return a hash of each row's label cell; 0 for an empty one."""
    marks = np.zeros(n_rows, dtype=np.int64)
    marks[list(cells)] = [hash(cell) for cell in cells.values()]
    return marks.view(np.uint64)


def _digest(path: Path) -> str:
    whole = hashlib.sha256()
    for file in files_of(path):
        if file.suffix.lower() in (".parquet", ".pq"):
            with file.open("rb") as stream:
                whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()
