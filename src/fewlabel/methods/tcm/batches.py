"""Batches whose rows differ from each other."""

from typing import Any

import numpy as np

from fewlabel.methods.tcm.distances import ReferenceRows
from fewlabel.methods.tcm.settings import SETTINGS


def varied_batch(X: Any, queue: np.ndarray, count: int, asked: np.ndarray, choices: int, metric: str) -> np.ndarray:
    """Take `count` rows from the queue: each time, of the next `choices`, the farthest from those asked about or taken.

    Copies of such rows are taken only when nothing else is left.
    """
    waiting = ReferenceRows(metric)
    waiting.extend(X[queue])
    distance = np.full(len(queue), np.inf)
    if len(asked):
        distance = waiting.distances(X[asked[-SETTINGS.max_avoided :]]).min(axis=1)
    passed = np.zeros(len(queue), dtype=bool)
    taken = []
    for _ in range(min(count, len(queue))):
        fresh = np.flatnonzero((distance > 0) & ~passed)[:choices]
        place = fresh[distance[fresh].argmax()] if len(fresh) else distance.argmax()
        passed[fresh] = True
        taken.append(place)
        distance = np.minimum(distance, waiting.distances(X[queue[[place]]])[:, 0])
        distance[place] = -1
    return queue[taken]
