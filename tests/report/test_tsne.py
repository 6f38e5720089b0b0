import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from fewlabel.report.tsne import affinities, gradient, tsne


@pytest.mark.parametrize("scale", [1e-4, 1])
def test_affinities_go_to_the_nearest_rows_with_the_perplexity(scale):
    points = scale * np.random.default_rng(0).normal(size=(100, 5))
    neighbors, weights = affinities(points, 20)
    assert np.array_equal(np.sort(neighbors), np.sort(cdist(points, points).argsort()[:, 1:61]))
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(np.exp(entropy(weights, axis=1)), 20, rtol=1e-4)


def test_the_gradient_is_that_of_the_divergence():
    rng, size = np.random.default_rng(0), 70
    neighbors, weights = affinities(rng.normal(size=(size, 3)), 10)
    given = np.zeros((size, size))
    np.put_along_axis(given, neighbors, weights, axis=1)
    others = ~np.eye(size, dtype=bool)

    def divergence(places):
        return entropy((given + given.T)[others], 1 / (1 + cdist(places.T, places.T, "sqeuclidean")[others]))

    places = rng.normal(size=(2, size)).astype(np.float32)
    nudges = 1e-5 * np.eye(2 * size).reshape(-1, 2, size)
    expected = [(divergence(places + nudge) - divergence(places - nudge)) / 2e-5 for nudge in nudges]
    np.testing.assert_allclose(gradient(places, neighbors, weights).ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(10, 1), (12, 50), (200, 50)])
def test_rows_without_clusters_are_spread_out(shape):
    places = tsne(np.random.default_rng(0).normal(size=shape))
    assert len(np.unique(places.round(2), axis=0)) == shape[0]
