"""What a fit's labels rest on, for any method: how far its probabilities move when one view is shuffled."""

from collections import Counter
from typing import Any

import numpy as np

from fewlabel.features.arrays import is_sparse
from fewlabel.methods.base import Fit, Pool

_SHUFFLED_ROWS = 3000  #: In all, over the views.
_SAMPLE_ROWS = (16, 200)  #: The fewest and the most for each view.
_MAX_VIEWS = 500
_MIN_SHARE = 0.005


def reliance(fit: Fit, pool: Pool) -> dict[str, float]:
    """Return each view's and each prior's share of the fit's probabilities, largest first.

    A view's effect is the mean distance that the probabilities of some rows move when each gets that view from
    another row. Shares under half a percent are left out, and the rest sum to 1.
    """
    unnamed = len(pool.views) == 1 and pool.views[0].name == "features"
    if unnamed or is_sparse(pool.X) or not 0 < len(pool.views) <= _MAX_VIEWS:
        return {}
    texts = pool.text_cells
    count = np.clip(_SHUFFLED_ROWS // (len(pool.views) + texts.shape[1]), *_SAMPLE_ROWS)
    rows = np.random.default_rng(pool.seed).permutation(len(texts))[:count]
    others = np.roll(rows, 1)
    variants: list[tuple[str, Any, np.ndarray]] = [("", pool.X[rows], texts[rows])]
    for view in pool.views:
        variants.append((view.name, _with_columns(pool.X, rows, others, view.columns), texts[rows]))
    for column in range(texts.shape[1]):
        shuffled = _with_columns(texts, rows, others, slice(column, column + 1))
        variants.append((pool.wording.view_name(column), pool.X[rows], shuffled))
    names, features, cells = zip(*variants, strict=True)
    stacked = fit.predict_rows(np.concatenate(features), np.concatenate(cells), np.tile(rows, len(variants)))
    plain, *changed = np.split(stacked, len(variants))
    effects: Counter[str] = Counter()
    for name, probabilities in zip(names[1:], changed, strict=True):
        effects.update({name: _distance(plain, probabilities)})
    for name, probabilities in fit.with_other_priors(rows, others).items():
        effects.update({name: _distance(fit.probabilities(rows), probabilities)})
    kept = {name: effect for name, effect in effects.most_common() if effect > _MIN_SHARE * effects.total() + 1e-6}
    return {name: effect / sum(kept.values()) for name, effect in kept.items()}


def _with_columns(matrix: np.ndarray, rows: np.ndarray, others: np.ndarray, columns: slice) -> np.ndarray:
    """Return some rows of a matrix, with some columns taken from other rows."""
    mixed = matrix[rows]
    mixed[:, columns] = matrix[others, columns]
    return mixed


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first - second).sum(axis=1).mean())
