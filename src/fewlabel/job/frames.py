"""Data from Python as a job's rows: finding them in it, and putting what comes with them in the job's order."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.inputs import RowsAt, as_frame, as_matrix
from fewlabel.job import fingerprints
from fewlabel.job.matching import Match, Offered, match_in_order, match_table
from fewlabel.job.options import Options
from fewlabel.loop.classes import as_labels
from fewlabel.loop.prior import split_columns
from fewlabel.loop.state import State
from fewlabel.schema.kinds import named_as_id

_NAME = "X"


def match_rows(
    X: Any, audited: dict[str, Any], key: str | None, known: dict[str, Any], stored: Options, state: State, folder: Path
) -> Match:
    """Find a job's rows in data from Python, or refuse data that is not the job's.

    Parameters
    ----------
    X : array, frame, list of str or None
    audited : dict
        The ``predictions`` and perhaps the ``score``, in an audit of labels made elsewhere.
    key : str or None
        The option, if the user has given it.
    known : dict
        The job's fact "rows".
    stored : Options
    state : State
    folder : Path
        The job's, for a refusal.
    """
    guesses = as_frame({name: list(values) for name, values in audited.items()})
    matrix = None if X is None else as_matrix(X)
    if X is None or matrix is not None or (audited and state.n_rows and "columns" not in known):
        if key:
            raise FewlabelError(f"The key {key!r} has to be a column of X, in a job that was started with that frame.")
        if not audited:
            return match_in_order({"projections": fingerprints.projections(matrix)}, known, state, folder)
        hashes = fingerprints.frame_as_table(guesses, _NAME).row_hashes(list(audited))
        return match_in_order({"predictions": hashes}, known, state, folder)
    if state.n_rows and "hashes" not in known:
        raise FewlabelError(
            f"This is not the data of the job in {folder}: it has its rows in another form. Pass them as before, or "
            "give a new job another path."
        )
    frame = as_frame(X).rename(columns=str)
    if audited and len(guesses) != len(frame):
        raise FewlabelError(f"There are {len(guesses):,} predictions for the {len(frame):,} rows of X.")
    names = {"predictions": stored.predictions or "(predictions)", "score": stored.score or "(score)"}
    frame = frame.assign(**{names[role]: guesses[role] for role in audited})
    columns = known.get("columns", list(frame.columns)) if state.n_rows else list(frame.columns)
    if len(columns) == len(frame.columns) and not set(columns) & set(frame.columns):  # A list of texts has no name.
        frame.columns = columns
    index = X.index if hasattr(X, "iloc") else None
    if index is not None and index.name is not None and str(index.name) not in frame.columns:
        frame[str(index.name)] = index.to_numpy()
        if key is None and "counters" not in known and index.is_unique and named_as_id(index.name):
            key = str(index.name)
    table = fingerprints.frame_as_table(frame, _NAME)
    if lost := [name for name in columns if not table.find(name)]:
        raise FewlabelError(f"This is not the data of the job in {folder}: it has no column {lost[0]!r}.")
    identity = list(map(table.require, columns))
    offered = Offered(table, identity, [name for name in map(table.find, names.values()) if name in identity], key, {})
    match = match_table(offered, known, state, {})
    origin = {name: known[name] for name in ("encoding", "from_file") if name in known}
    return replace(match, fact=match.fact | origin | {"columns": columns})


def without_added_columns(X: Any, columns: list[str]) -> Any:
    """Return a frame with only the `columns` that its job began with. A later one may be anything, such as guesses."""
    kept = [name for name in getattr(X, "columns", ()) if str(name) in columns]
    return X[kept] if 0 < len(kept) < len(X.columns) else X


def in_job_order(inputs: Mapping[str, Any], match: Match) -> dict[str, Any]:
    """Return the parameters of a `Labeler`, with those that have a value for each row in the job's order."""
    places, count, ordered = match.stand_ins, len(match.rows), dict(inputs)

    def reordered(name: str, column: Any) -> Any:
        if len(column) != count:
            raise FewlabelError(f"{name} has {len(column):,} values for {count:,} rows.")
        if hasattr(column, "iloc"):
            return column.iloc[places]
        return column[places] if hasattr(column, "shape") else [column[place] for place in places]

    for name, values in inputs.items():
        if values is None or (isinstance(values, Mapping) and name != "X"):
            continue
        if name == "X":
            ordered[name] = RowsAt(values, places)
        elif name == "y":
            labels = as_labels(values, "y", count)
            ordered[name] = np.array([labels[at] if at >= 0 else None for at in match.positions], dtype=object)
        elif name in ("predictions", "score"):
            ordered[name] = reordered(name, values)
        elif name in ("prior", "prior_score"):
            ordered[name] = [reordered(name, column) for column in split_columns(values)]
    return ordered
