"""The next questions. Only the picks come from a model: the audit's rows and the random ones follow from the log."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from fewlabel.loop.events import BLIND, Reason
from fewlabel.loop.looks import rows_to_repeat
from fewlabel.loop.state import State
from fewlabel.loop.streams import PICKS, RANDOM_ROWS, REPEATS

RANDOM_EVERY = 6  #: One learning question in this many is a random row. They reveal confident mistakes.
_MOST_RANDOM = 5000
# Where this many answers all agree, every second question is random: only such rows can show that a class is rare.
_ALL_AGREE = 30
_BUDGET_WITHOUT_MODEL = 0.25  # The rest of a budget is kept for the model's picks and the audit.
#: The share of a budget's rest that an audit's new rows may take in one batch, and the rows that they always may.
#: Which rows it needs later, second looks included, turns on these answers, so a larger batch leaves it stranded.
_AUDIT_AT_ONCE, _ALWAYS_AT_ONCE = 1 / 3, 25

#: Takes a count, a mask of the rows that may be asked about, the rows that are out, and random numbers.
#: Returns at most that many of the free rows, best first.
Picker = Callable[[int, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Batch:
    """Questions that are not in the log yet."""

    reasons: dict[int, Reason] = field(default_factory=dict)  #: By row, in the order of asking.
    drawn: list[int] = field(default_factory=list)  #: The rows that join the random sample with them.
    picked: list[int] = field(default_factory=list)  #: Those of the rows that the picker chose.


def next_batch(
    state: State, count: int, out: np.ndarray, now: float, pick: Picker | None, by: str | None = None
) -> Batch:
    """Return up to `count` questions.

    Parameters
    ----------
    state : State
    count : int
    out : ndarray
        The rows that someone is answering. They are not asked again, and they use up budget.
    now : float
        Seconds since the epoch.
    pick : Picker or None
        None while the model is far from ready. Random rows then stand in for its picks.
    by : str, optional
        Who is to answer them.
    """
    # Without a budget, a plan is only a forecast and need not cut a batch short.
    audit = state.running_audit
    room = audit.room if audit else state.left if state.budget is None else state.learning_left
    count = min(count, room - len(out))
    if state.done or count <= 0:
        return Batch()
    if not audit and (state.is_checking or (state.plan is None and state.limits.has_end and pick is not None)):
        return Batch()  # Only a new plan can say whether to go on.
    ready, waiting = rows_to_repeat(state, out, room - len(out), by, now)
    n_new = count - len(ready)
    if audit and audit.audits and state.budget is not None:
        n_new = min(n_new, max(int(_AUDIT_AT_ONCE * (room - len(out))), _ALWAYS_AT_ONCE))
    fresh = _new_rows(state, n_new, out, now, pick) if n_new > 0 else Batch()
    if not (repeats := [*ready, *waiting][: count - len(fresh.reasons)]):
        return fresh
    # They go at random among the new rows, which keep their order.
    questions, rng = list(fresh.reasons.items()), np.random.default_rng([state.seed, REPEATS, state.spent, len(out)])
    for row in repeats:
        questions.insert(rng.integers(len(questions) + 1), (row, "again"))
    return replace(fresh, reasons=dict(questions))


def _new_rows(state: State, count: int, out: np.ndarray, now: float, pick: Picker | None) -> Batch:
    if audit := state.running_audit:
        rows = audit.questions(count + len(out))
        return Batch(dict.fromkeys(rows[~np.isin(rows, out)][:count].tolist(), "audit"))
    if pick is None:
        return _random_batch(state, count, out)
    if state.plan and state.plan.finishing:
        free = _free_rows(state, out)
        free[state.frozen_labels()[0]] = False
        return Batch(dict.fromkeys(np.flatnonzero(free)[:count].tolist(), "rest"))
    return _learning_batch(state, count, out, now, pick)


def picks_from(rows: list[int]) -> Picker:
    """Return a picker that goes through rows that a model has picked earlier."""
    picked = np.array(rows, dtype=np.int64)
    return lambda count, free, out, rng: picked[free[picked]][:count]


def random_order(seed: int, n_rows: int) -> np.ndarray:
    """Return the order in which a pool's rows join the random sample."""
    return np.random.default_rng([seed, RANDOM_ROWS]).choice(n_rows, min(n_rows, _MOST_RANDOM), replace=False)


def _free_rows(state: State, out: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that may be asked about, in the batch that the plan works on."""
    free = state.untouched()
    free[out] = False
    if state.plan and state.limits.goal != "measure":
        rows = state.rows_of(state.plan.batch)
        free[: rows.start] = free[rows.stop :] = False
    return free


def _random_batch(state: State, count: int, out: np.ndarray) -> Batch:
    """Return the next rows of the random sample, which need neither a model nor a plan."""
    if state.alphas or state.survey:  # Further answers could wear down what has been shown.
        return Batch()
    if state.budget is not None:
        count = min(count, int(_BUDGET_WITHOUT_MODEL * state.budget) - state.spent - len(out))
    rows, drawn = _draw(state, max(count, 0), _free_rows(state, out))
    return Batch(dict.fromkeys(rows.tolist(), "random"), drawn)


def _learning_batch(state: State, count: int, out: np.ndarray, now: float, pick: Picker) -> Batch:
    free = _free_rows(state, out)
    # Answers to certified rows would wear the certificate down, and could not change their frozen labels.
    certified = state.frozen_labels()[0]
    if free.sum() > free[certified].sum():
        free[certified] = False
    count = min(count, int(free.sum()))

    # Questions whose time is up go first. If they are answered late all the same, the budget still holds.
    lapsed = ((row, one.reason) for row, one in state.history.questions.items() if one.until <= now and free[row])
    again = dict([(row, reason) for row, reason in lapsed if reason not in BLIND][:count])
    free[list(again)] = False
    out, count = np.concatenate([out, np.fromiter(again, np.int64)]), count - len(again)

    turn = state.spent + len(out)
    every = 2 if len(state.answers) >= _ALL_AGREE and len(set(state.answers.values())) == 1 else RANDOM_EVERY
    slots = np.flatnonzero((turn + np.arange(count)) % every == every - 1)
    calibrates = state.max_error is not None and state.limits.goal not in ("measure", "find") and not len(certified)
    random, drawn = _draw(state, len(slots) if calibrates else 0, free)
    free[random] = False
    picked = []
    if count > len(random):
        rng = np.random.default_rng([state.seed, PICKS, turn])
        picked = pick(count - len(random), free, np.concatenate([out, random]), rng).tolist()
    questions: list[tuple[int, Reason]] = [(row, "learning") for row in picked]
    for slot, row in zip(slots.tolist(), random.tolist(), strict=False):
        questions.insert(slot, (row, "random"))
    return Batch(again | dict(questions), drawn, picked)


def _draw(state: State, count: int, free: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return the next `count` free rows of the random sample, and the rows that have to join it for that."""
    if not count:
        return np.empty(0, dtype=np.int64), []
    known, order = np.array(state.random_sample, dtype=np.int64), random_order(state.seed, state.n_rows)
    order = np.concatenate([known, order[~np.isin(order, known)]])
    places = np.flatnonzero(free[order])
    # Rows that are answered already join too as the order reaches them, or the sample would lack the hard ones.
    end = places[count] if count < len(places) else len(order)
    return order[places[:count]], order[len(known) : end].tolist()
