"""Run the same work here or, where there is a Dask client, on its workers."""

import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from fewlabel.errors import FewlabelError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    """Make a client of the scheduler at this address the active one. Without an address, change nothing."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise FewlabelError('A scheduler needs the dask extra. In fewlabel\'s folder: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FewlabelError(f"No Dask scheduler answers at {scheduler!r} ({error}).") from error
    with client:
        yield


def parallel_map[Item, Output](function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """Yield `function` of each item, in order. Items are drawn only a little ahead, so they need not fit in memory."""
    client = active_client()
    if client is None:
        yield from map(function, items)
        return
    from distributed import KilledWorker

    try:
        yield from _on_workers(client, function, items)
    except KilledWorker as error:
        raise FewlabelError("Several Dask workers died on the same rows. Give the workers more memory.") from error
    except ImportError as error:
        raise FewlabelError(f"The Dask workers need the same fewlabel as here, with its extras ({error}).") from error
    except (CancelledError, OSError) as error:
        raise FewlabelError(f"The Dask cluster failed ({error}). Run this again to go on where it stopped.") from error


def active_client() -> Any:
    """Return the Dask client that this process sends work to, or None."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    try:
        distributed.get_worker()
    except ValueError:
        try:
            return distributed.default_client()
        except ValueError:
            return None
    return None  # This is a worker's own task, and waiting in it for other tasks could use up every thread.


def _on_workers[Item, Output](
    client: Any, function: Callable[[Item], Output], items: Iterable[Item]
) -> Iterator[Output]:
    """Send the function once, and keep two items for each thread on their way. Dask decides where each one runs."""
    # Scattered data would die with its worker. What goes through the scheduler as a task can be made again.
    shared = _finished(client, _submit(client, pickle.loads, pickle.dumps(function)))
    client.replicate(shared)  # Dask prefers the workers that hold a task's inputs.
    running: deque[Any] = deque()
    for item in items:
        running.append(_submit(client, _call, shared, pickle.dumps(item)))
        while len(running) > 2 * sum(client.nthreads().values()) + 1:
            yield _finished(client, running.popleft()).result()
    while running:
        yield _finished(client, running.popleft()).result()


def _submit(client: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(function, *arguments, key=f"fewlabel-{uuid4().hex}")


def _finished(client: Any, future: Any) -> Any:
    """Return the future once it has succeeded. Dask itself would wait forever on a cluster without workers."""
    while not future.done():
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        with suppress(TimeoutError):
            future.exception(timeout=_CONNECT_SECONDS)
    if future.status != "finished":
        future.result()  # It raises the task's error.
    return future


def _call[Output](function: Callable[[Any], Output], item: bytes) -> Output:
    # As bytes, an item is safe from Dask's search of lists and tuples for keys and tasks.
    return function(pickle.loads(item))
