"""How jobs end: early on easy pools, and with true advice on hard ones. Known labels stand in for the person."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.naive_bayes import GaussianNB

from benchmarks.advice import take_each_step
from fewlabel import Labeler
from fewlabel.job.simulation import slipping
from fewlabel.loop.events import AuditStarted, MemoryLog
from fewlabel.planning import most


def graded_labels(seed, n_rows=5000, best=0.01, worst=0.5):
    """Return labels made elsewhere, their scores and the truth. The lower a score, the likelier an error."""
    rng = np.random.default_rng(seed)
    score, truth = rng.random(n_rows), rng.integers(3, size=n_rows)
    return (truth + (rng.random(n_rows) < best + (worst - best) * (1 - score) ** 3)) % 3, score, truth


@pytest.mark.parametrize("budget", [None, 1000])
def test_poor_labels_with_a_safe_part_get_a_certificate(budget):
    certified = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        score, truth = rng.random(8000), rng.integers(3, size=8000)
        wrong = rng.random(8000) < np.where(score > 0.7, 0.01, 0.3)
        labeler = Labeler.from_predictions((truth + wrong) % 3, score, budget=budget, random_state=seed)
        certified.append(np.mean(labeler.run(truth.__getitem__, 25).source == "certified"))
    assert np.sum(np.array(certified) > 0.2) >= 9


@pytest.mark.parametrize("seed", range(3))
def test_far_apart_clusters_take_few_answers(seed):
    X, y = make_blobs(900, n_features=5, centers=3, cluster_std=0.5, random_state=seed)
    result = Labeler(X, random_state=seed).run(y.__getitem__)
    assert np.sum(result.source == "person") <= 120
    assert set(result.source) == {"person", "certified"}


@pytest.mark.parametrize("n_rows", [350, 450, 580])
@pytest.mark.parametrize("second_look", [False, True])
def test_a_small_easy_pool_is_not_asked_in_full(n_rows, second_look):
    X, y = make_blobs(n_rows, n_features=5, centers=6, cluster_std=0.5, random_state=n_rows)
    result = Labeler(X, second_look=second_look).run(y.__getitem__)
    assert np.mean(result.source == "certified") > 0.4


def test_digits_take_few_answers():
    X, y = load_digits(return_X_y=True)
    result = Labeler(X).run(y.__getitem__)
    assert np.sum(result.source == "person") <= 220
    assert np.mean(result.source == "certified") > 0.8


def test_an_audit_that_fails_on_skips_says_so():
    truth = np.arange(3000) % 2
    labeler = Labeler.from_predictions(truth, budget=300)
    labeler.run(lambda rows: [None if row % 7 == 0 else truth[row] for row in rows])
    message = labeler.status().message
    assert "did not pass" in message
    assert "found 0 wrong and" in message
    assert "skipped, and a skip counts as an error" in message


def test_a_job_without_a_certificate_still_measures_its_labels():
    labels, score, truth = graded_labels(0, best=0.12, worst=0.2)
    labeler = Labeler.from_predictions(labels, score, budget=600)
    result = labeler.run(truth.__getitem__)
    accuracy = result.estimates.accuracy
    assert result.certificate is None
    assert accuracy.low <= np.mean(labels == truth) <= accuracy.high <= accuracy.low + 0.12
    assert labeler.status().message.startswith("Done, with no certificate")
    assert 2 <= len(labeler.status().next_steps) <= 3


def test_a_class_that_the_certificate_could_miss_whole_is_offered_for_finding():
    X, y = make_blobs([2940, 60], centers=[[0, 0], [9, 9]], random_state=0)
    names = np.array(["ham", "spam"])[y]
    given = np.where(np.arange(3000) == np.argmax(y), names, None)
    labeler = Labeler(X, given, method=GaussianNB(var_smoothing=0.1))
    labeler.run(names.__getitem__)
    status = labeler.status()
    assert "“spam” is so rare" in status.message
    labeler.configure(**status.next_steps[-1].changes)
    assert labeler.run(names.__getitem__, 50).certificate.find == "spam"


def test_taking_the_advice_works():
    outcomes = []
    for seed in range(12):
        labels, score, truth = graded_labels(seed, best=(0.01, 0.04, 0.08)[seed % 3])

        def start(labels=labels, score=score, seed=seed, **limits):
            return Labeler.from_predictions(labels, score, random_state=seed, **limits)

        outcomes += [worked for _, worked, _ in take_each_step(start, truth, 200)]
    assert len(outcomes) >= 20
    assert np.mean(outcomes) >= 0.9


def test_a_steps_rows_and_cost_are_for_all_batches():
    costs = []
    for seed in range(5):
        parts = graded_labels(seed, 6000, best=0.002, worst=0.01), graded_labels(seed + 1, 3000)
        labels, score, truth = map(np.concatenate, zip(*parts, strict=True))
        log = MemoryLog()
        Labeler.from_predictions(labels[:6000], score[:6000], log=log).run(truth.__getitem__, 25)
        labeler = Labeler.from_predictions(labels, score, log=log)
        labeler.run(truth.__getitem__, 25)
        before = labeler.status()
        *_, looser, finish = before.next_steps
        assert int(re.search(r"Certify about ([\d,]+)", looser.text)[1].replace(",", "")) > before.certified
        labeler.configure(**finish.changes)
        assert labeler.run(truth.__getitem__, 25).certificate.goal == "all"
        costs.append((labeler.status().answers - before.answers) / finish.answers)
    assert np.median(costs) < 1.2


def test_a_few_more_rows_are_not_worth_a_far_looser_level():
    labels, score, truth = graded_labels(0, 800, best=0.002, worst=0.1)
    labeler = Labeler.from_predictions(labels, score)
    labeler.run(truth.__getitem__)
    status = labeler.status()
    assert 0.1 * status.certified < status.guesses < 0.3 * status.certified
    assert [step.changes.get("goal") for step in status.next_steps] == ["all"]


@pytest.mark.parametrize("seed", range(3))
def test_a_first_audit_without_a_budget_is_no_long_shot(seed):
    X, truth = make_blobs(2500, 10, centers=4, cluster_std=6, random_state=seed)
    labeler = Labeler(X, method=GaussianNB(), second_look=True, random_state=seed)
    labeler.run(slipping(truth, 0.04, seed), 20)
    first = next(event for event in labeler.events if isinstance(event, AuditStarted) and not event.quick)
    assert first.claims[0].boundaries[0].max() >= 1  # One error does not end it.


def test_a_failed_quick_try_leaves_the_first_full_audit_to_come():
    X, truth = make_blobs(2500, 5, centers=3, cluster_std=0.5, random_state=0)
    labeler = Labeler(X, method=GaussianNB())
    while labeler.status().stage == "learning":
        labeler.tell(rows := labeler.ask(10), truth[rows])
        labeler.advance()
    labeler.tell(rows := labeler.ask(3), (truth[rows] + 1) % 3)
    labeler.run(truth.__getitem__)
    quick, full, *_ = (event for event in labeler.events if isinstance(event, AuditStarted))
    assert (quick.quick, full.quick) == (True, False)
    assert full.claims[0].alpha > quick.claims[0].alpha


def test_a_quick_try_does_not_count_as_the_first_full_audit(monkeypatch):
    seen, choose = [], most.choose
    monkeypatch.setattr(most, "choose", lambda now: seen.append(now) or choose(now))
    guesses, score, _ = graded_labels(0, 2500)
    Labeler.from_predictions(guesses, score).advance()

    def lengths(**past):
        return [proposal.length for proposal in choose(replace(seen[0], alpha_left=0.03, audited=True, **past)).audit]

    assert lengths(earlier_audits=0) == lengths(earlier_audits=1, only_tried=True) != lengths(earlier_audits=1)


@pytest.mark.parametrize("second_look", [False, True])
def test_batches_as_large_as_the_budget_certify_nearly_as_much_as_small_ones(second_look):
    def certified(seed, batch_size):
        labels, score, truth = graded_labels(seed, 20_000, best=0.015, worst=0.3)
        labeler = Labeler.from_predictions(labels, score, budget=1000, second_look=second_look, random_state=seed)
        return np.mean(labeler.run(truth.__getitem__, batch_size).source == "certified")

    small, large = (np.mean([certified(seed, size) for seed in range(8)]) for size in (25, 1000))
    assert large > 0.75 * small > 0.3
