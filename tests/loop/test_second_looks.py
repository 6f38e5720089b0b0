"""People who slip: what is asked again, of whom, and what the answers come to."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.slips import CASES, ever_false
from fewlabel import Labeler
from fewlabel.audit.audit import Audit
from fewlabel.audit.claim import Proposal
from fewlabel.job.simulation import slipping
from fewlabel.loop.answers import Action, Answer
from fewlabel.loop.events import Asked
from fewlabel.loop.people import _share

TRUTH = np.arange(4000) % 3


def auditing(labels=TRUTH, **options):
    labeler = Labeler.from_predictions(labels, second_look=True, **options)
    labeler.certify_now()
    return labeler


def with_answers(answers):
    """Return a finished audit of faultless labels, whose first row got these answers in turn, and that row."""
    labeler, left = auditing(), list(answers)
    first = int(labeler.ask(1)[0])
    while labeler.status().stage == "auditing":
        rows = labeler.ask(5).tolist()
        offsets = [left.pop(0) if row == first else 0 for row in rows]
        labeler.tell(
            rows, [None if by is None else (TRUTH[row] + by) % 3 for row, by in zip(rows, offsets, strict=True)]
        )
    assert not left
    return labeler, first


@pytest.mark.parametrize(
    ("answers", "errors", "label"),
    [([1, 0, 0], 0, 0), ([1, 1], 1, 1), ([1, 0, 1], 1, 1), ([1, 2, 0], 1, 1), ([1, None], 1, 1), ([None], 1, None)],
)
def test_a_disagreement_is_cleared_only_by_two_further_answers(answers, errors, label):
    labeler, row = with_answers(answers)
    assert labeler.status().certificate.n_errors == errors
    assert labeler.answers[row] == (None if label is None else (TRUTH[row] + label) % 3)


def test_a_correction_does_not_stand_in_for_a_second_look():
    labeler = auditing()
    [row] = labeler.ask(1)
    labeler.tell(row, (TRUTH[row] + 1) % 3)
    labeler.tell(row, TRUTH[row])
    asked = []
    labeler.run(lambda rows: asked.extend(rows) or TRUTH[rows])
    assert asked.count(row) == 2


def asked_again(labeler, by=None):
    """Slip on the first row, answer the others until it is out again, and return it."""
    [row] = labeler.ask(1, by="ann")
    labeler.tell(row, (TRUTH[row] + 1) % 3, by="ann")
    while (rows := labeler.ask(1, by=by)) != [row]:
        labeler.tell(rows, TRUTH[rows], by=by)
    return int(row)


@pytest.mark.parametrize("has_ended", [False, True])
def test_undoing_the_look_that_cleared_a_row_costs_no_error(has_ended):
    labeler = auditing()
    row = asked_again(labeler)
    while labeler.answers[row] != TRUTH[row]:
        labeler.tell(rows := labeler.ask(1), TRUTH[rows])
    if has_ended:
        labeler.run(TRUTH.__getitem__)
    certified = labeler.status().certified
    labeler.submit([Answer(row, Action.RETRACT_LOOK, 0, "page:1#")], "confirmed")
    assert labeler.answers[row] != TRUTH[row]
    assert labeler.status().certified == certified
    assert labeler.run(TRUTH.__getitem__).certificate.n_errors == 0


def test_a_correction_does_not_take_the_second_look_that_a_colleague_has():
    labeler = auditing()
    row = asked_again(labeler, by="bo")
    assert labeler.tell(row, TRUTH[row], by="ann").corrected == {row: TRUTH[row]}
    labeler.tell(row, (TRUTH[row] + 2) % 3, by="bo")
    assert labeler.answers[row] == TRUTH[row]


@pytest.mark.parametrize("change", ["edited", "removed"])
def test_a_look_at_a_row_that_changes_meanwhile_does_not_replace_its_answer(change):
    labeler = auditing()
    row = asked_again(labeler)
    labeler.change_rows(**{change: [row]})
    assert labeler.tell(row, TRUTH[row]).looked_again == [row]
    labeler.change_rows(restored=[row])
    assert labeler.answers[row] == (TRUTH[row] + 1) % 3


def test_a_correction_alone_confirms_no_error():
    claim = Proposal("most", np.arange(4000), np.array([4000]), 0.05, 0.05, 300).freeze(TRUTH, [0])
    audit = Audit(claim, second_look=True)
    for row in claim.order[:200].tolist():
        audit.record(row, True)
    bound = audit.verdict().most_errors
    audit.record(int(claim.order[0]), False)
    assert (audit.verdict().erred.sum(), audit.verdict().most_errors) == (1, bound)


def test_answers_keep_their_class_when_its_former_name_goes_to_another():
    labeler = auditing()
    row = asked_again(labeler)
    labeler.rename_class(first := labeler.answers[row], "renamed")
    labeler.add_class(first)
    labeler.tell(row, "renamed")
    assert (labeler.answers[row], labeler.disagreements) == ("renamed", [])


def test_a_merge_can_make_a_majority():
    labeler, row = with_answers([1, 2, 0])
    labeler.rename_class((TRUTH[row] + 2) % 3, TRUTH[row])
    assert (labeler.answers[row], labeler.status().certificate.n_errors) == (TRUTH[row], 1)


def test_a_row_that_an_audit_will_ask_again_gets_no_guess(blobs):
    X, y = blobs
    labeler = Labeler(X, second_look=True)
    labeler.tell(range(60), y[:60])
    labeler.certify_now()
    [row] = labeler.ask(1)
    labeler.tell(row, "another class")
    assert labeler.predict(X[[row]]).tolist() == [None]
    assert labeler.result().labels[row] == "another class"


def test_turning_them_off_drops_those_that_are_due(blobs):
    X, y = blobs
    labeler = Labeler(X, max_error=None, second_look=True)
    labeler.tell(range(60), [(y[0] + 1) % 3, *y[1:60]])
    labeler.advance()
    with labeler.reading() as state:
        assert 0 in state.rows_due()
        labeler.configure(second_look=False)
        assert state.rows_due() == []


def test_rows_that_differ_are_listed_with_each_answer_and_can_be_settled():
    labeler, row = with_answers([1, 2, 0])
    [differing] = labeler.disagreements
    assert [label for _, label in differing.answers] == [(TRUTH[row] + by) % 3 for by in (1, 2, 0)]
    assert (differing.row, differing.has_majority, len(labeler.status().collisions)) == (row, False, 2)
    labeler.tell(row, TRUTH[row])
    assert (labeler.disagreements, labeler.status().certificate.n_errors) == ([], 1)


def test_two_people_outvote_the_first(blobs):
    labeler = Labeler(blobs[0], max_error=None)
    [row] = labeler.ask(1, by="ann")
    for name in ("bo", "cy"):
        labeler.release()
        assert list(labeler.ask(1, by=name)) == [row]
    labeler.tell(row, "a", by="ann")
    labeler.tell(row, "b", by="bo")
    assert labeler.answers[row] == "a"
    labeler.tell(row, "b", by="cy")
    assert labeler.answers[row] == "b"


def test_about_half_of_the_repeats_had_agreed_and_they_come_later():
    kinds, gaps = Counter(), []
    for seed in range(3):
        labeler, asked = auditing(max_error=0.01, random_state=seed), []
        person = slipping(TRUTH, 0.05, seed)
        labeler.run(lambda rows, asked=asked, person=person: asked.extend(rows) or person(rows), 1)
        with labeler.reading() as state:
            kinds.update(state.looks.checked[row] for row in state.looks.overruled)
            gaps += [np.diff(np.flatnonzero(np.array(asked) == row))[0] for row in state.looks.overruled]
    assert 0.35 < kinds[True] / kinds.total() < 0.6
    assert np.mean(np.array(gaps) > 10) > 0.85


def test_a_second_look_goes_to_another_person():
    labeler, person = auditing(max_error=0.01), slipping(TRUTH, 0.06, 0)
    while labeler.status().stage == "auditing":
        for name in ("ann", "bo"):
            rows = labeler.ask(4, by=name)
            labeler.tell(rows, person(rows), by=name)
    with labeler.reading() as state:
        pairs = [[vote.event.by for vote in state.history.votes(row)[:2]] for row in state.looks.overruled]
    assert len(pairs) > 20
    assert np.mean([first != second for first, second in pairs]) > 0.9
    agreement = labeler.status().people.agreement
    assert agreement.low < 0.94**2 < agreement.high


@pytest.mark.parametrize("budget", [90, 150, 400])
def test_second_looks_count_against_the_budget(blobs, budget):
    X, y = blobs
    asked, person = [], slipping(y, 0.08, 0)
    Labeler(X, budget=budget, second_look=True).run(lambda rows: asked.extend(rows) or person(rows))
    assert len(set(asked)) < len(asked) <= budget


def test_without_second_looks_no_row_is_asked_twice(blobs):
    X, y = blobs
    labeler = Labeler(X, budget=200)
    labeler.run(slipping(y, 0.08, 0))
    assert all("again" not in event.reasons for event in labeler.events if isinstance(event, Asked))


@pytest.mark.parametrize("seed", range(12))
def test_repeating_the_first_answer_gains_nothing(seed):
    stubborn = slipping(TRUTH, 0.03, seed)(np.arange(len(TRUTH)))
    labeler = auditing(random_state=seed)
    while labeler.status().stage == "auditing":
        rows = labeler.ask(10)
        labeler.tell(rows, stubborn[rows])
    # The same claim, tested without second looks on the same answers.
    with labeler.reading() as state:
        [audit] = state.audits
        plain = type(audit)(audit.claim)
        for row in state.answers:
            plain.record(row, bool(stubborn[row] == TRUTH[row]))
    assert labeler.status().certified <= (plain.verdict().n_rows if plain.verdict() else 0)


def test_slips_no_longer_cost_the_certificate():
    def certified(second_look, seed):
        labeler = Labeler.from_predictions(TRUTH, budget=300, second_look=second_look, random_state=seed)
        return np.mean(labeler.run(slipping(TRUTH, 0.04, seed)).source == "certified")

    assert np.mean([certified(True, seed) for seed in range(10)]) > 0.9
    assert np.mean([certified(False, seed) for seed in range(10)]) < 0.4


@pytest.mark.parametrize("case", CASES)
def test_false_certificates_stay_within_alpha(case):
    false = sum(ever_false(seed, *CASES[case], max_error=0.15, alpha=0.1) for seed in range(60))
    assert false <= binom.ppf(0.99, 60, 0.1)


def test_doubted_answers_are_mended_while_learning(blobs):
    X, y = blobs

    def wrong_answers(second_look):
        labeler = Labeler(X, max_error=None, budget=250, second_look=second_look)
        labeler.run(slipping(y, 0.08, 1))
        return sum(y[row] != label for row, label in labeler.answers.items())

    assert wrong_answers(True) < wrong_answers(False) / 2


def test_a_row_that_is_asked_again_gets_no_suggestions(blobs):
    X, y = blobs
    labeler, person = Labeler(X, max_error=None, second_look=True), slipping(y, 0.1, 1)
    while not (again := [row for row in labeler.ask(10) if row in labeler.answers]):
        labeler.tell(rows := labeler.ask(10), person(rows))
    assert labeler.suggest(again) == [[]] * len(again)
    assert not set(again) & {doubt.row for doubt in labeler.doubtful(50)}


def test_the_slip_rate_is_covered():
    def covers(seed):
        labeler = auditing(max_error=0.02, random_state=seed)
        labeler.run(slipping(TRUTH, 0.04, seed), 40)
        rate = labeler.status().people.slip_rate
        return rate.low <= 0.04 <= rate.high

    assert sum(map(covers, range(60))) >= 54


@pytest.mark.parametrize(("rate", "count"), [(0.005, 100), (0.04, 60), (0.3, 25)])
def test_the_interval_of_a_share_covers(rate, count):
    covered = [(one := _share(events / count, count)).low <= rate <= one.high for events in range(count + 1)]
    assert binom.pmf(np.arange(count + 1), count, rate) @ covered >= 0.95


def test_people_who_cannot_tell_two_classes_apart_are_told_so():
    names, rng = np.array(["fee", "charge", "card"], dtype=object), np.random.default_rng(0)
    labeler = Labeler.from_predictions(names[TRUTH], second_look=True)
    labeler.run(
        lambda rows: names[np.where((TRUTH[rows] < 2) & (rows % 2 == 0), rng.integers(2, size=len(rows)), TRUTH[rows])]
    )
    status = labeler.status()
    assert status.certificate is None
    assert "Merge “charge” and “fee”, describe them better" in status.message


def test_a_description_follows_its_class():
    labeler = auditing()
    labeler.describe_class(1, " The  second\nkind ")
    labeler.rename_class(1, "one")
    with labeler.reading() as state:
        assert state.classes.descriptions == {"one": "The second kind"}
