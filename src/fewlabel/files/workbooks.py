"""One sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from fewlabel.errors import FewlabelError
from fewlabel.files.options import ReadOptions
from fewlabel.files.records import table_of_grid
from fewlabel.files.table import Table

_COVER_ROWS = 20
#: A sheet takes memory for its whole rectangle. One this large must have a cell in every so many places.
_LARGE_AREA, _SPARSEST = 5_000_000, 50
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_FORMULA = re.compile(rb'<c r="(\w+)"([^>/]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]+)</v>)?')


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read one sheet of a workbook. A formula gives the value that it had when the file was saved."""
    has_merges = not options.verbatim and path.suffix.lower() != ".ods"  # Calamine does not give those of ODS.
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = _candidates(path, book, options.sheet)
            unsaved = {} if options.verbatim else _inspect(path, names)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in names]
    except CalamineError as error:
        raise FewlabelError(f"Cannot read {path.name} as a workbook: {error}") from error
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise FewlabelError(f"{path.name} is empty." if options.sheet is None else f"Sheet {options.sheet!r} is empty.")
    # A short sheet ahead of a much longer one is a cover or a legend.
    enough = min(_COVER_ROWS, max(sheet.height for sheet in sheets) / 2)
    sheet = next(sheet for sheet in sheets if sheet.height >= enough)
    if cells := unsaved.get(sheet.name):
        raise FewlabelError(
            f"Cell {cells[0]} of {path.name} holds a formula with no saved value ({len(cells):,} in all). Open the "
            "file in a spreadsheet and save it, or give --verbatim to go on without those values."
        )
    notes = [f"Read the sheet {sheet.name!r}, one of {len(sheets)} (see --sheet)."] if len(sheets) > 1 else []
    rows, error_notes = _rows(sheet, keep_errors=not options.verbatim)
    merged = sheet.merged_cell_ranges if has_merges else []
    return table_of_grid(path, rows, options, merged, notes=notes + error_notes, from_spreadsheet=True)


def _candidates(path: Path, book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is not None and wanted not in book.sheet_names:
        raise FewlabelError(f"{path.name} has no sheet {wanted!r}. It has {str(book.sheet_names)[1:-1]}.")
    ordinary = (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
    return [wanted] if wanted else [one.name for one in book.sheets_metadata if (one.visible, one.typ) == ordinary]


def _rows(sheet: CalamineSheet, keep_errors: bool) -> tuple[list[list[Any]], list[str]]:
    """Return a sheet's cells, with error values as the text that a spreadsheet shows, and a note on those."""
    errors = []

    def plain(cell: Any) -> Any:
        if isinstance(cell, float):  # A workbook keeps every number as one.
            return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
        if isinstance(cell, CellError):
            errors.append(cell.value)
            return cell.value
        return cell

    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=keep_errors)
    for row in rows:
        row[:] = [(cell or None) if type(cell) is str else plain(cell) for cell in row]
    return rows, [f"Cells that hold an error value, such as {errors[0]}: {len(errors):,}."] if errors else []


def _inspect(path: Path, names: list[str]) -> dict[str, list[str]]:
    """Refuse a sheet with a stray cell, and return each sheet's cells whose formula has no saved value.

    Calamine tells neither, so this looks at the XML of an xlsx file. What else is wrong with it is for Calamine to say.
    """
    unsaved = {}
    try:
        with zipfile.ZipFile(path) as archive:
            book = archive.read("xl/workbook.xml")
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            parts = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
            for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
                if (name := sheet.get("name", "")) in names:
                    link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
                    xml = archive.read(f"xl/{parts[link]}")
                    _refuse_stray_cell(path, name, xml)
                    unsaved[name] = _unsaved_formulas(xml, never_computed=b"fullCalcOnLoad" in book)
    except (KeyError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        pass
    return unsaved


def _unsaved_formulas(xml: bytes, never_computed: bool) -> list[str]:
    formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
    if never_computed and all(value == b"0" for _, _, value in formulas):  # XlsxWriter saves 0 for each.
        return [cell.decode() for cell, _, _ in formulas]
    return [cell.decode() for cell, kind, value in formulas if not value and b't="str"' not in kind]


def _refuse_stray_cell(path: Path, sheet: str, xml: bytes) -> None:
    stated = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml[:2_000])
    if stated and _column_number(stated[1]) * int(stated[2]) < max(_LARGE_AREA, len(xml)):
        return
    cells = _FILLED_CELL.findall(xml) or [(b"A", b"1")]
    lowest, rightmost = max(cells, key=lambda cell: int(cell[1])), max(cells, key=lambda cell: (len(cell[0]), cell[0]))
    if _column_number(rightmost[0]) * int(lowest[1]) > max(_LARGE_AREA, _SPARSEST * len(cells)):
        far = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (lowest, rightmost)))
        raise FewlabelError(
            f"Sheet {sheet!r} of {path.name} has only {len(cells):,} filled cells, but reaches out to {far}. "
            "Delete what stands far from the table, or name another --sheet."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
