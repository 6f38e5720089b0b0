"""An export that comes back with corrections."""

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.resaving import same_cell
from fewlabel.files.table import Table
from fewlabel.job.identity import locate
from fewlabel.job.intake import AnswerFile
from fewlabel.job.job import Job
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
    columns = [column for column in job.shown_columns if export.find(column)]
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
    if len(columns) < len(job.shown_columns) and len(export) != len(data):
        places[alike] = -1  # The columns that would tell them apart are gone.
    return np.append(job.data.in_file_order(np.arange(len(data))), -1)[places]


def _share_known(export: Table, data: Table, column: str) -> float:
    return float(np.isin(export.row_hashes([column]), data.row_hashes([column])).mean())
