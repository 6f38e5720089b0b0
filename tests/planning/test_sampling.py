"""The sample for the estimates, against its plain definition."""

import numpy as np
import pytest

from fewlabel.planning.sampling import allocate


def one_by_one(*, sizes, risk, read, room, most, half_width):
    """Fill each stratum up to four rows, and then draw wherever the variance falls most."""
    weights, rate = sizes / max(sizes.sum(), 1), np.clip(1.5 * risk + 0.03, 0, 0.5)
    spread, added = weights**2 * rate * (1 - rate), np.zeros(len(sizes), dtype=int)
    while added.sum() < most and (added < room).any():
        n = read + added
        needy = (n < 4) & (added < room)
        gain = np.where(added < room, np.where(needy, 1 / (n + 1), spread / np.maximum(n, 1) / (n + 1)), -1)
        if not needy.any():
            unread, n = np.maximum(1 - n / np.maximum(sizes, 1), 0), np.maximum(n, 0.5)
            width = 1.96 * np.sqrt(np.sum(spread / n * unread)) + 0.4 * np.max(weights / n * unread)
            if width <= half_width or 1.96**2 * gain.max() < 0.001 * half_width**2:
                break
        added[np.argmax(gain)] += 1
    return added


@pytest.mark.parametrize("half_width", [0.0, 0.02, 0.052])
def test_the_rows_are_those_of_drawing_one_by_one(half_width):
    rng = np.random.default_rng(0)
    for _ in range(60):
        sizes = rng.choice([0, 3, 40, 900, 50_000], rng.integers(7))
        read = rng.choice([0, 2, 150], len(sizes))  # A forecast may name more than a stratum has.
        room = np.maximum(sizes - read, 0) * (rng.random(len(sizes)) < 0.8)
        case = {"sizes": sizes, "risk": rng.choice([0, 0.05, 0.4], len(sizes)), "read": read, "room": room}
        case |= {"most": int(rng.choice([0, 5, 400])), "half_width": half_width}
        assert allocate(**case).tolist() == one_by_one(**case).tolist()
