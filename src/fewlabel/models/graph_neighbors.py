"""Nearest neighbors among the graph's nodes: exact for few nodes, by cells for many."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.progress import progress

EXACT = 8000  # The most nodes that are searched exhaustively.
CELL = 128  # Nodes in a cell of the index.
CELLS_SEARCHED = 10
LINKS = 6
BLOCK = 16_384


class Neighbors:
    """Searches a set of points. The same points give the same results, and it can be pickled."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points

    def __getstate__(self) -> dict[str, Any]:
        return {"points": self.points}

    @cached_property
    def _index(self) -> Any:
        import faiss

        count, width = self.points.shape
        if count <= EXACT:
            index: Any = faiss.IndexFlatL2(width)
        else:
            index = faiss.index_factory(width, f"IVF{count // CELL},Flat")
            index.cp.niter, index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 6, 40, 1
            index.train(self.points)
            index.nprobe = CELLS_SEARCHED
        index.add(self.points)
        return index

    def search(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the squared distances to each query's `count` nearest points, nearest first, and those points."""
        distances, found = self._index.search(queries, min(count, len(self.points)))
        missing = found < 0  # The cells searched held too few.
        found = np.where(missing, found[:, :1].clip(min=0), found)
        farthest = np.where(missing, 0, distances).max(axis=1, keepdims=True)
        return np.where(missing, farthest, distances).clip(min=0), found.astype(np.int32)

    def links(self, queries: np.ndarray) -> sparse.csr_array:
        """Return (queries, points) weights that sum to 1 and place each query among its nearest points."""
        found = self.search(queries, LINKS)[1]
        # Measured again, as the search rounds differently for one query and for many.
        distances = np.stack([np.square(queries - self.points[column]).sum(axis=1) for column in found.T], axis=1)
        weights = np.square((distances.min(axis=1, keepdims=True) + 1e-20) / (distances + 1e-20))
        return _rows_of(weights / weights.sum(axis=1, keepdims=True), found, len(self.points))

    def graph(self, count: int) -> sparse.csr_array:
        """Return symmetric weights exp(−4 d² / d²ₖ) between each point and its k = `count` nearest."""
        size = len(self.points)
        if size == 1:
            return sparse.csr_array(np.ones((1, 1), np.float32))
        blocks = []
        with progress("Finding neighbors", size) as advance:
            for start in range(0, size, BLOCK):
                blocks.append(self.search(self.points[start : start + BLOCK], 1 + count))
                advance(len(blocks[-1][0]))
        distances, found = (np.concatenate(part)[:, 1:] for part in zip(*blocks, strict=True))
        weights = _rows_of(np.exp(-4 * distances / (distances[:, -1:] + 1e-20)), found, size)
        return sparse.csr_array(weights + weights.T)


def _rows_of(weights: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
    starts = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
    return sparse.csr_array((weights.ravel().astype(np.float32), columns.ravel(), starts), (len(weights), width))
