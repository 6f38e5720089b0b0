import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewlabel.audit.boundary import allowed_errors, boundaries, reserve


def chance_of_passing(size, errors, most):
    """The plain definition: follow every path of error counts, and add up those that pass."""
    paths, passed = {0: 1.0}, 0.0
    for n in range(1, min(len(most) - 1, size) + 1):
        after = {}
        for k, mass in paths.items():
            erring = max(errors - k, 0) / (size - n + 1)
            after[k] = after.get(k, 0) + mass * (1 - erring)
            after[k + 1] = after.get(k + 1, 0) + mass * erring
        passed += sum(mass for k, mass in after.items() if k <= most[n])
        paths = {k: mass for k, mass in after.items() if k > most[n] and mass > 0}
    return passed


def test_even_spending_gives_the_known_boundary():
    sizes = np.array([28_000])
    most = boundaries(sizes, allowed_errors(sizes, 0.05, 300), 0.05, 300, power=1)[0]
    assert [np.argmax(most >= k) for k in range(8)] == [84, 127, 160, 190, 218, 245, 270, 296]


@given(st.integers(1, 3000), st.integers(1, 200), st.floats(0.01, 0.5), st.floats(0.001, 0.3), st.integers(1, 20))
def test_a_tier_with_too_many_errors_passes_within_its_share(size, length, max_error, share, excess):
    sizes = np.array([size, 2 * size])
    allowed = allowed_errors(sizes, max_error, reserve(length, max_error, share))
    for size, errors, most in zip(sizes, allowed, boundaries(sizes, allowed, share, length), strict=True):
        assert chance_of_passing(size, min(errors + excess, size), most) <= share + 1e-12


def test_little_of_the_share_is_wasted():
    sizes = np.array([5000])
    allowed = allowed_errors(sizes, 0.05, 300)
    assert chance_of_passing(5000, allowed[0] + 1, boundaries(sizes, allowed, 0.05, 600)[0]) > 0.04


@pytest.mark.parametrize("length", [70, 150, 215, 300, 1000])
@pytest.mark.parametrize(("max_error", "share"), [(0.05, 0.045), (0.05, 0.003), (0.2, 0.045), (0.02, 0.09)])
def test_the_reserve_covers_every_way_to_pass(length, max_error, share):
    sizes = np.array([4000])
    allowed = allowed_errors(sizes, max_error, reserve(length, max_error, share))
    most = boundaries(sizes, allowed, share, length)[0]
    errors = np.arange(most.max() + 1)
    reads = np.array([np.argmax(most >= k) for k in errors])
    assert np.all(allowed - errors <= allowed_errors(sizes, max_error, reads))
