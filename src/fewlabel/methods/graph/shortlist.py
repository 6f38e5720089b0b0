"""The nearest points that a search has met so far."""

import numpy as np

from fewlabel.methods.compiling import compiled

_PRODUCTS_AT_ONCE = 2**18  # Few enough to stay in the processor's cache.


class Shortlist:
    """For each float32 query, the `count` nearest of the points that it was compared with, nearest first.

    Of equally near points the lower number wins, so the order of the comparisons makes no difference.

    Attributes
    ----------
    distances : ndarray of shape (queries, count)
        Squared, and infinite where a query has met too few points.
    found : ndarray of shape (queries, count)
        The points' numbers.
    """

    def __init__(self, queries: np.ndarray, count: int) -> None:
        self._queries = queries
        self.distances = np.full((len(queries), count), np.inf, np.float32)
        self.found = np.zeros((len(queries), count), np.int32)

    def compare(self, rows: np.ndarray, points: np.ndarray, members: np.ndarray, center: np.ndarray) -> None:
        """Compare the queries at `rows` with the `points` at `members`, which they have not met before.

        All are measured from a `center` nearby, so that small distances keep their digits.
        """
        # The compiled loops check no index, and the points and the count may come from a model's file.
        if not (self.found.shape[1] and self._queries.shape[1:] == points.shape[1:] == center.shape):
            raise ValueError("A search needs a count above 0, and queries as wide as its points.")
        others, other_norms = _centered(points, members, center)
        step = max(256, _PRODUCTS_AT_ONCE // len(members))
        for block in (rows[start : start + step] for start in range(0, len(rows), step)):
            queries, norms = _centered(self._queries, block, center)
            _keep_nearest(queries @ others.T, norms, other_norms, block, members, self.distances, self.found)


@compiled(nogil=True, fastmath={"reassoc"})  # Free to sum in any order, it takes several columns at once.
def _centered(points: np.ndarray, rows: np.ndarray, center: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``points[rows] - center``, and the squared length of each row of that."""
    centered, norms = np.empty((len(rows), len(center)), np.float32), np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        point, norm = points[rows[i]], np.float32(0)
        for column in range(len(center)):
            value = point[column] - center[column]
            centered[i, column] = value
            norm += value * value
        norms[i] = norm
    return centered, norms


@compiled(nogil=True)
def _keep_nearest(
    products: np.ndarray,
    query_norms: np.ndarray,
    point_norms: np.ndarray,
    rows: np.ndarray,
    members: np.ndarray,
    distances: np.ndarray,
    found: np.ndarray,
) -> None:
    """Insert each point that is near enough into the sorted `distances` and `found`: |q − p|² = |q|² + |p|² − 2 q·p."""
    count = distances.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        limit = distances[row, count - 1]
        for j in range(len(members)):
            distance = query_norms[i] + point_norms[j] - np.float32(2) * products[i, j]
            if distance > limit:
                continue
            place = count
            while place and (distance, members[j]) < (distances[row, place - 1], found[row, place - 1]):
                place -= 1
                if place + 1 < count:
                    distances[row, place + 1], found[row, place + 1] = distances[row, place], found[row, place]
                distances[row, place], found[row, place] = distance, members[j]
            limit = distances[row, count - 1]
