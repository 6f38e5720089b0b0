"""Estimates from a stratified random sample, with intervals that hold where few or no errors are seen.

Each figure counts an event among rows that fall into cells: a stratum, split by whether the machine gave the class in
question. That split lets the machine's labels cut the variance, as in prediction-powered inference. A cell's rate is
drawn from Beta(events, others). For the upper end, the cell whose rows weigh most gets an imagined event, and for the
lower end an imagined row without it. With one cell and a whole imagined row, that is Clopper and Pearson's interval;
spreading it over weighted cells follows Fay and Feuer (1997).
"""

from dataclasses import dataclass
from math import ceil, floor, isnan, nan
from typing import Any

import numpy as np

LEVEL = 0.95  #: How often an interval holds the true value.
_IMAGINED = 0.8  # Half a row would cover too rarely with few events, and a whole one is wider than it needs to be.
_DRAWS, _DRAWS_IN_ALL = 4000, 100_000  # For each figure, and for the figures of one kind where there are many classes.
_TOO_UNSURE = 0.08  # An accuracy that may be this much too high is told by its interval alone.
SKIPPED = -1  #: What stands in place of the true class of a skipped row.


@dataclass(frozen=True)
class Estimate:
    """A share between 0 and 1, and a 95% interval for it. The value is NaN where no random row bears on it."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if isnan(self.value):
            return "unknown"
        digits = 1 if self.high - self.low < 0.03 or self.high < 0.1 else 0
        scale = 10 ** (digits + 2)
        low, high = np.floor(self.low * scale + 1e-9) / scale, np.ceil(self.high * scale - 1e-9) / scale
        return f"{self.value:.{digits}%} ({100 * low:.{digits}f} to {100 * high:.{digits}f})"

    def summary(self) -> dict[str, float | None]:
        """Return it as JSON values."""
        return {name: None if isnan(value) else round(value, 6) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Estimates:
    """What random rows show of a job's labels. Unlike a certificate, it is no guarantee.

    Attributes
    ----------
    accuracy : Estimate
        The share of the machine's labels that are right.
    shares : dict of class to Estimate
        Each class's true share of all rows, the answered ones included.
    precision, recall : dict of class to Estimate
        Among the rows that the machine labeled: the share of its labels of a class that are right, and the share
        of a class's rows that it gave that label. The recall of a class to find counts its answers as found too.
    n_labels : int
        The machine's labels.
    n_sampled : int
        The random rows that all this rests on.
    """

    accuracy: Estimate
    shares: dict[Any, Estimate]
    precision: dict[Any, Estimate]
    recall: dict[Any, Estimate]
    n_labels: int
    n_sampled: int

    def __str__(self) -> str:
        accuracy, labels = self.accuracy, f"The machine's {self.n_labels:,} labels are"
        if accuracy.value - accuracy.low <= _TOO_UNSURE:
            value, _, interval = str(accuracy).partition(" ")
            return f"{labels} {value} right {interval}."
        return f"{labels} between {floor(100 * accuracy.low)}% and {ceil(100 * accuracy.high)}% right."

    def summary(self) -> dict[str, Any]:
        """Return them as JSON values."""
        by_class = {
            name: {str(label): one.summary() for label, one in getattr(self, name).items()}
            for name in ("shares", "precision", "recall")
        }
        return {"accuracy": self.accuracy.summary(), **by_class, "n_labels": self.n_labels, "n_sampled": self.n_sampled}


@dataclass(frozen=True)
class Tally:
    """What is known of a pool's rows. A machine's label is a class code, or the number of classes for none."""

    sizes: np.ndarray  #: (strata, classes + 1) The rows by stratum and machine's label, when the sample was drawn.
    #: For each of those rows that has been answered or skipped since:
    strata: np.ndarray
    labels: np.ndarray
    truths: np.ndarray  #: A class code, or `SKIPPED`.
    sampled: np.ndarray  #: Whether it came up at random.
    answered: np.ndarray  #: (classes,) The answers of each class in the whole pool.
    n_skipped: int  #: In the whole pool.
    n_rows: int
    sought: int | None = None  #: The code of the class to find, if that is the goal.


@dataclass(frozen=True)
class _Count:
    """How many of the unanswered rows in some cells have an event."""

    rows: int
    value: float
    low: np.ndarray  #: Draws that lean low.
    high: np.ndarray


def estimate(tally: Tally, names: list[Any]) -> Estimates | None:
    """Return the estimates, or None if no random row has an answer."""
    if not (n_sampled := int(np.sum(tally.sampled & (tally.truths >= 0)))):
        return None
    rng, draws = np.random.default_rng(0), int(np.clip(_DRAWS_IN_ALL // len(names), 400, _DRAWS))
    labeled = tally.labels < len(names)
    judged = tally.sampled & (tally.truths >= 0)
    usual, never = _accuracy_by_stratum(tally, judged & labeled), np.zeros(len(tally.sizes))
    cells = [(tally.sizes[:, :-1].sum(axis=1), labeled, usual)]
    right = _count(tally, cells, tally.truths == tally.labels, rng, _DRAWS)
    shares, precision, recall = {}, {}, {}
    for code, name in enumerate(names):
        given, event = tally.labels == code, tally.truths == code
        own = tally.sizes[:, code], given, usual
        others = tally.sizes.sum(axis=1) - tally.sizes[:, code], ~given, never
        true, hits, misses = (_count(tally, cells, event, rng, draws) for cells in ([own, others], [own], [others]))
        # Nobody knows what a skipped row is, so it widens the interval and leaves the value alone.
        known, n_rows = int(tally.answered[code]), tally.n_rows
        value = (known + true.value) / (n_rows - tally.n_skipped)
        shares[name] = _interval(value, (known + true.low) / n_rows, (known + true.high + tally.n_skipped) / n_rows)
        precision[name] = _rate(hits, (judged & given).any())
        recall[name] = _recall(hits, misses, known if code == tally.sought else 0, (judged & event).any())
    return Estimates(_rate(right, (judged & labeled).any()), shares, precision, recall, right.rows, n_sampled)


def _accuracy_by_stratum(tally: Tally, judged: np.ndarray) -> np.ndarray:
    """Return the share of right labels among the `judged` rows of each stratum; of all strata, where it has none."""
    read, right = (
        np.bincount(tally.strata[mask], minlength=len(tally.sizes))
        for mask in (judged, judged & (tally.truths == tally.labels))
    )
    return np.where(read > 0, right / np.maximum(read, 1), right.sum() / read.sum().clip(min=1))


def _count(
    tally: Tally,
    cells: list[tuple[np.ndarray, np.ndarray, np.ndarray]],
    event: np.ndarray,
    rng: np.random.Generator,
    draws: int,
) -> _Count:
    """Estimate an event's count.

    A group of `cells` is its sizes by stratum, a mask of its rows, and the rates to assume where none of them is read.
    """

    def by_cell(mask: np.ndarray) -> np.ndarray:
        return np.concatenate([np.bincount(tally.strata[mask & own], minlength=len(sizes)) for sizes, own, _ in cells])

    sizes, skipped = np.concatenate([sizes for sizes, _, _ in cells]), tally.truths == SKIPPED
    read, events, skips = (by_cell(tally.sampled & mask) for mask in (tally.sampled, event, skipped))
    # Rows that were answered out of turn say nothing about the rate, but their events are no longer among the rest.
    gone, gone_events, gone_skips = (by_cell(~tally.sampled & mask) for mask in (~tally.sampled, event, skipped))
    unread, rows = sizes - read, sizes - read - gone
    usual = np.concatenate([rates for _, _, rates in cells])
    rate = np.where(read > skips, events / np.maximum(read - skips, 1), usual)
    value = np.clip(rate * unread - gone_events, 0, rows).sum()
    high = np.clip(_leaning_high(unread, read, events + skips, rng, draws) - gone_events, 0, rows)
    low = np.clip(unread - _leaning_high(unread, read, read - events, rng, draws) - gone_events - gone_skips, 0, rows)
    return _Count(int(rows.sum()), float(value), low.sum(axis=1), high.sum(axis=1))


def _leaning_high(
    unread: np.ndarray, read: np.ndarray, events: np.ndarray, rng: np.random.Generator, draws: int
) -> np.ndarray:
    """Return (draws, cells) counts of events among the unread rows. In a cell with no row read, all of them count."""
    others = read - events
    weight = np.where(read > 0, unread * others / np.maximum(read, 1) ** 2, 0)
    imagined = _IMAGINED * (np.arange(len(read)) == weight.argmax())
    counts, open_ = np.tile(unread * (others == 0), (draws, 1)), (others > 0) & (events + imagined > 0)
    counts[:, open_] = rng.binomial(
        unread[open_], rng.beta((events + imagined)[open_], others[open_], (draws, open_.sum()))
    )
    return counts


def _rate(count: _Count, is_read: bool | np.bool_) -> Estimate:
    if not count.rows:
        return Estimate(nan, 0.0, 1.0)
    return _interval(count.value / count.rows if is_read else nan, count.low / count.rows, count.high / count.rows)


def _recall(hits: _Count, misses: _Count, answered: int, is_read: bool | np.bool_) -> Estimate:
    value, low, high = hits.value + answered, hits.low + answered, hits.high + answered
    is_known = (is_read or answered) and value + misses.value
    return _interval(
        value / (value + misses.value) if is_known else nan,
        low / np.maximum(low + misses.high, 1),
        (high + 1e-9) / (high + misses.low + 1e-9),
    )


def _interval(value: float, low: np.ndarray, high: np.ndarray) -> Estimate:
    tail = (1 - LEVEL) / 2
    ends = np.quantile(low, tail, method="lower"), np.quantile(high, 1 - tail, method="higher")
    return Estimate(
        nan if isnan(value) else float(value), float(np.fmin(ends[0], value)), float(np.fmax(ends[1], value))
    )
