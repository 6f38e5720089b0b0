"""The peers: six ways of picking rows, each crossed with five classifiers.

They come from scikit-activeml, GraphLearning and scikit-learn, which the ``benchmark`` extra installs.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import graphlearning as gl
import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import MaxHerding, UncertaintySampling
from sklearn.neighbors import NearestNeighbors

from benchmarks.curves import plain_classifiers, plain_guess, schedule, share_right

NEIGHBORS = 10
HERDED_ROWS = 3000  # MaxHerding keeps a dense kernel over all its candidates.
EIGENVECTORS = 100


def neighbor_graph(X: np.ndarray) -> Any:
    """Return GraphLearning's weight matrix over the exact nearest neighbors."""
    distances, neighbors = NearestNeighbors(n_neighbors=NEIGHBORS).fit(X).kneighbors()
    # GraphLearning wants each row first among its own neighbors, and divides by distances that duplicates make 0.
    neighbors = np.column_stack([np.arange(len(X)), neighbors])
    distances = np.column_stack([np.zeros(len(X)), distances + 1e-3])
    return gl.weightmatrix.knn(None, NEIGHBORS, knn_data=(neighbors, distances))


def laplace_scores(graph: Any, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Return Laplace learning's score for each row and each class seen so far."""
    return gl.ssl.laplace(graph, tau=1e-6, tol=1e-3).fit(rows, np.unique(answers, return_inverse=True)[1])


def partly_labeled(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the classes of `rows` as scikit-activeml takes them, with NaN for all other rows."""
    return np.where(np.isin(np.arange(len(y)), rows), y, np.nan)


class Peers:
    """All the peer set-ups on one pool."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.X, self.y = X, y
        self.classes = np.unique(y)
        self.budgets, self.batch = schedule(y)
        self.classifiers = plain_classifiers(X)
        self.graph = neighbor_graph(X)
        self.eigenvalues, self.eigenvectors = gl.graph(self.graph).eigen_decomp("normalized", k=EIGENVECTORS)

    def curves(self, seed: int) -> dict[str, list[float]]:
        """Return the accuracy at each budget, by ``picker+classifier``."""
        curves = defaultdict(list)
        with warnings.catch_warnings(action="ignore"):  # Solvers complain about fits on a handful of rows.
            for picker, order in self._orders(np.random.default_rng(seed)).items():
                for rows in (order[:budget] for budget in self.budgets):
                    for classifier, guess in self._guesses(rows).items():
                        curves[f"{picker}+{classifier}"].append(share_right(guess, self.y, rows))
        return curves

    def _orders(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        shuffled, sample = rng.permutation(len(self.y)), rng.permutation(len(self.y))[:HERDED_ROWS]
        unknown = np.full(len(sample), np.nan)
        herded = sample[MaxHerding(random_state=0).query(self.X[sample], unknown, batch_size=self.budgets[-1])]
        opening = herded[: max(self.budgets[0], 2 * len(self.classes))]
        uncertainty = partial(self._most_useful, gl.active_learning.unc_sampling())
        return {
            "random": shuffled,
            "margin": self._extend(shuffled[: max(self.batch, len(self.classes))], self._smallest_margins),
            "maxherding": herded,
            "maxherding>margin": self._extend(opening, self._smallest_margins),
            "maxherding>graph-uncertainty": self._extend(opening, uncertainty),
            "maxherding>model-change": self._extend(opening, self._largest_changes),
        }

    def _extend(self, rows: np.ndarray, next_batch: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        while len(rows) < self.budgets[-1]:
            rows = np.append(rows, next_batch(rows))
        return rows

    def _smallest_margins(self, rows: np.ndarray) -> np.ndarray:
        classifier = SklearnClassifier(self.classifiers["logistic"], classes=self.classes.tolist())
        sampler = UncertaintySampling("margin_sampling", random_state=0)
        return sampler.query(self.X, partly_labeled(self.y, rows), classifier, batch_size=self.batch)

    def _most_useful(self, acquisition: Any, rows: np.ndarray) -> np.ndarray:
        others = np.delete(np.arange(len(self.y)), rows)
        utility = acquisition.compute(laplace_scores(self.graph, rows, self.y[rows]), others)
        return others[np.argsort(-utility)[: self.batch]]

    def _largest_changes(self, rows: np.ndarray) -> np.ndarray:
        seen = self.eigenvectors[rows]
        covariance = np.linalg.inv(np.diag(np.abs(self.eigenvalues) + 1e-6) + seen.T @ seen / 0.01)
        return self._most_useful(gl.active_learning.model_change(C=covariance, V=self.eigenvectors), rows)

    def _guesses(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        answers = self.y[rows]
        seen, codes = np.unique(answers, return_inverse=True)
        poisson = gl.ssl.poisson(self.graph, solver="gradient_descent", max_iter=300)
        return {name: plain_guess(model, self.X, rows, answers) for name, model in self.classifiers.items()} | {
            "laplace": seen[laplace_scores(self.graph, rows, answers).argmax(axis=1)],
            "poisson": seen[poisson.fit_predict(rows, codes)],
        }
