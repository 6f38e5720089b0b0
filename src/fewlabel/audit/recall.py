"""An exact test that few rows of one class are missed, in which each one that turns up counts as found.

Some rows are not labeled X, and K of them are X. If f of those turn up, K − f are still missed and F + f are found.
The recall is too low if K is at least K_f = f + ⌊(F + f)(1 − recall)/recall⌋ + 1. The test passes once n_f rows have
been read with at most f of X among them. A pass at f is false only if K ≥ K_f, and K_f rises with f. So for any K the
false passes are those up to some f, and each n_f is chosen to keep their chance within α at K = K_f. A larger K only
makes them rarer.

A skipped row counts among the f, and is no longer missed either. If it is not X, the test without it has passed too, at
f − 1. That leaves no more missed rows than the pass at f claims, since K_f − f never falls.
"""

from functools import lru_cache

import numpy as np


def allowed_missed(found: np.ndarray | int, min_recall: float) -> np.ndarray:
    """Return the most rows that may be missed where this many are found."""
    return np.floor(np.asarray(found) * (1 - min_recall) / min_recall + 1e-9).astype(np.int64)


def reads_to_pass(n_rows: int, too_many: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Return n_f for each f from 0 on.

    Parameters
    ----------
    n_rows : int
        The rows not labeled X.
    too_many : ndarray
        K_f, rising.
    alphas : ndarray
        The chance that the passes up to each f may have. None is above the audit's α.
    """
    return np.array(_reads_to_pass(n_rows, tuple(too_many.tolist()), tuple(alphas.tolist())))


@lru_cache(maxsize=64)  # The freeze asks again for what the planner has chosen.
def _reads_to_pass(n_rows: int, too_many: tuple[int, ...], alphas: tuple[float, ...]) -> list[int]:
    reads: list[int] = []
    for count, (total, alpha) in enumerate(zip(too_many, alphas, strict=True)):
        done = reads[-1] if reads else 0
        if total > n_rows:  # There cannot be too many.
            reads.append(max(done, 1))
            continue
        going_on, passed = _after_checks(n_rows, total, reads, count)
        low, high = max(done, 1), n_rows
        while low < high:
            middle = (low + high) // 2
            chance = passed + (going_on @ _transition(n_rows - done, total, middle - done, count)).sum()
            low, high = (low, middle) if chance <= alpha else (middle + 1, high)
        reads.append(low)
    return reads


def _after_checks(n_rows: int, total: int, reads: list[int], most: int) -> tuple[np.ndarray, float]:
    """Return the chance of each count up to `most` with no pass so far, and the chance of a pass."""
    going_on, passed, done = np.eye(most + 1)[0], 0.0, 0
    for count, until in enumerate(reads):
        going_on = going_on @ _transition(n_rows - done, total, until - done, most)
        passed += going_on[: count + 1].sum()
        going_on[: count + 1], done = 0, until
    return going_on, passed


def _transition(n_rows: int, total: int, draws: int, most: int) -> np.ndarray:
    """Return the hypergeometric chances of going from one count to another in `draws` of the `n_rows` unread rows."""
    from scipy.special import gammaln

    def log_factorial(n: np.ndarray | int) -> np.ndarray:
        return gammaln(n + 1)  # Infinite below 0, which gives an impossible step the chance 0.

    # The factorials of C(X unread, new) C(others unread, draws − new) / C(n_rows, draws), by what each depends on.
    counts, new = np.arange(most + 1), np.arange(-most, most + 1)
    sought, others = total - counts, n_rows - total + counts
    before = log_factorial(np.maximum(sought, 0)) + log_factorial(np.maximum(others, 0))
    after = log_factorial(sought) + log_factorial(others - draws)
    step = log_factorial(new) + log_factorial(draws - new)
    orders = log_factorial(n_rows) - log_factorial(draws) - log_factorial(n_rows - draws)
    return np.exp(before[:, None] - after - step[most + counts - counts[:, None]] - orders)
