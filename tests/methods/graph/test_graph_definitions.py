"""Each fast routine of the graph method against its plain definition."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from fewlabel.methods.graph import numerics
from fewlabel.methods.graph.coordinates import fit_coordinates
from fewlabel.methods.graph.neighbors import Neighbors
from fewlabel.methods.graph.numerics import cauchy_kernel_times, softmax
from fewlabel.methods.graph.picking import greedy_variance_reduction
from fewlabel.methods.graph.regression import slip_probabilities
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.shortlist import Shortlist
from fewlabel.methods.graph.vote import fit_signal_weights


def plain_weights(points, count):
    distances = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    last = np.sort(distances)[:, [count - 1]]
    weights = np.exp(-4 * distances / last) * (distances <= last)
    return weights + weights.T


def test_the_kernels_are_the_squared_inverse_of_the_graph(study, blobs):
    settings = GraphSettings()
    graph = study(*blobs([40, 40])).fit().model.graph
    weights = plain_weights(graph.points, settings.n_neighbors)
    degree = weights.sum(axis=1)
    np.testing.assert_allclose(graph.walk.toarray(), weights / degree[:, None], atol=1e-5)
    for kernel, shift in zip(graph.kernels, settings.kernel_shifts, strict=True):
        plain = np.linalg.matrix_power((1 + shift) * np.eye(80) - weights / np.sqrt(np.outer(degree, degree)), -2)
        np.testing.assert_allclose(kernel, plain / np.sqrt(np.outer(plain.diagonal(), plain.diagonal())), atol=1e-3)


def test_the_search_by_cells_finds_nearly_all_neighbors(blobs):
    points = blobs([2000, 2000])[0].astype(np.float32)
    found = Neighbors(points, GraphSettings(max_exact_search=100)).search(points[:200], 10)[1]
    true = np.argsort(cdist(points[:200], points))[:, :10]
    assert np.mean((found[:, :, None] == true[:, None]).any(axis=1)) > 0.97


@pytest.mark.parametrize(("exact", "cell", "count"), [(8000, 128, 7), (10, 40, 7), (10, 2, 100), (8000, 128, 500)])
def test_searching_every_point_gives_the_nearest_in_order(blobs, exact, cell, count):
    points, queries = np.split(blobs([200, 200])[0].astype(np.float32), [300])
    plain = cdist(queries, points, "sqeuclidean")
    distances, found = Neighbors(points, GraphSettings(max_exact_search=exact, cell_size=cell)).search(queries, count)
    np.testing.assert_allclose(distances, np.sort(plain)[:, :count], atol=1e-4)
    np.testing.assert_allclose(distances, np.take_along_axis(plain, found, 1), atol=1e-4)


@pytest.mark.parametrize("count", [1, 7, 80])
def test_a_shortlist_keeps_the_nearest_and_of_equals_the_first_in_any_order_of_meeting(count):
    rng = np.random.default_rng(0)
    points, queries = (rng.integers(4, size=(size, 3)).astype(np.float32) for size in (60, 20))  # Many ties.
    nearest = Shortlist(queries, count)
    for members in np.split(rng.permutation(60), [1, 25]):
        nearest.compare(rng.permutation(20), points, members, points[members[0]])
    plain = cdist(queries, points, "sqeuclidean")
    np.testing.assert_array_equal(nearest.found[:, :60], np.argsort(plain, kind="stable")[:, :count])
    np.testing.assert_array_equal(nearest.distances[:, :60], np.sort(plain)[:, :count])
    assert np.isinf(nearest.distances[:, 60:]).all()


@pytest.mark.parametrize(("width", "count"), [(2, 1), (3, 0)])
def test_a_search_that_does_not_fit_its_points_is_refused(width, count):
    points = np.random.default_rng(0).random((50, 3), np.float32)
    with pytest.raises(ValueError, match="as wide as"):
        Neighbors(points, GraphSettings(max_exact_search=10, cell_size=10)).search(points[:, :width], count)


def test_the_search_does_not_depend_on_the_threads(blobs):
    points = blobs([5000, 5000])[0].astype(np.float32)
    with threadpool_limits(1, "blas"):
        alone = Neighbors(points, GraphSettings()).search(points, 5)
    with threadpool_limits(2, "blas"):
        np.testing.assert_array_equal(Neighbors(points, GraphSettings()).search(points, 5), alone)


def test_the_kernel_in_blocks_is_the_whole_kernel(monkeypatch):
    monkeypatch.setattr(numerics, "_KERNEL_VALUES_AT_ONCE", 1)
    points, centers, weights = (np.random.default_rng(size).standard_normal((size, 3)) for size in (700, 5, 5))
    plain = 1 / (1 + cdist(points, centers, "sqeuclidean")) @ weights
    np.testing.assert_allclose(cauchy_kernel_times(points, centers, weights), plain)


@pytest.fixture
def posterior(study, blobs):
    """A fitted model, its prior covariance between all rows, and the targets of the first 30."""
    X, y = blobs([50, 50, 50], apart=2)
    model = study(X, y).fit(np.arange(30)).model
    return model, model.regression_.kernel(model.nodes, 150).astype(float), np.eye(3)[y[:30]] - 1 / 3


def solve(model, kernel, rows, values):
    return kernel[:, rows] @ np.linalg.solve(
        kernel[np.ix_(rows, rows)] + model.regression_.noise_ * np.eye(len(rows)), values
    )


def test_scores_and_covariance_are_the_gaussian_posterior(posterior):
    model, kernel, targets = posterior
    rows = np.arange(30)
    np.testing.assert_allclose(model.regression_.scores(model.nodes), solve(model, kernel, rows, targets), atol=1e-3)
    covariance = kernel - solve(model, kernel, rows, kernel[rows])
    np.testing.assert_allclose(model.regression_.covariance(model.nodes, 40), covariance[:, :40], atol=1e-4)


def test_an_answers_influence_is_what_a_fit_without_it_loses(posterior):
    model, kernel, targets = posterior
    rows = np.arange(30)
    others = np.delete(rows, 7)
    lost = solve(model, kernel, rows, targets) - solve(model, kernel, others, targets[others])
    influence = model.regression_.influence(np.array([3, 7]), model.nodes, np.ones(150, int))
    np.testing.assert_allclose(influence, lost, atol=1e-3)


def test_each_pick_is_the_one_that_lowers_the_weighted_variance_most():
    rng = np.random.default_rng(0)
    factor, weight = rng.standard_normal((25, 40)), rng.random(25)
    covariance = factor @ factor.T / 40

    def left_after(rows):
        gram = covariance[np.ix_(rows, rows)] + 0.1 * np.eye(len(rows))
        return weight @ (covariance - covariance[:, rows] @ np.linalg.solve(gram, covariance[rows])).diagonal()

    plain = [0, 1]
    for _ in range(5):
        plain.append(min(set(range(15)) - set(plain), key=lambda row: left_after([*plain, row])))
    assert greedy_variance_reduction(covariance[:15], weight, 0.1, given=2, count=5).tolist() == plain[2:]


def test_the_signals_weights_are_recovered_from_many_answers():
    rng = np.random.default_rng(0)
    signals = rng.standard_normal((4, 5000, 4)) * np.array([0.4, 2, 2, 2])[:, None, None]
    codes = (np.tensordot([3, 0.7, 0.6, 0.5], signals, 1) + rng.gumbel(size=(5000, 4))).argmax(axis=1)
    np.testing.assert_allclose(
        fit_signal_weights(signals, codes, np.ones(2), GraphSettings()), [3, 0.7, 0.6, 0.5], rtol=0.1
    )
    assert softmax(np.array([[1e4, 0.0]]))[0, 0] == pytest.approx(1)


@pytest.mark.parametrize("rate", [0, 0.05])
def test_slips_are_found_where_there_are_some(rate):
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=1000)
    slipped = rng.random(1000) < rate
    codes = np.where(slipped, (truth + rng.integers(1, 10, 1000)) % 10, truth)
    chances = slip_probabilities(
        0.7 * np.eye(10)[truth] + 0.1 * rng.standard_normal((1000, 10)), codes, GraphSettings()
    )
    np.testing.assert_array_equal(chances > 0.5, slipped)


def test_wide_features_keep_their_distances():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 20)) @ sparse.random_array((20, 900), density=0.2, rng=rng).toarray()
    points = fit_coordinates(X, rng, GraphSettings()).transform(X)
    before, after = cdist(X, X), cdist(points, points)
    assert points.shape[1] == 20
    np.testing.assert_allclose(after / after.mean(), before / before.mean(), atol=1e-4)
