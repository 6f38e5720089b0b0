"""Whatever a user passes as ``X``, as either a matrix or a pandas frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.arrays import is_sparse

if TYPE_CHECKING:
    import pandas as pd

#: The name of the one column in a list of strings.
TEXT_COLUMN = "text"
#: The list-valued column that holds embeddings given beside a table.
EMBEDDINGS_COLUMN = "(embeddings)"


@dataclass(frozen=True)
class RowsAt:
    """Rows in another order, with repeats. An encoder is fitted on `X`, so that no repeat weighs on its scales."""

    X: Any
    places: np.ndarray  #: The row of `X` for each row of the pool.


def as_matrix(X: Any) -> Any:
    """Return X as a 2-D numeric array or sparse matrix, or None if it is a table or text."""
    if isinstance(X, str | bytes | PathLike | set) or not (hasattr(X, "__len__") or is_sparse(X)):
        raise FewlabelError(f"X must be an array, a sparse matrix, a data frame or a list, not {type(X).__name__}.")
    if is_sparse(X):
        return X
    if hasattr(X, "columns") or isinstance(X, Mapping):
        return None
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    if isinstance(X, list | tuple) and any(isinstance(cell, str) for cell in X):
        return None  # NumPy would pad every string to the length of the longest.
    try:
        array = np.asarray(X)
    except ValueError:
        raise FewlabelError("The rows of X do not all have the same length.") from None
    if array.dtype.kind == "c" or array.ndim == 0:
        raise FewlabelError("X must hold rows of real numbers, text or table cells.")
    if array.dtype == object and all(isinstance(cell, int | float | np.number | None) for cell in array.flat):
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        return None
    return array.reshape(len(array), int(np.prod(array.shape[1:])))


def as_frame(X: Any) -> pd.DataFrame:
    """Return X as a pandas frame whose index is the row positions."""
    import pandas as pd

    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.Series):
        X = X.to_frame(TEXT_COLUMN if X.name is None else X.name)
    elif not isinstance(X, pd.DataFrame):
        flat = not isinstance(X, Mapping) and not any(pd.api.types.is_list_like(row) for row in X[:1])
        try:
            if flat:  # As objects, since pandas' own strings refuse the broken characters that real text has.
                X = pd.Series(X, dtype=object if isinstance(X, list | tuple) else None).to_frame(TEXT_COLUMN)
            else:
                X = pd.DataFrame(X).infer_objects()
        except (TypeError, ValueError) as error:
            raise FewlabelError(f"X cannot be read as a table: {error}") from None
    if X.columns.has_duplicates:
        raise FewlabelError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}. Rename one.")
    return X.reset_index(drop=True)


def read_embeddings(source: Any, rows: int) -> np.ndarray:
    """Return the user's own embeddings, from an array or an .npy file, after checking that each row has one."""
    name = "The embeddings"
    if isinstance(source, str | PathLike):
        name = f"The embeddings in {Path(source).name}"
        try:
            source = np.load(source, mmap_mode="r")
        except OSError, ValueError, EOFError:
            raise FewlabelError(f"{source} is missing, or is not an .npy file of numbers.") from None
    if getattr(source, "ndim", 2) != 2 or not isinstance(matrix := as_matrix(source), np.ndarray):
        raise FewlabelError(f"{name} must be a 2-D array of numbers.")
    if len(matrix) != rows:
        raise FewlabelError(f"{name} have {len(matrix):,} rows, but the table has {rows:,}.")
    return matrix


def with_embeddings(frame: pd.DataFrame, embeddings: np.ndarray) -> pd.DataFrame:
    """Return the frame with a matrix's rows as a list-valued column."""
    import pandas as pd

    column = pd.Series(list(embeddings), index=frame.index, name=EMBEDDINGS_COLUMN, dtype=object)
    return pd.concat([frame.drop(columns=EMBEDDINGS_COLUMN, errors="ignore"), column], axis=1)
