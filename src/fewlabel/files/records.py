"""Workbooks and JSON, in which each cell has a type of its own."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.cells import ABSENT, cell_text, from_objects
from fewlabel.files.decoding import Text
from fewlabel.files.layout import SAMPLE_ROWS, column_names, find_header, title_note
from fewlabel.files.options import ReadOptions
from fewlabel.files.sources import MemorySource
from fewlabel.files.table import Table

_COVER_ROWS = 20


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read one sheet of a workbook. A formula gives the value that it had when the file was saved."""
    rows, notes = _read_sheet(path, options.sheet)
    head = rows[: SAMPLE_ROWS + (options.header_row or 0)]
    sample = [[cell_text(_plain(cell)) or "" for cell in row] for row in head]
    start = find_header(path, sample, options.header_row)
    header = column_names(sample[start - 1] if start else [""] * max(map(len, sample), default=0))
    body = [row for row in rows[start:] if any(not isinstance(cell, str) or cell.strip() for cell in row)]
    columns = {name: [_plain(row[position]) for row in body] for position, name in enumerate(header)}
    columns = {name: cells for name, cells in columns.items() if header[name].strip() or cells.count(None) < len(cells)}
    notes += title_note(sample[: max(start - 1, 0)])
    return _table(path, columns, options, notes=notes, header=header if start else {}, from_spreadsheet=True)


def _read_sheet(path: Path, wanted: str | None) -> tuple[list[list[Any]], list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            if wanted is not None and wanted not in book.sheet_names:
                raise FewlabelError(f"{path.name} has no sheet {wanted!r}. It has {str(book.sheet_names)[1:-1]}.")
            visible = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in (visible if wanted is None else [wanted])
            ]
            sheets = [sheet for sheet in sheets if sheet.height]
            if not sheets:
                raise FewlabelError(f"{path.name} is empty." if wanted is None else f"Sheet {wanted!r} is empty.")
            # A short sheet ahead of a much longer one is a cover or a legend.
            enough = min(_COVER_ROWS, max(sheet.height for sheet in sheets) / 2)
            sheet = next(sheet for sheet in sheets if sheet.height >= enough)
            notes = [f"Read the sheet {sheet.name!r}, one of {len(sheets)} (see --sheet)."] if len(sheets) > 1 else []
            return sheet.to_python(skip_empty_area=False), notes
    except CalamineError as error:
        raise FewlabelError(f"Cannot read {path.name} as a workbook: {error}") from error


def _plain(cell: Any) -> Any:
    """A workbook keeps every number as a float and has no null."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def read_json(path: Path, text: Text, options: ReadOptions) -> Table:
    """Read JSON Lines, or a JSON list, of objects. A bare string is a row with the one column `text`."""
    content = text.utf8
    whole = re.match(rb'\s*\[\s*[{"]', content) is not None
    records: list[dict[str, Any]] = []
    for line, part in enumerate([content] if whole else content.splitlines(), start=1):
        if not part.strip():
            continue
        value = _parse_json(path, part, line)
        for record in value if whole else [value]:
            if not isinstance(record, dict | str):
                place = f"Item {len(records) + 1}" if whole else f"Line {line}"
                raise FewlabelError(f"{place} of {path.name} is not a JSON object.")
            records.append({"text": record} if isinstance(record, str) else record)
    names = dict.fromkeys(name for record in records for name in record)
    limits.check_shape(path, len(records), len(names))
    if any(map(_is_broken, names)):
        raise FewlabelError(f"A key in {path.name} has half of a Unicode character.")
    columns = {name: [record.get(name, ABSENT) for record in records] for name in names}
    return _table(path, columns, options, notes=text.notes, encoding=text.encoding)


def _parse_json(path: Path, content: bytes, line: int) -> Any:
    """Parse the JSON value that starts on the given line of a file."""
    try:
        value = json.loads(content.decode(), strict=False)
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


def _table(path: Path, columns: dict[str, list[Any]], options: ReadOptions, **details: Any) -> Table:
    cells = {}
    for name, values in columns.items():
        try:
            cells[name] = from_objects(values)
        except UnicodeEncodeError:
            row = next(row for row, value in enumerate(values) if _is_broken(value))
            raise FewlabelError(
                f"Row {row} of {path.name} has half of a Unicode character in column {name!r}."
            ) from None
    objects = {name: np.fromiter(values, dtype=object) for name, values in columns.items() if _mixes_types(values)}
    return Table(path, MemorySource(pa.table(cells)), list(cells), options, objects=objects, **details)


def _is_broken(value: Any) -> bool:
    return any("\ud800" <= character <= "\udfff" for character in cell_text(value) or "")


def _mixes_types(values: Sequence[Any]) -> bool:
    """Say whether an Arrow column might not give these values back as they are."""
    return set(map(type, values)) - {type(None)} not in ({str}, {float}, {bool})
