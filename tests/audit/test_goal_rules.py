"""One test for each rule that keeps the certificates of the goals "all", "each" and "find" true."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from fewlabel import Labeler

N = 3000
TRUTH = np.arange(N) % 3
GOALS = [{"goal": "all", "max_error": 0.0501}, {"find": 1, "min_recall": 0.8}]


def audit(labeler, answers=TRUTH):
    labeler.certify_now()
    while labeler.status().stage == "auditing":
        rows = labeler.ask(20)
        labeler.tell(rows, answers[rows])


def finished(labels=TRUTH, **settings):
    labeler = Labeler.from_predictions(labels, **settings)
    audit(labeler)
    assert labeler.run(TRUTH.__getitem__, 50).certificate
    return labeler


class Column(ClassifierMixin, BaseEstimator):
    """Repeats the first column until it has seen `switch` answers, and the second from then on."""

    def __init__(self, switch=100):
        self.switch = switch

    def fit(self, X, y):
        self.classes_, self.column_ = np.unique(y), int(len(y) >= self.switch)
        return self

    def predict_proba(self, X):
        return 0.001 + 0.997 * (X[:, [self.column_]] == self.classes_)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def changing_its_mind(later, **settings):
    """Return a job whose model gives the true labels at first, and the labels `later` once it has been audited."""
    X = np.c_[TRUTH, later, np.random.default_rng(0).random(N)]
    return Labeler(X, [*TRUTH[:30], *[None] * (N - 30)], method=Column(), **settings)


@pytest.mark.parametrize("settings", GOALS)
def test_a_claim_about_the_whole_file_lapses_while_any_row_is_neither_audited_nor_answered(settings):
    labeler = finished(y=[0, *[None] * (N - 1)], **settings)
    labeler.retract(0)
    assert labeler.status().certificate is None
    labeler.tell(0, 0)
    assert labeler.status().certificate
    longer = Labeler.from_predictions([*TRUTH, 0], log=labeler._log, **settings)
    assert longer.status().certificate is None


@pytest.mark.parametrize(("settings", "label"), list(zip(GOALS, [None, 1], strict=True)))
def test_a_skipped_row_is_never_wrong_or_missed(settings, label):
    labeler = finished(**settings)
    row = np.flatnonzero((labeler.result().source == "certified") & (TRUTH == 0))[0]
    labeler.tell(row, None)
    result = labeler.result()
    assert result.labels[row] == label
    assert result.certificate.n_labels in (None, N - 1)


def test_merging_a_class_into_the_sought_one_voids_the_certificate():
    labeler = finished(**GOALS[1])
    labeler.rename_class(1, "one")
    assert labeler.status().certificate.find == "one"
    labeler.rename_class(2, "one")
    assert labeler.status().certificate is None


def test_the_audit_of_a_removed_class_passes_to_no_other():
    labeler = Labeler.from_predictions(np.zeros(N, int), classes=[0, 1], find=1, min_recall=0.5)
    labeler.tell(range(100), [1] * 100)
    audit(labeler, np.zeros(N, int))
    assert labeler.status().certificate
    labeler.configure(find=0)
    labeler.tell(range(100), [0] * 100)
    labeler.remove_class(1)
    assert labeler.status().certificate is None


def test_rows_without_a_label_are_searched_but_not_called_certified():
    result = finished(np.where(np.arange(N) % 9, TRUTH, np.nan), **GOALS[1]).result()
    assert np.any(result.source == "none")
    assert all(label is not None for label in result.labels[result.source == "certified"])
    assert result.certificate.n_rows == np.sum(result.source == "certified")


def test_a_class_whose_audit_has_stopped_stays_hidden_while_answers_count_for_it():
    labeler = Labeler.from_predictions(TRUTH, goal="each")
    labeler.certify_now()
    with labeler.reading() as state:
        failing = next(one for one in state.audits if state.subject_of(one) == 0)
    labeler.tell(failing.claim.order[:20], [1] * 20)
    assert (failing.open, failing.running, labeler.status().stage) == (True, False, "auditing")
    assert set(labeler.result().source[failing.unread_rows()]) == {"none"}


def test_no_row_is_certified_for_two_classes():
    # A few rows of class 0 move to class 1 between two rounds, of which each certifies only one of the two.
    moved = (TRUTH == 0) & (np.arange(N) % 300 == 0)
    labeler = changing_its_mind(np.where(moved, 1, TRUTH), goal="each", max_error=0.1)
    audit(labeler, np.where(TRUTH == 1, 2, TRUTH))
    assert set(labeler.status().certificate.classes) == {0, 2}
    labeler.tell(list(labeler.answers), TRUTH[list(labeler.answers)])
    labeler.configure(max_error=0.09)
    audit(labeler, np.where(TRUTH == 0, 2, TRUTH))
    assert set(labeler.status().certificate.classes) == {1, 2}
    labeler.configure(max_error=0.1)
    result = labeler.result()
    labels, counts = np.unique(result.labels[result.source == "certified"], return_counts=True)
    assert result.certificate.classes == dict(zip(labels, counts, strict=True))


def test_estimates_of_other_labels_end_when_a_certificate_comes_back():
    labeler = changing_its_mind(np.where(np.arange(N) % 2, TRUTH, 0), goal="all")
    audit(labeler)
    labeler.tell(range(30, 100), TRUTH[30:100])
    labeler.configure(goal="measure")
    assert labeler.run(TRUTH.__getitem__, 100).estimates.accuracy.high < 0.9
    labeler.configure(goal="all")
    assert labeler.status().estimates is None
