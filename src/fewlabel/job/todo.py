"""To-do files: questions for a person with a spreadsheet, and the way back to the job's rows."""

import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import is_error_value
from fewlabel.files.resaving import same_cell
from fewlabel.files.table import Table
from fewlabel.files.writing import write_table
from fewlabel.job.intake import remember
from fewlabel.job.job import Job
from fewlabel.job.written import note_written

ROW, SKIP = "row", "skip"
_NO_MARK = {"", "0", "0.0", "false", "n", "no"}
_EXCERPT = 40  # characters of a cell in a message


def write_todo(job: Job, rows: np.ndarray, path: Path) -> None:
    """Write the columns ``row``, the data's shown ones, an empty label column and ``skip``."""
    if job.label_column.lower() in (ROW, SKIP):
        raise FewlabelError(f"A to-do file has a column {job.label_column!r} of its own. Name another --label-column.")
    table, names = job.table.take(rows), _names(job)
    # A byte-order mark trips scripts, so it goes only where Excel would misread the file without it.
    cells = (cell for name in names for cell in [name, *table.text(name)] if cell)
    table = replace(table, header={}, from_spreadsheet=table.from_spreadsheet and not all(map(str.isascii, cells)))
    renamed = {name: table.text(column) for column, name in names.items() if name != column}
    empty = [None] * len(rows)
    job.hand_out(rows)  # First, so that no export can give these rows' guesses away.
    new = {ROW: rows, **renamed, job.label_column: empty, SKIP: empty}
    write_table(table, path, new, columns=todo_columns(job))
    remember(job.store, f"cells of {path.name}", {})
    note_written(path)


def todo_columns(job: Job) -> list[str]:
    """Return the columns of a to-do file."""
    return [ROW, *_names(job).values(), job.label_column, SKIP]


def _names(job: Job) -> dict[str, str]:
    """Return the name that each shown column has in a to-do file."""
    return {name: f"{name} (data)" if name.lower() in (ROW, SKIP) else name for name in job.shown_columns}


def answers_in_todo(job: Job, todo: Table) -> tuple[dict[int, str], list[int]]:
    """Return the labels of a to-do file by row, and the skipped rows.

    Raises
    ------
    FewlabelError
        If the file is another job's, or its row numbers do not fit its cells.
    """
    name = todo.path.name
    numbers, labels = todo.text(todo.require(ROW)), todo.text(todo.require(job.label_column))
    marks = todo.text(skip) if (skip := todo.find(SKIP)) else [None] * len(todo)
    answers: dict[int, str | None] = {}
    lines, rows, declared = [], [], job.options.declared
    for line, (number, label, mark) in enumerate(zip(numbers, labels, marks, strict=True)):
        if label is not None and (not label.strip() or (is_error_value(label) and label.strip() not in declared)):
            label = None  # A failed lookup, such as #N/A, is no answer.
        skipped = (mark or "").strip().lower() not in _NO_MARK
        if label is None and not skipped:
            continue
        row = _row_number(number, len(job.table), name)
        if label is not None and skipped:
            raise FewlabelError(f"{name} has both the label {label!r} and a skip mark for row {row}. Clear one.")
        if answers.setdefault(row, label) != label:
            raise FewlabelError(f"{name} has two different answers for row {row}. Keep one.")
        lines.append(line)
        rows.append(row)
    _check_belongs(job, todo.take(lines), rows)
    cells = {row: label for row, label in answers.items() if label is not None}
    return cells, [row for row in answers if row not in cells]


def _row_number(cell: str | None, n_rows: int, name: str) -> int:
    text = (cell or "").strip()
    if re.fullmatch(r"[1-9]\d{0,2}([\s,.'’]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    whole = re.fullmatch(r"(\d{1,12})([.,]0*)?", text)
    if not whole or int(whole[1]) >= n_rows:
        raise FewlabelError(
            f"{name} has an answer with {cell or ''!r} in column {ROW!r}, and the job's rows run from 0 to "
            f"{n_rows - 1}. The file is another job's, or its row numbers were changed."
        )
    return int(whole[1])


def _excerpts(one: str, other: str) -> tuple[str, str]:
    """Return the parts of two texts around their first difference."""
    alike = next((at for at, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1]), 0)
    start = max(0, alike - _EXCERPT // 2)
    return one[start : start + _EXCERPT], other[start : start + _EXCERPT]


def _check_belongs(job: Job, todo: Table, rows: list[int]) -> None:
    """Refuse answered lines whose cells are not those of the job's `rows`. A file of only rows and labels has none."""
    name = todo.path.name
    shared = {column: found for column, wanted in _names(job).items() if (found := todo.find(wanted))}
    foreign = set(todo.columns) - {todo.find(ROW), todo.find(SKIP), todo.find(job.label_column)}
    if foreign and not shared:
        raise FewlabelError(f"{name} is another job's: it has a column {min(foreign)!r}, and none of {job.name}.")
    if not rows or not shared:
        return
    ours, theirs = job.table.take(rows).select(list(shared)), todo.select(list(shared.values()))
    suspect = np.flatnonzero(ours.row_hashes(ours.columns) != theirs.row_hashes(theirs.columns))
    ours, theirs = ours.take(suspect), theirs.take(suspect)
    for column, found in shared.items() if len(suspect) else ():
        for line, original, saved in zip(suspect, ours.text(column), theirs.text(found), strict=True):
            if not same_cell(original or "", saved or ""):
                here, there = _excerpts(saved or "", original or "")
                raise FewlabelError(
                    f"Row {rows[line]} has {here!r} in column {found!r} of {name}, but {there!r} in {job.name}. "
                    "The file is another job's, or its row numbers were changed. If only that cell was edited, "
                    "restore it or delete its column."
                )
    # Two jobs on one file have the same cells. A few rows added by hand are fine.
    asked = set(job.store.handed_out())
    if asked and todo.find(SKIP) and len(asked.intersection(rows)) < len(set(rows)) / 2:
        raise FewlabelError(
            f"{name} is another job's: this one did not ask about row {min(set(rows) - asked)}. "
            f"To take its answers all the same, delete its column {SKIP!r}."
        )
