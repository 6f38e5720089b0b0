"""What Calamine does not tell of a workbook, read from its XML."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from fewlabel.errors import FewlabelError
from fewlabel.files.records import Span

#: A sheet takes memory for its whole rectangle. One this large must have a cell in every so many places.
_LARGE_AREA, _SPARSEST = 5_000_000, 50
# Programs for .NET put a prefix on each tag, as in <x:c>.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
_FORMULA = re.compile(rb"<(?:\w+:)?c ([^>/]*)>\s*<(?:\w+:)?f(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]+))?")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def inspect_xlsx(path: Path, sheets: list[str]) -> tuple[dict[str, list[str]], set[str]]:
    """Return each sheet's cells whose formula has no saved value, and the sheets known to have no merged cells.

    A sheet with a stray cell is refused.
    """
    unsaved, unmerged = {}, set()
    # Calamine reads the other kinds of workbook, and says what is wrong with a damaged one.
    with suppress(KeyError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError), zipfile.ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
            if (name := sheet.get("name", "")) in sheets:
                link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
                xml = archive.read(f"xl/{parts[link]}")
                _refuse_stray_cell(path, name, xml)
                unsaved[name] = _unsaved_in(xml, never_computed=b"fullCalcOnLoad" in book)
                if b"mergeCell" not in xml:
                    unmerged.add(name)
    return unsaved, unmerged


def merged_in_ods(path: Path, sheet: str) -> Iterator[Span]:
    """Yield the cells of an OpenDocument sheet that are merged over several rows."""
    with zipfile.ZipFile(path) as archive:
        xml = archive.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', xml):
        return
    table, row = None, 0
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            table = element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if table == sheet:
                column = 0
                for cell in element:
                    if (height := _count(cell, "rows-spanned")) > 1:
                        yield (row, column), (row + height - 1, column + _count(cell, "columns-spanned") - 1)
                    column += _count(cell, "columns-repeated")
                row += _count(element, "rows-repeated")
            element.clear()


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _unsaved_in(xml: bytes, never_computed: bool) -> list[str]:
    formulas = _FORMULA.findall(xml) if b"</f>" in xml or b":f>" in xml else []
    if not (never_computed and all(value == b"0" for _, value in formulas)):  # XlsxWriter saves 0 for each.
        formulas = [(cell, value) for cell, value in formulas if not value and b't="str"' not in cell]
    return re.findall(r'\br="(\w+)"', b" ".join(cell for cell, _ in formulas).decode())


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
