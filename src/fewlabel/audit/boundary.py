"""An exact test of a tier's error count that allows a look after every answer.

A tier is a frozen set of rows. `docs/certificate.md` has the procedure and the proof.
"""

import numpy as np

_LEAST_RESERVE = 0.7  # As a share of the audit's length.
_FAULTLESS_AUDITS = 2.5  # An audit this many times as long as a faultless one has usually found errors.
_SLOWED_CLIMB = 2.3  # What a climb through the tiers may read, as a multiple of what faultless labels do.


def allowed_errors(sizes: np.ndarray, max_error: float, reserve: np.ndarray | int) -> np.ndarray:
    """Return B = ⌊e · max(N − r, 0)⌋: the errors that a tier of N rows may hold, if r of its rows can still leave."""
    return np.floor(max_error * np.maximum(sizes - reserve, 0) + 1e-9).astype(np.int64)


def faultless_reads(max_error: np.ndarray | float, alpha: np.ndarray | float) -> np.ndarray:
    """Return n = log α / log(1 − e): about how many right labels in a row rule out the error rate e."""
    return np.log(alpha) / np.log1p(-max_error)


def reserve(length: np.ndarray | int, max_error: float, alpha: float) -> np.ndarray:
    """Return r: how many right rows may leave a tier before its bound no longer covers the rest.

    A row leaves when a person answers it. If it was right, the same errors are left among fewer rows. If it was
    wrong, one error is gone, which makes up for 1/e right rows leaving. A long audit finds some errors, so it needs a
    reserve of less than its length. A short one may find none.
    """
    without_errors = np.minimum(length, _FAULTLESS_AUDITS * faultless_reads(max_error, alpha))
    return np.ceil(np.maximum(_LEAST_RESERVE * length, without_errors))


def chain_reserve(sizes: np.ndarray, length: int, max_error: float, alpha: float) -> np.ndarray:
    """Return r for each of some nested tiers: enough for the rows that good labels take to get that far.

    Each tier reads the rows that it adds, so an audit that starts small reads more than its length. An error or two
    on the way lengthen every later tier, by more rows than they make up for.
    """
    reads = np.arange(1, length + 1)
    # The reserve itself makes the test a little stricter.
    too_few = np.sum(reads < faultless_reads(0.9 * max_error, alpha * (reads / length) ** 2))
    climb = 1 + _SLOWED_CLIMB * np.log(sizes / sizes[0])
    return np.maximum(reserve(length, max_error, alpha), np.ceil(too_few * climb))


def boundaries(sizes: np.ndarray, allowed: np.ndarray, alpha: float, length: int, power: int = 2) -> np.ndarray:
    """Return the most errors with which each tier passes after each number of reads.

    The distribution of the error count is carried forward one draw at a time, without replacement, for a tier that
    holds one error too many. At draw n its lowest counts are taken out as passes, for as long as all that was taken
    out stays within ``alpha * (n / length) ** power``. So such a tier passes with a chance of at most `alpha`. The
    square keeps most of `alpha` for late draws, where the largest tiers are decided.

    Parameters
    ----------
    sizes, allowed : ndarray of shape (tiers,)
        The rows in each tier, and the errors that it may hold.
    alpha : float
        The largest chance of passing a tier that holds more.
    length : int
        The most rows that a tier reads.
    power : int
        1 lets faultless labels pass sooner.

    Returns
    -------
    ndarray of shape (tiers, length + 1)
        -1 where no count of errors passes.
    """
    sizes, errors = sizes[:, None], allowed[:, None] + 1
    counts = np.arange(int(np.max(errors * length / sizes).clip(max=length)) + 2)  # No count above the mean passes.
    mass = np.zeros((len(sizes), len(counts)))
    mass[:, 0] = 1
    spent = np.zeros((len(sizes), 1))
    most = np.full((len(sizes), length + 1), -1, dtype=np.int16)
    for n in range(1, length + 1):
        erring = mass * np.clip((errors - counts) / np.maximum(sizes - n + 1, 1), 0, 1)
        mass -= erring
        mass[:, 1:] += erring[:, :-1]
        passes = (spent + mass.cumsum(axis=1) <= alpha * (n / length) ** power) & (counts < errors) & (n <= sizes)
        spent += (mass * passes).sum(axis=1, keepdims=True)
        mass[passes] = 0
        most[:, n] = passes.sum(axis=1) - 1
    return most
