"""The exported prediction sets cover at their stated rate, or are left out."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from benchmarks.tcm_coverage import simulate
from fewlabel import Labeler
from fewlabel.methods.tcm.prediction_sets import conformal_limit

X, Y = make_blobs(1200, n_features=4, centers=8, cluster_std=3, random_state=0)


def test_sets_cover_before_during_and_after_an_audit():
    # These jobs have 27 uniform rows, which are enough for sets while most of the pool is unanswered.
    pool = make_blobs(2400, n_features=4, centers=8, cluster_std=3, random_state=0)
    figures = simulate(*pool, answers=240, jobs=25)
    assert figures.coverage.notna().all()
    by_stage = figures.groupby("stage").coverage
    assert (by_stage.mean() + 2 * by_stage.sem() >= 0.95).all()
    assert figures["size"].mean() < 3
    assert figures.incredible.mean() <= 0.05


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_answers_that_are_no_random_sample_give_no_sets(share):
    given = X[:, 0] < np.quantile(X[:, 0], share)
    sets = Labeler(X, np.where(given, Y, np.nan), method="tcm").result().columns["prediction_set"]
    assert set(sets[~given]) == {None}
    assert None not in set(sets[given])


@pytest.mark.parametrize(("size", "missed"), [(18, 0), (19, 1 / 20), (38, 1 / 39), (99, 5 / 100)])
def test_the_limit_misses_as_often_as_ranks_say(size, missed):
    values = np.arange(size + 1.0)
    assert np.mean([value > conformal_limit(values[values != value], 0.05) for value in values]) == missed
