"""An exact test of a tier's error count that allows a look after every answer."""

import numpy as np


def allowed_errors(sizes: np.ndarray, max_error: float, reserve: np.ndarray | int) -> np.ndarray:
    """Return B = ⌊e · max(N − r, 0)⌋: the errors that N rows may hold if r of them can still leave."""
    return np.floor(max_error * np.maximum(sizes - reserve, 0) + 1e-9).astype(np.int64)


def reserve(length: np.ndarray | int, max_error: float, share: float) -> np.ndarray:
    """Return r: how many rows may leave a tier, all of them right, before its bound stops covering the rest.

    Each confirmed error makes room for 1/e more. A long audit that passes late has found some, so it needs less than
    its length; a short one may pass without any.
    """
    faultless = np.log(share) / np.log1p(-max_error)
    return np.ceil(np.maximum(0.7 * length, np.minimum(length, 2.5 * faultless)))


def boundaries(sizes: np.ndarray, allowed: np.ndarray, share: float, length: int, power: int = 2) -> np.ndarray:
    """Return, for each tier and each count of reads from 0 to `length`, the most errors that pass, or -1.

    The distribution of the error count is carried forward one draw at a time, without replacement, for a tier that
    holds one error too many. At draw n its lowest counts are taken out as passes, for as long as all that was taken
    out stays within ``share * (n / length) ** power``. So such a tier passes with a chance of at most `share`. The
    square keeps most of the share for late draws, where the largest tiers are decided.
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
        passes = (spent + mass.cumsum(axis=1) <= share * (n / length) ** power) & (counts < errors) & (n <= sizes)
        spent += (mass * passes).sum(axis=1, keepdims=True)
        mass[passes] = 0
        most[:, n] = passes.sum(axis=1) - 1
    return most
