"""The pool as a graph, and the kernels that follow it. The answers bear on it only by the views' weights.

Three levels keep the cost bounded. *Rows* are linked to a limited number of distinct *nodes*, which the neighbor graph
joins. Each node is a weighted mean of a few *anchors*, among which the kernels are dense. In a small pool, every
distinct row is a node and an anchor.
"""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from fewlabel.features.cache import cache_root, digest, read_array, write_array
from fewlabel.methods.base import Pool
from fewlabel.methods.graph.blend import Blend
from fewlabel.methods.graph.coordinates import Coordinates, fit_coordinates
from fewlabel.methods.graph.neighbors import Neighbors
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.views import Content, Views
from fewlabel.progress import progress

_SAMPLE_ROWS = 20_000
_VERSION = 3  # Of what `_build` computes. Raising it retires old caches.
_ANCHOR_BLUR_STEPS = 2
_MIN_ANCHOR_WEIGHT = 0.02
_MIN_EDGE_LENGTH = 0.1
_SPARSE = ("links", "walk", "anchor_weights")
_SPARSE_PARTS = ("data", "indices", "indptr")
_COORDINATES = tuple(field.name for field in fields(Coordinates))
_ARRAYS = (
    *_COORDINATES,
    "factors",
    "components",
    "nodes",
    "points",
    "islands",
    "kernels",
    *(f"{name}-{part}" for name in _SPARSE for part in _SPARSE_PARTS),
)


@dataclass(frozen=True)
class Graph:
    """A pool's nodes, their neighbors and their kernels."""

    settings: GraphSettings
    views: Views
    blend: Blend
    coordinates: Coordinates
    nodes: np.ndarray  #: The first row of each node.
    points: np.ndarray  #: (nodes, width) The nodes' coordinates.
    content: Content  #: The nodes' features and terms.
    islands: np.ndarray  #: Each node's *island*: its connected component.
    links: sparse.csr_array  #: (rows, nodes) Where each row lies among the nodes.
    walk: sparse.csr_array  #: (nodes, nodes) One step of a random walk on the graph.
    anchor_weights: sparse.csr_array  #: (nodes, anchors) Each node's weights on the anchors.
    kernels: np.ndarray  #: (kernels, anchors, anchors) ((1 + ε)I − S)⁻² with a unit diagonal, for each ε.

    def points_of(self, X: Any, terms: sparse.csr_array) -> np.ndarray:
        """Return the coordinates of any rows."""
        return self.coordinates.transform(self.blend.apply(X, terms))

    @cached_property
    def neighbors(self) -> Neighbors:
        """Places new rows among the nodes."""
        return Neighbors(self.points, self.settings)

    @cached_property
    def node_of(self) -> np.ndarray:
        """Each row's own node, or else its nearest."""
        return self.links.indices[self.links.indptr[:-1]]


def build_graph(pool: Pool, views: Views, settings: GraphSettings, weights: np.ndarray | None = None) -> Graph:
    """Return a pool's graph, from the cache if it is there. With `weights` for the views, distances follow those."""
    if pool.cache_dir is None:
        return _assemble(_build(pool, views, weights, settings, None), pool, views, settings)
    X = pool.X
    key = hashlib.sha256(repr((_VERSION, pool.seed, settings, X.shape, X.dtype, pool.views)).encode())
    for array in (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,):
        key.update(np.ascontiguousarray(array).data)
    folder = stale = cache_root(pool.cache_dir) / "graph" / key.hexdigest()[:32]
    if weights is not None:  # Only the latest of these is kept.
        for text in pool.text_cells.flat:
            key.update(digest(text))
        key.update(weights.tobytes())
        stale = folder.with_suffix(".weighted")
        folder = stale / key.hexdigest()[:32]
    arrays = {name: array for name in _ARRAYS if (array := read_array(folder / f"{name}.npy")) is not None}
    if len(arrays) < len(_ARRAYS):
        unfinished = stale.with_suffix(".unfinished")
        arrays = _build(pool, views, weights, settings, unfinished / folder.name)
        shutil.rmtree(stale, ignore_errors=True)  # If writing fails halfway, two builds must not be mixed.
        for name, array in arrays.items():
            write_array(folder / f"{name}.npy", array)
        shutil.rmtree(unfinished, ignore_errors=True)
    return _assemble(arrays, pool, views, settings)


def _assemble(arrays: dict[str, np.ndarray], pool: Pool, views: Views, settings: GraphSettings) -> Graph:
    def matrix(name: str, width: int) -> sparse.csr_array:
        data, indices, starts = (arrays[f"{name}-{part}"] for part in _SPARSE_PARTS)
        return sparse.csr_array((data, indices, starts), (len(starts) - 1, width))

    nodes, kernels = arrays["nodes"], arrays["kernels"]
    return Graph(
        settings,
        views,
        Blend(arrays["factors"], arrays["components"]),
        Coordinates(*(arrays[name] for name in _COORDINATES)),
        nodes,
        arrays["points"],
        views.content(pool.X[nodes], pool.terms(nodes)),
        arrays["islands"],
        matrix("links", len(nodes)),
        matrix("walk", len(nodes)),
        matrix("anchor_weights", kernels.shape[1]),
        kernels,
    )


def _build(
    pool: Pool, views: Views, view_weights: np.ndarray | None, settings: GraphSettings, folder: Path | None
) -> dict[str, np.ndarray]:
    """Return the graph as plain arrays, which can be cached. Its searches go on from what they left in `folder`."""
    from scipy.sparse import csgraph

    rng, size = np.random.default_rng(pool.seed), pool.X.shape[0]
    blend = Blend.of(pool, views, view_weights, rng, settings)
    sample = np.sort(rng.choice(size, _SAMPLE_ROWS, replace=False)) if size > _SAMPLE_ROWS else np.arange(size)
    coordinates = fit_coordinates(blend.at_rows(pool, sample), rng, settings)
    nodes, neighbors, links = _place_rows(
        size, lambda rows: coordinates.transform(blend.at_rows(pool, rows)), rng, settings, folder
    )
    weights = neighbors.edges(_search_folder(folder, "edges", neighbors))
    walk = _normalize_rows(weights)
    islands = csgraph.connected_components(walk, directed=False)[1]
    with progress("Building kernels", 1 + len(settings.kernel_shifts)) as advance:
        anchor_weights = _anchor_weights(walk, islands, settings.max_anchors, rng)
        # The graph of the anchors has the smoothness of the whole graph, for functions that anchors can express.
        coarse = (anchor_weights.T @ (weights @ anchor_weights)).toarray()
        advance(1)
        kernels = np.empty((len(settings.kernel_shifts), *coarse.shape), np.float32)
        for kernel, shift in zip(kernels, settings.kernel_shifts, strict=True):
            kernel[:] = _graph_kernel(coarse, shift)
            advance(1)
    arrays = {name: getattr(coordinates, name) for name in _COORDINATES} | vars(blend)
    for name, matrix in zip(_SPARSE, (links, walk, anchor_weights), strict=True):
        arrays |= {f"{name}-{part}": getattr(matrix, part) for part in _SPARSE_PARTS}
    return arrays | {"nodes": nodes, "points": neighbors.points, "islands": islands, "kernels": kernels}


def _place_rows(
    size: int,
    points_at: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
    settings: GraphSettings,
    folder: Path | None,
) -> tuple[np.ndarray, Neighbors, sparse.csr_array]:
    """Return the rows that become nodes, a search among them, and every row's links to them."""
    order = rng.permutation(size)
    sample, rest = np.sort(order[: settings.max_nodes]), np.sort(order[settings.max_nodes :])
    points = points_at(sample) + 0.0  # No −0.0, so that equal rows have equal bytes.
    as_bytes = points.view(f"V{4 * points.shape[1]}").ravel()
    _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    distinct = np.sort(first)
    neighbors = Neighbors(points[distinct], settings)
    blocks = [_one_hot(np.searchsorted(distinct, first[copy_of]), len(distinct))]
    if len(rest):
        folder = _search_folder(folder, "links", neighbors)
        blocks.append(neighbors.links_of_many(lambda block: points_at(rest[block]), len(rest), folder))
    links = sparse.vstack(blocks, format="csr")[np.argsort(np.concatenate([sample, rest]))]
    return sample[distinct], neighbors, links


def _search_folder(folder: Path | None, name: str, neighbors: Neighbors) -> Path | None:
    """Return where a search keeps its blocks. Another machine may round the nodes differently, and so number them."""
    return folder and folder / f"{name}-{hashlib.sha256(neighbors.points.data).hexdigest()[:32]}"


def _anchor_weights(
    walk: sparse.csr_array, islands: np.ndarray, n_anchors: int, rng: np.random.Generator
) -> sparse.csr_array:
    """Return (nodes, anchors) weights: each node joins the anchor that is nearest along the graph, then they blur."""
    size = walk.shape[0]
    if size <= n_anchors:
        return _one_hot(np.arange(size), size)
    from scipy.sparse import csgraph

    order = rng.permutation(size)
    # Every island gets an anchor, as far as they go round. A node that reaches none gets no weights.
    leaders = np.sort(np.unique(islands[order], return_index=True)[1])[: n_anchors // 2]
    anchors = np.concatenate([order[leaders], np.delete(order, leaders)])[:n_anchors]
    lengths = sparse.csr_array((_MIN_EDGE_LENGTH - np.log(walk.data), walk.indices, walk.indptr), walk.shape)
    source = csgraph.dijkstra(lengths, False, anchors, return_predecessors=True, min_only=True)[2]
    position = np.full(size, -1)
    position[anchors] = np.arange(n_anchors)
    anchor_weights = _one_hot(np.where(source >= 0, position[source.clip(min=0)], -1), n_anchors)
    for _ in range(_ANCHOR_BLUR_STEPS):
        anchor_weights = (anchor_weights + walk @ anchor_weights) / 2
        anchor_weights.data[anchor_weights.data < _MIN_ANCHOR_WEIGHT] = 0
        anchor_weights.eliminate_zeros()
    return _normalize_rows(anchor_weights).astype(np.float32)


def _graph_kernel(weights: np.ndarray, shift: float) -> np.ndarray:
    """Return ((1 + shift)I − S)⁻² scaled to a unit diagonal, where S = D^−½ W D^−½ for the edge weights W."""
    root = np.sqrt(weights.sum(axis=1) + 1e-12)
    system = (1 + shift) * np.eye(len(root), dtype=np.float32) - weights / root / root[:, None]
    # A faint link between all anchors keeps the inverse clear of subnormal numbers, which are very slow.
    system -= 1e-12
    half = np.triu(lapack.spotri(lapack.spotrf(system.T, overwrite_a=True)[0], overwrite_c=True)[0])
    inverse = half + np.triu(half, 1).T
    inverse /= np.linalg.norm(inverse, axis=1, keepdims=True)
    return inverse @ inverse.T


def _one_hot(columns: np.ndarray, width: int) -> sparse.csr_array:
    """Return a matrix with a 1 in each row's column, where that is not negative."""
    rows = np.flatnonzero(columns >= 0).astype(np.int32)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, columns[rows].astype(np.int32))), (len(columns), width))


def _normalize_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-20)) @ matrix)
