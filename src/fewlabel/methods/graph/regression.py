"""Gaussian-process regression on one-hot answers, with a kernel that mixes the graph's, plain ones and the views'."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from fewlabel.methods.graph.mix import likeliest_mix
from fewlabel.methods.graph.numerics import (
    cauchy_gram,
    cauchy_kernel,
    cauchy_kernel_times,
    evenly_spaced,
    inverse_cholesky,
    softmax,
)
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.views import Content, Views

_TRUST_SWEEPS, _SLIP_ROUNDS = 20, 2
_SLIP_RATES = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.1])
_SLIP_SHARPNESSES = np.geomspace(2, 24, 10)


@dataclass(frozen=True)
class Sites:
    """Rows as the kernels see them."""

    points: np.ndarray  #: (rows, width) Coordinates, for the plain kernels.
    anchor_weights: sparse.csr_array  #: (rows, anchors) For the graph kernels.
    content: Content  #: For the views' kernels.

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray | slice) -> Sites:
        return Sites(self.points[rows], self.anchor_weights[rows], self.content[rows])


class Regression:
    """A Gaussian process for each class, all with one kernel.

    Parameters
    ----------
    graph_kernels : ndarray of shape (kernels, anchors, anchors)
    metrics : list of ndarray of shape (width, width) or ()
        For each plain kernel, what points are multiplied by before their distance is measured.
    views : Views
    settings : GraphSettings

    Attributes
    ----------
    graph_mix_, plain_mix_, view_mix_ : ndarray
        The weights of the graph kernels, the plain ones and the views'. Together they sum to 1.
    noise_ : float
        The variance of an answer's noise, in the kernel's unit.
    scale_ : float
        That unit: the variance of the targets that the kernel's 1 stands for.
    trust_ : ndarray of shape (means,)
        The weight of each prior mean.
    centers_ : list of ndarray
        The answered rows' points, in each metric.
    dual_ : ndarray of shape (answers, classes)
        The weight of each answer's kernel in the scores.
    anchor_scores_, slopes_
        The same weights, carried over to the graph's anchors and to the views.
    """

    def __init__(
        self, graph_kernels: np.ndarray, metrics: list[np.ndarray], views: Views, settings: GraphSettings
    ) -> None:
        self.graph_kernels, self.metrics, self.views, self.settings = graph_kernels, metrics, views, settings

    def fit(self, answered: Sites, targets: np.ndarray, means: np.ndarray, initial_trust: np.ndarray) -> Self:
        """Learn the kernels' mix and the posterior.

        Parameters
        ----------
        answered : Sites
        targets : ndarray of shape (answers, classes)
            The one-hot answers, less 1 / classes.
        means : ndarray of shape (means, answers, classes)
            Prior means at the answered rows. There may be none.
        initial_trust : ndarray of shape (means,)
            Their weights before the answers tell.
        """
        self.centers_ = [answered.points.dot(metric) for metric in self.metrics]
        mix, self.noise_ = self._fit_mix(answered, targets)
        counts = len(self.graph_kernels), len(self.metrics)
        self.graph_mix_, self.plain_mix_, self.view_mix_ = np.split(mix, np.cumsum(counts))
        self._content = answered.content
        self._anchors_to_answers = self._anchor_kernel(answered)
        self._root = inverse_cholesky(self._noisy_gram(answered))

        white_targets, white_means = self._root @ targets, self._root @ means
        flat_means = white_means.reshape(len(means), targets.size)
        self.trust_ = _fit_trust(flat_means, white_targets.ravel(), initial_trust, self.settings.prior_answers)
        residuals = white_targets - self.mean(white_means)
        self.scale_ = float(np.square(residuals).sum() / max(residuals.size, 1))
        self.dual_ = self._discount_slips(self._root.T @ residuals, targets)
        self.anchor_scores_ = self._anchors_to_answers @ self.dual_
        self.slopes_ = self.views.slopes(self.view_mix_, self._content, self.dual_)
        return self

    def mean(self, means: np.ndarray) -> np.ndarray:
        """Return the sum of (means, rows, classes) prior means, each weighted by the trust in it."""
        return np.tensordot(self.trust_, means, 1)

    def scores(self, sites: Sites) -> np.ndarray:
        """Return the (sites, classes) posterior means, less the prior `mean`."""
        scores = sites.anchor_weights @ self.anchor_scores_
        for weight, metric, centers in zip(self.plain_mix_, self.metrics, self.centers_, strict=True):
            scores += cauchy_kernel_times(sites.points.dot(metric), centers, weight * self.dual_)
        return scores + self.views.times(sites.content, self.slopes_)

    def kernel(self, sites: Sites, count: int) -> np.ndarray:
        """Return the prior covariances of all sites with the first `count`."""
        kernel = sites.anchor_weights @ self._anchor_kernel(sites[:count])
        for weight, metric in zip(self.plain_mix_, self.metrics, strict=True):
            points = sites.points.dot(metric)
            kernel += weight * cauchy_kernel(points, points[:count])
        return self._add_views(kernel, sites, sites.content[:count])

    def covariance(self, sites: Sites, count: int) -> np.ndarray:
        """Return the posterior covariances of all sites with the first `count`."""
        explained = self._kernel_with_answers(sites) @ self._root.T
        return self.kernel(sites, count) - explained @ explained[:count].T

    def influence(self, answers: np.ndarray, sites: Sites, which: np.ndarray) -> np.ndarray:
        """Return what the scores at each site would lose without the answer ``answers[which[site]]``."""
        inverse = self._root[:, answers].T @ self._root
        residuals = self.dual_[answers] / inverse[np.arange(len(answers)), answers][:, None]
        return np.einsum("ij,ij->i", self._kernel_with_answers(sites), inverse[which])[:, None] * residuals[which]

    def _fit_mix(self, answered: Sites, targets: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the kernels' weights and the noise, from a sample of the answers."""
        sample = evenly_spaced(len(answered), self.settings.max_mix_answers)
        anchor_weights, graph_share = answered.anchor_weights[sample], self.settings.initial_graph_share
        grams = [anchor_weights @ (anchor_weights @ kernel).T for kernel in self.graph_kernels]
        grams += [cauchy_gram(centers[sample]) for centers in self.centers_]
        initial = [graph_share / len(self.graph_kernels) for _ in self.graph_kernels]
        initial += [(1 - graph_share) / len(self.metrics) for _ in self.metrics]
        view_share = self.settings.initial_view_share * self.views.heed(len(answered), self.settings)
        weights = np.append((1 - view_share) * np.array(initial), view_share * self.views.initial_weights)
        return likeliest_mix(grams, self.views, answered.content[sample], weights, targets[sample], self.settings)

    def _noisy_gram(self, answered: Sites) -> np.ndarray:
        """Return K + noise · I among the answered rows."""
        gram = (answered.anchor_weights @ self._anchors_to_answers).astype(np.float64)
        for weight, centers in zip(self.plain_mix_, self.centers_, strict=True):
            gram += weight * cauchy_gram(centers)
        self._add_views(gram, answered, self._content)
        gram[np.diag_indices_from(gram)] += self.noise_
        return gram.astype(np.float32)

    def _discount_slips(self, dual: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the dual weights once each target has moved toward what the others predict, if it seems a slip."""
        codes = targets.argmax(axis=1)
        if len(np.unique(codes)) < 2:
            return dual
        discounted, change = dual, np.zeros_like(targets)
        precision = np.einsum("ij,ij->j", self._root, self._root)[:, None]
        for _ in range(_SLIP_ROUNDS):
            held_out_error = change + discounted / precision
            change = slip_probabilities(targets - held_out_error, codes, self.settings)[:, None] * held_out_error
            discounted = dual - self._root.T @ (self._root @ change)
        return discounted

    def _anchor_kernel(self, sites: Sites) -> np.ndarray:
        """Return the graph kernels' mix between the anchors and the sites."""
        total = np.zeros((len(sites), self.graph_kernels.shape[1]), np.float32)
        for weight, kernel in zip(self.graph_mix_, self.graph_kernels, strict=True):
            total += (weight * sites.anchor_weights) @ kernel
        return np.ascontiguousarray(total.T)

    def _kernel_with_answers(self, sites: Sites) -> np.ndarray:
        kernel = sites.anchor_weights @ self._anchors_to_answers
        for weight, metric, centers in zip(self.plain_mix_, self.metrics, self.centers_, strict=True):
            kernel += weight * cauchy_kernel(sites.points.dot(metric), centers)
        return self._add_views(kernel, sites, self._content)

    def _add_views(self, kernel: np.ndarray, sites: Sites, others: Content) -> np.ndarray:
        if len(self.views):
            kernel += self.views.kernel(self.view_mix_, sites.content, others)
        return kernel


def slip_probabilities(scores: np.ndarray, codes: np.ndarray, settings: GraphSettings) -> np.ndarray:
    """Return the chance that each answer is a *slip*, a person's mistake, given its row's scores without it.

    An answer is either drawn from softmax(sharpness · scores) or, at some rate, from all classes alike. The
    likeliest sharpness and rate are taken from a grid.
    """
    judged = np.bincount(codes)[codes] >= settings.slip_min_class_size
    if_meant = np.stack([softmax(sharpness * scores)[np.arange(len(codes)), codes] for sharpness in _SLIP_SHARPNESSES])
    rates = _SLIP_RATES[:, None, None]
    by_slip = rates / scores.shape[1]
    in_all = (1 - rates) * if_meant + by_slip  # (rates, sharpnesses, answers)
    log_likelihood = np.log(in_all[..., judged]).sum(axis=2) - settings.slip_evidence * (rates[:, 0] > 0)
    best = np.unravel_index(log_likelihood.argmax(), log_likelihood.shape)
    return (judged * (by_slip / in_all)[best]).astype(np.float32)


def _fit_trust(means: np.ndarray, targets: np.ndarray, initial: np.ndarray, ridge: float) -> np.ndarray:
    """Return the means' weights by non-negative least squares, with a ridge toward the `initial` ones."""
    precision = means @ means.T + ridge * np.eye(len(means))
    moment = means @ targets + ridge * initial
    trust = np.zeros(len(means))
    for _ in range(_TRUST_SWEEPS):
        for i in range(len(trust)):
            trust[i] = max(0, trust[i] + (moment[i] - precision[i] @ trust) / precision[i, i])
    return trust.astype(np.float32)
