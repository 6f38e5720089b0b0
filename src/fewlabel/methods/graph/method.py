"""The default method: ask what narrows the confidence band most where classes are close."""

from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.graph.model import BLOCK, GraphModel, gap
from fewlabel.methods.graph.pool_graph import Graph, build_graph
from fewlabel.methods.graph.settings import Parts
from fewlabel.methods.graph.threads import one_thread

CLOSE = 0.15  # The gap between the two best scores over which a row's urgency falls by a factor of e.
CLOSE_FOR_AUDIT = 0.22  # Wider, since mistakes far from any boundary are what fail an audit.
SCORED = 10_000  # The sample of nodes whose urgency is worked out.
TARGETS = 3000  # The sample of urgent nodes over which the band is measured. A third may be asked about.
WORK = 3e9  # Multiplications for their covariances. With many answers it allows fewer targets.
ASKING_NOISE = 0.08  # The regression's own noise can be so high that a batch would bunch up.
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
        return GraphFit(model, self.parts, CLOSE if evidence.max_error is None else CLOSE_FOR_AUDIT)


class GraphFit(Fit):
    """The model, as the loop sees it. Picking needs only the nodes, so the rows' values wait until they are read."""

    def __init__(self, model: GraphModel, parts: Parts, close: float) -> None:
        self.model, self._parts, self._close = model, parts, close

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

    @one_thread()
    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        graph = self.model.graph
        homes, waiting = graph.node_of[candidates], np.unique(graph.node_of[pending.astype(np.int64)])
        # A node is asked about through its first row, and once: a copy of an answered or skipped row teaches little.
        fresh = np.zeros(len(graph.nodes), bool)
        fresh[homes[graph.nodes[homes] == candidates]] = True
        fresh[graph.node_of[self.model.rows]] = fresh[waiting] = False
        mass = np.bincount(homes, minlength=len(fresh)) * fresh
        rows = graph.nodes[self._pick_nodes(count, mass, waiting[:MOST_STEPS], rng) if mass.any() else waiting[:0]]
        if len(rows) < count:  # Only copies are left. They take turns.
            rest = rng.permutation(np.setdiff1d(candidates, rows))
            rows = np.concatenate([rows, rest[_turns(graph.node_of[rest])[: count - len(rows)]]])
        return rows

    def _pick_nodes(self, count: int, mass: np.ndarray, waiting: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return up to `count` nodes of those that stand for a positive `mass` of rows."""
        model = self.model
        targets = int(np.clip(WORK / (len(model.rows) + 1) ** 2, TARGETS / 5, TARGETS))
        nodes, weight = _sample(mass * model.doubt, max(min(SCORED, 6 * targets), count), rng)
        urgent, weight = _sample(weight / model.doubt[nodes] * self._urgency(nodes), max(targets, count), rng)
        nodes = nodes[urgent]
        if not self._parts.band:
            return nodes[:count]
        choices = min(len(nodes), max(targets // 3, MOST_STEPS))
        sites = model.nodes[np.concatenate([waiting, nodes[:targets]])]
        covariance = model.regression.covariance(sites, len(waiting) + choices).T
        weight = np.concatenate([np.zeros(len(waiting)), weight[:targets] / weight.max()])
        first = narrowing(covariance, weight, ASKING_NOISE, given=len(waiting), count=min(count, choices, MOST_STEPS))
        first -= len(waiting)
        return np.concatenate([nodes[first], np.delete(nodes, first)])[:count]

    def _urgency(self, nodes: np.ndarray) -> np.ndarray:
        """Return exp(−gap / close), flattened while there are few answers for each class."""
        model = self.model
        if model.classes_met < 2:
            return np.ones(len(nodes))
        # A prior that has earned full trust has done the exploring. One that is half right has not.
        patience = self._parts.patience * max(0.0, 1 - model.regression.trust.sum() ** 4)
        close = self._close * (1 + (patience * model.classes_met / len(model.rows)) ** 2)
        unreached = model.doubt[nodes] - model.doubt.min()
        return np.maximum(np.exp(-np.minimum(gap(model.node_scores(nodes)) / close, 20)), unreached)


def narrowing(covariance: np.ndarray, weight: np.ndarray, noise: float, *, given: int, count: int) -> np.ndarray:
    """Return the `count` choices whose answers in turn most lower Σₜ weightₜ varianceₜ.

    `covariance` is (choices, targets), and the choices are the first targets. The first `given` are asked already.
    """
    covariance, weight = covariance.astype(np.float32), weight.astype(np.float32)
    choices = len(covariance)
    spread, variance = np.square(covariance) @ weight, covariance.diagonal().copy()
    # Each answer takes a rank-one term off the covariance. Keeping the terms apart spares rewriting the matrix.
    terms = np.zeros((given + count, len(weight)), np.float32)
    chosen: list[int] = []
    for step in range(given + count):
        gain = spread / (variance.clip(min=0) + noise)
        gain[chosen] = -np.inf
        best = step if step < given else int(gain.argmax())
        chosen.append(best)
        earlier = terms[:step]
        term = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(max(variance[best], 0) + noise)
        weighted, own = weight * term, term[:choices]
        overlap = covariance @ weighted - (earlier @ weighted) @ earlier[:, :choices]
        spread += own * (own * (term @ weighted) - 2 * overlap)
        variance -= own * own
        terms[step] = term
    return np.array(chosen[given:], np.int64)


def _sample(weight: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `count` distinct positions, drawn by weight, and new weights that keep sums over them unbiased.

    This is priority sampling.
    """
    priority = weight / (1 - rng.random(len(weight)))
    order = np.argsort(-priority, kind="stable")[: np.count_nonzero(weight)]
    threshold = priority[order[count]] if count < len(order) else 0
    return order[:count], np.maximum(weight[order[:count]], threshold)


def _turns(groups: np.ndarray) -> np.ndarray:
    """Return an order that takes the first of each group, then the second of each, and so on."""
    order = np.argsort(groups, kind="stable")
    turn = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return order[np.argsort(turn, kind="stable")]
