"""What commands do before their own work: open the job, and check the file that they will write."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from fewlabel.cli.flags import Given, said_yes
from fewlabel.cli.words import counted, say, say_columns, say_intake
from fewlabel.errors import CertificateCostError, FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.job import Job
    from fewlabel.loop.journal import IfCostly

T = TypeVar("T")


def on_job(
    data: Path, folder: Path | None, given: Given, work: Callable[["Job"], T], *, quiet: bool = False
) -> tuple["Job", T]:
    """Open the job and do `work`. A new job goes on disk only once that has succeeded."""
    from fewlabel.job.job import Job
    from fewlabel.job.store import JobExistsError

    job = Job.read(data, folder, given, insist=said_yes())
    with_consent(job.take_in_changes, f"Column {job.label_column!r} of {job.name} has changed. ")
    if not quiet:
        introduce(job)
    outcome = work(job)
    try:
        job.keep()
    except JobExistsError:
        return on_job(data, folder, given, work, quiet=True)
    if job.is_new and not quiet:
        say(f"Started a job in {job.folder}.")
    return job, outcome


def with_consent(change: Callable[["IfCostly"], T], cause: str = "", *, asked_for: bool = False) -> T:
    """Make a change that may cost the certificate, but say so first.

    At a terminal the user is asked. A script needs ``--yes``, unless that very cost is what its flag `asked_for`.
    """
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    try:
        return change("warn" if said_yes() or (asked_for and not at_terminal) else "refuse")
    except CertificateCostError as error:
        if at_terminal and click.confirm(f"{cause}{error} Go ahead?", err=True):
            return change("confirmed")
        raise FewlabelError(f"{cause}{error} Nothing was changed. To go ahead, add --yes.") from None


def introduce(job: "Job") -> None:
    """Tell how a new job took its data, or what a resumed one found changed in it."""
    if job.is_new or job.appended:
        say_columns(job)
    for name in job.overruled:
        flag = "--" + name.replace("_", "-")
        say(f"{flag} has been changed to {getattr(job.options, name)} since. To change it back, add --yes.")
    if job.appended:
        say(f"{counted(job.appended, 'new row')} joined the job. No earlier certificate covers them.")
    if (receipt := job.intake.receipt).changes or receipt.outdated or receipt.collisions:
        say_intake(job.intake, f"column {job.label_column!r}")


def check_not_input(output: Path, *inputs: Path) -> None:
    """Refuse to write over, or into, what the command reads."""
    for path in inputs:
        if path.exists() and output.exists() and output.samefile(path):
            raise FewlabelError(f"{output} is the data itself, which fewlabel never changes. Name another file.")
        if path.resolve() in output.resolve().parents and output.suffix.lower() == ".parquet":
            raise FewlabelError(f"{output} would become part of the data in {path}. Name a file outside it.")


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse a table that cannot be written, ahead of the slow work."""
    from fewlabel.files.writing import check_destination

    check_not_input(check_destination(output), *inputs)


def check_report(output: Path, data: Path) -> None:
    """Refuse a report that cannot be written, ahead of the slow work."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise FewlabelError(f"Cannot write {output.name}: end a report's name in .html.")
    if not output.parent.is_dir():
        raise FewlabelError(f"Cannot write {output.name}: there is no folder {output.parent}.")
    check_not_input(output, data)
