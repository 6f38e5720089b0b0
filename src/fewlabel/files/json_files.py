"""JSON and JSON Lines, in the shapes that APIs, pandas and labeling tools write."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.decoding import Text
from fewlabel.files.nesting import MOST_LEVELS, Keys, spread, unlisted
from fewlabel.files.options import AmbiguousFileError, ReadOptions
from fewlabel.files.records import table_of_columns, table_of_grid
from fewlabel.files.table import Table

_ABOUT_THE_ROWS = ("columns", "errors", "fields", "links", "warnings")  #: Keys of lists that hold no rows.
_RIVAL = 0.1  #: A list with this share of the longest one's items may be the rows, too.
_decode = json.JSONDecoder(strict=False).decode  # Made once, as that takes longer than parsing a line.


def read_json(path: Path, text: Text, options: ReadOptions) -> Table:
    """Read a table from JSON. A bare string is a row with the one column `text`."""
    notes = list(text.notes)
    items = _items(path, text.utf8, options, notes)
    if items and all(isinstance(item, list) for item in items):
        width = max(map(len, items))
        grid = [[None if cell == "" else cell for cell in item] + [None] * (width - len(item)) for item in items]
        return table_of_grid(path, grid, options, notes=notes, encoding=text.encoding)
    for position, item in enumerate(items):
        if not isinstance(item, dict | str):
            raise FewlabelError(f"Item {position + 1} of {path.name} is not a JSON object.")
    records = [{"text": item} if isinstance(item, str) else item for item in items]
    if not options.verbatim and records and all(map(_is_task, records)):
        records = list(map(_task_as_row, records))
        notes.append("Took each Label Studio task's id, data and choices, and left out the rest (see --verbatim).")
    limits.check_shape(path, len(records), len({key for record in records for key in record}))
    columns, keys, hollow = spread(records, 0 if options.verbatim else MOST_LEVELS)
    plain = {} if options.verbatim else {name: cells for name in columns if (cells := unlisted(columns[name]))}
    table = table_of_columns(path, columns | plain, options, notes=notes, encoding=text.encoding, keys=keys)
    stored = hollow | {name: columns[name] for name in plain}
    as_stored = {name: np.fromiter(values, dtype=object) for name, values in stored.items()}
    return replace(table, objects=table.objects | as_stored, lists=frozenset(plain))


def _items(path: Path, content: bytes, options: ReadOptions, notes: list[str]) -> list[Any]:
    """Return a value for each row, from a line each or from one document."""
    lines = [(number, line) for number, line in enumerate(content.splitlines(), start=1) if line.strip()]
    closed = len(lines) > 1 and re.fullmatch(rb'\{.*\}|\[.*\]|".*"', lines[0][1].strip(), re.DOTALL)
    lone_row = len(lines) == 1 and (options.verbatim or path.suffix.lower() != ".json") and not options.json_key
    if not lines or closed or (lone_row and not content.lstrip().startswith(b"[")):
        items = [_parse_json(path, line, number) for number, line in lines]
        for (number, _), item in zip(lines, items, strict=True):
            if not isinstance(item, dict | str | list):
                raise FewlabelError(f"Line {number} of {path.name} is not a JSON object.")
        if not options.json_key:
            return items
        return [row for page in items for row in _under_key(path, page, options.json_key)]
    document = _parse_json(path, content, 1)
    if options.json_key:
        return _under_key(path, document, options.json_key)
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if (records := _from_pandas(document)) is not None:
        return records
    found = {name: rows for name, rows in _lists_of_rows(document) if name.rpartition(".")[2] not in _ABOUT_THE_ROWS}
    longest = max(map(len, found.values()), default=0)
    rivals = [name for name, rows in found.items() if len(rows) == longest or len(rows) > max(1, _RIVAL * longest)]
    if len(rivals) > 1:
        shown = ", ".join(f"{name!r} ({len(found[name]):,} items)" for name in rivals[:5])
        message = f"{path.name} holds several lists that may be the rows: {shown}. Name one with --json-key."
        raise AmbiguousFileError(message, [{"json_key": name} for name in rivals])
    notes += [f"Took the rows under the key {name!r} (see --json-key)." for name in rivals]
    return found[rivals[0]] if rivals else [document]


def _under_key(path: Path, document: Any, key: str) -> list[Any]:
    found = dict(_lists_of_rows(document)) if isinstance(document, dict) else {}
    if key not in found:
        others = f" It has them under {', '.join(map(repr, list(found)[:10]))}." if found else ""
        raise FewlabelError(f"{path.name} has no rows under the key {key!r}.{others}")
    return found[key]


def _lists_of_rows(document: dict[str, Any], above: Keys = ()) -> Iterator[tuple[str, list[Any]]]:
    """Yield everything in a document that could be a table, with its keys joined by periods."""
    for key, value in document.items():
        name = ".".join((*above, key))
        if isinstance(value, list) and value and isinstance(value[0], dict | list | str):
            yield name, value
        elif isinstance(value, dict) and len(value) > 2 and _is_keyed_table(value):
            yield name, _from_pandas(value) or []
        elif isinstance(value, dict) and len(above) < 2 * MOST_LEVELS:
            yield from _lists_of_rows(value, (*above, key))


def _is_keyed_table(document: dict[str, Any]) -> bool:
    """Say whether a document's values are objects with mostly the same keys."""
    if not document or not all(isinstance(value, dict) and value for value in document.values()):
        return False
    keys = [key for value in document.values() for key in value]
    return len(keys) > 0.6 * len(document) * len(set(keys)) and (len(document) > 1 or all(map(str.isdecimal, keys)))


def _from_pandas(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return the rows of one of the orientations that pandas writes, or None for another shape."""
    values, index = list(document.values()), None
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):  # "split"
        records, index = [dict(zip(map(str, names), row, strict=False)) for row in data], document.get("index")
    elif _is_keyed_table(document):
        inner = list(dict.fromkeys(key for value in values for key in value))
        numbered = [all(map(str.isdecimal, keys)) for keys in (inner, document)]
        if numbered[0] if numbered[0] != numbered[1] else len(inner) >= len(document):  # "columns"
            records = [{name: cells.get(key) for name, cells in document.items()} for key in inner]
            index = inner
        else:  # "index"
            records, index = values, list(document)
    elif _are_columns(values):  # "list"
        records = [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    elif len(values) > 2 and all(isinstance(value, str) for value in values):  # A series
        records, index = [{"text": value} for value in values], list(document)
    else:
        return None
    if not isinstance(index, list) or list(map(str, index)) == list(map(str, range(len(records)))):
        return records
    return [{"index": key} | record for key, record in zip(index, records, strict=False)]


def _are_columns(values: list[Any]) -> bool:
    if not all(isinstance(value, list) and value for value in values) or len(set(map(len, values))) != 1:
        return False
    return not all(isinstance(value[0], dict | list) for value in values)


def _is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def _task_as_row(task: dict[str, Any]) -> dict[str, Any]:
    """Return a task of Label Studio's export with a list for each set of choices. Its predictions must not show."""
    choices: dict[str, list[Any]] = {}
    kept = (one for one in task["annotations"] if isinstance(one, dict) and not one.get("was_cancelled"))
    for result in (result for one in kept for result in one.get("result") or [] if isinstance(result, dict)):
        if isinstance(value := result.get("value"), dict) and isinstance(value.get("choices"), list):
            chosen = choices.setdefault(str(result.get("from_name", "label")), [])
            chosen += [choice for choice in value["choices"] if choice not in chosen]
    return {key: task[key] for key in ("id", "data") if key in task} | choices


def _parse_json(path: Path, content: bytes, line: int) -> Any:
    """Parse the JSON value that starts on the given line of a file."""
    try:
        value = _decode(content.decode())
        if len(content) < 2 * limits.MAX_JSON_DEPTH or not _is_too_deep(value, content):
            return value
    except json.JSONDecodeError as error:
        raise FewlabelError(f"Line {line + error.lineno - 1} of {path.name} is not JSON: {error.msg}.") from None
    except ValueError:
        raise FewlabelError(f"The JSON from line {line} of {path.name} has a number of thousands of digits.") from None
    except RecursionError:
        pass
    raise FewlabelError(
        f"The JSON from line {line} of {path.name} is nested too deeply; the limit is {limits.MAX_JSON_DEPTH} levels."
    )


def _is_too_deep(value: Any, content: bytes) -> bool:
    """Say whether a value is nested so deeply that showing or writing it could exhaust Python's stack."""
    if content.count(b"[") + content.count(b"{") <= limits.MAX_JSON_DEPTH:
        return False
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(limits.MAX_JSON_DEPTH):
        inside = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        level = [item for item in inside if isinstance(item, list | dict)]
    return bool(level)
