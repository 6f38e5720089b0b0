"""The one rule by which an answer enters a job, from the page, a file, Label Studio or Python.

Each answer says how much of the log its author had seen. One that was given with the row's present answer in view
corrects it. One that was given without is a second answer: it is kept, and the row's label is the one with most
answers, the first among equals. So is the answer to a row that was asked again, which is a second look.
"""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from fewlabel.loop.events import Answered, Reply, Retracted, SecondAnswer, SecondLook
from fewlabel.loop.history import Entry
from fewlabel.loop.state import State


class Action(Enum):
    """What an `Answer` may have in place of a label."""

    RETRACT = "retract"
    RETRACT_LOOK = "retract the last second look"


@dataclass(frozen=True)
class Answer:
    """What someone says about a row."""

    row: int
    label: Any  #: A class, None to skip the row, or `Action.RETRACT` to take its answer back.
    seen: int  #: The length of the log in the state that its author saw. They also know their own channel's answers.
    channel: str
    by: str | None = None
    at: float | None = None  #: When it was given, if not now.
    given: bool = False  #: It came with the data, so it costs no budget.
    #: A file may be read twice, or as a copy. The answer is not new if a channel that starts with this gave it before.
    repeats: str | None = None
    stale: bool = False  #: It is to a row as it was before an edit. Where `seen` is not 0, that tells by itself.
    blind: bool = True  #: False if its author had the row's label in view, so that it cannot be a second look.


@dataclass(frozen=True)
class Collision:
    """Different answers to a row, of which the second was given without seeing the first.

    They are from two people, or from a second look after which no budget was left for a third.
    """

    row: int
    label: Any  #: The answer that stands.
    by: str | None
    other_label: Any
    other_by: str | None

    def __str__(self) -> str:
        first, second = (f" from {by}" if by else "" for by in (self.by, self.other_by))
        return f"row {self.row}: {self.label!r}{first} stands against {self.other_label!r}{second}"


@dataclass
class Receipt:
    """What became of some answers.

    Attributes
    ----------
    new, corrected : dict of row to class
    skipped, retracted : list of int
    looked_again : list of int
        The rows that had been asked again.
    known : int
        How many changed nothing.
    outdated : list of int
        The rows for which someone else's later word stands against an old answer, or against a retraction.
    collisions : list of Collision
    certified_before, certified_after : int
        The rows certified.
    costly : bool
        Whether answers that nobody asked for have cost the certificate more rows than their own.
    """

    new: dict[int, Any] = field(default_factory=dict)
    corrected: dict[int, Any] = field(default_factory=dict)
    skipped: list[int] = field(default_factory=list)
    retracted: list[int] = field(default_factory=list)
    looked_again: list[int] = field(default_factory=list)
    known: int = 0
    outdated: list[int] = field(default_factory=list)
    collisions: list[Collision] = field(default_factory=list)
    certified_before: int = 0
    certified_after: int = 0
    costly: bool = False

    @property
    def changes(self) -> int:
        """How many rows got another label, or a second look."""
        return sum(map(len, (self.new, self.corrected, self.skipped, self.retracted, self.looked_again)))


def judge(state: State, answer: Answer, now: float, receipt: Receipt) -> Reply | None:
    """Return the event that an answer amounts to, if any, and note the outcome on the receipt."""
    row, label, history = answer.row, answer.label, state.history
    origin: dict[str, Any] = {"by": answer.by, "at": answer.at or now, "channel": answer.channel}
    standing, present = history.standing(row), state.kept_label(row)
    has_reply = state.is_asked(row) or row in state.shelved
    if label is Action.RETRACT_LOOK:
        receipt.retracted.append(row)
        return Retracted(row, look=True, **origin)
    if label is Action.RETRACT:
        if not has_reply:
            receipt.known += 1
        elif any(_is_unseen(entry, answer) for entry in history.since(row, standing.position - 1 if standing else 0)):
            receipt.outdated.append(row)
        else:
            receipt.retracted.append(row)
            return Retracted(row, **origin)
        return None

    asked_again = history.asked_again_at(row, answer.channel) if answer.blind and present is not None else None
    if asked_again is not None and answer.seen >= asked_again:
        receipt.looked_again.append(row)
        return SecondLook(row, label, **origin)
    since = (entry.event for entry in history.since(row, answer.seen) if isinstance(entry.event, SecondLook))
    if any((look.channel, look.label) == (answer.channel, label) for look in since):  # It was sent twice.
        receipt.known += 1
        return None

    stale = row in state.edited_at and (answer.stale or 0 < answer.seen < state.edited_at[row])
    same = has_reply and state.classes.current(label) == present
    if standing and _is_repeat(state, answer):
        if same or label is None:
            receipt.known += 1
        else:
            receipt.outdated.append(row)
        return None
    if standing is None or not has_reply or (present is None and label is not None):  # An answer beats a skip.
        if label is None:
            receipt.skipped.append(row)
        else:
            receipt.new[row] = state.classes.current(label)
        return Answered(row, label, given=answer.given, stale=stale, **origin)

    unseen = _is_unseen(standing, answer)
    if same or label is None:
        receipt.known += 1
        if unseen:
            return SecondAnswer(row, label, **origin)
        # Giving the same answer again settles a collision that was in view, and checks an edited row.
        settles = same and any(entry.position <= answer.seen for entry in state.dissent(row))
        settles |= same and row in state.to_check
        return Answered(row, label, **origin) if settles and not stale else None
    if unseen:
        receipt.collisions.append(Collision(row, present, standing.event.by, state.classes.current(label), answer.by))
        return SecondAnswer(row, label, **origin)
    receipt.corrected[row] = state.classes.current(label)
    return Answered(row, label, stale=stale, **origin)


def open_collisions(state: State) -> list[Collision]:
    """Return the collisions that neither a person nor a second look has settled, oldest first."""
    collisions = []
    for row in state.history.contested:
        if row in state.looks.due or (row in state.looks.overruled and state.has_majority(row)):
            continue
        dissent = state.dissent(row)
        by = next((entry.event.by for entry in state.history.votes(row) if entry not in dissent), None)
        collisions += [Collision(row, state.label_of(row), by, state.label_in(one), one.event.by) for one in dissent]
    return collisions


def _is_unseen(entry: Entry, answer: Answer) -> bool:
    return entry.position > answer.seen and entry.event.channel != answer.channel


def _is_repeat(state: State, answer: Answer) -> bool:
    """Say whether the job has had this answer before, since it last asked about the row in that way."""
    if answer.repeats is None:
        return False
    history, named = state.history, state.classes.current
    # A second look does not make the file with the first answer new again.
    asked = 0 if answer.row in history.asked_again else history.last_asked(answer.row, answer.repeats or answer.channel)
    return any(
        entry.event.channel.startswith(answer.repeats) and named(entry.label) == named(answer.label)
        for entry in history.since(answer.row, asked)
        if not isinstance(entry.event, Retracted)
    )
