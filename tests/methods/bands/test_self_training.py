"""The self-training loop against a plain one, and its guards."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fewlabel import (
    BandSelfTrainingClassifier,
    FewlabelError,
    NetworkClassifier,
    PolynomialClassifier,
    PrincipalComponents,
    SVRClassifier,
)

PUBLISHED = {"window": (0.9, 3), "max_share": None, "added_weight": 1, "max_iter": None}


def hide(y, count):
    return np.where(np.arange(len(y)) < count, y, -1)


def plain_loop(members, X, y, batch_size, weight):
    """Refit everything and score every row in each cycle."""
    y, when, rng = y.copy(), np.where(y < 0, -1, 0), np.random.RandomState(0)
    while True:
        known = y >= 0
        fits = [clone(member).fit(X[known], y[known], np.where(when[known] > 0, weight, 1)) for member in members]
        guesses, bands = np.array([fit.predict(X) for fit in fits]), np.array([fit.confidence_band(X) for fit in fits])
        eligible = ((guesses == guesses[0]) & (bands >= 0.9) & (bands <= 3)).all(axis=0)
        order = rng.permutation(np.flatnonzero(~known))
        batch = order[eligible[order]][:batch_size]
        if not len(batch):
            return y, when, fits
        y[batch], when[batch] = guesses[0, batch], when.max() + 1


@pytest.mark.parametrize(
    ("features", "classes", "alpha", "weight"),
    [(8, 2, 0.1, 1), (8, 2, 0, 1), (4, 3, 0.1, 0.3), (50, 2, 0.1, 1)],
    ids=["ridge", "pseudo-inverse", "three classes", "kernel form"],
)
def test_the_fast_loop_equals_the_plain_one(blobs, features, classes, alpha, weight):
    X, truth = blobs(200, features, classes)
    X[:, 4:] *= 1 if features < 50 else 0.1  # in many full dimensions, every new row's band is too wide
    gamma, y = 1 / (X**2).sum(axis=1).mean(), hide(truth, 24)
    members = [PolynomialClassifier(alpha=alpha, gamma=gamma), SVRClassifier(alpha=alpha, gamma=gamma, tol=1e-9)]
    options = PUBLISHED | {"added_weight": weight}
    model = BandSelfTrainingClassifier(members, view=None, batch_size=10, **options).fit(X, y)
    labels, when, fits = plain_loop(members, X, y, 10, weight)
    assert when.max() >= 2
    assert_array_equal(model.transduction_, labels)
    assert_array_equal(model.labeled_iter_, when)
    for ours, plain in zip(model.members_, fits, strict=True):
        assert_allclose(ours.decision_function(X), plain.decision_function(X), atol=1e-6)
        assert_allclose(ours.confidence_band(X), plain.confidence_band(X), rtol=1e-6)
        assert ours.residual_ == pytest.approx(plain.residual_)


def test_each_cycle_is_recorded(blobs):
    X, truth = blobs(1000)
    seen = []
    model = BandSelfTrainingClassifier(**PUBLISHED).fit(X, hide(truth, 30), monitor=lambda m: seen.append(m.n_iter_))
    added = np.bincount(model.labeled_iter_[model.labeled_iter_ >= 0])
    assert [cycle.n_added for cycle in model.history_] == added.tolist()
    assert [cycle.n_rows for cycle in model.history_] == added.cumsum().tolist()
    assert added[1] == added.max() == 100 > added[-1]
    assert model.history_[1].n_scored < 400
    assert model.history_[-1].n_parameters == (10, len(model.members_[1].support_))
    assert seen == list(range(1, len(added) + 1))


def test_the_ways_to_end(blobs):
    X, truth = blobs(400)

    def ending(**options):
        model = BandSelfTrainingClassifier([PolynomialClassifier()], **options).fit(X, hide(truth, 30))
        return model.termination_condition_, (model.labeled_iter_ > 0).sum()

    assert ending(max_iter=0) == ("max_iter", 0)
    assert ending(max_iter=1) == ("max_iter", 100)
    assert ending(window=(50, 60)) == ("no_change", 0)
    assert ending(window=(0, np.inf), max_share=None) == ("all_labeled", 370)
    assert ending(max_share=0.5) == ("no_change", pytest.approx(185, abs=5))
    assert ending(**PUBLISHED) < ("no_change", 300)


def test_members_with_their_own_views(blobs):
    X, truth = blobs(300, features=6, gap=3)
    members = [
        make_pipeline(make_column_transformer(("passthrough", [0, 1, 2])), PolynomialClassifier()),
        make_pipeline(PrincipalComponents(max_components=2), SVRClassifier()),
        NetworkClassifier(n_hidden=3, max_iter=30),
    ]
    model = BandSelfTrainingClassifier(members, batch_size=40).fit(X, hide(truth, 30))
    assert [member.n_features_in_ for member in model.members_] == [3, 2, 6]
    first = clone(model).set_params(max_iter=0).fit(X, hide(truth, 30))
    batch = model.labeled_iter_ == 1
    assert batch.sum() == 40
    for member, view in zip(first.members_, first.views_, strict=True):
        assert_array_equal(member.predict(view.transform(X[batch])), model.transduction_[batch])
        assert member.confidence_band(view.transform(X[batch])).max() <= model.window[1]
    assert not hasattr(members[2], "classes_")


def test_views_can_be_fitted_to_the_labeled_rows(blobs):
    X, truth = blobs(100)
    model = BandSelfTrainingClassifier(view=PrincipalComponents(), fit_views_on="labeled").fit(X, hide(truth, 20))
    assert_allclose(model.views_[0].mean_, X[:20].mean(axis=0))


@pytest.mark.parametrize(
    ("classes", "gap", "container"),
    [
        (["cat", "dog"], -1, list),
        (["cat", "dog"], -1, pd.Series),
        (["cat", "dog"], None, pd.Series),
        (["cat", "dog"], pd.NA, lambda y: pd.Series(y, dtype="string")),
        ([3, 7], None, list),
        ([3.0, 7.0], np.nan, np.array),
    ],
)
def test_the_marker_is_never_a_class_nor_scored(blobs, classes, gap, container):
    X, truth = blobs(120, gap=9)
    y = container([classes[code] if row < 20 else gap for row, code in enumerate(truth)])
    model = BandSelfTrainingClassifier().fit(X, y)
    assert model.classes_.tolist() == classes
    assert model.score(X, y) == 1
    used = model.labeled_iter_ >= 0
    assert used.sum() > 20
    assert model.transduction_[used].tolist() == [classes[code] for code in truth[used]]


def test_minus_one_can_be_a_class_and_given_labels_stay(blobs):
    X, truth = blobs(120, gap=9)
    y = np.where(np.arange(120) < 40, 2 * truth - 1, 0)
    y[0] *= -1
    model = BandSelfTrainingClassifier(unlabeled=0).fit(X, y)
    assert model.classes_.tolist() == [-1, 1]
    assert_array_equal(model.transduction_[:40], y[:40])


def before_and_after(X, truth, y):
    fits = BandSelfTrainingClassifier(max_iter=0), BandSelfTrainingClassifier()
    return [model.fit(X, y).score(X[y < 0], truth[y < 0]) for model in fits]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_it_gains_on_raw_pixels(digits, form):
    X, truth = digits
    before, after = before_and_after(form(X), truth, hide(truth, 50))
    assert after > before + 0.02 > 0.8


def test_a_column_in_large_units_does_not_hide_the_others(blobs):
    X, truth = blobs(500, features=4, gap=4)
    _, without = before_and_after(X, truth, hide(truth, 60))
    X = np.column_stack([X, np.random.default_rng(1).normal(5e6, 1e6, 500)])
    before, after = before_and_after(X, truth, hide(truth, 60))
    assert after > max(before - 0.01, without - 0.05, 0.8)


def test_equally_many_labels_do_not_inflate_a_rare_class():
    changes = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        truth = np.r_[np.arange(60) % 2, rng.random(1500) < 0.1].astype(int)
        X = rng.normal(size=(len(truth), 6)) + truth[:, None]
        before, after = before_and_after(X, truth, hide(truth, 60))
        changes.append(after - before)
    assert np.mean(changes) > 0


def test_many_classes_do_not_drift(shared):
    with np.load(shared("pools/letter.npz")) as pool:
        X, truth = pool["X"], pool["y"]
    before, after = before_and_after(X, truth, hide(truth, 120))
    assert after > before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": []}, "members is empty"),
        ({"members": [LogisticRegression()]}, "LogisticRegression lacks"),
        ({"window": (3, 1)}, "window"),
        ({"view": "pca"}, "view"),
        ({"fit_views_on": "some"}, "fit_views_on"),
        ({"max_share": 50}, "max_share"),
        ({"batch_size": 0}, "batch_size"),
    ],
    ids=str,
)
def test_bad_parameters_are_named(blobs, options, message):
    with pytest.raises(FewlabelError, match=message):
        BandSelfTrainingClassifier(**options).fit(*blobs(10))


@pytest.mark.parametrize(("count", "message"), [(0, "No row has a label"), (1, "only one class")])
def test_too_few_labels(blobs, count, message):
    X, truth = blobs(10)
    with pytest.raises(FewlabelError, match=message):
        BandSelfTrainingClassifier().fit(X, hide(truth, count))
