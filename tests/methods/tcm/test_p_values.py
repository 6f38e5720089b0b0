"""The fast p-values against their definition, worked out in 60 digits."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from fewlabel import TransductiveKNNClassifier

INFINITY = Decimal("Infinity")
NOISE = Decimal("1e-40")


def plain_distance(a, b, metric):
    if metric == "manhattan":
        return sum(abs(x - y) for x, y in zip(a, b, strict=True))
    if metric == "euclidean":
        return sum((x - y) ** 2 for x, y in zip(a, b, strict=True)).sqrt()
    lengths = (sum(x * x for x in a) * sum(y * y for y in b)).sqrt()
    distance = 1 - sum(x * y for x, y in zip(a, b, strict=True)) / lengths if lengths else Decimal(1)
    return distance if distance > NOISE else Decimal(0)


def plain_strangeness(distances, labels, i, k):
    def mean(same):
        found = sorted(d for j, d in enumerate(distances[i]) if j != i and (labels[j] == labels[i]) == same)[:k]
        return sum(found) / len(found) if found else INFINITY

    inside, outside = mean(True), mean(False)
    if inside == outside:
        return Decimal(1)
    return inside / outside if outside else INFINITY


def plain_shares(X, y, queries, k, metric="euclidean"):
    """Return the shares of rows stranger than the new one, and at least as strange."""
    classes = np.unique(y)
    shares = np.empty((2, len(queries), len(classes)))
    with localcontext(prec=60):
        for q, query in enumerate(queries):
            rows = [[Decimal(float(value)) for value in row] for row in [*X, query]]
            distances = [[plain_distance(a, b, metric) for b in rows] for a in rows]
            for c, label in enumerate(classes):
                alpha = [plain_strangeness(distances, [*y, label], i, k) for i in range(len(rows))]
                shares[0, q, c] = sum(value > alpha[-1] * (1 + NOISE) for value in alpha) / len(rows)
                shares[1, q, c] = sum(value >= alpha[-1] * (1 - NOISE) for value in alpha) / len(rows)
    return shares


@st.composite
def problems(draw):
    """Small problems full of copies, ties and tiny classes."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, depth = draw(st.integers(1, 22)), draw(st.integers(1, 5))
    grid = draw(st.sampled_from([2, 4, None]))
    X = rng.integers(grid, size=(n + 4, depth)).astype(float) if grid else rng.normal(size=(n + 4, depth))
    X[rng.integers(n + 4, size=4)] = X[rng.integers(n + 4, size=4)]
    y = rng.integers(draw(st.integers(1, 4)), size=n)
    if draw(st.booleans()):
        y[-1] = 9
    return X[:n], y, X[n:], draw(st.integers(1, 6))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@given(problems(), st.sampled_from([0, 1e4, 1e9]))
def test_p_values_equal_the_definition(metric, container, problem, offset):
    X, y, queries, k = problem
    if metric != "cosine":
        X, queries = X + offset, queries + offset
    model = TransductiveKNNClassifier(k, metric=metric).fit(container(X), y)
    np.testing.assert_array_equal(model.predict_p(container(queries)), plain_shares(X, y, queries, k, metric)[1])


@given(problems())
def test_precomputed_distances_equal_the_definition(problem):
    X, y, queries, k = problem
    model = TransductiveKNNClassifier(k, metric="precomputed").fit(cdist(X, X), y)
    np.testing.assert_array_equal(model.predict_p(cdist(queries, X)), plain_shares(X, y, queries, k)[1])


@given(problems())
def test_smoothing_counts_one_share_of_the_ties(problem):
    X, y, queries, k = problem
    above, at_least = plain_shares(X, y, queries, k)
    share = (TransductiveKNNClassifier(k, smoothing=True).fit(X, y).predict_p(queries) - above) / (at_least - above)
    assert ((share > 0) & (share <= 1)).all()
    np.testing.assert_allclose(share - share[:, :1], 0, atol=1e-12)


@given(problems(), st.sampled_from(["euclidean", "cosine", "precomputed"]), st.integers(1, 7), st.booleans())
def test_partial_fit_equals_fit(problem, metric, step, as_sparse):
    X, y, queries, k = problem
    if metric == "precomputed":
        X, queries = cdist(X, X), cdist(queries, X)
    elif as_sparse:
        X = sparse.csr_array(X)
    grown = TransductiveKNNClassifier(k, metric=metric)
    for start in range(0, len(y), step):
        part = X[start : start + step]
        grown.partial_fit(part[:, : start + step] if metric == "precomputed" else part, y[start : start + step])
    whole = TransductiveKNNClassifier(k, metric=metric).fit(X, y)
    np.testing.assert_array_equal(grown.classes_, whole.classes_)
    np.testing.assert_array_equal(grown.strangeness_, whole.strangeness_)
    np.testing.assert_array_equal(grown.predict_p(queries), whole.predict_p(queries))


def test_many_blocks_and_threads_equal_the_definition(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1500)
    X = rng.normal(size=(1500, 7)) + y[:, None] + np.where(np.arange(1500) % 2, 1e8, -1e8)[:, None]
    queries = X + rng.normal(size=X.shape)
    p = TransductiveKNNClassifier().fit(X, y).predict_p(queries)
    for q in (0, 777, 1499):
        distances = cdist(*[np.vstack([X, queries[q]])] * 2)
        np.fill_diagonal(distances, np.inf)
        for label in range(3):
            same = np.equal.outer(*[np.append(y, label)] * 2)
            inside, outside = (np.sort(np.where(mask, distances, np.inf))[:, :5].sum(axis=1) for mask in (same, ~same))
            assert p[q, label] == np.mean(inside / outside >= inside[-1] / outside[-1])


@pytest.mark.parametrize("smoothing", [False, True])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_row_gets_the_same_values_alone_or_in_a_batch(metric, container, smoothing):
    rng = np.random.default_rng(1)
    X = container(rng.integers(3, size=(150, 5)) * 0.1)
    model = TransductiveKNNClassifier(metric=metric, smoothing=smoothing).fit(X[:100], rng.integers(4, size=100))
    alone = [model.predict_p(X[[row]])[0] for row in range(80, 150)]
    np.testing.assert_array_equal(model.predict_p(X)[80:], alone)


@pytest.mark.parametrize("unit", [1e-200, 0.1, 1e200])
def test_units_do_not_matter(unit):
    rng = np.random.default_rng(2)
    X, y = rng.integers(4, size=(90, 3)), rng.integers(3, size=60)
    expected = TransductiveKNNClassifier().fit(X[:60], y).predict_p(X[60:])
    np.testing.assert_array_equal(TransductiveKNNClassifier().fit(X[:60] * unit, y).predict_p(X[60:] * unit), expected)


@pytest.mark.parametrize("smoothing", [False, True])
@pytest.mark.parametrize("ties", [False, True])
def test_sets_cover_at_the_stated_rate(ties, smoothing):
    rng = np.random.default_rng(3)
    p = []
    for _ in range(300):
        y = rng.choice(3, size=49, p=[0.6, 0.33, 0.07])
        X = rng.normal(size=(49, 2)) + y[:, None]
        X = np.round(X / 2) if ties else X
        model = TransductiveKNNClassifier(smoothing=smoothing).partial_fit(X[:29], y[:29], classes=[0, 1, 2])
        p.append(model.predict_p(X[29:])[np.arange(20), y[29:]])
    for level in (0.5, 0.8, 0.9):
        covered = (np.array(p) > round(1 - level, 9)).mean(axis=1)
        margin = 3.5 * covered.std() / np.sqrt(len(covered))
        assert covered.mean() > level - margin
        if smoothing:
            assert covered.mean() < level + margin
