"""A pandas column as floats, strings or vectors."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from fewlabel.schema.errors import CellError

#: How a list of numbers starts as JSON, NumPy, PyTorch, Python or PostgreSQL print it.
LIST_START = re.compile(r"\s*(array\(|tensor\()?[\[({]")
_WRAPPING = re.compile(r"np\.\w+\(|^\s*(array|tensor)\(|,\s*(dtype|device|grad_fn)=.*", re.DOTALL)
#: One list in matching brackets. Not ``(0, 10]``, which is a class of sizes, nor a phone's ``(020) 7946``.
_ONE_LIST = re.compile(r"\s*(\[+[^\[\]]*\]+|\([^\[\]]*\)|\{[^{}]*\}|(array|tensor)\(\[+[^\[\]]*\]+[^\[\]]*\))\s*")


def as_numbers(column: pd.Series) -> np.ndarray:
    """Return a column of numbers, truth values or durations (in seconds) as float64, with NaN for an empty cell."""
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def as_strings(column: pd.Series) -> list[str]:
    """Return a column of any type as trimmed strings, with "" for an empty cell."""
    cells = column.to_numpy(dtype=object)
    return ["" if empty else _string(cell) for cell, empty in zip(cells, column.isna().to_numpy(), strict=True)]


def _string(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    # One empty cell turns a column of whole numbers into floats; 3 must stay the same category.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return ", ".join(map(str, cell)) if isinstance(cell, list | tuple | np.ndarray) else str(cell)


def as_vector(cell: Any) -> np.ndarray | None:
    """Return a list of numbers, or its printed form, as an array; None for any other cell."""
    try:
        values = np.asarray(_printed_list(cell) if isinstance(cell, str) else cell)
        if values.dtype.kind in "SUc" or values.ndim != 1 or not values.size:
            return None
        return values if values.dtype == np.float32 else values.astype(np.float64)
    except TypeError, ValueError, OverflowError, RecursionError:
        return None


def _printed_list(cell: str) -> Any:
    """Return the items of ``[1, 2]``, ``[1. 2.]``, ``tensor([[1., 2.]])`` and the like, or raise a ValueError."""
    if not _ONE_LIST.fullmatch(cell):
        raise ValueError("not one list")
    try:
        return np.ravel(json.loads(cell))
    except json.JSONDecodeError:
        items = re.findall(r"[^\s,\[\](){}]+", _WRAPPING.sub(" ", cell))
    if len(items) < 2 or re.fullmatch(r"\([\d.,]+\)", cell.strip()):  # (1,200) is an accountant's negative number.
        raise ValueError("not a list")
    return np.array(items, dtype=np.float64)


def as_vectors(column: pd.Series) -> np.ndarray | None:
    """Return a list-valued column as a matrix with NaN in its empty rows, or None if every row is empty."""
    matrix = None
    for row, cell in enumerate(column):
        if (values := as_vector(cell)) is None:
            if isinstance(cell, str) and cell.strip() not in ("", "[]"):
                raise CellError(row, column.name, "is not a list of numbers.")
            continue
        if matrix is None:
            matrix = np.full((len(column), len(values)), np.nan, dtype=values.dtype)
        if len(values) != matrix.shape[1]:
            raise CellError(row, column.name, f"has {len(values)} numbers, but earlier rows have {matrix.shape[1]}.")
        matrix[row] = values
    return matrix
