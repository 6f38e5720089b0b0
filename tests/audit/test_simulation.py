from benchmarks.false_certificates import ALPHA, false_count

JOBS = 200


def test_false_certificates_stay_within_alpha():
    assert 0 < false_count(JOBS) <= ALPHA * JOBS


def test_the_simulation_catches_a_rechecked_clopper_pearson_bound():
    assert false_count(JOBS, naive=True) > ALPHA * JOBS
