"""A job's status without its features or its model."""

from pathlib import Path

from fewlabel.job.place import job_folder, stamp
from fewlabel.job.store import Store
from fewlabel.loop.events import Answered, Configured, Event, Started
from fewlabel.loop.status import Status, status_of


def glance(data: Path, folder: Path | None) -> tuple[Status | None, bool]:
    """Return the status, and whether there is a job. Nothing is written.

    The status is None where the data has been saved since the job last read it: only opening the job can tell then.
    """
    store = Store.find(job_folder(data, folder))
    if store is None:
        return status_of(_first_events(data)), False
    if data.exists() and store.get("options") and store.get("stamp").get("stamp") != stamp(data):
        return None, True
    return status_of(store.read(0)), True


def _first_events(path: Path) -> list[Event]:
    """Return the events with which a job on this file would start."""
    from fewlabel.job.data import Data
    from fewlabel.job.options import Options
    from fewlabel.job.spelling import settle

    options = Options()
    data = Data(path, options, Store(), 0)
    cells = data.answers()
    meant = settle(cells.values(), [])
    return [
        Started(options.seed, options.confidence_level),
        Configured(len(data.file), options.max_error, options.budget),
        *(Answered(row, meant[cell], given=True) for row, cell in cells.items()),
    ]
