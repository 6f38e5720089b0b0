"""Checks on what a caller passes to the loop."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.loop.classes import as_label
from fewlabel.loop.events import GOALS, Configured

#: What a job can change while it keeps its answers.
LIMITS = ("max_error", "budget", "goal", "find", "min_recall", "learn", "second_look")
USUAL_RECALL = 0.95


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
    """Return a job's limits as plain values. Naming a class to find makes that the goal."""
    max_error = None if limits.max_error is None else check_share(limits.max_error, "max_error", 0.05)
    budget = None if limits.budget is None else check_count(limits.budget, "budget", 0)
    if limits.second_look not in (None, True, False):
        raise FewlabelError(f"second_look must be True or False, not {limits.second_look!r}.")
    modes = bool(limits.learn), None if limits.second_look is None else bool(limits.second_look)
    if (find := as_label(limits.find)) is not None:
        if limits.goal not in ("most", "find"):
            raise FewlabelError(
                f"Finding a class is a goal of its own, so it does not go with the goal {limits.goal!r}."
            )
        min_recall = check_share(USUAL_RECALL if limits.min_recall is None else limits.min_recall, "min_recall", 0.95)
        return Configured(limits.n_rows, max_error, budget, "find", find, min_recall, *modes)
    if limits.goal not in GOALS:
        raise FewlabelError(f"goal must be {', '.join(GOALS)}, not {limits.goal!r}. To find a class, name it in find.")
    if limits.min_recall is not None:
        raise FewlabelError("min_recall needs a class to find.")
    if max_error is None and limits.goal in ("all", "each"):
        raise FewlabelError(f"The goal {limits.goal!r} needs a max_error.")
    return Configured(limits.n_rows, max_error, budget, limits.goal, None, None, *modes)


def changed_limits(limits: Configured, changes: Mapping[str, Any]) -> Configured:
    """Return the limits with some changed. A new goal takes the place of finding a class, and the other way round."""
    if unknown := changes.keys() - set(LIMITS):
        raise FewlabelError(f"Only {', '.join(LIMITS)} can change, not {', '.join(sorted(unknown))}.")
    if changes.get("find") is not None:
        limits = replace(limits, goal="most")
    elif "find" in changes or changes.get("goal", "find") != "find":
        limits = replace(limits, goal="most" if limits.goal == "find" else limits.goal, find=None, min_recall=None)
    return check_limits(replace(limits, **changes))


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
