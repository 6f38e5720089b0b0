"""Small numerical routines that the parts of the graph method share."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs

from fewlabel.models.blocks import in_blocks

_KERNEL_VALUES_AT_ONCE = 2**20  # Few enough to stay in the processor's cache.


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of each row. Unlike SciPy's, it has a floor against subnormal numbers, which are very slow."""
    values = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    return values / values.sum(axis=1, keepdims=True)


def margin(scores: np.ndarray) -> np.ndarray:
    """Return each row's best score less its second best."""
    ordered = np.sort(scores, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def evenly_spaced(size: int, max_count: int) -> np.ndarray:
    """Return up to `max_count` evenly spaced positions below `size`."""
    count = min(size, max_count)
    return np.arange(count) * size // max(count, 1)


def balanced_folds(codes: np.ndarray, count: int) -> np.ndarray:
    """Return each answer's fold, of `count`, with the answers of each class dealt out in turn."""
    return np.argsort(np.argsort(codes, kind="stable")) % count


def squared_distances(first: Any, second: Any) -> np.ndarray:
    """Return the squared distances between the rows of two arrays, or of two sparse matrices."""
    if sparse.issparse(first):
        first, second = sparse.csr_array(first), sparse.csr_array(second)
    products = (first @ second.T).toarray() if sparse.issparse(first) else first @ second.T
    return ((first * first).sum(axis=1)[:, None] + (second * second).sum(axis=1) - 2 * products).clip(min=0)


def cauchy_kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + d²) between two sets of points. This is the *plain* kernel: it knows nothing of the graph."""
    # Two more columns let one matrix product give 1 + d², which spares two passes over the result.
    left, right = (np.einsum("ij,ij->i", points, points) for points in (first, second))
    values = (
        np.column_stack([first, left, np.ones_like(left)])
        @ np.column_stack([-2 * second, np.ones_like(right), 1 + right]).T
    )
    return np.reciprocal(np.maximum(values, 1, out=values), out=values)


def cauchy_gram(points: np.ndarray) -> np.ndarray:
    """Return the kernel of some points with themselves, in the double precision that keeps it positive definite."""
    points = points.astype(np.float64)
    return cauchy_kernel(points, points)


def cauchy_kernel_times(points: np.ndarray, centers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ``cauchy_kernel(points, centers) @ weights`` without holding the whole kernel."""
    step = max(256, _KERNEL_VALUES_AT_ONCE // max(len(centers), 1))
    return in_blocks(lambda block: cauchy_kernel(block, centers) @ weights, points, step)


def inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """Return the lower triangular R for which RᵀR is the inverse of a positive definite matrix."""
    if not len(matrix):
        return matrix
    factor, invert = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    return invert(factor(matrix.T, lower=True)[0], lower=True, overwrite_c=True)[0]
