"""A random forest in plain arrays. Trees find the rows that thresholds on a few columns make safe."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewlabel.methods.compiling import compiled

_THRESHOLDS = 3  # Tried in each column that a split looks at.


@dataclass(frozen=True)
class Forest:
    """Trees that are grown until each leaf has one class. All arrays are (trees, nodes), and node 0 is the root."""

    columns: np.ndarray  #: The column that a node splits, or -1 for a leaf.
    thresholds: np.ndarray
    targets: np.ndarray  #: A split's child for the rows up to the threshold, with the other next; a leaf's class.
    unseen: np.ndarray  #: (trees, answers) Whether a tree was grown without an answer.
    n_classes: int

    @classmethod
    def grow(cls, X: np.ndarray, codes: np.ndarray, n_classes: int, n_trees: int) -> Self:
        """Return a forest in which each tree has learned from a bootstrap sample of the answers."""
        rng, shape = np.random.default_rng(0), (n_trees, 2 * len(X))
        columns, thresholds, targets = (
            np.full(shape, -1, np.int32),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.int32),
        )
        samples, unseen = rng.integers(len(X), size=(n_trees, len(X))), np.ones((n_trees, len(X)), bool)
        np.put_along_axis(unseen, samples, False, axis=1)
        X, n_tried = np.ascontiguousarray(X, np.float32), 1 + int(np.sqrt(X.shape[1]))
        _grow(X, codes, n_classes, n_tried, samples, columns, thresholds, targets)
        return cls(columns, thresholds, targets, unseen, n_classes)

    def votes(self, X: np.ndarray, voters: np.ndarray | None = None) -> np.ndarray:
        """Return the (rows, classes) shares of the trees' votes: of all trees, or of the (trees, rows) `voters`."""
        counts = np.zeros((len(X), self.n_classes), np.float32)
        voters = np.ones((len(self.columns), len(X)), bool) if voters is None else voters
        _vote(np.ascontiguousarray(X, np.float32), voters, self.columns, self.thresholds, self.targets, counts)
        return counts / counts.sum(axis=1, keepdims=True).clip(min=1)


@compiled(nogil=True)
def _grow(
    X: np.ndarray,
    codes: np.ndarray,
    n_classes: int,
    n_tried: int,
    samples: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Fill in the trees. Each split is the best by Gini impurity among some halfway between two random rows."""
    np.random.seed(0)  # noqa: NPY002 - Numba's own generator, one for each thread
    size, width = X.shape
    starts, stops = np.zeros(2 * size, np.int64), np.zeros(2 * size, np.int64)
    total, left = np.zeros(n_classes), np.zeros(n_classes)
    for tree in range(len(samples)):
        rows, stops[0], node, n_nodes = samples[tree], size, -1, 1
        while node + 1 < n_nodes:
            node += 1
            start, stop = starts[node], stops[node]
            total[:] = 0
            for i in range(start, stop):
                total[codes[rows[i]]] += 1
            targets[tree, node] = total.argmax()
            if total[targets[tree, node]] == stop - start:
                continue
            best, tried = -1.0, 0
            for _ in range(10 * n_tried * _THRESHOLDS):
                column = np.random.randint(width)  # noqa: NPY002
                low = X[rows[np.random.randint(start, stop)], column]  # noqa: NPY002
                high = X[rows[np.random.randint(start, stop)], column]  # noqa: NPY002
                threshold = np.float32(low / 2 + high / 2)
                if threshold >= max(low, high):
                    continue
                left[:], n_left = 0, 0
                for i in range(start, stop):
                    below = X[rows[i], column] <= threshold
                    left[codes[rows[i]]] += below
                    n_left += below
                purity = 0.0
                for code in range(n_classes):
                    purity += left[code] ** 2 / n_left + (total[code] - left[code]) ** 2 / (stop - start - n_left)
                if purity > best:
                    best, columns[tree, node], thresholds[tree, node] = purity, column, threshold
                tried += 1
                if tried == n_tried * _THRESHOLDS:
                    break
            if tried:
                middle = start
                for i in range(start, stop):
                    if X[rows[i], columns[tree, node]] <= thresholds[tree, node]:
                        rows[i], rows[middle] = rows[middle], rows[i]
                        middle += 1
                starts[n_nodes], stops[n_nodes], starts[n_nodes + 1], stops[n_nodes + 1] = start, middle, middle, stop
                targets[tree, node] = n_nodes
                n_nodes += 2


@compiled(nogil=True, boundscheck=True)  # A forest may come from a model's file.
def _vote(
    X: np.ndarray,
    voters: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
) -> None:
    for tree in range(len(columns)):
        for row in range(len(X)):
            node = 0
            while columns[tree, node] >= 0:
                if targets[tree, node] <= node:
                    raise ValueError("A tree leads back to an earlier node.")
                node = targets[tree, node] + (X[row, columns[tree, node]] > thresholds[tree, node])
            counts[row, targets[tree, node]] += voters[tree, row]
