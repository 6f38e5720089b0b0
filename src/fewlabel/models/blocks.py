"""Work on a few rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np


def in_blocks(function: Callable[[Any], np.ndarray], rows: Any, size: int = 512) -> np.ndarray:
    """Return ``function(rows)``, computed for `size` rows at a time so that its working memory stays small."""
    return np.concatenate([function(rows[start : start + size]) for start in range(0, rows.shape[0] or 1, size)])
