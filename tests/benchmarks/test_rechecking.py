from itertools import product

import numpy as np
import pytest
from scipy.stats import beta

from benchmarks.rechecking import chance_of_a_pass


@pytest.mark.parametrize("looks", [[12], [5, 9], range(1, 13)])
def test_the_chance_is_the_sum_over_all_sequences_of_answers(looks):
    max_error, alpha = 0.4, 0.2
    errors = np.array(list(product([0, 1], repeat=12))).cumsum(axis=1)
    chances = max_error ** errors[:, -1] * (1 - max_error) ** (12 - errors[:, -1])
    upper_bounds = beta.ppf(1 - alpha, errors + 1, np.arange(1, 13) - errors)
    passes = (upper_bounds[:, np.array(looks) - 1] <= max_error).any(axis=1)
    assert chance_of_a_pass(looks, max_error, alpha) == pytest.approx(chances[passes].sum())


def test_the_bound_holds_for_one_look_and_fails_for_many():
    assert chance_of_a_pass([1000]) <= 0.05
    assert chance_of_a_pass(range(1, 1001)) > 0.15
