"""Nested objects as columns and one-item lists as plain cells, and the way back."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from fewlabel.files.cells import ABSENT

Keys = tuple[str, ...]  #: The way to a value inside nested objects. Joined by periods, it names the value's column.

MOST_LEVELS = 4  #: Objects that lie deeper stay in one cell, as JSON text.
_MOST_KEYS = 100  #: An object with more keys, over all rows, is a mapping such as word counts, and stays in one cell.


def spread(
    records: Sequence[Mapping[str, Any]], levels: int = MOST_LEVELS
) -> tuple[dict[str, list[Any]], dict[str, Keys], dict[str, list[Any]]]:
    """Give each key of some records a column, and so each key of the objects inside them.

    Returns
    -------
    columns : dict
        The values by column, with `ABSENT` where a record lacks the key.
    keys : dict
        For each name that comes from a nested object, its keys.
    hollow : dict
        For each object that is null or empty in some rows, those values, and `ABSENT` in the other rows.
    """
    columns: dict[str, list[Any]] = {}
    keys: dict[str, Keys] = {}
    hollow: dict[str, list[Any]] = {}

    def add(objects: Sequence[Mapping[str, Any]], above: Keys) -> None:
        names = dict.fromkeys(key for one in objects for key in one)
        for key in names:
            name, values = ".".join((*above, key)), [one.get(key, ABSENT) for one in objects]
            if above:
                keys[name] = (*above, key)
            nested = dict in set(map(type, values))
            inner = {key for value in values if isinstance(value, dict) for key in value} if nested else set()
            # Label Studio writes several labels as {"choices": [...]}.
            clashes = inner == {"choices"} or any(f"{key}.{other}" in names for other in inner)
            if len(above) >= levels or not 0 < len(inner) <= _MOST_KEYS or clashes:
                columns[name] = values
                continue
            rest = [ABSENT if isinstance(value, dict) and value else value for value in values]
            if any(value not in (ABSENT, None, {}) for value in rest):
                columns[name] = rest
            elif rest.count(ABSENT) < len(rest):
                hollow[name], keys[name] = rest, (*above, key)
            add([value if isinstance(value, dict) else {} for value in values], (*above, key))

    add(records, ())
    return columns, keys, hollow


def put(record: dict[str, Any], keys: Keys, value: Any) -> None:
    """Set a value inside nested objects, making those that are missing."""
    for key in keys[:-1]:
        if not isinstance(record.get(key), dict):
            if value is None and key in record:
                return
            record[key] = {}
        record = record[key]
    record[keys[-1]] = {} if value == {} else value


def unlisted(values: Sequence[Any]) -> list[Any] | None:
    """Return a column with ``["a"]`` as ``"a"`` and ``[]`` as None, or None if it has no such cell."""
    if list not in set(map(type, values)):
        return None
    short = [isinstance(v, list) and len(v) < 2 and all(isinstance(item, str | int) for item in v) for v in values]
    if not any(short):
        return None
    return [next(iter(value), None) if is_short else value for value, is_short in zip(values, short, strict=True)]


def as_list(value: Any) -> list[Any]:
    """Undo `unlisted` for one cell."""
    return [] if value is None else [value]


def listed_labels(cell: str) -> list[str]:
    """Return the labels in a cell: itself, or the items of a list as JSON, Python or Label Studio print one."""
    if not cell.lstrip().startswith(("[", '{"choices"')) or len(cell) > 10_000:
        return [cell]
    try:
        value = ast.literal_eval(cell.strip())
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return [cell]
    items = value.get("choices") if isinstance(value, dict) else value
    return list(dict.fromkeys(map(str, items))) if isinstance(items, list) else [cell]
