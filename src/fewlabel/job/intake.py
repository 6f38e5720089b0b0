"""What the labels in a file add to a job, so that reading a file twice, or an older one, loses nothing."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.job.spelling import settle
from fewlabel.job.store import Store
from fewlabel.loop.events import Answered, ClassRenamed, Event
from fewlabel.loop.state import State


@dataclass
class Intake:
    """The labels of a file, sorted by what they mean to the job."""

    new: dict[int, str] = field(default_factory=dict)
    corrected: dict[int, str] = field(default_factory=dict)
    skipped: list[int] = field(default_factory=list)
    known: int = 0  #: The job has these already.
    outdated: list[int] = field(default_factory=list)  #: Rows whose later correction stands.
    respelled: dict[str, str] = field(default_factory=dict)  #: Typed labels, each with the class it was taken for.
    classes: list[str] = field(default_factory=list)  #: Classes that are new to the job.

    @property
    def news(self) -> dict[int, str | None]:
        """What to tell the labeler."""
        return {**self.new, **self.corrected, **dict.fromkeys(self.skipped)}


def former_names(events: Iterable[Event]) -> dict[str, str]:
    """Return the present name of each class that was renamed or merged away."""
    names: dict[str, str] = {}
    for event in events:
        if isinstance(event, ClassRenamed):
            names = {old: event.new if new == event.old else new for old, new in names.items()}
            names[event.old] = event.new
    return names


def review(
    path: Path,
    cells: Mapping[int, str],
    events: list[Event],
    *,
    classes: list[str],
    declared: bool,
    skips: Iterable[int] = (),
    unchanged: Collection[int] = (),
) -> Intake:
    """Compare the label cells of the file at `path` with a job's events.

    A label that differs from the job's is a correction, unless the job's came later: either the cell is `unchanged`
    since this file was last read, or the row once had that label and was corrected after the file was saved.
    """
    try:
        meant = settle(cells.values(), classes, declared=declared, renamed=former_names(events))
    except FewlabelError as error:
        raise FewlabelError(f"{path.name}: {error}") from None
    state, saved = State(events), path.stat().st_mtime
    history: dict[int, list[Answered]] = {}
    for event in events:
        if isinstance(event, Answered) and event.label is not None and event.row in cells:
            history.setdefault(event.row, []).append(event)

    intake = Intake(skipped=[row for row in skips if not state.touched(row)])
    for row, cell in cells.items():
        if row not in state.answers:
            intake.new[row] = meant[cell]
            continue
        labels = [state.classes.name(state.classes.number(event.label)) for event in history[row]]
        if meant[cell] == labels[-1]:
            intake.known += 1
        elif row in unchanged or (meant[cell] in labels and saved < (history[row][-1].at or 0)):
            intake.outdated.append(row)
        else:
            intake.corrected[row] = meant[cell]
    intake.respelled = {cell: label for cell, label in meant.items() if cell != label}
    intake.classes = [label for label in dict.fromkeys(meant.values()) if label not in classes]
    return intake


def recall(store: Store, name: str) -> dict[int, str]:
    """Return the label cells that a file held when the job last took answers from it."""
    fact = store.get(name, "rows", "cells")
    with store.decoding(f"its entry {name!r}"):
        return dict(zip(map(int, fact.get("rows", ())), map(str, fact.get("cells", ())), strict=True))


def remember(store: Store, name: str, cells: Mapping[int, str]) -> None:
    """Keep what `recall` returns."""
    store.set(name, {"rows": list(cells), "cells": list(cells.values())})
