"""Read a job's file again in such a way that the job finds its rows.

The rows' hashes depend on how the text was split and decoded. A guess of the reader never overrules what the job
has settled. A job that is told its file's real encoding takes its rows, columns and classes over to the new reading.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.options import AmbiguousFileError, ReadOptions
from fewlabel.files.reading import read_table
from fewlabel.files.table import Table
from fewlabel.job.identity import locate
from fewlabel.job.keys import Keying
from fewlabel.job.options import Options
from fewlabel.job.store import Store
from fewlabel.loop.journal import Journal

_UNRECORDED = "cp1252"  # How a job that has no record of its encoding read a file that is not Unicode.


@dataclass(frozen=True)
class Recoding:
    """How a job moves from one decoding of its file to another."""

    columns: dict[str, str]  #: Each column's new name, by its former one.
    cells: dict[str, str]  #: The same for the cells of the columns of labels and guesses.
    rows_fact: dict[str, Any]  #: The columns, hashes and encoding by which the job knows its rows from here on.
    encoding: str | None  #: The option, as the user gave it.

    def apply(self, journal: Journal, store: Store, label_cells: dict[int, str]) -> None:
        """Change the job. `label_cells` are those that it last took in, in the new decoding."""
        names = {old.strip(): new.strip() for old, new in self.cells.items() if old != new}
        for name in set(journal.classes) & names.keys():
            journal.rename_class(name, names[name])
        options = Options.from_json(store.get("options")).with_columns_renamed(self.columns)
        store.set("options", asdict(replace(options, encoding=self.encoding)))
        store.set("labels", {"rows": list(label_cells), "cells": list(label_cells.values())})
        store.set("rows", store.get("rows") | self.rows_fact)


def reread(
    path: Path, options: Options, known: dict[str, Any], stored_encoding: str | None, extra_hashes: np.ndarray | None
) -> tuple[Table, Recoding | None]:
    """Read a job's file.

    Parameters
    ----------
    path : Path
    options : Options
    known : dict
        The job's fact "rows".
    stored_encoding : str or None
        The option as the job has stored it.
    extra_hashes : ndarray or None
        Those of the user's own embeddings, which are a part of each row's hash.

    Returns
    -------
    Table, Recoding or None
        The table, and what has to change if the job has so far read it in another encoding.
    """
    if "hashes" not in known or not known.get("from_file"):
        return read_table(path, options.reading), None
    settled = known.get("encoding", stored_encoding or _UNRECORDED)

    def fitting(reading: ReadOptions) -> Table | None:
        """Return the reading with the most of the job's rows, of those that these options leave open."""
        try:
            table = read_table(path, reading)
        except AmbiguousFileError as error:
            return best(replace(reading, **choice) for choice in error.choices)
        except FewlabelError:
            return None
        return table if n_found(table) > min(len(table), len(known["hashes"])) / 2 else None

    def n_found(table: Table) -> int:
        return int(np.sum(_places(table, known, extra_hashes) >= 0))

    def best(readings: Iterable[ReadOptions]) -> Table | None:
        return max(filter(None, map(fitting, readings)), key=n_found, default=None)

    def split_otherwise() -> Table | None:
        """Return the reading with the job's rows, if the job split the lines at another delimiter or at none."""
        if options.delimiter or path.suffix.lower() not in (".csv", ".tsv", ".tab", ".txt"):
            return None
        return best(replace(options.reading, delimiter=mark) for mark in ("none", "\t", ";", ",", "|"))

    as_settled = replace(options.reading, encoding=settled)
    try:
        table = read_table(path, options.reading)
    except AmbiguousFileError as error:
        encodings = [] if options.encoding else [as_settled]
        readings = [*encodings, *(replace(options.reading, **choice) for choice in error.choices)]
        if found := best(readings):
            return found, None
        raise
    except FewlabelError:
        if options.verbatim and (found := split_otherwise()):  # Release 0.1.0 took more files for one column.
            return found, None
        raise
    if not any(map(table.find, known["columns"])) and (found := split_otherwise()):
        return found, None
    if (
        table.encoding in (None, settled)
        or (former := fitting(as_settled)) is None
        or n_found(former) <= n_found(table)
    ):
        return table, None
    if "encoding" in known and not options.encoding:
        return former, None
    if (len(former), len(former.columns)) != (len(table), len(table.columns)):
        return table, None
    return table, _recoding(options, known, former, table, extra_hashes)


def _hashes(table: Table, columns: list[str], extra: np.ndarray | None) -> np.ndarray:
    return table.row_hashes(columns) ^ (np.uint64(0) if extra is None else extra)


def _places(table: Table, known: dict[str, Any], extra: np.ndarray | None) -> np.ndarray:
    """Return the place of each of the job's rows in a table, or -1."""
    with suppress(ValueError):  # A column is missing, or the embeddings are of another length.
        found, wanted = _hashes(table, known["columns"], extra), known["hashes"]
        return locate(wanted, found, np.zeros_like(wanted), np.zeros_like(found))
    return np.full(len(known["hashes"]), -1)


def _recoding(
    options: Options, known: dict[str, Any], former: Table, table: Table, extra: np.ndarray | None
) -> Recoding:
    names = dict(zip(former.columns, table.columns, strict=True))
    columns = [names[former.require(name)] for name in known["columns"]]
    cells = {
        (old or ""): new or ""
        for name in (options.label_column, *options.prior_column, options.predictions)
        if name and (column := former.find(name))
        for old, new in zip(former.text(column), table.text(names[column]), strict=True)
    }
    places = _places(former, known, extra)
    hashes = np.where(places >= 0, _hashes(table, columns, extra)[places], known["hashes"])
    fact = {"columns": columns, "hashes": hashes, "encoding": table.encoding, "complete": False}
    if keying := Keying.stored(known, former):
        fact |= Keying(names.get(keying.key or ""), tuple(names[name] for name in keying.counters)).to_fact()
    return Recoding(names, cells, fact, options.encoding)
