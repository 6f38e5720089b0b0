"""The graph model and its picking, as a method for the loop."""

from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.graph.model import BLOCK_ROWS, GraphModel
from fewlabel.methods.graph.picking import pick_rows
from fewlabel.methods.graph.pool_graph import Graph, build_graph
from fewlabel.methods.graph.settings import GraphSettings


class GraphMethod(Method):
    """Kernel regression over the pool's neighbor graph."""

    def __init__(self, pool: Pool, settings: GraphSettings | None = None) -> None:
        super().__init__(pool)
        self.settings = settings or GraphSettings()

    @cached_property
    def graph(self) -> Graph:
        """Built at the first fit, and kept."""
        return build_graph(self.pool.X, self.pool.seed, self.settings, self.pool.cache_dir)

    def fit(self, evidence: Evidence) -> Fit:
        settings, rows, codes = self.settings, evidence.rows.astype(np.int64), evidence.codes.astype(np.int64)
        model = GraphModel(self.graph, settings).fit(
            self.pool.X[rows], rows, codes, evidence.n_classes, evidence.prior, evidence.guesses
        )
        return GraphFit(model, settings.margin_scale if evidence.max_error is None else settings.margin_scale_for_audit)


class GraphFit(Fit):
    """A fitted model, as the loop sees it. Picking needs only the nodes, so the rows' guesses wait until read."""

    def __init__(self, model: GraphModel, margin_scale: float) -> None:
        self.model, self._margin_scale = model, margin_scale

    @cached_property
    def _guess_and_confidence(self) -> tuple[np.ndarray, np.ndarray]:
        n_rows = self.model.graph.links.shape[0]
        guess, confidence = np.zeros(n_rows, np.int64), np.zeros(n_rows)
        for start in range(0, n_rows if self.model.n_classes_ else 0, BLOCK_ROWS):
            rows = np.arange(start, min(start + BLOCK_ROWS, n_rows))
            probabilities = self.model.probabilities(rows)
            guess[rows] = probabilities.argmax(axis=1)
            confidence[rows] = probabilities[rows - start, guess[rows]]
        return guess, confidence

    @property
    def guess(self) -> np.ndarray:  # type: ignore[override]
        return self._guess_and_confidence[0]

    @property
    def confidence(self) -> np.ndarray:  # type: ignore[override]
        return self._guess_and_confidence[1]

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return pick_rows(self.model, count, candidates, pending, self._margin_scale, rng)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.model.probabilities(rows)

    def held_out(self) -> np.ndarray:
        return self.model.held_out()

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(X)

    def with_other_priors(self, rows: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        return self.model.with_other_priors(rows, others)

    def predict_rows(self, X: Any, texts: np.ndarray, prior_rows: np.ndarray | None = None) -> np.ndarray:
        return self.model.predict(X, prior_rows)
