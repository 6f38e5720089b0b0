"""A user's own list of the files that fewlabel wrote for them, by which a later command tells if one was changed.

It lies in the user's state folder, since `fill` keeps no job and two jobs may write to one path. Losing it loses
nothing: a file that is not on the list is read to find out what it holds.
"""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.files.saving import replacing
from fewlabel.job.packing import pack, unpack

_MOST_FILES = 200


@dataclass(frozen=True)
class Written:
    """What is known of a path that fewlabel has written to."""

    untouched: bool  #: Whether the file still has the bytes that were written.
    details: dict[str, Any]  #: What `note_written` was given.


def note_written(path: Path, details: dict[str, Any] | None = None) -> None:
    """Put a file that has just been written on the list, with details that are JSON values or arrays."""
    with suppress(OSError, RuntimeError, FewlabelError):  # A user may have no home, or a read-only one.
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        text, arrays = pack({"digest": _digest(path), **(details or {})})
        with replacing(_entry(path), like=path) as file:
            file.write(text.encode() + b"\n" + (arrays or b""))
        for old in _entries()[_MOST_FILES:]:
            old.unlink()


def last_written(path: Path) -> Written | None:
    """Return what was last written to this path, or None if the list does not have it."""
    with suppress(OSError, RuntimeError):
        if details := _read(_entry(path)):
            return Written(details.pop("digest", None) == _digest(path), details)
    return None


def written_with(**wanted: Any) -> Iterator[dict[str, Any]]:
    """Yield the details of the listed files that have these JSON values among theirs, latest first."""
    with suppress(OSError, RuntimeError):
        for entry in _entries():
            with suppress(ValueError), entry.open("rb") as file:
                if wanted.items() <= json.loads(file.readline()).items() and (details := _read(entry)):
                    yield details


def _folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "fewlabel" / "written"


def _entry(path: Path) -> Path:
    return _folder() / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]


def _entries() -> list[Path]:
    return sorted(_folder().glob("[0-9a-f]*"), key=lambda entry: entry.stat().st_mtime_ns, reverse=True)


def _read(entry: Path) -> dict[str, Any] | None:
    text, _, arrays = entry.read_bytes().partition(b"\n")
    try:
        return unpack(text.decode(), arrays or None)
    except ValueError, EOFError, zipfile.BadZipFile:
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
