"""How to take a job's next step, on the command line or in Python."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewlabel.job.job import Job


def as_flags(changes: Mapping[str, Any]) -> list[str]:
    """Return the flags that change a job's limits as `Labeler.configure` would."""
    words = []
    for name, value in changes.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else ["none" if value is None else str(value)])]
    return words


def label_command(job: Job) -> list[str]:
    """Return the command that opens a job from the data's folder. A report gets passed on, so it has no full path."""
    from fewlabel.job.folders import job_folder

    command = ["fewlabel", "label", job.name]
    if job.folder == job_folder(job.path):
        return command
    return [*command, "--job", os.path.relpath(job.folder, job.path.absolute().parent)]


def shell_line(parts: Sequence[object]) -> str:
    """Return a command as it can be pasted into a shell."""
    words = list(map(str, parts))
    if sys.platform == "win32":  # cmd.exe knows only double quotes, which no path on Windows can hold.
        return " ".join(word if re.fullmatch(r"[\w\\/.:+-]+", word) else f'"{word}"' for word in words)
    return shlex.join(words)


def how_to_take(changes: Mapping[str, Any], command: Sequence[str]) -> str:
    """Return the `command` with these changes or, if it is empty, the call in Python."""
    if command:
        return shell_line([*command, *as_flags(changes)])
    return f"labeler.configure({', '.join(f'{name}={value!r}' for name, value in changes.items())})"
