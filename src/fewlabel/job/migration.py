"""Bring a job of an earlier format up to the present one. `docs/jobs.md` describes the format."""

import sqlite3
from itertools import takewhile
from typing import Any

from fewlabel.job.packing import pack, pack_event, unpack, unpack_event
from fewlabel.loop.events import DATA, Asked, Event, RandomRowsDrawn
from fewlabel.loop.questions import random_order
from fewlabel.loop.state import State

_FILE_CELLS = "cells of "


def migrate_from_1(database: sqlite3.Connection) -> None:
    """Rewrite a job of format 1. The caller holds a transaction."""
    facts = {name: unpack(*rest) for name, *rest in database.execute("SELECT name, fields, arrays FROM facts")}
    files = {name.removeprefix(_FILE_CELLS) for name in facts if name.startswith(_FILE_CELLS)}
    state = State()
    for position, kind, *rest in database.execute("SELECT * FROM events ORDER BY position").fetchall():
        packed = pack(_event_fields(kind, unpack(*rest), files))
        database.execute("UPDATE events SET fields = ?, arrays = ? WHERE position = ?", (*packed, position))
        state.apply(unpack_event(kind, *packed))
    handed_out = [row for (row,) in database.execute("SELECT row FROM questions ORDER BY row")]
    added = map(pack_event, _events_left_implicit(state, handed_out))
    database.executemany("INSERT INTO events (kind, fields, arrays) VALUES (?, ?, ?)", added)
    database.execute("DROP TABLE questions")
    database.execute("DELETE FROM facts")
    database.executemany("INSERT INTO facts VALUES (?, ?, ?)", ((name, *pack(fact)) for name, fact in _facts(facts)))


def _event_fields(kind: str, fields: dict[str, Any], files: set[str]) -> dict[str, Any]:
    if kind == "AuditStarted":
        labels = {name: fields.pop(name) for name in ("classes", "codes")}
        claim = fields | {"event": "wrong", "alpha": fields["share"]}
        return labels | {f"claim.0.{name}": value for name, value in claim.items() if name != "share"}
    if kind == "Planned":
        del fields["reachable_error"]
    if kind in ("Answered", "Retracted"):
        by = str(fields["by"])
        if fields.get("given"):
            return fields | {"channel": DATA}
        if by.startswith("Label Studio: "):
            return fields | {"channel": f"label studio:{by.removeprefix('Label Studio: ')}"}
        if by in files:  # Which kind of file it was is not known, so no copy of it counts as new.
            return fields | {"channel": f"file:typed:{by}"}
    return fields


def _events_left_implicit(state: State, handed_out: list[int]) -> list[Event]:
    """Return events for the random rows, which followed from the seed, and for the questions, which had a table."""
    events: list[Event] = []
    if drawn := list(takewhile(state.touched, random_order(state.seed, state.n_rows).tolist())):
        events.append(RandomRowsDrawn(drawn))
    # Nothing tells who has them, or since when. So their time is up, and they are the next to go out.
    if rows := [row for row in handed_out if not state.touched(row)]:
        audit = state.running_audit
        events.append(
            Asked(rows, ["audit" if audit and audit.holds(row) else "learning" for row in rows], "file:", None, 0)
        )
    return events


def _facts(facts: dict[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """Give the job of a notebook the facts of any job, and drop those that the log now has."""
    if "options" in facts:
        facts["rows"]["from_file"] = True
        facts["options"]["prior_column"] = [*filter(None, [facts["options"].get("prior_column")])]
        facts["options"]["verbatim"] = True  # The job's rows and classes are those of the cells as they are stored.
    else:
        prints, model = facts["rows"]["prints"], facts.pop("method", {})
        facts["rows"] = (
            {"projections": prints} if prints.dtype.kind == "f" else {"hashes": prints, "predictions": prints}
        )
        facts["python"] = {"passed": model.pop("passed", [])}
        facts["options"] = {"label_column": "label", **model}
    facts.get("label studio", {}).pop("taken", None)
    return [(name, fact) for name, fact in facts.items() if not name.startswith((_FILE_CELLS, "stamp of "))]
