"""Which number columns share one unit, such as pixels or embeddings, and so must not be scaled one by one."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

_FAMILY = 8  #: The fewest columns named alike that count as one measurement.
_ALIKE = 5  #: Ranges within this factor may be of one unit.


def unit_groups(values: Mapping[Hashable, np.ndarray]) -> list[list[Hashable]]:
    """Return the families of columns that differ in name only by a number, and have ranges alike.

    A few members may have a far smaller range, as the pixels at a picture's edge do. A member with a far larger one
    would drown the others, and is left out of the family.
    """
    families = defaultdict(list)
    for name in values:
        families[re.sub(r"\d+", "", str(name))].append(name)
    groups = []
    for names in families.values():
        if len(names) < _FAMILY:
            continue
        ranges = _ranges([values[name] for name in names])
        typical = np.median(ranges)
        if _principal_components([values[name] for name in names]):
            groups.append(names)
        elif np.mean((ranges > typical / 3) & (ranges < typical * 3)) >= 0.8:
            groups.append([name for name, size in zip(names, ranges, strict=True) if size <= _ALIKE * typical])
    return groups


def ranges_alike(columns: list[np.ndarray]) -> bool:
    """Tell whether every column would still count in a distance, were none of them scaled."""
    ranges = _ranges(columns)
    spreads = np.array([np.nanstd(column / ranges.max()) for column in columns])
    # One stray value can stretch a range, so the spreads must agree too, if more loosely.
    return bool(ranges.max() <= _ALIKE * ranges.min() and spreads.max() <= 2 * _ALIKE * spreads.min())


def _ranges(columns: list[np.ndarray]) -> np.ndarray:
    return np.array([np.nanmax(column) - np.nanmin(column) for column in columns])


def _principal_components(columns: list[np.ndarray]) -> bool:
    """Tell whether columns are centered and fall in spread from first to last, at any rate."""
    spreads = np.array([np.nanstd(column) for column in columns])
    centered = np.abs([np.nanmean(column) for column in columns]) < spreads / 2
    falling = np.corrcoef(np.argsort(-spreads, kind="stable"), np.arange(len(columns)))[0, 1] > 0.95
    return bool(centered.all() and falling and spreads.max() < 1e3 * spreads.min())
