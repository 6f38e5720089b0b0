"""The confidence machine's inner loops.

Distances come as (training rows, queries), so each loop runs across queries, without branches, as vector
instructions. A neighbor list holds the k smallest distances in order, filled up with infinity.
"""

import numpy as np

from fewlabel.methods.compiling import compiled

_compiled = compiled(nogil=True, error_model="numpy")


@_compiled
def _smaller(a: float, b: float) -> float:
    # One instruction, where min and max spend several on NaN.
    return a if a < b else b


@_compiled
def _larger(a: float, b: float) -> float:
    return a if a > b else b


@_compiled
def _ratio(same: float, other: float) -> float:
    # 0/0 and ∞/∞ say nothing for or against the class.
    return 1.0 if same == other else same / other


@_compiled
def _finite_sum(distances: np.ndarray) -> tuple[float, int]:
    total, count = 0.0, 0
    for distance in distances:
        if distance < np.inf:
            total += distance
            count += 1
    return total, count


@_compiled
def _sum_of_k(total: float, count: float, k: int) -> float:
    """Return what k distances would sum to, if the missing ones were the mean of those there are."""
    return total * (k / count) if count else np.inf


@compiled(nogil=True, inline="always")
def _insert(lists: np.ndarray, c: int, distances: np.ndarray, i: int) -> None:
    """Put each query's distance to row i into its list for class c."""
    _, k, width = lists.shape
    nearer = False
    for j in range(width):
        nearer |= distances[i, j] < lists[c, k - 1, j]
    if nearer:
        # Each place takes the median of its own value, the one before it and the new one.
        for place in range(k - 1, 0, -1):
            at, before = lists[c, place], lists[c, place - 1]
            for j in range(width):
                at[j] = _smaller(at[j], _larger(before[j], distances[i, j]))
        for j in range(width):
            lists[c, 0, j] = _smaller(lists[c, 0, j], distances[i, j])


@_compiled
def neighbor_lists(distances: np.ndarray, codes: np.ndarray, n_classes: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's k nearest distances inside and outside each class, as (classes, k, queries).

    Those outside are in no order.
    """
    width = distances.shape[1]
    inside = np.full((n_classes, k, width), np.inf)
    for i in range(len(codes)):
        _insert(inside, codes[i], distances, i)

    # Outside a class lie the classes before it and those after it. Of two ordered lists, the smaller of each pair
    # from opposite ends are the k smallest.
    outside = np.full((n_classes, k, width), np.inf)
    for backward in range(2):
        passed = np.full((1, k, width), np.inf)
        for step in range(n_classes):
            c = n_classes - 1 - step if backward else step
            for place in range(k):
                end = k - 1 - place if backward else place
                for j in range(width):
                    outside[c, place, j] = _smaller(outside[c, place, j], passed[0, end, j])
            for place in range(k):
                _insert(passed, 0, inside[c], place)
    return inside, outside


@_compiled
def _list_sums(lists: np.ndarray) -> np.ndarray:
    k, width = lists.shape
    sums, counts = np.zeros(width), np.zeros(width)
    for place in range(k):
        for j in range(width):
            there = lists[place, j] < np.inf
            sums[j] += lists[place, j] if there else 0.0
            counts[j] += 1.0 if there else 0.0
    for j in range(width):
        sums[j] = _sum_of_k(sums[j], counts[j], k)
    return sums


@_compiled
def strangeness(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Return the (classes, queries) strangeness that goes with `neighbor_lists`."""
    out = np.empty((inside.shape[0], inside.shape[2]))
    for c in range(len(out)):
        same, other = _list_sums(inside[c]), _list_sums(outside[c])
        for j in range(len(same)):
            out[c, j] = _ratio(same[j], other[j])
    return out


@_compiled
def insert_new_rows(lists: np.ndarray, distances: np.ndarray, codes: np.ndarray, new_codes: np.ndarray) -> None:
    """Enter new rows in the (rows, 2, k) lists of older ones: list 0 for a row's own class, 1 for the others."""
    for i in range(len(lists)):
        for j in range(len(new_codes)):
            side, place = int(codes[i] != new_codes[j]), lists.shape[2] - 1
            if distances[i, j] < lists[i, side, place]:
                while place and distances[i, j] < lists[i, side, place - 1]:
                    lists[i, side, place] = lists[i, side, place - 1]
                    place -= 1
                lists[i, side, place] = distances[i, j]


@_compiled
def summarize(lists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the training rows' strangeness, and four terms for each of their two lists.

    The terms are (sum, kept, kth, weight). With one more row at distance d, the list's sum becomes
    ``(kept + min(d, kth)) * weight``: `kth` is the k-th distance, and `kept` the sum of those before it.
    """
    k = lists.shape[2]
    alpha, terms = np.empty(len(lists)), np.empty((len(lists), 2, 4))
    for i in range(len(lists)):
        for side in range(2):
            total, count = _finite_sum(lists[i, side])
            kept, staying = _finite_sum(lists[i, side, : k - 1])
            terms[i, side, 0] = _sum_of_k(total, count, k)
            terms[i, side, 1] = kept
            terms[i, side, 2] = lists[i, side, k - 1]
            terms[i, side, 3] = k / (staying + 1)
        alpha[i] = _ratio(terms[i, 0, 0], terms[i, 1, 0])
    return alpha, terms


@_compiled
def _count_at_least(sorted_alpha: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Count the ordered values at or above each level. The searches advance together, so none waits on memory."""
    below = np.zeros(len(levels), np.uint64)
    span = len(sorted_alpha)
    while span > 1:
        half = np.uint64(span // 2)
        for j in range(len(levels)):
            below[j] += half * np.uint64(not sorted_alpha[below[j] + half] >= levels[j])
        span -= span // 2
    counts = np.empty(len(levels))
    for j in range(len(levels)):
        counts[j] = len(sorted_alpha) - 1.0 - below[j] + (sorted_alpha[below[j]] >= levels[j])
    return counts


@_compiled
def count_stranger(
    distances: np.ndarray,
    levels: np.ndarray,
    codes: np.ndarray,
    alpha: np.ndarray,
    sorted_alpha: np.ndarray,
    terms: np.ndarray,
) -> np.ndarray:
    """Count the training rows at or above each of the (classes, queries) levels, once the query joins that class.

    A training row has only two new values: one if the query joins its class, one for every other class. So count the
    old values, and correct for the rows that cross a level. Returns (queries, classes).

    `alpha` and `terms` come from `summarize`.
    """
    n_classes, width = levels.shape
    counts = _count_at_least(sorted_alpha, levels.ravel()).reshape(levels.shape)
    by_query = np.ascontiguousarray(levels.T)
    crossed = np.zeros((width, n_classes))

    # A row that stays under the lowest level of the other classes crosses none of them.
    lowest, second = np.full(width, np.inf), np.full(width, np.inf)
    for c in range(n_classes):
        for j in range(width):
            if levels[c, j] < lowest[j]:
                lowest[j], second[j] = levels[c, j], lowest[j]
            elif levels[c, j] < second[j]:
                second[j] = levels[c, j]

    moved = np.empty(width)
    for i in range(len(codes)):
        c, old = codes[i], alpha[i]
        same, kept, kth, weight = terms[i, 0, 0], terms[i, 0, 1], terms[i, 0, 2], terms[i, 0, 3]
        other, other_kept, other_kth, other_weight = terms[i, 1, 0], terms[i, 1, 1], terms[i, 1, 2], terms[i, 1, 3]
        n_near_same = n_near_other = 0
        for j in range(width):
            n_near_same += distances[i, j] < kth
            n_near_other += distances[i, j] < other_kth
        if n_near_same:
            for j in range(width):
                new = _ratio((kept + distances[i, j]) * weight, other)
                new = new if distances[i, j] < kth else old
                counts[c, j] += (1.0 if new >= levels[c, j] else 0.0) - (1.0 if old >= levels[c, j] else 0.0)
        if n_near_other:
            n_near_other = 0
            for j in range(width):
                new = _ratio(same, (other_kept + distances[i, j]) * other_weight)
                low, next_low = lowest[j], second[j]
                floor = next_low if levels[c, j] == low else low
                matters = (distances[i, j] < other_kth) & ((new >= floor) | (old >= floor))
                moved[j] = new if matters else -1.0
                n_near_other += matters
            for j in range(width if n_near_other else 0):
                new = moved[j]
                if new >= 0:
                    own = crossed[j, c]
                    for t in range(n_classes):
                        crossed[j, t] += (1.0 if new >= by_query[j, t] else 0.0) - (
                            1.0 if old >= by_query[j, t] else 0.0
                        )
                    crossed[j, c] = own
    for j in range(width):
        for c in range(n_classes):
            crossed[j, c] += counts[c, j]
    return crossed
