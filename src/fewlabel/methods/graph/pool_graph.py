"""The pool as a graph, and the kernels that follow it. Nothing here depends on the answers.

Three levels keep the cost bounded. *Rows* are linked to at most `MOST_NODES` distinct *nodes*, which the neighbor graph
joins. The nodes share out their weight among at most `MOST_ANCHORS` *anchors*, where the kernels are dense. In a small
pool, every distinct row is a node and an anchor.
"""

import hashlib
import shutil
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from fewlabel.features.cache import cache_root, read_array, write_array
from fewlabel.methods.graph.coordinates import Space, fit_space
from fewlabel.methods.graph.neighbors import BLOCK, Neighbors
from fewlabel.methods.graph.settings import Parts
from fewlabel.progress import progress

MOST_NODES = 100_000
MOST_ANCHORS = 3000
VERSION = 2  # Of what `_build` computes. Raising it retires old caches.
_SPARSE = ("links", "walk", "shares")
_SPARSE_PARTS = ("data", "indices", "indptr")
_SPACE = tuple(field.name for field in fields(Space))
_ARRAYS = (
    *_SPACE,
    "nodes",
    "points",
    "islands",
    "kernels",
    *(f"{name}-{part}" for name in _SPARSE for part in _SPARSE_PARTS),
)


@dataclass(frozen=True)
class Graph:
    """A pool's nodes, their neighbors and their kernels."""

    space: Space
    nodes: np.ndarray  #: The first row of each node.
    points: np.ndarray  #: (nodes, width) The nodes' coordinates.
    islands: np.ndarray  #: Each node's connected component.
    links: sparse.csr_array  #: (rows, nodes) Where each row lies among the nodes.
    walk: sparse.csr_array  #: (nodes, nodes) One step of a random walk on the graph.
    shares: sparse.csr_array  #: (nodes, anchors) Each node's weights on the anchors.
    kernels: np.ndarray  #: (kernels, anchors, anchors) ((1 + ε)I − S)⁻² with a unit diagonal, for each ε.

    @cached_property
    def neighbors(self) -> Neighbors:
        """Places new rows among the nodes."""
        return Neighbors(self.points)

    @cached_property
    def node_of(self) -> np.ndarray:
        """Each row's own node, or else its nearest."""
        return self.links.indices[self.links.indptr[:-1]]


def build_graph(X: Any, seed: int, parts: Parts, cache_dir: Path | None = None) -> Graph:
    """Return the graph of an array or a CSR matrix, from the cache if it is there."""
    if cache_dir is None:
        return _assemble(_build(X, seed, parts))
    recipe = (VERSION, seed, parts.tails, parts.neighbors, parts.leaks, X.shape, X.dtype)
    key = hashlib.sha256(repr(recipe).encode())
    for array in (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,):
        key.update(np.ascontiguousarray(array).data)
    folder = cache_root(cache_dir) / "graph" / key.hexdigest()[:32]
    arrays = {name: array for name in _ARRAYS if (array := read_array(folder / f"{name}.npy")) is not None}
    if len(arrays) < len(_ARRAYS):
        arrays = _build(X, seed, parts)
        shutil.rmtree(folder, ignore_errors=True)  # If writing fails halfway, two builds must not be mixed.
        for name, array in arrays.items():
            write_array(folder / f"{name}.npy", array)
    return _assemble(arrays)


def _assemble(arrays: dict[str, np.ndarray]) -> Graph:
    def matrix(name: str, width: int) -> sparse.csr_array:
        data, indices, starts = (arrays[f"{name}-{part}"] for part in _SPARSE_PARTS)
        return sparse.csr_array((data, indices, starts), (len(starts) - 1, width))

    nodes, kernels = arrays["nodes"], arrays["kernels"]
    links, walk = matrix("links", len(nodes)), matrix("walk", len(nodes))
    space = Space(*(arrays[name] for name in _SPACE))
    shares = matrix("shares", kernels.shape[1])
    return Graph(space, nodes, arrays["points"], arrays["islands"], links, walk, shares, kernels)


def _build(X: Any, seed: int, parts: Parts) -> dict[str, np.ndarray]:
    from scipy.sparse import csgraph

    rng = np.random.default_rng(seed)
    space = fit_space(X, rng, tails=parts.tails)
    nodes, neighbors, links = _place_rows(X, space, rng)
    weights = neighbors.graph(parts.neighbors)
    walk = _unit_rows(weights)
    islands = csgraph.connected_components(walk, directed=False)[1]
    with progress("Building kernels", 1 + len(parts.leaks)) as advance:
        shares = _share_out(walk, islands, rng)
        # The graph of the anchors has the smoothness of the whole graph, for functions that the shares can express.
        coarse = (shares.T @ (weights @ shares)).toarray()
        advance(1)
        kernels = np.empty((len(parts.leaks), *coarse.shape), np.float32)
        for kernel, leak in zip(kernels, parts.leaks, strict=True):
            kernel[:] = _kernel(coarse, leak)
            advance(1)
    arrays = {name: getattr(space, name) for name in _SPACE}
    for name, matrix in zip(_SPARSE, (links, walk, shares), strict=True):
        arrays |= {f"{name}-{part}": getattr(matrix, part) for part in _SPARSE_PARTS}
    return arrays | {"nodes": nodes, "points": neighbors.points, "islands": islands, "kernels": kernels}


def _place_rows(X: Any, space: Space, rng: np.random.Generator) -> tuple[np.ndarray, Neighbors, sparse.csr_array]:
    """Return the rows that become nodes, a search among them, and every row's links to them."""
    size = X.shape[0]
    order = rng.permutation(size)
    sample, rest = np.sort(order[:MOST_NODES]), np.sort(order[MOST_NODES:])
    points = space.transform(X[sample] if len(rest) else X) + 0.0  # No −0.0, so that equal rows have equal bytes.
    _, first, copy_of = np.unique(points.view(f"V{4 * points.shape[1]}").ravel(), True, True)
    distinct = np.sort(first)
    neighbors = Neighbors(points[distinct])
    blocks = [_indicator(np.searchsorted(distinct, first[copy_of]), len(distinct))]
    with progress("Placing rows", len(rest)) as advance:
        for start in range(0, len(rest), BLOCK):
            blocks.append(neighbors.links(space.transform(X[rest[start : start + BLOCK]])))
            advance(blocks[-1].shape[0])
    links = sparse.vstack(blocks, format="csr")[np.argsort(np.concatenate([sample, rest]))]
    return sample[distinct], neighbors, links


def _share_out(walk: sparse.csr_array, islands: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Return (nodes, anchors) weights: each node joins the anchor that is nearest along the graph, then they blur."""
    size = walk.shape[0]
    if size <= MOST_ANCHORS:
        return _indicator(np.arange(size), size)
    from scipy.sparse import csgraph

    order = rng.permutation(size)
    # Every island gets an anchor, as far as they go round. A node that reaches none gets no weights.
    leaders = np.sort(np.unique(islands[order], return_index=True)[1])[: MOST_ANCHORS // 2]
    anchors = np.concatenate([order[leaders], np.delete(order, leaders)])[:MOST_ANCHORS]
    lengths = sparse.csr_array((0.1 - np.log(walk.data), walk.indices, walk.indptr), walk.shape)
    source = csgraph.dijkstra(lengths, False, anchors, return_predecessors=True, min_only=True)[2]
    position = np.full(size, -1)
    position[anchors] = np.arange(MOST_ANCHORS)
    shares = _indicator(np.where(source >= 0, position[source.clip(min=0)], -1), MOST_ANCHORS)
    for _ in range(2):
        shares = (shares + walk @ shares) / 2
        shares.data[shares.data < 0.02] = 0
        shares.eliminate_zeros()
    return _unit_rows(shares).astype(np.float32)


def _kernel(weights: np.ndarray, leak: float) -> np.ndarray:
    root = np.sqrt(weights.sum(axis=1) + 1e-12)
    system = (1 + leak) * np.eye(len(root), dtype=np.float32) - weights / root / root[:, None]
    # A faint link between all anchors keeps the inverse clear of subnormal numbers, which are very slow.
    system -= 1e-12
    half = np.triu(lapack.spotri(lapack.spotrf(system.T, overwrite_a=True)[0], overwrite_c=True)[0])
    inverse = half + np.triu(half, 1).T
    inverse /= np.linalg.norm(inverse, axis=1, keepdims=True)
    return inverse @ inverse.T


def _indicator(columns: np.ndarray, width: int) -> sparse.csr_array:
    """Return a matrix with a 1 in each row's column, where that is not negative."""
    rows = np.flatnonzero(columns >= 0).astype(np.int32)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, columns[rows].astype(np.int32))), (len(columns), width))


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-20)) @ matrix)
