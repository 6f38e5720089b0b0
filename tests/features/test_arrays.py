import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist

from fewlabel import Encoder, FewlabelError

X = np.random.default_rng(0).normal(size=(60, 5)).astype(np.float32)


def test_a_float32_array_is_not_even_copied():
    assert np.shares_memory(Encoder().fit_transform(X), X)


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.astype(np.float64),
        lambda X: X.astype(object),
        lambda X: X.tolist(),
        np.asfortranarray,
        lambda X: X.reshape(60, 5, 1),
        lambda X: pd.DataFrame(X, index=[f"r{row % 7}" for row in range(60)]),
        lambda X: pl.DataFrame(X, schema=list("abcde")),
    ],
)
def test_every_form_of_the_same_numbers_gives_the_same_features(form):
    encoder = Encoder()
    features = encoder.fit_transform(form(X))
    assert features.dtype == np.float32 and features.flags.c_contiguous
    np.testing.assert_array_equal(features, X)
    np.testing.assert_array_equal(encoder.transform(form(X)), X)
    np.testing.assert_array_equal(encoder.transform(X[:3]), X[:3])


@given(st.integers(-250, 250), st.sampled_from([0, 1e3, 1e9]), st.booleans())
def test_distances_survive_any_unit_and_offset(power, offset, as_frame):
    moved = (X.astype(np.float64) + offset) * 10.0**power
    features = Encoder().fit_transform(pd.DataFrame(moved) if as_frame else moved)
    squares = (features**2).sum(axis=1)
    found = (squares[:, None] + squares - 2 * features @ features.T)[np.triu_indices(60, 1)]
    expected = pdist(X, "sqeuclidean")
    np.testing.assert_allclose(found / found.mean(), expected / expected.mean(), atol=1e-4)


def test_a_sparse_matrix_stays_sparse_and_is_left_unchanged():
    wide = sparse.random(50, 2_000_000, density=1e-5, format="coo", random_state=np.random.default_rng(0)) * 1e30
    before = wide.data.copy()
    features = Encoder().fit_transform(wide)
    assert features.format == "csr" and features.dtype == np.float32 and features.nnz == wide.nnz
    assert 0.1 < features.max() < 100
    np.testing.assert_array_equal(wide.data, before)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_empty_cells_take_the_mean_and_empty_rows_are_marked(form):
    encoder = Encoder()
    features = encoder.fit_transform(form([[1, np.nan, np.nan], [np.nan, np.nan, np.nan], [3, 8, np.nan]]))
    np.testing.assert_array_equal(sparse.csr_array(features).toarray(), [[1, 8, 0], [2, 8, 0], [3, 8, 0]])
    assert encoder.blank_.tolist() == [False, True, False]


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, pd.DataFrame, np.ndarray.tolist])
def test_infinity_is_named_by_row_and_column(form):
    bad = X.copy()
    bad[41, 3] = -np.inf
    with pytest.raises(FewlabelError, match=r"Row 41\b.*column 3 is infinite"):
        Encoder().fit_transform(form(bad))


def test_identical_rows_stay_finite_and_identical():
    features = Encoder().fit_transform(np.full((30, 4), 0.1))
    assert np.isfinite(features).all() and (features == features[0]).all()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([], "no rows"),
        (np.empty((4, 0)), "no columns"),
        ("data.csv", "not str"),
        (None, "not NoneType"),
        ([[1, 2], [3]], "same length"),
        (np.ones((3, 2), dtype=complex), "real numbers"),
        (np.broadcast_to(np.float32(0), (30_000_000, 2)), "limit is 20,000,000"),
        (np.broadcast_to(np.float32(0), (2, 200_000)), "limit is 100,000"),
        (np.broadcast_to(np.float32(0), (5_000_000, 1_000)), "limit of 4,000,000,000"),
    ],
)
def test_bad_and_oversized_input_is_refused(bad, message):
    with pytest.raises(FewlabelError, match=message):
        Encoder().fit_transform(bad)


def test_new_rows_must_match_the_fitted_ones():
    encoder = Encoder()
    encoder.fit_transform(X)
    assert encoder.transform(X[:0]).shape == (0, 5)
    np.testing.assert_array_equal(encoder.transform(pd.DataFrame(X)), X)
    with pytest.raises(FewlabelError, match="4 columns"):
        encoder.transform(X[:, :4])
    with pytest.raises(FewlabelError, match="array of numbers"):
        encoder.transform(["some text"])
