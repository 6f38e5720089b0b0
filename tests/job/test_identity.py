import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewlabel.job.identity import locate

ROWS = st.lists(st.tuples(st.integers(1, 4), st.sampled_from([0, 16, 32])), min_size=1, max_size=12)


def plain_locate(known, found):
    """Give each row the first free one with its cells and label, else the first with its cells."""
    positions, free = [-1] * len(known), list(range(len(found)))
    for width in (2, 1):
        for row, wanted in enumerate(known):
            match = next((at for at in free if found[at][:width] == wanted[:width]), None)
            if positions[row] < 0 and match is not None:
                positions[row] = match
                free.remove(match)
    return positions


def located(known, found):
    (known, known_marks), (found, found_marks) = (np.array(rows, dtype=np.uint64).T for rows in (known, found))
    return locate(known, found, known_marks, found_marks).tolist()


@given(ROWS, ROWS)
def test_rows_are_found_as_by_the_plain_definition(known, found):
    found = [(9, 0), *found]  # The rows have moved.
    assert located(known, found) == plain_locate(known, found)


@given(ROWS, ROWS)
def test_filling_cells_and_appending_move_no_row(known, more):
    assert located(known, [(cells, mark or 32) for cells, mark in known] + more) == list(range(len(known)))
