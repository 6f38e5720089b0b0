"""Cells of any type as text, and the apostrophe that keeps text from running as a formula."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

#: Stands for a key that a JSON object lacks, which differs from a key that holds null.
ABSENT = Ellipsis

_FORMULA_START = r"[=+\-@\t\r]"
_SIGNED_NUMBER = r"(?i)^[+-]((\d+([., \x{a0}\x{202f}]\d+)*\.?|[.,]\d+)(e[+-]?\d+)?%?|inf|infinity) *$"


def is_text(kind: pa.DataType) -> bool:
    """Say whether an Arrow type holds strings."""
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(kind: pa.DataType) -> bool:
    """Say whether an Arrow type holds numbers."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column in a type that Arrow's functions take: no dictionary, string view or half float."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type == pa.string_view():
        return column.cast(pa.string())
    return column.cast(pa.float32()) if column.type == pa.float16() else column


def cell_text(value: Any) -> str | None:
    """Write a Python value as a person would type it."""
    if value is None or value is ABSENT:
        return None
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    if isinstance(value, bytes):
        return value.hex()
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Write a column of any type as strings. Null and NaN become null."""
    column = decoded(column)
    kind = column.type
    if pa.types.is_floating(kind):
        column = pc.if_else(pc.is_nan(column), None, column)
    if is_text(kind) or is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_date(kind):
        return column.cast(pa.string())
    return pa.chunked_array([pa.array([cell_text(value) for value in column.to_pylist()], pa.string())])


def from_objects(values: Sequence[Any]) -> pa.ChunkedArray:
    """Make a column of Python values: typed where they share a type, else as text."""
    plain = [None if value is ABSENT else value for value in values]
    kinds = set(map(type, plain)) - {type(None)}
    # Arrow would cut a datetime among dates down to its day, and fill in the keys that an object lacks.
    if len(kinds) == 1 or kinds == {int, float}:
        try:
            if "struct" not in str((typed := pa.array(plain)).type):
                return pa.chunked_array([typed])
        except (pa.ArrowException, OverflowError):
            pass  # Integers beyond 64 bits, or lists of unlike things.
    return pa.chunked_array([pa.array([cell_text(value) for value in plain], pa.string())])


def as_floats(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Parse a column of plainly written numbers, or return None. This is far quicker than any pattern."""
    try:
        text[:64].cast(pa.float64())  # Arrow reads on to the end after a failure.
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def guard_formulas(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run. Signed numbers stay as they are."""
    risky = pc.match_substring_regex(text, f"^{_FORMULA_START}")
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unguard_formulas(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Take off the apostrophes of `guard_formulas`."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_FORMULA_START})", r"\1")
