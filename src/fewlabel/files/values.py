"""Work out which columns hold numbers and dates, however they are written."""

import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.cells import as_floats, as_text, decoded, is_number, is_text, text_column, unguard_formulas
from fewlabel.files.dates import parse_dates
from fewlabel.files.numbers import DecimalMarks, is_code, parse_numbers
from fewlabel.files.options import ReadOptions

# Only in a column of numbers or dates do these mean that a value is missing. Elsewhere NA may be Namibia.
_MISSING = r"(?i)^(n/?a|n\.a\.|<na>|nan|nat|null|none|nil|missing|unknown|\\n|\?+|-+|–|—|\.|#[a-zä/0]+[!?]?)$"


def interpret(
    cells: pa.Table, options: ReadOptions, delimiter: str | None, keep_text: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return a frame of numbers, dates and trimmed strings, and notes on cells that were taken as empty."""
    marks = DecimalMarks(cells, options.decimal, delimiter)
    notes: list[str] = []
    columns = {}
    for name, column in zip(cells.column_names, map(decoded, cells.columns), strict=True):
        if name in keep_text:
            columns[name] = _tidy(column, delimiter).to_pandas()
        elif is_text(column.type):
            columns[name] = _from_text(name, column, marks, options, delimiter, notes)
        else:
            columns[name] = _from_typed(column)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(cells)), copy=False), notes


def _from_typed(column: pa.ChunkedArray) -> pd.Series | np.ndarray:
    kind = column.type
    if is_number(kind):
        return (column.cast(pa.float64()) if pa.types.is_decimal(kind) else column).to_numpy()
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False).to_numpy()
    if pa.types.is_duration(kind):
        return column.to_numpy() / np.timedelta64(1, "s")
    if hasattr(kind, "value_type") and pa.types.is_floating(kind.value_type):
        return column.to_pandas()  # An embedding in each cell.
    return as_text(column).to_pandas()


def _tidy(column: pa.ChunkedArray, delimiter: str | None) -> pa.ChunkedArray:
    text = unguard_formulas(as_text(column)) if delimiter else as_text(column)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = text_column([cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()])
        text = pc.replace_substring_regex(text, r"[\x{a0}\x{202f}]", " ")  # Spaces that do not break.
    text = pc.replace_substring_regex(pc.utf8_trim(pc.utf8_trim_whitespace(text), "\0"), r"\r\n?", "\n")
    return pc.if_else(pc.equal(text, ""), None, text)


def _from_text(
    name: str,
    column: pa.ChunkedArray,
    marks: DecimalMarks,
    options: ReadOptions,
    delimiter: str | None,
    notes: list[str],
) -> pd.Series | np.ndarray:
    floats = as_floats(column) if marks.points_are_decimal else None
    if floats is not None and not is_code(column, floats):
        return _narrowed(floats.to_numpy())
    text = _tidy(column, delimiter)
    present = pc.if_else(pc.match_substring_regex(text, _MISSING), None, text)
    if present.null_count == len(present):
        return text.to_pandas()
    parsed = parse_numbers(name, present, marks)
    if parsed is None:
        parsed = parse_dates(name, present, options.date_order)
    if parsed is None:
        return text.to_pandas()
    unread = np.flatnonzero(np.isnan(parsed) & present.is_valid().to_numpy())
    if len(unread):
        notes.append(
            f"Column {name!r} holds {'numbers' if parsed.dtype.kind == 'f' else 'dates'}. Other cells count as empty: "
            f"{len(unread):,}, such as {present[unread[0]].as_py()[:40]!r} in row {unread[0]}."
        )
    return _narrowed(parsed) if parsed.dtype.kind == "f" else parsed


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    """Give whole numbers as integers, as a typed file would."""
    whole = (np.abs(numbers) < 2**53).all() and (numbers == np.trunc(numbers)).all()
    return numbers.astype(np.int64) if whole else numbers
