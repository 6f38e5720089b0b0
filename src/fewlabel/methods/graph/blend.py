"""The features that a graph is built on, once answers have shown which views matter."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fewlabel.methods.base import Pool
from fewlabel.methods.graph.coordinates import singular_vectors
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.views import Views

_SAMPLE_ROWS = 5000
_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class Blend:
    """A factor for each feature, and the wording's leading components beside them. An empty blend changes nothing."""

    factors: np.ndarray  #: (features,)
    components: np.ndarray  #: (terms, components)

    @classmethod
    def of(
        cls, pool: Pool, views: Views, weights: np.ndarray | None, rng: np.random.Generator, settings: GraphSettings
    ) -> Self:
        """Return the blend in which each view has its weight's share of the variance."""
        components = np.zeros((0, 0), np.float32)
        if weights is None:
            return cls(np.zeros(0, np.float32), components)
        count = len(views.variances)
        factors = np.sqrt(weights[:count] / np.where(views.variances > 0, views.variances, np.inf))
        if len(views.view_of_term) and weights[count:].any():
            roots = np.sqrt(weights[views.view_of_term])
            terms = pool.terms(rng.permutation(pool.X.shape[0])[:_SAMPLE_ROWS])
            components = roots[:, None] * singular_vectors(
                sparse.csr_array(terms * roots), settings.n_wording_components, rng
            )
            variance = (terms @ components).var(axis=0).sum()
            components *= np.sqrt(settings.wording_in_graph * weights[count:].sum() / max(variance, 1e-6))
        return cls(factors[views.view_of_value[: pool.X.shape[1]]].astype(np.float32), components.astype(np.float32))

    def apply(self, X: Any, terms: sparse.csr_array) -> Any:
        """Return the blended features of some rows."""
        if not len(self.factors):
            return X
        return np.hstack([X * self.factors, terms @ self.components]) if self.components.size else X * self.factors

    def at_rows(self, pool: Pool, rows: np.ndarray) -> Any:
        """Return the blended features of some rows of a pool."""
        if not self.components.size:
            return self.apply(pool.X[rows], None)
        blocks = np.array_split(rows, 1 + len(rows) // _BLOCK_ROWS)
        return np.vstack([self.apply(pool.X[block], pool.terms(block)) for block in blocks])
