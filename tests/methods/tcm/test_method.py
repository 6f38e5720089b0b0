"""The confidence machine in the loop."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs

from fewlabel import Labeler, TransductiveKNNClassifier
from fewlabel.methods.base import Evidence, Pool
from fewlabel.methods.tcm.method import TCMMethod

X, Y = load_digits(return_X_y=True)
X = X.astype(np.float32)
NONE = np.empty(0, np.int64)


def evidence(rows, codes, n_classes, prior=None):
    return Evidence(
        np.asarray(rows, np.int64), np.asarray(codes, np.int64), np.zeros(len(rows), bool), n_classes, prior
    )


def pick(fit, count, candidates):
    return fit.pick(count, candidates, NONE, np.random.default_rng(0))


@pytest.mark.parametrize(("codes", "n_classes"), [([], 0), ([], 3), ([0], 1), ([1, 1, 1], 2), ([0, 1, 2], 4)])
def test_few_answers_give_valid_output(codes, n_classes):
    n = len(codes)
    fit = TCMMethod(Pool(X[:200], 0)).fit(evidence(range(n), codes, n_classes))
    for chances in (fit.probabilities(np.arange(200)), fit.held_out(), fit.predict(X[-3:])):
        np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert n == 0 or set(fit.guess) <= set(codes)
    assert n_classes < 2 or fit.confidence.max() < 0.95
    assert sorted(pick(fit, 200 - n, np.arange(n, 200))) == list(range(n, 200))
    assert fit.columns(list("abcd")[:n_classes])["prediction_set"][-1] is None


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_guesses_columns_and_picks_are_the_machines(container):
    fit = TCMMethod(Pool(container(X), 0)).fit(evidence(range(100), Y[:100], 10))
    model = TransductiveKNNClassifier().fit(X[:100], Y[:100])
    columns = fit.columns(list(range(10)))
    sets = [json.loads(text) for text in columns["prediction_set"][:100]]
    np.testing.assert_array_equal(fit.guess, model.predict(X))
    np.testing.assert_array_equal(fit.predict(container(X[:50])), fit.probabilities(np.arange(50)))
    np.testing.assert_array_equal(columns["credibility"][100:], model.credibility(X[100:]))
    assert sets == Y[:100, None].tolist()
    others = TransductiveKNNClassifier().fit(X[1:100], Y[1:100])
    assert columns["credibility"][0] == others.predict_p(X[:1])[0, Y[0]]
    assert model.closeness(X[pick(fit, 10, np.arange(100, len(X)))]).max() < 0.1


def test_a_rise_in_out_of_bag_error_turns_to_random_rows_also_on_resuming():
    rows, labels = make_blobs(2000, centers=[[0, 0], [3, 0]], random_state=0)
    method, asked = TCMMethod(Pool(rows, 0)), NONE
    while len(asked) < 120:
        fit = method.fit(evidence(asked, labels[asked], 2))
        asked = np.append(asked, pick(fit, 6, np.setdiff1d(np.arange(2000), asked)))
    distance_to_boundary = abs(rows[asked, 0] - 1.5)
    assert distance_to_boundary[24:36].mean() < 0.7 < 1.2 < distance_to_boundary[-30:].mean()
    resumed = TCMMethod(Pool(rows, 0)).fit(evidence(asked[:-6], labels[asked[:-6]], 2))
    np.testing.assert_array_equal(pick(resumed, 6, np.setdiff1d(np.arange(2000), asked[:-6])), asked[-6:])


@pytest.mark.parametrize(("answers", "noisy"), [(10, 0), (40, 0), (200, 12)])
def test_an_unreached_cluster_is_asked_about_and_never_confident(answers, noisy):
    rows, labels = make_blobs([450, 450, 100], centers=[[0, 0], [10, 0], [-20, 20]], random_state=0)
    asked = np.flatnonzero(labels < 2)[:answers]
    if noisy:
        # Answers along the boundary raise the out-of-bag error, and so bring on the random stage.
        rows[asked[30 : 30 + noisy]] = np.random.default_rng(0).normal([5, 0], 0.1, size=(noisy, 2))
    fit = TCMMethod(Pool(rows, 0)).fit(evidence(asked, labels[asked], 2))
    assert 2 in labels[pick(fit, 10, np.setdiff1d(np.arange(1000), asked))]
    assert fit.confidence[labels == 2].max() < 0.8


def test_no_batch_of_copies():
    rows = np.vstack([np.repeat(X[:3], 300, axis=0), X[3:40]])
    picked = pick(TCMMethod(Pool(rows, 0)).fit(evidence([0], [0], 1)), 20, np.arange(1, len(rows)))
    assert len(np.unique(rows[[0, *picked]], axis=0)) == 21


def test_the_prior_starts_and_answers_outweigh_it():
    method, misleading = TCMMethod(Pool(X, 0)), np.eye(10)[(Y + 1) % 10]
    np.testing.assert_array_equal(method.fit(evidence([], [], 10, misleading)).guess, (Y + 1) % 10)
    assert np.mean(method.fit(evidence(range(0, 1797, 6), Y[::6], 10, misleading)).guess == Y) > 0.93


def test_a_whole_job_from_zero_labels():
    result = Labeler(X, method="tcm", budget=300).run(lambda rows: Y[rows], batch_size=20)
    certified = result.source == "certified"
    assert certified.sum() > 900
    assert np.mean(result.labels[certified] != Y[certified]) <= 0.05
    assert {"credibility", "prediction_set"} <= set(result.to_frame())
