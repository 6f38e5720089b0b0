"""A user's prior, on any scale, as mean functions for the regression."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fewlabel.methods.graph.numerics import evenly_spaced, softmax
from fewlabel.methods.graph.pool_graph import Graph
from fewlabel.methods.graph.settings import GraphSettings

_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class PriorMeans:
    """Two mean functions: what the prior says of a row itself, and of its surroundings. Without a prior, none."""

    at_nodes: np.ndarray  #: (means, nodes, classes)
    links: sparse.csr_array  #: The graph's.
    scores: np.ndarray | None = None  #: (rows, classes) The prior as it was given.
    spread: float = 1.0  #: The usual standard deviation of a row's scores.
    sharpness: float = 1.0

    def at_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the (means, rows, classes) values at rows of the pool."""
        if self.scores is None:
            return np.zeros((0, len(rows), self.at_nodes.shape[2]), np.float32)
        own = _centered_probabilities(self.scores[rows], self.spread, self.sharpness)
        return np.stack([own, self.links[rows] @ self.at_nodes[1]])


def prior_means(graph: Graph, scores: np.ndarray | None, n_classes: int, settings: GraphSettings) -> PriorMeans:
    """Return the mean functions of a prior's (rows, classes) scores."""
    if scores is None or scores.shape[1] < 2:
        return PriorMeans(np.zeros((0, len(graph.nodes), n_classes), np.float32), graph.links)
    sample = scores[evenly_spaced(len(scores), _SAMPLE_ROWS)]
    spread = float(np.sqrt(sample.var(axis=1, dtype=np.float64).mean())) or 1.0
    own = smoothed = _centered_probabilities(scores[graph.nodes], spread, settings.prior_sharpness)
    for _ in range(settings.prior_smoothing_steps):
        smoothed = graph.walk @ smoothed
    return PriorMeans(np.stack([own, smoothed]), graph.links, scores, spread, settings.prior_sharpness)


def _centered_probabilities(scores: np.ndarray, spread: float, sharpness: float) -> np.ndarray:
    return softmax((scores / spread * sharpness).astype(np.float32)) - 1 / scores.shape[1]
