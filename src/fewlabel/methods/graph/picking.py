"""Ask about the rows whose answers most reduce the posterior variance where classes are close."""

import numpy as np

from fewlabel.methods.graph.model import GraphModel
from fewlabel.methods.graph.numerics import margin
from fewlabel.methods.graph.threads import one_thread

_SCORED_PER_TARGET, _TARGETS_PER_CHOICE = 6, 3
_MAX_EXPONENT = 20  # No row's urgency falls to zero.


@one_thread()
def pick_rows(
    model: GraphModel,
    count: int,
    candidates: np.ndarray,
    pending: np.ndarray,
    margin_scale: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return `count` of the `candidates`, best first, given that answers to the `pending` rows are on their way."""
    graph = model.graph
    candidate_nodes, pending_nodes = graph.node_of[candidates], np.unique(graph.node_of[pending.astype(np.int64)])
    # A node is asked about through its first row, and once: a copy of an answered or skipped row teaches little.
    unasked = np.zeros(len(graph.nodes), bool)
    unasked[candidate_nodes[graph.nodes[candidate_nodes] == candidates]] = True
    unasked[graph.node_of[model.rows_]] = unasked[pending_nodes] = False
    n_rows = np.bincount(candidate_nodes, minlength=len(unasked)) * unasked
    rows = graph.nodes[:0]
    if n_rows.any():
        nodes, weight = _urgent_nodes(model, n_rows, count, margin_scale, rng)
        if model.settings.reduce_variance:
            nodes = _best_first(model, nodes, weight, pending_nodes[: model.settings.max_greedy_picks], count)
        rows = graph.nodes[nodes[:count]]
    if len(rows) < count:  # Only copies are left. They take turns.
        rest = rng.permutation(np.setdiff1d(candidates, rows))
        rows = np.concatenate([rows, rest[_round_robin(graph.node_of[rest])[: count - len(rows)]]])
    return rows


def _n_targets(model: GraphModel) -> int:
    """Return over how many nodes the variance can be measured within the work allowed."""
    most = model.settings.max_targets
    return int(np.clip(model.settings.picking_work / (len(model.rows_) + 1) ** 2, most / 5, most))


def _urgent_nodes(
    model: GraphModel, n_rows: np.ndarray, count: int, margin_scale: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a sample of nodes with weights, drawn by their urgency times the `n_rows` that each stands for."""
    n_targets = _n_targets(model)
    n_scored = min(model.settings.max_scored, _SCORED_PER_TARGET * n_targets)
    nodes, weight = _priority_sample(n_rows * model.doubt_, max(n_scored, count), rng)
    weight = weight / model.doubt_[nodes] * _urgency(model, nodes, margin_scale)
    urgent, weight = _priority_sample(weight, max(n_targets, count), rng)
    return nodes[urgent], weight


def _urgency(model: GraphModel, nodes: np.ndarray, margin_scale: float) -> np.ndarray:
    """Return exp(−margin / scale), flattened while there are few answers for each class."""
    if model.n_answered_classes_ < 2:
        return np.ones(len(nodes))
    # A prior that has earned full trust has done the exploring. One that is half right has not.
    exploring = model.settings.exploring_answers * max(0.0, 1 - model.regression_.trust_.sum() ** 4)
    scale = margin_scale * (1 + (exploring * model.n_answered_classes_ / len(model.rows_)) ** 2)
    unreached = model.doubt_[nodes] - model.doubt_.min()
    return np.maximum(np.exp(-np.minimum(margin(model.node_scores(nodes)) / scale, _MAX_EXPONENT)), unreached)


def _best_first(
    model: GraphModel, nodes: np.ndarray, weight: np.ndarray, pending: np.ndarray, count: int
) -> np.ndarray:
    """Return the `nodes` with those in front whose answers most reduce the weighted variance of them all."""
    settings, n_targets = model.settings, _n_targets(model)
    n_choices = min(len(nodes), max(n_targets // _TARGETS_PER_CHOICE, settings.max_greedy_picks))
    sites = model.nodes[np.concatenate([pending, nodes[:n_targets]])]
    covariance = model.regression_.covariance(sites, len(pending) + n_choices).T
    weight = np.concatenate([np.zeros(len(pending)), weight[:n_targets] / weight.max()])
    count = min(count, n_choices, settings.max_greedy_picks)
    best = greedy_variance_reduction(covariance, weight, settings.picking_noise, given=len(pending), count=count)
    best -= len(pending)
    return np.concatenate([nodes[best], np.delete(nodes, best)])


def greedy_variance_reduction(
    covariance: np.ndarray, weight: np.ndarray, noise: float, *, given: int, count: int
) -> np.ndarray:
    """Return the `count` choices whose answers in turn most lower Σₜ weightₜ varianceₜ over some targets t.

    An answer at c lowers it by Σₜ weightₜ covariance²(c, t) / (variance(c) + noise).

    Parameters
    ----------
    covariance : ndarray of shape (choices, targets)
        The choices are the first targets.
    weight : ndarray of shape (targets,)
    noise : float
        The variance of an answer's noise.
    given : int
        So many of the first choices have been asked about already.
    """
    covariance, weight = covariance.astype(np.float32), weight.astype(np.float32)
    n_choices = len(covariance)
    numerator, variance = np.square(covariance) @ weight, covariance.diagonal().copy()
    # Each answer takes a rank-one term off the covariance. Keeping the terms apart spares rewriting the matrix.
    terms = np.zeros((given + count, len(weight)), np.float32)
    chosen: list[int] = []
    for step in range(given + count):
        gain = numerator / (variance.clip(min=0) + noise)
        gain[chosen] = -np.inf
        best = step if step < given else int(gain.argmax())
        chosen.append(best)
        earlier = terms[:step]
        term = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(max(variance[best], 0) + noise)
        weighted, at_choices = weight * term, term[:n_choices]
        overlap = covariance @ weighted - (earlier @ weighted) @ earlier[:, :n_choices]
        numerator += at_choices * (at_choices * (term @ weighted) - 2 * overlap)
        variance -= at_choices * at_choices
        terms[step] = term
    return np.array(chosen[given:], np.int64)


def _priority_sample(weight: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `count` distinct positions, drawn by weight, and new weights that keep sums over them unbiased."""
    priority = weight / (1 - rng.random(len(weight)))
    order = np.argsort(-priority, kind="stable")[: np.count_nonzero(weight)]
    threshold = priority[order[count]] if count < len(order) else 0
    return order[:count], np.maximum(weight[order[:count]], threshold)


def _round_robin(groups: np.ndarray) -> np.ndarray:
    """Return an order that takes the first of each group, then the second of each, and so on."""
    order = np.argsort(groups, kind="stable")
    turn = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return order[np.argsort(turn, kind="stable")]
