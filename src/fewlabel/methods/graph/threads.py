"""Keep short linear algebra on one thread.

NumPy and SciPy each bring a pool of BLAS threads that spin for a while after a call. Work that goes back and forth
between the two in small steps runs two to three times slower on both cores than on one, and starves the labeling page.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders: list[Any] = []  # The limit is the whole process's, so the first to come sets it and the last to go lifts it.


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[int]:
    """Limit BLAS to one thread, in a block or as a decorator. Yield the threads that this leaves for other use."""
    with _lock:
        threads = min((blas["num_threads"] for blas in _controller().select(user_api="blas").info()), default=1)
        _holders.append(_holders[0] if _holders else _controller().limit(limits=1, user_api="blas"))
    try:
        yield threads
    finally:
        with _lock:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()
