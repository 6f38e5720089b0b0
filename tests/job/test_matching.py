"""Any run of changes to a table, against a plain record of which row is which."""

import numpy as np
import pandas as pd
import pytest

from fewlabel.job.changes import LastChange, take_in
from fewlabel.job.fingerprints import frame_as_table
from fewlabel.job.matching import Offered, match_table
from fewlabel.job.store import Store
from fewlabel.loop.events import Configured
from fewlabel.loop.journal import Journal


def match_and_take_in(journal, store, frame):
    offered = Offered(frame_as_table(frame, "frame"), list(frame.columns), [], None, {})
    with journal.reading() as state:
        match = match_table(offered, store.get("rows"), state, {})
    take_in(journal, store, match.changes, match.fact, LastChange.of(store))
    journal.begin(Configured(len(match.positions), 0.05, None), 0.95, 0, [])
    return match


def weekly_frames(rng, n_values):
    """Yield frames whose index is each row's lasting number, with the rows that were edited."""
    frame = pd.DataFrame({"value": rng.integers(n_values, size=60)})
    yield frame, []
    for first in range(60, 120, 10):
        frame = frame.drop(rng.choice(frame.index, rng.integers(4), replace=False))
        edited = rng.choice(frame.index, rng.integers(4), replace=False)
        frame.loc[edited, "value"] = (frame.value[edited] + rng.integers(1, n_values, len(edited))) % n_values
        frame = pd.concat([frame, pd.DataFrame({"value": rng.integers(n_values, size=10)}, range(first, first + 10))])
        frame = frame.sample(frac=1, random_state=rng) if rng.random() < 0.5 else frame
        yield frame, sorted(edited)


@pytest.mark.parametrize("n_values", [3, 10**9], ids=["alike rows", "distinct rows"])
def test_a_row_keeps_its_number_as_long_as_its_key(n_values):
    for seed in range(15):
        journal, numbers = Journal(store := Store()), {}
        for frame, edited in weekly_frames(np.random.default_rng(seed), n_values):
            match = match_and_take_in(journal, store, frame.assign(id=frame.index))
            rows = match.rows.tolist()
            assert list(map(numbers.setdefault, frame.index, rows, strict=True)) == rows
            assert len(set(numbers.values())) == len(numbers)
            assert (match.changes.edited, match.changes.doubt) == (sorted(numbers[key] for key in edited), None)


@pytest.mark.parametrize("n_values", [3, 10**9], ids=["alike rows", "distinct rows"])
def test_under_ids_that_are_counted_anew_no_row_takes_other_cells_unmarked(n_values):
    for seed in range(15):
        journal, values = Journal(store := Store()), {}
        for frame, edited in weekly_frames(np.random.default_rng(seed), n_values):
            match = match_and_take_in(journal, store, frame.assign(id=range(len(frame))))
            now = dict(zip(match.rows.tolist(), frame.value, strict=True))
            changed = [row for row in sorted(now) if values.get(row, now[row]) != now[row]]
            assert changed == match.changes.edited
            assert n_values == 3 or len(changed) <= len(edited)
            values |= now


@pytest.mark.parametrize("gone", [[18], [16, 17, 18], [17]])
def test_rows_that_are_replaced_near_the_end_do_not_pass_their_answers_on(gone):
    journal, values = Journal(store := Store()), np.arange(20) * 1.5
    match_and_take_in(journal, store, pd.DataFrame({"id": range(20), "value": values}))
    values = np.append(np.delete(values, gone), 100.5 + np.array(gone))
    changes = match_and_take_in(journal, store, pd.DataFrame({"id": range(20), "value": values})).changes
    assert (changes.edited, changes.removed, len(changes.added)) == ([], gone, len(gone))
