"""Where a job is kept, and whether its data has changed. Nothing here reads the data, so `status` can be quick."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.files.saving import Origins, restrict

SUFFIX = ".fewlabel"
#: Stands for the origin of data that comes from no file. What is made from it is private to its owner.
NO_FILE = Path(os.devnull, "no file")
_OURS = ("job.sqlite", "cache", "page-token")


def job_folder(data: Path, folder: Path | None = None) -> Path:
    """Return `folder`, or by default ``x.csv.fewlabel`` for ``x.csv``."""
    if folder is None:
        named = data.resolve() if data.name in ("", "..") else data
        if named.suffix == SUFFIX and named.is_file():
            raise FewlabelError(f"{data} is a saved model, which only `fewlabel predict` takes. Name the data instead.")
        if named.suffix == SUFFIX:
            raise FewlabelError(f"{data} is a job's folder. Name the data instead: {named.with_suffix('')}.")
        folder = named.parent / (named.name + SUFFIX)
    if not (nearest := _nearest_existing(folder)).is_dir():
        raise FewlabelError(f"{nearest} is a file, and a job needs a folder. Name another with --job.")
    return folder


def check_writable(folder: Path) -> None:
    """Refuse a place where no job can be started, ahead of the slow work that starts one."""
    if not os.access(nearest := _nearest_existing(folder), os.W_OK):
        raise FewlabelError(f"Cannot start a job in {nearest.absolute()}, which is read-only. Give --job DIR.")


def make_folder(folder: Path, like: Origins) -> None:
    """Make a job's folder if there is none, no more readable than the data `like`."""
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        restrict(folder, like)


def holds_only_a_job(folder: Path) -> bool:
    """Say whether a folder is the job's alone, and not one of the user's that `--job` happens to name."""
    return folder.suffix == SUFFIX or all(entry.name.startswith(_OURS) for entry in folder.iterdir())


def drop_graphs(folder: Path) -> None:
    """Delete a job's cached graphs. Each is of one set of rows, so after a change they would only fill the disk."""
    shutil.rmtree(folder / "cache" / "graph", ignore_errors=True)


@contextmanager
def passing_cache(chosen: Path | None, *key: object) -> Iterator[Path | None]:
    """Yield the `chosen` folder, else one for work that keeps no job. That one outlasts only an interrupted run."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fewlabel"
    if chosen is not None or not os.access(_nearest_existing(home), os.W_OK):
        yield chosen
        return
    folder = home / hashlib.sha256(ascii(key).encode()).hexdigest()[:16]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield folder
    except Exception:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _nearest_existing(path: Path) -> Path:
    return next(part for part in (path, *path.parents) if part.exists())


def files_of(data: Path) -> list[Path]:
    """Return the file itself, or all that lies in the folder."""
    if not data.is_dir():
        return [data]
    found: list[Path] = []
    for parent, folders, names in os.walk(data):
        folders[:] = [name for name in folders if not name.endswith(SUFFIX)]
        found += (Path(parent, name) for name in names)
    return sorted(found)


def stamp(data: Path) -> list[int]:
    """Return figures that change when the file, or any file in the folder, is saved."""
    facts = [file.lstat() if data.is_dir() else file.stat() for file in files_of(data)]
    return [len(facts), sum(fact.st_size for fact in facts), sum(fact.st_mtime_ns + fact.st_ctime_ns for fact in facts)]
