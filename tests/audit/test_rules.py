"""One test for each rule that keeps the certificate true."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from fewlabel import Labeler
from fewlabel.audit.audit import Audit
from fewlabel.audit.boundary import allowed_errors
from fewlabel.audit.claim import Proposal
from fewlabel.loop.events import AuditStarted, MemoryLog

N = 4000
TRUTH = np.arange(N) % 3
SCORE = np.random.default_rng(1).random(N)


def job(**options):
    """A job whose labels are all right, with an audit under way."""
    labeler = Labeler.from_predictions(TRUTH, SCORE, **{"budget": 400} | options)
    labeler.advance()
    return labeler


def audits(labeler):
    return [event.claims[0] for event in started(labeler)]


def started(labeler):
    return [event for event in labeler.events if isinstance(event, AuditStarted)]


def finish(labeler):
    return labeler.run(TRUTH.__getitem__)


def learner(**options):
    X = TRUTH[:, None] * 10.0 + np.random.default_rng(0).normal(size=(N, 2))
    return Labeler(X, method=KNeighborsClassifier(1), **options)


def test_picked_volunteered_and_given_rows_never_certify():
    labeler = learner(y=np.where(np.arange(N) < 1000, TRUTH, np.nan))
    labeler.tell(np.arange(1000, 2000), TRUTH[1000:2000])
    assert labeler.result().certificate is None
    labeler.certify_now()
    assert labeler.result().certificate is None
    assert audits(labeler)[0].order.min() >= 2000
    assert finish(labeler).certificate.n_rows > 1500


def test_everything_is_frozen_and_logged_before_the_first_question():
    labeler = job()
    (audit,) = audits(labeler)
    [frozen] = started(labeler)
    assert np.array_equal(np.array(frozen.classes)[frozen.codes], TRUTH)
    assert np.all(np.diff(audit.tiers[np.argsort(-SCORE)].astype(int)) >= 0)
    assert audit.max_error == 0.05
    assert audit.boundaries.shape[1] == audit.length + 1
    finish(labeler)
    assert audits(labeler) == [audit]


def test_another_max_error_is_another_audit_and_shares_are_never_refunded():
    labeler = job(budget=None)
    for max_error in (0.06, 0.05, 0.1, 0.05):
        labeler.configure(max_error=max_error)
        labeler.certify_now()
        assert audits(labeler)[-1].max_error == max_error
    shares = [audit.alpha for audit in audits(labeler)]
    assert len(shares) == 5
    assert sum(shares) < 0.05
    assert min(shares) > 0


def test_a_stricter_max_error_hides_the_looser_certificate():
    labeler = job(budget=None)
    assert finish(labeler).certificate
    labeler.configure(max_error=0.02)
    assert labeler.result().certificate is None
    assert finish(labeler).certificate.max_error == 0.02


def test_each_audit_draws_a_fresh_order_from_the_seed():
    labeler = job()
    labeler.configure(max_error=0.06)
    labeler.certify_now()
    first, second = (audit.order[:50] for audit in audits(labeler))
    assert len(np.intersect1d(first, second)) < 10
    assert np.array_equal(first, audits(job())[0].order[:50])
    assert not np.array_equal(first, audits(job(random_state=1))[0].order[:50])


def test_the_order_is_over_rows_not_distinct_values():
    X = np.random.default_rng(0).normal(size=(N, 2))
    X[: N // 2] = 0
    labeler = Labeler(X, np.where(np.arange(N) % 20, np.nan, X[:, 0] > 0.5), method=KNeighborsClassifier(), budget=300)
    labeler.certify_now()
    (audit,) = audits(labeler)
    first_tier = audit.order[audit.tiers[audit.order] == 0]
    assert np.mean(first_tier < N // 2) == pytest.approx(np.mean(np.flatnonzero(audit.tiers == 0) < N // 2), abs=0.1)


def test_evidence_is_an_unbroken_prefix():
    labeler = job(budget=None)  # So that one batch can hold the whole audit.
    rows = labeler.ask(N)
    labeler.tell(rows[1:], TRUTH[rows[1:]])
    assert labeler.result().certificate is None
    assert labeler.status().waiting_for == rows[0]
    assert labeler.ask(5).tolist() == [rows[0]]
    labeler.tell(rows[0], TRUTH[rows[0]])
    assert labeler.result().certificate


def test_a_row_volunteered_after_the_freeze_counts_when_reached():
    labeler = job()
    row = labeler.ask(10)[-1]
    labeler.tell(row, "other")
    assert finish(labeler).certificate.n_errors == 1


def test_a_skip_is_an_error_but_not_a_confirmed_one():
    def worn_down(answer):
        """Count the agreeing answers that the certificate outlasts, after one audited row got this answer."""
        labeler = Labeler.from_predictions(TRUTH, budget=300)
        labeler.tell(labeler.ask(1), [answer])
        result = finish(labeler)
        assert result.certificate.n_errors == 1
        for count, row in enumerate(np.flatnonzero(result.source == "certified")):
            if not labeler.status().certificate:
                return count
            labeler.tell(row, TRUTH[row])

    assert worn_down("other") == worn_down(None) + 20


def test_the_bound_covers_the_rows_that_are_left():
    labeler = job()
    rows = np.flatnonzero(finish(labeler).source == "certified")
    (audit,) = audits(labeler)
    sizes = []
    for batch in np.array_split(rows[:1000], 50):
        labeler.tell(batch, TRUTH[batch])
        certified = np.flatnonzero(labeler.result().source == "certified")
        sizes.append(len(certified))
        if len(certified):
            assert audit.allowed[audit.tiers[certified].max()] <= allowed_errors(len(certified), 0.05, 0)
    assert sizes[0] > N / 2
    assert sizes[-1] == 0


def test_no_guess_reaches_the_person_during_an_audit():
    labeler = learner(budget=400)
    while labeler.status().stage != "auditing":
        rows = labeler.ask(10)
        if labeler.status().stage == "learning":
            labeler.tell(rows, TRUTH[rows])
    assert labeler.suggest(rows) == [[]] * len(rows)
    assert labeler.doubtful() == []
    result = labeler.result(withhold=rows)
    assert set(result.source[rows]) == {"none"}
    assert set(result.labels[rows]) == {None}
    assert not result.confidence[rows].any()


def test_rows_whose_guesses_were_shown_stay_out_of_an_audit():
    labeler = learner(y=np.where(np.arange(N) < 30, TRUTH, np.nan))
    shown = np.arange(100, 1100)
    labeler.certify_now(exclude=shown)
    assert not np.isin(audits(labeler)[0].order, shown).any()


@pytest.mark.parametrize("first", ["other", None])
@pytest.mark.parametrize("retract", [False, True])
def test_a_correction_never_removes_an_error(first, retract):
    labeler = job()
    (row,) = labeler.ask(1)
    labeler.tell(row, first)
    if retract:
        labeler.retract(row)
    labeler.tell(row, TRUTH[row])
    result = finish(labeler)
    assert result.certificate.n_errors == 1
    assert result.labels[row] == TRUTH[row]


def test_a_correction_can_add_an_error():
    labeler = job()
    rows = labeler.ask(30)
    assert finish(labeler).certificate
    labeler.tell(rows, ["other"] * 30)
    assert labeler.result().certificate is None


def test_merging_classes_does_not_rescore_an_audit():
    labeler = job()
    rows = labeler.ask(400)
    answers = TRUTH[rows].copy()
    answers[np.flatnonzero(answers == 0)[:20]] = 1
    labeler.tell(rows, answers)
    labeler.rename_class(1, 0)
    assert labeler.result().certificate is None


def test_merging_and_renaming_keep_a_certificate():
    labeler = job()
    before = finish(labeler)
    labeler.rename_class(1, 0)
    labeler.rename_class(2, "two")
    after = labeler.result()
    assert after.certificate == before.certificate
    assert after.labels.tolist() == [[0, 0, "two"][label] for label in before.labels]


def test_splitting_a_class_voids_the_certificate_and_adding_one_does_not():
    labeler = job(budget=None)
    certificate = finish(labeler).certificate
    labeler.add_class("new")
    assert labeler.result().certificate == certificate
    labeler.add_class("part of 0", split_from=0)
    result = labeler.result()
    assert result.certificate is None
    assert "certified" not in result.source
    assert not labeler.done


def test_appended_rows_are_not_covered():
    log = MemoryLog()
    certificate = finish(job(log=log)).certificate
    result = Labeler.from_predictions(np.r_[TRUTH, TRUTH], np.r_[SCORE, SCORE], budget=400, log=log).result()
    assert result.certificate == certificate
    assert set(result.source[N:]) == {"guess"}


def test_certified_labels_stay_frozen_while_the_model_learns():
    labeler = learner(budget=500)
    before = finish(labeler)
    certified = np.flatnonzero(before.source == "certified")
    labeler.tell(certified[:20], ["other"] * 20)
    after = labeler.result()
    assert after.certificate.n_rows == before.certificate.n_rows - 20
    assert after.labels[certified[20:]].tolist() == before.labels[certified[20:]].tolist()
    assert np.sum(labeler.predict(labeler.features) == "other") > 20


def test_a_second_audit_keeps_the_certified_labels():
    labeler = learner(y=np.where(np.arange(N) < 30, TRUTH, np.nan))
    labeler.certify_now(exclude=np.arange(3000, N))
    while labeler.status().stage == "auditing":
        row = labeler.status().waiting_for
        labeler.tell(row, TRUTH[row])
    before = labeler.result()
    labeler.tell(np.arange(3000, 3005), ["other"] * 5)
    labeler.certify_now()
    certified = before.source == "certified"
    second = started(labeler)[1]
    assert not second.claims[0].tiers[certified].any()
    assert [second.classes[code] for code in second.codes[certified]] == before.labels[certified].tolist()


@pytest.mark.parametrize("count", range(7))
def test_too_little_evidence_gives_no_certificate_and_a_forecast(count):
    labeler = job()
    rows = labeler.ask(7)[:count]
    labeler.tell(rows, TRUTH[rows])
    assert labeler.result().certificate is None
    assert 50 < labeler.status().answers_needed <= 400
    assert "more answers" in labeler.status().message


def test_faultless_labels_are_all_certified_by_one_audit_that_starts_small():
    labeler = job()
    assert set(finish(labeler).source) == {"person", "certified"}
    [claim] = audits(labeler)
    assert np.sum(claim.tiers == 0) < N / 2


def test_an_undo_reopens_no_audit_whose_guesses_were_shown():
    labeler = job()
    while (row := labeler.status().waiting_for) is not None:
        labeler.tell(last := row, TRUTH[row])
    assert labeler.result().certificate
    labeler.retract(last)
    assert labeler.status().stage != "auditing"


@pytest.mark.parametrize("length", [200, 240, 310])
def test_a_climb_through_the_tiers_seldom_wears_out_those_that_it_passed(length):
    worn = 0
    for seed in range(60):
        wrong = np.random.default_rng(seed).random(N) < 0.008
        proposal = Proposal("most", np.arange(N), np.arange(16, 41) * N // 40, 0.05, 0.045, length)
        audit = Audit(proposal.freeze(TRUTH, [seed]))
        while audit.running:
            for row in audit.questions(20).tolist():
                audit.record(row, not wrong[row])
        verdict = audit.verdict()
        worn += (verdict.tier + 1 if verdict else 0) < audit.n_passed
    assert worn <= 2
