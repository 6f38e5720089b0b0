"""Labels that people have typed in a file, as answers that say what their authors had seen."""

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from fewlabel.errors import FewlabelError
from fewlabel.job.spelling import settle
from fewlabel.loop.answers import Answer, Receipt
from fewlabel.loop.classes import Classes, as_text
from fewlabel.loop.events import DATA
from fewlabel.loop.history import History
from fewlabel.loop.state import State

FILE = "file:"  #: How the channel of every file starts.
_CLOCK_SLACK = 0.02  # Seconds by which a file's time may lag behind the clock.


@dataclass(frozen=True)
class AnswerFile:
    """What people have put in one file."""

    path: Path
    #: A to-do file from `fewlabel ask`, a file of rows and labels that someone typed, or a corrected export.
    kind: Literal["todo", "typed", "export"]
    cells: dict[int, str]  #: The labels, by row.
    skips: list[int] = field(default_factory=list)
    seen: int = 0  #: For an export, the length of the log when it was written.
    stale: Collection[int] = ()  #: The rows that have been edited in the data since a to-do file showed them.

    def checks(self, row: int, state: State) -> bool:
        """Say whether it shows a row as it is now, whereas the job's answer is from before an edit."""
        return row in state.to_check and row not in self.stale and self.kind != "export"


@dataclass(frozen=True)
class Intake:
    """What a file's labels came to."""

    receipt: Receipt = field(default_factory=Receipt)
    respelled: dict[str, Any] = field(default_factory=dict)  #: Typed labels, each with the class it was taken for.
    classes: list[Any] = field(default_factory=list)  #: Classes that are new to the job.
    confirmed: int = 0  #: How many edited rows got their earlier answer again.

    @classmethod
    def of(cls, receipt: Receipt, meant: Mapping[str, Any], classes: list[Any], confirmed: int = 0) -> Intake:
        """Return the intake of labels that were taken as `meant`, by a job that had these classes."""
        taken = dict.fromkeys([*receipt.new.values(), *receipt.corrected.values()])
        respelled = {cell: label for cell, label in meant.items() if cell != as_text(label)}
        return cls(receipt, respelled, [label for label in taken if label not in set(classes)], confirmed)


def classes_meant(typed: Iterable[str], classes: Classes, declared: list[str], origin: str = "") -> dict[str, Any]:
    """Return the class that each typed label means. See `settle`.

    Parameters
    ----------
    typed : iterable of str
    classes : Classes
        Those of the job, which need not be text if it is shared with Python.
    declared : list of str
        The classes that the user listed, if any.
    origin : str, optional
        The name of the file, for a refusal.
    """
    names = classes.by_text()
    former = {text: as_text(name) for text, name in names.items()}
    try:
        meant = settle(typed, list(map(as_text, classes.names)) or declared, declared=bool(declared), renamed=former)
    except FewlabelError as error:
        raise FewlabelError(f"{origin}: {error}" if origin else str(error)) from None
    numbered = bool(names) and all(type(name) is int for name in classes.names)
    return {cell: names.get(text, int(text) if numbered and _is_int(text) else text) for cell, text in meant.items()}


def file_answers(file: AnswerFile, meant: Mapping[str, Any], state: State, *, replace: bool = False) -> list[Answer]:
    """Return a file's labels and skips as answers. With `replace`, they correct whatever the job has."""
    history, kind = state.history, f"{FILE}{file.kind}:"
    channel, saved = kind + str(file.path.resolve()), file.path.stat().st_mtime

    def answer(row: int, label: Any) -> Answer:
        seen, repeats = file.seen, FILE if file.kind == "todo" else kind
        if file.kind == "typed" and history.awaited_since(row, FILE):
            repeats = FILE  # A to-do file that has lost its other columns.
        elif file.kind == "typed":
            # Typing a row's number means to set its label, but cannot mean an answer that came after the file.
            standing = history.standing(row)
            seen = 0 if standing and (standing.event.at or 0) > saved + _CLOCK_SLACK else state.seen
        own = history.last_reply(row, channel)
        edited = file.kind != "todo" and own is not None and state.classes.current(own.label) != label
        stale, by = row in file.stale, file.path.name
        if replace or file.checks(row, state):
            return Answer(row, label, state.seen, channel, by, stale=stale, blind=False)
        if repeats == FILE and not stale and _holds_second_look(file, row, saved, state):
            return Answer(row, label, state.seen, channel, by)
        return Answer(row, label, seen, channel, by, repeats=None if edited else repeats, stale=stale, blind=False)

    return [*(answer(row, meant[cell]) for row, cell in file.cells.items()), *(answer(row, None) for row in file.skips)]


def _holds_second_look(file: AnswerFile, row: int, saved: float, state: State) -> bool:
    """Say whether a row is being asked again in this file, and not in a later one."""
    history = state.history
    askers = {channel: at for channel, at in history.asked_again.get(row, {}).items() if channel.startswith(FILE)}
    if not askers or saved < (history.replies[row][-1].event.at or 0):
        return False
    return any(_went_out_since([*file.cells, *file.skips], channel, at, history) for channel, at in askers.items())


def _went_out_since(rows: list[int], channel: str, position: int, history: History) -> bool:
    """Say whether a file of these rows went out on a channel at a position or later. Its name may have changed.

    Rows that were asked since then speak for that, and answered ones that were not in such a file against it.
    """
    balance = 0
    for row in rows:
        asked = history.asked.get(row, {}).get(channel, 0)
        carried_over = asked and all(entry.position > position for entry in history.since(row, asked))
        if asked >= position:
            balance += 1
        elif not carried_over and not history.awaited_since(row, FILE):
            balance -= 1
    return balance > 0


def column_answers(labels: Mapping[int, Any], edited: Iterable[int], seen: int, path: Path) -> list[Answer]:
    """Return the changed cells of the data's label column as answers. Those `edited` had another label before."""
    # An empty cell that is filled with a label which the row has had, as when an export replaces the data, is not new.
    repeats: dict[int, str | None] = dict.fromkeys(edited)
    saved = min(path.stat().st_mtime, time.time())  # They were given then, and not when the job came to read them.
    return [
        Answer(row, label, seen, DATA, path.name, at=saved, given=True, repeats=repeats.get(row, ""))
        for row, label in labels.items()
    ]


def _is_int(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 20 and str(int(text)) == text
