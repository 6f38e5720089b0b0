"""The commands that put questions to a person: label, ask and answer."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fewlabel.cli.flags import DataPath, Given, JobFolder, with_job_flags
from fewlabel.cli.opening import check_output, on_job
from fewlabel.cli.words import command, counted, say, say_intake, say_next
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.intake import Intake
    from fewlabel.job.job import Job

Port = Annotated[int | None, Option(min=0, max=65535, metavar="N", help="The page's port. [default: a free one]")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Print the page's address, and open no browser.")]


@with_job_flags()
def label(
    data: DataPath,
    given: Given,
    port: Port = None,
    no_browser: NoBrowser = False,
    host: Annotated[str, Option(metavar="ADDRESS", help="Beyond loopback, the page needs a token.")] = "127.0.0.1",
    label_studio: Annotated[str | None, Option(metavar="URL", help="Ask in this Label Studio instead.")] = None,
    folder: JobFolder = None,
) -> None:
    """Start or resume a job in the browser."""
    job, _ = on_job(data, folder, given, lambda job: None)
    if label_studio is None:
        from fewlabel.web.server import serve

        serve(job, host=host, port=port, open_browser=not no_browser)
    else:
        from fewlabel.label_studio import run

        run(job, label_studio)
    say_next(job.labeler.status(), data, folder)


@with_job_flags()
def ask(
    data: DataPath,
    given: Given,
    count: Annotated[int, Option("-n", "--count", min=1, metavar="N", help="The most rows to ask about.")] = 20,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The to-do file.")] = Path("todo.csv"),
    others: Annotated[bool, Option("--others", help="Leave out the rows that someone is still answering.")] = False,
    folder: JobFolder = None,
) -> None:
    """Write the next questions to a to-do file."""
    from fewlabel.job.todo import check_no_answers_in, write_todo

    def write(job: "Job") -> int:
        check_no_answers_in(output, job, surely=True)
        rows = job.labeler.ask(count, exclude=job.open_rows() if others else ())
        write_todo(job, rows, output)
        return len(rows)

    check_output(output, data)
    job, written = on_job(data, folder, given, write)
    status = job.labeler.status()
    if written:
        purpose = "for the audit" if status.stage == "auditing" else "to learn from"
        say(f"Wrote {counted(written, 'question')} {purpose} to {output}.")
        say(f"Fill in its column {job.label_column!r}, or put an x under 'skip' where you cannot tell.")
        say(f"Next: {command('answer', data, folder, output)}")
    else:
        say(f"No questions are left, so {output} has no rows.")
        say_next(status, data, folder)


@with_job_flags()
def answer(
    data: DataPath,
    todo: Annotated[Path, Argument(metavar="TODO", help="A filled-in to-do file, or Label Studio's JSON export.")],
    given: Given,
    folder: JobFolder = None,
    todo_delimiter: Annotated[str | None, Option(metavar="MARK", help="As --delimiter, for TODO.")] = None,
    todo_encoding: Annotated[str | None, Option(metavar="NAME", help="As --encoding, for TODO.")] = None,
    todo_sheet: Annotated[str | None, Option(metavar="NAME", help="As --sheet, for TODO.")] = None,
    todo_header_row: Annotated[int | None, Option(min=1, metavar="N", help="As --header-row, for TODO.")] = None,
) -> None:
    """Take the answers in a to-do file."""
    from fewlabel.files.options import ReadOptions
    from fewlabel.job.todo import read_todo

    def take(job: "Job") -> "Intake":
        try:
            cells, skips = read_todo(job, todo, ReadOptions(todo_delimiter, todo_encoding, todo_sheet, todo_header_row))
        except FewlabelError as error:  # The reader's advice names the flags that are for DATA.
            raise FewlabelError(re.sub(r"--(?=delimiter|encoding|sheet|header-row)", "--todo-", str(error))) from None
        return job.answer_file(todo, cells, skips)

    if not todo.is_file():
        raise FewlabelError(f"There is no file {todo}.")
    job, intake = on_job(data, folder, given, take)
    say_intake(intake, str(todo))
    job.labeler.advance()  # `status` reads only the log, so the decisions that are due go into it now.
    say_next(job.labeler.status(), data, folder)
