"""Progress bars for long work."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_one_bar = threading.Lock()


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal's standard error, and yield a function that advances it by a count.

    Work nested in other work gets no bar of its own.
    """
    if not sys.stderr.isatty() or not _one_bar.acquire(blocking=False):
        yield lambda count: None
        return
    try:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(description), total=total)
            yield lambda count: bar.advance(task, count)
    finally:
        _one_bar.release()
