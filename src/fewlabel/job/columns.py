"""The columns that a job reads by its options, and those that it writes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fewlabel.files.table import Table
from fewlabel.job.options import Options
from fewlabel.schema.roles import OUTPUTS, Roles, find_roles


def assign_roles(table: Table, options: Options, truth: str | None, identity: list[str] | None) -> Roles:
    """Sort the columns of a table as a job's options say. See `find_roles`."""
    return find_roles(
        table,
        options.label_column,
        prior_columns=[*options.prior_column, *options.prior_score],
        predictions=options.predictions,
        score=options.score,
        truth=truth,
        ignore=options.ignore,
        kinds=options.kinds,
        identity=identity,
    )


def output_columns(
    columns: list[str], label: str, labels: Any, details: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return the columns to set in an output file, and the order of all of its columns.

    The label column keeps its place, and the `details` (source, confidence, ...) follow it under its name. They take
    the place of those of an earlier export.
    """
    new = {label: labels}
    for name, values in details.items():
        fractions = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        new[f"{label}_{name}"] = values.astype(np.float64).round(4) if fractions else values
    ours = {f"{label}_{name}" for name in (*OUTPUTS, *details)}
    order = [column for column in columns if column not in ours]
    at = order.index(label) if label in order else len(order)
    return new, [*order[:at], *new, *order[at + 1 :]]
