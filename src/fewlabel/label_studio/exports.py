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
from fewlabel.job.fingerprints import blanked, blanked_hashes
from fewlabel.job.identity import locate
from fewlabel.job.intake import Intake
from fewlabel.job.job import Job
from fewlabel.label_studio import predictions
from fewlabel.label_studio.replies import Reply, Task, last_word, last_words, parse_task, unheard
from fewlabel.label_studio.tasks import row_keys
from fewlabel.loop.journal import IfCostly


def read_export(path: str | Path) -> list[Task]:
    """Return the tasks of an export that someone has answered or skipped, oldest first."""
    path = Path(path)
    try:
        tasks = [parse_task(task) for task in json.loads(path.read_bytes())]
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError):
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
    tasks, name = predictions.recall_predictions(job, read_export(path)), Path(path).name
    sent, imported = [task for task in tasks if task.key], [task for task in tasks if not task.key]
    guesses = set(map(job.data.file.require, filter(None, [job.options.predictions, *job.options.prior_column])))
    # Label Studio lists every column that was imported, so a column of guesses is as plain to see as a prediction.
    imported = [dataclasses.replace(task, predicted_at=0.0) if guesses & set(task.data) else task for task in imported]
    rows = _sent_rows(job, sent) + _imported_rows(job, imported, name)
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
    return words


def take_export(job: Job, path: str | Path, if_costly: IfCostly = "refuse", *, replace: bool = False) -> Intake:
    """Record the answers in an export, all or none. With `replace`, they correct whatever the job has."""
    words = answers_in_export(job, path)
    with job.labeler.writing() as state:
        news, classes = words if replace else unheard(words, state), state.classes.names
        meant = job.classes_meant([reply.labels[0] for _, reply in news if not reply.skipped], Path(path).name)
        answers = [
            reply.as_answer(row, None if reply.skipped else meant[reply.labels[0]], state.seen if replace else 0)
            for row, reply in news
        ]
        receipt = job.labeler.submit(answers, if_costly)
    receipt.known += len(words) - len(news)
    return Intake.of(receipt, meant, classes)


def _sent_rows(job: Job, tasks: list[Task]) -> list[int]:
    """Return the rows of tasks that fewlabel sent, or -1 where the row's cells are not what they were."""
    rows = [task.row if isinstance(task.row, int) and 0 <= task.row < len(job.table) else 0 for task in tasks]
    return [row if key == task.key else -1 for task, row, key in zip(tasks, rows, row_keys(job, rows), strict=True)]


def _imported_rows(job: Job, tasks: list[Task], name: str) -> list[int]:
    """Find the rows of tasks that someone imported from the data or from a to-do file, by their cells."""
    if not tasks:
        return []
    cells = _cells_of(job, tasks)
    if not (columns := cells.column_names):
        raise FewlabelError(f"The tasks of {name} have no column of {job.name}. Is it another job's export?")
    exact = job.table.row_hashes(columns)
    wanted, offered = hash_rows(cells), exact
    # Label Studio imports CSV with pandas, which empties cells such as NA and None.
    if (by_pandas := blanked_hashes(job.table, columns)) is not None and not _has_such_words(cells):
        offered = by_pandas
    named = np.array([int(row) if (row := str(task.data.get("row"))).isdecimal() else -1 for task in tasks])
    if ((named >= 0) & (named < len(offered))).all() and (offered[named] == wanted).all():
        return named.tolist()
    # Rows that are alike as Label Studio has them may differ in the other columns, or in the cells that it emptied.
    whole = exact if len(columns) == len(job.shown_columns) else np.arange(len(exact), dtype=np.uint64)
    hashes, counts = np.unique(np.unique(np.stack([offered, whole]), axis=1)[0], return_counts=True)
    if len(unclear := np.flatnonzero(np.isin(wanted, hashes[counts > 1]))):
        raise FewlabelError(
            f"Task {tasks[unclear[0]].id} of {name} has too few columns of {job.name} to tell which row it is."
        )
    return locate(wanted, offered, np.zeros_like(wanted), np.zeros_like(offered)).tolist()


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
