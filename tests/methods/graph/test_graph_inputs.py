"""Awkward pools, and what must not depend on how a pool is stored."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fewlabel.features.views import array_views
from fewlabel.methods.base import Evidence, Pool
from fewlabel.methods.graph import neighbors, pool_graph
from fewlabel.methods.graph.method import GraphMethod
from fewlabel.methods.graph.settings import GraphSettings

NONE = np.empty(0, np.int64)


@given(st.integers(1, 12), st.integers(1, 3), st.integers(0, 4), st.booleans(), st.integers(0, 999))
def test_any_tiny_pool_gives_valid_answers(size, width, n_classes, with_prior, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, rng.integers(1, 5), (size, width)).astype(np.float32)
    known = rng.integers(0, size + 1) if n_classes else 0
    rows, rest = np.split(rng.permutation(size), [known])
    prior = rng.integers(0, 2, (size, n_classes)).astype(np.float32) if with_prior else None
    evidence = Evidence(rows, rng.integers(0, max(n_classes, 1), known), rows < 0, n_classes, prior)
    fit = GraphMethod(Pool(X, seed, views=tuple(array_views(X)))).fit(evidence)
    assert np.all((fit.confidence >= 0) & (fit.confidence < 1))
    for chances, count in (fit.held_out(), known), (fit.predict(X), size), (fit.probabilities(rest), len(rest)):
        assert chances.shape == (count, n_classes)
        assert np.all(chances >= 0)
        assert n_classes < 2 or np.allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert sorted(fit.pick(len(rest[1:]), rest[1:], rest[:1], rng)) == sorted(rest[1:])


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e25,
        lambda X: X * 1e-25,
        lambda X: X + 4096,
        lambda X: np.column_stack([np.full(len(X), 1e9), X, np.zeros(len(X))]),
        sparse.csr_matrix,
        sparse.csr_array,
    ],
    ids=["large", "small", "offset", "constant columns", "sparse matrix", "sparse array"],
)
def test_units_and_storage_do_not_change_the_choices(study, blobs, change):
    X, y = blobs([100, 100, 100])
    X = np.round(X * 1024) / 1024  # Exact in float32, with the offset too.
    plain, changed = study(X, y), study(change(X), y)
    np.testing.assert_array_equal(plain.learn(10, 10, 10).guess, changed.learn(10, 10, 10).guess)
    np.testing.assert_array_equal(plain.rows, changed.rows)


def words(size, vocabulary):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=size)
    columns = np.column_stack(
        [rng.integers(30, size=(size, 8)) + 30 * y[:, None], rng.integers(vocabulary, size=(size, 4))]
    )
    return sparse.csr_array(
        (rng.random(columns.size) + 1, (np.arange(size).repeat(12), columns.ravel())), (size, vocabulary)
    ), y


def test_wide_sparse_rows_give_the_dense_arrays_choices(study):
    X, y = words(300, 900)
    thin, dense = study(X, y), study(X.toarray(), y)
    np.testing.assert_array_equal(thin.learn(10, 10).guess, dense.learn(10, 10).guess)
    np.testing.assert_array_equal(thin.rows, dense.rows)


def test_wide_sparse_rows_are_not_made_dense(study):
    job = study(*words(500, 2_000_000))  # 4 GB if dense.
    tracemalloc.start()
    fit = job.learn(10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    assert job.accuracy(fit) > 0.95


def test_one_wild_cell_does_not_flatten_the_other_columns(study, blobs):
    X, y = blobs([150, 150], apart=4)
    X[5, 3] = 1e12
    job = study(X, y)
    assert job.accuracy(job.learn(10, 10)) > 0.97


def test_a_batch_holds_no_copies_while_other_rows_remain(study, blobs):
    X, y = blobs([15, 15])
    original = np.append(np.zeros(500, int), np.arange(30).repeat(3))
    job = study(X[original], y[original])
    job.learn(10, 10, 10)
    assert len(set(original[job.rows])) == 30
    job.learn(10)
    assert len(set(original[job.rows[30:]])) == 10


def test_copies_of_a_skipped_row_are_not_asked_about(study, blobs):
    X, y = blobs([30, 30])
    original = np.append(np.zeros(500, int), np.arange(60))
    job = study(X[original], y[original])
    [skipped] = job.fit().pick(1, job.rest, NONE, job.rng)
    assert original[skipped] == 0
    assert np.all(original[job.fit().pick(20, np.delete(job.rest, skipped), NONE, job.rng)] != 0)


def test_hundreds_of_classes(study):
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 300
    job = study(rng.standard_normal((300, 20))[y] + 0.1 * rng.standard_normal((1200, 20)), y)
    assert job.accuracy(job.fit(np.arange(300))) > 0.99


def test_a_pool_beyond_every_cap_keeps_its_accuracy(study, blobs):
    X, y = blobs([600, 600, 600])
    whole = study(X, y)
    accuracy = whole.accuracy(whole.fit(np.arange(400)))
    capped = study(X, y, settings=GraphSettings(max_nodes=1000, max_anchors=200, metric_answers=50, max_answers=150))
    fit = capped.fit(np.arange(400))
    assert fit.model.graph.kernels.shape[1:] == (200, 200)
    assert capped.accuracy(fit) > accuracy - 0.02
    assert np.mean(fit.held_out().argmax(axis=1) == y[:400]) == pytest.approx(capped.accuracy(fit), abs=0.04)
    assert len(set(fit.pick(1300, capped.rest, NONE, capped.rng)) - set(capped.rows)) == 1300


def test_a_fit_depends_on_the_evidence_alone(study, blobs):
    X, y = blobs([100, 100])
    job = study(X, y)
    np.testing.assert_array_equal(job.learn(10, 10).confidence, study(X, y).fit(job.rows).confidence)


def test_the_cache_is_used_keyed_by_the_data_and_survives_damage(study, blobs, tmp_path, monkeypatch):
    X, y = blobs([100, 100])
    builds, build = [], pool_graph._build
    monkeypatch.setattr(pool_graph, "_build", lambda *arguments: builds.append(1) or build(*arguments))

    def confidence(X):
        return study(X, y, cache_dir=tmp_path).fit(np.arange(20)).confidence

    first = confidence(X)
    np.testing.assert_array_equal(confidence(X), first)
    assert len(builds) == 1
    next(tmp_path.rglob("kernels.npy")).write_bytes(b"cut off")
    np.testing.assert_array_equal(confidence(X), first)
    X[0, 0] += 1
    confidence(X)
    assert len(builds) == 3


@pytest.mark.parametrize("finished", [3, 8])
def test_an_interrupted_graph_goes_on_where_it_stopped(study, blobs, tmp_path, monkeypatch, finished):
    X, y = blobs([500, 500])
    settings, searches, search = GraphSettings(max_nodes=400), [], neighbors.Neighbors.search
    monkeypatch.setattr(neighbors, "_BLOCK_ROWS", 100)  # Six blocks of rows to place, then four of nodes to join.

    def confidence(cache_dir, stop_after=None):
        def counted(*arguments):
            if len(searches) == stop_after:
                raise KeyboardInterrupt
            searches.append(1)
            return search(*arguments)

        searches.clear()
        monkeypatch.setattr(neighbors.Neighbors, "search", counted)
        return study(X, y, settings=settings, cache_dir=cache_dir).fit(np.arange(20)).confidence

    undisturbed, needed = confidence(None), len(searches)
    with pytest.raises(KeyboardInterrupt):
        confidence(tmp_path, stop_after=finished)
    next(tmp_path.rglob("0-100.npy")).write_bytes(b"cut off")
    np.testing.assert_array_equal(confidence(tmp_path), undisturbed)
    assert len(searches) == needed - finished + 1
    assert not list(tmp_path.rglob("*.unfinished"))


def test_a_new_row_gets_the_same_chances_alone_in_a_batch_and_in_another_process(study, blobs):
    X, y = blobs([150, 150])
    fit, new = study(X[:250], y[:250]).fit(np.arange(30)), X[250:].astype(np.float32)
    together = fit.predict(new)
    assert np.mean(together.argmax(axis=1) == y[250:]) > 0.9
    np.testing.assert_allclose(np.vstack([fit.predict(row[None]) for row in new]), together, atol=1e-5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(new), together)
