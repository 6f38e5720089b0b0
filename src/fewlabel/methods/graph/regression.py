"""Gaussian-process regression on one-hot answers, with a kernel that mixes the graph's and plain ones."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs

from fewlabel.methods.graph.vote import softmax

LEAST_NOISE = 0.03
USUAL_NOISE = 0.2
USUAL_GRAPH = 0.65  # The graph kernels' share of the mix before any answer.
PRIOR_ANSWERS = 3.0  # How many answers the usual mix of kernels is worth.
PRIOR_TRUST = 3.0  # How many answers the first trust in a prior is worth.
MIX_ANSWERS = 300  # The most answers that decide the mix.
SLIP_EVIDENCE = 3.0  # The log likelihood that slips must gain before any answer is discounted.
SLIP_CLASS = 6  # In a class with fewer answers, a surprising one is more likely a new part of it than a slip.
BLOCK = 2**20  # Kernel values at a time, few enough to stay in the processor's cache.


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
    # Two more columns let one matrix product give 1 + d², which spares two passes over the result.
    left, right = (np.einsum("ij,ij->i", points, points) for points in (first, second))
    values = (
        np.column_stack([first, left, np.ones_like(left)])
        @ np.column_stack([-2 * second, np.ones_like(right), 1 + right]).T
    )
    return np.reciprocal(np.maximum(values, 1, out=values), out=values)


def closeness_times(points: np.ndarray, centers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ``closeness(points, centers) @ weights`` without holding the whole kernel."""
    step = max(256, BLOCK // max(len(centers), 1))
    blocks = range(0, len(points) or 1, step)
    return np.concatenate([closeness(points[start : start + step], centers) @ weights for start in blocks])


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Return the lower triangular R for which RᵀR is the inverse of a positive definite matrix."""
    if not len(matrix):
        return matrix
    factor, invert = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    return invert(factor(matrix.T, lower=True)[0], lower=True, overwrite_c=True)[0]


class Regression:
    """The posterior given `targets` at the `known` sites.

    Parameters
    ----------
    kernels : ndarray of shape (kernels, anchors, anchors)
        The graph's kernels.
    metrics : list of ndarray of shape (width, width) or ()
        For each plain kernel, the map or the scale of coordinates under which it measures distance.
    targets : ndarray of shape (answers, classes)
    trends : ndarray of shape (trends, answers, classes)
        Prior beliefs. The mean is their sum, each weighted by its `trust`; `scores` leaves that mean out.
    """

    def __init__(
        self, kernels: np.ndarray, metrics: list[np.ndarray], known: Sites, targets: np.ndarray, trends: np.ndarray
    ) -> None:
        self.kernels, self.metrics = kernels, metrics
        self._centers = [known.points.dot(metric) for metric in metrics]
        few = evenly(len(known), MIX_ANSWERS)
        shares = known.shares[few]
        parts = [shares @ (shares @ kernel).T for kernel in kernels]
        parts += [closeness(*[centers[few].astype(np.float64)] * 2) for centers in self._centers]
        usual = [USUAL_GRAPH / len(kernels) for _ in kernels] + [(1 - USUAL_GRAPH) / len(metrics) for _ in metrics]
        mix, self.noise = _likeliest_mix(np.stack(parts), np.array(usual), targets[few])
        #: The weights of the graph's kernels and of the plain ones. Together they sum to 1.
        self.graph_mix, self.plain_mix = np.split(mix, [len(kernels)])

        self._reach = self._from_anchors(known)
        gram = (known.shares @ self._reach).astype(np.float64)
        for weight, centers in zip(self.plain_mix, self._centers, strict=True):
            gram += weight * closeness(*[centers.astype(np.float64)] * 2)
        gram[np.diag_indices_from(gram)] += self.noise
        self._root = root = inverse_root(gram.astype(np.float32))
        codes, answered = targets.argmax(axis=1), targets
        targets, trends = root @ targets, root @ trends
        self.trust = _trust(trends.reshape(len(trends), targets.size), targets.ravel())
        residuals = targets - np.tensordot(self.trust, trends, 1)
        #: The variance of the targets that the kernel's 1 stands for.
        self.scale = float(np.square(residuals).sum() / max(residuals.size, 1))
        self._weights = root.T @ residuals
        if len(np.unique(codes)) > 1:
            self._discount_slips(answered, codes)
        self._anchor_scores = self._reach @ self._weights

    def _discount_slips(self, targets: np.ndarray, codes: np.ndarray) -> None:
        """Move each target toward what the other answers predict, by the chance that it is a slip."""
        weights, change = self._weights, np.zeros_like(targets)
        precision = np.einsum("ij,ij->j", self._root, self._root)[:, None]
        for _ in range(2):
            surprise = change + self._weights / precision
            change = slip_chances(targets - surprise, codes)[:, None] * surprise
            self._weights = weights - self._root.T @ (self._root @ change)

    def scores(self, sites: Sites) -> np.ndarray:
        """Return the posterior means, (sites, classes)."""
        scores = sites.shares @ self._anchor_scores
        for weight, metric, centers in zip(self.plain_mix, self.metrics, self._centers, strict=True):
            scores += closeness_times(sites.points.dot(metric), centers, weight * self._weights)
        return scores

    def kernel(self, sites: Sites, count: int) -> np.ndarray:
        """Return the prior covariances of all sites with the first `count`."""
        kernel = sites.shares @ self._from_anchors(sites[:count])
        for weight, metric in zip(self.plain_mix, self.metrics, strict=True):
            points = sites.points.dot(metric)
            kernel += weight * closeness(points, points[:count])
        return kernel

    def covariance(self, sites: Sites, count: int) -> np.ndarray:
        """Return the posterior covariances of all sites with the first `count`."""
        explained = self._with_known(sites) @ self._root.T
        return self.kernel(sites, count) - explained @ explained[:count].T

    def pull(self, answers: np.ndarray, sites: Sites, owners: np.ndarray) -> np.ndarray:
        """Return what the scores at each site would lose without the answer ``answers[owners[site]]``."""
        inverse = self._root[:, answers].T @ self._root
        residuals = self._weights[answers] / inverse[np.arange(len(answers)), answers][:, None]
        return np.einsum("ij,ij->i", self._with_known(sites), inverse[owners])[:, None] * residuals[owners]

    def _from_anchors(self, sites: Sites) -> np.ndarray:
        """Return the graph kernels' mix between the anchors and the sites."""
        total = np.zeros((len(sites), self.kernels.shape[1]), np.float32)
        for weight, kernel in zip(self.graph_mix, self.kernels, strict=True):
            total += (weight * sites.shares) @ kernel
        return np.ascontiguousarray(total.T)

    def _with_known(self, sites: Sites) -> np.ndarray:
        kernel = sites.shares @ self._reach
        for weight, metric, centers in zip(self.plain_mix, self.metrics, self._centers, strict=True):
            kernel += weight * closeness(sites.points.dot(metric), centers)
        return kernel


def slip_chances(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the chance that each answer is a slip, given its row's scores without it.

    An answer is either drawn from softmax(sharpness · scores) or, at some rate, from all classes alike. The
    likeliest sharpness and rate are taken from a grid.
    """
    judged = np.bincount(codes)[codes] >= SLIP_CLASS
    fits = np.stack(
        [softmax(sharpness * scores)[np.arange(len(codes)), codes] for sharpness in np.geomspace(2, 24, 10)]
    )
    rates = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.1])[:, None, None]
    slip = rates / scores.shape[1]
    either = (1 - rates) * fits + slip
    likelihood = np.log(either[..., judged]).sum(axis=2) - SLIP_EVIDENCE * (rates[:, 0] > 0)
    best = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return (judged * (slip / either)[best]).astype(np.float32)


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


def _likeliest_mix(kernels: np.ndarray, usual: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the kernels' weights and the noise that make the targets likeliest, by MacKay's fixed point.

    A part's weight grows by the ratio of what it does explain to what it is expected to explain. Unlike
    cross-validation, the likelihood is not misled by the answers being to the hardest rows.
    """
    size = len(targets)
    mix = usual = np.append(usual / usual.sum(), USUAL_NOISE) / (1 + USUAL_NOISE)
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
