"""Work on a few rows at a time."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np


def in_blocks(
    function: Callable[[Any], np.ndarray], rows: Any, size: int = 512, pool: Executor | None = None
) -> np.ndarray:
    """Return ``function(rows)``, computed for `size` rows at a time so that its working memory stays small.

    The threads of a `pool` take several blocks at once.
    """
    blocks = (rows[start : start + size] for start in range(0, rows.shape[0] or 1, size))
    return np.concatenate(list(pool.map(function, blocks) if pool else map(function, blocks)))
