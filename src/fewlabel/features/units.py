"""Which number columns share one unit, such as pixels or embeddings, and so must not be scaled one by one."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

_FAMILY = 8  #: The fewest columns named alike that count as one measurement.
_SAMPLE = 5_000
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
        columns = [values[name] for name in names]
        sizes = _sizes(columns)
        if not (usual := np.median(sizes, axis=0)).all():
            continue
        relative = sizes / usual
        if sizes.all() and _principal_components(columns, sizes.max()):
            groups.append(names)
        elif np.mean(((relative > 1 / 3) & (relative < 3)).all(axis=1)) >= 0.8:
            groups.append([name for name, size in zip(names, relative, strict=True) if size.max() <= _ALIKE])
    return groups


def ranges_alike(columns: list[np.ndarray]) -> bool:
    """Tell whether every column would still count in a distance, were none of them scaled."""
    sizes = _sizes(columns)
    # The middles differ more by nature: a column that parts the classes has its values at both ends.
    return bool((sizes.max(axis=0) <= np.array([_ALIKE, 2 * _ALIKE]) * sizes.min(axis=0)).all())


def _sizes(columns: list[np.ndarray]) -> np.ndarray:
    """Return each column's range, and that of the middle of its distinct values, which no stray value stretches."""
    sizes = np.zeros((len(columns), 2))
    for size, column in zip(sizes, columns, strict=True):
        if np.isnan(column).all():  # A column keeps its kind when the data changes.
            continue
        distinct = np.unique(column[:: 1 + len(column) // _SAMPLE])
        distinct = distinct[~np.isnan(distinct)]
        cut = len(distinct) // 10
        size[0] = np.nanmax(column) - np.nanmin(column)
        size[1] = distinct[-1 - cut] - distinct[cut] if len(distinct) > 1 else size[0]
    return sizes


def _principal_components(columns: list[np.ndarray], largest: float) -> bool:
    """Tell whether columns are centered and fall in spread from first to last, at any rate."""
    # Divided first, the squares of any unit fit in a float.
    spreads = np.array([np.nanstd(column / largest) * largest for column in columns])
    centered = np.abs([np.nanmean(column) for column in columns]) < spreads / 2
    falling = np.corrcoef(np.argsort(-spreads, kind="stable"), np.arange(len(columns)))[0, 1] > 0.95
    return bool(centered.all() and falling and spreads.max() < 1e3 * spreads.min())
