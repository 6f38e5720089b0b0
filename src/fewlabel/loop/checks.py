"""Checks on what a caller passes to the loop."""

import secrets
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.loop.events import Configured


def check_share(value: Any, name: str, example: float) -> float:
    """Return a number between 0 and 1, or refuse the parameter `name`."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise FewlabelError(f"{name} must be a share between 0 and 1, such as {example}, not {value!r}.")
    return float(value)


def check_count(value: Any, name: str, least: int) -> int:
    """Return a whole number from `least` up, or refuse the parameter `name`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise FewlabelError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_limits(limits: Configured) -> Configured:
    """Return a job's limits as plain numbers."""
    max_error = None if limits.max_error is None else check_share(limits.max_error, "max_error", 0.05)
    budget = None if limits.budget is None else check_count(limits.budget, "budget", 0)
    return Configured(limits.n_rows, max_error, budget)


def check_seed(random_state: Any) -> int:
    """Return a seed for a number, a random generator or None."""
    if random_state is None:
        return secrets.randbits(31)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(3))
    return check_count(random_state, "random_state", 0)


def check_rows(rows: Any, n_rows: int) -> np.ndarray:
    """Return row positions as an int array. Masks, fractions and negative positions are refused, not reinterpreted."""
    if not hasattr(rows, "__array__"):
        rows = list(rows) if isinstance(rows, Iterable) else [rows]
    array = np.atleast_1d(np.asarray(rows))
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise FewlabelError(f"Rows are zero-based whole positions, not {array.dtype} values of shape {array.shape}.")
    array = array.astype(np.int64)
    if (outside := array[(array < 0) | (array >= n_rows)]).size:
        raise FewlabelError(f"There is no row {outside[0]}: rows run from 0 to {n_rows - 1}.")
    return array
