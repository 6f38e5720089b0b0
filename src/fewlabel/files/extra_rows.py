"""Rows that people put around a table's data: units under the column names, the names again, totals at the end."""

import math
import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from fewlabel.files.cells import cell_text, is_text
from fewlabel.files.notation import MISSING, NUMBER, NUMBER_DRESS
from fewlabel.files.table import Table

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?\D{1,12}[23]?[)\]]?")


def without_extra_rows(table: Table) -> Table:
    """Leave out rows that are not data, with a note. Where there is doubt, a row is data."""
    if repeats := _repeated_headers(table):
        table = _without(table, repeats, f"rows that repeat the column names: {len(repeats):,}")
    if len(table) > 3 and _starts_with_units(table):
        table = _without(table, [0], "the row of units under the column names")
    if len(table) > 3 and _ends_with_totals(table):
        table = _without(table, [len(table) - 1], "the row of totals at the end")
    return table


def _without(table: Table, rows: list[int], what: str) -> Table:
    return replace(table.take(np.delete(np.arange(len(table)), rows)), notes=[*table.notes, f"Left out {what}."])


def _repeated_headers(table: Table) -> list[int]:
    """Find the column names where files were pasted together, or they would become a row and a class."""
    cells = table.cells()
    named = [name for name in table.columns if table.header.get(name)]
    if len(named) < 2 or NUMBER.fullmatch(named[-1]) or not all(is_text(cells[name].type) for name in named):
        return []
    found = pc.ends_with(cells[named[0]], table.header[named[0]])  # A byte-order mark may come first.
    for name in named[1:]:
        if not pc.any(found).as_py():
            return []
        found = pc.and_(found, pc.equal(cells[name], table.header[name]))
    return pc.indices_nonzero(found).to_pylist()


def _columns(table: Table, rows: range) -> list[list[str]]:
    return [[(cell_text(cell) or "").strip() for cell in column.to_pylist()] for column in table.take(rows).cells()]


def _starts_with_units(table: Table) -> bool:
    """The first row has short words over columns of numbers, and nothing anywhere else."""
    filled = [column for column in _columns(table, range(min(len(table), 12))) if column[0]]
    return (
        bool(filled)
        and len(table.columns) > 1
        and all(_UNIT.fullmatch(first) and _all_numbers(rest) for first, *rest in filled)
        and not all(MISSING.fullmatch(first) or NUMBER.fullmatch(first) for first, *_ in filled)
    )


def _all_numbers(cells: list[str]) -> bool:
    values = [cell for cell in cells if cell and not MISSING.fullmatch(cell)]
    return len(values) > 1 and all(map(NUMBER.fullmatch, values))


def _ends_with_totals(table: Table) -> bool:
    """The last row says so or lacks its name, and one of its numbers is the sum of its column."""
    last = [column[0] for column in _columns(table, range(len(table) - 1, len(table)))]
    title, verbatim = next(filter(None, last), ""), table.options.verbatim
    # Google Analytics leaves the row without a name, and Google Ads writes "Total: Account".
    unnamed = not last[0] and not verbatim and table.text(table.columns[0]).count(None) == 1
    if not unnamed and not _TOTAL.fullmatch(title if verbatim else title.partition(":")[0]):
        return False

    def bare(cell: str | None) -> str:
        return (cell or "") if verbatim else NUMBER_DRESS.sub("", cell or "")

    for name, total in zip(table.columns, last, strict=True):
        if NUMBER.fullmatch(bare(total)):
            cells = list(filter(NUMBER.fullmatch, map(bare, table.text(name))))
            if any(_adds_up(cells, decimal) for decimal in ".,"):
                return True
    return False


def _adds_up(cells: list[str], decimal: str) -> bool:
    try:
        *terms, total = (float(cell.replace("," if decimal == "." else ".", "").replace(",", ".")) for cell in cells)
        return sum(map(bool, terms)) > 2 and math.isclose(math.fsum(terms), total, rel_tol=1e-4)
    except ValueError, OverflowError:
        return False
