"""The classifiers against their plain definitions, and on awkward input."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.svm import SVR

from fewlabel import FewlabelError, NetworkClassifier, PolynomialClassifier, SVRClassifier
from fewlabel.methods.bands import polynomial_terms
from fewlabel.methods.bands.polynomial_terms import Kernel, Monomials

both = pytest.mark.parametrize("model", [PolynomialClassifier(), SVRClassifier()], ids=str)


@given(st.integers(1, 5), st.integers(1, 4), st.floats(0.1, 3))
def test_terms_multiply_to_the_kernel(features, degree, gamma):
    X = np.random.default_rng(0).normal(size=(6, features))
    terms = Monomials(Kernel(degree, gamma), features).transform(X)
    assert_allclose(terms @ terms.T, polynomial_kernel(X, degree=degree, gamma=gamma), atol=1e-8)


@pytest.mark.parametrize("alpha", [0, 0.1])
@pytest.mark.parametrize("features", [12, 60], ids=["terms", "kernel form"])
def test_polynomial_is_kernel_ridge_regression(blobs, features, alpha):
    (X, y), (new, _) = blobs(45, features, classes=3), blobs(10, features, seed=1)
    model = PolynomialClassifier(alpha=alpha).fit(X, y)
    gamma = 1 / (X**2).sum(axis=1).mean()
    known, cross = (gamma * X @ X.T + 1) ** 2, (gamma * new @ X.T + 1) ** 2
    inverse = np.linalg.inv(known + alpha * np.eye(45))
    assert_allclose(model.outputs(new), cross @ inverse @ (np.eye(3)[y] - 1 / 3) + 1 / 3, atol=1e-8)

    def c0(rows, kernel):
        if alpha == 0:
            return ((kernel @ inverse) ** 2).sum(axis=1)
        return ((gamma * (rows**2).sum(axis=1) + 1) ** 2 - (kernel @ inverse * kernel).sum(axis=1)) / alpha

    assert_allclose(model.confidence_band(new), np.sqrt(c0(new, cross)) / np.sqrt(c0(X, known)).mean(), rtol=1e-6)


@given(st.integers(2, 7), st.sampled_from([0, 0.1, 100]), st.integers(0, 99))
def test_outputs_sum_to_one(blobs, classes, alpha, seed):
    X, y = blobs(21, classes=classes, seed=seed)
    assert_allclose(PolynomialClassifier(alpha=alpha).fit(X, y).outputs(10 * X).sum(axis=1), 1, atol=1e-7)


def test_held_out_outputs_equal_refits(blobs):
    X, y = blobs(24, classes=3)
    model = PolynomialClassifier(gamma=0.2)
    refits = [clone(model).fit(np.delete(X, i, 0), np.delete(y, i)).outputs(X[[i]])[0] for i in range(24)]
    assert_allclose(model.held_out_outputs(X, y), refits, atol=1e-9)


@pytest.mark.parametrize(
    ("rows", "features", "classes", "options"),
    [
        (60, 3, 2, {}),
        (60, 3, 4, {"C": 10, "epsilon": 0.3}),
        (80, 60, 3, {"epsilon": 0}),
        (500, 10, 2, {"tol": 1e-5}),
        (200, 4, 2, {"degree": 3, "C": 0.1}),
    ],
)
def test_svr_equals_libsvm(blobs, rows, features, classes, options):
    X, y = blobs(rows, features, classes)
    X, weights = X + 1, np.random.default_rng(0).uniform(0.2, 2, rows)
    model = SVRClassifier(**options).fit(X, y, sample_weight=weights)
    peer = SVR(kernel="poly", degree=model.degree, gamma=model.gamma_, coef0=1, C=model.C, epsilon=model.epsilon)
    support = set()
    for code, scores in zip(
        range(classes)[classes == 2 :], model.decision_function(X).reshape(rows, -1).T, strict=True
    ):
        peer.set_params(tol=1e-6).fit(X, np.where(y == code, 1, -1), sample_weight=weights)
        assert_allclose(scores, peer.predict(X), atol=1e-3)
        support |= set(peer.support_)
    assert set(model.support_) == support


def test_svr_without_support_vectors(blobs):
    X, y = blobs(30)
    model = SVRClassifier(epsilon=2).fit(X, y)
    assert len(model.support_) == 0
    assert np.isfinite(model.confidence_band(X)).all()


@both
@pytest.mark.parametrize("features", [4, 60])
@pytest.mark.parametrize(
    "change", [sparse.csr_array, lambda X: X * 1e9, lambda X: X * 1e-9], ids=["csr", "big", "tiny"]
)
def test_form_and_unit_do_not_matter(blobs, model, features, change):
    X, y = blobs(50, features, classes=3)
    plain, changed = clone(model).fit(X, y), clone(model).fit(change(X), y)
    assert_allclose(changed.decision_function(change(X + 1)), plain.decision_function(X + 1), atol=1e-6)
    assert_allclose(changed.confidence_band(change(X + 1)), plain.confidence_band(X + 1), rtol=1e-6)


@pytest.mark.parametrize("model", [PolynomialClassifier(), SVRClassifier(), NetworkClassifier()], ids=str)
@pytest.mark.parametrize("X", [np.zeros((12, 3)), np.ones((12, 70))], ids=["zeros", "copies"])
def test_identical_rows(model, X):
    model.fit(X, ["a"] * 9 + ["b"] * 3)
    assert_array_equal(model.predict(X[:1]), ["a"])
    assert_allclose(model.confidence_band(X), 1)


@both
def test_too_many_terms_and_rows_are_reduced(digits, model, monkeypatch):
    X, y = digits
    monkeypatch.setattr(polynomial_terms, "MAX_CELLS", 1200 * 150)
    model = clone(model).fit(X[:1200], y[:1200] % 2)
    assert model._basis.size == 150
    assert model.score(X[1200:], y[1200:] % 2) > 0.93
    assert model.confidence_band(X[:1200]).mean() == pytest.approx(1)


@both
def test_billions_of_terms_take_little_memory(model):
    X = sparse.random_array((200, 100_000), density=0.0005, format="csr", rng=0)
    y = np.arange(200) % 2
    clone(model).fit(X[:4], y[:4])  # compiling takes memory too
    tracemalloc.start()
    model = clone(model).fit(X, y)
    bands, peak = model.confidence_band(X), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert model.score(X, y) == 1
    assert np.isfinite(bands).all()


def test_network_learns_and_is_unsure_far_away(digits):
    X, y = digits
    known = y < 3
    model = NetworkClassifier(max_iter=60).fit(X[known][:200], y[known][:200])
    assert model.score(X[known][200:], y[known][200:]) > 0.97
    assert np.median(model.confidence_band(X[~known])) > 1.5 * np.median(model.confidence_band(X[known][200:]))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (PolynomialClassifier(degree=0), "degree"),
        (PolynomialClassifier(degree=1.5), "degree"),
        (PolynomialClassifier(alpha=-1), "alpha"),
        (PolynomialClassifier(gamma="scale"), "gamma"),
        (SVRClassifier(C=0), "C"),
        (SVRClassifier(epsilon=np.nan), "epsilon"),
        (NetworkClassifier(n_hidden=0), "n_hidden"),
    ],
    ids=str,
)
def test_bad_parameters_are_named(blobs, model, name):
    with pytest.raises(FewlabelError, match=f"^{name} must"):
        model.fit(*blobs(10))


@both
def test_bad_labels_and_weights(blobs, model):
    X, y = blobs(10)
    with pytest.raises(FewlabelError, match="only one class"):
        clone(model).fit(X, y, sample_weight=y)
    with pytest.raises(FewlabelError, match="none below 0"):
        clone(model).fit(X, y, sample_weight=y - 0.5)


def test_svr_converges_on_an_unscaled_table():
    X, y = load_wine(return_X_y=True)
    model = SVRClassifier().fit(X, y == 0)
    peer = SVR(kernel="poly", degree=2, gamma=model.gamma_, coef0=1).fit(X, np.where(y == 0, 1, -1))
    assert_allclose(model.decision_function(X), peer.predict(X), atol=0.01)
