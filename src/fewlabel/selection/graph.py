"""The default method: kernel regression over the pool's neighbor graph."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from fewlabel.selection.base import Evidence, Fit, Method

ANCHORS = 2000
NOISE = 0.05


def _distances(A: Any, B: Any) -> np.ndarray:
    product = A @ B.T
    product = product.toarray() if sparse.issparse(product) else product
    a, b = (np.asarray((M.multiply(M) if sparse.issparse(M) else M * M).sum(1)).ravel() for M in (A, B))
    return np.maximum(a[:, None] + b - 2 * product, 0)


class GraphMethod(Method):
    """Kernel regression on anchor rows, to which the other rows are attached."""

    @cached_property
    def anchors(self) -> Any:
        X = self.pool.X
        return X[np.random.default_rng(self.pool.seed).permutation(X.shape[0])[:ANCHORS]].astype(float)

    def attach(self, X: Any, k: int = 3, sharpness: float = 8) -> sparse.csr_array:
        m = self.anchors.shape[0]
        k = min(k, m)
        blocks = []
        for start in range(0, X.shape[0], 2000):
            d = _distances(X[start : start + 2000].astype(float), self.anchors)
            near = np.argpartition(d, k - 1)[:, :k]
            d = np.take_along_axis(d, near, 1)
            w = special.softmax(-sharpness * d / (d.max(1, keepdims=True) + 1e-300), 1)
            blocks.append(sparse.csr_array((w.ravel(), near.ravel(), np.arange(len(d) + 1) * k), (len(d), m)))
        return sparse.vstack(blocks, format="csr")

    @cached_property
    def links(self) -> sparse.csr_array:
        return self.attach(self.pool.X)

    @cached_property
    def kernel(self) -> np.ndarray:
        W = self.attach(self.anchors, 11, 4).toarray()
        np.fill_diagonal(W, 1e-9)
        W += W.T
        root = np.sqrt(W.sum(1))
        G = linalg.inv(1.05 * np.eye(len(W)) - W / root / root[:, None]).astype(np.float32)
        G /= np.linalg.norm(G, axis=1, keepdims=True)
        d = _distances(self.anchors, self.anchors)
        return 0.6 * (G @ G.T) + 0.4 * np.exp(-d / (np.median(d) + 1e-300))

    def fit(self, evidence: Evidence) -> Fit:
        return GraphFit(self, evidence)


class GraphFit(Fit):
    """The posterior of the kernel model."""

    def __init__(self, method: GraphMethod, evidence: Evidence) -> None:
        self.method, self.evidence = method, evidence
        links = method.links[evidence.rows[:3000]]
        self.cross = links @ method.kernel
        self.inverse = np.linalg.inv(links @ self.cross.T + NOISE * np.eye(links.shape[0]))
        self.weights = self.inverse @ np.eye(evidence.n_classes)[evidence.codes[:3000]]
        self.scores = self.cross.T @ self.weights
        chances = self.probabilities(np.arange(method.pool.X.shape[0]))
        self.guess = chances.argmax(1) if evidence.n_classes else np.zeros(len(chances), int)
        self.confidence = chances.max(1, initial=0) * (1 if evidence.n_classes > 1 else 0.5)

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        return special.softmax(7 * scores, 1) if scores.size else scores

    def pick(self, count: int, candidates: np.ndarray, pending: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        doubt = 1.01 - self.confidence[candidates]
        rows = rng.choice(candidates, min(len(candidates), max(600, count)), replace=False, p=doubt / doubt.sum())
        links = self.method.links[np.concatenate([pending, rows]).astype(int)]
        cross = links @ self.cross.T
        cov = links @ (links @ self.method.kernel).T - cross @ self.inverse @ cross.T
        chosen: list[int] = []
        for step in range(len(pending) + count):
            gain = (cov**2).sum(1) / (cov.diagonal() + NOISE)
            gain[chosen] = -1
            best = step if step < len(pending) else int(gain.argmax())
            chosen.append(best)
            cov -= np.outer(cov[best], cov[best] / (cov[best, best] + NOISE))
        return rows[np.array(chosen[len(pending) :], int) - len(pending)]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self._chances(self.method.links[rows] @ self.scores)

    def held_out(self) -> np.ndarray:
        scores = self.method.links[self.evidence.rows] @ self.scores
        targets = np.eye(self.evidence.n_classes)[self.evidence.codes[:3000]]
        scores[:3000] = targets - self.weights / self.inverse.diagonal()[:, None]
        return self._chances(scores)

    def predict(self, X: Any) -> np.ndarray:
        return self._chances(self.method.attach(X) @ self.scores)
