"""What a job's log tells by itself, without its data or its model."""

from pathlib import Path
from typing import Any

from fewlabel.job.folders import job_folder, stamp
from fewlabel.job.options import Options, stored_options
from fewlabel.job.store import Store
from fewlabel.loop.events import DATA, Answered, Configured, Event, Started
from fewlabel.loop.state import State
from fewlabel.loop.status import Status, status_of


def quick_status(data: Path, folder: Path | None) -> tuple[Status | None, bool]:
    """Return the status, and whether there is a job.

    The status is None where the data has been saved since the job last read it: only opening the job can tell then.
    """
    store = Store.find(job_folder(data, folder))
    if store is None:
        return status_of(_first_events(data)), False
    return None if _was_saved_since(data, store) else status_of(store.read(0)), True


def quick_classes(data: Path, folder: Path | None) -> tuple[State, dict[Any, str]] | None:
    """Return a job's state and its classes' descriptions; None if there is no job, or the data has been saved since."""
    store = Store.find(job_folder(data, folder))
    if store is None or _was_saved_since(data, store):
        return None
    state = State(store.read(0))
    return state, (stored_options(store, state) or Options()).descriptions_of(state.classes)


def _was_saved_since(data: Path, store: Store) -> bool:
    saved = store.get("stamp").get("stamp")
    return data.exists() and saved is not None and saved != stamp(data)


def _first_events(path: Path) -> list[Event]:
    """Return the events with which a job on this file would start."""
    from fewlabel.job.data import read_data
    from fewlabel.job.keys import NO_COLUMN
    from fewlabel.job.spelling import settle

    options = Options()
    data = read_data(path, options, Store(), State(), NO_COLUMN)
    cells = data.answers()
    meant = settle(cells.values(), [])
    return [
        Started(options.seed, options.confidence_level),
        Configured(len(data.file), options.max_error, options.budget),
        *(Answered(row, meant[cell], given=True, channel=DATA) for row, cell in cells.items()),
    ]
