"""Whether a command may write over a file that is already there.

No command replaces a file that holds anything fewlabel did not write there, unless the user named that file as the
output and it holds no answers.
"""

import filecmp
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.options import ReadOptions
from fewlabel.files.reading import read_table
from fewlabel.files.table import Table
from fewlabel.job.exports import corrections_in, is_export, rows_of
from fewlabel.job.job import Job
from fewlabel.job.store import Store
from fewlabel.job.todo import ROW, SKIP, answers_in_todo, read_answer_table, todo_columns
from fewlabel.job.written import Written, last_written
from fewlabel.schema.roles import OUTPUTS

_OTHER_FILE = "or name another file with -o"
_HEAD_BYTES = 65_536


@contextmanager
def overwriting(path: Path, label_column: str, job: Job | None = None, *, named: bool = True) -> Iterator[None]:
    """Guard a block that writes a table to `path`.

    Parameters
    ----------
    path : Path
    label_column : str
    job : Job, optional
        Answers that this job has taken are safe, and may be overwritten.
    named : bool
        Whether the user named the file, as opposed to leaving the command's default.

    Raises
    ------
    FewlabelError
        If the file holds something that would be lost.
    """
    if _is_known_safe(path, label_column, job, named):
        yield
        return
    # An export of which there is no record: nothing tells whether someone has corrected it.
    names = (path.with_stem(f"{path.stem}.earlier{number or ''}") for number in count())
    copy = shutil.copy2(path, next(name for name in names if not name.exists()))
    try:
        yield
    finally:
        if filecmp.cmp(path, copy, shallow=False):
            Path(copy).unlink()
        else:
            logging.getLogger("fewlabel").warning("Kept the earlier %s as %s, as it may hold corrections.", path, copy)


def check_report_replaceable(path: Path) -> None:
    """Refuse the default name of a report where the user's own page has it, or a report that they have edited."""
    if _has_content(path):
        written = last_written(path)
        if not (written.untouched if written else b": fewlabel report</title>" in _head(path)):
            raise _users_own(path)


def _is_known_safe(path: Path, label: str, job: Job | None, named: bool) -> bool:
    """Refuse a file that must stay. Return True for one that may go, and False where there is no telling."""
    if not _has_content(path):
        return True
    written = last_written(path)
    if written and written.untouched and _answers_live_on(written):
        return True
    try:
        table = read_answer_table(job, path) if job else read_table(path)
    except FewlabelError as error:
        if _holds_only_names(path, job):
            return True
        if not named or written or label.encode() in _head(path):
            raise FewlabelError(
                f"{path} may hold answers, so it stays. Mend or delete it, {_OTHER_FILE}. {error}"
            ) from None
        return True
    if is_export(table, label) and named:
        return _check_export(table, label, job, written)
    if written or table.find(SKIP) or table.find(ROW) or table.find(label):
        _check_todo(table, label, job, named, ours=bool(written or table.find(SKIP)))
    elif not named:
        raise _users_own(path)
    return True


def _answers_live_on(written: Written) -> bool:
    """Say whether the job whose answers went into a file still has them."""
    if "job" not in written.details:
        return True
    try:
        store = Store.find(Path(written.details["job"]))
    except FewlabelError:
        return False
    return store is not None and store.identity() == written.details["job id"] and len(store) >= written.details["log"]


def _check_export(table: Table, label: str, job: Job | None, written: Written | None) -> bool:
    path = table.path
    edits = corrections_in(job, table) if job else None
    if job and edits:
        if job.lacks_answers_of(edits):
            raise _not_taken(path, "corrections")
        ours = {*job.data.file.columns, label, *(f"{label}_{name}" for name in OUTPUTS)}
        if added := _filled(table, [name for name in table.columns if name not in ours]):
            raise _in_added_column(path, added[0])
        return True
    if written and not written.untouched:
        raise FewlabelError(f"{path} was changed after fewlabel wrote it, so it stays. Delete it, {_OTHER_FILE}.")
    if job:
        answered = np.flatnonzero(np.array(table.text(f"{label}_source"), dtype=object) == "person")
        if not set(rows_of(job, table)[answered].tolist()) <= _answered_rows(job):
            raise FewlabelError(f"{path} holds answers that are not in this job. Delete it, {_OTHER_FILE}.")
    elif written:
        raise FewlabelError(f"{path} holds the answers of a job that is gone. Delete it, {_OTHER_FILE}.")
    return False


def _answered_rows(job: Job) -> set[int]:
    """Return the rows that have an answer, or had one when they were removed."""
    with job.labeler.reading() as state:
        return {*state.answers, *state.skipped, *state.removed.intersection(state.history.replies)}


def _check_todo(table: Table, label: str, job: Job | None, named: bool, *, ours: bool) -> None:
    """Refuse a table with answers that the job lacks. In one that is `ours`, they may stand in any added column."""
    path = table.path
    answering = [name for name in (table.find(label), table.find(SKIP)) if name]
    if _filled(table, answering):
        try:
            taken = job is not None and not job.lacks_answers_of(answers_in_todo(job, table))
        except FewlabelError:
            taken = False  # `answer` would refuse the file.
        if not taken:
            raise _not_taken(path, "answers")
    own_columns = {table.find(name) for name in (todo_columns(job) if job else [ROW, label, SKIP])}
    added = [name for name in table.columns if name not in own_columns]
    if not named and not (table.find(ROW) and table.find(label)):
        raise _users_own(path)
    if named and job is None:
        added = table.columns[table.columns.index(answering[0]) :] if answering else []
    if named:  # Beside an answer that the job has, an added cell is only a note.
        answered = [any(cells) for cells in zip(*map(table.text, answering), [None] * len(table), strict=True)]
        table = table.take(np.flatnonzero(np.logical_not(answered)))
    if (ours or not named) and len(table) and (filled := _filled(table, added)):
        raise _in_added_column(path, filled[0])


def _filled(table: Table, columns: list[str]) -> list[str]:
    return [name for name in columns if any(cell and cell.strip() for cell in table.text(name))]


def _holds_only_names(path: Path, job: Job | None) -> bool:
    """Say whether a file is the to-do file of a finished job, which has no rows."""
    try:
        table = read_table(path, ReadOptions(header_row=0))
    except FewlabelError:
        return False
    return job is not None and len(table) == 1 and list(table.record(0).values()) == todo_columns(job)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _users_own(path: Path) -> FewlabelError:
    return FewlabelError(f"{path} holds something that fewlabel did not write, so it stays. Move it, {_OTHER_FILE}.")


def _not_taken(path: Path, what: str) -> FewlabelError:
    return FewlabelError(
        f"{path} holds {what} that are not in this job. Save them with `fewlabel answer`, delete the file, "
        f"{_OTHER_FILE}."
    )


def _in_added_column(path: Path, column: str) -> FewlabelError:
    return FewlabelError(
        f"{path} has cells in column {column!r} that fewlabel did not write, so it stays. If they are answers, move "
        f"them to the label column and run `fewlabel answer`. Otherwise delete the file, {_OTHER_FILE}."
    )
