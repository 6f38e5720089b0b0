"""Who was asked about each row, and who said what: the part of a job's state that keeps people apart."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from fewlabel.loop.events import Answered, Asked, Reason, Released, Reply, Retracted, SecondLook

_LATELY = 600.0  # Whoever has answered within this many seconds is likely to answer more.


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
    number: int | None  #: That of its class, if it gave one that the job had. A name may later go to another class.

    @property
    def label(self) -> Any:
        """The class that it gave, by its name of that time; None for a skip or a retraction."""
        return None if isinstance(self.event, Retracted) else self.event.label


@dataclass
class History:
    """Questions and replies by row."""

    questions: dict[int, Question] = field(default_factory=dict)  #: In the order in which they went out.
    #: For each row that was ever asked about, the position of the latest question on each channel.
    asked: dict[int, dict[str, int]] = field(default_factory=dict)
    replies: dict[int, tuple[Entry, ...]] = field(default_factory=dict)
    #: The rows with a second answer or look since their present one, in order.
    contested: dict[int, None] = field(default_factory=dict)
    #: The channels whose latest questions have come back in part.
    returned: set[str] = field(default_factory=set)
    #: For each row that was ever asked again, the position at which that began on each channel that has yet to reply.
    asked_again: dict[int, dict[str, int]] = field(default_factory=dict)
    last_answers: dict[str | None, float] = field(default_factory=dict)  #: When each person last replied.

    def ask(self, event: Asked, position: int) -> None:
        """Take in questions that go out."""
        self.returned.discard(event.channel)
        for row, reason in zip(event.rows, event.reasons, strict=True):
            self.questions[row] = Question(event.channel, event.by, reason, event.until)
            self.asked[row] = self.asked.get(row, {}) | {event.channel: position}
            if reason == "again":
                self.asked_again[row] = {event.channel: position} | self.asked_again.get(row, {})

    def release(self, event: Released) -> None:
        """Take in questions that come back unanswered."""
        for row in event.rows:
            if (question := self.questions.pop(row, None)) and event.ask_again:
                self.questions[row] = replace(question, until=0)
            elif row in self.asked_again:
                self.asked_again[row] = {}

    def reply(self, entry: Entry) -> None:
        """Take in an answer, a second answer or look, or a retraction."""
        event, row = entry.event, entry.event.row
        self.replies[row] = (*self.replies.get(row, ()), entry)
        if not (isinstance(event, Answered) and event.given):
            self.last_answers[event.by] = event.at or 0
        if _decides(event):
            self.contested.pop(row, None)
        else:
            self.contested[row] = None
        if isinstance(event, SecondLook):
            asker = self._asked_again_on(row, event.channel)
            self.asked_again[row] = {channel: at for channel, at in self.asked_again[row].items() if channel != asker}
        elif _decides(event) and row in self.asked_again:
            self.asked_again[row] = {}
        question = self.questions.get(row)
        if isinstance(event, Answered | SecondLook) or (question and question.reason == "again" and _decides(event)):
            self.questions.pop(row, None)
            if question and kind_of(question.channel) == kind_of(event.channel):
                self.returned.add(question.channel)

    def asked_again_at(self, row: int, channel: str) -> int | None:
        """Return the position of the second look that an answer on this channel would reply to, if there is one."""
        return None if (asker := self._asked_again_on(row, channel)) is None else self.asked_again[row][asker]

    def _asked_again_on(self, row: int, channel: str) -> str | None:
        """A file may come back under another name, and a program may tell under another name than it asked.

        A file's questions go out on its path with ``#`` in place of the ending, and come back on the whole path.
        """
        askers, kind = self.asked_again.get(row, {}), kind_of(channel)
        own = [asker for asker in askers if channel.startswith((asker, asker.rpartition("#")[0] + "."))]
        alike = [asker for asker in askers if kind_of(asker) == kind != "page"]
        return max(own or alike, key=askers.__getitem__, default=None)

    def lately_answering(self, now: float) -> set[str | None]:
        """Return the names of those who have answered in the last few minutes."""
        return {by for by, at in self.last_answers.items() if by is not None and at > now - _LATELY}

    def votes(self, row: int) -> list[Entry]:
        """Return the answers that a row's label follows from: the standing one, and the blind ones since.

        Each look counts, and each channel's latest second answer.
        """
        standing = self.standing(row)
        if standing is None or isinstance(standing.event, Retracted):
            return []
        looks, others = [], {}
        for entry in self.since(row, standing.position):
            if isinstance(entry.event, SecondLook):
                looks.append(entry)
            elif isinstance(entry.event, Retracted):
                del looks[-1:]
            elif entry.event.label is not None:
                others[entry.event.channel] = entry
        return [entry for entry in sorted([standing, *looks, *others.values()]) if entry.label is not None]

    def open_questions(self, now: float) -> dict[int, Question]:
        """Return the questions whose time is not up."""
        return {row: question for row, question in self.questions.items() if question.until > now}

    def standing(self, row: int, seen: float = float("inf")) -> Entry | None:
        """Return a row's last answer, skip or retraction that set earlier ones aside: now, or after `seen` events."""
        deciding = (entry for entry in reversed(self.replies.get(row, ())) if entry.position <= seen)
        return next((entry for entry in deciding if _decides(entry.event)), None)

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

    def copy(self) -> History:
        """Return a history that later events leave as it is."""
        return History(*(part.copy() for part in vars(self).values()))


def _decides(event: Reply) -> bool:
    """Say whether a reply sets all earlier ones to its row aside."""
    return isinstance(event, Answered) or (isinstance(event, Retracted) and not event.look)


def kind_of(channel: str) -> str:
    """Return "page", "file", "python", "label studio" or "data"."""
    return channel.partition(":")[0]
