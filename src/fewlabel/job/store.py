"""A job's truth on disk: one SQLite file that processes and threads may share."""

import dataclasses
import io
import json
import sqlite3
import threading
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.loop.events import Event

FORMAT = 1
FILE_NAME = "job.sqlite"
_PATIENCE = 60  # seconds to wait for another process's write
_KINDS = {kind.__name__: kind for kind in get_args(Event)}
_TABLES = {
    "events": "position INTEGER PRIMARY KEY, kind TEXT NOT NULL, fields TEXT NOT NULL, arrays BLOB",
    "facts": "name TEXT PRIMARY KEY, fields TEXT NOT NULL, arrays BLOB",
    "questions": "row INTEGER PRIMARY KEY",
}


class JobExistsError(FewlabelError):
    """Another process started the job first."""


class Store:
    """The log of events, named facts about the job, and the rows handed out.

    A new store lives in memory until `keep` writes all of it in one transaction, so a job is never half made. From
    then on, each write is on disk when its call returns.
    """

    def __init__(self) -> None:
        self.path: Path | None = None  #: The file, or None while the store is in memory.
        self._lock = threading.RLock()
        self._connect(":memory:")
        self._create_tables("main")

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """Open the job in `folder`, or return None where there is none."""
        path = folder / FILE_NAME
        if not path.exists():
            return None
        store = cls()
        store._move_to(path)
        [(version,)] = store._query("PRAGMA user_version")
        if version > FORMAT:
            raise FewlabelError(
                f"The job in {folder} has format {version}, and this fewlabel reads up to {FORMAT}: upgrade fewlabel."
            )
        return store if version else None  # 0: its first transaction never finished

    def keep(self, folder: Path) -> None:
        """Put a store that is still in memory on disk."""
        if self.path is not None:
            return
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / FILE_NAME
        with self._guard(path):
            self._db.execute("ATTACH ? AS disk", (str(path.absolute()),))
            self._db.execute("PRAGMA disk.synchronous = EXTRA")
            try:
                with self._transaction(path):
                    if self._db.execute("PRAGMA disk.user_version").fetchone()[0]:
                        raise JobExistsError(f"Another process has just started the job in {folder}. Try again.")
                    self._create_tables("disk")
                    for table in _TABLES:
                        self._db.execute(f"INSERT INTO disk.{table} SELECT * FROM main.{table}")
            finally:
                self._db.execute("DETACH disk")
            self._move_to(path)

    def read(self, start: int) -> list[Event]:
        """Return the events from the zero-based position `start` on."""
        rows = self._query("SELECT kind, fields, arrays FROM events WHERE position > ? ORDER BY position", start)
        try:
            return [_KINDS[kind](**_unpack(fields, arrays)) for kind, fields, arrays in rows]
        except (KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise FewlabelError(f"The job {self.path} is damaged: an event cannot be read ({error}).") from error

    def append(self, events: list[Event], *, seen: int | None = None) -> bool:
        """Keep all of the events or none, and say which. See `fewlabel.loop.events.Log`."""
        rows = [(type(event).__name__, *_pack(_fields_of(event))) for event in events]
        decided = "SELECT 1 FROM events WHERE position > ? AND kind NOT IN ('Answered', 'Retracted') LIMIT 1"
        with self._transaction():
            if seen is not None and self._query(decided, seen):
                return False
            self._db.executemany("INSERT INTO events (kind, fields, arrays) VALUES (?, ?, ?)", rows)
        return True

    def get(self, name: str) -> dict[str, Any]:
        """Return the fields of a fact; none where it was never set."""
        found = self._query("SELECT fields, arrays FROM facts WHERE name = ?", name)
        return _unpack(*found[0]) if found else {}

    def set(self, name: str, fields: dict[str, Any]) -> None:
        """Keep a fact, whose fields are JSON values or arrays."""
        row = (name, *_pack(fields))
        # Looking first lets a job that has not changed be read from a read-only folder.
        if not self._query("SELECT 1 FROM facts WHERE name = ? AND fields = ? AND arrays IS ?", *row):
            with self._transaction():
                self._db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", row)

    def hand_out(self, rows: Iterable[int]) -> None:
        """Note that a person has been asked about the rows."""
        with self._transaction():
            self._db.executemany("INSERT OR IGNORE INTO questions VALUES (?)", ((int(row),) for row in rows))

    def handed_out(self) -> list[int]:
        """Return every row that a person has been asked about."""
        return [row for (row,) in self._query("SELECT row FROM questions ORDER BY row")]

    def _connect(self, target: Path | str) -> None:
        self._db = sqlite3.connect(target, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)
        self._close = weakref.finalize(self, self._db.close)

    def _move_to(self, path: Path) -> None:
        with self._guard(path):
            self._close()
            self._connect(path.absolute())
            self.path = path
            # A rollback journal, unlike a write-ahead log, works on network drives and leaves one file to copy.
            self._db.execute("PRAGMA synchronous = EXTRA")

    def _create_tables(self, schema: str) -> None:
        for table, columns in _TABLES.items():
            self._db.execute(f"CREATE TABLE {schema}.{table} ({columns})")
        self._db.execute(f"PRAGMA {schema}.user_version = {FORMAT}")

    def _query(self, sql: str, *values: Any) -> list[Any]:
        with self._guard():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def _guard(self, path: Path | None = None) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise FewlabelError(f"Cannot use the job {path or self.path}: {error}.") from error

    @contextmanager
    def _transaction(self, path: Path | None = None) -> Iterator[None]:
        with self._guard(path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield


def _fields_of(event: Event) -> dict[str, Any]:
    fields = {field.name: getattr(event, field.name) for field in dataclasses.fields(event)}
    for value in fields.values():
        if isinstance(value, tuple):  # JSON would hand it back as a list
            _plain(value)
    return fields


def _plain(value: Any) -> Any:
    if isinstance(value, np.bool_ | np.number):
        return value.item()
    raise FewlabelError(f"A stored job takes text, numbers and booleans as classes, not {value!r}.")


def _pack(fields: dict[str, Any]) -> tuple[str, bytes | None]:
    """Return the plain fields as JSON, and the arrays as an ``.npz`` file."""
    arrays: dict[str, Any] = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    text = json.dumps({name: value for name, value in fields.items() if name not in arrays}, default=_plain)
    if not arrays:
        return text, None
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return text, buffer.getvalue()


def _unpack(text: str, blob: bytes | None) -> dict[str, Any]:
    fields = json.loads(text)
    if blob is not None:
        with np.load(io.BytesIO(blob), allow_pickle=False) as arrays:
            fields.update(arrays)
    return fields
