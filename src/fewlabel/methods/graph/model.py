"""The graph method's model: from some answers to class probabilities for any row."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from fewlabel.features.wording import Wording
from fewlabel.methods.base import Evidence
from fewlabel.methods.graph.gaussians import fit_gaussians
from fewlabel.methods.graph.metric import euclidean_metric, learn_metric
from fewlabel.methods.graph.numerics import evenly_spaced, margin, softmax
from fewlabel.methods.graph.opinions import Opinions
from fewlabel.methods.graph.pool_graph import Graph
from fewlabel.methods.graph.prior import prior_means
from fewlabel.methods.graph.regression import Regression, Sites
from fewlabel.methods.graph.rule import BLOCK_ROWS, GraphRule, Placing
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.threads import one_thread
from fewlabel.methods.graph.vote import Weighing, ballots, fit_signal_weights, signals
from fewlabel.models.blocks import in_blocks

_BAND_BLOCK_ROWS = 256  # A block's whole covariance is computed for its diagonal.
_FEW_NODES = 10_000  # Up to this many, scoring all nodes once is cheaper than scoring samples.
_MAX_DOUBT = 0.98


class GraphModel:
    """Kernel regression on the graph and the views, again in a learned metric, then a vote and second opinions.

    Picking needs only a sample of the nodes, so whatever takes all of them is computed when it is first read. A model
    is therefore fitted only once.

    Attributes
    ----------
    rows_ : ndarray
        The answered rows.
    n_classes_, n_answered_classes_ : int
        All classes, and those with an answer.
    regression_ : Regression
    doubt_ : ndarray of shape (nodes,)
        For each node, the chance that the answers say nothing about it.
    """

    def __init__(self, graph: Graph, settings: GraphSettings) -> None:
        self.graph, self.settings = graph, settings

    @one_thread()
    def fit(self, X: Any, terms: sparse.csr_array, evidence: Evidence) -> Self:
        """Learn from the evidence, given the features and the terms of its answered rows."""
        graph, settings, n_classes = self.graph, self.settings, evidence.n_classes
        rows, codes = evidence.rows.astype(np.int64), evidence.codes.astype(np.int64)
        self.rows_, self._codes = rows, codes
        self.n_classes_, self.n_answered_classes_ = n_classes, len(np.unique(codes))
        width = max(n_classes, 2)  # A lone class is set against one that is yet to be met.
        self._one_hot = (codes[:, None] == np.arange(width)).astype(np.float32)
        self._means = prior_means(graph, evidence.prior, evidence.guesses, width, settings)
        self._links = graph.links[rows]
        self._answered = Sites(
            graph.points_of(X, terms), self._links @ graph.anchor_weights, graph.views.content(X, terms)
        )

        shuffled_nodes = np.random.default_rng(0).permutation(len(graph.nodes))
        self.regression_, used = self._fit_regression(shuffled_nodes[: settings.metric_nodes])
        self._position = np.full(len(rows), -1)  # Of each answer in the regression; -1 where it only votes.
        self._position[used] = np.arange(len(used))
        self._node_means = self.prior_mean(graph.nodes)
        self._gaussians = None
        if settings.use_gaussians and self.n_answered_classes_ > 1:
            sample = shuffled_nodes[: settings.gaussian_nodes]
            pseudo_labels = softmax(settings.pseudo_label_sharpness * self.node_scores(sample))
            weight = settings.gaussian_weight * self.regression_.plain_mix_.sum()
            self._gaussians = fit_gaussians(graph.points[sample], pseudo_labels, weight, settings)
        self.doubt_ = _doubt(graph.islands, graph.node_of[rows], codes)
        return self

    @cached_property
    def nodes(self) -> Sites:
        """All nodes, as the kernels see them."""
        return Sites(self.graph.points, self.graph.anchor_weights, self.graph.content)

    def node_scores(self, nodes: np.ndarray) -> np.ndarray:
        """Return (nodes, at least 2) scores, before the vote."""
        few = len(self.nodes) <= _FEW_NODES
        scores = self._regression_scores[nodes] if few else self.regression_.scores(self.nodes[nodes])
        return self._add_gaussians(scores, self.graph.points[nodes]) + self._node_means[nodes]

    @one_thread()
    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, classes) probabilities for rows of the pool."""

        def block(rows: np.ndarray) -> np.ndarray:
            return self._at_rows(rows, self._means.at_rows(rows))

        return in_blocks(block, rows, BLOCK_ROWS)[:, : self.n_classes_]

    def with_other_priors(self, rows: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        """Return, for each source of the prior, the `probabilities` of `rows` had it said what it says of `others`."""
        own, swapped = self._means.at_rows(rows), self._means.at_rows(others)

        def with_other(name: str) -> np.ndarray:
            return self._at_rows(rows, np.where(np.equal(self._means.names, name)[:, None, None], swapped, own))

        return {name: with_other(name) for name in self._means.names}

    @one_thread()
    def rule(self, wording: Wording) -> GraphRule:
        """Return the part of the model that labels new rows, whose text `wording` turns into terms."""
        return GraphRule(
            wording,
            self._placing,
            self.regression_,
            self._gaussians,
            self._opinions,
            self._node_means,
            (self._ballots + self._votes) / 2,
            self._weighing,
            self.n_classes_,
        )

    def prior_mean(self, rows: np.ndarray) -> np.ndarray:
        """Return the (rows, at least 2) part of the scores that the prior gives to rows of the pool."""
        return self.regression_.mean(self._means.at_rows(rows))

    def band(self, X: Any) -> np.ndarray:
        """Return the posterior standard deviation of the scores, for the features of any rows without text."""

        def block(X: Any) -> np.ndarray:
            sites = self._placing.locate(X, sparse.csr_array((X.shape[0], 0), dtype=np.float32))[0]
            return self.regression_.covariance(sites, len(sites)).diagonal()

        return np.sqrt(self.regression_.scale_ * in_blocks(block, X, _BAND_BLOCK_ROWS).clip(min=0))

    @one_thread()
    def held_out(self) -> np.ndarray:
        """Return (answers, classes) probabilities for the answered rows, each as if its own answer were unknown."""

        def block(answers: np.ndarray) -> np.ndarray:
            return self._weighing.probabilities(self._held_out_signals(answers), self._links[answers])

        return in_blocks(block, np.arange(len(self.rows_)), self.settings.max_vote_answers)[:, : self.n_classes_]

    def _at_rows(self, rows: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return probabilities for rows of the pool that have these prior means."""
        links, mean = self.graph.links[rows], self.regression_.mean(means)
        opinions = self._opinions.with_prior(np.stack([links @ one for one in self._node_opinions]), mean)
        return self._weighing.probabilities(
            signals(links @ self._all_scores + mean, links @ self._votes, opinions, self.settings), links
        )

    @cached_property
    def _opinion_answers(self) -> np.ndarray:
        return evenly_spaced(len(self.rows_), self.settings.max_opinion_answers)

    @cached_property
    def _opinions(self) -> Opinions:
        answers = self._opinion_answers
        offsets = self.settings.logistic_prior_gain * self.prior_mean(self.rows_[answers])
        opinions = Opinions(self.graph.views, self.settings)
        return opinions.fit(
            self._answered.content[answers], self._one_hot[answers], self.regression_.view_mix_, offsets
        )

    @cached_property
    def _node_opinions(self) -> np.ndarray:
        return self._opinions.log_odds(self.graph.content)

    def _fit_regression(self, nodes: np.ndarray) -> tuple[Regression, np.ndarray]:
        """Return the final regression, and the answers that are in it. The metrics are measured on these `nodes`."""
        settings, points, n_answers = self.settings, self.graph.points[nodes], len(self.rows_)
        targets, means = self._one_hot - 1 / self._one_hot.shape[1], self._means.at_rows(self.rows_)

        def fit(answers: np.ndarray, metrics: list[np.ndarray]) -> Regression:
            regression = Regression(self.graph.kernels, metrics, self.graph.views, settings)
            return regression.fit(
                self._answered[answers], targets[answers], means[:, answers], self._means.initial_trust
            )

        metrics, used = [euclidean_metric(points, settings)], np.arange(n_answers)
        learn, too_many = settings.learn_metric and self.n_answered_classes_ > 1, n_answers > settings.max_answers
        if learn or too_many:
            sample = evenly_spaced(n_answers, settings.metric_answers)
            first = fit(sample, metrics)
            if learn:
                scores = first.scores(self.nodes[nodes]) + first.mean(self._means.at_rows(self.graph.nodes[nodes]))
                # A class that swallows the pool would leave the metric no boundary to learn from.
                pseudo_labels = softmax(settings.pseudo_label_sharpness * (scores - scores.mean(axis=0) / 2))
                metrics = [*metrics, learn_metric(points, pseudo_labels, settings)]
            if too_many:  # Keep those near a boundary. Choosing by the answers themselves would bias the regression.
                margins = margin(first.scores(self._answered))
                margins[sample] = margins[np.unique(self._codes, return_index=True)[1]] = -1
                used = np.sort(np.argsort(margins, kind="stable")[: settings.max_answers])
        return fit(used, metrics), used

    def _add_gaussians(self, scores: np.ndarray, points: np.ndarray) -> np.ndarray:
        return scores if self._gaussians is None else scores + self._gaussians.scores(points)

    def _scores(self, sites: Sites) -> np.ndarray:
        """Return the scores without the prior's part."""
        return self._add_gaussians(self.regression_.scores(sites), sites.points)

    @cached_property
    def _regression_scores(self) -> np.ndarray:
        return self.regression_.scores(self.nodes)

    @cached_property
    def _all_scores(self) -> np.ndarray:
        """Every node's scores, without the prior's part."""
        return self._add_gaussians(self._regression_scores, self.graph.points)

    @cached_property
    def _ballots(self) -> np.ndarray:
        return self._cast_unused_answers(ballots(self._all_scores + self._node_means, self.settings))

    @cached_property
    def _votes(self) -> np.ndarray:
        """Every node's votes, once the neighbors have swayed each other as far as the graph has earned trust.

        This moves boundaries onto the graph's narrow places, which the anchors are too coarse to see.
        """
        scores, sway = self._all_scores + self._node_means, self.regression_.graph_mix_.sum()
        votes = self.graph.walk @ self._ballots
        for _ in range(self.settings.vote_rounds):
            votes = self.graph.walk @ self._cast_unused_answers(ballots(scores, self.settings, votes, sway))
        return votes

    def _cast_unused_answers(self, node_ballots: np.ndarray) -> np.ndarray:
        """Make each answer that is not in the regression its node's ballot, in place."""
        unused = self._position < 0
        node_ballots[self.graph.node_of[self.rows_[unused]]] = self._one_hot[unused]
        return node_ballots

    @cached_property
    def _surroundings(self) -> np.ndarray:
        """Every node's mean vote within a few steps."""
        votes = total = self.graph.walk @ self._ballots
        for _ in range(self.settings.surroundings_steps - 1):
            votes = self.graph.walk @ votes
            total = total + votes
        return total / self.settings.surroundings_steps

    @cached_property
    def _signal_weights(self) -> np.ndarray:
        sample = evenly_spaced(len(self.rows_), self.settings.max_vote_answers if self.n_answered_classes_ > 1 else 0)
        heed = self._opinions.active_ * self.graph.views.heed(len(self.rows_), self.settings)
        weights = fit_signal_weights(self._held_out_signals(sample), self._codes[sample], heed, self.settings)
        # The first answers flatter the model: they are typical rows, and the metric was learned from them.
        return weights * ((len(self.rows_) + 10) / (len(self.rows_) + 20 + self.n_answered_classes_))

    def _held_out_signals(self, answers: np.ndarray) -> np.ndarray:
        """Return some answered rows' signals, with each answer taken out of its own scores and its neighbors'."""
        sites = self._answered[answers]
        mean = self.prior_mean(self.rows_[answers])
        scores = self._scores(sites) + mean
        opinions = self._opinions.with_prior(self._opinions.log_odds(sites.content), mean)
        _, seen, position = np.intersect1d(answers, self._opinion_answers, return_indices=True)
        opinions[:, seen] = self._opinions.held_out_[:, position]
        votes = self._links[answers] @ self._votes
        used = np.flatnonzero(self._position[answers] >= 0)
        if len(used):
            scores[used] -= self.regression_.influence(self._position[answers[used]], sites[used], np.arange(len(used)))
            votes[used] = self._held_out_votes(answers[used])
        return signals(scores, votes, opinions, self.settings)

    def _held_out_votes(self, answers: np.ndarray) -> np.ndarray:
        """Return the votes for some answers that are in the regression, from neighbors that have not heard them."""
        edges = self.graph.walk[self.graph.node_of[self.rows_[answers]]]
        voters, which = edges.indices, np.arange(len(answers)).repeat(np.diff(edges.indptr))
        influence = self.regression_.influence(self._position[answers], self.nodes[voters], which)
        cast = ballots(self._all_scores[voters] + self._node_means[voters] - influence, self.settings)
        return np.add.reduceat(cast * edges.data[:, None], edges.indptr[:-1])

    @cached_property
    def _placing(self) -> Placing:
        graph = self.graph
        return Placing(graph.blend, graph.coordinates, graph.neighbors, graph.anchor_weights, graph.views)

    @cached_property
    def _weighing(self) -> Weighing:
        surroundings = self._surroundings if self.settings.use_vote else None
        weight = self.settings.surroundings_weight * self.regression_.graph_mix_.sum()
        return Weighing(self._signal_weights, surroundings, weight, self.doubt_)


def _doubt(islands: np.ndarray, answered_nodes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return for each node the chance that the answers say nothing about it.

    An island without an answer may be a class of its own. The answers that were alone on their islands show how
    often that is so (Good and Turing's estimate).
    """
    visited = islands[answered_nodes]
    visits = np.bincount(visited, minlength=islands.max() + 1)
    alone = visits[visited] == 1
    new_class_rate = (np.sum(np.bincount(codes)[codes[alone]] == 1) + 1) / (alone.sum() + 1)
    usual = 1 / (len(codes) + 2) if len(np.unique(codes)) > 1 else 0.5
    return np.where(visits[islands] > 0, usual, np.clip(new_class_rate, usual, _MAX_DOUBT)).astype(np.float32)
