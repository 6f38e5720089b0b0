"""The prediction sets that a job exports, calibrated on its answers to uniformly drawn rows."""

import json
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np

from fewlabel.methods.base import Evidence
from fewlabel.methods.tcm.machine import TIE
from fewlabel.methods.tcm.probabilities import ProbabilityModel

MISS_RATE = 0.05  #: The share of unanswered rows whose set may lack the true class.


def prediction_sets(model: ProbabilityModel, X: Any, evidence: Evidence) -> np.ndarray | None:
    """Return a (rows, classes) mask for the pool X, or None if there are too few random answers to calibrate on."""
    # Each is judged without itself as a neighbor, as an unanswered row is.
    calibration = model.held_out.strangeness[evidence.uniform, evidence.codes[evidence.uniform]]
    # The sample speaks for the whole pool, and at worst all of the pool's misses lie in its unanswered rows.
    unanswered_share = (X.shape[0] - len(evidence.rows)) / max(X.shape[0] - len(calibration), 1)
    limit = conformal_limit(calibration, MISS_RATE * unanswered_share)
    if limit == np.inf:
        return None
    return model.machine.evaluate(X, lambda p_values: p_values.strangeness * (1 - TIE) <= limit)


def conformal_limit(calibration: np.ndarray, miss_rate: float) -> float:
    """Return the value that one more draw like the `calibration` values exceeds with a chance of at most `miss_rate`.

    Of m values it is the ⌊miss_rate (m + 1)⌋-th largest, and infinite if there are too few.
    """
    rank = int(miss_rate * (len(calibration) + 1))
    return float(np.sort(calibration)[-rank]) if rank else np.inf


def as_json_lists(sets: np.ndarray, names: list[Any]) -> np.ndarray:
    """Return each row of a (rows, classes) mask as a JSON list of names. Equal sets share one string."""
    packed = np.packbits(sets, axis=1)
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return np.array([_as_json(compress(names, mask)) for mask in sets[first]], dtype=object)[which]


def _as_json(names: Iterable[Any]) -> str:
    return json.dumps(list(names), ensure_ascii=False, default=str)
