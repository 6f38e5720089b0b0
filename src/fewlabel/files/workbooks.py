"""One sheet of an Excel or OpenDocument workbook."""

import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from fewlabel.errors import FewlabelError
from fewlabel.files.options import ReadOptions
from fewlabel.files.records import table_of_grid
from fewlabel.files.table import Table
from fewlabel.files.workbook_xml import inspect_xlsx, merged_in_ods

_COVER_ROWS = 20


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read one sheet of a workbook. A formula gives the value that it had when the file was saved."""
    is_ods = path.suffix.lower() == ".ods"
    try:
        with _open(path) as book:
            names = _candidates(path, book, options.sheet)
            unsaved, unmerged = ({}, set(names)) if options.verbatim else inspect_xlsx(path, names)
            # For merged cells Calamine parses a sheet again, and it does not give those of ODS.
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=not is_ods and name not in unmerged) for name in names
            ]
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
    merged = () if sheet.name in unmerged else merged_in_ods(path, sheet.name) if is_ods else sheet.merged_cell_ranges
    return table_of_grid(path, rows, options, merged, notes=notes + error_notes, from_spreadsheet=True)


def _open(path: Path) -> CalamineWorkbook:
    """Some tools export an xlsx workbook as .xls. Given a path, Calamine goes by its ending."""
    if path.suffix.lower() == ".xls" and zipfile.is_zipfile(path):
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    return CalamineWorkbook.from_path(path)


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

    # Equal strings become one object, which makes each later pass over a column quicker.
    strings: dict[str, str | None] = {"": None}
    rows = [
        [strings.setdefault(cell, cell) if type(cell) is str else plain(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=keep_errors)
    ]
    return rows, [f"Cells that hold an error value, such as {errors[0]}: {len(errors):,}."] if errors else []
