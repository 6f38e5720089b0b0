"""Whole jobs for the goals "all", "each", "measure" and "find", with known labels standing in for the person."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from fewlabel import Labeler, Result, Status
from fewlabel.audit.recall import allowed_missed, reads_to_pass
from fewlabel.loop.events import MemoryLog
from fewlabel.planning.search import Search, audit_lengths

GOALS = {"all": {"goal": "all"}, "each": {"goal": "each"}, "measure": {"goal": "measure"}}
GOALS["find"] = {"find": 1, "min_recall": 0.9}
for_every_goal = pytest.mark.parametrize("goal", GOALS)


@dataclass
class Job:
    result: Result
    status: Status
    history: list[Status]  #: Before each batch.

    def forecast_over_truth(self, part):
        """The forecast of the answers in all, when this `part` of them were in, over their true number."""
        then = [status for status in self.history if status.answers <= part * self.status.answers][-1]
        return (then.answers + then.answers_needed) / self.status.answers


def finish(labeler, truth, batch=25, skipped=()):
    history = []
    while len(rows := labeler.ask(batch)):
        history.append(labeler.status())
        labeler.tell(rows, [None if row in skipped else truth[row] for row in rows.tolist()])
        assert len(history) <= len(truth)
    assert labeler.done
    return Job(labeler.result(), labeler.status(), history)


def guessed(n_rows=3000, shares=(0.6, 0.25, 0.15), error=0.1, seed=0):
    """Return guesses, scores that rank them, and the truth."""
    rng = np.random.default_rng(seed)
    truth, score = rng.choice(len(shares), n_rows, p=shares), rng.random(n_rows)
    wrong = rng.random(n_rows) < 5 * error * (1 - score) ** 4
    return np.where(wrong, rng.choice(len(shares), n_rows, p=shares), truth), score, truth


def clusters(sizes, distance=4.5, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).standard_normal((len(truth), 6)) + distance * np.eye(6)[truth], truth


def recall(result, truth, name=1):
    return np.mean(result.labels[truth == name] == name)


def test_all_finishes_a_file_that_is_too_wrong_to_certify_whole():
    guesses, scores, truth = guessed(error=0.2)
    job = finish(Labeler.from_predictions(guesses, scores, goal="all"), truth)
    assert set(job.result.source) == {"person", "certified"}
    assert np.mean(job.result.labels != truth) <= 0.05 < np.mean(guesses != truth)
    assert job.status.certified > 0.6 * len(truth)
    assert "of all 3,000 labels are wrong. People's answers count as right." in str(job.result.certificate)
    assert job.forecast_over_truth(0.5) == pytest.approx(1, abs=0.05)


def test_each_holds_the_bound_in_every_class():
    X, truth = clusters([900, 600, 500])
    job = finish(Labeler(X, goal="each"), truth)
    assert set(job.result.certificate.classes) == {0, 1, 2}
    for name in range(3):
        assert np.mean(truth[(job.result.source == "certified") & (job.result.labels == name)] != name) <= 0.05
    assert job.status.certified > 0.6 * len(truth)
    assert 0.5 < job.forecast_over_truth(0.5) < 2


def test_each_names_a_class_that_is_too_small_to_certify():
    guesses, scores, truth = guessed(shares=(0.6, 0.39, 0.01), error=0.005)
    job = finish(Labeler.from_predictions(guesses, scores, goal="each"), truth)
    assert set(job.result.certificate.classes) == {0, 1}
    assert "No row is certified of “2”" in job.status.message


def test_measure_beats_a_plain_sample_and_keeps_to_its_forecast():
    guesses, scores, truth = guessed()
    job = finish(Labeler.from_predictions(guesses, scores, goal="measure"), truth)
    assert job.result.certificate is None
    assert job.forecast_over_truth(0) == 1
    for name, estimate in job.result.estimates.shares.items():
        share = np.mean(truth == name)
        assert estimate.low <= share <= estimate.high
        assert estimate.high - estimate.low < 0.75 * 2 * 1.96 * np.sqrt(share * (1 - share) / job.status.answers)


@pytest.mark.parametrize("sizes", [(2000, 500), (500, 2000)], ids=["fifth", "most rows"])
def test_find_leaves_a_common_class_to_the_machine(sizes):
    X, truth = clusters(sizes)
    job = finish(Labeler(X, **GOALS["find"]), truth)
    assert recall(job.result, truth) >= 0.9
    assert np.sum((truth == 1) & (job.result.labels != 1)) <= job.result.certificate.max_missed
    assert job.status.answers < 400
    assert 0.5 < job.forecast_over_truth(0.5) < 2


def test_find_announces_the_long_audit_of_a_rare_class():
    X, truth = clusters([1200, 30], distance=6)
    job = finish(Labeler(X, **GOALS["find"]), truth)
    last_search = [status for status in job.history if status.stage == "learning"][-1]
    audited = job.status.answers - next(status.answers for status in job.history if status.stage == "auditing")
    announced = int(last_search.message.split("Of those, ")[1].split()[0].replace(",", ""))
    assert audited > 400
    assert announced == pytest.approx(audited, rel=0.4)
    assert job.result.certificate and recall(job.result, truth) >= 0.9


def test_find_searches_labels_made_elsewhere_before_it_audits_them():
    guesses, scores, truth = guessed(error=0.3)
    job = finish(Labeler.from_predictions(guesses, scores, **GOALS["find"]), truth)
    assert np.mean(guesses[truth == 1] == 1) < 0.9 <= recall(job.result, truth)
    assert job.result.certificate and job.status.answers < len(truth) / 2


@pytest.mark.parametrize("learns", [True, False])
@pytest.mark.parametrize("budget", [None, 120])
def test_find_certifies_nothing_of_a_class_that_no_row_has(learns, budget):
    X, truth = clusters([150, 150])
    limits = {"find": 7, "budget": budget}
    job = finish(Labeler(X, **limits) if learns else Labeler.from_predictions(truth, **limits), truth)
    assert job.result.certificate is None
    assert job.status.answers == (budget or len(truth))
    assert "0 found" in job.history[1].message


@for_every_goal
@pytest.mark.parametrize("budget", [0, 1, 30, 150, 5000])
def test_a_budget_is_kept_and_a_job_that_falls_short_names_a_step_that_works(goal, budget):
    guesses, scores, truth = guessed(error=0.04)
    labeler = Labeler.from_predictions(guesses, scores, budget=budget, **GOALS[goal])
    job = finish(labeler, truth, 100)
    assert job.status.answers <= budget
    if goal != "measure" and not job.result.certificate:
        assert "no certificate" in job.status.message
        labeler.configure(**job.status.next_steps[0].changes)
        assert finish(labeler, truth, 100).result.certificate


@for_every_goal
@pytest.mark.parametrize("share", [0.01, 0.3, 1])
def test_skips_end_no_job_early_and_make_no_claim_false(goal, share):
    guesses, scores, truth = guessed(1500, error=0.04)
    skipped = set(np.flatnonzero(np.random.default_rng(1).random(len(truth)) < share).tolist())
    job = finish(Labeler.from_predictions(guesses, scores, **GOALS[goal]), truth, 100, skipped)
    if share == 0.01:
        assert job.result.estimates if goal == "measure" else job.status.certified > len(truth) / 4
    if job.result.certificate:
        wrong = (job.result.labels != truth) & (job.result.source == "certified")
        assert recall(job.result, truth) >= 0.9 if goal == "find" else wrong.mean() <= 0.05


@for_every_goal
@pytest.mark.parametrize("learns", [True, False])
@pytest.mark.parametrize("sizes", [(0, 1), (1, 1), (6, 4)])
def test_a_tiny_pool_gets_the_right_labels(goal, learns, sizes):
    X, truth = clusters(sizes)
    job = finish(Labeler(X, **GOALS[goal]) if learns else Labeler.from_predictions(truth, **GOALS[goal]), truth)
    assert job.result.labels.tolist() == truth.tolist()
    assert job.status.answers == len(truth) or job.result.certificate


@for_every_goal
@pytest.mark.parametrize("first", GOALS)
@pytest.mark.parametrize("batches", [2, 100], ids=["under way", "done"])
def test_a_job_changes_its_goal_and_keeps_its_answers(first, goal, batches):
    guesses, scores, truth = guessed(error=0.02)
    labeler = Labeler.from_predictions(guesses, scores, **GOALS[first])
    for _ in range(batches):
        rows = labeler.ask(30)
        labeler.tell(rows, truth[rows])
    answered = labeler.result().source == "person"
    labeler.configure(if_costly="confirmed", **GOALS[goal])
    job = finish(labeler, truth, 100)
    assert (job.result.source[answered] == "person").all()
    assert job.result.estimates if goal == "measure" else job.result.certificate.goal == goal


@pytest.mark.parametrize("found", [20, 45, 600])
def test_the_forecast_of_an_audit_that_finds_nothing_is_the_exact_length(found):
    n_rows = 5000
    search = Search(0, 0.9, found, np.arange(n_rows), np.zeros(n_rows), np.zeros(n_rows, bool), 0.0, True)
    exact = reads_to_pass(n_rows, allowed_missed(np.array([found]), 0.9) + 1, np.array([0.05]))[0]
    assert audit_lengths(search, np.zeros(1, int), 100, 0.05)[0] == pytest.approx(exact, rel=0.02)


def test_a_first_skip_after_the_audit_leaves_the_files_certificate():
    truth = np.arange(3000) % 2
    labeler = Labeler.from_predictions(truth, goal="all")
    labeler.tell(int(np.argmax(labeler.run(truth.__getitem__, 25).source == "certified")), None)
    assert labeler.status().certificate.n_labels == 2999


@pytest.mark.parametrize("seed", range(4))
def test_a_first_skip_does_not_void_the_audit_of_a_search(seed):
    truth = np.where(np.arange(3000) % 50 == 0, "spam", "ham").astype(object)
    labeler = Labeler.from_predictions(truth, find="spam", min_recall=0.9, random_state=seed)
    while labeler.status().stage != "auditing":
        labeler.tell(rows := labeler.ask(10), truth[rows])
    labeler.tell(labeler.ask(1), [None])
    assert labeler.run(truth.__getitem__, 25).certificate.n_rows > 1000
    with labeler.reading() as state:
        assert len(state.batches[0].levels) == 1


def test_a_search_says_early_what_stands_in_its_way():
    truth = np.where(np.arange(3000) % 50 == 0, "spam", "ham").astype(object)
    X = (truth == "spam")[:, None] * 8 + np.random.default_rng(0).normal(size=(3000, 2))

    def message(**options):
        labeler = Labeler(X, **options)
        labeler.tell([0, 50], ["spam", "spam"])
        for _ in range(6):
            labeler.tell(rows := labeler.ask(10), truth[rows])
        labeler.advance()
        return labeler.status().message

    assert "Did you mean “spam”?" in message(find="spma")
    assert "The budget is too small for the audit" in message(find="spam", budget=200)
    assert "too small" not in message(find="spam")


@for_every_goal
@pytest.mark.parametrize("budget", [None, 500])
def test_the_first_questions_of_a_sorted_file_meet_every_class(goal, budget):
    X, truth = make_blobs(2000, 5, centers=3, shuffle=False, random_state=0)
    labeler = Labeler(X, budget=budget, **GOALS[goal])
    assert set(truth[labeler.ask(30)]) == {0, 1, 2}
    assert "Finishing" not in labeler.status().message


def test_a_spent_budget_does_not_pass_added_rows_off_as_measured():
    labels, log = np.arange(3000) % 3, MemoryLog()
    first = Labeler.from_predictions(labels[:2000], goal="measure", budget=100, log=log)
    assert finish(first, labels).status.message == "Done: the random sample is measured."
    grown = Labeler.from_predictions(labels, goal="measure", budget=100, log=log)
    assert "some rows are in no sample" in finish(grown, labels).status.message
