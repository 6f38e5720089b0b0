"""Whether rows that join a pool are unlike its earlier rows, or like a class of their own.

Both tests are exact if the new rows are drawn like the earlier ones, whatever their distribution. Each then raises a
false alarm with a chance of at most `LEVEL`.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewlabel.features.arrays import is_sparse

LEVEL = 0.005
FAR_SHARE = 0.05  #: A row is far if only this share of the earlier rows would lie farther from the others.
_NOTABLE = 3 * FAR_SHARE  # A large sample would also show shifts that are too small to matter.
_MOST_NEW, _MOST_EARLIER = 1_000, 3_000  # Larger sets are sampled.
_FEWEST_EARLIER = 50
_NEIGHBORS = 5  # Fewer take a class that has merely grown for a new one, and more miss small classes.
_SMALLEST_GROUP = 3
_SHUFFLES = 399


@dataclass(frozen=True)
class Novelty:
    """What is unusual about new rows."""

    far_share: float | None = None  #: The share of them that are far from the earlier rows, if that is notably high.
    group: list[int] = field(default_factory=list)  #: Those with only new rows for neighbors, if not by chance.


def find_novelty(X: Any, earlier: np.ndarray, new: np.ndarray, seed: int) -> Novelty:
    """Compare the new rows of a pool with the earlier ones.

    Parameters
    ----------
    X : array or sparse matrix of shape (rows, features)
    earlier, new : ndarray of int
        Rows of `X`.
    seed : int

    Returns
    -------
    Novelty
    """
    rng = np.random.default_rng(seed)
    earlier = rng.permutation(earlier)[:_MOST_EARLIER]
    # Where new rows are the majority, a neighborhood of nothing else says little.
    new = rng.permutation(new)[: min(_MOST_NEW, len(earlier) // 2)]
    rows = _one_of_each(X, rng.permutation(np.concatenate([earlier, new])), rng)
    is_new = np.isin(rows, new)
    if np.sum(~is_new) < _FEWEST_EARLIER or not is_new.any():
        return Novelty()
    return Novelty(_far_share(X[rows], is_new), rows[_group(X[rows], is_new, rng)].tolist())


def _one_of_each(X: Any, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Drop repeated rows, since one message that was sent many times is no class."""
    direction, part = rng.normal(size=X.shape[1]), X[rows]
    projected = part @ direction if is_sparse(part) else (part * direction).sum(axis=1)
    return rows[np.sort(np.unique(projected, return_index=True)[1])]


def _far_share(X: Any, is_new: np.ndarray) -> float | None:
    """Hold out a third of the earlier rows, and compare their distances to the rest with those of the new rows."""
    from scipy.stats import hypergeom
    from sklearn.neighbors import NearestNeighbors

    held_out, reference = np.split(np.flatnonzero(~is_new), [np.sum(~is_new) // 3])
    nearest = NearestNeighbors(n_neighbors=3, algorithm="brute").fit(X[reference])
    usual, found = (nearest.kneighbors(X[rows])[0].mean(axis=1) for rows in (held_out, np.flatnonzero(is_new)))
    usual_place = int(np.ceil((1 - FAR_SHARE) * len(usual))) - 1
    n_far = int(np.sum(found > np.sort(usual)[usual_place]))
    # So many are far just if they are that many of the largest distances, with the held-out ones above the mark.
    n_largest = n_far + len(usual) - usual_place - 1
    chance = hypergeom.sf(n_far - 1, len(usual) + len(found), len(found), n_largest)
    return n_far / len(found) if chance <= LEVEL and n_far >= _NOTABLE * len(found) else None


def _group(X: Any, is_new: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the new rows whose neighbors are all new, unless shuffling the mark "new" often gives as many."""
    from sklearn.neighbors import NearestNeighbors

    neighbors = NearestNeighbors(n_neighbors=_NEIGHBORS, algorithm="brute").fit(X).kneighbors(return_distance=False)

    def enclosed(marked: np.ndarray) -> np.ndarray:
        return np.flatnonzero(marked)[marked[neighbors[marked]].all(axis=1)]

    found = enclosed(is_new)
    as_many = sum(len(enclosed(rng.permutation(is_new))) >= len(found) for _ in range(_SHUFFLES if len(found) else 0))
    return found if len(found) >= _SMALLEST_GROUP and (1 + as_many) / (1 + _SHUFFLES) <= LEVEL else found[:0]
