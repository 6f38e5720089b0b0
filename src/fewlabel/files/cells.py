"""Cells of any type as text, and the apostrophe that keeps text from running as a formula."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.notation import DIGITS, ERROR_VALUE

#: Stands for a key that a JSON object lacks, which differs from a key that holds null.
ABSENT = Ellipsis

_WIDE_BYTES = 1 << 29  #: Well under the 2 GB of Arrow's plain string, as quoting and normalizing make text grow.
_DEEPEST_LIST = 8  #: Lists nested deeper are kept as text, since Parquet readers refuse very deep types.
_FORMULA_START = r"[=+\-@\t\r]"
_SIGNED_NUMBER = rf"^[+-]{DIGITS}%? *$"


def is_text(kind: pa.DataType) -> bool:
    """Say whether an Arrow type holds strings."""
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(kind: pa.DataType) -> bool:
    """Say whether an Arrow type holds numbers."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_error_value(cell: str) -> bool:
    """Say whether a cell is what a spreadsheet shows for a formula that failed, such as ``#N/A`` or ``#REF!``."""
    return ERROR_VALUE.fullmatch(cell.strip()) is not None


def widened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a very large column of strings or bytes in one piece, in a type that holds more than 2 GB."""
    wide = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}.get(column.type)
    if wide is None or column.nbytes < _WIDE_BYTES:
        return column
    return pa.chunked_array([column.cast(wide).combine_chunks()])


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column in a type that Arrow's functions take: no dictionary, string view or half float."""
    if pa.types.is_dictionary(column.type):
        if is_text(column.type.value_type):  # Written out, a few long values may pass 2 GB.
            column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
        column = column.cast(column.type.value_type)
    if column.type == pa.string_view():
        return column.cast(pa.large_string())
    return column.cast(pa.float32()) if column.type == pa.float16() else column


def text_column(cells: Sequence[str | None]) -> pa.ChunkedArray:
    """Make a column of Python strings, of any total size."""
    return widened(pa.chunked_array(pa.array(cells, pa.string())))


def joined(parts: Sequence[pa.ChunkedArray | str], separator: str = "", **options: str) -> pa.ChunkedArray:
    """Join columns of text and fixed strings row by row, whichever string types they have."""
    wide = pa.large_string()
    cast = (pa.scalar(part, wide) if isinstance(part, str) else part.cast(wide) for part in [*parts, separator])
    return pc.binary_join_element_wise(*cast, **options)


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
    if is_text(kind):
        return widened(column)
    if is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_date(kind):
        return column.cast(pa.string())
    return text_column([cell_text(value) for value in column.to_pylist()])


def from_objects(values: Sequence[Any]) -> pa.ChunkedArray:
    """Make a column of Python values: typed where they share a type, else as text."""
    kinds = set(map(type, values)) - {type(None)}
    plain = [None if value is ABSENT else value for value in values] if type(ABSENT) in kinds else values
    kinds.discard(type(ABSENT))
    # Arrow would cut a datetime among dates down to its day, and fill in the keys that an object lacks.
    if len(kinds) == 1 or kinds == {int, float}:
        try:
            typed = pa.chunked_array(pa.array(plain))
            if "struct" not in str(typed.type) and str(typed.type).count("list<") <= _DEEPEST_LIST:
                return typed
        except pa.ArrowException, OverflowError:
            pass  # Integers beyond 64 bits, or lists of unlike things.
    return text_column([cell_text(value) for value in plain])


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


def metadata_for(schema: pa.Schema, kept: set[str]) -> dict[bytes, bytes]:
    """Keep a Parquet file's metadata, less what pandas noted about columns that are now different or gone."""
    metadata = dict(schema.metadata or {})
    if notes := schema.pandas_metadata:
        notes["columns"] = [column for column in notes["columns"] if column.get("field_name") in kept]
        notes["index_columns"] = [index for index in notes["index_columns"] if isinstance(index, dict) or index in kept]
        metadata[b"pandas"] = json.dumps(notes).encode()
    return metadata
