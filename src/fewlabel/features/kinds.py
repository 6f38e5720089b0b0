"""What a column holds, told from its cells and its name."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features import cells
from fewlabel.files.reading import IMAGE_SUFFIXES

LEFT_OUT = ("id", "constant", "empty", "ignore")
KINDS = ("number", "category", "date", "text", "image", "vector", *LEFT_OUT)

_SAMPLE = 2_000
_MOST = 0.9  #: The share of cells that must fit a kind. The others count as empty.
_FEW_ROWS = 12  #: Below this, a measurement can look like a row number by chance.
_ID_NAME = re.compile(r"(^|_)(id|uuid|guid)$|^id_|^(index|idx|key|no|nr|row_?(id|no|num|number)?|unnamed_0|)$")
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T]\d.*)?")
_CODE = re.compile(r"(?=.*[\d@])[!-~]+|[A-Za-z]+[ #]+\d+")


def column_kinds(frame: pd.DataFrame, given: Mapping[Hashable, str]) -> dict[Hashable, str]:
    """Return each column's kind: the one given, if it can be, or else the one detected."""
    for name, kind in given.items():
        if name not in frame.columns:
            raise FewlabelError(f"There is no column {name!r}. The columns are {list(frame.columns[:20])}.")
        if kind not in KINDS:
            raise FewlabelError(f"Column {name!r} cannot be of kind {kind!r}. The kinds are {', '.join(KINDS)}.")
    kinds = {name: _checked(frame[name], given[name]) if name in given else detect_kind(frame[name]) for name in frame}
    # A lone column is all there is to go by: one sorted measurement, a few short phrases, or codes.
    kept = [name for name, kind in kinds.items() if kind not in ("ignore", "empty")]
    if len(kept) == 1 and (name := kept[0]) not in given and not _named_as_id(name):
        if not pd.api.types.is_numeric_dtype(frame[name]):
            kinds[name] = "text" if kinds[name] in ("category", "id", "constant") else kinds[name]
        elif kinds[name] == "id":
            kinds[name] = "number"
    return kinds


def _checked(column: pd.Series, kind: str) -> str:
    if kind == "number":
        values = cells.numbers(column)
        fits = not np.isnan(values).all()
        if fits and np.nanmin(values) == np.nanmax(values):
            return "constant"
    elif kind == "date":
        fits = cells.dates(column, cells.date_format(column)).count() > 0
    else:
        fits = kind in LEFT_OUT or any(cells.strings(column.dropna().head(1))) or any(cells.strings(column))
    if fits:
        return kind
    if first := next(filter(None, cells.strings(column)), ""):
        raise FewlabelError(f"Column {column.name!r} holds no {kind}s: its first cell is {first[:40]!r}.")
    return "empty"


def detect_kind(column: pd.Series) -> str:
    """Return the kind that a column's cells and name point to."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_complex_dtype(column):
        return _number_kind(column)
    filled = column.dropna()
    if pd.api.types.is_datetime64_any_dtype(column):
        return _without_variety(filled.nunique(), len(filled) < len(column)) or "date"
    if pd.api.types.is_timedelta64_dtype(column):
        return "number"
    sample = filled.iloc[:: max(1, len(filled) // _SAMPLE)]
    if _holds_vectors(sample):
        return "vector"
    texts = [text for text in cells.strings(filled) if text]
    levels = len(set(texts))
    some = texts[:: max(1, len(texts) // _SAMPLE)]
    if some and np.mean([text.lower().endswith(IMAGE_SUFFIXES) and "://" not in text for text in some]) > _MOST:
        return "image"
    if kind := _without_variety(levels, len(texts) < len(column)):
        return kind
    if isinstance(column.dtype, pd.CategoricalDtype) and levels <= len(texts) / 2:
        return "category"
    # Marks for a missing value, such as "?" or "n/a", are few in kind however often they stand.
    distinct = set(some)
    if np.mean([bool(_NUMBER.fullmatch(text)) for text in distinct]) > _MOST:
        return _number_kind(column)
    if np.mean([bool(_DATE.fullmatch(text)) for text in distinct]) > _MOST:
        sample = pd.Series(some)
        if cells.dates(sample, cells.date_format(sample)).count() > len(some) / 2:
            return "date"
    return _string_kind(column.name, some, levels, len(texts))


def _without_variety(levels: int, has_gaps: bool) -> str | None:
    """Return the kind of a column with under two distinct values. One value and gaps make a tick box."""
    if levels > 1:
        return None
    return "empty" if levels == 0 else "category" if has_gaps else "constant"


def _holds_vectors(sample: pd.Series) -> bool:
    if sample.empty or cells.vector(sample.iloc[0]) is None:
        return False
    lengths = [len(values) for cell in sample.head(50) if (values := cells.vector(cell)) is not None]
    return bool(np.mean(np.equal(lengths, lengths[0])) > _MOST)


def _named_as_id(name: Hashable) -> bool:
    words = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))).strip("_")
    return bool(_ID_NAME.search(words.lower()))


def _number_kind(column: pd.Series) -> str:
    values = cells.numbers(column)
    values = values[~np.isnan(values)]
    if not values.size or values.min() == values.max():
        return "constant" if values.size else "empty"
    if (values != np.round(values)).any() or (values.max() > 2**53 and pd.api.types.is_float_dtype(column)):
        return "number"
    levels = len(pd.unique(values))
    if _named_as_id(column.name):
        # A store's id, say, stands on many rows. Its size means nothing, but rows that share it may be alike.
        return "id" if levels > len(values) / 2 or _counts_rows(values, levels) else "category"
    # Account numbers and the like. Floats are not meant: any measurement in a small enough unit is a whole number.
    long = pd.api.types.is_integer_dtype(column) and values.min() >= 1e8 and values.max() < 10 * values.min()
    return "id" if (long and levels == len(values) >= _FEW_ROWS) or _counts_rows(values, levels) else "number"


def _counts_rows(values: np.ndarray, levels: int) -> bool:
    """Tell whether whole numbers are serial numbers: in order, shuffled or restarting."""
    if len(values) < _FEW_ROWS:
        return False
    steps = np.diff(values)
    if np.mean(steps == 1) > _MOST and levels > 2 * _FEW_ROWS:
        return True
    if levels < 0.98 * len(values):
        return False
    in_order = max(np.mean(steps > 0), np.mean(steps < 0)) > _MOST
    # Measurements this crowded would repeat: about len / 10 pairs would be equal.
    crowded = levels == len(values) and np.ptp(values) < (5 if levels > 100 else 1) * levels
    return bool(in_order or crowded)


def _string_kind(name: Hashable, some: list[str], levels: int, count: int) -> str:
    repeats = levels <= count / 2
    words = np.mean([len(text.split()) for text in some])
    if not repeats and (_named_as_id(name) or np.mean([bool(_CODE.fullmatch(text)) for text in some]) > _MOST):
        return "id"
    # Sentences are text even when they repeat, and so are phrases that come in many forms.
    if words >= 5 or (words >= 2 and levels > 100 and levels > count / 20):
        return "text"
    return "category" if repeats or (levels <= _FEW_ROWS and words < 3) else "text"
