"""Rows that people put around a table's data: units under the column names, and totals at the end."""

import math
import re
from dataclasses import replace

from fewlabel.files.cells import cell_text
from fewlabel.files.layout import NUMBER
from fewlabel.files.table import Table

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?\D{1,12}[23]?[)\]]?")
_NO_VALUE = re.compile(r"n/?a|nan|null|none|missing|unknown|[?.]+|#.*|[+-]?inf.*", re.IGNORECASE)


def without_margins(table: Table) -> Table:
    """Leave out a row of units and a row of totals, with a note. Where there is doubt, a row is data."""
    start, stop, notes = 0, len(table), list(table.notes)
    if stop > 3 and _starts_with_units(table):
        start = 1
        notes.append("Left out the row of units under the column names.")
    if stop > 3 and _ends_with_totals(table.take(range(start, stop)) if start else table):
        stop -= 1
        notes.append("Left out the row of totals at the end.")
    return table if stop - start == len(table) else replace(table.take(range(start, stop)), notes=notes)


def _columns(table: Table, rows: range) -> list[list[str]]:
    return [[(cell_text(cell) or "").strip() for cell in column.to_pylist()] for column in table.take(rows).cells()]


def _starts_with_units(table: Table) -> bool:
    """The first row has short words over columns of numbers, and nothing anywhere else."""
    filled = [column for column in _columns(table, range(min(len(table), 12))) if column[0]]
    return (
        bool(filled)
        and len(table.columns) > 1
        and all(_UNIT.fullmatch(first) and _all_numbers(rest) for first, *rest in filled)
        and not all(_NO_VALUE.fullmatch(column[0]) for column in filled)
    )


def _all_numbers(cells: list[str]) -> bool:
    values = [cell for cell in cells if cell and not _NO_VALUE.fullmatch(cell)]
    return len(values) > 1 and all(map(NUMBER.fullmatch, values))


def _ends_with_totals(table: Table) -> bool:
    """The last row says so, and one of its numbers is the sum of its column."""
    last = [column[0] for column in _columns(table, range(len(table) - 1, len(table)))]
    if not _TOTAL.fullmatch(next(filter(None, last), "")):
        return False
    for name, total in zip(table.columns, last, strict=True):
        if NUMBER.fullmatch(total):
            cells = [cell for cell in table.text(name) if cell and NUMBER.fullmatch(cell)]
            if any(_adds_up(cells, decimal) for decimal in ".,"):
                return True
    return False


def _adds_up(cells: list[str], decimal: str) -> bool:
    try:
        *terms, total = (float(cell.replace("," if decimal == "." else ".", "").replace(",", ".")) for cell in cells)
    except ValueError:
        return False
    return sum(map(bool, terms)) > 2 and math.isclose(math.fsum(terms), total, rel_tol=1e-4)
