"""Several people on one log, in Python."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from fewlabel import Labeler
from fewlabel.errors import CertificateCostError
from fewlabel.loop.events import AuditStarted, MemoryLog


@pytest.fixture
def pair(blobs):
    log = MemoryLog()
    return [Labeler(blobs[0], method=GaussianNB(), budget=200, log=log) for _ in range(2)]


def claims(labeler):
    return [event.claims[0] for event in labeler.events if isinstance(event, AuditStarted)]


def test_each_name_keeps_rows_of_its_own_until_it_tells(pair, blobs):
    one, other = pair
    ann, bo = one.ask(5, by="Ann"), other.ask(5, by="Bo")
    other.tell(bo, blobs[1][bo], by="Bo")
    assert one.ask(5, by="Ann").tolist() == ann.tolist()
    assert not set(ann) & {*bo, *other.ask(5, by="Bo")}
    assert one.status().open_questions["Ann (Python)"] == ann.tolist()


def test_an_answer_corrects_only_one_that_its_author_has_seen(pair):
    one, other = pair
    one.tell(0, "a", by="Ann")
    [collision] = other.tell(0, "b", by="Bo").collisions
    assert (collision.by, collision.other_by, one.answers, one.collisions) == ("Ann", "Bo", {0: "a"}, [collision])
    assert other.tell(0, "b", by="Bo").corrected == {0: "b"}
    assert one.retract(0).outdated == [0]
    assert (one.answers, one.collisions) == ({0: "b"}, [])


def test_a_question_is_answered_as_it_was_asked_whatever_the_caller_has_read_since(pair):
    one, other = pair
    [row] = one.ask(1, by="Ann")
    with other.writing():
        other.tell(row, "a", by="Bo")
    assert one.answers == {row: "a"}
    assert one.tell(row, "b", by="Ann").collisions


def test_an_answer_that_would_cost_the_certificate_can_be_refused(pair, blobs):
    labeler = pair[0]
    certificate = labeler.run(blobs[1].__getitem__).certificate
    audited = claims(labeler)[0].order[:20]
    with pytest.raises(CertificateCostError, match=f"from {certificate.n_rows} certified rows to 0"):
        labeler.tell(audited, ["other"] * 20, if_costly="refuse")
    assert (labeler.status().certificate, "other" in labeler.classes) == (certificate, False)


def test_a_question_that_goes_out_during_the_fit_stays_out_of_the_audit(pair, blobs, monkeypatch):
    one, other = pair
    one.tell(range(12), blobs[1][:12])
    one.advance()
    fit, asked = one.model.belief, []
    monkeypatch.setattr(one.model, "belief", lambda state: asked.extend(other.ask(3, by="Bo")) or fit(state))
    other.advance()
    one.certify_now()
    [claim] = claims(one)
    assert len(asked) == 3
    assert (claim.tiers[asked] == len(claim.allowed)).all()


def test_a_question_with_suggestions_stays_out_of_the_audit(pair, blobs):
    labeler = pair[0]
    labeler.configure(budget=None)
    labeler.tell(range(9), blobs[1][:9])
    rows = labeler.ask(300)
    labeler.suggest(rows)
    labeler.certify_now()
    assert not np.isin(claims(labeler)[0].order, rows).any()


def test_results_and_predictions_hide_all_that_the_audit_goes_on_to_ask(pair, blobs):
    (labeler, _), (X, y) = pair, blobs
    labeler.tell(range(30), y[:30])
    labeler.certify_now()
    shown = [labeler.result().labels, labeler.predict(X), labeler.predict(X.astype(np.float32)[::-1])[::-1]]
    while labeler.status().stage == "auditing":
        rows = labeler.ask(10)
        assert {label for labels in shown for label in labels[rows]} == {None}
        labeler.tell(rows, y[rows])
    assert None not in labeler.predict(X)


@pytest.mark.parametrize("shown", [False, True])
def test_an_audit_that_ran_out_of_budget_goes_on_only_if_its_guesses_were_not_shown(pair, blobs, shown):
    labeler = pair[0]
    labeler.tell(range(30), blobs[1][:30])
    labeler.certify_now()
    labeler.configure(budget=30)
    if shown:
        assert None not in labeler.result().labels
    labeler.configure(budget=200)
    assert (labeler.status().stage == "auditing") != shown


def test_the_random_rows_outlast_added_rows(blobs):
    (X, y), log = blobs, MemoryLog()
    labeler = Labeler(X[:-1], method=GaussianNB(), log=log)
    rows = labeler.ask(60)
    labeler.tell(rows, y[rows])
    with Labeler(X, method=GaussianNB(), log=log).reading() as state:
        assert set(rows[5::6]) <= set(state.random_rows())
