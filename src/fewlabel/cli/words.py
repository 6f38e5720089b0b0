"""What the commands print. All of it is plain text, so a user's text is never markup."""

import logging
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from fewlabel.report.commands import as_flags, shell_line
from fewlabel.report.estimates import figures_of, largest_first

if TYPE_CHECKING:
    from fewlabel.audit.estimates import Estimates
    from fewlabel.job.intake import Intake
    from fewlabel.job.job import Job
    from fewlabel.loop.status import Status

# Control characters, and the marks that break a line or turn the direction of writing.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_MOST_LISTED = 12


def say(line: str = "") -> None:
    """Print one line, with anything that a terminal would obey spelled out."""
    print(harmless(line), flush=True)


def complain(message: str) -> None:
    """Print an error as one line."""
    print(f"Error: {harmless(message)}", file=sys.stderr)


class Warnings(logging.Handler):
    """Prints what the library logs, such as the names of bad image files, as harmlessly as all else."""

    def emit(self, record: logging.LogRecord) -> None:
        for line in self.format(record).split("\n"):
            print(harmless(line), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[object]) -> str:
    """Return the first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def rows_listed(rows: list[int]) -> str:
    """Return "row 7" or "rows 7, 8"."""
    return f"row{'s' * (len(rows) != 1)} {listed(rows)}"


def command(name: str, data: Path, folder: Path | None, *rest: object) -> str:
    """Return a command on this job that can be pasted into a shell."""
    return shell_line(["fewlabel", name, data, *rest, *(["--job", folder] if folder else [])])


def say_columns(job: Job) -> None:
    """Tell how the data was read, and how each column was taken."""
    columns, lines = job.data.columns, job.labeler.model.describe()
    say(f"{job.name}: {counted(len(job.data.file), 'row')}.")
    if lines:
        for line in lines:
            say(f"  {line}")
        if ignored := [name for name in columns.shown if name not in columns.features]:
            say(f"  {listed(ignored)}: ignored")
    if job.key:
        say(f"  {job.key}: the key, by which a row is known when it is edited")
    for name, role in columns.hidden.items():
        say(f"  {name}: {role}; not a feature, and never shown")
    for note in job.table.notes:
        say(f"  {note}")


def say_changes(job: Job, certified_before: int, *, aside: bool) -> None:
    """Tell how the data has changed. Said `aside`, it goes to standard error and leaves the output to a program."""
    lines = job.changes.sentences()
    if certified_before and (certified := job.labeler.status().certified) != certified_before:
        lines.append(f"That takes the job from {counted(certified_before, 'certified row')} to {certified:,}.")
    for line in lines:
        print(harmless(line), file=sys.stderr if aside else sys.stdout, flush=True)


def say_intake(intake: Intake, origin: str) -> None:
    """Tell what a file's labels added to the job."""
    receipt = intake.receipt
    counts = {"new answer": len(receipt.new), "correction": len(receipt.corrected), "skip": len(receipt.skipped)}
    counts["second look"] = len(receipt.looked_again)
    counts["confirmation"], known = intake.confirmed, receipt.known - intake.confirmed
    news = ", ".join(counted(count, noun) for noun, count in counts.items() if count) or "nothing new"
    say(f"Took {news} from {origin}" + (f"; the job had {known:,} already." if known else "."))
    if receipt.outdated:
        say(f"Kept the later corrections of these rows: {listed(receipt.outdated)}. To undo them, add --replace.")
    if receipt.collisions:
        rows = listed(collision.row for collision in receipt.collisions)
        say(f"Someone else had answered these rows differently, and their answers stand: {rows}.")
    if intake.respelled:
        say(f"Read {listed(f'{typed!r} as {name!r}' for typed, name in intake.respelled.items())}.")
    if intake.classes:
        say(f"New classes: {listed(map(repr, intake.classes))}.")


def say_status(status: Status) -> None:
    """Tell where a job stands."""
    counts = f"{status.answers:,} answered, " + (f"{status.skipped:,} skipped, " if status.skipped else "")
    unlabeled = f", {status.unlabeled:,} without a label" if status.unlabeled else ""
    looks = status.people.second_looks if status.people else 0
    of_which = f", of which second looks took {looks:,}" if looks else ""
    budget = "" if status.budget is None else f" The budget is {status.budget:,}{of_which}."
    counts += f"{status.certified:,} certified, {status.guesses:,} guessed{unlabeled}"
    removed = f" Not counted: {counted(status.removed, 'removed row')}." if status.removed else ""
    say(f"{counted(status.rows, 'row')}: {counts}.{budget}{removed}")
    say(status.message)
    if any(status.waiting_for in rows for rows in status.open_questions.values()):  # Else it is just the next to ask.
        say(f"The audit is waiting for row {status.waiting_for}: later answers count once it is answered or skipped.")
    if status.open_questions and not status.done:
        held = (f"{counted(len(rows), 'row')} with {who}" for who, rows in status.open_questions.items())
        say(f"Open questions: {listed(held)}.")
    if status.collisions:
        say(f"Answers differ, each given without seeing the other: {listed(status.collisions)}.")
        say("Settle these in the page's Review, or with `fewlabel answer --replace` and a file of rows and labels.")
    if status.to_check:
        say(f"Edited since they were answered: {rows_listed(status.to_check)}.")
        say("Look at these again in the page's Review, or with `fewlabel ask --to-check`.")
    if status.people:
        say(str(status.people))
    if status.certificate:
        say(str(status.certificate))
    for batch in status.batches if len(status.batches) > 1 else ():
        say(f"  {batch}")
    if status.estimates:
        say_estimates(status.estimates)
    if len(status.reliance) > 1:
        parts = (f"{name} ({share:.0%})" for name, share in status.reliance.items() if share >= 0.01)
        say(f"The labels rest on {listed(parts)}.")


def say_next(status: Status, data: Path, folder: Path | None) -> None:
    """Tell where a job stands, and the command that takes it on."""
    say_status(status)
    if not status.done:
        say(f"Next: {command('label', data, folder)}")
        say(f"  or: {command('ask', data, folder, '-o', 'todo.csv')}")
        return
    say(f"Next: {command('export', data, folder, '-o', 'labeled.csv')}")
    for step in status.next_steps:
        say(f"  or: {command('label', data, folder, *as_flags(step.changes))}")
        say(f"      {step}")


def say_estimates(estimates: Estimates) -> None:
    """Tell what the random rows show: the accuracy, and a line for each of the largest classes."""
    say(str(estimates))
    names = largest_first(estimates)
    lines = [["Class", "Share of all rows", "Precision", "Recall"]]
    lines += [[str(name), *figures_of(estimates, name)] for name in names[:_MOST_LISTED]]
    widths = [max(len(line[column]) for line in lines) for column in range(len(lines[0]))]
    for line in lines:
        say("  " + "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    if len(names) > _MOST_LISTED:
        say(f"  The report and --json have the other {len(names) - _MOST_LISTED:,} classes.")


def harmless(text: str) -> str:
    """Spell out what a terminal would obey."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
