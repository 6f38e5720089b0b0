"""Second looks: rows that are asked again, blind, because people slip.

An answer that disagrees with a frozen label is asked again, and so are about as many that agree, so that a repeat
gives nothing away. Where a row's first two answers differ, a third decides. `docs/certificate.md` has the reasons.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from fewlabel.loop.streams import REPEATS

if TYPE_CHECKING:
    from fewlabel.loop.state import State

GAP = 10  #: The answers that come between two looks at a row, as long as there are other questions.
MOST_ANSWERS = 3  #: To one row.
_FEWEST_REPEATED, _MOST_REPEATED = 0.015, 0.1  # The shares of the agreeing answers that are asked again.
_IMAGINED_AGREEING = 20  # Keeps one early disagreement from setting that share.
_WAIT_FOR_ANOTHER = 4 * GAP  # The answers for which a row waits for someone else, before its own person gets it.
#: A sample for the estimates stops asking again once this many second looks have found no slip.
_ENOUGH_WITHOUT_SLIP = 12


@dataclass
class Looks:
    """The second looks of a job."""

    #: The rows to ask again, each with the job's count of answers when it last had one.
    due: dict[int, int] = field(default_factory=dict)
    #: The random rows that were checked in this way, each with whether its first answer agreed with the frozen label.
    checked: dict[int, bool] = field(default_factory=dict)
    disagreeing: int = 0  #: Among those.
    taken: int = 0  #: The second and third looks so far.
    #: The rows that had any, each with whether they overruled its first answer.
    overruled: dict[int, bool] = field(default_factory=dict)

    def check(self, row: int, agrees: bool, seed: int, spent: int) -> None:
        """Take in the first answer to a random row."""
        share = self.disagreeing / (len(self.checked) + _IMAGINED_AGREEING)
        drawn = np.random.default_rng([seed, REPEATS, row]).random() < np.clip(share, _FEWEST_REPEATED, _MOST_REPEATED)
        self.checked[row] = agrees
        self.disagreeing += not agrees
        if drawn or not agrees:
            self.due[row] = spent

    @property
    def slips(self) -> int:
        """The first answers that were overruled."""
        return sum(self.overruled.values())

    @property
    def could_find_slips(self) -> bool:
        """Whether a look that no claim needs is worth its answer."""
        return len(self.overruled) < _ENOUGH_WITHOUT_SLIP or self.slips > 0

    def copy(self) -> Looks:
        return Looks(dict(self.due), dict(self.checked), self.disagreeing, self.taken, dict(self.overruled))


def rows_to_repeat(state: State, out: np.ndarray, room: int, by: str | None, now: float) -> tuple[list[int], list[int]]:
    """Return the rows that `by` should be asked again now, and those that can follow if no other question is left.

    Parameters
    ----------
    state : State
    out : ndarray
        The rows that someone is answering.
    room : int
        The answers that the present stage may still take.
    by : str or None
        A row goes to another person than those who have answered it, where one is at work.
    now : float
    """
    if not (due := [row for row in state.rows_due() if row not in out]):
        return [], []
    at_work = {one.by for one in state.history.open_questions(now).values()} - {None}
    lately = at_work | state.history.lately_answering(now)
    hurried = room <= 2 * len(due) + GAP
    ready, waiting = [], []
    for row in due:
        waited, answered = state.spent - state.looks.due[row], {entry.event.by for entry in state.history.votes(row)}
        for_another = by in answered and bool(lately - answered) and waited < _WAIT_FOR_ANOTHER
        if (waited >= GAP or hurried) and not for_another:
            ready.append(row)
        elif not (for_another and at_work - answered):
            waiting.append(row)
    return ready, waiting
