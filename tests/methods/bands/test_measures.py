"""Principal components by reconstruction error, and the measures that the band is compared with."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from fewlabel import FewlabelError, PolynomialClassifier, PrincipalComponents, SVRClassifier
from fewlabel.models.uncertainty import disjoint_fits, empirical_uncertainty, maximum_likelihood, rad


@given(st.integers(3, 40), st.integers(1, 30), st.floats(0.01, 0.9), st.booleans())
def test_the_fewest_components_within_the_error(rows, features, error, as_sparse):
    X = np.random.default_rng(0).normal(size=(rows, features)) * np.arange(1, features + 1) + 7
    given_as = sparse.csr_array(X) if as_sparse else X
    Z, centered = PrincipalComponents(error).fit_transform(given_as), X - X.mean(axis=0)

    def lost(Z):
        return ((centered - Z @ np.linalg.pinv(Z) @ centered) ** 2).sum() / (centered**2).sum()

    assert lost(Z) <= error < lost(Z[:, :-1])
    assert (Z**2).sum(axis=1).mean() == pytest.approx(1)


def test_wide_sparse_rows_with_a_cap():
    X = sparse.random_array((60, 3000), density=0.01, format="csr", rng=0)
    ours, dense = PrincipalComponents(0, max_components=20).fit(X), PrincipalComponents(0, max_components=20)
    assert_allclose(abs(ours.transform(X)), abs(dense.fit_transform(X.toarray())), atol=1e-6)
    assert ours.reconstruction_error_ == pytest.approx(dense.reconstruction_error_)


def test_a_large_offset_costs_no_digits(blobs):
    X, _ = blobs(50)
    assert_allclose(PrincipalComponents(0).fit_transform(X + 1e9), PrincipalComponents(0).fit_transform(X), atol=1e-5)


def test_mnist_has_the_published_number_of_components(shared):
    with np.load(shared("data/mnist.npz")) as mnist:
        X = mnist["X"][mnist["y"] >= 8]
    assert PrincipalComponents(0.25).fit(X.reshape(len(X), -1)).n_components_ == 32


def test_maximum_likelihood_and_rad():
    outputs = np.array([[0.2, 0.5, 0.3], [1.4, -0.1, -0.3]])
    assert_allclose(maximum_likelihood(outputs), [0.5, 1.4])
    assert_allclose(rad(outputs), np.linalg.norm(outputs[:, None] - np.eye(3), axis=2).min(axis=1))


def test_disjoint_sets_share_each_class_equally(blobs):
    X, y = blobs(100, classes=3)
    parts = [rows for _, rows in disjoint_fits(PolynomialClassifier(), X, y, n_sets=4)]
    assert len(set(np.concatenate(parts))) == 96
    assert all(np.bincount(y[rows]).tolist() == [8, 8, 8] for rows in parts)
    with pytest.raises(FewlabelError, match="too few for 40"):
        disjoint_fits(PolynomialClassifier(), X, y, n_sets=40)
    with pytest.raises(FewlabelError, match="n_sets must be"):
        disjoint_fits(PolynomialClassifier(), X, y, n_sets=0)


@pytest.mark.parametrize(("model", "scale"), [(PolynomialClassifier(), 0.5), (SVRClassifier(), 1)], ids=str)
def test_the_band_follows_the_empirical_uncertainty(blobs, model, scale):
    X, y = blobs(2000)
    models = [fit for fit, _ in disjoint_fits(model, X, y)]
    empirical = empirical_uncertainty(models, X)
    assert_allclose(empirical, scale * np.std([fit.decision_function(X) for fit in models], axis=0, ddof=1))
    assert np.corrcoef(models[0].confidence_band(X), empirical)[0, 1] > 0.7
