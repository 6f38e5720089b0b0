"""Forecast what further answers would certify: by learning from some, and auditing with the rest."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from fewlabel.audit.boundary import allowed_errors, faultless_reads, reserve
from fewlabel.planning.calibration import expit, logit

BINS = 40  #: Tiers grow by one bin, 2.5% of the unanswered rows. Finer steps certify no more.
LONGEST_AUDIT = 5000
#: Equally likely misjudgments of the error, in standard deviations. A model can be far worse than it believes.
SCENARIOS = np.array([-1.5, -0.8, -0.4, 0.0, 0.4, 0.9, 2.2])

_LEARNING_STEP, _LENGTH_STEP = (
    1.4,
    1.12,
)  # The factors between the amounts of learning, and the lengths, that are tried.
_MOST_GROWTH = 40  # The learning curve is extended to at most this many times the answers so far.
_DOUBT_OF_TREND = 0.15  # The standard deviation that the log odds gain for each factor of e in the answers.
_ALPHA_IN_EFFECT = 0.7  # Looking after every answer costs the rest of α.
_LENGTH_OF_FAILURE = 0.7  # An audit whose first tier fails stops after about this share of its length.
_WEAR = 0.5  # An audit that fails has used up the reserve of about this share of the rows certified before.
_USUAL_START, _BOLD, _FEW_ROWS, _SURE = 0.4, 0.9, 1500, 0.99  # See `_first_tiers`.
_WARY_START, _ROWS_TO_BE_WARY = 0.25, 2000
_LEAST_CHANCE = 0.05  # An audit whose first tier is less likely to pass is no option.


@dataclass(frozen=True)
class Outlook:
    """The unanswered rows as the model sees them now."""

    n_rows: int
    risk: np.ndarray  #: (BINS,) The chance of a wrong label in each bin of equal count, safest first.
    spread: float  #: The standard deviation of the log odds of all these chances together.
    certified: int = 0  #: Rows certified already. They rank first, and learning no longer changes them.
    known: int = 0  #: Answers so far.
    pace: float = 0.0  #: The odds of an error fall as the answers to the power of -pace.
    skipping: float = 0.0  #: The share of random rows that count as errors whatever their label: skips, mostly.
    per_read: float = 1.0  #: The answers that an audit's row takes, with its second looks.
    ranked: bool = True  #: False where all rows look alike, so that only the whole pool is a tier.
    assumed: bool = False  #: The risks rest on no model and no audit, only on the ranks of scores made elsewhere.

    @classmethod
    def of(cls, risk: np.ndarray, **fields: Any) -> Outlook:
        """Return the outlook of rows with these chances of an error, safest first."""
        if not len(risk):
            return cls(0, np.ones(BINS), ranked=False, **fields)
        return cls(len(risk), binned(risk), ranked=bool(np.ptp(risk) > 0), **fields)


@dataclass(frozen=True)
class Option:
    """One way to go on: learn from some answers, then audit."""

    learn: int  #: The answers to learn from.
    length: int  #: The most rows that a tier of the audit reads.
    answers: int  #: What the audit is likely to take: fewer than `length` if every tier passes.
    certified: float  #: The rows expected to be certified in the end.
    chance: float  #: That its first tier passes.
    sizes: np.ndarray  #: The rows in each of its tiers.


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


def options(outlook: Outlook, max_error: float, alpha: float, most: int, *, learning: bool) -> list[Option]:
    """Return audits of many lengths, after many amounts of `learning`, that take at most `most` answers in all."""
    most = min(most, outlook.n_rows - 1)
    farthest = min(most, _MOST_GROWTH * max(outlook.known, 10))
    amounts = _grid(max(5, outlook.known // 10), farthest, _LEARNING_STEP) if learning else []
    return [option for learn in [0, *amounts] for option in _audits(outlook, learn, most - learn, max_error, alpha)]


def faultless_options(n_rows: int, max_error: float, alpha: float, most: int) -> list[Option]:
    """Return the audits that labels without any error would pass."""
    return options(Outlook(n_rows, np.zeros(BINS), 0.0), max_error, alpha, most, learning=False)


def could_pass(n_rows: int, max_error: float, alpha: float, most: int) -> bool:
    """Say whether there are any `faultless_options`, at once where that is plain."""
    reads = faultless_reads(max_error, alpha)
    return bool(most > 2 * reads and n_rows > 10 * reads) or bool(faultless_options(n_rows, max_error, alpha, most))


def after_learning(outlook: Outlook, risk: np.ndarray, learn: int) -> np.ndarray:
    """Return what some chances of an error are likely to be after `learn` more answers."""
    return expit(logit(risk) - outlook.pace * np.log1p(learn / max(outlook.known, 10)))


def _grid(low: int, high: int, step: float) -> list[int]:
    """Return whole numbers from `low` to `high`, each about `step` times the last."""
    if high < low:
        return []
    return np.unique(np.geomspace(low, high, int(np.log(high / low) / np.log(step)) + 2).round().astype(int)).tolist()


def _audits(outlook: Outlook, learn: int, room: int, max_error: float, alpha: float) -> list[Option]:
    """Forecast audits of up to `room` answers, for each length and for several choices of the first tier."""
    shortest, room = int(faultless_reads(max_error, alpha) / 2) + 1, int(room / outlook.per_read)
    lengths = np.array(_grid(shortest, min(room, LONGEST_AUDIT), _LENGTH_STEP))
    sizes, rates = _tiers_after_learning(outlook, learn)
    if not len(lengths) or not len(sizes):
        return []
    chances, reads = _each_tier_alone(sizes, rates, lengths, max_error, alpha)
    found = []
    for first in _first_tiers(sizes, chances, assumed=outlook.assumed):
        last, cost = _chain_of_tiers(sizes, lengths, first, chances, reads, room)
        started = last.sum(axis=-1).mean(axis=-1)
        answers = (last * cost).sum(axis=-1).mean(axis=-1) + (1 - started) * _LENGTH_OF_FAILURE * lengths
        certified = outlook.certified + (last * np.maximum(sizes - cost - outlook.certified, 0)).sum(axis=-1).mean(
            axis=-1
        )
        certified -= (1 - started) * _WEAR * outlook.certified
        found += [
            Option(
                learn, int(lengths[j]), ceil(answers[j] * outlook.per_read), certified[j], started[j], sizes[first[j] :]
            )
            for j in np.flatnonzero(started >= _LEAST_CHANCE)
        ]
    return found


def _tiers_after_learning(outlook: Outlook, learn: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sizes of the tiers that would add certified rows, and their (scenarios, tiers) error rates."""
    n_rows = outlook.n_rows - learn
    sizes = np.arange(1, BINS + 1) * n_rows // BINS
    uncertified = sizes > outlook.certified
    growth = np.log1p(learn / max(outlook.known, 10)) * uncertified
    log_odds = logit(outlook.risk) + SCENARIOS[:, None] * np.hypot(outlook.spread, _DOUBT_OF_TREND * growth)
    risk = expit(log_odds - outlook.pace * growth)
    rates = outlook.skipping + (1 - outlook.skipping) * risk.cumsum(axis=1) / np.arange(1, BINS + 1)
    usable = uncertified & (np.diff(sizes, prepend=0) > 0) & (outlook.ranked | (sizes == n_rows))
    return sizes[usable], rates[:, usable]


def _each_tier_alone(
    sizes: np.ndarray, rates: np.ndarray, lengths: np.ndarray, max_error: float, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each tier's chance to pass, and the reads after which it does, as (lengths, scenarios, tiers)."""
    from statistics import NormalDist  # `status` imports this module, and does not come here.

    most_reads = lengths[:, None, None]
    too_many = allowed_errors(sizes, max_error, reserve(most_reads, max_error, alpha)) + 1
    null = np.minimum(too_many / sizes, 0.999)  # The error rate that the test has to rule out.
    z = NormalDist().inv_cdf(min(_ALPHA_IN_EFFECT * alpha, 0.4))
    chances = _chance_to_pass(most_reads, np.minimum(most_reads / sizes, 0.999), null, rates, z) * (most_reads < sizes)
    # Twice the square root of a count has about unit variance, which tells after how many reads a tier passes.
    margin = np.maximum(2 * (np.sqrt(null) - np.sqrt(rates)), 1e-3)
    alpha_by_then = alpha * np.minimum(faultless_reads(null, alpha / 2) / most_reads, 1) ** 2
    reads = np.maximum(((z - 0.3) / margin) ** 2, faultless_reads(null, alpha_by_then))
    return chances, np.minimum(reads, most_reads)


def _first_tiers(sizes: np.ndarray, chances: np.ndarray, *, assumed: bool) -> np.ndarray:
    """Return a cautious and a bold choice of the first tier, as (choices, lengths).

    A large first tier may fail at once, and the model's opinion is too noisy to start beyond the safest 40%, unless
    that is few rows or even its worst scenario passes. A smaller one is seldom safer: its errors are mostly confident
    mistakes, its reserve leaves room for fewer of them, and the climb from it wastes answers.

    Where the risks are only `assumed`, the labels may be far worse. The only choice is then the safest quarter, unless
    that is too few rows for a tier.
    """
    mean = chances.mean(axis=1)
    best = mean.max(axis=1, keepdims=True)
    largest_likely = np.where(mean >= best / 2, sizes, 0).max(axis=1)
    largest_sure = np.where(mean >= _SURE, sizes, 0).max(axis=1)
    cautious = np.minimum(_USUAL_START * sizes[-1], largest_likely)
    bold = np.maximum(cautious, np.minimum(_BOLD * largest_likely, _FEW_ROWS))
    wary = np.minimum(_WARY_START * sizes[-1], largest_likely)
    wanted = np.maximum([wary] if assumed and sizes[-1] >= _ROWS_TO_BE_WARY else [cautious, bold], largest_sure)
    return np.maximum(np.argmax(mean >= 0.95 * best, axis=1), np.searchsorted(sizes, wanted))


def _chain_of_tiers(
    sizes: np.ndarray, lengths: np.ndarray, first: np.ndarray, chances: np.ndarray, reads: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the chance that each tier is the last to pass, and the answers spent if so.

    Both are (lengths, scenarios, tiers). Tiers share most of their rows, so a run of them passes about as often as
    its weakest.
    """
    steps = np.arange(len(sizes)) - first[:, None, None]  # Negative below the first tier.
    # A tier reuses the answers within the one below, and asks only about the rows that it adds.
    added = np.where(steps > 0, np.diff(sizes, prepend=0) / sizes, steps == 0)
    answers = (reads * added).cumsum(axis=-1)
    affordable = expit(20 * (1 - answers / room) + 1)
    passing = np.minimum.accumulate(np.where(steps < 0, 1, chances * affordable), axis=-1) * (steps >= 0)
    next_passing = np.concatenate([passing[..., 1:], np.zeros_like(passing[..., :1])], axis=-1) * (steps >= 0)
    # An audit that ends below the top has gone on to read the next tier in full.
    least = np.where(sizes == sizes[-1], reads, lengths[:, None, None])
    return passing - next_passing, np.minimum(np.maximum(answers, least), room)


def _chance_to_pass(reads: np.ndarray, part: np.ndarray, null: np.ndarray, rate: np.ndarray, z: float) -> np.ndarray:
    """Approximate the chance that a tier with error `rate`, of which a `part` is read, passes against rate `null`.

    The most errors that pass come from the Cornish-Fisher expansion of the hypergeometric quantile, and the chance of
    no more than that from the Wilson-Hilferty form of the Poisson distribution.
    """
    mean = reads * null
    most = mean + z * np.sqrt(mean * (1 - null) * (1 - part)) + (z * z - 1) * (1 - 2 * null) * (1 - 2 * part) / 6 - 0.5
    shape = np.maximum(np.where(most < 3, np.floor(most), most - 0.5), 0) + 1
    score = 3 * np.sqrt(shape) * (1 - 1 / (9 * shape) - np.cbrt(reads * rate / shape)) / np.sqrt(1 - part)
    return expit(1.7 * score) * (most >= 0)
