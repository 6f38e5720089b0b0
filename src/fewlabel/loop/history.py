"""Who was asked about each row, and who said what: the part of a job's state that keeps people apart."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fewlabel.loop.events import Asked, Reason, Released, Reply, Retracted, SecondAnswer


@dataclass(frozen=True)
class Question:
    """A row that went out, and has no answer yet."""

    channel: str
    by: str | None
    reason: Reason
    until: float  #: When others may get it, in seconds since the epoch.


class Entry(NamedTuple):
    """A reply, with its place in the log."""

    position: int  #: Counted from 1, so that whoever has seen this many events has seen it.
    event: Reply


@dataclass
class History:
    """Questions and replies by row."""

    questions: dict[int, Question] = field(default_factory=dict)  #: In the order in which they went out.
    #: For each row that was ever asked about, the position of the latest question on each channel.
    asked: dict[int, dict[str, int]] = field(default_factory=dict)
    replies: dict[int, tuple[Entry, ...]] = field(default_factory=dict)
    #: The rows with a second answer since their present one, in order.
    contested: dict[int, None] = field(default_factory=dict)
    #: The channels whose latest questions have come back in part.
    returned: set[str] = field(default_factory=set)

    def ask(self, event: Asked, position: int) -> None:
        """Take in questions that go out."""
        self.returned.discard(event.channel)
        for row, reason in zip(event.rows, event.reasons, strict=True):
            self.questions[row] = Question(event.channel, event.by, reason, event.until)
            self.asked[row] = self.asked.get(row, {}) | {event.channel: position}

    def release(self, event: Released) -> None:
        """Take in questions that come back unanswered."""
        for row in event.rows:
            if (question := self.questions.pop(row, None)) and event.ask_again:
                self.questions[row] = replace(question, until=0)

    def reply(self, event: Reply, position: int) -> None:
        """Take in an answer, a second answer or a retraction."""
        self.replies[event.row] = (*self.replies.get(event.row, ()), Entry(position, event))
        if isinstance(event, SecondAnswer):
            self.contested[event.row] = None
            return
        self.contested.pop(event.row, None)
        question = None if isinstance(event, Retracted) else self.questions.pop(event.row, None)
        if question and kind_of(question.channel) == kind_of(event.channel):
            self.returned.add(question.channel)

    def open_questions(self, now: float) -> dict[int, Question]:
        """Return the questions whose time is not up."""
        return {row: question for row, question in self.questions.items() if question.until > now}

    def standing(self, row: int, seen: float = float("inf")) -> Entry | None:
        """Return the reply that decides a row's label: now, or after the first `seen` events."""
        deciding = (entry for entry in reversed(self.replies.get(row, ())) if entry.position <= seen)
        return next((entry for entry in deciding if not isinstance(entry.event, SecondAnswer)), None)

    def since(self, row: int, position: int) -> list[Entry]:
        """Return a row's replies that came after this many events."""
        return [entry for entry in self.replies.get(row, ()) if entry.position > position]

    def last_asked(self, row: int, prefix: str) -> int:
        """Return the position of the latest question about a row on a channel that starts with `prefix`, or 0."""
        return max((at for channel, at in self.asked.get(row, {}).items() if channel.startswith(prefix)), default=0)

    def last_reply(self, row: int, prefix: str) -> Entry | None:
        """Return the latest reply to a row on a channel that starts with `prefix`."""
        return next((entry for entry in self.since(row, 0)[::-1] if entry.event.channel.startswith(prefix)), None)

    def awaited_since(self, row: int, prefix: str) -> int | None:
        """Return the position of a question on such a channel that no such channel has replied to, if there is one.

        Whoever has that question answers it as they got it, whatever has happened to the row since.
        """
        asked, reply = self.last_asked(row, prefix), self.last_reply(row, prefix)
        return asked if asked > (reply.position if reply else 0) else None

    def copy(self) -> "History":
        """Return a history that later events leave as it is."""
        return History(*(part.copy() for part in vars(self).values()))


def kind_of(channel: str) -> str:
    """Return "page", "file", "python", "label studio" or "data"."""
    return channel.partition(":")[0]
