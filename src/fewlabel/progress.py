"""The progress of long work: a bar on a terminal, or reports to a listener."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

Advance = Callable[[int], None]


class Step(NamedTuple):
    """A piece of long work, and how far it has come."""

    description: str
    done: int
    total: int | None


#: Gets each step as it starts and as it advances, and None when it ends.
Listener = Callable[[Step | None], None]

_outermost = threading.Lock()
_listeners: list[Listener] = []


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Show a bar on a terminal's standard error, and yield a function that advances it by a count.

    Work nested in other work gets no bar of its own.
    """
    if not (_listeners or sys.stderr.isatty()) or not _outermost.acquire(blocking=False):
        yield lambda count: None
        return
    try:
        step = Step(description, 0, total)
        with _reports(step, _listeners[-1]) if _listeners else _bar(step) as advance:
            yield advance
    finally:
        _outermost.release()


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Send this process's progress to a listener for the length of a block, in place of any bar."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def _bar(step: Step) -> Iterator[Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(step.description), total=step.total)
        yield lambda count: bar.advance(task, count)


@contextmanager
def _reports(step: Step, listener: Listener) -> Iterator[Advance]:
    def advance(count: int) -> None:
        nonlocal step
        listener(step := step._replace(done=step.done + count))

    listener(step)
    try:
        yield advance
    finally:
        listener(None)
