"""The estimates: their intervals by themselves, and in whole jobs."""

from math import isnan

import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from benchmarks.coverage import CASES, measure
from fewlabel import Labeler
from fewlabel.audit.estimates import SKIPPED, Tally, estimate

COVERAGE = 0.93


def of_one_stratum(sizes, labels, truths):
    """Return the estimates for a pool with `sizes` labels of each class, from a sample with these `labels`."""
    labels, truths = np.array(labels), np.array(truths)
    tally = Tally(
        sizes=np.array([[*sizes, 0]]),
        strata=np.zeros(len(labels), dtype=int),
        labels=labels,
        truths=truths,
        sampled=np.ones(len(labels), dtype=bool),
        answered=np.bincount(truths[truths >= 0], minlength=len(sizes)),
        n_skipped=int(np.sum(truths == SKIPPED)),
        n_rows=sum(sizes),
    )
    return estimate(tally, list(range(len(sizes))))


@pytest.mark.parametrize("n_read", [10, 60])
def test_a_plain_sample_covers_every_number_of_errors(n_read):
    n_rows, seen = 2000, np.arange(n_read + 1)
    intervals = [of_one_stratum([n_rows, 0], [0] * n_read, [1] * k + [0] * (n_read - k)).accuracy for k in seen]
    low, high = np.array([(one.low, one.high) for one in intervals]).T
    for errors in range(n_rows + 1):
        true = 1 - (errors - seen) / (n_rows - n_read)
        covers = (low <= true + 1e-9) & (true <= high + 1e-9)
        assert hypergeom.pmf(seen, n_rows, errors, n_read) @ covers >= COVERAGE


def test_a_class_that_no_random_row_has_gets_no_precision_or_recall():
    estimates = of_one_stratum([500, 480, 20], [0, 1] * 50, [1] * 10 + [0, 1] * 45)
    assert isnan(estimates.precision[2].value)
    assert isnan(estimates.recall[2].value)
    assert estimates.shares[2].low == 0
    assert sum(share.value for share in estimates.shares.values()) == pytest.approx(1, abs=0.002)


def test_a_thin_sample_is_told_by_its_interval_alone():
    assert str(of_one_stratum([1000], [0] * 10, [0] * 10)).startswith("The machine's 990 labels are between 7")
    assert str(of_one_stratum([1000], [0] * 100, [0] * 100)).startswith("The machine's 900 labels are 100% right (96")


def test_a_sample_that_grows_after_the_errors_were_mended_does_not_flatter():
    truth = np.arange(4000) % 2
    wrong = np.arange(4000) % 5 == 0
    errors = []
    for seed in range(5):
        labeler = Labeler.from_predictions(truth ^ wrong, goal="measure", budget=1000, random_state=seed)
        labeler.run(truth.__getitem__, 1000)
        mended = np.setdiff1d(np.flatnonzero(wrong), list(labeler.answers))[:100]
        labeler.tell(mended, truth[mended])
        labeler.configure(budget=3100)
        result = labeler.run(truth.__getitem__, 2000)
        errors.append(result.estimates.accuracy.value - np.mean(~wrong[result.source == "guess"]))
    assert abs(np.mean(errors)) < 0.04  # A sample that passed over the mended rows would be 8 points too high.


@pytest.mark.parametrize("goal", ["most", "measure"])
def test_intervals_cover_in_whole_jobs(goal):
    jobs, cases = 20, [case for case in CASES.values() if not case.learning]
    outcomes = [measure(case, goal, jobs) for case in cases]
    for figure in outcomes[0][0]:
        by_case = np.array([covered[figure] for covered, _, _ in outcomes])
        assert by_case.mean() >= COVERAGE
        assert by_case.min() * jobs >= binom.ppf(0.001, jobs, COVERAGE)
    assert abs(np.mean([errors for _, errors, _ in outcomes])) < 0.01


def test_the_recall_of_a_class_to_find_counts_its_answers():
    truth = (np.arange(3000) % 10 == 0).astype(int)
    given = np.where((truth == 1) & (np.arange(3000) >= 200), 1, np.nan)  # The machine misses the other 20 of 300.
    labeler = Labeler.from_predictions(np.zeros(3000, int), y=given, find=1, min_recall=0.8)
    labeler.certify_now()
    result = labeler.run(truth.__getitem__, 50)
    recall = result.estimates.recall[1]
    assert 0.7 < recall.low <= np.mean(result.labels[truth == 1] == 1) <= recall.high
