"""What a belief draws from priors and skips, and what it says that the labels rest on."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fewlabel import Encoder, FewlabelError, Labeler
from fewlabel.loop.model import Inputs, LearningModel
from fewlabel.methods.registry import CLASSIFIERS
from fewlabel.methods.skips import find_skip_pattern

N = 600
NONE = np.empty(0, np.int64)


def clusters(seed=0, apart=4.0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=N)
    return (rng.standard_normal((N, 5)) + apart * np.eye(5)[y]).astype(np.float32), y


def belief(X, answers, method="graph", prior=None, score=None):
    """Return the belief after answers to the first rows. None is a skip."""
    labeler = Labeler(X, method="knn", max_error=None)
    labeler.tell(np.arange(len(answers)), answers)
    with labeler.reading() as state:
        return LearningModel(lambda: Inputs(X, Encoder(), prior, score), method, [], None).belief(state)


def accuracy(belief, y):
    return np.mean(np.array(belief.names)[belief.fit.guess][200:] == y[200:])


def guesses(y, right, seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(N) < right, y, rng.integers(3, size=N))


def test_each_column_of_a_prior_is_trusted_as_far_as_the_answers_show():
    X, y = clusters(apart=0)
    rule = np.where(np.arange(N) % 2, y, None)
    prior = pd.DataFrame({"llm": guesses(y, 0.7, 1), "noise": guesses(y, 0, 2), "wrong": (y + 1) % 3, "rule": rule})
    found = belief(X, y[:150], prior=prior)
    assert accuracy(found, y) > 0.84  # At best 0.9; the llm alone has 0.8.
    assert set(list(found.reliance)[:2]) == {"prior: llm", "prior: rule"}
    assert np.mean(np.array(found.names)[found.evidence.prior.argmax(axis=1)] == y) > 0.86


def test_scores_tell_which_guesses_to_trust():
    X, y = clusters(1, apart=1.5)
    score = np.random.default_rng(5).random(N)
    prior = guesses(y, score > 0.5, 11)
    assert (
        accuracy(belief(X, y[:150], prior=prior, score=score), y) > accuracy(belief(X, y[:150], prior=prior), y) + 0.02
    )


def test_a_prior_may_be_any_frame_an_array_or_a_list_of_columns():
    X, y = clusters(apart=1)
    columns, score = {"a": guesses(y, 0.7, 1), "b": guesses(y, 0.5, 2)}, np.arange(N) % 7
    forms = pd.DataFrame(columns), pl.DataFrame(columns), np.column_stack([*columns.values()]), [*columns.values()]
    first, *others = (belief(X, y[:30], "knn", prior, score).fit.confidence for prior in forms)
    np.testing.assert_array_equal(others, [first] * 3)


@pytest.mark.parametrize(
    ("prior", "score", "message"),
    [
        (None, np.ones(N), "needs a prior"),
        (np.ones(N), np.ones((N, 2)), "1 columns of guesses, and prior_score 2"),
        (np.ones(N), np.ones(5), "5 scores for 600"),
        (np.ones(N), ["high"] * N, "must be numbers"),
        ([np.ones(N), np.ones(4)], None, "4 values for 600 rows"),
    ],
)
def test_a_prior_that_does_not_fit_is_refused(prior, score, message):
    with pytest.raises(FewlabelError, match=message):
        belief(clusters()[0], [0, 1], prior=prior, score=score)


@pytest.mark.parametrize("method", ["graph", "tcm", "bands", "logistic"])
def test_rows_like_the_skipped_ones_are_not_picked_and_rank_last(method):
    X, y = clusters()
    found = belief(X, np.where(y == 2, None, y)[:60], method)
    assert np.median(found.skip_chance[y == 2]) > 0.9 and np.median(found.skip_chance[y < 2]) < 0.01
    assert np.mean(y[np.argsort(-found.confidence)[:300]] == 2) < 0.01
    assert np.mean(y[found.pick(20, np.arange(60, N), NONE, np.random.default_rng(0))] == 2) <= 0.15
    assert len(set(found.pick(500, np.arange(60, N), NONE, np.random.default_rng(0)))) == 500


def test_scattered_skips_make_no_pattern():
    def has_pattern(seed):
        rng = np.random.default_rng(seed)
        rows = np.arange(rng.integers(10, 200))
        skipped = rng.random(len(rows)) < rng.uniform(0.02, 0.4)
        return find_skip_pattern(clusters(seed)[0], rows[~skipped], rows[skipped]) is not None

    assert sum(map(has_pattern, range(200))) <= 2
    X, y = clusters()
    assert not belief(X, np.where(np.arange(N) % 6, y, None)[:120]).skip_chance.any()


def test_sparse_rows_give_the_same_skip_chances():
    X, y = clusters()
    rows = np.flatnonzero(y[:60] < 2), np.flatnonzero(y[:60] == 2)
    dense, thin = (find_skip_pattern(one, *rows).chances(one) for one in (X, sparse.csr_matrix(X)))
    np.testing.assert_allclose(thin, dense, atol=1e-3)


@pytest.mark.parametrize("method", ["graph", "forest"])
def test_a_leaking_column_stands_out(method):
    X, y = clusters(apart=1.5)
    table = pd.DataFrame(X * [1, 10, 100, 1, 1], columns=list("abcde")).assign(team=np.array(["x", "y", "z"])[y])
    shares = belief(table, y[:100], method).reliance
    assert next(iter(shares)) == "team" and shares["team"] > 0.6
    assert sum(shares.values()) == pytest.approx(1)


def test_reliance_is_empty_where_it_cannot_be_told():
    X, y = clusters()
    assert belief(X, [0, 0]).reliance == belief(np.tile(X, 20), y[:20]).reliance == {}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_named_classifiers_learn(name):
    X, y = clusters()
    assert accuracy(belief(X, y[:60], name), y) > 0.9
