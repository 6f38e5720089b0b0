"""How the graph method labels rows from outside the pool."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fewlabel.features.wording import Wording
from fewlabel.methods.graph.blend import Blend
from fewlabel.methods.graph.coordinates import Coordinates
from fewlabel.methods.graph.gaussians import Gaussians
from fewlabel.methods.graph.neighbors import Neighbors
from fewlabel.methods.graph.opinions import Opinions
from fewlabel.methods.graph.regression import Regression, Sites
from fewlabel.methods.graph.threads import one_thread
from fewlabel.methods.graph.views import Views
from fewlabel.methods.graph.vote import Weighing, signals
from fewlabel.models.blocks import in_blocks

BLOCK_ROWS = 8192


@dataclass(frozen=True)
class Placing:
    """The parts of a `Graph` that find a new row's place in it."""

    blend: Blend
    coordinates: Coordinates
    neighbors: Neighbors
    anchor_weights: sparse.csr_array  #: (nodes, anchors)
    views: Views

    def locate(self, X: Any, terms: sparse.csr_array) -> tuple[Sites, sparse.csr_array]:
        """Return new rows as sites, and their links to the nodes."""
        points = self.coordinates.transform(self.blend.apply(X, terms))
        links = self.neighbors.links(points)
        return Sites(points, links @ self.anchor_weights, self.views.content(X, terms)), links


@dataclass(frozen=True)
class GraphRule:
    """A new row gets scores and opinions of its own, and the votes and the prior of its nearest nodes."""

    wording: Wording
    placing: Placing
    regression: Regression
    gaussians: Gaussians | None
    opinions: Opinions
    node_means: np.ndarray  #: (nodes, at least 2) The prior's part of the nodes' scores.
    node_votes: np.ndarray  #: (nodes, at least 2)
    weighing: Weighing
    n_classes: int

    def predict_rows(self, X: Any, texts: np.ndarray, prior_means: np.ndarray | None = None) -> np.ndarray:
        """Return (rows, classes) probabilities. With `prior_means`, the rows have a prior of their own."""
        terms = self.wording.terms(texts)

        def block(rows: np.ndarray) -> np.ndarray:
            sites, links = self.placing.locate(X[rows], terms[rows])
            means = links @ self.node_means if prior_means is None else prior_means[rows]
            scores = self.regression.scores(sites)
            if self.gaussians is not None:
                scores = scores + self.gaussians.scores(sites.points)
            opinions = self.opinions.with_prior(self.opinions.log_odds(sites.content), means)
            all_signals = signals(scores + means, links @ self.node_votes, opinions, self.opinions.settings)
            return self.weighing.probabilities(all_signals, links)

        # BLAS's own threads would gain nothing here, and their number would change the rounding.
        with one_thread() as threads, ThreadPoolExecutor(threads) as pool:
            return in_blocks(block, np.arange(X.shape[0]), BLOCK_ROWS, pool)[:, : self.n_classes]
