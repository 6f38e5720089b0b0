"""Batches whose rows differ from each other."""

from typing import Any

import numpy as np

from fewlabel.methods.tcm.distances import Reference

CHOICES = 4  #: Rows compared for each place in a varied batch. More would favor outliers.
_MOST_KNOWN = 2000


def spread(X: Any, queue: np.ndarray, count: int, known: np.ndarray, choices: int, metric: str) -> np.ndarray:
    """Take `count` rows from the queue: each time, of the next `choices`, the farthest from those known or taken.

    Copies of such rows are taken only when nothing else is left.
    """
    waiting = Reference(metric)
    waiting.extend(X[queue])
    gap = np.full(len(queue), np.inf)
    if len(known):
        gap = waiting.distances(X[known[-_MOST_KNOWN:]]).min(axis=1)
    passed = np.zeros(len(queue), dtype=bool)
    taken = []
    for _ in range(min(count, len(queue))):
        fresh = np.flatnonzero((gap > 0) & ~passed)[:choices]
        place = fresh[gap[fresh].argmax()] if len(fresh) else gap.argmax()
        passed[fresh] = True
        taken.append(place)
        gap = np.minimum(gap, waiting.distances(X[queue[[place]]])[:, 0])
        gap[place] = -1
    return queue[taken]
