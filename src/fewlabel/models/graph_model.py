"""The default method's belief about a pool, given some answers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.models.graph import Graph
from fewlabel.models.graph_metric import learn_metric, plain_metric
from fewlabel.models.graph_parts import Parts
from fewlabel.models.graph_prior import Trends
from fewlabel.models.graph_regression import Regression, Sites, evenly
from fewlabel.models.graph_vote import ballots, signal_weights, signals, softmax

GUESSES = 1000  # The nodes whose guessed labels teach the metric.
FIRST_ANSWERS = 600  # The most answers behind those guesses.
MOST_ANSWERS = 3000  # The most answers in the regression. The others only vote.
VOTE_ANSWERS = 200  # The most answers that weigh the votes.
BLOCK = 8192


def gap(scores: np.ndarray) -> np.ndarray:
    """Return each row's best score less its second."""
    top = np.sort(scores, axis=1)
    return top[:, -1] - top[:, -2]


class GraphModel:
    """Kernel regression on the graph, a second one in a learned metric, then a vote among neighbors.

    Parameters
    ----------
    answered : array or CSR matrix
        The features of the answered `rows`, whose classes are `codes`.
    prior : ndarray of shape (rows of the pool, classes), optional
    """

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
        self.informed = len(np.unique(codes)) > 1  #: Whether the answers show a boundary.
        width = max(n_classes, 2)  # A lone class is set against one that is yet to be met.
        self._trends = Trends(graph, prior, width)
        self._links = graph.links[rows]
        self.nodes = Sites(graph.points, graph.shares)
        self._sites = Sites(graph.space.transform(answered), self._links @ graph.shares)
        answers = (codes[:, None] == np.arange(width)).astype(np.float32)
        self._regress(answers - 1 / width, parts)

        self._node_scores = self.regression.scores(self.nodes)
        self._node_trend = np.tensordot(self.regression.trust, self._trends.at_nodes, 1)
        #: (nodes, classes) What the regression says.
        self.scores = self._node_scores + self._node_trend
        self._ballots = ballots(self.scores)
        surplus = self._position < 0
        self._ballots[graph.node_of[rows[surplus]]] = answers[surplus]
        self._votes = graph.walk @ self._ballots
        few = evenly(len(rows), VOTE_ANSWERS)
        few = few[np.bincount(codes, minlength=width)[codes[few]] > 1] if prior is None else few
        few = few[: len(few) * self.informed]
        self.weights = signal_weights(self._held_out(few), codes[few], np.array([True, parts.vote]))
        self._doubt = self._doubts(codes)

    def _regress(self, targets: np.ndarray, parts: Parts) -> None:
        graph, size, trends = self.graph, len(targets), self._trends.at_rows(self.rows)

        def fit(metric: np.ndarray, answers: np.ndarray) -> Regression:
            return Regression(graph.kernels, metric, self._sites[answers], targets[answers], trends[:, answers])

        sample = np.random.default_rng(0).permutation(len(graph.nodes))[:GUESSES]
        metric, used = plain_metric(graph.points[sample]), np.arange(size)
        learn = parts.metric and self.informed
        if learn or size > MOST_ANSWERS:
            few = evenly(size, FIRST_ANSWERS)
            first = fit(metric, few)
            if learn:
                scores = first.scores(self.nodes[sample]) + np.tensordot(
                    first.trust, self._trends.at_nodes[:, sample], 1
                )
                metric = learn_metric(graph.points[sample], softmax(12 * scores))
            if size > MOST_ANSWERS:  # Keep those near a boundary. Choosing by the answers themselves would bias it.
                ease = gap(first.scores(self._sites))
                ease[few] = ease[np.unique(targets.argmax(axis=1), return_index=True)[1]] = -1
                used = np.sort(np.argsort(ease, kind="stable")[:MOST_ANSWERS])
        self.regression = fit(metric, used)
        self._position = np.full(size, -1)  # Of each answer in the regression.
        self._position[used] = np.arange(len(used))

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
        usual = 1 / (len(codes) + 2) if self.informed else 0.5
        return np.where(visits[islands] > 0, usual, np.clip(novel, usual, 0.98)).astype(np.float32)

    def node_chances(self) -> np.ndarray:
        """Return (nodes, at least 2) class probabilities."""
        return self._chances(signals(self.scores, self._votes), self._doubt)

    def chances(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, classes) probabilities for rows of the pool."""

        def block(rows: np.ndarray) -> np.ndarray:
            links = self.graph.links[rows]
            scores = links @ self._node_scores + np.tensordot(self.regression.trust, self._trends.at_rows(rows), 1)
            return self._chances(signals(scores, links @ self._votes), links @ self._doubt)

        return _in_blocks(block, rows)[:, : self.n_classes]

    def predict(self, X: Any) -> np.ndarray:
        """Return (rows, classes) probabilities for any rows."""

        def block(X: Any) -> np.ndarray:
            sites, links = self._place(X)
            scores = self.regression.scores(sites) + links @ self._node_trend
            return self._chances(signals(scores, links @ (self._ballots + self._votes) / 2), links @ self._doubt)

        return _in_blocks(block, X)[:, : self.n_classes]

    def band(self, X: Any) -> np.ndarray:
        """Return the posterior standard deviation of any rows' scores."""

        def block(X: Any) -> np.ndarray:
            return self.regression.covariance(self._place(X)[0], X.shape[0]).diagonal()

        return np.sqrt(self.regression.scale * _in_blocks(block, X, 256).clip(min=0))

    def held_out(self, answers: np.ndarray) -> np.ndarray:
        """Return class probabilities for some answers, each as if it were unknown."""

        def block(answers: np.ndarray) -> np.ndarray:
            return self._chances(self._held_out(answers), self._links[answers] @ self._doubt)

        return _in_blocks(block, answers, VOTE_ANSWERS)[:, : self.n_classes]

    def _held_out(self, answers: np.ndarray) -> np.ndarray:
        """Return the answered rows' signals, with each answer's pull taken out of its own scores and its voters'."""
        sites, trends = self._sites[answers], self._trends.at_rows(self.rows[answers])
        scores = self.regression.scores(sites) + np.tensordot(self.regression.trust, trends, 1)
        votes = self._links[answers] @ self._votes
        inside = np.flatnonzero(self._position[answers] >= 0)
        if len(inside):
            positions, each = self._position[answers[inside]], np.arange(len(inside))
            scores[inside] -= self.regression.pull(positions, sites[inside], each)
            voters = self.graph.walk[self.graph.node_of[self.rows[answers[inside]]]]
            pull = self.regression.pull(positions, self.nodes[voters.indices], each.repeat(np.diff(voters.indptr)))
            cast = ballots(self.scores[voters.indices] - pull) * voters.data[:, None]
            votes[inside] = np.add.reduceat(cast, voters.indptr[:-1])
        return signals(scores, votes)

    def _place(self, X: Any) -> tuple[Sites, sparse.csr_array]:
        points = self.graph.space.transform(X)
        links = self.graph.neighbors.links(points)
        return Sites(points, links @ self.graph.shares), links

    def _chances(self, signals: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        chances = softmax(np.tensordot(self.weights, signals, 1))
        return chances + doubt[:, None] * (1 / chances.shape[1] - chances)


def _in_blocks(function: Callable[[Any], np.ndarray], rows: Any, size: int = BLOCK) -> np.ndarray:
    return np.concatenate([function(rows[start : start + size]) for start in range(0, rows.shape[0] or 1, size)])
