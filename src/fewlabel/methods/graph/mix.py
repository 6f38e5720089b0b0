"""The weights of a sum of kernels, by marginal likelihood."""

import numpy as np

from fewlabel.methods.graph.numerics import inverse_cholesky
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.views import Content, Views


def likeliest_mix(
    grams: list[np.ndarray],
    views: Views,
    content: Content,
    initial: np.ndarray,
    targets: np.ndarray,
    settings: GraphSettings,
) -> tuple[np.ndarray, float]:
    """Return the kernels' weights and the noise that make the targets likeliest, by MacKay's fixed point.

    A part's weight grows by the ratio of what it does explain to what it is expected to explain. Unlike
    cross-validation, the likelihood is not misled by the answers being to the hardest rows.

    Parameters
    ----------
    grams : list of ndarray of shape (answers, answers)
        The kernels beside the views'.
    views : Views
    content : Content
        Of the answered rows.
    initial : ndarray of shape (grams + views,)
        The weights before the answers tell.
    targets : ndarray of shape (answers, classes)
    """
    size, firmness = len(targets), settings.initial_mix_answers
    mix = initial = np.append(initial / initial.sum(), settings.initial_noise) / (1 + settings.initial_noise)
    parts = np.array([*grams, *views.wording_grams(content), np.eye(size)])
    parts = parts.reshape(len(parts), size * size)
    # The views of features, of which there may be hundreds, are never made into matrices.
    values, owner = views.values(content).astype(np.float64), len(grams) + views.view_of_value
    whole = np.delete(np.arange(len(mix)), len(grams) + np.arange(len(views.variances)))
    for _ in range(settings.mix_steps if np.any(targets) else 0):
        gram = (mix[whole] @ parts).reshape(size, size) + (values * mix[owner]) @ values.T
        root = inverse_cholesky(gram + settings.min_noise * np.eye(size))
        inverse = root.T @ root
        dual = inverse @ targets
        explained, expected = np.zeros((2, len(mix)))
        explained += np.bincount(owner, np.square(values.T @ dual).sum(axis=1), len(mix))
        expected += np.bincount(owner, np.square(root @ values).sum(axis=0), len(mix))
        explained[whole], expected[whole] = parts @ (dual @ dual.T).ravel(), parts @ inverse.ravel()
        explained *= size / np.vdot(dual, targets)
        mix = (mix * explained + firmness * initial) / (expected + firmness)
        mix /= mix.sum()
    mix = mix / mix[:-1].sum()
    return mix[:-1].astype(np.float32), float(settings.min_noise + mix[-1])
