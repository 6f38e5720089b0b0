"""The commands that try fewlabel out: demo and simulate."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from fewlabel.cli import flags
from fewlabel.cli.flags import Given
from fewlabel.cli.opening import check_report, introduce
from fewlabel.cli.output import report_on
from fewlabel.cli.words import say, say_status

if TYPE_CHECKING:
    from fewlabel.job.simulation import Simulation


@click.command()
@click.option("--browser", is_flag=True, help="Answer the questions yourself, on the page.")
@flags.port_option
@flags.no_browser_option
def demo(browser: bool, port: int | None, no_browser: bool) -> None:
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


@click.command()
@flags.data_argument
@click.option("--truth", required=True, metavar="COLUMN", help="The known labels, or a file of them.")
@flags.json_option
@click.option("--report", type=flags.PATH, metavar="FILE", help="Write a report with the learning curve.")
@click.option("--batch-size", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Answers a fit.")
@flags.slips_option
@flags.cache_option
@flags.job_flags()
def simulate(
    data: Path,
    truth: str,
    as_json: bool,
    report: Path | None,
    batch_size: int,
    slips: float,
    cache: Path | None,
    given: Given,
) -> None:
    """Replay a labeled file to see what a job would cost."""
    from fewlabel.job import simulation
    from fewlabel.job.folders import passing_cache

    if report:
        check_report(report, data)
    announce = (lambda job: None) if as_json else introduce
    with passing_cache(cache, data.absolute(), given) as folder:
        outcome = simulation.simulate(
            data, truth, given, batch_size=batch_size, slips=slips, curves=bool(report), cache=folder, announce=announce
        )
        if report:
            report_on(outcome.job, report, f"A simulated job on {outcome.job.name}", outcome.curves)
    if as_json:
        print(json.dumps(outcome.summary()))
        return
    _say_outcome(outcome)
    if report:
        say(f"Wrote {report}.")


def _say_outcome(outcome: Simulation) -> None:
    say_status(outcome.job.labeler.status())
    certified = "" if outcome.certified_error is None else f", and {outcome.certified_error:.1%} of the certified wrong"
    say(f"Checked against the known labels: {outcome.accuracy:.1%} of all rows are right{certified}.")
    worst_first = sorted(outcome.recall.items(), key=lambda pair: pair[1])
    say(f"Recall by class, lowest first: {', '.join(f'{name} {share:.1%}' for name, share in worst_first)}.")
    for step in outcome.job.labeler.status().next_steps:
        say(f"A real job could go on. {step}")
