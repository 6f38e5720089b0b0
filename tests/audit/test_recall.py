"""The test of missed rows, against every order in which they can turn up."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from fewlabel.audit.recall import allowed_missed, reads_to_pass

N_ROWS, COUNTS = 16, np.arange(4)


def chance_of_passing(n_sought, reads):
    """Return the share of the orders in which, for some f, at most f sought rows are among the first `reads[f]`."""
    places = np.array(list(combinations(range(N_ROWS), n_sought)))
    seen = (places[:, :, None] < np.asarray(reads)).sum(axis=1)
    return np.mean((seen <= np.arange(len(reads))).any(axis=1))


@pytest.mark.parametrize(("found", "min_recall"), [(1, 0.9), (9, 0.75), (4, 0.5), (6, 0.35)])
@pytest.mark.parametrize("kept", [0, 0.3, 0.7])
def test_each_length_is_the_shortest_that_keeps_false_passes_within_alpha(found, min_recall, kept):
    too_many = COUNTS + allowed_missed(found + COUNTS, min_recall) + 1
    alphas = 0.213 * (1 - kept ** (COUNTS + 1.0))
    reads = reads_to_pass(N_ROWS, too_many, alphas).tolist()

    assert reads == sorted(reads)
    for n_sought in range(too_many[0], N_ROWS + 1):
        false = np.sum(too_many <= n_sought)  # A pass with fewer than this many sought rows is false.
        assert chance_of_passing(n_sought, reads[:false]) <= alphas[false - 1] + 1e-12
    for count in COUNTS[too_many <= N_ROWS]:
        if reads[count] > max([1, *reads[:count]]):
            assert chance_of_passing(too_many[count], [*reads[:count], reads[count] - 1]) > alphas[count]


@pytest.mark.parametrize("level", ["0.5", "0.8", "0.9", "0.95", "0.99"])
def test_the_allowed_misses_are_the_most_that_keep_the_recall(level):
    for found in range(1, 400):
        missed = int(allowed_missed(found, float(level)))
        assert Fraction(found, found + missed) >= Fraction(level) > Fraction(found, found + missed + 1)
