"""Ask about rows where the band is wide and the members are unsure."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.utils.extmath import row_norms

from fewlabel.methods.bands.default_view import unbounded
from fewlabel.methods.bands.polynomial_terms import Kernel, Monomials
from fewlabel.methods.bands.settings import SETTINGS
from fewlabel.models.band import Band
from fewlabel.models.blocks import in_blocks


def urgency(margin: np.ndarray, disagree: np.ndarray | bool) -> np.ndarray:
    """Return about 1 or more for rows whose classes tie or on which the members disagree, and little for sure ones."""
    return SETTINGS.min_urgency + (1 - margin) ** 4 + SETTINGS.disagreement_urgency * disagree


def pick_by_band(
    Z: np.ndarray, answered: np.ndarray, urgency: np.ndarray, n_pending: int, count: int, rng: np.random.Generator
) -> list[int]:
    """Take the row with the most variance times urgency, narrow the band as if it were answered, and repeat.

    Parameters
    ----------
    Z, answered : ndarray of shape (rows, components)
        The rows to choose from and the answered rows, in the default view.
    urgency : ndarray of shape (len(Z),)
    n_pending : int
        So many of the first rows of Z have been asked about already.

    Returns
    -------
    list of int
        `count` further positions in Z, best first.
    """
    whitened, distance = _whitened_terms(Z, answered), _squared_distance(Z, answered)
    variance = row_norms(whitened, squared=True)
    noise = variance.mean() / 100  # Next to none, so that a picked row's copies are worth nothing.
    factors, taken = np.empty((n_pending + count, len(Z))), np.zeros(len(Z), dtype=bool)
    picks = []
    for step in range(n_pending + count):
        if step < n_pending:
            best = step
        elif (len(answered) + step + 1) % SETTINGS.explore_every == 0:
            # Drawn by weight, a far cluster outweighs a single outlier.
            weights = np.where(taken, 0, distance * np.maximum(variance, 0) + 1e-100)
            best = int(rng.choice(len(Z), p=weights / weights.sum()))
        else:
            best = int(np.argmax(np.where(taken, -np.inf, urgency * variance)))
        covariance = whitened @ whitened[best] - factors[:step, best] @ factors[:step]
        factors[step] = covariance / np.sqrt(max(covariance[best], 0) + noise)
        variance -= factors[step] ** 2
        taken[best] = True
        picks.append(best)
    return picks[n_pending:]


def _whitened_terms(Z: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """Return coordinates in which the dot product of two rows of Z is the covariance of a polynomial's outputs.

    The band is that of the answers alone: self-labeled rows would make a cluster that nobody has seen look known.
    """
    monomials = Monomials(Kernel(degree=2, gamma=1.0), Z.shape[1])
    terms = in_blocks(monomials.transform, Z)
    # Relative to the band before any answer, or the rows farthest out would always win.
    terms /= row_norms(terms)[:, None]
    if not len(answered):
        return terms
    return Band(in_blocks(monomials.transform, answered), np.ones(len(answered)), SETTINGS.picking_ridge).whiten(terms)


def _squared_distance(Z: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """Return each row's squared distance to the nearest answered row; 1 if there is none."""
    if not len(answered):
        return np.ones(len(Z))
    return pairwise_distances_argmin_min(unbounded(Z), unbounded(answered))[1] ** 2
