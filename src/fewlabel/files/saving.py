"""Save a file whole or not at all, and no more readable than what it was made from."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from fewlabel.errors import FewlabelError

#: The file or folder that something is made from, or several of them.
type Origins = str | Path | Iterable[str | Path] | None

_READ_BY_ALL = stat.S_IRGRP | stat.S_IROTH


@contextmanager
def replacing(path: str | Path, like: Origins = None) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once it is complete and on disk.

    Parameters
    ----------
    path : str or Path
        The file to write. If it exists, the new file has its permissions, less those that `like` rules out.
    like : path or iterable of paths, optional
        What the content is made from. The rule of `restrict` holds from the first byte on.

    Raises
    ------
    FewlabelError
        If the file cannot be written. Whatever was at `path` is then still there, and no draft is left.
    """
    target = Path(path).resolve()
    draft = target.with_name(f".fewlabel-{token_hex(6)}.tmp")
    try:
        mode = _mode_for(target, draft, as_paths(like))
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _change_mode(draft, mode)  # The umask may have taken permissions that the old file had.
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise FewlabelError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def restrict(path: str | Path, like: Origins) -> None:
    """Take all permissions on an existing file or folder from those who cannot read `like`.

    Unless everyone can read all of `like`, others lose their permissions. The group keeps its own only if it is the
    group that can read `like`. No permission is ever added. What this user may not change, such as a colleague's
    folder or a file on a drive without permissions, stays as it is.

    Parameters
    ----------
    path : str or Path
    like : path or iterable of paths
        What `path` is made from. A folder is as private as the most private file in it, and a path that does not
        exist counts as private.
    """
    status = Path(path).stat()
    _change_mode(Path(path), stat.S_IMODE(status.st_mode) & ~_ruled_out(status.st_gid, as_paths(like)))


def as_paths(like: Origins) -> list[Path]:
    """Return none, one or several paths as a list."""
    return [Path(like)] if isinstance(like, str | Path) else list(map(Path, like or ()))


def _mode_for(target: Path, draft: Path, origins: list[Path]) -> int:
    """Return the permissions for the new `target`, from an empty trial file that shows the umask and the group.

    The trial file is not used for the content: whoever has opened a file can still read it once it is private.
    """
    draft.touch(exist_ok=False)
    trial = draft.stat()
    draft.unlink()
    if not target.exists():
        return stat.S_IMODE(trial.st_mode) & ~_ruled_out(trial.st_gid, origins)
    return stat.S_IMODE(target.stat().st_mode) & ~_ruled_out(trial.st_gid, [*origins, target])


def _ruled_out(group: int, origins: list[Path]) -> int:
    """Return the permission bits that a file of this group must lack."""
    bits = 0
    for status in _statuses(origins):
        if status is not None and status.st_mode & _READ_BY_ALL == _READ_BY_ALL:
            continue
        if status is None or not status.st_mode & stat.S_IRGRP or status.st_gid != group:
            return stat.S_IRWXG | stat.S_IRWXO
        bits = stat.S_IRWXO
    return bits


def _statuses(origins: list[Path]) -> Iterator[os.stat_result | None]:
    """Yield the status of each origin, or None if it is gone, and of the data in those that are folders."""
    for origin in origins:
        yield origin.stat() if origin.exists() else None
        for parent, folders, files in os.walk(origin):
            folders[:] = [name for name in folders if is_data_name(name)]
            for name in filter(is_data_name, folders + files):
                with suppress(OSError):  # A broken link holds no data.
                    yield Path(parent, name).stat()


def is_data_name(name: str) -> bool:
    """Say whether a file or folder inside a folder of data can be part of the data, by its name."""
    return not (name.startswith(".") or name.endswith(".fewlabel") or name in ("__MACOSX", "_temporary"))


def _change_mode(path: Path, mode: int) -> None:
    if stat.S_IMODE(path.stat().st_mode) != mode:
        with suppress(OSError):
            path.chmod(mode)
