"""The common kinds of fitted classifier as plain arrays, which can be stored without code.

Each has `predict_proba`, for an array or a CSR matrix of features.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.methods.graph.numerics import softmax, squared_distances
from fewlabel.models.blocks import in_blocks

_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Linear:
    """The softmax of linear scores."""

    slopes: np.ndarray  #: (features, classes)
    intercepts: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(X @ self.slopes + self.intercepts)


@dataclass(frozen=True)
class Standardized:
    """A classifier of (features − center) / spread."""

    center: np.ndarray | None
    spread: np.ndarray
    classifier: Any

    def predict_proba(self, X: Any) -> np.ndarray:
        centered = X if self.center is None else X - self.center.astype(X.dtype)
        scaled = centered / self.spread.astype(X.dtype)
        return self.classifier.predict_proba(scaled.tocsr() if sparse.issparse(scaled) else scaled)


@dataclass(frozen=True)
class Trees:
    """The sum of the leaves that a row reaches in some trees. The nodes of all trees are numbered together."""

    roots: np.ndarray  #: (trees,)
    columns: np.ndarray  #: (nodes,) The feature that a node splits, or -1 for a leaf.
    thresholds: np.ndarray  #: (nodes,)
    children: np.ndarray  #: (nodes, 2) For the rows up to the threshold, and for the others. Both come after it.
    leaves: sparse.csr_array  #: (nodes, classes) What each leaf adds.
    baseline: np.ndarray | None  #: For boosted trees, the log odds that they add to. None where leaves are votes.

    def predict_proba(self, X: Any) -> np.ndarray:
        sums = in_blocks(self._sums, X, 1 + _VALUES_AT_ONCE // len(self.roots))
        return sums / len(self.roots) if self.baseline is None else softmax(sums + self.baseline)

    def _sums(self, X: Any) -> np.ndarray:
        n_rows, n_trees = X.shape[0], len(self.roots)
        nodes, rows = np.tile(self.roots, n_rows), np.arange(n_rows).repeat(n_trees)
        walking = np.arange(len(nodes))
        while len(walking := walking[self.columns[nodes[walking]] >= 0]):
            here = nodes[walking]
            above = np.asarray(X[rows[walking], self.columns[here]]).ravel() > self.thresholds[here]
            nodes[walking] = self.children[here, above.astype(np.intp)]
            if (nodes[walking] <= here).any():
                raise ValueError("A tree leads back to an earlier node.")
        reached = sparse.csr_array((np.ones(len(nodes)), (rows, nodes)), (n_rows, len(self.columns)))
        return (reached @ self.leaves).toarray()


@dataclass(frozen=True)
class SupportVectors:
    """A support vector machine with the Gaussian kernel, and a duel for each pair of classes."""

    rows: Any  #: The support vectors' features.
    gamma: float
    weights: sparse.csr_array  #: (support vectors, duels)
    intercepts: np.ndarray  #: (duels,)
    n_classes: int
    sharpness: float  #: Log odds for each unit of the decision function.

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = in_blocks(self._scores, X, 1 + _VALUES_AT_ONCE // max(self.weights.shape))
        return softmax(self.sharpness * scores)

    def _scores(self, X: Any) -> np.ndarray:
        """Return each class's wins, with the duels' margins to break ties; of two classes, the margin alone."""
        margins = (
            np.exp(-self.gamma * squared_distances(X.astype(float), self.rows.astype(float))) @ self.weights
            + self.intercepts
        )
        if self.n_classes == 2:
            return np.column_stack([-margins, margins]) / 2
        first, second = (sparse.eye_array(self.n_classes).tocsr()[side] for side in np.triu_indices(self.n_classes, 1))
        wins, lead = (margins >= 0) @ first + (margins < 0) @ second, margins @ (first - second)
        return wins + lead / (3 * (np.abs(lead) + 1))


@dataclass(frozen=True)
class NearestRows:
    """The vote of the nearest answered rows."""

    rows: Any  #: Their features.
    codes: np.ndarray
    n_neighbors: int
    by_distance: bool  #: Whether a vote counts by 1 / distance.

    def predict_proba(self, X: Any) -> np.ndarray:
        return in_blocks(self._votes, X, 1 + _VALUES_AT_ONCE // len(self.codes))

    def _votes(self, X: Any) -> np.ndarray:
        distances = squared_distances(X.astype(float), self.rows.astype(float))
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : self.n_neighbors]
        weights = (np.take_along_axis(distances, nearest, 1) + 1e-300) ** (-0.5 if self.by_distance else 0)
        votes = np.zeros((X.shape[0], self.codes.max() + 1))
        np.add.at(votes, (np.arange(X.shape[0])[:, None], self.codes[nearest]), weights)
        return votes / votes.sum(axis=1, keepdims=True)
