"""The commands that write results: export, report and fill."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewlabel.cli import flags
from fewlabel.cli.flags import Given
from fewlabel.cli.opening import check_output, check_report, introduce, on_job
from fewlabel.cli.words import counted, say
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.job import Job
    from fewlabel.loop.result import Result

_SOURCES = {"person": "by a person", "certified": "certified", "guess": "guessed", "none": "without a label"}


@click.command()
@flags.data_argument
@flags.table_option
@click.option("--answers-only", is_flag=True, help="Write people's answers, and no machine labels.")
@flags.job_option
@flags.job_flags()
def export(data: Path, output: Path, answers_only: bool, folder: Path | None, given: Given) -> None:
    """Write the data with a label on every row."""
    from fewlabel.job.output import write_answers
    from fewlabel.job.overwriting import overwriting

    def write(job: Job) -> Result:
        with overwriting(output, job.label_column, job):
            return job.export(output)

    def write_only_answers(job: Job) -> int:
        with overwriting(output, job.label_column, job):
            return write_answers(job, output)

    check_output(output, data)
    if answers_only:
        say(f"Wrote {counted(on_job(data, folder, given, write_only_answers)[1], 'answer')} to {output}.")
    else:
        job, result = on_job(data, folder, given, write)
        _say_written(result, output)
        if job.labeler.status().stage == "auditing":
            say("The rows that the audit may yet ask about get no guess, and so fewer rows may count as certified.")


@click.command()
@flags.data_argument
@flags.output_option("An .html file.", "report.html")
@flags.job_option
@flags.job_flags()
def report(data: Path, output: Path, folder: Path | None, given: Given) -> None:
    """Write a job's report, as one HTML file."""
    from fewlabel.job.overwriting import check_report_replaceable

    check_report(output, data)
    if not flags.output_was_named():
        check_report_replaceable(output)
    on_job(data, folder, given, lambda job: report_on(job, output, job.name))
    say(f"Wrote {output}.")


@click.command()
@flags.data_argument
@flags.table_option
@flags.cache_option
@flags.job_flags(*flags.AUDIT_FLAGS)
def fill(data: Path, output: Path, cache: Path | None, given: Given) -> None:
    """Complete a partly labeled file in one go; keeps no job."""
    from fewlabel.job.folders import passing_cache
    from fewlabel.job.job import Job
    from fewlabel.job.options import Options
    from fewlabel.job.overwriting import overwriting

    check_output(output, data)
    guard = overwriting(output, given.get("label_column", Options.label_column))
    with guard, passing_cache(cache, data.absolute(), given) as folder:
        job = Job.in_memory(data, given | {"max_error": None}, folder)
        if not job.labeler.answers and (job.result().source == "none").all():
            raise FewlabelError(
                f"{job.name} has no labels in a column {job.label_column!r} to learn from. "
                "Name the column with --label-column, or get some with `fewlabel label`."
            )
        introduce(job)
        _say_written(job.export(output), output)


def report_on(job: Job, path: Path, title: str, curves: Any = None) -> None:
    """Write the report of a job, and list it among the files that a later command may replace."""
    from fewlabel.job.written import note_written
    from fewlabel.report.html import write_job_report

    write_job_report(path, job, title, curves)
    note_written(path)


def _say_written(result: Result, output: Path) -> None:
    counts = Counter(result.source)
    parts = ", ".join(f"{counts[source]:,} {words}" for source, words in _SOURCES.items() if counts[source])
    say(f"Wrote {counted(len(result.source), 'row')} to {output}: {parts}.")
    if counts["person"] < len(result.source):
        say(str(result.certificate or "No label is certified."))
    if result.estimates:
        say(str(result.estimates))
