"""The secret in the page's link, kept so that tabs and bookmarks outlast a restart."""

import getpass
import os
import re
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_TOKEN = re.compile(rb"[\w-]{32}")


def new_token() -> str:
    """Return a secret that can stand in a link."""
    return secrets.token_urlsafe(24)


def job_token(folder: Path) -> str:
    """Return this account's token for a job, and make one if there is none.

    Parameters
    ----------
    folder
        The job's folder, where the token is kept in a file that only this account can read.

    Returns
    -------
    str
        The token. Where the folder cannot hold such a file, it is a new one on each call.
    """
    path = folder / f"page-token-{getpass.getuser() if sys.platform == 'win32' else os.geteuid()}"
    with suppress(OSError):
        # In a shared folder, another account may have read the file, or put it there.
        if _is_private(path.lstat()) and _TOKEN.fullmatch(kept := path.read_bytes()):
            return kept.decode()
    token = new_token()
    with suppress(OSError):
        _write_privately(path, token)
    return token


def _is_private(status: os.stat_result) -> bool:
    # Windows has no modes: there, a file has the access list of its folder.
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)


def _write_privately(path: Path, token: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".page-token-")  # made with mode 0600
    try:
        with os.fdopen(descriptor, "w") as file:
            if not _is_private(os.fstat(descriptor)):  # Some drives ignore modes.
                return
            file.write(token)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
