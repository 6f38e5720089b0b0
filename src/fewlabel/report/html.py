"""Gather what a job shows, and fill in the report's template."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from fewlabel.audit.certificate import percent
from fewlabel.files.saving import Origins, replacing
from fewlabel.labeler import Labeler
from fewlabel.loop.state import State
from fewlabel.loop.wording import small_classes
from fewlabel.report.charts import Curve, line_chart
from fewlabel.report.classes import class_lines
from fewlabel.report.commands import how_to_take, label_command
from fewlabel.report.estimates import largest_first
from fewlabel.report.history import replay
from fewlabel.report.pool_map import draw_map

if TYPE_CHECKING:
    from fewlabel.job.job import Job

DOUBTS = 8
LABELED_SOURCES = ("person", "certified", "guess")


def write_report(
    path: str | Path,
    labeler: Labeler,
    *,
    title: str = "Labeling job",
    describe_row: Callable[[int], str] | None = None,
    withhold: Any = (),
    curves: Mapping[str, Curve] | None = None,
    like: Origins = None,
    command: Sequence[str] = (),
) -> None:
    """Write a job's report: one HTML file that loads nothing from anywhere.

    Parameters
    ----------
    path : str or Path
    labeler : Labeler
        The job, at any stage. While an audit runs, the report gives no unanswered row's guess away.
    title : str
    describe_row : callable, optional
        Takes a row's position and returns its content as plain text, for the list of doubtful answers.
    withhold : sequence of int
        As for `Labeler.result`.
    curves : dict of name to (answers, accuracy), optional
        Learning curves to draw, where the true labels are known.
    like : path or iterable of paths, optional
        The data. The report is no more readable than it is.
    command : sequence of str, optional
        The words of the command that opens the job. Without it, the next steps are given as Python.
    """
    result, status = labeler.result(withhold), labeler.status()
    classes, X = labeler.classes, labeler.features
    by_share = largest_first(status.estimates) if status.estimates else classes
    state = State(events := labeler.events)  # The labeler of a sorted frame gives out no state.
    small, certifies = small_classes(state), state.limits.has_end and status.goal != "measure"
    looked_again = all(audit.second_look for audit, _ in state.standing().parts)
    if len(result.source) > status.rows:
        present = np.setdiff1d(np.arange(len(result.source)), list(state.removed))
        result, X = result.take(present), None if X is None else X[present]
    codes = pd.Index(classes, dtype=object, tupleize_cols=False).get_indexer(result.labels.astype(object))
    by_source = {source: result.source == source for source in LABELED_SOURCES}
    lines = class_lines(classes, codes, by_source, labeler.audit_counts(), result.certificate, by_share)
    counts = {source: int(mask.sum()) for source, mask in by_source.items()} | {"none": int(np.sum(codes < 0))}
    blind = status.stage == "auditing"
    all_answered = status.answers == status.rows

    page = _template().render(
        title=title,
        today=date.today(),
        status=status,
        certificate=result.certificate,
        wants_certificate=certifies and not all_answered,
        all_answered=all_answered,
        small_classes=small,
        looked_again=looked_again,
        steps=[(step, how_to_take(step.changes, command)) for step in status.next_steps],
        has_command=bool(command),
        classes=classes,
        answers=labeler.answers,
        counts=counts,
        lines=lines,
        lines_by_share=sorted(lines, key=lambda line: line.rank),
        progress=line_chart(*replay(events)) if status.answers else None,
        learning=line_chart(curves) if curves else None,
        has_model=X is not None,
        blind=blind,
        map=None if X is None else draw_map(X, codes, result.source, lines, blind),
        doubts=labeler.doubtful(DOUBTS),
        describe_row=describe_row,
    )
    with replacing(path, like) as file:
        file.write(page.encode(errors="replace"))


def write_job_report(path: Path, job: Job, title: str, curves: Mapping[str, Curve] | None = None) -> None:
    """Write the report of a job on a file, with its rows' content and its next steps as commands."""
    from fewlabel.job.rows import Rows

    describe, command = Rows(job).describe, label_command(job)
    write_report(
        path, job.labeler, title=title, describe_row=describe, curves=curves, like=job.origins, command=command
    )


def _template() -> Any:
    environment = Environment(
        loader=PackageLoader("fewlabel.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "percent": percent}
    return environment.get_template("report.html")
