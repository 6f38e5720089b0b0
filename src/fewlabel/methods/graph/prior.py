"""A user's prior as mean functions for the regression, each of which gets the trust that the answers show."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from fewlabel.methods.base import Guesses
from fewlabel.methods.graph.numerics import evenly_spaced, softmax
from fewlabel.methods.graph.pool_graph import Graph
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.prior import DESCRIPTIONS

_SAMPLE_ROWS = 10_000

#: From rows of the pool to (rows, classes) values that sum to 0 in each row.
_Mean = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class PriorMeans:
    """What each source of the prior says of a row itself, and of its surroundings. Without a prior, there are none."""

    names: list[str]  #: The source of each mean.
    functions: list[_Mean]
    initial_trust: np.ndarray  #: (means,) It sums to 1.
    n_classes: int

    def at_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the (means, rows, classes) values at rows of the pool."""
        values = np.array([function(rows) for function in self.functions], np.float32)
        return values.reshape(len(self.functions), len(rows), self.n_classes)


def prior_means(
    graph: Graph, scores: np.ndarray | None, guesses: tuple[Guesses, ...], n_classes: int, settings: GraphSettings
) -> PriorMeans:
    """Return the mean functions of some columns of guesses or, without any, of (rows, classes) scores on any scale."""
    if scores is None or scores.shape[1] < 2:
        return PriorMeans([], [], np.zeros(0), n_classes)
    sources: list[tuple[str, list[_Mean]]] = [
        (column.name, [partial(_centered_guesses, column.codes, weight, n_classes) for weight in column.weights])
        for column in guesses
    ]
    if not guesses:
        sample = scores[evenly_spaced(len(scores), _SAMPLE_ROWS)]
        spread = float(np.sqrt(sample.var(axis=1, dtype=np.float64).mean())) or 1.0
        sources = [(DESCRIPTIONS, [partial(_centered_probabilities, scores, settings.prior_sharpness / spread)])]
    functions: list[_Mean] = []
    names, trust = [], []
    for name, own in sources:
        smoothed = own[0](graph.nodes)
        for _ in range(settings.prior_smoothing_steps):
            smoothed = graph.walk @ smoothed
        functions += [*own, partial(_among_nodes, graph.links, smoothed)]
        names += [name] * (len(own) + 1)
        trust += [1 / (len(own) + 1) / len(sources)] * (len(own) + 1)
    return PriorMeans(names, functions, np.array(trust), n_classes)


def _centered_guesses(codes: np.ndarray, weight: np.ndarray, n_classes: int, rows: np.ndarray) -> np.ndarray:
    return (((codes[rows, None] == np.arange(n_classes)) - 1 / n_classes) * weight[rows, None]).astype(np.float32)


def _centered_probabilities(scores: np.ndarray, sharpness: float, rows: np.ndarray) -> np.ndarray:
    return softmax((scores[rows] * sharpness).astype(np.float32)) - 1 / scores.shape[1]


def _among_nodes(links: sparse.csr_array, at_nodes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return links[rows] @ at_nodes
