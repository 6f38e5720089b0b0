"""What each column of the data is for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import is_error_value
from fewlabel.files.nesting import listed_labels
from fewlabel.files.notation import MISSING
from fewlabel.files.table import Table

#: What follows the label column's name in the names of the columns that fewlabel writes.
OUTPUTS = ("source", "confidence", "credibility", "prediction_set", "band")
_SOURCES = {"person", "certified", "guess", "none"}
_ALSO_CLASSES = ("unknown", "missing", "nil", "nat")  #: As labels, these words mean what they say.
_SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class Roles:
    """The columns of a table by role."""

    label: str  #: The column of answers, which the table may lack.
    source: str | None  #: The column of an earlier export that says who made each label.
    hidden: dict[str, str]  #: The columns that hold answers or guesses, each with the reason. Nobody sees them.
    shown: list[str]  #: The rows' own content.
    features: list[str]  #: The shown columns, less the ignored ones.
    identity: list[str]  #: The columns that tell the rows apart, and so must not change.


def find_roles(
    table: Table,
    label_column: str,
    *,
    prior_columns: Collection[str] = (),
    predictions: str | None = None,
    score: str | None = None,
    truth: str | None = None,
    ignore: Collection[str] = (),
    kinds: Mapping[str, str] | None = None,
    identity: list[str] | None = None,
) -> Roles:
    """Sort the columns of a table into answers, guesses and the rows' own content.

    Parameters
    ----------
    table : Table
    label_column : str
        The column of answers, which the table may lack.
    prior_columns : collection of str
        The columns of other models' guesses to learn from, and of their scores.
    predictions, score : str, optional
        The columns of another model's guesses to audit, and of its scores.
    truth : str, optional
        The column, or the file, of the true labels in a simulation.
    ignore : collection of str
        Columns to show but not learn from.
    kinds : mapping, optional
        The kinds that the user has set, by column.
    identity : list of str, optional
        The `Roles.identity` of the job's first command, if this is a later one.

    Returns
    -------
    Roles
    """
    kinds = kinds or {}
    label = table.find(label_column) or label_column
    if label not in table.columns and (parts := _nested_in(table, label)):
        raise FewlabelError(f"{label!r} holds objects. Name a part as the --label-column, such as {parts[0]!r}.")
    exported = _earlier_outputs(table, label, resumed=identity is not None)
    hidden = {
        column: "written by fewlabel"
        for name in exported
        for column in (name, *(f"{name}_{output}" for output in OUTPUTS))
        if column in table.columns
    }
    if label in table.columns:
        hidden[label] = "answers"
    roles = [("prior", name) for name in prior_columns] + [("predictions", predictions), ("score", score)]
    roles.append(("true labels", None if truth and Path(truth).is_file() and not table.find(truth) else truth))
    hidden |= {table.require(name): role for role, name in roles if name}
    for role, name in roles:
        if role in ("prior", "score") and name and table.find(name) == label and label not in exported:
            raise FewlabelError(f"Column {label!r} cannot hold both answers and the {role}: name a --label-column.")
    if truth is None and label not in exported:
        _check_room(table, label, hidden)

    audited = [table.require(name) for name in (predictions, score) if name]
    if identity is None:
        identity = [column for column in table.columns if column not in hidden] + audited
    elif lost := [name for name in identity if table.find(name) is None]:
        raise FewlabelError(
            f"{table.path.name} has no column {lost[0]!r}, which it had when the job started. "
            "Restore the column, or start another job with --job DIR."
        )
    identity = [table.require(name) for name in identity]
    # A column added in mid-job may be anything, such as another model's guesses.
    hidden |= dict.fromkeys(sorted(set(table.columns) - {*identity, *hidden}), "added after the job started")
    shown = [column for column in identity if column not in hidden]
    ignored = {column for name in ignore for column in _nested_in(table, name) or [table.require(name)]}
    ignored |= {table.require(name) for name, kind in kinds.items() if kind == "ignore"}
    for name, kind in kinds.items():
        if (column := table.require(name)) in hidden and kind != "ignore":
            raise FewlabelError(f"Column {column!r} ({hidden[column]}) is never a feature, so it takes no --kind.")
    source = f"{label}_source" if label in exported else None
    return Roles(label, source, hidden, shown, [column for column in shown if column not in ignored], identity)


def _nested_in(table: Table, name: str) -> list[str]:
    """Return the columns that were made from the objects under this name."""
    return [column for column in table.columns if f"{column}.".startswith(f"{name}.")] if table.keys else []


def typed_labels(table: Table, roles: Roles, unlabeled: str | None, declared: Collection[str] = ()) -> dict[int, str]:
    """Return the label cells that a person filled, by row. In an export, no machine's label is among them.

    A spreadsheet's error value, such as the ``#N/A`` of a failed lookup, is no label unless it is a `declared` class.
    """
    role, rows = roles.hidden.get(roles.label), np.arange(len(table))
    if role is None or role == "true labels" or (role != "answers" and roles.source is None):
        return {}
    if roles.source is not None:
        # A label in a row for which fewlabel wrote none was typed there since.
        typed = ("person", "none", "") if role == "answers" else ("person",)
        sources = table.text(roles.source)
        counts = {cell: (cell or "").strip().lower() in typed for cell in set(sources)}
        rows = np.flatnonzero(np.fromiter(map(counts.get, sources), dtype=bool, count=len(sources)))
    cells = table.take(rows).text(roles.label)
    if not table.options.verbatim:
        single = {cell: _only_label(table, roles.label, cell, declared) for cell in dict.fromkeys(cells) if cell}
        cells = [cell and single[cell] for cell in cells]
    labels = {cell for cell in set(cells) if cell is not None and cell.strip() not in ("", unlabeled)}
    labels -= {cell for cell in labels if is_error_value(cell) and cell.strip() not in declared}
    return {row: cell for row, cell in zip(rows.tolist(), cells, strict=True) if cell is not None and cell in labels}


def _only_label(table: Table, column: str, cell: str, declared: Collection[str]) -> str | None:
    """Return the label in a cell that may be a list, such as ``["billing"]``, or refuse several."""
    labels = [cell] if cell.strip() in declared else listed_labels(cell)
    if len(labels) > 1:
        raise FewlabelError(
            f"Row {table.text(column).index(cell)} of {table.path.name} has {len(labels)} labels in column {column!r}: "
            f"{cell[:80]}. fewlabel gives each row one label. Keep one, or list the whole cell in --classes."
        )
    return labels[0] if labels else None


def may_mean_no_label(cell: str) -> bool:
    """Say whether a label cell, such as ``NA`` or ``-1``, may mark a row without a label and not a class."""
    word = cell.strip().lower()
    missing = MISSING.fullmatch(word) is not None and not word.startswith("#") and word not in _ALSO_CLASSES
    return missing or word in ("-1", "-1.0", "unlabeled", "unlabelled")


def _earlier_outputs(table: Table, label: str, resumed: bool) -> list[str]:
    """Return the label columns that fewlabel has filled in, told by the words in their ``_source`` columns."""
    sample, names = table.take(np.arange(min(len(table), _SAMPLE_ROWS))), []
    for name in (column.removesuffix("_source") for column in table.columns if column.endswith("_source")):
        words = {(cell or "").strip().lower() for cell in sample.text(f"{name}_source")} - {""}
        if not words & _SOURCES:
            continue
        # "none" and "person" are common words, so a user's own column, such as traffic_source, may hold them too.
        only_ours = words <= _SOURCES
        if name == label:
            ours = only_ours or resumed or "guess" in words or f"{name}_confidence" in table.columns
        elif f"{name}_confidence" in table.columns:
            ours = only_ours or bool(words & {"guess", "certified"})
        else:
            ours = "guess" in words or (only_ours and words != {"none"} and name in table.columns)
        if ours:
            names.append(name)
    return names


def _check_room(table: Table, label: str, hidden: dict[str, str]) -> None:
    """Refuse a file in which an export would overwrite the user's own column, or guesses could pass for answers."""
    for output in OUTPUTS:
        if (column := f"{label}_{output}") in table.columns and hidden.get(column) != "score":
            raise FewlabelError(
                f"{table.path.name} has a column {column!r}, a name that fewlabel writes to, but no {label}_source "
                "that says which labels are a person's. Restore that column, rename this one, or name another "
                "--label-column."
            )
