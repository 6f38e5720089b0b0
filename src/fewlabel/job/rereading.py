"""Read a job's file again in such a way that the job finds its rows.

The rows' hashes depend on how the text was decoded. So a job that is told its file's real encoding takes its rows,
columns and classes over to the new reading, and a guess of the reader never overrules what the job has settled.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.options import AmbiguousFileError, ReadOptions
from fewlabel.files.reading import read_table
from fewlabel.files.table import Table
from fewlabel.job.identity import locate
from fewlabel.job.intake import recall, remember
from fewlabel.job.options import Options
from fewlabel.job.store import Store
from fewlabel.loop.events import ClassRenamed, Event
from fewlabel.loop.state import State

_UNRECORDED = "cp1252"  # How a job that has no record of its encoding read a file that is not Unicode.


def reread(path: Path, options: Options, store: Store, extra_hashes: np.ndarray | None) -> tuple[Table, Options]:
    """Return the data, and the options with any names that a new encoding has changed.

    `extra_hashes` are those of the user's own embeddings, which are a part of each row's hash.
    """
    known = store.get("rows", "columns")
    if "hashes" not in known:
        return read_table(path, options.reading), options
    settled = known.get("encoding", store.get("options").get("encoding") or _UNRECORDED)

    def fitting(reading: ReadOptions) -> Table | None:
        """Return the first reading that has the job's rows, of those that these options leave open."""
        try:
            table = read_table(path, reading)
        except AmbiguousFileError as error:
            return next(filter(None, (fitting(replace(reading, **choice)) for choice in error.choices)), None)
        except FewlabelError:
            return None
        return table if _places(table, known, extra_hashes) is not None else None

    as_settled = replace(options.reading, encoding=settled)
    try:
        table = read_table(path, options.reading)
    except AmbiguousFileError as error:
        encodings = [] if options.encoding else [as_settled]
        readings = [*encodings, *(replace(options.reading, **choice) for choice in error.choices)]
        if found := next(filter(None, map(fitting, readings)), None):
            return found, options
        raise
    if table.encoding in (None, settled) or _places(table, known, extra_hashes) is not None:
        return table, options
    if (former := fitting(as_settled)) is None:
        return table, options
    if "encoding" in known and not options.encoding:
        return former, options
    if (len(former), len(former.columns)) != (len(table), len(table.columns)):
        return table, options
    return table, _recode(store, options, former, table, extra_hashes)


def _hashes(table: Table, columns: list[str], extra: np.ndarray | None) -> np.ndarray:
    return table.row_hashes(columns) ^ (np.uint64(0) if extra is None else extra)


def _places(table: Table, known: dict[str, Any], extra: np.ndarray | None) -> np.ndarray | None:
    """Return the place of each of the job's rows in a table, or None if any is not there."""
    with suppress(ValueError):  # A column is missing, or the embeddings are of another length.
        found, wanted = _hashes(table, known["columns"], extra), known["hashes"]
        places = locate(wanted, found, np.zeros_like(wanted), np.zeros_like(found))
        return places if (places >= 0).all() else None
    return None


def _recode(store: Store, options: Options, former: Table, table: Table, extra: np.ndarray | None) -> Options:
    """Move a job from one decoding of its file to another."""
    known = store.get("rows")
    names = dict(zip(former.columns, table.columns, strict=True))
    columns = [names[former.require(name)] for name in known["columns"]]
    spelling = {
        (old or ""): new or ""
        for name in (options.label_column, options.prior_column, options.predictions)
        if name and (column := former.find(name))
        for old, new in zip(former.text(column), table.text(names[column]), strict=True)
    }
    stored = Options.from_json(store.get("options")).with_columns_renamed(names)
    trimmed = {old.strip(): new.strip() for old, new in spelling.items() if old != new}
    with store.transaction():
        classes = State(store.read(0)).classes.names
        renamed: list[Event] = [ClassRenamed(name, trimmed[name]) for name in classes if name in trimmed]
        store.append(renamed)
        remember(store, "labels", {row: spelling.get(cell, cell) for row, cell in recall(store, "labels").items()})
        hashes = _hashes(table, columns, extra)[_places(former, known, extra)]
        store.set("rows", {"columns": columns, "hashes": hashes, "encoding": table.encoding})
        store.set("options", asdict(replace(stored, encoding=options.encoding)))
    return options.with_columns_renamed(names)
