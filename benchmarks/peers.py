"""The peers: nine ways of picking rows, each crossed with five classifiers.

They come from scikit-activeml, GraphLearning and scikit-learn, which the ``benchmark`` extra installs.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from typing import Any

import graphlearning as gl
import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Badge, DropQuery, MaxHerding, TypiClust, UncertaintySampling
from sklearn.neighbors import NearestNeighbors

from benchmarks.curves import plain_classifiers, plain_guess, schedule, share_right

NEIGHBORS = 10
HERDED_ROWS = 3000  # MaxHerding keeps a dense kernel over all its candidates.
EIGENVECTORS = 100
ROUNDS = 40  # A longer job takes larger batches.
PICKERS = (
    *("random", "margin", "badge", "typiclust", "dropquery", "maxherding"),
    *("maxherding>margin", "maxherding>graph-uncertainty", "maxherding>model-change"),
)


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
    """All the peer set-ups on one pool.

    They are scored against the true classes `y` at some `budgets`, by default the usual five. The person gives
    `answers`, by default `y`.
    """

    def __init__(
        self, X: np.ndarray, y: np.ndarray, budgets: list[int] | None = None, answers: np.ndarray | None = None
    ) -> None:
        self.X, self.truth, self.y = X, y, y if answers is None else answers
        self.classes = np.unique(y)
        usual, self.batch = schedule(y)
        self.budgets = budgets or usual
        self.batch = max(self.batch, self.budgets[-1] // ROUNDS)
        self.n_opening = max(usual[0], 2 * len(self.classes))
        self.classifiers = plain_classifiers(X)
        self.graph = neighbor_graph(X)

    def curves(self, seed: int, pickers: Iterable[str] = PICKERS) -> dict[str, list[float]]:
        """Return the accuracy at each budget, by ``picker+classifier``."""
        curves = defaultdict(list)
        with warnings.catch_warnings(action="ignore"):  # Solvers complain about fits on a handful of rows.
            orders = self._orders(seed)
            for picker in pickers:
                order = orders[picker]()
                for rows in (order[:budget] for budget in self.budgets):
                    for classifier, guess in self._guesses(rows).items():
                        curves[f"{picker}+{classifier}"].append(share_right(guess, self.truth, rows, self.y[rows]))
        return curves

    def _orders(self, seed: int) -> dict[str, Callable[[], np.ndarray]]:
        """Return, for each picker, a function that gives the rows in the order that it asks about them."""
        rng = np.random.default_rng(seed)
        shuffled, sample = rng.permutation(len(self.y)), rng.permutation(len(self.y))[:HERDED_ROWS]
        start = shuffled[: max(self.batch, len(self.classes))]

        @cache
        def herded(count: int = self.n_opening) -> np.ndarray:
            unknown = np.full(len(sample), np.nan)
            return sample[MaxHerding(random_state=0).query(self.X[sample], unknown, batch_size=count)]

        margins = partial(self._queried, UncertaintySampling("margin_sampling", random_state=0))
        uncertainty = partial(self._most_useful, gl.active_learning.unc_sampling())
        return {
            "random": lambda: shuffled,
            "margin": lambda: self._extend(start, margins),
            "maxherding": lambda: herded(self.budgets[-1]),
            "maxherding>margin": lambda: self._extend(herded(), margins),
            "maxherding>graph-uncertainty": lambda: self._extend(herded(), uncertainty),
            "maxherding>model-change": lambda: self._extend(herded(), self._largest_changes),
            "badge": lambda: self._extend(start, partial(self._queried, Badge(random_state=seed))),
            "typiclust": lambda: self._extend(shuffled[:0], partial(self._typical, seed)),
            "dropquery": lambda: self._extend(shuffled[:0], partial(self._queried, DropQuery(random_state=seed))),
        }

    def _extend(self, rows: np.ndarray, next_batch: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        while len(rows) < self.budgets[-1]:
            rows = np.append(rows, next_batch(rows))
        return rows

    def _queried(self, sampler: Any, rows: np.ndarray) -> np.ndarray:
        classifier = SklearnClassifier(self.classifiers["logistic"], classes=self.classes.tolist(), random_state=0)
        return sampler.query(self.X, partly_labeled(self.y, rows), classifier, batch_size=self.batch)

    def _typical(self, seed: int, rows: np.ndarray) -> np.ndarray:
        """TypiClust needs no answers and clusters anew for each query, so one query takes it to the next budget."""
        count = next(budget for budget in self.budgets if budget > len(rows)) - len(rows)
        return TypiClust(random_state=seed).query(self.X, partly_labeled(self.y, rows), batch_size=count)

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        return gl.graph(self.graph).eigen_decomp("normalized", k=EIGENVECTORS)

    def _most_useful(self, acquisition: Any, rows: np.ndarray) -> np.ndarray:
        others = np.delete(np.arange(len(self.y)), rows)
        utility = acquisition.compute(laplace_scores(self.graph, rows, self.y[rows]), others)
        return others[np.argsort(-utility)[: self.batch]]

    def _largest_changes(self, rows: np.ndarray) -> np.ndarray:
        eigenvalues, eigenvectors = self._spectrum
        seen = eigenvectors[rows]
        covariance = np.linalg.inv(np.diag(np.abs(eigenvalues) + 1e-6) + seen.T @ seen / 0.01)
        return self._most_useful(gl.active_learning.model_change(C=covariance, V=eigenvectors), rows)

    def _guesses(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        answers = self.y[rows]
        seen, codes = np.unique(answers, return_inverse=True)
        poisson = gl.ssl.poisson(self.graph, solver="gradient_descent", max_iter=300)
        return {name: plain_guess(model, self.X, rows, answers) for name, model in self.classifiers.items()} | {
            "laplace": seen[laplace_scores(self.graph, rows, answers).argmax(axis=1)],
            "poisson": seen[poisson.fit_predict(rows, codes)],
        }
