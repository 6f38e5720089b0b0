"""What people did with a task, as Label Studio's API and its export both tell it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fewlabel.loop.answers import Answer
from fewlabel.loop.state import State

#: The name of the box for a class that is not among the choices.
NEW_CLASS = "new_class"
#: How the log names anyone who answered there.
PLACE = "Label Studio"
#: The channel of the questions. That of a person's answers has their name after it.
CHANNEL = "label studio:"


@dataclass(frozen=True)
class Reply:
    """One annotation."""

    labels: tuple[str, ...]  #: One in a usable answer. Label Studio also accepts none, and several.
    skipped: bool
    by: str
    at: float  #: Its last change, in seconds since the epoch.
    look: int = 0  #: For a second look, the position of its question in the log.

    @property
    def channel(self) -> str:
        """The channel of its person. Each second look has its own, so that it does not replace their first answer."""
        return CHANNEL + self.by.removeprefix(f"{PLACE}: ") + (f"#{self.look}" if self.look else "")

    def as_answer(self, row: int, label: Any, state: State, replace: bool = False) -> Answer:
        """Return it as an answer. A task shows no answer of the job's, so its person has seen only their own."""
        blind = state.history.asked_again_at(row, CHANNEL) == self.look
        seen = state.seen if replace else self.look if blind else 0
        return Answer(row, label, seen, self.channel, self.by, self.at or None, blind=blind)


@dataclass(frozen=True)
class Task:
    """A question and the replies to it."""

    id: int
    data: dict[str, Any]
    row: int | None  #: None where fewlabel did not send the task.
    key: str | None  #: The hash of the row's cells when it was sent.
    replies: list[Reply]
    #: From when a model's prediction may have shown, in seconds since the epoch: 0 if unknown, None if it never did.
    predicted_at: float | None = None
    look: int = 0  #: As in `Reply`.


def parse_task(task: dict[str, Any]) -> Task:
    """Read a task from its JSON form."""
    ours = (task.get("meta") or {}).get("fewlabel", {})
    look = int(ours.get("look") or 0)
    replies = [_parse_reply(annotation, look) for annotation in task["annotations"]]
    # An export lists only the ids of predictions.
    times = [_seconds(one.get("created_at")) if isinstance(one, dict) else 0.0 for one in task.get("predictions") or []]
    times += [_seconds(one.get("created_at")) for one in task["annotations"] if _began_as_prediction(one)]
    data, key = dict(task.get("data") or {}), str(ours["key"]) if ours.get("key") else None
    return Task(int(task["id"]), data, ours.get("row"), key, replies, min(times, default=None), look)


def _began_as_prediction(annotation: dict[str, Any]) -> bool:
    """Look for the traces of a prediction in an annotation. Some of them outlast the prediction itself."""
    origins = {result.get("origin") for result in annotation.get("result") or []}
    copied = origins & {"prediction", "prediction-changed"}
    return bool(copied or annotation.get("parent_prediction") or annotation.get("prediction"))


def _seconds(time: str | datetime | None) -> float:
    return datetime.fromisoformat(str(time)).timestamp() if time else 0.0


def _parse_reply(annotation: dict[str, Any], look: int) -> Reply:
    chosen: list[Any] = []
    typed: list[Any] = []
    for result in annotation.get("result") or []:
        value = result.get("value") or {}
        chosen += value.get("choices", []) + [path[-1] for path in value.get("taxonomy", [])]
        typed += value.get("text", []) if result.get("from_name") == NEW_CLASS else []
    labels = tuple(dict.fromkeys(str(label) for label in chosen + typed if str(label).strip()))
    person = annotation.get("completed_by")
    person = person.get("email") if isinstance(person, dict) else f"user {person}"
    at = _seconds(annotation.get("updated_at") or annotation.get("created_at"))
    return Reply(labels, bool(annotation.get("was_cancelled")), f"{PLACE}: {person}", at, look)


def last_word(replies: list[Reply]) -> Reply | None:
    """Return the latest answer or, failing that, the latest skip. An annotation with nothing in it is neither."""
    counting = [reply for reply in replies if reply.skipped or reply.labels]
    return max(counting, key=lambda reply: (not reply.skipped, reply.at), default=None)


def last_words(asked: Iterable[tuple[int, Task]]) -> list[tuple[int, Reply]]:
    """Return each person's last word on each row, however many tasks asked about it, oldest first."""
    replies: dict[tuple[int, str], list[Reply]] = {}
    for row, task in asked:
        for reply in task.replies:
            replies.setdefault((row, reply.channel), []).append(reply)
    words = [(row, word) for (row, _), group in replies.items() if (word := last_word(group))]
    return sorted(words, key=lambda pair: pair[1].at)


def unheard(words: list[tuple[int, Reply]], state: State) -> list[tuple[int, Reply]]:
    """Return the replies that are later than all that the job has from their person about their row."""

    def is_new(row: int, reply: Reply) -> bool:
        known = [entry.event for entry in state.history.since(row, 0) if entry.event.channel == reply.channel]
        return not known or reply.at > (known[-1].at or 0)

    return [(row, reply) for row, reply in words if is_new(row, reply)]
