"""A person's answers alone, which can be saved even from a job whose rows were edited or removed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.writing import write_table
from fewlabel.job.columns import output_columns
from fewlabel.job.data import read_data
from fewlabel.job.options import resolve_options
from fewlabel.job.overwriting import overwriting
from fewlabel.job.store import Store
from fewlabel.job.written import note_written
from fewlabel.loop.state import State


def export_answers(path: Path, folder: Path, given: Mapping[str, Any], destination: Path) -> tuple[int, int, Path]:
    """Write the data as it is now, with answers and no machine labels. The job does not change.

    Returns the number of answers written, the number whose rows are no longer in the file, and the file beside
    `destination` that lists these, if there are any. It has no column ``row``: nothing can tell which rows they are
    now, so `fewlabel answer` must not take it.
    """
    if (store := Store.find(folder)) is None:
        raise FewlabelError(f"There is no job in {folder}.")
    state = State(store.read(0))
    data = read_data(path, resolve_options(path, given, store, state), store, state.n_rows)
    answers = {row: state.classes.name(number) for row, number in state.answers.items()}
    answers |= data.changed_answers()
    found = {data.positions[row]: label for row, label in answers.items() if data.positions[row] >= 0}
    labels = np.full(len(data.file), None)
    labels[list(found)] = list(found.values())
    new, order = output_columns(data.file.columns, data.columns.label, labels, {})
    lost = {row: label for row, label in sorted(answers.items()) if data.positions[row] < 0}
    rest = destination.with_name(f"{destination.stem}.unmatched.csv")
    with overwriting(destination, data.columns.label):
        if lost:
            cells = {"former_row": list(lost), data.columns.label: list(lost.values())}
            with overwriting(rest, data.columns.label, named=False):
                write_table(replace(data.file.take([0] * len(lost)), header={}), rest, cells, columns=list(cells))
            note_written(rest)
        write_table(data.file, destination, new, columns=order)
    note_written(destination)
    return len(found), len(lost), rest
