import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.false_certificates import ALPHA, GOALS, false_after_mending, false_count, false_under_goals
from fewlabel.audit import claim


def most_by_chance(jobs):
    """Return the count that a true rate of α exceeds once in a hundred simulations."""
    return binom.ppf(0.99, jobs, ALPHA)


@pytest.mark.parametrize(("learning", "jobs"), [(False, 300), (True, 100)])
def test_false_certificates_stay_within_alpha(learning, jobs):
    assert 0 < false_count(jobs, learning=learning) <= most_by_chance(jobs)


@pytest.mark.parametrize("learning", [False, True])
def test_mending_the_audited_rows_does_not_fool_the_next_job(learning):
    assert false_count(30, user=false_after_mending, learning=learning) == 0


@pytest.mark.parametrize(("goals", "jobs"), [("all", 30), ("each", 50), ("find", 15), ("Each goal in turn", 15)])
def test_every_goal_stays_within_alpha(goals, jobs):
    outcomes = [false_under_goals(seed, GOALS[goals]) for seed in range(jobs)]
    assert all(miscounted for miscounted, false_certificate in outcomes if false_certificate)
    assert sum(miscounted for miscounted, _ in outcomes) <= most_by_chance(jobs)


@pytest.mark.parametrize("goal", ["all", "each", "find"])
def test_the_simulation_of_each_goal_catches_a_test_that_passes_too_soon(goal, monkeypatch):
    def lax(sizes, allowed, alpha, length, power):
        return np.tile(np.arange(length + 1) // 2 - 5, (len(sizes), 1))

    monkeypatch.setattr(claim, "boundaries", lax)
    monkeypatch.setattr(claim, "reads_to_pass", lambda n_rows, too_many, alphas: 10 + np.arange(len(too_many)))
    assert any(false_under_goals(seed, GOALS[goal])[1] for seed in range(10))


def test_the_simulation_catches_a_rechecked_clopper_pearson_bound():
    assert false_count(160, naive=True) > ALPHA * 160
