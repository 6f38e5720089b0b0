"""Label Studio's JSON export as answers."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import from_objects
from fewlabel.files.identity import hash_rows
from fewlabel.files.nesting import spread, unlisted
from fewlabel.files.sources import MemorySource
from fewlabel.files.table import Table
from fewlabel.job.exports import former_rows
from fewlabel.job.fingerprints import blanked, content_hashes
from fewlabel.job.identity import locate
from fewlabel.job.intake import Intake
from fewlabel.job.job import Job
from fewlabel.label_studio import predictions
from fewlabel.label_studio.replies import CHANNEL, Reply, Task, last_word, last_words, parse_task, unheard
from fewlabel.label_studio.tasks import row_keys, stale_rows
from fewlabel.loop.journal import IfCostly


def read_export(path: str | Path) -> list[Task]:
    """Return the tasks of an export that someone has answered or skipped, oldest first."""
    path = Path(path)
    try:
        tasks = [parse_task(task) for task in json.loads(path.read_bytes())]
    except AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError:
        raise FewlabelError(
            f"{path.name} is not a whole export of Label Studio. Export the project as JSON, not as JSON-MIN."
        ) from None
    return sorted((task for task in tasks if last_word(task.replies)), key=lambda task: task.id)


def answers_in_export(job: Job, path: str | Path) -> list[tuple[int, Reply]]:
    """Return each person's last word on each of the job's rows in an export, oldest first.

    Raises
    ------
    FewlabelError
        If a task is none of the job's rows, has more than one class, or may have shown a model's guess in a job
        that audits.
    """
    return _last_words(job, path)[0]


def _last_words(job: Job, path: str | Path) -> tuple[list[tuple[int, Reply]], set[int]]:
    """Return what `answers_in_export` does, and the rows that have been edited since their tasks were made."""
    tasks, name = predictions.recall_predictions(job, read_export(path)), Path(path).name
    sent, imported = [task for task in tasks if task.key], [task for task in tasks if not task.key]
    guesses = set(map(job.data.file.require, filter(None, [job.options.predictions, *job.options.prior_column])))
    # Label Studio lists every column that was imported, so a column of guesses is as plain to see as a prediction.
    imported = [dataclasses.replace(task, predicted_at=0.0) if guesses & set(task.data) else task for task in imported]
    found, former = _imported_rows(job, imported, name)
    rows = _sent_rows(job, sent) + found
    if -1 in rows:
        task = (sent + imported)[rows.index(-1)]
        raise FewlabelError(f"Task {task.id} of {name} matches no row of {job.name}. Is it another job's export?")
    words = last_words(zip(rows, sent + imported, strict=True))
    if swayed := predictions.swayed_tasks(job, zip(rows, sent + imported, strict=True), words).values():
        seen = sorted(guesses & {column for task in swayed for column in task.data})
        shown = f"the column {seen[0]!r}" if seen else "a model's predictions"
        raise FewlabelError(
            f"Nothing was taken from {name}: {predictions.name_tasks(swayed)} may have shown {shown}. "
            f"{predictions.REASON} Delete such tasks and export again, and have their rows answered in a project "
            f"without guesses. {predictions.WITHOUT_AUDIT}"
        )
    for row, reply in words:
        if len(reply.labels) > 1 and not reply.skipped:
            raise FewlabelError(f"{name} gives row {row} both {reply.labels[0]!r} and {reply.labels[1]!r}. Keep one.")
    return words, stale_rows(job, sent) | former


def take_export(job: Job, path: str | Path, if_costly: IfCostly = "refuse", *, replace: bool = False) -> Intake:
    """Record the answers in an export, all or none. With `replace`, they correct whatever the job has."""
    words, stale = _last_words(job, path)
    with job.labeler.writing() as state:
        news, classes = words if replace else unheard(words, state), state.classes.names
        meant = job.classes_meant([reply.labels[0] for _, reply in news if not reply.skipped], Path(path).name)
        answers = [
            reply.as_answer(row, None if reply.skipped else meant[reply.labels[0]], state, replace)
            for row, reply in news
        ]
        answers = [dataclasses.replace(answer, stale=answer.row in stale) for answer in answers]
        receipt = job.labeler.submit(answers, if_costly)
    receipt.known += len(words) - len(news)
    return Intake.of(receipt, meant, classes)


def _sent_rows(job: Job, tasks: list[Task]) -> list[int]:
    """Return the rows of tasks that fewlabel sent, or -1 where nothing explains why a row's cells are different."""
    rows = [task.row if isinstance(task.row, int) and 0 <= task.row < len(job.table) else 0 for task in tasks]
    with job.labeler.reading() as state:

        def has_changed(row: int) -> bool:
            changed = row in state.edited_at or row in state.removed or job.last_change.renumbered
            return changed and state.history.last_asked(row, CHANNEL) > 0

        fitting = zip(tasks, rows, row_keys(job, rows), strict=True)
        return [row if key == task.key or (row == task.row and has_changed(row)) else -1 for task, row, key in fitting]


def _imported_rows(job: Job, tasks: list[Task], name: str) -> tuple[list[int], set[int]]:
    """Find the rows of tasks that someone imported from the data or from a to-do file, by their cells.

    Those that have been edited or removed since are returned once more, as a set.
    """
    if not tasks:
        return [], set()
    cells = _cells_of(job, tasks)
    if not (columns := [column for column in cells.column_names if column in job.lasting_columns]):
        raise FewlabelError(f"The tasks of {name} have no column of {job.name}. Is it another job's export?")
    present = np.sort(job.data.match.rows)
    table, wanted = job.table.take(present), hash_rows(cells.select(columns))
    exact = table.row_hashes(columns)
    # Label Studio imports CSV with pandas, which empties cells such as NA and None.
    offered = exact if _has_such_words(cells) else content_hashes(table, columns)
    named = np.array([int(row) if (row := str(task.data.get("row"))).isdecimal() else -1 for task in tasks])
    if np.isin(named, present).all() and (offered[np.searchsorted(present, named)] == wanted).all():
        return named.tolist(), set()
    # Rows that are alike as Label Studio has them may differ in the other columns, or in the cells that it emptied.
    whole = exact if len(columns) == len(job.lasting_columns) else np.arange(len(exact), dtype=np.uint64)
    hashes, counts = np.unique(np.unique(np.stack([offered, whole]), axis=1)[0], return_counts=True)
    if len(unclear := np.flatnonzero(np.isin(wanted, hashes[counts > 1]))):
        raise FewlabelError(
            f"Task {tasks[unclear[0]].id} of {name} has too few columns of {job.name} to tell which row it is."
        )
    rows = np.append(present, -1)[locate(wanted, offered, np.zeros_like(wanted), np.zeros_like(offered))]
    lost = np.flatnonzero(rows < 0)
    rows[lost] = former_rows(job, Table(Path(name), MemorySource(cells), cells.column_names).take(lost))
    return rows.tolist(), set(rows[lost].tolist())


def _cells_of(job: Job, tasks: list[Task]) -> pa.Table:
    """Return the tasks' cells in those of the job's shown columns that they have, read as the job reads JSON."""
    records = [task.data for task in tasks]
    found = spread(records, 0)[0]
    if not job.options.verbatim:
        # The data may itself be a file of tasks, with its cells under the key "data".
        nested = spread([{"data": record} for record in records])[0] | spread(records)[0]
        found |= {name: unlisted(cells) or cells for name, cells in nested.items()}
    return pa.table({name: from_objects(found[name]) for name in job.shown_columns if name in found})


def _has_such_words(cells: pa.Table) -> bool:
    """Say whether cells such as NA came through, as they do from a JSON file."""
    return not np.array_equal(hash_rows(blanked(cells)), hash_rows(cells))
