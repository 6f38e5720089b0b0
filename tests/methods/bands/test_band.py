"""The bands against equations 6 to 12, computed the plain way."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.preprocessing import PolynomialFeatures

from fewlabel import FewlabelError, NetworkClassifier, PolynomialClassifier, SVRClassifier
from fewlabel.models.band import Band


def plain_c0(jacobian, gradients, sigma=1.0, ridge=0.0):
    scaled = jacobian / np.reshape(sigma, (-1, 1))
    covariance = np.linalg.pinv(scaled.T @ scaled + ridge, rcond=1e-13, hermitian=True)
    return np.array([g @ covariance @ g for g in gradients])


def assert_bands(model, X, jacobian, gradients, residuals, n_parameters, sigma=1.0, ridge=0.0):
    freedom = len(jacobian) - n_parameters
    factor = stats.t.ppf(0.975, freedom) / 2 * np.sqrt(residuals @ residuals / freedom)
    half_width, on_training = (factor * np.sqrt(plain_c0(jacobian, g, sigma, ridge)) for g in (gradients, jacobian))
    assert_allclose(model.confidence_band(X, "half_width"), half_width, rtol=1e-5)
    assert_allclose(model.confidence_band(X), half_width / on_training.mean(), rtol=1e-5)
    if np.ndim(sigma) == 0:
        assert_allclose(model.confidence_band(X, "normalized"), half_width / sigma, rtol=1e-5)


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("sigma", [1.0, 0.2, np.linspace(0.5, 2, 90)], ids=["one", "uniform", "per row"])
def test_polynomial(blobs, degree, sigma):
    (X, y), (new, _) = blobs(90), blobs(20, seed=1)
    model = PolynomialClassifier(degree, alpha=0).fit(X, y, sample_weight=np.ones(90) / sigma**2)
    terms = PolynomialFeatures(degree).fit(X).transform
    assert_bands(model, new, terms(X), terms(new), model.outputs(X)[:, 1] - y, terms(X).shape[1], sigma)


def test_several_classes_have_a_free_output_less(blobs):
    X, y = blobs(120, classes=4)
    model, terms = PolynomialClassifier(alpha=0).fit(X, y), PolynomialFeatures(2).fit_transform(X)
    residuals = (model.outputs(X) - np.eye(4)[y]).ravel() / np.sqrt(4)
    assert_bands(model, X[:9], terms, terms[:9], residuals, 3 * 10)


@pytest.mark.parametrize("alpha", [0, 0.1])
@pytest.mark.parametrize("sigma", [1.0, np.linspace(0.5, 2, 40)], ids=["one", "per row"])
def test_svr(blobs, alpha, sigma):
    (X, y), (new, _) = blobs(40, features=12), blobs(20, features=12, seed=1)
    model = SVRClassifier(alpha=alpha).fit(X, y, sample_weight=np.ones(40) / sigma**2)
    support = X[model.support_]

    def kernel(rows):
        return (model.gamma_ * rows @ support.T + 1) ** 2

    residuals = model.decision_function(X) - (2 * y - 1)
    assert_bands(model, new, kernel(X), kernel(new), residuals, len(support), sigma, alpha * kernel(support))


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_many_support_vectors_give_the_band_of_the_polynomial(blobs, alpha):
    X, y = blobs(150)
    svr, polynomial = SVRClassifier(alpha=alpha).fit(X, y), PolynomialClassifier(alpha=alpha).fit(X, y)
    assert len(svr.support_) > 10
    assert_allclose(svr.confidence_band(2 * X), polynomial.confidence_band(2 * X))
    if alpha == 0:
        kernel = (svr.gamma_ * X @ X[svr.support_].T + 1) ** 2
        assert_bands(svr, X, kernel, kernel, svr.decision_function(X) - (2 * y - 1), len(svr.support_))


@pytest.mark.parametrize("classes", [2, 3])
def test_network_with_a_numerical_jacobian(blobs, classes):
    X, y = blobs(90, classes=classes)
    model = NetworkClassifier(n_hidden=3, max_iter=30).fit(X, y)
    outputs = model.decision_function(X).reshape(90, -1)
    columns = []
    for weights in [*model.network_.coefs_, *model.network_.intercepts_]:
        for index in np.ndindex(weights.shape):
            weights[index] += 1e-7
            columns.append(
                (model.decision_function(X).reshape(90, -1) - outputs)[np.arange(90), outputs.argmax(1)] / 1e-7
            )
            weights[index] -= 1e-7
    jacobian = np.array(columns).T
    targets = (2 * np.eye(classes)[y] - 1)[:, -outputs.shape[1] :]
    residuals = (outputs - targets).ravel() / np.sqrt(outputs.shape[1])
    assert_bands(model, X, jacobian, jacobian, residuals, len(columns), ridge=0.1 * np.eye(len(columns)))


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_half_of_the_interval_in_statsmodels(blobs, level):
    (X, y), (new, _) = blobs(60), blobs(15, seed=1)
    X, new = X * [1, 1000, 0.01] + 50, new * [1, 1000, 0.01] + 50
    interval = sm.OLS(y, sm.add_constant(X)).fit().get_prediction(sm.add_constant(new)).conf_int(alpha=1 - level)
    model = PolynomialClassifier(degree=1, alpha=0).fit(X, y)
    assert_allclose(model.outputs(new)[:, 1], interval.mean(axis=1), atol=1e-5)
    assert_allclose(2 * model.confidence_band(new, "half_width", level), np.ptp(interval, axis=1) / 2, rtol=1e-6)


def test_twice_the_half_width_covers_the_true_mean():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        X = rng.uniform(-1, 1, (80, 1))
        model = PolynomialClassifier(degree=1, alpha=0).fit(X, rng.random(80) < 0.5 + 0.2 * X[:, 0])
        covered.append(abs(model.outputs([[0.5]])[0, 1] - 0.6) <= 2 * model.confidence_band([[0.5]], "half_width")[0])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.035)


@given(st.integers(1, 30), st.integers(1, 24), st.sampled_from([0, 1e-9, 0.1, 5]), st.integers(0, 99))
def test_updates_equal_a_fresh_start(first, size, alpha, seed):
    rng = np.random.default_rng(seed)
    jacobian, weights = rng.normal(size=(first + 12, size)), rng.uniform(0.1, 2, first + 12)
    band = Band(jacobian[:first], weights[:first], alpha)
    for stop in (first + 1, first + 4, first + 12):
        band.extend(jacobian[:stop], weights[:stop])
    fresh, new = Band(jacobian, weights, alpha), rng.normal(size=(5, size))
    assert_allclose(band.renormalized(band.c0(new)), fresh.renormalized(fresh.c0(new)), rtol=1e-4)
    if alpha != 1e-9:
        assert_allclose(band.c0(new), plain_c0(jacobian, new, weights**-0.5, alpha * np.eye(size)), rtol=1e-5)


@pytest.mark.parametrize("model", [PolynomialClassifier(), PolynomialClassifier(alpha=0), NetworkClassifier()], ids=str)
def test_only_the_renormalized_band_exists_with_few_rows(blobs, model):
    X, y = blobs(8, features=5)
    assert model.fit(X, y).confidence_band(X).mean() == pytest.approx(1)
    with pytest.raises(FewlabelError, match=r"more training rows \(8\) than parameters"):
        model.confidence_band(X, "normalized")


@pytest.mark.parametrize("options", [{"kind": "wide"}, {"confidence_level": 95}], ids=str)
def test_bad_options(blobs, options):
    X, y = blobs(30)
    with pytest.raises(FewlabelError, match=next(iter(options))):
        PolynomialClassifier().fit(X, y).confidence_band(X, **options)
