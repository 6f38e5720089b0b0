"""ε-support vector regression on explicit terms, from a warm start.

This solves LIBSVM's problem, free intercept included, by coordinate descent on the dual (Ho and Lin, 2012). The
method of multipliers keeps the dual weights' sum at zero, and its multiplier is the intercept.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fewlabel.methods.compiling import compiled

DEFAULT_TOL = 1e-3
_MAX_ROUNDS = 50
_MAX_SWEEPS = 2000
_SUM_PENALTY = 0.1  # the penalty on the dual weights' sum
_ACTIVE_MARGIN = 0.05  # rows this close to leaving a bound join the descent


def solve_svr(
    terms: np.ndarray,
    targets: np.ndarray,
    bounds: np.ndarray,
    epsilon: float,
    tol: float,
    dual: np.ndarray,
    intercept: np.ndarray,
) -> np.ndarray:
    """Improve `dual` and `intercept` in place until no optimality condition is off by more than `tol`.

    Parameters
    ----------
    terms : ndarray of shape (rows, terms)
    targets, dual : ndarray of shape (outputs, rows)
    bounds : ndarray of shape (rows,)
        The largest size of each row's dual weight: C times the row's weight.
    intercept : ndarray of shape (outputs,)

    Returns
    -------
    ndarray of shape (terms, outputs)
        The coefficients.
    """
    # The free intercept makes a shift of the terms harmless, and descent is much faster around their center.
    center = terms[:: max(len(terms) // 256, 1)].mean(axis=0)
    coefficients = dual @ terms - np.outer(dual.sum(axis=1), center)
    centered_intercept = intercept + coefficients @ center
    for rounds in range(_MAX_ROUNDS):
        errors = coefficients @ terms.T + (centered_intercept - coefficients @ center)[:, None] - targets
        goal = tol if rounds < _MAX_ROUNDS / 2 else max(tol, DEFAULT_TOL)  # badly scaled rows may allow no more
        if _improve(terms, center, targets, errors, bounds, epsilon, goal, dual, coefficients, centered_intercept):
            break
    else:
        warnings.warn("The SVR did not converge; scale the features or lower C.", ConvergenceWarning, stacklevel=2)
    intercept[:] = centered_intercept - coefficients @ center
    return coefficients.T


@compiled(inline="always")
def _gains(weight: float, error: float, bound: float, epsilon: float) -> tuple[float, float]:
    """Return how fast the objective falls as a dual weight goes up, and down. At the optimum neither is above 0."""
    up = -error - (epsilon if weight >= 0 else -epsilon) if weight < bound else -np.inf
    down = error - (epsilon if weight <= 0 else -epsilon) if weight > -bound else -np.inf
    return up, down


@compiled(nogil=True)
def _improve(
    terms: np.ndarray,
    center: np.ndarray,
    targets: np.ndarray,
    errors: np.ndarray,
    bounds: np.ndarray,
    epsilon: float,
    tol: float,
    dual: np.ndarray,
    coefficients: np.ndarray,
    centered_intercept: np.ndarray,
) -> bool:
    """Descend on each output's rows that are not yet optimal. Return whether all outputs were optimal already."""
    optimal = True
    curvature = np.zeros(len(terms))
    for k in range(len(targets)):
        up, down = np.empty(len(terms)), np.empty(len(terms))
        for i in range(len(terms)):
            up[i], down[i] = _gains(dual[k, i], errors[k, i], bounds[i], epsilon)
        if max(up.max(), down.max()) > tol or abs(dual[k].sum()) * _SUM_PENALTY > tol:
            optimal = False
            # The weights' sum is fixed, so progress needs the best rows of both directions.
            rows = np.flatnonzero(
                (up > min(up.max(), 0) - _ACTIVE_MARGIN) | (down > min(down.max(), 0) - _ACTIVE_MARGIN)
            )
            centered_intercept[k] = _descend(
                terms,
                center,
                curvature,
                targets[k],
                bounds,
                epsilon,
                tol / 2,
                dual[k],
                coefficients[k],
                centered_intercept[k],
                rows,
            )
    return optimal


@compiled(fastmath={"reassoc", "contract"})
def _descend(
    terms: np.ndarray,
    center: np.ndarray,
    curvature: np.ndarray,
    targets: np.ndarray,
    bounds: np.ndarray,
    epsilon: float,
    tol: float,
    dual: np.ndarray,
    coefficients: np.ndarray,
    centered_intercept: float,
    rows: np.ndarray,
) -> float:
    """Optimize the dual weights of `rows`, one at a time, and return the new intercept of the centered terms."""
    total, active, previous, state = dual.sum(), len(rows), np.inf, 1
    for _ in range(_MAX_SWEEPS):
        for position in range(active):  # a fresh order each sweep converges many times faster
            state = state * 48271 % 2147483647
            other = position + state % (active - position)
            rows[position], rows[other] = rows[other], rows[position]
        worst, kept = 0.0, 0
        for position in range(active):
            i = rows[position]
            row = terms[i]
            error = centered_intercept + _SUM_PENALTY * total - targets[i]
            for j in range(len(row)):
                error += (row[j] - center[j]) * coefficients[j]
            slope = max(_gains(dual[i], error, bounds[i], epsilon))
            if slope < -previous:
                continue  # firmly at a bound: left alone until the next full check
            rows[kept] = i
            kept += 1
            worst = max(worst, slope)
            if slope < tol / 4:
                continue
            if curvature[i] == 0:
                length = _SUM_PENALTY
                for j in range(len(row)):
                    length += (row[j] - center[j]) ** 2
                curvature[i] = length
            free = dual[i] - error / curvature[i]
            new = np.sign(free) * min(max(abs(free) - epsilon / curvature[i], 0.0), bounds[i])
            step, dual[i] = new - dual[i], new
            total += step
            for j in range(len(row)):
                coefficients[j] += step * (row[j] - center[j])
        centered_intercept += _SUM_PENALTY * total
        active, previous = kept, worst
        if worst <= tol and abs(total) * _SUM_PENALTY <= tol:
            break
    return centered_intercept
