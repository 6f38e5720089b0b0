"""How many random rows the estimates need, and from where."""

import numpy as np

HALF_WIDTH = 0.052  #: What a job that certifies aims at for the interval of its accuracy.
_Z = 1.96
_LEAST_GAIN = 0.001  # The share of the variance aimed at that a further row must remove.
_LEAST_READ = 4  # In each stratum.
_LEAST_RISK = 0.03  # No stratum is taken for safer than this, whatever the model believes.
_DISTRUST = 1.5  # Most models err more often than they believe.
_SMALL_CLASS = 0.05
#: The strata's shares of the rows, safest first, for a sample of at least so many.
_BANDS = {240: (0.4, 0.3, 0.15, 0.1, 0.05), 80: (0.55, 0.3, 0.15), 0: (1.0,)}
_ROWS_PER_ANSWER = 40  # Where the sample's size is open, strata are for a rest of more rows than this for each answer.


def can_split(n_read: int) -> bool:
    """Say whether a sample is large enough to be two strata."""
    return n_read >= 10 * _LEAST_READ


def stratify(risk: np.ndarray, codes: np.ndarray, n_sampled: int | None) -> np.ndarray:
    """Return each row's stratum, from 0: bands of risk and, for a large sample, the small classes apart."""
    size = min(len(risk) // _ROWS_PER_ANSWER, 100) if n_sampled is None else n_sampled
    shares = next(shares for least, shares in _BANDS.items() if size >= least)
    if not len(risk):
        return np.empty(0, dtype=np.int16)
    bands = np.searchsorted(np.quantile(risk, np.cumsum(shares)[:-1]), risk)
    small = (np.bincount(codes + 1) < _SMALL_CLASS * len(codes))[codes + 1]
    if len(shares) > 1 and n_sampled and small.mean() < 0.25:
        bands[small] = len(shares)
    return np.unique(bands, return_inverse=True)[1].astype(np.int16)


def allocate(
    *, sizes: np.ndarray, risk: np.ndarray, read: np.ndarray, room: np.ndarray, most: int, half_width: float
) -> np.ndarray:
    """Return how many more rows to draw from each stratum, each where it narrows the interval most.

    Parameters
    ----------
    sizes, risk, read, room : ndarray of shape (strata,)
        Its rows, the model's chance of an error among them, the rows read so far, and the most that may be added.
    most : int
        The most rows in all.
    half_width : float
        The drawing stops once the accuracy's interval is likely to be this narrow.
    """
    weights, rate = sizes / max(sizes.sum(), 1), np.clip(_DISTRUST * risk + _LEAST_RISK, 0, 0.5)
    spread, least_gain = weights**2 * rate * (1 - rate), _LEAST_GAIN * (half_width / _Z) ** 2
    # Where the widest stratum can get no more rows, those of the others soon stop helping.
    useful = _LEAST_READ + np.sqrt(spread / least_gain).astype(np.int64) if least_gain else room
    counts = np.minimum(np.minimum(room, useful), most).clip(min=0)
    # Each possible draw, with the rows that its stratum has by then. Its gain falls with those, so one sort orders all.
    strata = np.repeat(np.arange(len(sizes)), counts)
    n = np.concatenate([np.empty(0, np.int64), *map(np.arange, read, read + counts, strict=True)])
    needy = n < _LEAST_READ
    gain = np.where(needy, 1 / (n + 1), spread[strata] / np.maximum(n, 1) / (n + 1))
    order = np.argsort(-gain, kind="stable")[: min(max(most, 0), np.sum(needy | (gain >= least_gain)))]
    drawn = strata[order, None] == np.arange(len(sizes))
    enough = ~needy[order] & (_half_widths(weights, spread, read + drawn.cumsum(axis=0) - drawn, sizes) <= half_width)
    return drawn[: np.argmax(np.append(enough, True))].sum(axis=0)


def rows_needed(risk: np.ndarray, audited: float, n_read: int, n_rows: int) -> int:
    """Return the sample that the estimates are likely to need.

    Parameters
    ----------
    risk : ndarray
        The chance of an error in bins of equal count, safest first.
    audited : float
        The share of the rows, from the safest on, of which an audit will have read `n_read`.
    n_read, n_rows : int
    """
    split = round(audited * len(risk))
    parts = [part for part in (risk[:split], risk[split:]) if len(part)]
    sizes = np.array([len(part) * n_rows // len(risk) for part in parts])
    read = np.array([n_read, 0] if split else [0])[: len(parts)]
    means, room = np.array([part.mean() for part in parts]), np.where(read, 0, sizes)
    return int(allocate(sizes=sizes, risk=means, read=read, room=room, most=400, half_width=HALF_WIDTH).sum())


def _half_widths(weights: np.ndarray, spread: np.ndarray, n: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the likely half width of the accuracy's interval for each line of `n`, the rows read in each stratum."""
    unread, n = (1 - n / np.maximum(sizes, 1)).clip(min=0), np.maximum(n, 0.5)
    return _Z * np.sqrt(np.sum(spread / n * unread, axis=1)) + 0.4 * np.max(weights / n * unread, axis=1, initial=0)
