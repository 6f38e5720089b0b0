"""A job's truth on disk: one SQLite file that processes and threads may share."""

import os
import secrets
import sqlite3
import threading
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from fewlabel.errors import FewlabelError
from fewlabel.files.saving import Origins, replacing
from fewlabel.job.folders import make_folder
from fewlabel.job.packing import pack, pack_event, unpack, unpack_event
from fewlabel.loop.events import Event

FORMAT = 2
FILE_NAME = "job.sqlite"
_PATIENCE = 60  # seconds to wait for another process's write
_TABLES = {
    "events": "position INTEGER PRIMARY KEY, kind TEXT NOT NULL, fields TEXT NOT NULL, arrays BLOB",
    "facts": "name TEXT PRIMARY KEY, fields TEXT NOT NULL, arrays BLOB",
}


class OvertakenError(FewlabelError):
    """Another process started the job first, or was the first to take in a change to its data."""


class Store:
    """The log of events, and named facts about the job.

    A new store lives in memory until `keep` writes all of it at once, so a job is never half made. From
    then on, each write is on disk when its call returns.
    """

    def __init__(self) -> None:
        self.path: Path | None = None  #: The file, or None while the store is in memory.
        self._lock = threading.RLock()
        self._connect(":memory:")
        for table, columns in _TABLES.items():
            self._db.execute(f"CREATE TABLE {table} ({columns})")
        self._db.execute(f"PRAGMA user_version = {FORMAT}")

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
        if not version:
            raise FewlabelError(
                f"The job {path} is damaged: it is empty. Restore it from a backup, or delete it to start over."
            )
        if version < FORMAT:
            store._migrate()
        return store

    def keep(self, folder: Path, like: Origins = None) -> None:
        """Put a store that is still in memory on disk, no more readable than the data `like`."""
        if self.path is not None:
            return
        make_folder(folder, like)
        path, draft = folder / FILE_NAME, folder / f".{secrets.token_hex(6)}.sqlite"
        # The file gets its name only once it is whole, so an empty one is always a damaged job, never a new one.
        try:
            with replacing(draft, like):
                pass  # This gives the empty file its permissions.
            with self._guard(path), closing(sqlite3.connect(draft)) as copy:
                copy.execute("PRAGMA fullfsync = ON")
                self._db.backup(copy)
            _claim(draft, path)
        except FileExistsError:
            raise OvertakenError(f"Another process has just started the job in {folder}. Try again.") from None
        finally:
            draft.unlink(missing_ok=True)
        self._move_to(path)
        # SQLite syncs the folder with its first write, which makes the file's name last too.
        self.set("job", {"id": secrets.token_hex(8)})

    def read(self, start: int) -> list[Event]:
        """Return the events from the zero-based position `start` on."""
        rows = self._query("SELECT kind, fields, arrays FROM events WHERE position > ? ORDER BY position", start)
        with self.decoding("an event"):
            return [unpack_event(*row) for row in rows]

    def __len__(self) -> int:
        """Return the number of events."""
        return self._query("SELECT coalesce(max(position), 0) FROM events")[0][0]

    def __bool__(self) -> bool:
        return True

    def identity(self) -> str | None:
        """Return a random name that tells this job from one that is later started in its place."""
        return self.get("job").get("id")

    @contextmanager
    def decoding(self, what: str) -> Iterator[None]:
        """Turn a failure to make sense of stored content into a plain refusal."""
        try:
            yield
        except FewlabelError:
            raise
        except (LookupError, TypeError, ValueError, EOFError, RecursionError, zipfile.BadZipFile) as error:
            raise FewlabelError(
                f"The job {self.path} is damaged: {what} cannot be read ({error}). Restore it from a backup."
            ) from error

    def append(self, events: list[Event]) -> None:
        """Keep all of the events or none."""
        if rows := list(map(pack_event, events)):
            with self.transaction():
                self._db.executemany("INSERT INTO events (kind, fields, arrays) VALUES (?, ?, ?)", rows)

    def get(self, name: str, *required: str) -> dict[str, Any]:
        """Return the fields of a fact; none where it was never set. One without a `required` field is damaged."""
        found = self._query("SELECT fields, arrays FROM facts WHERE name = ?", name)
        with self.decoding(f"its entry {name!r}"):
            fields = unpack(*found[0]) if found else {}
            if found and (missing := set(required) - fields.keys()):
                raise KeyError(min(missing))
            return fields

    def names(self, prefix: str) -> list[str]:
        """Return the names of the facts that start with `prefix`, in alphabetical order."""
        return [name for (name,) in self._query("SELECT name FROM facts ORDER BY name") if name.startswith(prefix)]

    def delete(self, name: str) -> None:
        """Forget a fact."""
        with self.transaction():
            self._db.execute("DELETE FROM facts WHERE name = ?", (name,))

    def set(self, name: str, fields: dict[str, Any]) -> None:
        """Keep a fact, whose fields are JSON values or arrays."""
        row = (name, *pack(fields))
        # Looking first lets a job that has not changed be read from a read-only folder.
        if not self._query("SELECT 1 FROM facts WHERE name = ? AND fields = ? AND arrays IS ?", *row):
            with self.transaction():
                self._db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", row)

    def _migrate(self) -> None:
        """Bring the job up to the present format. One that cannot be written is migrated in memory, to be read."""
        from fewlabel.job.migration import migrate_from_1

        assert self.path is not None
        read_only = not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK))
        if read_only:
            on_disk, close = self._db, self._close
            self._connect(":memory:")
            with self._guard():
                on_disk.backup(self._db)
            close()
        with self.transaction(), self.decoding("its earlier format"):
            if self._query("PRAGMA user_version") == [(1,)]:  # Another process may have been quicker.
                migrate_from_1(self._db)
                self.set("job", {"id": self.identity() or secrets.token_hex(8)})
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
        if read_only:
            self._db.execute("PRAGMA query_only = ON")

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
            self._db.execute("PRAGMA fullfsync = ON")  # On macOS, a plain fsync leaves the data in the drive's cache.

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
    def transaction(self) -> Iterator[None]:
        """Keep other writers out of a block, whose writes are kept whole or not at all. Blocks may nest."""
        with self._guard():
            if not self._db.in_transaction:
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE")
                    yield
                return
            self._db.execute("SAVEPOINT nested")
            try:
                yield
            except BaseException:
                if self._db.in_transaction:  # A full disk ends the whole transaction by itself.
                    self._db.execute("ROLLBACK TO nested")
                raise
            finally:
                if self._db.in_transaction:
                    self._db.execute("RELEASE nested")


def _claim(draft: Path, path: Path) -> None:
    """Give a file a name that nothing has yet."""
    try:
        os.link(draft, path)
    except OSError:  # The name is taken, or the drive has no links.
        if path.exists():
            raise FileExistsError from None
        draft.rename(path)
