"""A job's data, written out with its labels."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.writing import write_table
from fewlabel.job.columns import output_columns
from fewlabel.job.written import note_written
from fewlabel.loop.result import Result

if TYPE_CHECKING:
    from fewlabel.job.job import Job


def write_export(job: Job, path: str | Path, *, listed: bool, with_hidden: bool) -> Result:
    """Do what `Job.export` says."""
    from fewlabel.job.snapshots import Snapshot  # It needs pandas, which is slow to import.

    seen, by_row = len(job.store), job.result()
    if job.is_outdated:
        raise FewlabelError(f"{job.name} has changed, and these rows are not the job's. Open the job again.")
    result = by_row.take(job.data.match.rows)
    details = {"source": result.source, "confidence": result.confidence} | result.columns
    new, order = output_columns(job.data.file.columns, job.label_column, result.labels, details)
    snapshot = Snapshot.of(seen, job.label_column, by_row.labels, by_row.source, by_row.confidence)
    with suppress(FewlabelError):  # A copy of a job may be read-only.
        snapshot.keep_in(job.store)  # First, so that no export lacks its snapshot.
    order = [name for name in order if with_hidden or name in new or name in job.shown_columns]
    write_table(job.data.file, path, new, columns=order, like=job.origins)
    if listed:
        # The answers of a job in memory came from its data, so no job needs to keep them.
        keeper = {"job": str(job.folder.resolve()), "job id": job.store.identity(), "log": seen}
        details = snapshot.take(job.data.match.rows).with_row_hashes(job.data.file, job.shown_columns)
        note_written(Path(path), details | (keeper if job.store.path else {}))
    return result


def write_answers(job: Job, path: str | Path) -> int:
    """Write the data with people's answers and no machine labels, and return the number of answers."""
    answers = job.labeler.answers
    labels = np.array([answers.get(row) for row in job.data.match.rows.tolist()], dtype=object)
    new, order = output_columns(job.data.file.columns, job.label_column, labels, {})
    write_table(job.data.file, path, new, columns=order, like=job.origins)
    note_written(Path(path))
    return sum(label is not None for label in labels)
