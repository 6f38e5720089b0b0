"""Forecast what further answers would certify, and choose between learning, auditing and stopping.

Nothing here bears on whether a certificate is true: a poor forecast only wastes answers.
"""

from dataclasses import dataclass, replace
from math import ceil
from statistics import NormalDist

import numpy as np

from fewlabel.audit.boundary import allowed_errors, reserve
from fewlabel.audit.calibration import expit, logit

BINS = 40  # Tiers grow by one bin, 2.5% of the unanswered rows. Finer steps certify no more.
LONGEST = 5000
# Equally likely misjudgments of the error, in standard deviations. A model can be far worse than it believes.
SCENARIOS = np.array([-1.5, -0.8, -0.4, 0.0, 0.4, 0.9, 2.2])
LEVELS = (0.01, 0.02, 0.03, 0.05, 0.08, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)


@dataclass(frozen=True)
class Outlook:
    """The unanswered rows as the model sees them now."""

    n_rows: int
    risk: np.ndarray  #: (BINS,) The chance of a wrong label in each bin of equal count, in the audit's ranking.
    spread: float  #: The standard deviation of the log odds of all these chances together.
    certified: int = 0  #: Rows certified already. They rank first, and learning no longer changes them.
    known: int = 0  #: Answers so far.
    pace: float = 0.0  #: The odds of an error fall as answers to the power of -pace.
    skipping: float = 0.0  #: The share of random rows that get skipped.
    ranked: bool = True  #: False where all rows look alike, so that only the whole pool is a tier.


@dataclass(frozen=True)
class Option:
    """Learn from some answers, then audit."""

    learn: int
    length: int
    answers: int  #: What the audit is likely to take: fewer than `length` if every tier passes.
    certified: float  #: The rows expected to be certified in the end.
    chance: float  #: That its first tier passes.
    sizes: np.ndarray  #: The audit's tiers.


def binned(risk: np.ndarray) -> np.ndarray:
    """Return the means of BINS consecutive parts of equal size."""
    total = np.interp(np.linspace(0, len(risk), BINS + 1), np.arange(len(risk) + 1), np.r_[0, risk.cumsum()])
    return np.diff(total) * BINS / len(risk)


def pace(known: np.ndarray, errors: np.ndarray) -> float:
    """Estimate the exponent of the learning curve from its recent points, leaning on a typical value at first."""
    recent = known >= max(known[-1] / 4, 20)
    x, y = np.log(known[recent]), logit(errors[recent])
    typical, weight = 0.5, 0.5
    if len(x) < 2:
        return typical
    x = x - x.mean()
    # Early on, the estimates can rise while the true error falls, as random rows reveal the model's overconfidence.
    least = 0.3 * min(300 / known[-1], 1) ** 0.7
    return float(np.clip((weight * typical - x @ y) / (weight + x @ x), least, 1.0))


def options(outlook: Outlook, max_error: float, share: float, most: int, *, learning: bool) -> list[Option]:
    """Return audits of many lengths, after many amounts of `learning`, that take at most `most` answers in all."""
    most = min(most, outlook.n_rows - 1)
    lessons = _grid(max(5, outlook.known // 10), min(most, 40 * max(outlook.known, 10)), 1.4) if learning else []
    return [option for learn in [0, *lessons] for option in _audits(outlook, learn, most - learn, max_error, share)]


def possible(n_rows: int, max_error: float, share: float, most: int) -> list[Option]:
    """Return the audits that faultless labels would pass."""
    return options(Outlook(n_rows, np.zeros(BINS), 0.0), max_error, share, most, learning=False)


def reachable_error(outlook: Outlook, max_error: float, share: float) -> float | None:
    """Return the lowest round level above `max_error` at which a short audit would certify most rows."""
    outlook = replace(outlook, certified=0)
    for level in (level for level in LEVELS if level > max_error):
        audits = options(outlook, level, share, 400, learning=False)
        if any(audit.certified >= 0.8 * (outlook.n_rows - audit.answers) for audit in audits):
            return level
    return None


def _grid(low: int, high: int, step: float) -> list[int]:
    if high < low:
        return []
    return np.unique(np.geomspace(low, high, int(np.log(high / low) / np.log(step)) + 2).round().astype(int)).tolist()


def _audits(outlook: Outlook, learn: int, room: int, max_error: float, share: float) -> list[Option]:
    """Forecast audits of up to `room` answers. Arrays run over (first tiers, lengths, scenarios, tiers).

    Tiers share most of their rows, so a run of them passes about as often as its weakest.
    """
    n_rows = outlook.n_rows - learn
    lengths = np.array(_grid(int(np.log(share) / np.log1p(-max_error) / 2) + 1, min(room, LONGEST), 1.12))
    sizes = np.arange(1, BINS + 1) * n_rows // BINS
    fresh = sizes > outlook.certified
    progress = np.log1p(learn / max(outlook.known, 10)) * fresh
    log_odds = logit(outlook.risk) + SCENARIOS[:, None] * np.hypot(outlook.spread, 0.15 * progress)
    risk = expit(log_odds - outlook.pace * progress)
    rate = outlook.skipping + (1 - outlook.skipping) * risk.cumsum(axis=1) / np.arange(1, BINS + 1)
    usable = fresh & (np.diff(sizes, prepend=0) > 0) & (outlook.ranked | (sizes == n_rows))
    if not len(lengths) or not usable.any():
        return []
    sizes, rate = sizes[usable], rate[:, usable]

    reads = lengths[:, None, None]
    null = np.minimum((allowed_errors(sizes, max_error, reserve(reads, max_error, share)) + 1) / sizes, 0.999)
    z = NormalDist().inv_cdf(min(0.7 * share, 0.4))  # Looking after every answer costs part of the share.
    chance = _chance(reads, np.minimum(reads / sizes, 0.999), null, rate, z) * (reads < sizes)
    # Twice the square root of a count has about unit variance, which tells after how many reads a tier passes.
    margin = np.maximum(2 * (np.sqrt(null) - np.sqrt(rate)), 1e-3)
    faultless = np.log(share * np.minimum(np.log(share / 2) / np.log1p(-null) / reads, 1) ** 2) / np.log1p(-null)
    needed = np.minimum(np.maximum(((z - 0.3) / margin) ** 2, faultless), reads)

    mean = chance.mean(axis=1)
    best = mean.max(axis=1, keepdims=True)
    last = np.where(mean >= best / 2, sizes, 0).max(axis=1)
    # A large first tier may fail at once. A small one wastes answers, which only a long audit can afford.
    parts = np.stack(np.broadcast_arrays(0.65 * np.minimum(500 / lengths, 1) ** 0.4, 0.8, 1.0))
    first = np.maximum(np.argmax(mean >= 0.95 * best, axis=1), np.searchsorted(sizes, parts * last))
    tier = np.arange(len(sizes)) - first[..., None, None]
    # A tier reuses the answers within the one below, and asks only about the rows that it adds.
    added = np.where(tier > 0, np.diff(sizes, prepend=0) / sizes, tier == 0)
    chain = (needed * added).cumsum(axis=-1)
    affordable = expit(20 * (1 - chain / room) + 1)
    passing = np.minimum.accumulate(np.where(tier < 0, 1, chance * affordable), axis=-1) * (tier >= 0)
    ending = passing - np.concatenate([passing[..., 1:], np.zeros_like(passing[..., :1])], axis=-1) * (tier >= 0)
    # An audit that ends below the top has gone on to read the next tier in full.
    cost = np.minimum(np.maximum(chain, np.where(sizes == sizes[-1], needed, reads)), room)
    started = ending.sum(axis=-1).mean(axis=-1)
    answers = (ending * cost).sum(axis=-1).mean(axis=-1) + (1 - started) * 0.7 * lengths
    gain = (ending * np.maximum(sizes - cost - outlook.certified, 0)).sum(axis=-1).mean(axis=-1)
    return [
        Option(
            learn,
            int(lengths[j]),
            ceil(answers[i, j]),
            outlook.certified + gain[i, j],
            started[i, j],
            sizes[first[i, j] :],
        )
        for i, j in np.argwhere(started >= 0.05)
    ]


def _chance(reads: np.ndarray, part: np.ndarray, null: np.ndarray, rate: np.ndarray, z: float) -> np.ndarray:
    """Approximate the chance that a tier with error `rate`, of which a `part` is read, passes against rate `null`.

    The most errors that pass come from the Cornish-Fisher expansion of the hypergeometric quantile, and the chance of
    no more than that from the Wilson-Hilferty form of the Poisson distribution.
    """
    mean = reads * null
    most = mean + z * np.sqrt(mean * (1 - null) * (1 - part)) + (z * z - 1) * (1 - 2 * null) * (1 - 2 * part) / 6 - 0.5
    shape = np.maximum(np.where(most < 3, np.floor(most), most - 0.5), 0) + 1
    score = 3 * np.sqrt(shape) * (1 - 1 / (9 * shape) - np.cbrt(reads * rate / shape)) / np.sqrt(1 - part)
    return expit(1.7 * score) * (most >= 0)
