"""The graph model and its picking, as a method for the loop."""

from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.features.wording import Wording
from fewlabel.methods.base import Evidence, Fit, Method, Pool
from fewlabel.methods.graph.mix import likeliest_mix
from fewlabel.methods.graph.model import GraphModel
from fewlabel.methods.graph.picking import pick_rows
from fewlabel.methods.graph.pool_graph import Graph, build_graph
from fewlabel.methods.graph.rule import BLOCK_ROWS, GraphRule
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.threads import one_thread
from fewlabel.methods.graph.views import Views

_LARGE_POOL = 30_000


class GraphMethod(Method):
    """Kernel regression over the pool's neighbor graph."""

    def __init__(self, pool: Pool, settings: GraphSettings | None = None) -> None:
        super().__init__(pool)
        self.settings = settings or GraphSettings()
        self._kept: tuple[bytes, Graph] | None = None

    @cached_property
    def views(self) -> Views:
        """The pool's views."""
        return Views.of(self.pool, self.settings)

    def graph(self, evidence: Evidence) -> Graph:
        """Return the graph in which views have the weights that the first answers give them. The last one is kept."""
        count = max([0, *(count for count in self._rebuild_at if count <= len(evidence.rows))])
        rows, codes = evidence.rows[:count], np.unique(evidence.codes[:count], return_inverse=True)[1]
        with_wording = count >= self.settings.wording_answers_per_class * (codes.max(initial=0) + 1)
        reweighs = codes.any() and (with_wording or len(self.pool.views) > 1)
        key = rows.tobytes() + codes.tobytes() if reweighs else b""
        if self._kept is None or self._kept[0] != key:
            self._kept = None  # Frees its memory first.
            weights = self._view_weights(rows, codes) if key else None
            if weights is not None and not with_wording:
                weights[len(self.pool.views) :] = 0
            self._kept = key, build_graph(self.pool, self.views, self.settings, weights)
        return self._kept[1]

    @property
    def _rebuild_at(self) -> tuple[int, ...]:
        """Numbers and categories are weighted well enough by the learned metric. A large pool is built again once."""
        if len(self.views) < 2 or all(view.kind != "embedding" for view in self.pool.views):
            return ()
        return self.settings.rebuild_at[-1:] if self.pool.X.shape[0] > _LARGE_POOL else self.settings.rebuild_at

    @one_thread()
    def _view_weights(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        one_hot = np.eye(codes.max() + 1)[codes]
        content, targets = self.views.content(self.pool.X[rows], self.pool.terms(rows)), one_hot - one_hot.mean(axis=0)
        return likeliest_mix([], self.views, content, self.views.initial_weights, targets, self.settings)[0]

    def fit(self, evidence: Evidence) -> GraphFit:
        settings, rows = self.settings, evidence.rows.astype(np.int64)
        model = GraphModel(self.graph(evidence), settings).fit(self.pool.X[rows], self.pool.terms(rows), evidence)
        per_class = 0 if evidence.max_error is None else len(rows) / max(model.n_answered_classes_, 1)
        scales = settings.margin_scale, settings.margin_scale_for_audit
        margin_scale = float(np.interp(per_class, (0, settings.widening_answers), scales))
        return GraphFit(model, self.pool.wording, margin_scale)


class GraphFit(Fit):
    """A fitted model, as the loop sees it. Picking needs only the nodes, so the rows' guesses wait until read."""

    def __init__(self, model: GraphModel, wording: Wording, margin_scale: float) -> None:
        self.model, self._wording, self._margin_scale = model, wording, margin_scale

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
        return self.predict_rows(X, np.full((X.shape[0], len(self._wording.names)), "", dtype=object))

    def with_other_priors(self, rows: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        return self.model.with_other_priors(rows, others)

    def predict_rows(self, X: Any, texts: np.ndarray, prior_rows: np.ndarray | None = None) -> np.ndarray:
        return self._rule.predict_rows(X, texts, None if prior_rows is None else self.model.prior_mean(prior_rows))

    def storable_rule(self) -> GraphRule:
        return self._rule

    @cached_property
    def _rule(self) -> GraphRule:
        return self.model.rule(self._wording)
