"""A job's status without its features or its model."""

from pathlib import Path

from fewlabel.job.folders import job_folder, stamp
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
    saved = store.get("stamp").get("stamp")
    if data.exists() and saved is not None and saved != stamp(data):
        return None, True
    return status_of(store.read(0)), True


def _first_events(path: Path) -> list[Event]:
    """Return the events with which a job on this file would start."""
    from fewlabel.job.data import read_data
    from fewlabel.job.keys import NO_COLUMN
    from fewlabel.job.options import Options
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
