"""Gaussian-process regression on one-hot answers, with a kernel that mixes the graph's and a plain one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

LEAST_NOISE = 0.03
USUAL_NOISE = 0.05
PRIOR_ANSWERS = 3.0  # How many answers the usual mix of kernels is worth.
PRIOR_TRUST = 3.0  # How many answers the first trust in a prior is worth.
MIX_ANSWERS = 300  # The most answers that decide the mix.
BLOCK = 2**18  # Kernel values at a time, few enough to stay in the processor's cache.


@dataclass(frozen=True)
class Sites:
    """Rows as the kernels see them."""

    points: np.ndarray  #: (rows, width) Coordinates.
    shares: sparse.csr_array  #: (rows, anchors)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray | slice) -> "Sites":
        return Sites(self.points[rows], self.shares[rows])


def closeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the plain kernel 1 / (1 + d²) between two sets of points."""
    values = first @ (-2 * second.T)
    values += np.einsum("ij,ij->i", first, first)[:, None]
    values += 1 + np.einsum("ij,ij->i", second, second)
    return np.reciprocal(np.maximum(values, 1, out=values), out=values)


def closeness_times(points: np.ndarray, centers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ``closeness(points, centers) @ weights`` without holding the whole kernel."""
    step = max(256, BLOCK // max(len(centers), 1))
    return np.concatenate(
        [closeness(points[i : i + step], centers) @ weights for i in range(0, len(points) or 1, step)]
    )


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Return the lower triangular R for which RᵀR is the inverse of a positive definite matrix."""
    if not len(matrix):
        return matrix
    return lapack.dtrtri(lapack.dpotrf(matrix.T, lower=True)[0], lower=True, overwrite_c=True)[0]


def _between(first: Sites, kernel: np.ndarray, second: Sites) -> np.ndarray:
    if len(second) > len(first):
        return _between(second, kernel, first).T
    return first.shares @ np.ascontiguousarray((second.shares @ kernel).T)


class Regression:
    """The posterior given `targets` at the `known` sites.

    Parameters
    ----------
    kernels : ndarray of shape (kernels, anchors, anchors)
        The graph's kernels.
    metric : ndarray of shape (width, width)
        The map of coordinates under which the plain kernel measures distance.
    targets : ndarray of shape (answers, classes)
    trends : ndarray of shape (trends, answers, classes)
        Prior beliefs. The mean is their sum, each weighted by its `trust`; `scores` leaves that mean out.
    """

    def __init__(
        self, kernels: np.ndarray, metric: np.ndarray, known: Sites, targets: np.ndarray, trends: np.ndarray
    ) -> None:
        self.metric, self.known = metric, known
        self.centers = known.points @ metric
        plain = closeness(*[self.centers.astype(np.float64)] * 2)
        few = evenly(len(known), MIX_ANSWERS)
        parts = [_between(known[few], kernel, known[few]) for kernel in kernels]
        #: The weights of the graph's kernels and of the plain one, which sum to 1, and the answers' noise.
        self.mix, self.noise = _likeliest_mix(np.stack([*parts, plain[np.ix_(few, few)]]), targets[few])
        self.smooth = np.tensordot(self.mix[:-1], kernels, 1)
        gram = self.mix[-1] * plain + _between(known, self.smooth, known)
        gram[np.diag_indices_from(gram)] += self.noise
        root = inverse_root(gram)
        targets, trends = root @ targets, root @ trends
        self.trust = _trust(trends.reshape(len(trends), targets.size), targets.ravel())
        residuals = targets - np.tensordot(self.trust, trends, 1)
        #: The variance of the targets that the kernel's 1 stands for.
        self.scale = float(np.square(residuals).sum() / max(residuals.size, 1))
        self.weights, self.root = (root.T @ residuals).astype(np.float32), root.astype(np.float32)
        self._anchor_scores = self.smooth @ (known.shares.T @ self.weights)

    def kernel(self, first: Sites, second: Sites) -> np.ndarray:
        """Return the prior covariances."""
        plain = closeness(first.points @ self.metric, second.points @ self.metric)
        return _between(first, self.smooth, second) + self.mix[-1] * plain

    def scores(self, sites: Sites) -> np.ndarray:
        """Return the posterior means, (sites, classes)."""
        plain = closeness_times(sites.points @ self.metric, self.centers, self.mix[-1] * self.weights)
        return sites.shares @ self._anchor_scores + plain

    def covariance(self, sites: Sites, count: int) -> np.ndarray:
        """Return the posterior covariances of the first `count` sites with all of them."""
        explained = self.kernel(sites, self.known) @ self.root.T
        return self.kernel(sites[:count], sites) - explained[:count] @ explained.T

    def pull(self, answers: np.ndarray, sites: Sites, owners: np.ndarray) -> np.ndarray:
        """Return what the scores at each site would lose without the answer ``answers[owners[site]]``."""
        inverse = self.root[:, answers].T @ self.root
        residuals = self.weights[answers] / inverse[np.arange(len(answers)), answers][:, None]
        influence = np.einsum("ij,ij->i", self.kernel(sites, self.known), inverse[owners])
        return influence[:, None] * residuals[owners]


def evenly(size: int, most: int) -> np.ndarray:
    """Return up to `most` evenly spaced positions below `size`."""
    count = min(size, most)
    return np.arange(count) * size // max(count, 1)


def _trust(trends: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the trends' weights by least squares: equal and summing to 1 at first, and never negative."""
    firmness = PRIOR_TRUST * np.eye(len(trends))
    precision, moment = trends @ trends.T + firmness, trends @ targets + firmness.sum(axis=0) / max(len(trends), 1)
    trust = np.zeros(len(trends))
    for _ in range(20):
        for i in range(len(trust)):
            trust[i] = max(0, trust[i] + (moment[i] - precision[i] @ trust) / precision[i, i])
    return trust.astype(np.float32)


def _likeliest_mix(kernels: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the kernels' weights and the noise that make the targets likeliest, by MacKay's fixed point.

    A part's weight grows by the ratio of what it does explain to what it is expected to explain. Unlike
    cross-validation, the likelihood is not misled by the answers being to the hardest rows.
    """
    size, graphs = len(targets), len(kernels) - 1
    usual = np.array([0.5 / max(graphs, 1)] * graphs + [0.5, USUAL_NOISE])
    mix = usual = usual / usual.sum()
    parts = np.concatenate([kernels, np.eye(size)[None]]).reshape(len(usual), size * size)
    for _ in range(5 if np.any(targets) else 0):
        root = inverse_root((mix @ parts).reshape(size, size) + LEAST_NOISE * np.eye(size))
        inverse = root.T @ root
        weights = inverse @ targets
        explained = mix * (parts @ (weights @ weights.T).ravel()) * size / np.vdot(weights, targets)
        expected = mix * (parts @ inverse.ravel())
        mix = mix * (explained + PRIOR_ANSWERS * usual) / (expected + PRIOR_ANSWERS * mix)
        mix /= mix.sum()
    mix = mix / mix[:-1].sum()
    return mix[:-1].astype(np.float32), float(LEAST_NOISE + mix[-1])
