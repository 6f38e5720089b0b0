"""Find the table in a sheet or a CSV file: its column names, and the rows that are not data."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fewlabel.errors import FewlabelError
from fewlabel.files.first_row import looks_like_data
from fewlabel.files.margins import (
    MOST_NOTE_ROWS,
    Rows,
    footnote_rows,
    further_header_rows,
    is_upper_header,
    joined_names,
    names_under_notes,
    recurs,
)
from fewlabel.files.notation import NUMBER
from fewlabel.files.options import AmbiguousFileError, ReadOptions

SAMPLE_ROWS = 200


class Top(NamedTuple):
    """What stands above a table's data."""

    header: list[str]  #: A cell for each column; empty where the file has no names.
    names_row: int  #: Counted from 1; 0 where the file has no names.
    n_rows: int  #: How many of the file's rows come before the data.
    notes: list[str]


def find_top(path: Path, sample: Rows, options: ReadOptions) -> Top:
    """Find the column names among a file's first rows, and the row at which the data starts."""
    rows = padded(sample, max(map(len, sample), default=0))
    start = options.header_row
    if start is None:
        start = _find_names(path, sample, rows, options.verbatim) + 1
    elif start > len(sample):
        raise FewlabelError(f"--header-row is {start}, but {path.name} has only {len(sample)} rows.")
    if not start:
        return Top([""] * len(next((row for row in sample if row), [""])), 0, 0, [])
    header, notes = list(sample[start - 1]), []
    if any(map(any, rows[: start - 1])):
        notes.append(f"Took row {start} as the column names and left out the rows above (see --header-row).")
    further = 0 if options.verbatim else further_header_rows(rows[start - 1], rows[start:])
    if further:
        header = joined_names(header, rows[start][: len(header)])
        notes.append(f"Took rows {start} to {start + further} as the header (see --verbatim).")
    return Top(header, start, start + further, notes)


def find_end(head: Rows, tail: Rows, options: ReadOptions) -> tuple[int, list[str]]:
    """Return how many of the last rows, `tail`, to leave out as footnotes, and a note that says so."""
    if options.verbatim or options.last_row or not tail or len(tail[0]) < 2:
        return 0, []
    tail = padded(tail, len(tail[0]))
    count = footnote_rows(padded(head, len(tail[0])), tail)
    found = [next(filter(None, row)) for row in tail[len(tail) - count :] if any(row)]
    return count, [f"Left out the notes under the table, from {found[0][:40]!r} on (see --last-row)."] if found else []


def padded(rows: Rows, width: int) -> Rows:
    """Return rows of trimmed cells, all of one length."""
    return [[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in rows]


def _find_names(path: Path, sample: Rows, even: Rows, verbatim: bool) -> int:
    """Return the position of the row of column names. `even` is the sample, padded."""
    rows = [[cell.strip() for cell in row] for row in sample]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise FewlabelError(f"{path.name} is empty.")
    first = next(position for position, count in enumerate(filled) if count)
    width = max(filled[first : first + MOST_NOTE_ROWS])
    header = next(position for position in range(first, len(rows)) if not _is_title(rows, filled, position, width))
    is_data = recurs(rows[header], rows[header + 1 :]) or any(map(NUMBER.fullmatch, rows[header]))
    if header > first and is_data and filled[header - 1]:
        header -= 1  # Column names with gaps, not a title.
    if not verbatim and header and is_upper_header(even[header - 1], even[header]):
        header -= 1
    if not verbatim and further_header_rows(even[header], even[header + 1 :]):
        return header
    if not verbatim:
        header = names_under_notes(even, header)
    if looks_like_data(rows[header], rows[header + 1 :]):
        raise AmbiguousFileError(
            f"Row {header + 1} of {path.name} looks like data, not column names. "
            f"Give --header-row 0 if the file has no names, or --header-row {header + 1} if these are the names.",
            [{"header_row": header + 1}, {"header_row": 0}],
        )
    return header


def _is_title(rows: list[list[str]], filled: list[int], position: int, width: int) -> bool:
    """Say whether a row is blank, a title, a detail of the export or a row of group names."""
    row, count = rows[position], filled[position]
    later = filled[position + 1 : position + MOST_NOTE_ROWS]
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
