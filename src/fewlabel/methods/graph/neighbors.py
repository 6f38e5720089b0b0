"""Nearest neighbors among the graph's nodes: exact for few nodes, by an inverted file of k-means cells for many.

It needs only matrix products. Search libraries bring an OpenMP runtime of their own, which on macOS crashes the process
when it meets PyTorch's.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.features.cache import cached_blocks
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.threads import one_thread
from fewlabel.models.blocks import in_blocks

_BLOCK_ROWS = 16_384
_ROWS_FOR_A_THREAD = 1024
_MEASURED_ROWS = 64  # So few stay in the processor's cache, with their neighbors.
_KMEANS_STEPS = 6
_KMEANS_SAMPLE = 40  # Nodes for each cell that place the cells' centers.
_DISTANCES_AT_ONCE = 2**18

#: For each query, a value for each of some points, and those points.
_Found = tuple[np.ndarray, np.ndarray]


class Neighbors:
    """Searches a set of float32 points. The same points give the same results, and it can be pickled."""

    def __init__(self, points: np.ndarray, settings: GraphSettings) -> None:
        self.points, self.settings = points, settings

    def __getstate__(self) -> dict[str, Any]:
        return {"points": self.points, "settings": self.settings}

    @cached_property
    def _cells(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The cells' centers, and the points in each. None is empty."""
        centers = _kmeans(self.points, len(self.points) // self.settings.cell_size)
        used, cell_of = np.unique(exact_search(self.points, centers, 1)[1].ravel(), return_inverse=True)
        return centers[used], _positions_by_value(cell_of, len(used))

    def search(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the squared distances to each query's `count` nearest points, nearest first, and those points."""
        with one_thread() as threads, ThreadPoolExecutor(threads) as pool:
            if len(self.points) <= self.settings.max_exact_search:
                distances, found = exact_search(queries, self.points, count)
            else:
                distances, found = self._search_cells(queries, count, pool, threads)
        order = np.argsort(distances, axis=1, kind="stable")
        return np.take_along_axis(distances, order, 1).clip(min=0), np.take_along_axis(found, order, 1)

    def _search_cells(self, queries: np.ndarray, count: int, pool: ThreadPoolExecutor, threads: int) -> _Found:
        """Search only the cells nearest each query. All queries that visit a cell share one matrix product."""
        from fewlabel.methods.graph.shortlist import Shortlist  # Numba is slow to import.

        centers, members = self._cells
        n_visits = min(self.settings.cells_searched, len(centers))
        visited, cells, middle = Shortlist(queries, n_visits), np.arange(len(centers)), centers.mean(axis=0)
        blocks = np.array_split(np.arange(len(queries)), 1 + len(queries) // _ROWS_FOR_A_THREAD)
        list(pool.map(lambda rows: visited.compare(rows, centers, cells, middle), blocks))
        visitors = [visits // n_visits for visits in _positions_by_value(visited.found.ravel(), len(centers))]

        def search_share(thread: int) -> Shortlist:
            nearest = Shortlist(queries, count)
            for cell in cells[thread::threads]:
                if len(visitors[cell]):
                    nearest.compare(visitors[cell], self.points, members[cell], centers[cell])
            return nearest

        shares = list(pool.map(search_share, range(threads)))
        distances, found = np.hstack([one.distances for one in shares]), np.hstack([one.found for one in shares])
        best = np.lexsort((found, distances))[:, :count]
        distances, found = np.take_along_axis(distances, best, 1), np.take_along_axis(found, best, 1)
        if (short := np.isinf(distances).any(axis=1)).any():  # Their cells held too few points.
            distances[short], found[short] = exact_search(queries[short], self.points, count)
        return distances, found

    def links(self, queries: np.ndarray) -> sparse.csr_array:
        """Return (queries, points) weights that sum to 1 and place each query among its nearest points."""
        return _sparse_rows(*self._link_weights(queries), len(self.points))

    def links_of_many(
        self, queries_at: Callable[[slice], np.ndarray], count: int, folder: Path | None
    ) -> sparse.csr_array:
        """Return the `links` of `count` queries, which come a block at a time. Finished blocks are kept in `folder`."""
        weights, found = _resumable(lambda block: self._link_weights(queries_at(block)), count, folder, "Placing rows")
        return _sparse_rows(weights, found, len(self.points))

    def _link_weights(self, queries: np.ndarray) -> _Found:
        found = self.search(queries, self.settings.n_links)[1]

        def measure(rows: np.ndarray) -> np.ndarray:
            return np.square(queries[rows, None] - self.points[found[rows]]).sum(axis=2)

        # Measured again, as the search rounds differently for one query and for many.
        distances = in_blocks(measure, np.arange(len(queries)), _MEASURED_ROWS)
        weights = np.square((distances.min(axis=1, keepdims=True) + 1e-20) / (distances + 1e-20))
        return weights / weights.sum(axis=1, keepdims=True), found

    def edges(self, folder: Path | None) -> sparse.csr_array:
        """Return symmetric weights exp(−decay d² / d²ₖ) between each point and its k nearest.

        Finished blocks of the search are kept in `folder`.
        """
        size, count = len(self.points), 1 + self.settings.n_neighbors
        if size == 1:
            return sparse.csr_array(np.ones((1, 1), np.float32))
        nearest = _resumable(lambda block: self.search(self.points[block], count), size, folder, "Finding neighbors")
        distances, found = (part[:, 1:] for part in nearest)
        weights = _sparse_rows(np.exp(-self.settings.edge_decay * distances / (distances[:, -1:] + 1e-20)), found, size)
        return sparse.csr_array(weights + weights.T)


def exact_search(queries: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the squared distances to each query's `count` nearest points, in no order, and those points."""
    count = min(count, len(points))
    distances, found = np.empty((len(queries), count), np.float32), np.empty((len(queries), count), np.int32)
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    step = max(256, _DISTANCES_AT_ONCE // len(points))
    for block in (slice(start, start + step) for start in range(0, len(queries), step)):
        # |q − p|² = |q|² + 2 (|p|²/2 − q·p), and only the bracket differs between a query's points.
        brackets = queries[block] @ points.T
        distances[block], found[block] = _smallest(np.subtract(half_norms, brackets, out=brackets), count)
    return 2 * distances + np.einsum("ij,ij->i", queries, queries)[:, None], found


def _resumable(find: Callable[[slice], _Found], size: int, folder: Path | None, description: str) -> _Found:
    """Return what `find` does for all of `size` queries, going on from the blocks that are in the folder."""

    def records(block: slice) -> np.ndarray:
        return np.rec.fromarrays(find(block), dtype=[("value", np.float32), ("point", np.int32)])

    joined = cached_blocks(records, size, _BLOCK_ROWS, folder, description)
    return joined["value"].copy(), joined["point"].copy()


def _smallest(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's `count` smallest values, in no order, and their columns."""
    columns = values.argmin(axis=1)[:, None] if count == 1 else np.argpartition(values, count - 1)[:, :count]
    return values[np.arange(len(values))[:, None], columns], columns


def _kmeans(points: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` centers, by a few of Lloyd's steps on a sample."""
    sample = points[np.random.default_rng(0).permutation(len(points))[: _KMEANS_SAMPLE * count]]
    centers = sample[:count]
    for _ in range(_KMEANS_STEPS):
        nearest = exact_search(sample, centers, 1)[1]
        membership = _sparse_rows(np.ones(nearest.shape), nearest, len(centers)).T
        sizes = membership.sum(axis=1)
        centers = (membership @ sample)[sizes > 0] / sizes[sizes > 0, None]
    return centers


def _positions_by_value(values: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the positions in `values` of each number below `count`."""
    return np.split(np.argsort(values, kind="stable"), np.bincount(values, minlength=count).cumsum()[:-1])


def _sparse_rows(weights: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
    """Return a matrix whose row i holds ``weights[i]`` in ``columns[i]``."""
    starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
    return sparse.csr_array((weights.ravel().astype(np.float32), columns.ravel(), starts), (len(weights), width))
