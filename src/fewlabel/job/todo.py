"""To-do files: questions for a person with a spreadsheet, and the way back to the job's rows."""

import re
import secrets
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import is_error_value
from fewlabel.files.options import AUTOMATIC, AmbiguousFileError, ReadOptions
from fewlabel.files.reading import read_table
from fewlabel.files.resaving import same_cell
from fewlabel.files.table import Table
from fewlabel.files.writing import write_table
from fewlabel.job.fingerprints import content_hashes
from fewlabel.job.intake import FILE, AnswerFile
from fewlabel.job.job import Job
from fewlabel.job.written import note_written

ROW, SKIP = "row", "skip"
HOLD_SECONDS = 7 * 86_400.0  #: How long a file's rows are kept from other people.
_NO_MARK = {"", "0", "0.0", "false", "n", "no"}
_EXCERPT = 40  # characters of a cell in a message


def ask_in_file(job: Job, path: Path, count: int, *, others: bool = False) -> list[int]:
    """Write up to `count` questions to a to-do file, and return their rows.

    The file keeps the open questions that went out under its name, with any ending. With `others`, those stay with
    whoever has the earlier file.
    """
    _check_label_column(job)
    labeler, name = job.labeler, f"{FILE}todo:{path.resolve().with_suffix('')}#"
    labeler.expect_people()
    with labeler.reading() as state:
        earlier = [one.channel for one in state.history.questions.values() if one.channel.startswith(name)]
    channel = earlier[-1] if earlier and not others else name + secrets.token_hex(4) * others
    rows = labeler.questions_for(channel, count, path.name, HOLD_SECONDS)
    if not rows and not others and labeler.release(_left_unanswered(job)):
        rows = labeler.questions_for(channel, count, path.name, HOLD_SECONDS)
    try:
        _write(job, rows, path)
    except BaseException:
        labeler.release(rows if channel not in earlier else [])
        raise
    return rows


def write_rows_to_check(job: Job, path: Path) -> list[int]:
    """Write a to-do file of the rows that were edited after they were answered, and return them."""
    _check_label_column(job)
    _write(job, rows := job.labeler.status().to_check, path)
    return rows


def _check_label_column(job: Job) -> None:
    if job.label_column.lower() in (ROW, SKIP):
        raise FewlabelError(f"A to-do file has a column {job.label_column!r} of its own. Name another --label-column.")


def _left_unanswered(job: Job) -> list[int]:
    """Return the rows that are still out in files which have been handed in."""
    with job.labeler.reading() as state:
        handed_in = {channel for channel in state.history.returned if channel.startswith(FILE)}
        return [row for row, question in state.history.questions.items() if question.channel in handed_in]


def _write(job: Job, rows: list[int], path: Path) -> None:
    """Write the columns ``row``, the data's shown ones, an empty label column and ``skip``."""
    table, names = job.table.take(rows), _names(job)
    # A byte-order mark trips scripts, so it goes only where Excel would misread the file without it.
    cells = (cell for name in names for cell in [name, *table.text(name)] if cell)
    table = replace(table, header={}, from_spreadsheet=table.from_spreadsheet and not all(map(str.isascii, cells)))
    renamed = {name: table.text(column) for column, name in names.items() if name != column}
    empty = [None] * len(rows)
    new = {ROW: np.array(rows, dtype=np.int64), **renamed, job.label_column: empty, SKIP: empty}
    write_table(table, path, new, columns=todo_columns(job))
    note_written(path)


def todo_columns(job: Job) -> list[str]:
    """Return the columns of a to-do file."""
    return [ROW, *_names(job).values(), job.label_column, SKIP]


def _names(job: Job) -> dict[str, str]:
    """Return the name that each shown column has in a to-do file."""
    return {name: f"{name} (data)" if name.lower() in (ROW, SKIP) else name for name in job.shown_columns}


def read_answer_table(job: Job, path: Path, options: ReadOptions = AUTOMATIC) -> Table:
    """Read a file that has come back. One with too little text to tell its encoding has that of the data."""
    options = replace(options, verbatim=job.options.verbatim)
    try:
        return read_table(path, options)
    except AmbiguousFileError:
        return read_table(path, options, code_page=job.data.file.encoding)


def answers_in_todo(job: Job, todo: Table) -> AnswerFile:
    """Return the labels and skips in a to-do file, or in one of just rows and labels.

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
    stale = _stale_rows(job, todo.take(lines), rows)
    _check_was_asked(job, todo, rows)
    cells = {row: label for row, label in answers.items() if label is not None}
    skips = [row for row in answers if row not in cells]
    return AnswerFile(todo.path, "todo" if skip else "typed", cells, skips, stale=stale)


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


def _shared_columns(job: Job, todo: Table) -> dict[str, str]:
    """Return the file's name for each of the data's columns that it has."""
    return {column: found for column, wanted in _names(job).items() if (found := todo.find(wanted))}


def _stale_rows(job: Job, todo: Table, rows: list[int]) -> set[int]:
    """Return the `rows` that were answered as they were before an edit, and refuse any others with different cells."""
    name, shared = todo.path.name, _shared_columns(job, todo)
    foreign = set(todo.columns) - {todo.find(ROW), todo.find(SKIP), todo.find(job.label_column)}
    if foreign and not shared:
        raise FewlabelError(f"{name} is another job's: it has a column {min(foreign)!r}, and none of {job.name}.")
    with job.labeler.reading() as state:
        edited_at = {row: state.edited_at[row] for row in rows if row in state.edited_at}
        out_before = {row for row, at in edited_at.items() if (state.history.awaited_since(row, FILE) or at) < at}
    shared = {column: found for column, found in shared.items() if column in job.lasting_columns}
    if not rows or not shared:
        return set(edited_at) if todo.path.stat().st_mtime < job.last_change.at else out_before
    ours, theirs = job.table.take(rows).select(list(shared)), todo.select(list(shared.values()))
    suspect = np.flatnonzero(ours.row_hashes(ours.columns) != theirs.row_hashes(theirs.columns))
    # The job no longer has the cells that these lines show. Their keys, or failing that their numbers, have to do.
    changed = [line for line in suspect.tolist() if rows[line] in edited_at or job.is_removed(rows[line])]
    if changed and (key := shared.get(job.key or "")):
        keys = job.data.match.fact["keys"]
        shown = content_hashes(todo.take(changed), [key])
        changed = [line for line, one in zip(changed, shown, strict=True) if one == keys[rows[line]] or one not in keys]
    suspect = np.setdiff1d(suspect, changed)
    ours, theirs = ours.take(suspect), theirs.take(suspect)
    for column, found in shared.items() if len(suspect) else ():
        for line, original, saved in zip(suspect, ours.text(column), theirs.text(found), strict=True):
            if not same_cell(original or "", saved or ""):
                here, there = _excerpts(saved or "", job.record(rows[line])[column])
                raise FewlabelError(
                    f"Row {rows[line]} has {here!r} in column {found!r} of {name}, but {there!r} in {job.name}. "
                    "The file is another job's, or its row numbers were changed. If only that cell was edited, "
                    "restore it or delete its column."
                )
    return {rows[line] for line in changed if rows[line] in out_before or not _shows_row(job, todo, line, rows[line])}


def _shows_row(job: Job, todo: Table, line: int, row: int) -> bool:
    """Say whether a line has a row's present cells, but for what a spreadsheet does to them."""
    ours, theirs = job.record(row), todo.record(line)
    return all(same_cell(ours[column], theirs[found]) for column, found in _shared_columns(job, todo).items())


def _check_was_asked(job: Job, todo: Table, rows: list[int]) -> None:
    """Refuse the to-do file of another job on the same data. A few rows added by hand are fine."""
    if not (todo.find(SKIP) and _shared_columns(job, todo)):
        return
    with job.labeler.reading() as state:
        asked = state.history.asked.keys() | (state.history.replies.keys() if state.history.asked else set())
    if asked and len(asked.intersection(rows)) < len(set(rows)) / 2:
        raise FewlabelError(
            f"{todo.path.name} is another job's: this one did not ask about row {min(set(rows) - asked)}. "
            f"To take its answers all the same, delete its column {SKIP!r}."
        )
