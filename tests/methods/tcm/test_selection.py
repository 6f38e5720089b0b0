"""Random, active and hybrid selection on their own."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.ripley import SIZES, Ripley, trial
from fewlabel import ActiveSelection, FewlabelError, HybridSelection, RandomSelection, TransductiveKNNClassifier
from fewlabel.methods.tcm.settings import SETTINGS
from fewlabel.methods.tcm.stopping import boundary_bias, has_leveled

X, Y = make_blobs(300, centers=[[0, 0], [2.5, 0]], random_state=0)


def closeness(rows, queries):
    return TransductiveKNNClassifier().fit(X[rows], Y[rows]).closeness(X[queries]).round(12)


def test_active_takes_close_rows_until_none_is_left():
    chosen = ActiveSelection(patience=None).select(X, Y)
    assert np.bincount(chosen.labels[: chosen.n_initial]).tolist() == [12, 12]
    assert len(set(chosen.rows)) == len(chosen.rows) > 26
    assert all(closeness(chosen.rows[:i], chosen.rows[i : i + 1]) < 0.1 for i in range(24, len(chosen.rows)))
    assert chosen.stopped_by == "candidates"
    assert closeness(chosen.rows, np.setdiff1d(np.arange(300), chosen.rows)).min() >= 0.1


def test_a_list_of_words_and_numbers_keeps_its_classes():
    mixed = RandomSelection(max_size=40).select(X, [["other", 1][label] for label in Y])
    plain = RandomSelection(max_size=40).select(X, Y)
    assert set(mixed.labels) == {"other", 1} and mixed.errors == plain.errors


def test_trying_rejected_candidates_again_finds_more():
    def total(retry):
        return sum(len(ActiveSelection(retry=retry, random_state=seed).select(X, Y).rows) for seed in range(8))

    assert total(True) > total(False)


def test_hybrid_is_active_and_then_random():
    chosen = HybridSelection(switch=28, max_size=60, patience=None).select(X, Y)
    assert (chosen.switched_at, len(chosen.rows), chosen.stopped_by) == (28, 60, "max_size")
    np.testing.assert_array_equal(chosen.rows[:28], ActiveSelection(max_size=28).select(X, Y).rows)
    assert np.median(closeness(chosen.rows[:28], chosen.rows[28:])) > 0.1


@pytest.mark.parametrize("switch", ["bootstrap", "calibration"])
def test_a_rise_in_error_brings_the_switch_forward(switch):
    def total(rise):
        runs = (HybridSelection(switch=switch, rise=rise, random_state=seed).select(X, Y) for seed in range(5))
        return sum(run.switched_at for run in runs)

    assert total(None) < total(1.0)


@pytest.mark.parametrize("kind", [RandomSelection, ActiveSelection, HybridSelection])
def test_balanced_selection_takes_every_class_in_each_round(kind):
    chosen = kind(balanced=True, max_size=50).select(X, Y)
    assert len(chosen.rows) > 24
    assert (chosen.labels.reshape(-1, 2).sum(axis=1) == 1).all()


def test_the_stop_watches_the_rows_not_chosen():
    chosen = RandomSelection().select(X, Y)
    size, rest = len(chosen.rows), np.setdiff1d(np.arange(300), chosen.rows)
    model = TransductiveKNNClassifier().fit(X[chosen.rows], chosen.labels)
    assert chosen.stopped_by == "error"
    assert chosen.errors[size] == pytest.approx(1 - model.score(X[rest], Y[rest]))


def test_a_falling_error_never_stops():
    assert not has_leveled({size: 1 - size / 200 for size in range(24, 200)}, 0.5, 0.005)
    assert not has_leveled({100: 0.2, 149: 0.2}, 0.5, 0.005)
    assert has_leveled({100: 0.2, 150: 0.198}, 0.5, 0.005)


def test_an_oracle_is_asked_once_about_chosen_rows_only():
    asked = []

    def oracle(rows):
        asked.extend(rows)
        return [["no", "yes"][label] for label in Y[rows]]

    chosen = HybridSelection().select(sparse.csr_array(X), oracle, start=[0])
    assert asked == chosen.rows.tolist()
    assert len(set(asked)) == len(asked) < 150
    assert chosen.stopped_by == "error"
    assert (chosen.labels == "yes").tolist() == Y[asked].astype(bool).tolist()


def test_a_small_pool_is_taken_whole():
    chosen = HybridSelection().select(X[:9], Y[:9])
    assert (sorted(chosen.rows), chosen.stopped_by) == (list(range(9)), "candidates")


def test_varied_batches_lie_farther_apart():
    rows, labels = make_blobs(2000, centers=[[0, 0], [2, 0]], random_state=0)

    def gap(varied):
        runs = (ActiveSelection(batch_size=6, max_size=30, varied=varied, random_state=seed) for seed in range(10))
        return np.mean([pdist(rows[run.select(rows, labels).rows[24:]]).min() for run in runs])

    assert gap(True) > 1.5 * gap(False)


def test_boundary_bias_equals_a_plain_bootstrap():
    rows, labels = make_blobs(60, centers=3, cluster_std=4, random_state=1)
    votes = np.zeros((60, 3))
    for counts in np.random.default_rng(0).multinomial(60, np.full(60, 1 / 60), size=SETTINGS.n_bootstraps):
        bag = np.repeat(np.arange(60), counts)
        for row in np.flatnonzero(counts == 0):
            votes[row] += np.bincount(labels[bag[cdist(rows[[row]], rows[bag])[0].argsort()[:5]]], minlength=3)
    votes /= votes.sum(axis=1, keepdims=True)
    expected = [(np.delete(vote, label).max() - vote[label]) / 2 for vote, label in zip(votes, labels, strict=True)]
    np.testing.assert_allclose(boundary_bias(rows, labels, 5, "euclidean", np.random.default_rng(0)), expected)


def test_active_rows_teach_more_on_ripleys_data(shared):
    data = Ripley(shared("data/ripley.npz"))
    assert data.errors(np.arange(250)) == pytest.approx((11.3, 13.0))
    plain = KNeighborsClassifier().fit(data.X[::7], data.y[::7]).score(data.X_test, data.y_test)
    assert data.errors(np.arange(0, 250, 7))[1] == pytest.approx(100 - 100 * plain)
    random, active = np.mean([trial(data, seed)[0][:2, SIZES == 28, 0] for seed in range(25)], axis=0)
    assert active < random


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: RandomSelection(batch_size=0), "batch_size"),
        (lambda: RandomSelection(metric="precomputed"), "metric"),
        (lambda: RandomSelection(patience=-1), "patience"),
        (lambda: ActiveSelection(threshold=0), "threshold"),
        (lambda: HybridSelection(switch="soon"), "switch"),
        (lambda: HybridSelection(rise=0), "rise"),
        (lambda: HybridSelection(switch="calibration").select(X, Y.__getitem__), "needs every label"),
        (lambda: RandomSelection(balanced=True).select(X, Y.__getitem__), "needs every label"),
        (lambda: RandomSelection().select(X, Y[:5]), "each of 300 rows"),
        (lambda: RandomSelection().select(X, [None, *Y[1:]]), "missing"),
        (lambda: RandomSelection().select(X, Y, start=[1, 1]), "distinct"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(FewlabelError, match=message):
        mistake()
