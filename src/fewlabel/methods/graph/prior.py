"""A starting belief on any scale, as trends for the regression."""

import numpy as np

from fewlabel.methods.graph.pool_graph import Graph
from fewlabel.methods.graph.regression import evenly
from fewlabel.methods.graph.vote import softmax

SHARPNESS = 3.0  # Per standard deviation of the prior's values.
STEPS = 6


class Trends:
    """Two readings of a prior: what it says of a row itself, and of the row's surroundings. Without one, none."""

    def __init__(self, graph: Graph, prior: np.ndarray | None, n_classes: int) -> None:
        self._prior, self._graph = prior, graph
        #: (trends, nodes, classes)
        self.at_nodes = np.zeros((0, len(graph.nodes), n_classes), np.float32)
        if prior is None or prior.shape[1] < 2:
            self._prior = None
            return
        sample = prior[evenly(len(prior), 10_000)]
        self._unit = float(np.sqrt(sample.var(axis=1, dtype=np.float64).mean())) or 1.0
        own = around = self._own(prior[graph.nodes])
        for _ in range(STEPS):
            around = graph.walk @ around
        self.at_nodes = np.stack([own, around])

    def at_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return (trends, rows, classes) for rows of the pool."""
        if self._prior is None:
            return np.zeros((0, len(rows), self.at_nodes.shape[2]), np.float32)
        return np.stack([self._own(self._prior[rows]), self._graph.links[rows] @ self.at_nodes[1]])

    def _own(self, values: np.ndarray) -> np.ndarray:
        return softmax((values / self._unit * SHARPNESS).astype(np.float32)) - 1 / values.shape[1]
