"""Find the table in a sheet or a CSV file: its column names, and the rows that are not data."""

import re
from collections.abc import Sequence
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.files.first_row import looks_like_data
from fewlabel.files.notation import NUMBER
from fewlabel.files.options import AmbiguousFileError

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30


def find_header(path: Path, sample: Sequence[Sequence[str]], header_row: int | None) -> int:
    """Return how many of a file's first rows come before the data. The last of them holds the column names."""
    if header_row is not None:
        if header_row > len(sample):
            raise FewlabelError(f"--header-row is {header_row}, but {path.name} has only {len(sample)} rows.")
        return header_row
    rows = [[cell.strip() for cell in row] for row in sample]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise FewlabelError(f"{path.name} is empty.")
    first = next(position for position, count in enumerate(filled) if count)
    width = max(filled[first : first + _MOST_TITLE_ROWS])
    header = next(position for position in range(first, len(rows)) if not _is_title(rows, filled, position, width))
    if header > first and _is_data(rows[header], rows[header + 1 :]) and filled[header - 1]:
        header -= 1  # Column names with gaps, not a title.
    if looks_like_data(rows[header], rows[header + 1 :]):
        raise AmbiguousFileError(
            f"Row {header + 1} of {path.name} looks like data, not column names. "
            f"Give --header-row 0 if the file has no names, or --header-row {header + 1} if these are the names.",
            [{"header_row": header + 1}, {"header_row": 0}],
        )
    return header + 1


def _is_title(rows: list[list[str]], filled: list[int], position: int, width: int) -> bool:
    """Say whether a row is blank, a title, a detail of the export or a row of group names."""
    row, count = rows[position], filled[position]
    later = filled[position + 1 : position + _MOST_TITLE_ROWS]
    if not count or not any(later):
        return not count
    if row[0].startswith("```"):
        return True
    if 0 in later[:8] and any(later[later.index(0) :]):
        block = range(position, position + 1 + later.index(0))
        if all(rows[above][0].endswith(":") or rows[above][0].startswith("#") for above in block):
            return True
    unnamed_index = not row[0] and count == width - 1  # As pandas and R write it.
    return count <= width / 2 and not unnamed_index and max(later) > count


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Column names are no numbers, and do not come up again in their own column."""
    recurs = any(cell and cell == other for later in below for cell, other in zip(row, later, strict=False))
    return recurs or any(NUMBER.fullmatch(cell) for cell in row)


def column_names(header: Sequence[str]) -> dict[str, str]:
    """Map a trimmed, unique name for each column to its header cell."""
    wanted = [re.sub(r"^'(?=[=+\-@])", "", cell).strip() for cell in header]
    taken = set(wanted)
    names: dict[str, str] = {}
    for position, (name, cell) in enumerate(zip(wanted, header, strict=True), start=1):
        if not name or name in names:
            name = f"{name or 'column'}_{position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names[name] = cell
    return names


def title_note(rows_above: Sequence[Sequence[str]]) -> list[str]:
    """Tell the user of rows above the column names that were left out."""
    if not any(cell.strip() for row in rows_above for cell in row):
        return []
    return [f"Took row {len(rows_above) + 1} as the column names and left out the rows above (see --header-row)."]
