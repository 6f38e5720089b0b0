"""What commands do before their own work: open the job, and check the file that they will write."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewlabel.cli.flags import Given, said_yes
from fewlabel.cli.words import harmless, say, say_changes, say_columns, say_intake
from fewlabel.errors import CertificateCostError, FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.job import Job
    from fewlabel.loop.journal import IfCostly


def on_job[T](
    data: Path, folder: Path | None, given: Given, work: Callable[[Job], T], *, quiet: bool = False
) -> tuple[Job, T]:
    """Open the job and do `work`. A new job goes on disk only once that has succeeded."""
    from fewlabel.job.job import Job
    from fewlabel.job.store import OvertakenError

    job = Job.read(data, folder, given, insist=said_yes())
    if job.changes.doubt and not said_yes():
        _confirm(job.changes.doubt)
    certified = job.labeler.status().certified if job.changes else 0
    try:
        take_in = partial(job.take_in_changes, accept_changes=True)
        with_consent(take_in, f"Column {job.label_column!r} of {job.name} has changed. ")
    except OvertakenError:
        return on_job(data, folder, given, work, quiet=quiet)
    if not quiet:
        introduce(job)
    say_changes(job, certified, aside=quiet)
    outcome = work(job)
    try:
        job.keep()
    except OvertakenError:
        return on_job(data, folder, given, work, quiet=True)
    if job.is_new and not quiet:
        say(f"Started a job in {job.folder}.")
    return job, outcome


def with_consent[T](change: Callable[[IfCostly], T], cause: str = "", *, asked_for: bool = False) -> T:
    """Make a change that may cost the certificate, but say so first.

    At a terminal the user is asked. A script needs ``--yes``, unless that very cost is what its flag `asked_for`.
    """
    try:
        return change("warn" if said_yes() or (asked_for and not _at_terminal()) else "refuse")
    except CertificateCostError as error:
        _confirm(f"{cause}{error}")
    return change("confirmed")


def _confirm(warning: str) -> None:
    """Refuse to go on, unless the user is at a terminal and agrees."""
    if not (_at_terminal() and click.confirm(f"{harmless(warning)} Go ahead?", err=True)):
        raise FewlabelError(f"{warning} Nothing was changed. To go ahead, add --yes.") from None


def _at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def introduce(job: Job) -> None:
    """Tell how a new job took its data, or what a resumed one found in its label column."""
    if job.is_new or job.changes.added:
        say_columns(job)
    for name in job.overruled:
        flag = "--" + name.replace("_", "-")
        say(f"{flag} has been changed to {getattr(job.options, name)} since. To change it back, add --yes.")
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


def advance(job: Job) -> None:
    """Make the decisions that are due. An audit that starts now will be answered by people."""
    with job.labeler.reading() as state:
        due = state.needs_plan
    if due:
        job.labeler.expect_people()
        job.labeler.advance()


def advance_past_learning(job: Job, *, changed: bool) -> None:
    """Do what `advance` does, unless the job is still on the answers that it last planned to learn from.

    A fit would then do little but renew the forecast, and the next question takes one anyway. A command that has
    `changed` the settings or the classes has outdated that plan.
    """
    with job.labeler.reading() as state:
        plan = state.plans[-1] if state.plans else None
        is_learning = plan and plan.known and not plan.finishing and state.left and state.since_plan < plan.learn
    if changed or not is_learning:
        advance(job)
