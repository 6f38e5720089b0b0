"""What the graph method claims about learning, by seeded simulation."""

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression

from fewlabel import GraphKernelClassifier
from fewlabel.methods.graph.settings import GraphSettings


def test_forty_picked_digits_beat_two_hundred_random_ones(study, digits):
    X, y = digits
    job, rows = study(X, y), np.random.default_rng(0).permutation(len(y))
    plain = (
        LogisticRegression(max_iter=500).fit(X[rows[:200]] / 16, y[rows[:200]]).score(X[rows[200:]] / 16, y[rows[200:]])
    )
    assert job.accuracy(job.learn(10, 10, 10, 10)) > plain


def test_the_metric_finds_the_columns_that_matter(study):
    X = np.random.default_rng(0).standard_normal((1000, 40))
    y = (X[:, 0] + X[:, 1] > 0).astype(int)
    learned, plain = (study(X, y, settings=GraphSettings(use_views=False, learn_metric=on)) for on in (True, False))
    assert learned.accuracy(learned.fit(np.arange(100))) > plain.accuracy(plain.fit(np.arange(100))) + 0.02


def test_the_graph_counts_for_more_where_the_classes_follow_it(study):
    X, y = make_moons(500, noise=0.05, random_state=0)
    noise = np.random.default_rng(0).standard_normal((500, 40))
    plain_share = [
        1 - study(*pool).fit(np.arange(80)).model.regression_.graph_mix_.sum()
        for pool in [(X, y), (noise, 1 * (noise[:, 0] > 0))]
    ]
    assert plain_share[0] < 0.4 < plain_share[1]


def test_confidence_is_calibrated_and_ranks_the_mistakes_last(study, blobs):
    job = study(*blobs([800, 800, 800], apart=2))
    fit = job.learn(20, 40, 80, 160)
    confidence, right = fit.confidence[job.rest], (fit.guess == job.y)[job.rest]
    bins = np.array_split(np.argsort(confidence), 10)
    assert np.mean([abs(confidence[rows].mean() - right[rows].mean()) for rows in bins]) < 0.05
    assert right[bins[-1]].mean() > 0.97
    assert right[bins[0]].mean() < 0.65


@pytest.mark.parametrize("answers", [0, 1, 20])
def test_one_class_gives_no_certainty(study, blobs, answers):
    X, y = blobs([100, 100])
    assert study(X, y).fit(np.flatnonzero(y == 0)[:answers]).confidence.max() <= 0.75


def test_a_cluster_that_no_answer_reaches_is_doubted_and_asked_about(study, blobs):
    job = study(*blobs([200, 200, 30], apart=15))
    fit = job.fit(np.flatnonzero(job.y < 2)[:40])
    assert fit.confidence[job.y == 2].max() < 0.5 < 0.9 < np.median(fit.confidence[job.y < 2])
    assert job.y[fit.pick(1, job.rest, job.rows[:0], job.rng)] == 2


def test_a_question_on_its_way_is_not_asked_again_nearby(study, blobs):
    job = study(*blobs([100, 100], apart=15))
    for cluster in (0, 1):
        pending = np.flatnonzero(job.y == cluster)[:1]
        assert job.y[job.fit().pick(1, np.setdiff1d(job.rest, pending), pending, job.rng)] != cluster


def test_a_rare_class_is_met_twice_as_soon_as_by_chance(study, blobs):
    waits = []
    for seed in range(6):
        job = study(*blobs([400, 392, 8], apart=4, seed=seed), seed=seed)
        while not np.any(job.y[job.rows] == 2):
            job.learn(10)
        waits.append(np.argmax(job.y[job.rows] == 2) + 1)
    assert np.mean(waits) < 801 / 9 / 2


def test_a_wrong_answer_stands_out_and_does_little_harm(study, blobs):
    X, y = blobs([200, 200], apart=5)
    wrong = np.isin(np.arange(400), [3, 33, 63])
    job = study(X, np.where(wrong, 1 - y, y))
    fit = job.fit(np.arange(80))
    np.testing.assert_array_equal(fit.held_out().argmax(axis=1), y[:80])
    assert job.accuracy(fit) > 0.99


def test_a_good_prior_helps_at_once_and_a_bad_one_is_dropped(study, digits):
    X, y = digits
    rng = np.random.default_rng(0)
    good = np.eye(10)[np.where(rng.random(len(y)) < 0.7, y, rng.integers(10, size=len(y)))]
    good[::3] = 0  # No guess.

    def accuracy(prior, answers):
        job = study(X, y, prior=prior)
        return job.accuracy(job.fit(np.arange(answers)))

    assert accuracy(good, 5) > 0.85
    assert accuracy(good * 1e-3 + 5, 5) == pytest.approx(accuracy(good, 5), abs=0.005)
    for bad in rng.random(good.shape), np.roll(good, 1, axis=1):
        assert accuracy(bad, 100) > accuracy(None, 100) - 0.01


def test_the_classifier_fills_in_text_labels_and_keeps_the_given_ones():
    X, truth = make_moons(400, noise=0.05, random_state=0)
    names = np.array(["lower", "upper"], dtype=object)[truth]
    y = np.where(np.arange(400) < 60, names, -1)
    y[0] = "lower" if y[0] == "upper" else "upper"
    model = GraphKernelClassifier().fit(X, y)
    assert model.classes_.tolist() == ["lower", "upper"]
    assert model.transduction_[0] == y[0]
    assert np.mean(model.transduction_ == names) > 0.98
    assert model.score(X, y) == np.mean(model.predict(X[:60]) == y[:60])


def test_the_band_is_narrow_at_labels_and_wide_far_from_them(blobs):
    X, y = blobs([100, 100, 100], apart=10)
    known = (y < 2) & (np.arange(300) < 60)
    band = GraphKernelClassifier().fit(X, np.where(known, y, -1)).confidence_band(X)
    assert 0 < band[known].mean() < band[~known & (y < 2)].mean() < band[y == 2].min()
