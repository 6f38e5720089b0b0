"""A column's cells as numbers, strings, dates or vectors, whichever type the column came in."""

import json
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fewlabel.features.arrays import CellError, refuse_infinity


def numbers(column: pd.Series) -> np.ndarray:
    """Return float64 values, with NaN for a cell that holds no number."""
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    elif not pd.api.types.is_numeric_dtype(column):
        column = pd.to_numeric(column.astype(object), errors="coerce")
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    refuse_infinity(values[:, None], [column.name])
    return values


def require_numbers(column: pd.Series) -> None:
    """Refuse a column that should hold numbers but mostly holds other things than marks for a missing value."""
    if pd.api.types.is_numeric_dtype(column):
        return
    texts = np.array(strings(column), dtype=object)
    unread = np.flatnonzero(np.isnan(numbers(column)) & (texts != ""))
    distinct = set(texts[unread])
    if len(unread) > (texts != "").sum() / 2 and (len(distinct) > 2 or any(map(str.isdigit, "".join(distinct)))):
        raise CellError(unread[0], column.name, f"is {texts[unread[0]][:40]!r}, but the model learned from numbers.")


def strings(column: pd.Series) -> list[str]:
    """Return trimmed strings, with "" for an empty cell."""
    cells = column.to_numpy(dtype=object)
    return ["" if empty else _string(cell) for cell, empty in zip(cells, column.isna().to_numpy(), strict=True)]


def _string(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    # One empty cell turns a column of whole numbers into floats; 3 must stay the same category.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return ", ".join(map(str, cell)) if isinstance(cell, list | tuple | np.ndarray) else str(cell)


def date_format(column: pd.Series) -> str:
    """Return the format that reads most of a column's cells as dates."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return "ISO8601"
    first = next(filter(None, strings(column.dropna().head(100))), "")
    with warnings.catch_warnings(action="ignore"):  # pandas warns when the cell rules out the order asked for.
        guesses = [guess_datetime_format(first, dayfirst=dayfirst) for dayfirst in (False, True)]
    return max(["ISO8601", *filter(None, guesses)], key=lambda form: dates(column, form).count())


def dates(column: pd.Series, form: str) -> pd.Series:
    """Return UTC times, with NaT for a cell that holds no date."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column, utc=True)
    return pd.to_datetime(pd.Series(strings(column), dtype=object), format=form, errors="coerce", utc=True)


def vector(cell: Any) -> np.ndarray | None:
    """Return a list of numbers, or its JSON text, as an array; None for any other cell."""
    try:
        values = np.asarray(json.loads(cell) if isinstance(cell, str) else cell)
        if values.dtype.kind in "SU":
            return None
        values = values if values.dtype == np.float32 else values.astype(np.float64)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return None
    return values if values.ndim == 1 and values.size else None


def vectors(column: pd.Series) -> np.ndarray | None:
    """Return a list-valued column as a matrix with NaN in its empty rows, or None if every row is empty."""
    matrix = None
    for row, cell in enumerate(column):
        if (values := vector(cell)) is None:
            if isinstance(cell, str) and cell.strip() not in ("", "[]"):
                raise CellError(row, column.name, "is not a list of numbers.")
            continue
        if matrix is None:
            matrix = np.full((len(column), len(values)), np.nan, dtype=values.dtype)
        if len(values) != matrix.shape[1]:
            raise CellError(row, column.name, f"has {len(values)} numbers, but earlier rows have {matrix.shape[1]}.")
        matrix[row] = values
    return matrix
