"""The default method: ask what narrows the confidence band most where classes are close."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas

from fewlabel.models.graph import Graph, build_graph
from fewlabel.models.graph_model import BLOCK, GraphModel, gap
from fewlabel.models.graph_parts import Parts
from fewlabel.selection.base import Evidence, Fit, Method, Pool

CLOSE = 0.12  # The gap between the two best scores over which a row's urgency falls by a factor of e.
FLOOR = 1e-9
TARGETS = 1200  # The sample of urgent nodes over which the band is measured.
CHOICES = 600  # Those of them that may be asked about.
MOST_STEPS = 300  # Beyond this many picks at once, the sample itself is varied enough.


class GraphMethod(Method):
    """Kernel regression over the pool's neighbor graph."""

    def __init__(self, pool: Pool, parts: Parts | None = None) -> None:
        super().__init__(pool)
        self.parts = parts or Parts()

    @cached_property
    def graph(self) -> Graph:
        """Built at the first fit, and kept."""
        return build_graph(self.pool.X, self.pool.seed, self.parts, self.pool.cache_dir)

    def fit(self, evidence: Evidence) -> Fit:
        rows, codes = evidence.rows.astype(np.int64), evidence.codes.astype(np.int64)
        model = GraphModel(self.graph, self.pool.X[rows], rows, codes, evidence.n_classes, self.parts, evidence.prior)
        return GraphFit(model, self.parts)


class GraphFit(Fit):
    """The model, as the loop sees it. Picking needs only the nodes, so the rows' values wait until they are read."""

    def __init__(self, model: GraphModel, parts: Parts) -> None:
        self.model, self._parts = model, parts

    @cached_property
    def _best(self) -> tuple[np.ndarray, np.ndarray]:
        size = self.model.graph.links.shape[0]
        guess, confidence = np.zeros(size, np.int64), np.zeros(size)
        for start in range(0, size if self.model.n_classes else 0, BLOCK):
            rows = np.arange(start, min(start + BLOCK, size))
            chances = self.model.chances(rows)
            guess[rows] = chances.argmax(axis=1)
            confidence[rows] = chances[rows - start, guess[rows]]
        return guess, confidence

    @property
    def guess(self) -> np.ndarray:  # type: ignore[override]
        return self._best[0]

    @property
    def confidence(self) -> np.ndarray:  # type: ignore[override]
        return self._best[1]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.model.chances(rows)

    def held_out(self) -> np.ndarray:
        return self.model.held_out(np.arange(len(self.model.rows)))

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(X)

    def _urgency(self) -> np.ndarray:
        model = self.model
        if not model.informed:
            return np.ones(len(model.nodes))
        scores = model.scores + 0.5 * (model.graph.walk @ model.scores)
        return np.maximum(np.exp(-gap(scores) / 1.5 / CLOSE) + FLOOR, model._doubt * (model._doubt > 0.1))

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        graph = self.model.graph
        homes, waiting = graph.node_of[candidates], np.unique(graph.node_of[pending.astype(np.int64)])
        weight = np.bincount(homes, minlength=len(graph.nodes)) * self._urgency()
        weight[graph.node_of[self.model.rows]] = weight[waiting] = 0  # A copy of an asked row teaches little.

        # Priority sampling: without replacement, and with weights that keep sums over the sample unbiased.
        priority = weight / (1 - rng.random(len(weight)))
        nodes = np.argsort(-priority, kind="stable")[: min(np.count_nonzero(weight), max(TARGETS, count))]
        if self._parts.band and len(nodes):
            weight = np.maximum(weight[nodes], priority[nodes[-1]] * (len(nodes) >= TARGETS))
            first = self._narrowing(nodes[:TARGETS], weight[:TARGETS], waiting[:MOST_STEPS], min(count, MOST_STEPS))
            nodes = np.concatenate([nodes[first], np.delete(nodes, first)])

        # A node is asked about through its own row, if that is free.
        row_of = np.zeros(len(graph.nodes), np.int64)
        row_of[homes] = candidates
        own = graph.nodes[homes] == candidates
        row_of[homes[own]] = candidates[own]
        rows = row_of[nodes[:count]]
        if len(rows) < count:  # Only copies are left. They take turns.
            rest = rng.permutation(np.setdiff1d(candidates, rows))
            rows = np.concatenate([rows, rest[_turns(graph.node_of[rest])[: count - len(rows)]]])
        return rows

    def _narrowing(self, nodes: np.ndarray, weight: np.ndarray, waiting: np.ndarray, count: int) -> np.ndarray:
        """Return the positions of the nodes that in turn most lower Σₜ weightₜ varₜ, once `waiting` are answered."""
        regression, skip, choices = self.model.regression, len(waiting), min(len(nodes), CHOICES)
        covariance = regression.covariance(self.model.nodes[np.concatenate([waiting, nodes])], skip + choices)
        covariance = np.ascontiguousarray(covariance)
        weight = np.concatenate([np.zeros(skip), weight / weight.max()]).astype(np.float32)
        chosen: list[int] = []
        for step in range(skip + min(count, choices)):
            variance = covariance.diagonal().clip(min=0) + np.float32(regression.noise)
            best = step
            if step >= skip:
                gain = np.square(covariance) @ weight / variance
                gain[chosen] = -1
                best = int(gain.argmax())
            chosen.append(best)
            row = covariance[best].copy()
            covariance = blas.sger(-1 / variance[best], row, row[: len(variance)], a=covariance.T, overwrite_a=True).T
        return np.array(chosen[skip:], np.int64) - skip


def _turns(groups: np.ndarray) -> np.ndarray:
    """Return an order that takes the first of each group, then the second of each, and so on."""
    order = np.argsort(groups, kind="stable")
    turn = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return order[np.argsort(turn, kind="stable")]
