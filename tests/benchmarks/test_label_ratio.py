import json

import numpy as np
import pytest

from benchmarks.common import load_pool
from benchmarks.curves import label_ratio, schedule, share_right
from benchmarks.labels_comparison import HINDSIGHT, Comparison, PoolCurves
from benchmarks.robustness import with_mistakes, with_rare_class

BUDGETS = [40, 80, 160]
COUNTS = list(range(5, 405, 5))


def curve(answers):
    return np.log(answers) / 10


@pytest.mark.parametrize(("slower", "expected"), [(1, 1), (3, 3), (20, 8), (0.01, 0.5)])
def test_the_ratio_is_how_much_slower_the_peer_learns_within_limits(slower, expected):
    peer = curve(np.divide(BUDGETS, slower))
    assert label_ratio([1, *COUNTS], curve([1, *COUNTS]), BUDGETS, peer) == pytest.approx(expected)


def test_hindsight_beats_the_best_single_peer():
    peers = {"early": curve([20, 20, 20]), "late": curve([10, 40, 80])}
    comparison = Comparison({"pool": PoolCurves(BUDGETS, peers, {"graph": (COUNTS, curve(COUNTS))})})
    assert comparison.best_single("graph") == "late"
    assert comparison.ratios("graph", "late") == pytest.approx([16 ** (1 / 3)])
    assert comparison.ratios("graph", HINDSIGHT) == pytest.approx([2])


def test_an_answered_row_counts_as_right():
    assert share_right(np.zeros(4), np.array([0, 1, 1, 1]), np.array([3])) == 0.5
    assert share_right(np.zeros(4), np.array([0, 1, 1, 1]), np.array([0, 3]), answers=np.array([1, 1])) == 0.25


def test_the_schedule_is_that_of_the_recorded_curves(shared):
    path = shared("pools/peers.json")
    for name, record in json.loads(path.read_text()).items():
        assert schedule(load_pool(path.parents[1], name)[1]) == (record["budgets"], record["batch"])


def test_imperfect_people_and_pools_are_as_stated():
    y, rng = np.arange(20_000) % 4, np.random.default_rng(0)
    assert np.mean(with_mistakes(y, rng) != y) == pytest.approx(0.05, abs=0.005)
    rows, rare = with_rare_class(y, rng)
    assert np.mean(y[rows] == rare) == pytest.approx(0.01, abs=1e-4)
    assert len(np.unique(rows)) == len(rows)
