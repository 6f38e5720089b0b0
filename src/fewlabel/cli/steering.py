"""The commands that show or steer a job: status, classes, certify and audit."""

import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fewlabel.cli import flags
from fewlabel.cli.flags import Given
from fewlabel.cli.opening import advance, advance_past_learning, on_job, with_consent
from fewlabel.cli.words import counted, listed, rows_listed, say, say_next
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.job import Job
    from fewlabel.labeler import Labeler
    from fewlabel.loop.state import State

Pair = tuple[str, str] | None


@click.command()
@flags.data_argument
@flags.json_option
@flags.job_option
@flags.job_flags()
def status(data: Path, as_json: bool, folder: Path | None, given: Given) -> None:
    """Say where a job stands, and what to do next."""
    from fewlabel.job.log_only import quick_status

    found, started = (None, True) if given else quick_status(data, folder)
    if found is None:
        job, _ = on_job(data, folder, given, partial(advance_past_learning, changed=bool(given)), quiet=as_json)
        found = job.labeler.status()
    if as_json:
        print(json.dumps(found.summary()))
        return
    if not started:
        say(f"{data} has no job yet.")
    say_next(found, data, folder)


@click.command()
@flags.data_argument
@click.option("--add", multiple=True, metavar="NAME", help="Add a class. Repeatable.")
@click.option("--remove", multiple=True, metavar="NAME", help="Delete a class that has no answers. Repeatable.")
@click.option("--description", nargs=2, metavar="NAME TEXT", help="Say what a class means, for those who answer.")
@click.option("--rename", nargs=2, metavar="OLD NEW", help="Rename a class.")
@click.option("--merge", nargs=2, metavar="OLD INTO", help="Merge two classes. This ends a running audit.")
@click.option("--split", nargs=2, metavar="OLD NEW", help="Split NEW off OLD. This voids the certificate.")
@flags.job_option
@flags.job_flags()
def classes(
    data: Path,
    add: tuple[str, ...],
    remove: tuple[str, ...],
    description: Pair,
    rename: Pair,
    merge: Pair,
    split: Pair,
    folder: Path | None,
    given: Given,
) -> None:
    """List, add, remove, describe, rename, merge or split classes."""
    from fewlabel.job.log_only import quick_classes

    def change(job: Job) -> None:
        _change_classes(job.labeler, add, rename, merge, split)
        named = {str(one): one for one in job.labeler.classes}
        for name in remove:
            job.labeler.remove_class(named.get(name, name))
        if description:
            job.labeler.describe_class(named.get(description[0], description[0]), description[1])
        advance_past_learning(job, changed=bool(given or merge or split))

    if sum(map(bool, (add, remove, rename, merge, split))) > 1:
        raise FewlabelError("Give one of --add, --remove, --rename, --merge and --split at a time.")
    only_lists = not any((add, remove, description, rename, merge, split, given))
    if only_lists and (found := quick_classes(data, folder)):
        _say_classes(*found)
        return
    job, _ = on_job(data, folder, given, change)
    with job.labeler.reading() as state:
        _say_classes(state, job.descriptions)
    if split and (rows := [row for row, name in job.labeler.answers.items() if str(name) == split[0]]):
        say(f"Check the answers of {split[0]!r}, and correct those that are now {split[1]!r}: {rows_listed(rows)}.")
    if merge or split:
        say_next(job.labeler.status(), data, folder)


@click.command()
@flags.data_argument
@flags.job_option
@flags.job_flags()
def certify(data: Path, folder: Path | None, given: Given) -> None:
    """Stop learning, and start the audit now."""
    job, _ = on_job(data, folder, given, _certify)
    say_next(job.labeler.status(), data, folder)


@click.command()
@flags.data_argument
@click.option("--predictions", required=True, metavar="COLUMN", help="The labels to certify. Never shown.")
@click.option("--score", metavar="COLUMN", help="Numbers that are higher for the safer labels. Never shown.")
@flags.job_option
@flags.job_flags(*flags.MODEL_FLAGS)
def audit(data: Path, predictions: str, score: str | None, folder: Path | None, given: Given) -> None:
    """Start a job that certifies labels made elsewhere."""
    given |= {"predictions": predictions} | ({} if score is None else {"score": score})
    job, _ = on_job(data, folder, given, advance)
    say_next(job.labeler.status(), data, folder)


def _say_classes(state: State, descriptions: dict[Any, str]) -> None:
    counts = Counter(map(state.label_of, state.answers))
    for name in state.classes.names:
        description = f". {descriptions[name]}" if name in descriptions else ""
        say(f"  {name}: {counted(counts[name], 'answer')}{description}")
    if not state.classes.names:
        say("There are no classes yet.")


def _certify(job: Job) -> None:
    job.labeler.expect_people()
    job.labeler.certify_now()


def _change_classes(labeler: Labeler, add: tuple[str, ...], rename: Pair, merge: Pair, split: Pair) -> None:
    named = {str(name): name for name in labeler.classes}
    for name in [*(merge or ()), *(rename or split or ())[:1]]:
        if name not in named:
            raise FewlabelError(f"There is no class {name!r}. The job has {listed(map(repr, named)) or 'none yet'}.")
    if rename and rename[1].strip() in named:
        raise FewlabelError(f"There is a class {rename[1]!r} already. To make the two one, use --merge.")
    if (pair := merge or split) and pair[0] == pair[1].strip():
        raise FewlabelError("Name two different classes.")
    if pair := rename or merge:
        labeler.rename_class(named[pair[0]], named.get(pair[1].strip(), pair[1].strip()))
    if split:
        with_consent(lambda cost: labeler.add_class(split[1].strip(), named[split[0]], if_costly=cost), asked_for=True)
    for name in add:
        labeler.add_class(named.get(name.strip(), name.strip()))
