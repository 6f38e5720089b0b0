"""The members of a self-training run, and their growing training set."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from fewlabel.methods.bands.polynomial_model import Design, PolynomialModel
from fewlabel.models.band_classifier import per_class, signed_targets
from fewlabel.models.uncertainty import rad

_TIE = 1e-9  # a member whose best scores are this close names no class


class Committee:
    """Train `models`, each on its own view of the same rows.

    Polynomial models are updated from their last fit, with the kernel of their first, and those with the same view,
    kernel and ridge share their terms and band. Any other model is fitted anew.
    """

    def __init__(self, models: Sequence[Any], views: Sequence[Any]) -> None:
        self.models, self.views = models, views

    def fit(self, rows: np.ndarray, codes: np.ndarray) -> Self:
        """Train on the given labels: the classes `codes` of these `rows`."""
        self.rows, self.codes = rows, codes
        self._classes, self._weights = np.unique(codes), np.ones(len(rows))
        self._shared: dict[tuple, tuple[Any, Design]] = {}
        self._designs = [self._design_for(model, view) for model, view in zip(self.models, self.views, strict=True)]
        self._train()
        return self

    def _design_for(self, model: Any, view: Any) -> Design | None:
        if not isinstance(model, PolynomialModel):
            return None
        X, weights = view[self.rows], self._weights
        model.classes_, model.n_features_in_ = self._classes, X.shape[1]
        key = id(view), model._start(X, weights), model.alpha
        if key not in self._shared:
            self._shared[key] = view, Design(*key[1:]).fit(X, weights)
        return self._shared[key][1]

    def _train(self) -> None:
        self._targets = signed_targets(self.codes, len(self._classes))
        for model, view, design in zip(self.models, self.views, self._designs, strict=True):
            if design is not None:
                model._learn(design, self._targets)
            elif has_fit_parameter(model, "sample_weight"):
                model.fit(view[self.rows], self.codes, sample_weight=self._weights)
            else:
                model.fit(view[self.rows], self.codes)

    def add(self, rows: np.ndarray, codes: np.ndarray, weight: float) -> None:
        """Train on these rows too."""
        self.rows, self.codes = np.concatenate([self.rows, rows]), np.concatenate([self.codes, codes])
        self._weights = np.concatenate([self._weights, np.full(len(rows), weight)])
        for view, design in self._shared.values():
            design.extend(view[rows], self._weights[-len(rows) :])
        self._train()

    def finish(self) -> None:
        """Compute the models' residuals, which only their normalized bands and half-widths need."""
        for model, design in zip(self.models, self._designs, strict=True):
            if design is not None:
                model._finish(design, self._targets)

    def eligible(
        self, rows: np.ndarray, window: tuple[float, float], closed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return those of `rows` whose bands are all in the `window`, and on whose class all members agree.

        With them come that class, which is never one of the `closed`, and the members' mean RAD: the distance from
        their outputs to the nearest class's target. A row that fails one test is spared the others.
        """
        rows, codes, rads = self._agreed(rows, closed)
        inside = self._inside_window(rows, window)
        return rows[inside], codes[inside], rads[inside]

    def _agreed(self, rows: np.ndarray, closed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the rows on whose class all members agree, that class, and their mean RAD."""
        codes, rads = np.zeros(len(rows), dtype=int), np.zeros(len(rows))
        for position, (model, view, design) in enumerate(zip(self.models, self.views, self._designs, strict=True)):
            if not len(rows):
                break
            scores = per_class(model.decision_function(view[rows]) if design is None else model._decide(view[rows]))
            best = scores.argmax(axis=1)
            top = np.partition(scores, -2, axis=1)
            passed = (best == codes if position else ~closed[best]) & (top[:, -1] - top[:, -2] > _TIE)
            rows, codes, rads = rows[passed], best[passed], (rads + rad((scores + 1) / 2) / len(self.models))[passed]
        return rows, codes, rads

    def _inside_window(self, rows: np.ndarray, window: tuple[float, float]) -> np.ndarray:
        """Return the positions in `rows` at which every member's renormalized band lies in the window."""
        inside, tested = np.arange(len(rows)), []
        for model, view, design in zip(self.models, self.views, self._designs, strict=True):
            band = model if design is None else model._band
            if band in tested or not len(inside) or window == (0, np.inf):
                continue
            tested.append(band)
            X = view[rows[inside]]
            width = model.confidence_band(X) if design is None else band.renormalized(model._c0(X))
            inside = inside[(window[0] <= width) & (width <= window[1])]
        return inside
