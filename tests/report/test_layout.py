"""The places of rows on the report's map."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness

from fewlabel.report.layout import gradient, lay_out


@pytest.mark.parametrize(
    "reshape",
    [
        lambda X: 1e30 * X,
        lambda X: 1e-30 * X,
        lambda X: np.column_stack([X, np.full(len(X), 2.0**100)]),
        lambda X: X[:, :1],
        lambda X: np.tile(X, 20),
        lambda X: sparse.csr_array(X),
        lambda X: sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((len(X), 1_000_000))], format="csr"),
    ],
    ids=["huge", "tiny", "huge constant", "one column", "wide", "sparse", "sparse and wide"],
)
def test_the_map_keeps_clusters_together(reshape, blobs):
    X, truth = blobs(["a", "b"], 80)
    places = lay_out(reshape(X))
    assert np.all((places > 0) & (places < 1))
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert np.mean(truth[nearest] == truth) > 0.95


@pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((80, 60)), sparse.csr_array((80, 60))])
def test_rows_that_do_not_differ_have_no_map(X):
    assert lay_out(X) is None


@pytest.mark.parametrize(
    "X",
    [
        np.eye(10),
        sparse.eye_array(300, format="csr"),
        np.arange(10)[:, None],
        np.append(np.arange(50), 1e30)[:, None],
        sparse.csr_array(np.column_stack([np.full(30, 1e12), np.arange(30)])),
    ],
    ids=["all equally far", "no term shared", "few whole numbers", "one wild cell", "differences lost in rounding"],
)
def test_odd_rows_get_places_on_the_map_or_no_map(X):
    places = lay_out(X)
    assert places is None or np.all((places > 0) & (places < 1))


def test_equal_rows_share_a_place_and_each_run_gives_the_same_map():
    X = np.tile(np.random.default_rng(0).normal(size=(41, 70)), (3, 1))
    places = lay_out(X)
    assert np.array_equal(places, np.tile(places[:41], (3, 1)))
    assert np.array_equal(places, lay_out(X))


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_divergence(seed):
    rng = np.random.default_rng(seed)
    places, links = 3 * rng.normal(size=(21, 2)), np.triu(rng.random((21, 21)) < 0.2, 1)
    affinities = (links + links.T) / (2 * links.sum())

    def divergence(flat):
        kernel = 1 / (1 + cdist(flat.reshape(-1, 2), flat.reshape(-1, 2), "sqeuclidean"))
        np.fill_diagonal(kernel, 0)
        linked = affinities > 0
        return np.sum(affinities[linked] * np.log(affinities[linked] * kernel.sum() / kernel[linked]))

    expected = approx_fprime(places.ravel(), divergence).reshape(-1, 2)
    assert gradient(places, sparse.csr_array(affinities)) == pytest.approx(expected, abs=1e-5)


def test_neighbors_are_kept_as_well_as_by_scikit_learn():
    X = load_digits().data[:400]
    theirs = TSNE(max_iter=500, random_state=0).fit_transform(X)
    assert trustworthiness(X, lay_out(X), n_neighbors=10) > trustworthiness(X, theirs, n_neighbors=10) - 0.01
