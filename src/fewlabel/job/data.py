"""A job's data file: its rows in the job's order, and the answers in its label column."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.reading import read_table
from fewlabel.files.sources import ArraySource, MemorySource
from fewlabel.files.table import Table
from fewlabel.job.columns import assign_roles
from fewlabel.job.identity import locate, unclaimed
from fewlabel.job.intake import recall
from fewlabel.job.options import Options
from fewlabel.job.place import files_of, stamp
from fewlabel.job.rereading import reread
from fewlabel.job.snapshots import edits_by_job, edits_without_job
from fewlabel.job.store import Store
from fewlabel.schema.roles import may_mean_no_label, typed_labels


class Data:
    """A file matched to the rows that a store knows.

    A job numbers its rows once, from 0, in the order in which it first met them.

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

    def __init__(self, path: Path, options: Options, store: Store, n_rows: int, truth: str | None = None) -> None:
        self.path, self._options, self._store = path, options, store
        self._stamp = stamp(path) if path.exists() else None  # Taken first, so that a save while we read is noticed.
        self._known = store.get("rows", "columns")
        with store.decoding("its entry 'rows'"):
            if n_rows and "digest" not in self._known and len(self._known["hashes"]) < n_rows:
                raise ValueError("rows are missing")
        self._embeddings = None if self.embeddings_path is None else read_table(self.embeddings_path)
        self._vector_hashes = self._embeddings.row_hashes(self._embeddings.columns) if self._embeddings else None
        #: The table in the file's order, and the options with any names that a new encoding has changed.
        self.file, self.options = reread(path, options, store, self._vector_hashes)
        options, self._known = self.options, store.get("rows")
        self.columns = assign_roles(self.file, options, truth, self._known.get("columns"))
        self._check_embeddings()
        self._cells = typed_labels(self.file, self.columns, options.unlabeled, options.declared)
        if truth is not None and len(self._cells) == len(self.file):
            self._cells = {}  # A full label column is another copy of the truth, and would leave nothing to simulate.
        on_disk = not isinstance(self.file.source, MemorySource | ArraySource)
        self._facts: dict[str, Any]
        #: The place in the file of each of the job's rows; -1 for one that is gone.
        self.positions: np.ndarray
        if "digest" in self._known or (not self._known and options.predictions and on_disk):
            self._match_whole(n_rows)
        else:
            self._match_rows(n_rows)
        if self.columns.source is not None and truth is None and not on_disk:
            self._cells = self._corrections() | self._cells

    @property
    def embeddings_path(self) -> Path | None:
        """The file of the user's own vectors."""
        return self.path.absolute().parent / self._options.embeddings if self._options.embeddings else None

    @property
    def embeddings(self) -> np.ndarray | None:
        """The user's own vectors, in the job's order."""
        if self._embeddings is None:
            return None
        return np.asarray(self._embeddings.take(self.positions).values(self._embeddings.columns))

    def in_job_order(self) -> Table:
        """Return the rows in the job's order, or refuse if some of them are no longer in the file."""
        lost = np.flatnonzero(self.positions < 0)
        if len(lost):
            more = f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
            embedded = ", or no longer beside its embedding" if self._embeddings else ""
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
        if not self._cells:
            return {}
        present = np.flatnonzero(self.positions >= 0)
        rows = np.empty(len(self.file), dtype=np.int64)
        rows[self.positions[present]] = present
        return dict(sorted(zip(rows[list(self._cells)].tolist(), self._cells.values(), strict=True)))

    def check_markers(self) -> None:
        """Refuse a label column with no empty cell, in which a word like NA may be a class or stand for no answer."""
        if len(self._cells) == len(self.file):
            for cell in sorted({cell.strip() for cell in self._cells.values()} - set(self._options.declared)):
                if may_mean_no_label(cell):
                    raise FewlabelError(
                        f"Column {self.columns.label!r} has no empty cell, and holds {cell!r}. If that marks a row "
                        f"without a label, give --unlabeled={cell}; if it is a class, list it in --classes."
                    )

    def save_rows(self) -> None:
        """Keep what tells the rows apart. This comes before the log takes in new rows, and binds only then."""
        self._store.set("rows", self._facts)

    def save_stamp(self) -> None:
        """Note that the job has taken in the file as it is."""
        with suppress(FewlabelError):  # It only saves time, and a copy of a job may be read-only.
            self._store.set("stamp", {"stamp": self._stamp})

    def _corrections(self) -> dict[int, str]:
        """Return the machine's labels that a person has changed, where the data is itself an export."""
        rows = np.full(len(self.file), -1)
        rows[self.positions[self.positions >= 0]] = np.flatnonzero(self.positions >= 0)
        label = self.columns.label
        edits = edits_by_job(self.file, self._store, label, rows) or edits_without_job(self.file, label)
        return edits.cells if edits else {}

    def _check_embeddings(self) -> None:
        table = self._embeddings
        if table is not None and (not isinstance(table.source, ArraySource) or len(table) != len(self.file)):
            raise FewlabelError(
                f"--embeddings takes a .npy file with a row for each of the {len(self.file):,} rows of "
                f"{self.path.name}; {table.path.name} is a {table.path.suffix} file with {len(table):,}."
            )

    def _match_rows(self, n_rows: int) -> None:
        found = self.file.row_hashes(self.columns.identity)
        if self._vector_hashes is not None:  # So that sorting one file without the other is noticed.
            found = found ^ self._vector_hashes
        known = self._known.get("hashes", found)[:n_rows]
        seen = recall(self._store, "labels")
        self.positions = locate(known, found, _marks(seen, n_rows), _marks(self._cells, len(found)))
        self.positions = np.concatenate([self.positions, unclaimed(self.positions, len(found))])
        self._facts = {
            "columns": self.columns.identity,
            "hashes": found[self.positions],
            "encoding": self.file.encoding,
        }

    def _match_whole(self, n_rows: int) -> None:
        """Know a large audited data set by its bytes, since hashing its rows would load every column."""
        digest = self._known.get("digest")
        if self._stamp != self._store.get("stamp").get("stamp"):
            digest = _digest(self.path)
        if n_rows and digest != self._known["digest"]:
            raise FewlabelError(
                f"{self.path.name} has changed since its audit started, and a large Parquet data set must stay as it "
                "is. Restore it, or start another job with --job DIR."
            )
        self.positions = np.arange(len(self.file))
        self._facts = {"columns": self.columns.identity, "digest": digest}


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
