"""The estimator as users meet it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fewlabel import FewlabelError, TransductiveKNNClassifier

X, Y = load_iris(return_X_y=True)


def test_outputs_follow_from_the_p_values():
    model = TransductiveKNNClassifier().fit(X[::2], Y[::2])
    p = model.predict_p(X)
    second, first = np.sort(p)[:, -2:].T
    np.testing.assert_array_equal(p[np.arange(len(X)), model.predict(X)], first)
    np.testing.assert_array_equal(model.credibility(X), first)
    np.testing.assert_array_equal(model.confidence(X), 1 - second)
    np.testing.assert_array_equal(model.closeness(X), first - second)
    np.testing.assert_array_equal(model.predict_set(X, 0.8), p > 0.2)


def test_a_p_value_equal_to_the_level_is_outside_the_set():
    model = TransductiveKNNClassifier(1).fit([[0], [1], [2], [3], [4], [20], [21], [22], [23]], [0] * 5 + [1] * 4)
    assert model.predict_p([[2.5]])[0, 1] == 0.1
    assert model.predict_set([[2.5]], 0.9).tolist() == [[True, False]]


def test_tied_p_values_go_to_the_smaller_strangeness():
    model = TransductiveKNNClassifier(1).fit([[0], [1], [20], [21]], list("aabb"))
    assert model.closeness([[10], [11]]).tolist() == [0, 0]
    assert model.predict([[10], [11]]).tolist() == ["a", "b"]


def test_rows_like_no_class_are_rejected():
    rows, labels = make_blobs(100, centers=[[0, 0], [10, 0]], random_state=0)
    model = TransductiveKNNClassifier().fit(pd.DataFrame(rows, columns=["u", "v"]), np.array(["a", "b"])[labels])
    queries = pd.DataFrame([[0, 0], [5, 30], [10, 0]], columns=["u", "v"])
    assert model.predict_or_reject(queries).tolist() == ["a", None, "b"]


def test_one_class_claims_no_confidence():
    model = TransductiveKNNClassifier().fit(X[:10], Y[:10])
    assert not model.confidence(X).any()


def test_a_declared_class_without_rows_is_never_predicted():
    model = TransductiveKNNClassifier().partial_fit([[0], [9]], ["b", "c"], classes=["a", "b", "c"])
    assert model.predict_p([[1]]).shape == (1, 3)
    assert model.predict([[-1], [10]]).tolist() == ["b", "c"]


def test_the_seed_decides_the_smoothing():
    p = [TransductiveKNNClassifier(smoothing=True, random_state=seed).fit(X, Y).predict_p(X) for seed in (1, 1, 2)]
    np.testing.assert_array_equal(p[0], p[1])
    assert (p[0] != p[2]).all()


def test_pipeline_grid_search_and_precomputed_folds():
    grid = {"transductiveknnclassifier__n_neighbors": [1, 5], "transductiveknnclassifier__metric": ["manhattan"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), TransductiveKNNClassifier()), grid, cv=3).fit(X, Y)
    assert search.best_score_ > 0.9
    scores = cross_val_score(TransductiveKNNClassifier(metric="precomputed"), cdist(X, X), Y)
    np.testing.assert_array_equal(scores, cross_val_score(TransductiveKNNClassifier(), X, Y))


def test_dense_and_sparse_rows_mix_and_stay_as_they_were():
    rows = sparse.csr_array(X)
    expected = TransductiveKNNClassifier().fit(X, Y).predict_p(X + 0.1)
    model = TransductiveKNNClassifier().fit(rows[:100], Y[:100]).partial_fit(X[100:], Y[100:])
    np.testing.assert_array_equal(model.predict_p(X + 0.1), expected)
    np.testing.assert_array_equal(rows.toarray(), X)


def peak(work):
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    rows, labels = make_blobs(40_000, n_features=8, centers=10, random_state=0)
    rows = rows.astype(np.float32)
    model = TransductiveKNNClassifier().fit(rows[:300], labels[:300])
    model.credibility(rows[:9])
    few, many = (peak(lambda n=n: model.credibility(rows[:n])) - 8 * n for n in (2000, 40_000))
    assert many < few + 50_000
    assert peak(lambda: model.fit(rows[:4000], labels[:4000])) < 4000**2 / 2


def test_sparse_rows_are_never_made_dense():
    rows = sparse.random_array((300, 10**6), density=2e-5, format="csr", rng=np.random.default_rng(0))
    model = TransductiveKNNClassifier().fit(rows[:4], [0, 0, 1, 1])
    assert peak(lambda: model.fit(rows, np.arange(300) % 2).predict(rows)) < 30e6


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: model.set_params(n_neighbors=0).fit(X, Y), "n_neighbors"),
        (lambda model: model.set_params(metric="taxi").fit(X, Y), "metric must be"),
        (lambda model: model.set_params(metric="precomputed").fit(X, Y), "a column for each of 150"),
        (lambda model: model.set_params(metric="precomputed").fit(-cdist(X, X), Y), "Negative"),
        (lambda model: model.set_params(metric="precomputed").fit(sparse.csr_array(cdist(X, X)), Y), "dense"),
        (lambda model: model.set_params(n_neighbors=2).partial_fit(X, Y), "call fit"),
        (lambda model: model.predict_set(X, 95), "confidence_level"),
        (lambda model: model.predict_or_reject(X, 5), "min_credibility"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(FewlabelError, match=message):
        mistake(TransductiveKNNClassifier().fit(X, Y))
