"""The commands that try fewlabel out: demo and simulate."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fewlabel.cli.flags import AsJson, Cache, DataPath, Given, with_job_flags
from fewlabel.cli.labeling import NoBrowser, Port
from fewlabel.cli.opening import check_report, introduce
from fewlabel.cli.output import report_on
from fewlabel.cli.words import say, say_status

if TYPE_CHECKING:
    from fewlabel.job.simulation import Simulation


def demo(
    browser: Annotated[bool, Option("--browser", help="Answer the questions yourself, on the page.")] = False,
    port: Port = None,
    no_browser: NoBrowser = False,
) -> None:
    """Run the whole loop on handwritten digits, offline."""
    from fewlabel.job.demo import digits_job, simulate_digits

    with TemporaryDirectory(prefix="fewlabel-demo-", ignore_cleanup_errors=True) as folder:
        if browser:
            from fewlabel.web.server import serve

            say("Label scikit-learn's handwritten digits. This job is deleted when you stop it.")
            serve(digits_job(Path(folder)), port=port, open_browser=not no_browser)
            return
        say("A simulated job on scikit-learn's handwritten digits: their known labels stand in for a person.")
        say("fewlabel asks about the rows that teach most, audits its own labels on random rows, and certifies.")
        say()
        _say_outcome(simulate_digits(Path(folder)))
    say()
    say("Answer the questions yourself: fewlabel demo --browser")
    say("Or start on your own data:     fewlabel label DATA")


@with_job_flags()
def simulate(
    data: DataPath,
    given: Given,
    truth: Annotated[str, Option(metavar="COLUMN", help="The known labels, which stand in for a person.")],
    as_json: AsJson = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a report with the learning curve.")] = None,
    batch_size: Annotated[int, Option(min=1, metavar="N", help="Answers between two fits.")] = 10,
    cache: Cache = None,
) -> None:
    """Replay a labeled file to see what a job would cost."""
    from fewlabel.job import simulation

    if report:
        check_report(report, data)
    outcome = simulation.simulate(data, truth, given, batch_size=batch_size, curves=bool(report), cache=cache)
    if report:
        report_on(outcome.job, report, f"A simulated job on {outcome.job.name}", outcome.curves)
    if as_json:
        print(json.dumps(outcome.summary()))
        return
    introduce(outcome.job)
    _say_outcome(outcome)
    if report:
        say(f"Wrote {report}.")


def _say_outcome(outcome: "Simulation") -> None:
    say_status(outcome.job.labeler.status())
    certified = "" if outcome.certified_error is None else f", and {outcome.certified_error:.1%} of the certified wrong"
    say(f"Checked against the known labels: {outcome.accuracy:.1%} of all rows are right{certified}.")
