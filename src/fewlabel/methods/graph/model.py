"""The default method's belief about a pool, given some answers."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.methods.graph.gaussians import fit_gaussians
from fewlabel.methods.graph.metric import learn_metric, plain_metric
from fewlabel.methods.graph.pool_graph import Graph
from fewlabel.methods.graph.prior import Trends
from fewlabel.methods.graph.regression import Regression, Sites, evenly
from fewlabel.methods.graph.settings import Parts
from fewlabel.methods.graph.threads import one_thread
from fewlabel.methods.graph.vote import ballots, signal_weights, signals, softmax

GUESSES = 1000  # The nodes whose guessed labels teach the metric.
FIRST_ANSWERS = 600  # The most answers behind those guesses.
GAUSSIAN_NODES = 4000
GAUSSIAN_WEIGHT = 0.24  # Times the plain kernels' share of the mix.
MOST_ANSWERS = 3000  # The most answers in the regression. The others only vote.
VOTE_ANSWERS = 200  # The most answers that weigh the votes.
VOTE_ROUNDS = 8
SURROUNDINGS_STEPS = 5
SURROUNDINGS_WEIGHT = 0.15  # Times the graph kernels' share of the mix.
FEW_NODES = 10_000  # Up to this many, scoring all nodes once is cheaper than scoring samples.
BLOCK = 8192


def gap(scores: np.ndarray) -> np.ndarray:
    """Return each row's best score less its second."""
    top = np.sort(scores, axis=1)
    return top[:, -1] - top[:, -2]


def guesses(scores: np.ndarray) -> np.ndarray:
    """Return nearly hard labels, for the parts that learn from the model's own guesses."""
    return softmax(12 * scores)


class GraphModel:
    """Kernel regression on the graph, a second one in a learned metric, then a vote among neighbors.

    Parameters
    ----------
    answered : array or CSR matrix
        The features of the answered `rows`, whose classes are `codes`.
    prior : ndarray of shape (rows of the pool, classes), optional
    """

    @one_thread()
    def __init__(
        self,
        graph: Graph,
        answered: Any,
        rows: np.ndarray,
        codes: np.ndarray,
        n_classes: int,
        parts: Parts,
        prior: np.ndarray | None = None,
    ) -> None:
        self.graph, self.rows, self.n_classes = graph, rows, n_classes
        self._codes, self._parts = codes, parts
        self.classes_met = len(np.unique(codes))
        width = max(n_classes, 2)  # A lone class is set against one that is yet to be met.
        self._trends = Trends(graph, prior, width)
        self._links = graph.links[rows]
        self.nodes = Sites(graph.points, graph.shares)
        self._sites = Sites(graph.space.transform(answered), self._links @ graph.shares)
        self._answers = (codes[:, None] == np.arange(width)).astype(np.float32)

        sample = np.random.default_rng(0).permutation(len(graph.nodes))
        self.regression, used = self._regress(self._answers - 1 / width, sample[:GUESSES])
        self._position = np.full(len(rows), -1)  # Of each answer in the regression.
        self._position[used] = np.arange(len(used))
        self._node_trend = np.tensordot(self.regression.trust, self._trends.at_nodes, 1)
        self._gaussians = None
        if parts.gaussians and self.classes_met > 1:
            sample = sample[:GAUSSIAN_NODES]
            self._gaussians = fit_gaussians(graph.points[sample], guesses(self.node_scores(sample)))
        #: For each node, the chance that the answers say nothing about it.
        self.doubt = self._doubts(codes)

    def _regress(self, targets: np.ndarray, sample: np.ndarray) -> tuple[Regression, np.ndarray]:
        """Return the final regression, and the answers that are in it."""
        graph, size, trends = self.graph, len(targets), self._trends.at_rows(self.rows)
        metrics, used = [plain_metric(graph.points[sample])], np.arange(size)

        def fit(answers: np.ndarray) -> Regression:
            return Regression(graph.kernels, list(metrics), self._sites[answers], targets[answers], trends[:, answers])

        learn = self._parts.metric and self.classes_met > 1
        if learn or size > MOST_ANSWERS:
            few = evenly(size, FIRST_ANSWERS)
            first = fit(few)
            if learn:
                trend = np.tensordot(first.trust, self._trends.at_nodes[:, sample], 1)
                scores = first.scores(self.nodes[sample]) + trend
                # A class that swallows the pool would leave the metric no boundary to learn from.
                metrics.append(learn_metric(graph.points[sample], guesses(scores - scores.mean(axis=0) / 2)))
            if size > MOST_ANSWERS:  # Keep those near a boundary. Choosing by the answers themselves would bias it.
                ease = gap(first.scores(self._sites))
                ease[few] = ease[np.unique(self._codes, return_index=True)[1]] = -1
                used = np.sort(np.argsort(ease, kind="stable")[:MOST_ANSWERS])
        return fit(used), used

    def _with_gaussians(self, scores: np.ndarray, points: np.ndarray) -> np.ndarray:
        if self._gaussians is None:
            return scores
        chances = softmax(points @ self._gaussians[0] + self._gaussians[1])
        return scores + GAUSSIAN_WEIGHT * self.regression.plain_mix.sum() * (chances - 1 / chances.shape[1])

    def _scores(self, sites: Sites) -> np.ndarray:
        """Return the scores without the prior's part."""
        return self._with_gaussians(self.regression.scores(sites), sites.points)

    def node_scores(self, nodes: np.ndarray) -> np.ndarray:
        """Return (nodes, at least 2) scores, before the vote."""
        scores = self._regressed[nodes] if len(self.nodes) <= FEW_NODES else self.regression.scores(self.nodes[nodes])
        return self._with_gaussians(scores, self.graph.points[nodes]) + self._node_trend[nodes]

    # Picking needs only a sample of the nodes, so whatever takes all of them waits until it is read.

    @cached_property
    def _regressed(self) -> np.ndarray:
        return self.regression.scores(self.nodes)

    @cached_property
    def _all_scores(self) -> np.ndarray:
        return self._with_gaussians(self._regressed, self.graph.points)

    @cached_property
    def _ballots(self) -> np.ndarray:
        return self._with_surplus(ballots(self._all_scores + self._node_trend))

    @cached_property
    def _votes(self) -> np.ndarray:
        """The neighbors' votes, once they have swayed each other as far as the graph has earned trust.

        This moves boundaries onto the graph's narrow places, which the anchors are too coarse to see.
        """
        scores, sway = self._all_scores + self._node_trend, self.regression.graph_mix.sum()
        votes = self.graph.walk @ self._ballots
        for _ in range(VOTE_ROUNDS):
            votes = self.graph.walk @ self._with_surplus(ballots(scores, votes, sway))
        return votes

    def _with_surplus(self, cast: np.ndarray) -> np.ndarray:
        surplus = self._position < 0
        cast[self.graph.node_of[self.rows[surplus]]] = self._answers[surplus]
        return cast

    @cached_property
    def _surroundings(self) -> np.ndarray:
        """The mean vote within a few steps. A row is safe only if no other class is anywhere near."""
        votes = total = self.graph.walk @ self._ballots
        for _ in range(SURROUNDINGS_STEPS - 1):
            votes = self.graph.walk @ votes
            total = total + votes
        return total / SURROUNDINGS_STEPS

    @cached_property
    def _weights(self) -> np.ndarray:
        few = evenly(len(self.rows), VOTE_ANSWERS if self.classes_met > 1 else 0)
        weights = signal_weights(self._held_out(few), self._codes[few], np.array([True, self._parts.vote]))
        # The first answers flatter the model: they are typical rows, and the metric was learned from them.
        size = len(self.rows) + 10
        return weights * (size / (size + 10 + self.classes_met))

    def _doubts(self, codes: np.ndarray) -> np.ndarray:
        """Return for each node the chance that the answers say nothing about it.

        An island without an answer may be a class of its own. The answers that were alone on their islands show how
        often that is so (Good and Turing's estimate).
        """
        islands = self.graph.islands
        visited = islands[self.graph.node_of[self.rows]]
        visits = np.bincount(visited, minlength=islands.max() + 1)
        alone = visits[visited] == 1
        novel = (np.sum(np.bincount(codes)[codes[alone]] == 1) + 1) / (alone.sum() + 1)
        usual = 1 / (len(codes) + 2) if self.classes_met > 1 else 0.5
        return np.where(visits[islands] > 0, usual, np.clip(novel, usual, 0.98)).astype(np.float32)

    @one_thread()
    def chances(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, classes) probabilities for rows of the pool."""

        def block(rows: np.ndarray) -> np.ndarray:
            links = self.graph.links[rows]
            scores = links @ self._all_scores + np.tensordot(self.regression.trust, self._trends.at_rows(rows), 1)
            return self._chances(signals(scores, links @ self._votes), links)

        return _in_blocks(block, rows)[:, : self.n_classes]

    def predict(self, X: Any) -> np.ndarray:
        """Return (rows, classes) probabilities for any rows."""

        def block(X: Any) -> np.ndarray:
            sites, links = self._place(X)
            scores = self._scores(sites) + links @ self._node_trend
            return self._chances(signals(scores, links @ (self._ballots + self._votes) / 2), links)

        return _in_blocks(block, X)[:, : self.n_classes]

    def band(self, X: Any) -> np.ndarray:
        """Return the posterior standard deviation of any rows' scores."""

        def block(X: Any) -> np.ndarray:
            return self.regression.covariance(self._place(X)[0], X.shape[0]).diagonal()

        return np.sqrt(self.regression.scale * _in_blocks(block, X, 256).clip(min=0))

    @one_thread()
    def held_out(self, answers: np.ndarray) -> np.ndarray:
        """Return class probabilities for some answers, each as if it were unknown."""

        def block(answers: np.ndarray) -> np.ndarray:
            return self._chances(self._held_out(answers), self._links[answers])

        return _in_blocks(block, answers, VOTE_ANSWERS)[:, : self.n_classes]

    def _held_out(self, answers: np.ndarray) -> np.ndarray:
        """Return the answered rows' signals, with each answer's pull taken out of its own scores and its voters'."""
        sites, trends = self._sites[answers], self._trends.at_rows(self.rows[answers])
        scores = self._scores(sites) + np.tensordot(self.regression.trust, trends, 1)
        votes = self._links[answers] @ self._votes
        inside = np.flatnonzero(self._position[answers] >= 0)
        if len(inside):
            positions, each = self._position[answers[inside]], np.arange(len(inside))
            scores[inside] -= self.regression.pull(positions, sites[inside], each)
            voters = self.graph.walk[self.graph.node_of[self.rows[answers[inside]]]]
            pull = self.regression.pull(positions, self.nodes[voters.indices], each.repeat(np.diff(voters.indptr)))
            cast = (
                ballots(self._all_scores[voters.indices] + self._node_trend[voters.indices] - pull)
                * voters.data[:, None]
            )
            votes[inside] = np.add.reduceat(cast, voters.indptr[:-1])
        return signals(scores, votes)

    def _place(self, X: Any) -> tuple[Sites, sparse.csr_array]:
        points = self.graph.space.transform(X)
        links = self.graph.neighbors.links(points)
        return Sites(points, links @ self.graph.shares), links

    def _chances(self, signals: np.ndarray, links: sparse.csr_array) -> np.ndarray:
        chances = softmax(np.tensordot(self._weights, signals, 1))
        if self._parts.vote:
            chances += SURROUNDINGS_WEIGHT * self.regression.graph_mix.sum() * (links @ self._surroundings - chances)
        return chances + (links @ self.doubt)[:, None] * (1 / chances.shape[1] - chances)


def _in_blocks(function: Callable[[Any], np.ndarray], rows: Any, size: int = BLOCK) -> np.ndarray:
    return np.concatenate([function(rows[start : start + size]) for start in range(0, rows.shape[0] or 1, size)])
