"""Rows that are added, edited, removed and restored."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from fewlabel import FewlabelError, Labeler
from fewlabel.loop.events import MemoryLog


def labels_with_errors(n_rows, error, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n_rows)
    return truth, np.where(rng.random(n_rows) < error, (truth + 1) % 3, truth)


def finished(n_rows=2000, **options):
    truth, given = labels_with_errors(2 * n_rows, 0.003, 0)
    log = MemoryLog()
    labeler = Labeler.from_predictions(given[:n_rows], log=log, **options)
    labeler.run(truth.__getitem__)
    return labeler, log, truth, given


def test_an_edited_row_leaves_the_certificate_and_an_edited_answer_is_marked():
    labeler, _, truth, _ = finished()
    before, answered = labeler.status(), next(iter(labeler.answers))
    certified = np.flatnonzero(labeler.result().source == "certified")[:3]
    labeler.change_rows(edited=[answered, *certified])
    status = labeler.status()
    assert (status.certified, status.to_check, status.answers) == (before.certified - 3, [answered], before.answers)
    assert set(labeler.result().source[certified]) == {"guess"}
    assert labeler.done
    labeler.tell(answered, truth[answered])
    assert labeler.status().to_check == []


def test_a_new_answer_to_an_edited_row_is_no_error_found():
    labeler, _, truth, _ = finished()
    certified = np.flatnonzero(labeler.result().source == "certified")[:600]
    labeler.change_rows(edited=certified)
    assert labeler.status().certificate is None
    labeler.tell(certified[:40], (truth[certified[:40]] + 1) % 3)
    assert labeler.status().certificate is None


def test_removed_rows_are_in_no_count_and_come_back_whole():
    labeler, _, _, _ = finished()
    before, result = labeler.status(), labeler.result()
    rows = [next(iter(labeler.answers)), *np.flatnonzero(result.source == "certified")[:2]]
    labeler.change_rows(removed=rows)
    status = labeler.status()
    assert (status.rows, status.removed) == (1997, 3)
    assert (status.answers, status.certified) == (before.answers - 1, before.certified - 2)
    assert status.guesses == before.guesses
    assert set(labeler.result().source[rows]) == {"none"}
    assert status.estimates.n_labels == before.estimates.n_labels - 2
    labeler.change_rows(restored=rows)
    assert labeler.status().certificate == before.certificate
    assert list(labeler.result().labels) == list(result.labels)


def test_an_answer_to_a_row_that_left_while_it_was_out_is_kept(blobs):
    X, y = blobs
    labeler = Labeler(X, budget=50)
    rows = labeler.ask(5)
    labeler.change_rows(removed=rows[:1])
    labeler.tell(rows, y[rows])
    assert len(labeler.answers) == 4
    labeler.change_rows(restored=rows[:1])
    assert labeler.answers == dict(zip(rows.tolist(), y[rows].tolist(), strict=True))


def test_the_shares_are_of_the_rows_that_are_left():
    labeler = finished(goal="measure", budget=200)[0]
    labeler.change_rows(removed=range(1000))
    assert sum(share.value for share in labeler.status().estimates.shares.values()) == pytest.approx(1, abs=0.03)


def test_a_removed_row_keeps_its_answer_from_others_and_its_class_from_deletion(blobs):
    labeler = Labeler(blobs[0], classes=["a", "b"])
    [row] = labeler.ask(1, by="ann")
    labeler.release()
    assert labeler.ask(1, by="bo") == [row]
    labeler.change_rows(removed=[row])
    labeler.tell(row, "b", by="bo")
    assert len(labeler.tell(row, "a", by="ann").collisions) == 1
    with pytest.raises(FewlabelError, match="may come back"):
        labeler.remove_class("b")
    labeler.change_rows(restored=[row])
    assert labeler.answers == {row: "b"}


def test_the_certificate_learns_what_became_of_a_row_while_it_was_away():
    labeler, _, truth, _ = finished()
    before, audited = labeler.status().certified, next(iter(labeler.answers))
    certified = np.flatnonzero(labeler.result().source == "certified")[:2]
    labeler.change_rows(removed=[audited, *certified])
    labeler.tell(certified, truth[certified])
    labeler.retract(audited)
    labeler.change_rows(restored=[audited, *certified])
    assert labeler.status().certified == np.sum(labeler.result().source == "certified") == before - 1


def test_removing_the_wrong_rows_of_a_running_audit_does_not_pass_it():
    truth, given = labels_with_errors(3000, 0.15, 1)
    labeler = Labeler.from_predictions(given, budget=500)
    for _ in range(30):
        rows = labeler.ask(10)
        right = given[rows] == truth[rows]
        labeler.change_rows(removed=rows[~right])
        labeler.tell(rows[right], truth[rows[right]])
        assert labeler.status().certificate is None


@pytest.mark.parametrize(
    "options", [{"goal": "most"}, {"goal": "all"}, {"goal": "each"}, {"find": 0, "min_recall": 0.9}]
)
def test_added_rows_are_a_batch_with_the_whole_alpha(options):
    first, log, truth, given = finished(**options)
    before = first.status().certificate
    labeler = Labeler.from_predictions(given, log=log, **options)
    assert [batch.certificate for batch in labeler.status().batches] == [before, None]
    result = labeler.run(truth.__getitem__)
    old, new = labeler.status().batches
    assert (old.certificate, new.rows, result.certificate.batches) == (before, 2000, 2)
    assert result.certificate.n_rows == before.n_rows + new.certificate.n_rows == np.sum(result.source == "certified")
    assert "in 2 batches. For each, with 95% confidence" in str(result.certificate)
    with labeler.reading() as state:
        assert 0.025 < state.batches[1].alpha_spent < 0.05


def test_a_few_added_rows_are_simply_asked_and_later_ones_join_them():
    _, log, truth, given = finished()
    labeler = Labeler.from_predictions(given[:2010], log=log)
    assert sorted(labeler.ask(50)) == list(range(2000, 2010))
    labeler.tell(range(2000, 2010), truth[2000:2010])
    assert labeler.done
    assert len(Labeler.from_predictions(given, log=log).status().batches) == 2


def test_a_bad_batch_fails_by_itself():
    first, log, truth, given = finished()
    before = first.status().certificate
    given[2000::4] = (truth[2000::4] + 1) % 3
    labeler = Labeler.from_predictions(given, log=log)
    assert labeler.run(truth.__getitem__).certificate == before
    assert "Batch 2 has no certificate" in labeler.status().message


def test_a_spent_budget_names_the_cost_of_the_new_rows():
    _, log, truth, given = finished(budget=200)
    spent = len(Labeler.from_predictions(given[:2000], log=log, budget=200).answers)
    labeler = Labeler.from_predictions(given, log=log, budget=spent)
    assert labeler.done
    labeler.result()
    labeler.configure(**labeler.status().next_steps[0].changes)
    assert labeler.run(truth.__getitem__).certificate.batches == 2


def test_easy_weeks_stay_cheap():
    X, y = make_blobs(5000, n_features=5, centers=3, cluster_std=1.5, random_state=1)
    log, n_rows, rng, costs = MemoryLog(), 1500, np.random.default_rng(0), []
    for _ in range(6):
        labeler = Labeler(X[:n_rows], log=log)
        labeler.change_rows(edited=rng.choice(n_rows, 3), removed=rng.choice(n_rows, 3))
        while len(rows := labeler.ask(10)):
            labeler.tell(rows, y[rows])
        with labeler.reading() as state:
            costs.append(state.spent - sum(costs))
        assert all(batch.certificate for batch in labeler.status().batches)
        n_rows = int(1.2 * n_rows)
    assert max(costs[1:]) <= 120
