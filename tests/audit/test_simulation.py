import pytest
from scipy.stats import binom

from benchmarks.false_certificates import ALPHA, false_after_mending, false_count


def most_by_chance(jobs):
    """Return the count that a true rate of α exceeds once in a hundred simulations."""
    return binom.ppf(0.99, jobs, ALPHA)


@pytest.mark.parametrize(("learning", "jobs"), [(False, 500), (True, 100)])
def test_false_certificates_stay_within_alpha(learning, jobs):
    assert 0 < false_count(jobs, learning=learning) <= most_by_chance(jobs)


@pytest.mark.parametrize("learning", [False, True])
def test_mending_the_audited_rows_does_not_fool_the_next_job(learning):
    assert false_count(30, user=false_after_mending, learning=learning) == 0


def test_the_simulation_catches_a_rechecked_clopper_pearson_bound():
    assert false_count(200, naive=True) > most_by_chance(200)
