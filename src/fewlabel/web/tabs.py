"""One tab's way through a job: its question, its answers and its undo. All that it has is in the log."""

import time
from dataclasses import dataclass
from typing import Any

from fewlabel.labeler import Labeler
from fewlabel.loop.answers import Action, Answer, Receipt
from fewlabel.loop.events import Answered, SecondLook
from fewlabel.loop.journal import IfCostly
from fewlabel.web.picks import Picks

PAGE = "page:"  #: How the channel of every tab starts.
#: How long a tab keeps its row without asking for more time. It is short, as a killed server's rows wait this long.
HOLD_SECONDS = 30.0


@dataclass(frozen=True)
class Tab:
    """A tab of the page, and the person at it."""

    labeler: Labeler
    picks: Picks
    channel: str
    by: str | None

    def question(self) -> tuple[int | None, list[str]]:
        """Return the tab's row, or else a new one if there is any, with the suggestions to show for it."""
        labeler, picks, suggestions = self.labeler, self.picks.for_next_question(self.by), self.picks.suggestions
        rows = labeler.held_by(self.channel)
        # Looking first keeps a tab that waits from locking the job again and again.
        if not rows and labeler.next_batch(1, picks, by=self.by).reasons:
            rows = labeler.hand_out(1, self.channel, self.by, HOLD_SECONDS, picks, hinted=suggestions)
        with labeler.reading() as state:
            self.picks.follow(ran_out=not rows and not state.done)
            hinted = bool(rows) and rows[0] in state.hinted and not state.running_audit
            return rows[0] if rows else None, suggestions.get(rows[0], []) if hinted else []

    def keep(self, row: int) -> bool:
        """Keep a row on this tab for longer, and say whether it is still the tab's own."""
        with self.labeler.reading() as state:
            question = state.history.questions.get(row)
            if question is None or question.channel != self.channel or not question.until:
                return False
            if question.until - time.time() > HOLD_SECONDS / 2:
                return True
            return bool(self.labeler.hold([row], self.channel, self.by, HOLD_SECONDS))

    def leave(self, *, ask_again: bool = True) -> None:
        """Give the tab's row back."""
        if rows := self.labeler.held_by(self.channel):
            self.labeler.release(rows, ask_again=ask_again)

    def answer(self, row: int, label: Any, seen: int, if_costly: IfCostly) -> Receipt:
        """Answer a row that was put on the screen when the log had `seen` events."""
        with self.labeler.writing() as state:
            blind = seen <= state.history.last_asked(row, self.channel)  # A row from a list shows its answer.
            return self.labeler.submit([Answer(row, label, seen, self.channel, self.by, blind=blind)], if_costly)

    def first_answer(self, row: int, seen: int) -> int | None:
        """Return the position in the log of the tab's first answer to a row since then, if one was taken."""
        with self.labeler.reading() as state:
            later = state.history.since(row, seen)
        own = (entry for entry in later if entry.event.channel == self.channel)
        return next((entry.position for entry in own if isinstance(entry.event, Answered | SecondLook)), None)

    def undo(self, row: int, seen: int, if_costly: IfCostly) -> tuple[bool, str]:
        """Give a row what it had before the tab answered it, and return whether that was done, and words on it.

        Doing it twice changes nothing more, so a request whose reply was lost can be sent again.
        """
        with self.labeler.writing() as state:
            if (position := self.first_answer(row, seen)) is None:
                return False, f"Your answer to row {row} had not been saved, so there is nothing to take back."
            if others := [one.event for one in state.history.since(row, position) if one.event.channel != self.channel]:
                who = others[-1].by or "Someone else"
                return False, f"{who} has answered row {row} since, so it stays. To change it, pick it in the history."
            own, before = state.history.since(row, position - 1), state.history.standing(row, position - 1)
            if isinstance(own[0].event, SecondLook):
                restored, labels = [], [Action.RETRACT_LOOK] * (len(own) == 1)
            else:
                restored = [state.label_in(before)] if before and isinstance(before.event, Answered) else []
                # A skip by itself erases no answer.
                labels = restored if restored and restored != [None] else [Action.RETRACT, *restored]
            answers = [Answer(row, label, seen, self.channel, self.by, blind=False) for label in labels]
            self.labeler.submit(answers, if_costly)
            if restored:
                return True, f"Row {row} has its earlier answer again."
            self.leave()
            self.labeler.hold([row], self.channel, self.by, HOLD_SECONDS)
            return True, f"Took back the answer to row {row}."
