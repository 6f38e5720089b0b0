"""How often people slip and disagree, as their repeated answers show."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from math import sqrt
from typing import Any

from fewlabel.audit.estimates import Estimate
from fewlabel.loop.state import State

_Z = 1.96
_LEAST_CHECKED, _LEAST_PAIRS = 20, 5  # Fewer rows than these say nothing of slips, or of agreement.
_PAIRS_NAMED, _LEAST_CONFUSED = 3, 2
#: For each error whose answers were split, people cause about this many: most others end after two answers.
_ERRORS_PER_SPLIT = 2.5
_LEAST_SPLIT, _LEAST_SLIPS = 3, 5  # The fewest on which to say that people disagree too often.
_NO_ROOM = 0.8  # An audit hardly passes with this share of the errors that it allows.


@dataclass(frozen=True)
class Disagreement:
    """A row whose answers differ.

    Attributes
    ----------
    row : int
    label : class
        The one that most of them give, or the first among equals.
    answers : list of (str or None, class)
        Who said what, in order.
    has_majority : bool
    """

    row: int
    label: Any
    answers: list[tuple[str | None, Any]]
    has_majority: bool

    def __str__(self) -> str:
        return f"row {self.row}: " + ", ".join(f"{label!r} from {by or 'someone'}" for by, label in self.answers)


@dataclass(frozen=True)
class People:
    """What second looks and overlapping answers show of those who answer.

    Attributes
    ----------
    slip_rate : Estimate or None
        The share of first answers that later ones overrule, among random rows that the machine labeled right.
    agreement : Estimate or None
        How often two people give a row the same class.
    confused : list of (class, class, int)
        The pairs of classes that the same rows were given most often, with the number of rows.
    second_looks : int
        The answers that went to rows asked again.
    too_unsure : bool
        Whether people disagree so often that faultless labels would fail an audit at `max_error`.
    """

    slip_rate: Estimate | None
    agreement: Estimate | None
    confused: list[tuple[Any, Any, int]]
    second_looks: int
    too_unsure: bool

    def __str__(self) -> str:
        parts = [f"People slip on {self.slip_rate} of their answers."] if self.slip_rate else []
        parts += [f"Two people agree on {self.agreement} of the rows."] if self.agreement else []
        if self.confused:
            pairs = ", ".join(f"“{one}” and “{other}” ({count} rows)" for one, other, count in self.confused)
            parts.append(f"Most often confused: {pairs}.")
        return " ".join(parts)

    def summary(self) -> dict[str, Any]:
        """Return it as JSON values."""
        estimates = {"slip_rate": self.slip_rate, "agreement": self.agreement}
        return vars(self) | {name: one and one.summary() for name, one in estimates.items()}


def disagreements(state: State) -> list[Disagreement]:
    """Return the rows whose answers differ, those without a majority first.

    A row that is to be asked again is left out, so that its next answer stays blind.
    """
    found = [
        Disagreement(row, state.label_of(row), _answers(state, row), state.has_majority(row))
        for row in state.history.contested
        if row not in state.looks.due and state.dissent(row)
    ]
    return sorted(found, key=lambda one: one.has_majority)


def people_of(state: State) -> People | None:
    """Return what is known of the people, or None if that is nothing."""
    looks, differing = state.looks, disagreements(state)
    slips = sum(looks.overruled.get(row, False) for row, agreed in looks.checked.items() if not agreed)
    right = len(looks.checked) - looks.disagreeing + slips
    slip_rate = _share(slips / right, right) if right >= _LEAST_CHECKED else None
    pairs = Counter(
        pair for one in differing for pair in combinations(sorted({label for _, label in one.answers}, key=str), 2)
    )
    confused = [(*pair, count) for pair, count in pairs.most_common(_PAIRS_NAMED) if count >= _LEAST_CONFUSED]
    # These count as errors although someone gave the frozen label.
    split = sum(looks.checked.get(one.row) is False and not looks.overruled.get(one.row, True) for one in differing)
    caused = max(
        _ERRORS_PER_SPLIT * split / len(looks.checked) if split >= _LEAST_SPLIT else 0,
        2 * (slips / right) ** 2 if slips >= _LEAST_SLIPS else 0,
    )
    people = People(slip_rate, _agreement(state), confused, looks.taken, caused >= _NO_ROOM * (state.max_error or 1))
    return people if str(people) else None


def _answers(state: State, row: int) -> list[tuple[str | None, Any]]:
    return [(entry.event.by, state.label_in(entry)) for entry in state.history.votes(row)]


def _agreement(state: State) -> Estimate | None:
    """Compare each row's first two answers, where they came from two people.

    An audit repeats all rows that disagree with the machine and few of the others, so each of those stands for many.
    Rows that were repeated because the model doubted them stand for none.
    """
    looks, same = state.looks, dict[bool | None, list[bool]]()
    for row in state.history.contested:
        answers = _answers(state, row)
        doubted = row in looks.overruled and row not in looks.checked
        if len(answers) > 1 and answers[0][0] != answers[1][0] and not doubted:
            kind = looks.checked[row] if row in looks.overruled else None
            same.setdefault(kind, []).append(answers[0][1] == answers[1][1])
    if True not in same:
        same.pop(False, None)
    if sum(map(len, same.values())) < _LEAST_PAIRS:
        return None
    sizes = {None: len(same.get(None, [])), True: len(looks.checked) - looks.disagreeing, False: looks.disagreeing}
    total = sum(sizes[kind] for kind in same)
    value = sum(sizes[kind] * sum(own) / len(own) for kind, own in same.items()) / total
    return _share(value, total**2 / sum(sizes[kind] ** 2 / len(own) for kind, own in same.items()))


def _share(value: float, count: float) -> Estimate:
    """Return a share of `count` rows with Wilson's interval, each end moved out by half a row."""

    def end(share: float, side: int) -> float:
        spread = _Z * sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
        return (share + _Z**2 / (2 * count) + side * spread) / (1 + _Z**2 / count)

    low, high = end(max(value - 0.5 / count, 0), -1), end(min(value + 0.5 / count, 1), 1)
    return Estimate(value, max(low, 0), min(high, 1))
