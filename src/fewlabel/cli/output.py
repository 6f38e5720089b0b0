"""The commands that write results: export, report, predict and fill."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fewlabel.cli.flags import AUDIT_FLAGS, Cache, DataPath, Given, JobFolder, with_job_flags
from fewlabel.cli.opening import check_output, check_report, introduce, on_job
from fewlabel.cli.words import counted, say
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.job import Job
    from fewlabel.loop.result import Result

Output = Annotated[Path, Option("-o", "--output", metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet or .jsonl file.")]
_SOURCES = {"person": "by a person", "certified": "certified", "guess": "guessed", "none": "without a label"}


@with_job_flags()
def export(
    data: DataPath,
    given: Given,
    output: Output,
    answers_only: Annotated[bool, Option("--answers-only", help="No machine labels. Works on edited data.")] = False,
    folder: JobFolder = None,
) -> None:
    """Write the data with a label on every row."""
    from fewlabel.job.place import job_folder
    from fewlabel.job.rescue import export_answers
    from fewlabel.job.todo import check_no_answers_in

    def write(job: "Job") -> "Result":
        check_no_answers_in(output, job, surely=False)
        return job.export(output)

    check_output(output, data)
    if answers_only:
        check_no_answers_in(output, None, surely=False)
        written, lost = export_answers(data, job_folder(data, folder), given, output)
        say(f"Wrote {counted(written, 'answer')} to {output}.")
        if lost:
            say(f"Left out {counted(lost, 'answer')} to rows that were edited or removed.")
    else:
        _say_written(on_job(data, folder, given, write)[1], output)


@with_job_flags()
def report(
    data: DataPath,
    given: Given,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="An .html file.")] = Path("report.html"),
    folder: JobFolder = None,
) -> None:
    """Write a job's report, as one HTML file."""
    check_report(output, data)
    on_job(data, folder, given, lambda job: report_on(job, output, job.name))
    say(f"Wrote {output}.")


@with_job_flags()
def predict(
    data: DataPath,
    new: Annotated[Path, Argument(metavar="NEW", help="Rows with the same columns as DATA.")],
    given: Given,
    output: Output,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")] = None,
    folder: JobFolder = None,
) -> None:
    """Label later rows with a job's model."""
    from fewlabel.job.predicting import predict_file
    from fewlabel.job.todo import check_no_answers_in

    def write(job: "Job") -> int:
        check_no_answers_in(output, job, surely=False)
        return predict_file(job, new, output, scheduler=scheduler)

    check_output(output, data, new)
    if not new.exists():
        raise FewlabelError(f"There is no file or folder {new}.")
    say(f"Wrote {counted(on_job(data, folder, given, write)[1], 'row')} to {output}.")
    say("These labels are guesses, which no certificate covers. `fewlabel audit` can certify them.")


@with_job_flags(*AUDIT_FLAGS)
def fill(data: DataPath, given: Given, output: Output, cache: Cache = None) -> None:
    """Complete a partly labeled file in one go; keeps no job."""
    from fewlabel.job.job import Job
    from fewlabel.job.todo import check_no_answers_in

    check_output(output, data)
    check_no_answers_in(output, None, surely=False)
    job = Job(data, given | {"max_error": None}, folder=cache)
    if not job.labeler.answers and (job.result().source == "none").all():
        raise FewlabelError(
            f"{job.name} has no labels in a column {job.label_column!r} to learn from. "
            "Name the column with --label-column, or get some with `fewlabel label`."
        )
    introduce(job)
    _say_written(job.export(output), output)


def report_on(job: "Job", path: Path, title: str, curves: Any = None) -> None:
    """Write the report of a job, which gives no open question's guess away."""
    from fewlabel.report.html import write_report

    def describe(row: int) -> str:
        cells = job.record(row)
        return "; ".join(cell if len(cells) == 1 else f"{name}: {cell}" for name, cell in cells.items())

    write_report(path, job.labeler, title=title, describe_row=describe, withhold=job.open_rows(), curves=curves)


def _say_written(result: "Result", output: Path) -> None:
    counts = Counter(result.source)
    parts = ", ".join(f"{counts[source]:,} {words}" for source, words in _SOURCES.items() if counts[source])
    say(f"Wrote {counted(len(result.source), 'row')} to {output}: {parts}.")
    say(str(result.certificate or "No label is certified."))
