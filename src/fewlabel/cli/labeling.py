"""The commands that put questions to a person: label, ask, answer and release."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewlabel.cli import flags
from fewlabel.cli.flags import Given
from fewlabel.cli.opening import advance_past_learning, check_output, on_job, with_consent
from fewlabel.cli.words import command, counted, listed, say, say_intake, say_next, say_status
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.intake import Intake
    from fewlabel.job.job import Job


@click.command()
@flags.data_argument
@flags.port_option
@flags.no_browser_option
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="0.0.0.0 lets in other machines with the link.")
@click.option("--label-studio", metavar="URL", help="Ask there instead. Set LABEL_STUDIO_API_KEY.")
@flags.job_option
@flags.job_flags()
def label(
    data: Path,
    port: int | None,
    no_browser: bool,
    host: str,
    label_studio: str | None,
    folder: Path | None,
    given: Given,
) -> None:
    """Start or resume a job in the browser."""
    job, _ = on_job(data, folder, given, lambda job: None)
    if label_studio is None:
        from fewlabel.web.server import serve

        job.drop_features()  # Only the model's own process needs them.
        serve(job, host=host, port=port, open_browser=not no_browser)
    else:
        from fewlabel.label_studio import run

        run(job, label_studio)
    say_next(job.labeler.status(), data, folder)


@click.command()
@flags.data_argument
@click.option("-n", "--count", type=click.IntRange(1), default=20, show_default=True, metavar="N", help="How many.")
@flags.output_option("A .csv or .xlsx file.", "todo.csv")
@click.option("--others", is_flag=True, help="Leave the rows of an earlier file of this name with whoever has it.")
@click.option("--to-check", is_flag=True, help="Instead, ask again about all rows that were edited after their answer.")
@flags.job_option
@flags.job_flags()
def ask(data: Path, count: int, output: Path, others: bool, to_check: bool, folder: Path | None, given: Given) -> None:
    """Write the next questions to a to-do file."""
    from fewlabel.job.overwriting import overwriting
    from fewlabel.job.todo import ask_in_file, write_rows_to_check

    def write(job: Job) -> int:
        with overwriting(output, job.label_column, job, named=flags.output_was_named()):
            return len(write_rows_to_check(job, output) if to_check else ask_in_file(job, output, count, others=others))

    check_output(output, data)
    job, written = on_job(data, folder, given, write)
    status = job.labeler.status()
    if written:
        purpose = " about edited rows" if to_check else " for the audit" if status.stage == "auditing" else ""
        say(f"Wrote {counted(written, 'question')}{purpose} to {output}.")
        say(f"Fill in its column {job.label_column!r}, or put an x under 'skip' where you cannot tell.")
        if status.second_look and status.answers:
            say("A row may come a second time. Answer it afresh, without looking up the first answer.")
        say(f"Next: {command('answer', data, folder, output)}")
    elif to_check:
        say(f"No answered row has been edited since, so {output} has no rows.")
    elif not status.done:
        say(f"Others have all the questions that can be asked now, so {output} has no rows.")
        say_status(status)
        say(f"Wait for their answers, or take the rows back: {command('release', data, folder)}")
    else:
        say(f"No questions are left, so {output} has no rows.")
        say_next(status, data, folder)


@click.command()
@flags.data_argument
@click.argument("todo", type=flags.PATH)
@click.option("--replace", is_flag=True, help="Let the file's labels replace any others that their rows have.")
@click.option("--todo-delimiter", metavar="MARK", help="As --delimiter, for TODO.")
@click.option("--todo-encoding", metavar="NAME", help="As --encoding, for TODO.")
@click.option("--todo-sheet", metavar="NAME", help="As --sheet, for TODO.")
@click.option("--todo-header-row", type=click.IntRange(1), metavar="N", help="As --header-row, for TODO.")
@flags.job_option
@flags.job_flags()
def answer(data: Path, todo: Path, replace: bool, folder: Path | None, given: Given, **reading: Any) -> None:
    """Take the answers in a to-do file.

    TODO may also be an export in which labels were corrected, or Label Studio's JSON export.
    """
    from fewlabel.files.options import ReadOptions
    from fewlabel.job.exports import answers_in_file
    from fewlabel.job.todo import read_answer_table

    def with_todo_flags(advice: str) -> str:
        """The reader's advice names the flags that are for DATA."""
        return re.sub(r"--(?=delimiter|encoding|sheet|header-row)", "--todo-", advice)

    def take(job: Job) -> Intake:
        if todo.suffix.lower() == ".json":
            from fewlabel.label_studio import take_export

            return with_consent(lambda if_costly: take_export(job, todo, if_costly, replace=replace))
        try:
            options = ReadOptions(**{name.removeprefix("todo_"): value for name, value in reading.items()})
            file = answers_in_file(job, table := read_answer_table(job, todo, options))
        except FewlabelError as error:
            raise FewlabelError(with_todo_flags(str(error))) from None
        for note in table.notes:
            say(with_todo_flags(note))
        return with_consent(lambda if_costly: job.take_file(file, if_costly, replace=replace))

    if not todo.is_file():
        raise FewlabelError(f"There is no file {todo}.")
    job, intake = on_job(data, folder, given, take)
    say_intake(intake, str(todo))
    # `status` reads only the log, so the decisions that are due go into it now.
    advance_past_learning(job, changed=bool(given))
    say_next(job.labeler.status(), data, folder)


@click.command()
@flags.data_argument
@click.argument("holder", required=False)
@flags.job_option
@flags.job_flags()
def release(data: Path, holder: str | None, folder: Path | None, given: Given) -> None:
    """Take open questions back, so that others get them.

    HOLDER is a to-do file or a person, as `status` names them. By default, all open questions come back.
    """

    def take_back(job: Job) -> list[int]:
        held = job.labeler.status().open_questions
        chosen = [
            who for who in held if holder in (None, who, who.rpartition(" (")[0]) or Path(holder or "").name == who
        ]
        if holder and not chosen:
            raise FewlabelError(f"{holder!r} has no open questions. They are with {listed(held) or 'no one'}.")
        return job.labeler.release([row for who in chosen for row in held[who]])

    job, rows = on_job(data, folder, given, take_back)
    say(f"Took back {counted(len(rows), 'question')}. An answer that still comes in is not lost.")
    say_next(job.labeler.status(), data, folder)
