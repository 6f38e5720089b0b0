import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fewlabel import FewlabelError, Labeler
from fewlabel.loop.events import AuditStarted, MemoryLog
from fewlabel.loop.status import status_of

METHODS = [
    "graph",
    "tcm",
    "bands",
    make_pipeline(StandardScaler(), LogisticRegression()),
    SVC(),
    KNeighborsClassifier(),
    QuadraticDiscriminantAnalysis(),
    RandomForestClassifier(10),
]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: str(method)[:12])
def test_every_method_ends_with_a_true_certificate(blobs, method):
    X, y = blobs
    labeler = Labeler(X, method=method)
    result = labeler.run(y.__getitem__, batch_size=20)
    certified = result.source == "certified"
    assert labeler.done
    assert len(labeler.ask(10)) == 0
    assert result.certificate.n_rows == certified.sum() > 500
    assert np.mean(result.labels[certified] != y[certified]) <= 0.05
    assert np.mean(labeler.predict(X) == y) > 0.95
    assert np.all((result.confidence >= 0) & (result.confidence <= 1))
    assert str(result.certificate) == (
        f"{certified.sum()} rows were labeled by machine. With 95% confidence, at most 5% of them are wrong."
    )


@pytest.mark.parametrize("batch", [7, 1000])
def test_the_budget_caps_answers_and_skips_and_leaves_room_for_the_audit(blobs, batch):
    X, y = blobs
    labeler = Labeler(X, budget=200)
    skip = set(labeler.ask(3).tolist())
    result = labeler.run(lambda rows: [None if row in skip else y[row] for row in rows], batch)
    assert len(labeler.answers) <= 200
    assert result.certificate.n_rows > 500


def test_a_budget_too_small_for_an_audit_goes_to_learning_and_can_be_raised(blobs):
    X, y = blobs
    labeler = Labeler(X, budget=30)
    result = labeler.run(y.__getitem__)
    assert np.sum(result.source == "person") == 30
    assert result.certificate is None
    assert not any(isinstance(event, AuditStarted) for event in labeler.events)
    assert "at 5% error" in labeler.status().next_steps[0].text
    labeler.configure(budget=250)
    assert labeler.run(y.__getitem__).certificate


def test_given_answers_cost_no_budget(blobs):
    X, y = blobs
    labeler = Labeler(X, np.where(np.arange(len(y)) < 100, y, np.nan), budget=20)
    assert np.sum(labeler.run(y.__getitem__).source == "person") == 120


@pytest.mark.parametrize("n_rows", [1, 2, 13, 90])
def test_a_pool_too_small_to_certify_is_asked_in_full(blobs, n_rows):
    X, y = blobs
    result = Labeler(X[:n_rows]).run(y.__getitem__)
    assert set(result.source) == {"person"}
    assert np.array_equal(result.labels, y[:n_rows])


def test_overlapping_classes_end_the_job_with_a_level_within_reach():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = rng.normal(size=(3000, 2)) + 4 * y[:, None]
    y ^= rng.random(3000) < 0.15
    labeler = Labeler(X, method=GaussianNB())
    labeler.run(y.__getitem__, batch_size=20)
    status = labeler.status()
    assert status.answers < 800
    assert status.certificate is None
    assert "within reach" in status.message
    labeler.configure(max_error=status.reachable_error)
    assert labeler.run(y.__getitem__, batch_size=20).certificate.n_rows > 1000


def test_a_weak_audit_is_not_the_end(blobs):
    X, y = blobs
    labeler = Labeler(X, np.where(np.cumsum(y < 2) <= 20, np.where(y < 2, y, np.nan), np.nan), method=GaussianNB())
    labeler.certify_now()  # It has never seen the third class.
    while labeler.status().stage == "auditing":
        row = labeler.status().waiting_for
        labeler.tell(row, y[row])
    first = labeler.status().certified
    assert labeler.run(y.__getitem__).certificate.n_rows > first
    assert sum(isinstance(event, AuditStarted) for event in labeler.events) >= 2


def test_learning_only_goes_on_while_rows_remain(blobs):
    X, y = blobs
    labeler = Labeler(X[:300], max_error=None)
    assert set(labeler.run(y.__getitem__, batch_size=100).source) == {"person"}
    with pytest.raises(FewlabelError, match="max_error"):
        labeler.certify_now()


def test_asking_twice_gives_the_same_rows_and_a_second_person_gets_others(blobs):
    X, y = blobs
    labeler = Labeler(X, budget=160)
    stages = set()
    while not labeler.done:
        rows = labeler.ask(8)
        stages.add(labeler.status().stage)
        assert np.array_equal(rows, labeler.ask(8))
        others = labeler.ask(8, exclude=rows)
        both = np.r_[rows, others]
        assert len(set(both)) == len(both)
        labeler.tell(both, y[both])
    assert stages == {"learning", "auditing"}
    assert len(labeler.answers) <= 160


def test_a_restored_job_goes_on_exactly_with_one_fit(blobs):
    X, y = blobs
    log = MemoryLog()
    labeler = Labeler(X, log=log)
    while len(rows := labeler.ask(25)):
        twin_log = MemoryLog()
        twin_log.append(labeler.events)
        twin = Labeler(X, log=twin_log)
        assert np.array_equal(twin.ask(25), rows)
        assert twin.status() == labeler.status() == status_of(log.read(0))
        assert np.array_equal(twin.result().labels, labeler.result().labels)
        labeler.tell(rows, y[rows])

    class Counting(GaussianNB):
        fits = 0

        def fit(self, X, y):
            Counting.fits += len(y) == len(labeler.answers)  # Not the folds.
            return super().fit(X, y)

    restored = Labeler(X, method=Counting(), log=log)
    assert restored.done
    assert restored.result().certificate == labeler.result().certificate
    assert Counting.fits == 1


def test_threads_on_one_log_lose_nothing_and_start_one_audit(blobs):
    X, y = blobs
    labeler = Labeler(X, method=GaussianNB(), budget=150)
    threads = [threading.Thread(target=labeler.run, args=(y.__getitem__, 5)) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sum(isinstance(event, AuditStarted) for event in labeler.events) == 1
    assert labeler.result().certificate


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 39), st.sampled_from(["a", "b", -1, None, "retract"])), max_size=25))
def test_any_answers_come_out_as_told(blobs, steps):
    labeler = Labeler(blobs[0][:40])
    expected = {}
    for row, answer in steps:
        if answer == "retract":
            labeler.retract(row)
            expected.pop(row, None)
        else:
            labeler.tell([row], [answer])
            expected[row] = expected.get(row) if answer is None else answer
    result = labeler.result()
    assert labeler.answers == expected
    answered = {row: label for row, label in expected.items() if label is not None}
    assert {row: result.labels[row] for row in np.flatnonzero(result.source == "person")} == answered
    assert sorted(labeler.ask(40)) == sorted(set(range(40)) - set(expected))


def test_a_column_of_guesses_is_a_starting_belief_and_never_an_answer(blobs):
    X, y = blobs
    labeler = Labeler(X, prior=(y + 1) % 3, max_error=None)
    result = labeler.result()
    assert set(result.source) == {"guess"}
    assert np.mean(result.labels == (y + 1) % 3) > 0.95
    labeler.tell(np.arange(60), y[:60])
    assert np.mean(labeler.result().labels == y) > 0.95


def test_predictions_are_certified_by_score_without_features():
    rng = np.random.default_rng(0)
    score, truth = rng.random(5000), rng.choice(["x", "y"], 5000)
    predictions = pd.Series(np.where((score < 0.3) & (rng.random(5000) < 0.6), "z", truth), index=range(5000, 0, -1))
    predictions.iloc[:10] = None
    labeler = Labeler.from_predictions(predictions, 100 * score)
    frame = labeler.run(truth.__getitem__).to_frame()
    certified = (frame.source == "certified").to_numpy()
    assert frame.index.equals(predictions.index)
    assert 2000 < certified.sum() < 4000
    assert np.mean(frame.label[certified] != truth[certified]) <= 0.05
    assert set(frame.source.iloc[:10]) - {"person"} == {"none"}  # The estimates may ask about them.


def test_a_result_shows_as_a_summary(blobs):
    X, y = blobs
    result = Labeler(X, np.where(np.arange(900) < 9, y, np.nan)).result()
    assert repr(result) == "<Result of 900 rows: 9 person, 891 guess. No certificate.>"
    assert "<td>891</td><td>99.0%</td>" in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 5}, "max_error must be a share"),
        ({"confidence_level": 95}, "confidence_level must be a share"),
        ({"budget": -1}, "budget must be a whole number"),
        ({"method": "jungle"}, "method must be graph, tcm, bands"),
        ({"method": LinearRegression()}, "classifier, not LinearRegression"),
        ({"y": [1, 2]}, "y has 2 values for 900 rows"),
        ({"classes": "abc"}, "classes must be a flat sequence"),
        ({"prior": {"a": "words"}}, "need text"),
    ],
)
def test_bad_options_name_their_cause(blobs, options, message):
    with pytest.raises(FewlabelError, match=message):
        Labeler(blobs[0], **options)


@pytest.mark.parametrize(
    ("rows", "answers"),
    [([1, 900], "ab"), ([1, -1], ["a", "b"]), ([1, 2], ["a"]), ([True, False], ["a", "b"]), ([1, 2], ["a", ["b"]])],
)
def test_a_refused_batch_records_nothing(blobs, rows, answers):
    labeler = Labeler(blobs[0])
    with pytest.raises(FewlabelError):
        labeler.tell(rows, answers)
    assert labeler.answers == {}
    assert labeler.classes == []
