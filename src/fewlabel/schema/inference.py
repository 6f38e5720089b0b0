"""Decide, once, what each column holds."""

import logging
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.files.options import AmbiguousFileError
from fewlabel.files.table import Table
from fewlabel.schema.cells import Cells, cells_of
from fewlabel.schema.dates import epoch_unit
from fewlabel.schema.formats import (
    OBJECT,
    TEXT,
    Format,
    Parsed,
    detect_format,
    parse,
    parse_any_dates,
    side_by_side,
    unread_note,
)
from fewlabel.schema.kinds import (
    KINDS,
    LEFT_OUT,
    detect_kind,
    holds_vectors,
    is_marked_category,
    named_as_date,
    named_as_id,
    named_as_time,
    why_unusable,
)
from fewlabel.schema.schema import Schema, add_notes, is_array
from fewlabel.schema.values import as_numbers, as_strings

_PREVIEW_ROWS = 2_000


def infer_and_read(
    rows: Table | pd.DataFrame,
    columns: Sequence[Hashable] | None = None,
    given_kinds: Mapping[Any, str] | None = None,
    *,
    has_embeddings: bool = False,
) -> tuple[Schema, pd.DataFrame | np.ndarray]:
    """Work out the kind of each column and how its cells are written, and parse them on the way.

    Parameters
    ----------
    rows : Table or DataFrame
    columns : sequence, optional
        The columns to learn from; all by default.
    given_kinds : mapping, optional
        The kinds that the user has set, by the exact names of `columns`.
    has_embeddings : bool
        Whether the user's own vectors come beside the rows, so that a lone column is not all there is to go by.

    Returns
    -------
    Schema
    DataFrame or ndarray
        What the schema's `read` would give.

    Raises
    ------
    FewlabelError
        If a column cannot be of its given kind, or its decimal mark or date order is ambiguous.
    """
    names, given = list(rows.columns if columns is None else columns), given_kinds or {}
    _check_given(names, given)
    if is_array(rows) and not given:
        schema = Schema(dict.fromkeys(names, "number"), dict.fromkeys(names, Format("number")))
        return schema, schema.read(rows)
    kinds, formats, values = dict.fromkeys(names, "ignore"), dict.fromkeys(names, OBJECT), {}
    unusable, verbatim = [], isinstance(rows, Table) and rows.options.verbatim
    for cells in cells_of(rows, [name for name in names if given.get(name) != "ignore"]):
        kind, parsed = _as_given(cells, given[cells.name]) if cells.name in given else _detected(cells)
        guessed_words = cells.name not in given and parsed.format == TEXT and not verbatim
        if guessed_words and (reason := why_unusable(cells)):
            unusable.append(reason)
            continue
        kinds[cells.name], formats[cells.name], values[cells.name] = kind, parsed.format, parsed.values
        add_notes(rows, unread_note(cells, parsed))
    if unusable and not has_embeddings:
        if set(kinds.values()) <= set(LEFT_OUT):
            raise FewlabelError(unusable[0])
        for reason in unusable:
            logging.getLogger("fewlabel").warning("%s It is left out for now.", reason)
    kept = [name for name, kind in kinds.items() if kind not in ("ignore", "empty")]
    if len(kept) == 1 and not has_embeddings and (name := kept[0]) not in given and not named_as_id(name):
        kinds[name] = _lone_kind(kinds[name], formats[name])
    return Schema(kinds, formats, rows.delimiter if isinstance(rows, Table) else None), side_by_side(values, len(rows))


def preview_kinds(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """Return the kinds of columns that are only shown, from the first rows. No ambiguity in them is refused."""
    if is_array(table):
        return dict.fromkeys(columns, "number")
    sample = table.take(np.arange(min(len(table), _PREVIEW_ROWS)))
    return {str(cells.name): _previewed(cells) for cells in cells_of(sample, columns)}


def read_values(table: Table, columns: Sequence[str], keep_text: Collection[str]) -> pd.DataFrame:
    """Parse a table's columns by their own cells, for `Table.values`."""
    values = {}
    for cells in cells_of(table, columns):
        parsed = parse(cells, TEXT) if cells.name in keep_text else detect_format(cells, codes_are_text=True)
        add_notes(table, unread_note(cells, parsed))
        values[cells.name] = parsed.values
    return side_by_side(values, len(table))


def _check_given(names: list[Hashable], given: Mapping[Hashable, str]) -> None:
    known = set(names)
    for name, kind in given.items():
        if name not in known:
            raise FewlabelError(f"There is no column {name!r}. The columns are {names[:20]}.")
        if kind not in KINDS:
            raise FewlabelError(f"Column {name!r} cannot be of kind {kind!r}. The kinds are {', '.join(KINDS)}.")


def _detected(cells: Cells) -> tuple[str, Parsed]:
    if cells.holds_pictures:
        return "image", parse(cells, OBJECT)
    if cells.typed is None and cells.may_hold_lists and holds_vectors(cells):
        return "vector", parse(cells, OBJECT)
    parsed = detect_format(cells)
    if parsed.format == OBJECT:  # Lists of uneven length.
        parsed = parse(cells, TEXT)
    if parsed.format.type != "date" and named_as_time(cells.name):
        parsed = _counted_times(cells) or parsed
    kind = detect_kind(cells, parsed)
    if kind == "image":
        return kind, parse(cells, OBJECT)
    return ("category", parse(cells, TEXT)) if is_marked_category(cells) else (kind, parsed)


def _counted_times(cells: Cells) -> Parsed | None:
    """Return a column of numbers as Unix times or a spreadsheet's serial days, or None if they are not of that size."""
    numbers = parse(cells, Format("number", "."))
    plain = numbers.format.unit is None and (numbers.unread is None or cells.distinct.mostly(~numbers.unread))
    unit = epoch_unit(as_numbers(numbers.values), may_be_days=named_as_date(cells.name)) if plain else None
    return parse(cells, Format("date", unit=unit)) if unit else None


def _previewed(cells: Cells) -> str:
    try:
        return _detected(cells)[0]
    except AmbiguousFileError as error:
        return "number" if "decimal" in error.choices[0] else "date"


def _as_given(cells: Cells, kind: str) -> tuple[str, Parsed]:
    """Parse a column as the kind that the user has set, or refuse one that has no such cell."""
    if kind in LEFT_OUT:
        return kind, parse(cells, OBJECT) if cells.typed is None else detect_format(cells)
    if kind == "date":
        parsed = _counted_times(cells) or parse_any_dates(cells)
    else:
        parsed = parse(cells, {"number": Format("number"), "image": OBJECT, "vector": OBJECT}.get(kind, TEXT))
    if parsed.values.notna().any() and (kind != "image" or cells.holds_pictures or any(as_strings(parsed.values))):
        constant = kind == "number" and np.nanmin(numbers := as_numbers(parsed.values)) == np.nanmax(numbers)
        return "constant" if constant else kind, parsed
    if len(filled := cells.text.drop_null()):
        raise FewlabelError(f"Column {cells.name!r} holds no {kind}s: its first cell is {filled[0].as_py()[:40]!r}.")
    return "empty", parsed


def _lone_kind(kind: str, found: Format) -> str:
    """A lone column is all there is to go by: one sorted measurement, a few short phrases, or codes."""
    if found.type == "text" and kind in ("category", "id", "constant"):
        return "text"
    return "number" if found.type == "number" and kind == "id" else kind
