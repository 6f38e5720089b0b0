"""An export that comes back with corrections."""

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.resaving import same_cell
from fewlabel.files.table import Table
from fewlabel.job.fingerprints import content_hashes
from fewlabel.job.identity import locate
from fewlabel.job.intake import AnswerFile
from fewlabel.job.job import Job
from fewlabel.job.keys import Keying, usable
from fewlabel.job.todo import answers_in_todo

_STEADY = 0.9  # A column with fewer of its cells as they were has been rewritten by a spreadsheet.


def is_export(table: Table, label_column: str) -> bool:
    """Say whether a table has a machine's labels in this column."""
    return f"{label_column}_source" in table.columns


def corrections_in(job: Job, export: Table) -> AnswerFile | None:
    """Return the labels changed in one of the job's exports, by the job's rows. None if it is not one of them.

    Raises
    ------
    FewlabelError
        If it is not certain which row a changed label belongs to.
    """
    from fewlabel.job.snapshots import edits_by_job  # It needs pandas, which is slow to import.

    rows = rows_of(job, export)
    if (edits := edits_by_job(export, job.store, job.label_column, rows)) is None:
        return None
    name = export.path.name
    if len(strangers := np.flatnonzero(rows < 0)):
        raise FewlabelError(
            f"Row {strangers[0]} of {name} (counting from 0) is no row of {job.name}: cells other than its label were "
            "changed. Restore them, or delete that row."
        )
    cells = {int(rows[line]): cell for line, cell in edits.cells.items()}
    return AnswerFile(export.path, "export", cells, seen=edits.seen)


def answers_in_file(job: Job, table: Table) -> AnswerFile:
    """Return the labels that a person has put in a to-do file or an export."""
    if not is_export(table, job.label_column):
        return answers_in_todo(job, table)
    if (edits := corrections_in(job, table)) is None:
        raise FewlabelError(
            f"{table.path.name} is an export that this job has no record of, so its corrections cannot be told from "
            "the machine's labels. Put them in a file of the two columns 'row' (counting from 0) and "
            f"{job.label_column!r}."
        )
    return edits


def rows_of(job: Job, export: Table) -> np.ndarray:
    """Return the job's row for each line of a file that may have been sorted, filtered and saved again; or -1."""
    data = job.data.file
    for compared in (job.shown_columns, job.lasting_columns):
        columns = [column for column in compared if export.find(column)]
        if not len(strangers := np.flatnonzero(~np.isin(export.row_hashes(columns), data.row_hashes(columns)))):
            break
    rows = np.full(len(export), -1)
    rows[strangers] = former_rows(job, export.take(strangers))
    if len(rest := np.flatnonzero(rows < 0)):
        is_whole = len(columns) == len(compared) or len(export) == len(data)
        rows[rest] = np.append(job.data.match.rows, -1)[_places_in(data, export.take(rest), columns, is_whole)]
    return rows


def former_rows(job: Job, lines: Table) -> np.ndarray:
    """Return for each line the row that it shows as it was before an edit or a removal, or -1."""
    fact, rows = job.data.match.fact, np.full(len(lines), -1)
    with job.labeler.reading() as state:
        removed, edited = np.array(sorted(state.removed), dtype=np.int64), list(state.edited_at)
    if not len(lines) or (keying := Keying.stored(fact, job.data.file)) is None:
        return rows
    if keying.key and lines.find(keying.key):
        named = np.intersect1d(np.flatnonzero(usable(fact["keys"])), [*removed, *edited]).astype(np.int64)
        rows = _rows_with(content_hashes(lines, [keying.key]), fact["keys"], named)
    if (content := keying.content(job.shown_columns)) and all(map(lines.find, content)):
        found = content_hashes(lines, content)
        rows[rows < 0] = _rows_with(found[rows < 0], fact["content"], np.setdiff1d(removed, rows))
    return rows


def _rows_with(wanted: np.ndarray, prints: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return for each wanted fingerprint that one of some `rows` which has it, or -1."""
    return np.append(rows, -1)[locate(wanted, prints[rows], np.zeros_like(wanted), np.zeros_like(prints[rows]))]


def _places_in(data: Table, export: Table, columns: list[str], is_whole: bool) -> np.ndarray:
    """Return the place in the data of each line, or -1. An export `is_whole` if it has all columns or all rows."""
    steady = columns
    if not np.isin(export.row_hashes(columns), data.row_hashes(columns)).all():
        steady = [name for name in columns if _share_known(export, data, name) >= _STEADY]
    found, known = export.row_hashes(steady), data.row_hashes(steady)
    places = locate(found, known, np.zeros_like(found), np.zeros_like(known))
    # Rows that are alike in the steady columns were paired in order, and the other columns must bear that out.
    alike = np.isin(found, np.sort(known)[1:][np.diff(np.sort(known)) == 0])
    doubtful = np.flatnonzero(alike & (places >= 0))
    for name in set(columns) - set(steady):
        pairs = zip(data.take(places[doubtful]).text(name), export.take(doubtful).text(name), strict=True)
        kept = np.array([same_cell(original or "", saved or "") for original, saved in pairs], dtype=bool)
        places[doubtful[~kept]], doubtful = -1, doubtful[kept]
    if not is_whole:
        places[alike] = -1  # The columns that would tell them apart are gone.
    return places


def _share_known(export: Table, data: Table, column: str) -> float:
    return float(np.isin(export.row_hashes([column]), data.row_hashes([column])).mean())
