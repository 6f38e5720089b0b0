"""`method="bands"`: the contract of a method, and whole jobs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fewlabel import Labeler
from fewlabel.methods.bands.method import BandsMethod
from fewlabel.methods.base import Evidence, Pool

NONE = np.array([], dtype=int)


def evidence(rows, codes, n_classes, prior=None):
    rows = np.array(rows, dtype=int)
    return Evidence(rows, np.array(codes, dtype=int), np.zeros(len(rows), dtype=bool), n_classes, prior)


def fit(X, *known):
    return BandsMethod(Pool(X.astype(np.float32), seed=0)).fit(evidence(*known))


def pick(belief, count, candidates, pending=NONE):
    return belief.pick(count, np.array(candidates), np.array(pending), np.random.default_rng(0))


@pytest.mark.parametrize("rows", [2, 60])
@pytest.mark.parametrize(("codes", "n_classes"), [([], 0), ([], 3), ([1], 3), ([0, 0], 1), ([2, 0], 4)], ids=str)
def test_hardly_any_answers(blobs, rows, codes, n_classes):
    X, _ = blobs(rows)
    belief, width = fit(X, range(len(codes)), codes, n_classes), max(n_classes, 1)
    chances = belief.probabilities(np.arange(rows))
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(belief.predict(X.astype(np.float32)), chances)
    assert n_classes < 2 or belief.confidence.max() < 0.85
    assert belief.held_out().shape == (len(codes), width)
    assert belief.probabilities(NONE).shape == (0, width)
    assert sorted(pick(belief, rows, range(rows))) == list(range(rows))
    assert belief.columns([])["band"].shape == (rows,)


def test_a_fit_depends_on_the_evidence_alone(digits):
    X, y = digits
    used = BandsMethod(Pool(X[:500].astype(np.float32), seed=0))
    used.fit(evidence(range(15), y[:15], 10))
    again, fresh = used.fit(evidence(range(40), y[:40], 10)), fit(X[:500], range(40), y[:40], 10)
    assert_array_equal(again.confidence, fresh.confidence)
    assert_array_equal(pick(again, 10, range(40, 500)), pick(fresh, 10, range(40, 500)))


@pytest.mark.parametrize("change", [sparse.csr_array, lambda X: X * 2.0**40, lambda X: X * 2.0**-40])
def test_form_and_unit_do_not_matter(blobs, change):
    X, y = blobs(300, features=5, classes=3)
    plain, changed = fit(X, range(30), y[:30], 3), fit(change(X), range(30), y[:30], 3)
    assert_array_equal(changed.guess, plain.guess)
    assert_array_equal(pick(changed, 10, range(30, 300)), pick(plain, 10, range(30, 300)))


def test_no_copies_in_a_batch_nor_of_a_pending_row(blobs):
    X, y = blobs(20, features=6)
    belief = fit(np.tile(X, (30, 1)), range(6), y[:6], 2)
    first = pick(belief, 5, range(6, 600))
    second = pick(belief, 5, np.setdiff1d(range(6, 600), first), pending=first)
    assert len(set(np.r_[first, second] % 20)) == 10


def test_identical_rows():
    belief = fit(np.ones((50, 3)), [0, 1], [0, 1], 2)
    assert belief.confidence.max() < 0.6
    assert len(set(pick(belief, 10, range(2, 50)))) == 10


def test_a_cluster_without_answers_is_asked_about(blobs):
    X, y = blobs(600, features=5, gap=4)
    X[-30:] = 0.3 * X[-30:] + [0, 9, 0, -9, 0]
    assert pick(fit(X, range(60), y[:60], 2), 15, range(60, 600)).max() >= 570


def test_answers_outweigh_a_prior(blobs):
    X, y = blobs(200, gap=6)
    misleading = np.eye(2)[1 - y]
    assert_array_equal(fit(X, [], [], 2, misleading).guess, 1 - y)
    assert np.mean(fit(X, range(30), y[:30], 2, misleading).guess == y) > 0.95


def test_held_out_does_not_see_the_answer(blobs):
    X, y = blobs(100, gap=8)
    y[0] = 1
    assert fit(X, range(40), y[:40], 2).held_out()[0, 1] < 0.2


def test_77_classes(blobs):
    X, y = blobs(1200, features=40, classes=77, gap=9)
    assert np.mean(fit(X, range(154), y[:154], 77).guess == y) > 0.9


def test_its_questions_beat_random_ones(digits):
    X, y = digits
    labeler = Labeler(X, method="bands", max_error=None)
    for _ in range(6):
        rows = labeler.ask(15)
        labeler.tell(rows, y[rows])
    assert np.mean(np.asarray(labeler.result().labels) == y) > np.mean(fit(X, range(90), y[:90], 10).guess == y) + 0.01


def test_a_whole_job_ends_with_a_certificate(blobs):
    X, y = blobs(2000, features=5, classes=3, gap=6)
    result = Labeler(X, method="bands", budget=250).run(lambda rows: y[rows], batch_size=25)
    certified = np.asarray(result.source) == "certified"
    assert certified.sum() == result.certificate.n_rows > 1200
    assert np.mean(np.asarray(result.labels)[certified] != y[certified]) <= 0.05
