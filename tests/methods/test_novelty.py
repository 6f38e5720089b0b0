import numpy as np
import pytest
from scipy import sparse

from fewlabel.methods.novelty import Novelty, find_novelty

EARLIER, NEW = np.arange(400), np.arange(400, 480)


def pool(rng):
    """Return rows of five clusters with heavy tails."""
    centers = np.random.default_rng(0).normal(scale=3, size=(5, 8))
    return centers[rng.integers(5, size=480)] + rng.standard_t(4, size=(480, 8))


def findings(change, runs):
    found = []
    for seed in range(runs):
        X = pool(rng := np.random.default_rng(seed))
        change(X, rng)
        found.append(find_novelty(X, EARLIER, NEW, seed))
    return found


def test_rows_like_the_earlier_ones_seldom_raise_an_alarm():
    assert sum(one != Novelty() for one in findings(lambda X, rng: None, 300)) <= 3


def test_a_shift_of_all_new_rows_is_found():
    def shift(X, rng):
        X[NEW] += 2

    assert sum(one.far_share is not None for one in findings(shift, 20)) >= 18


def test_a_new_class_of_twelve_rows_is_found_and_named():
    def add_class(X, rng):
        X[NEW[:12]] = rng.normal(scale=3, size=8) + rng.normal(size=(12, 8))

    groups = [one.group for one in findings(add_class, 20) if one.group]
    assert len(groups) >= 15
    assert np.isin(np.concatenate(groups), NEW[:12]).mean() > 0.95


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_one_row_sent_many_times_is_no_class(form):
    X = pool(np.random.default_rng(0))
    X[NEW[:30]] = 50
    assert find_novelty(form(X), EARLIER, NEW, 0) == Novelty()
