"""The commands that show or steer a job: status, classes, certify and audit."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fewlabel.cli.flags import MODEL_FLAGS, AsJson, DataPath, Given, JobFolder, with_job_flags
from fewlabel.cli.opening import on_job
from fewlabel.cli.words import counted, listed, say, say_next
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.job import Job
    from fewlabel.labeler import Labeler

Pair = tuple[str, str] | None


@with_job_flags()
def status(data: DataPath, given: Given, as_json: AsJson = False, folder: JobFolder = None) -> None:
    """Say where a job stands, and what to do next."""
    from fewlabel.job.glance import glance

    found, started = (None, True) if given else glance(data, folder)
    if found is None:
        found = on_job(data, folder, given, _advance, quiet=as_json)[0].labeler.status()
    if as_json:
        print(json.dumps(found.summary()))
        return
    if not started:
        say(f"{data} has no job yet.")
    say_next(found, data, folder)


@with_job_flags()
def classes(
    data: DataPath,
    given: Given,
    add: Annotated[list[str] | None, Option(metavar="NAME", help="Add a class. Repeatable.")] = None,
    rename: Annotated[Pair, Option(metavar="OLD NEW", help="Rename a class.")] = None,
    merge: Annotated[Pair, Option(metavar="OLD INTO", help="Merge two. This ends a running audit.")] = None,
    split: Annotated[Pair, Option(metavar="OLD NEW", help="Split NEW off OLD. This voids the certificate.")] = None,
    folder: JobFolder = None,
) -> None:
    """List, add, rename, merge or split classes."""

    def change(job: "Job") -> None:
        _change_classes(job.labeler, add or [], rename, merge, split)
        _advance(job)

    if sum(map(bool, (add, rename, merge, split))) > 1:
        raise FewlabelError("Give one of --add, --rename, --merge and --split at a time.")
    job, _ = on_job(data, folder, given, change)
    answers = job.labeler.answers
    counts = Counter(answers.values())
    for name in job.labeler.classes:
        say(f"  {name}: {counted(counts[name], 'answer')}")
    if not job.labeler.classes:
        say("There are no classes yet.")
    if split and (rows := [row for row, name in answers.items() if name == split[0]]):
        say(f"Check the answers of {split[0]!r}, and correct those that are now {split[1]!r}: rows {listed(rows)}.")
    if merge or split:
        say_next(job.labeler.status(), data, folder)


@with_job_flags()
def certify(data: DataPath, given: Given, folder: JobFolder = None) -> None:
    """Stop learning, and start the audit now."""
    job, _ = on_job(data, folder, given, lambda job: job.labeler.certify_now())
    say_next(job.labeler.status(), data, folder)


@with_job_flags(*MODEL_FLAGS)
def audit(
    data: DataPath,
    given: Given,
    predictions: Annotated[str, Option(metavar="COLUMN", help="The labels to certify. Never shown.")],
    score: Annotated[str | None, Option(metavar="COLUMN", help="Higher for the safer labels. Never shown.")] = None,
    folder: JobFolder = None,
) -> None:
    """Start a job that certifies labels made elsewhere."""
    given |= {"predictions": predictions} | ({} if score is None else {"score": score})
    job, _ = on_job(data, folder, given, _advance)
    say_next(job.labeler.status(), data, folder)


def _advance(job: "Job") -> None:
    job.labeler.advance()


def _change_classes(labeler: "Labeler", add: list[str], rename: Pair, merge: Pair, split: Pair) -> None:
    names = labeler.classes
    for name in [*(merge or ()), *(rename or split or ())[:1]]:
        if name not in names:
            raise FewlabelError(f"There is no class {name!r}. The job has {listed(map(repr, names)) or 'none yet'}.")
    if rename and rename[1].strip() in names:
        raise FewlabelError(f"There is a class {rename[1]!r} already. To make the two one, use --merge.")
    if (pair := merge or split) and pair[0] == pair[1].strip():
        raise FewlabelError("Name two different classes.")
    if pair := rename or merge:
        labeler.rename_class(pair[0], pair[1].strip())
    if split:
        labeler.add_class(split[1].strip(), split_from=split[0])
    for name in add:
        labeler.add_class(name.strip())
