"""The next questions."""

from collections.abc import Callable

import numpy as np

from fewlabel.loop.belief import Belief
from fewlabel.loop.probes import EVERY, PICKS, probe_order
from fewlabel.loop.state import State


def questions(state: State, belief: Callable[[], Belief], count: int, pending: np.ndarray) -> np.ndarray:
    """Return up to `count` rows. The `pending` ones are with someone else, so they use up budget."""
    # Without a budget, a plan is only a forecast and need not cut a batch short.
    room = state.left if state.budget is None or state.running_audit else state.lessons_left
    count = min(count, room - len(pending))
    if state.done or count <= 0:
        return np.empty(0, dtype=np.int64)
    if audit := state.running_audit:
        rows = audit.questions(count + len(pending))
        return rows[~np.isin(rows, pending)][:count]
    return _lessons(state, belief(), count, pending)


def _lessons(state: State, belief: Belief, count: int, pending: np.ndarray) -> np.ndarray:
    free = state.untouched()
    free[pending] = False
    # Answers to certified rows would wear the certificate down, and could not change their frozen labels.
    certified = state.certified_labels()[0]
    if free.sum() > free[certified].sum():
        free[certified] = False
    count = min(count, int(free.sum()))

    rows = np.full(count, -1, dtype=np.int64)
    turn = state.spent + len(pending)
    if state.max_error is not None:
        order = probe_order(state)
        # Where many answers all agree, only random rows can show that other classes are rare.
        every = 2 if len(state.answers) >= 30 and len(set(state.answers.values())) == 1 else EVERY
        slots = np.flatnonzero((turn + np.arange(count)) % every == every - 1)
        probes = order[free[order]][: 0 if len(certified) else len(slots)]
        rows[slots[: len(probes)]] = probes
        free[probes] = False
        pending = np.concatenate([pending, probes])
    if to_pick := int(np.sum(rows < 0)):
        rng = np.random.default_rng([state.seed, PICKS, turn])
        rows[rows < 0] = belief.fit.pick(to_pick, np.flatnonzero(free), pending, rng)
    return rows
