"""The rows around a table's data that other tools write: notes above it, further header rows, and footnotes.

Each is told by how it differs from the rows of data. Where there is doubt, a row is data.
"""

import re
from collections.abc import Callable, Sequence

from fewlabel.files.notation import MISSING

Rows = Sequence[Sequence[str]]  #: Trimmed cells, with "" for an empty one. All rows have the same length.

MOST_NOTE_ROWS = 30
_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*(T[\d\W]+)?( ?[A-Z]{1,3})?")
_QUALTRICS = re.compile(r"\{[\"']ImportId")
_RULE = re.compile(r":?-+:?")  #: What SQL Server and Markdown draw under each name.
_SURVEYMONKEY = ("Response", "Open-Ended Response")
NOTE_START = re.compile(
    r"[*†‡©]|# |\(\d+ rows?|\d+ rows? |(sources?|notes?|footnotes?|quellen?|fuentes?|applied filters|filters):|"
    r"(generated|exported|downloaded|printed|retrieved) (by|on|at|from)|copyright|confidential|last updated|"
    r"end of (report|data|file)",
    re.IGNORECASE,
)


def names_under_notes(rows: Rows, first: int) -> int:
    """Return the row of column names, where the row `first` may be one of several notes above them.

    That is the first row to name every column, with words over the figures, if `first` leaves some without a name.
    """
    for position in range(first + 1, min(first + MOST_NOTE_ROWS, len(rows) - 3)):
        row, below = rows[position], _filled_rows(rows[position + 1 : position + 2 * MOST_NOTE_ROWS])
        used = [column for column, cells in enumerate(zip(*below, strict=True)) if _share(cells, bool) > 0.5]
        if len(used) < 2 or not all(row[column] for column in used):
            continue
        figures, after_blank = _figure_columns(below), not any(rows[position - 1])
        unnamed = sum(not rows[first][column] for column in used if column)
        if figures:
            named = all(_is_word(row[column]) for column in figures)
            outgrown = len(below) > 2 * (position - first) and len(used) >= sum(map(bool, rows[first]))
            is_note = unnamed or (after_blank and len(figures) > 1 and outgrown)
        else:  # Among text, only a column of a few classes can show that a cell is none of its values.
            named = any(len({later[column] for later in below}) < len(below) / 4 for column in used)
            is_note = unnamed and position > first + 1
        if named and is_note and not recurs(row, below):
            return position
        if all(map(any, rows[position : first + MOST_NOTE_ROWS])):
            break  # The data has begun, and no blank row ends it.
    return first


def is_upper_header(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Say whether a row holds the names of the leading columns, which the row under it leaves empty."""
    blanks = next((column for column, cell in enumerate(lower) if cell), 0)
    return blanks > 1 and all(upper[: blanks + 1])


def further_header_rows(header: Sequence[str], below: Rows) -> int:
    """Return how many of the rows under the column names go on naming or describing the columns."""
    for count, row in enumerate(below[:2], start=1):
        if any(row) and all(map(_QUALTRICS.match, filter(None, row))):
            return count
    under_names = [cell for cell, name in zip(below[0], header, strict=True) if name] if below else []
    if len(under_names) > 1 and all(map(_RULE.fullmatch, under_names)) and "---" in max(under_names, key=len):
        return 1
    if len(below) < 4 or len(header) < 2 or not any(below[0]) or list(below[0]) == list(header):
        return 0
    row, data = below[0], _filled_rows(below[1:])
    if data and _goes_on(header, row, data):
        return 1
    if not data or recurs(row, data):
        return 0
    over_figures = [row[column] for column in _figure_columns(data) if row[column]]
    if not all(map(_is_word, over_figures)):
        return 0
    echoes = sum(bool(cell) and _letters(cell) == _letters(name) for cell, name in zip(row, header, strict=True))
    tags = all(map(_is_tag, filter(None, row)))
    return int(len(set(over_figures)) + min(echoes, 2) + tags > 1)


def joined_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Return the header cells of a table in which one name may span several columns, each with its own under it."""
    names, group = [], ""
    for column, (name, part) in enumerate(zip(upper, lower, strict=True)):
        group = name.strip() or group
        spans = not name.strip() or (column + 1 < len(upper) and not upper[column + 1].strip() and lower[column + 1])
        names.append(f"{group}: {part}".removeprefix(": ") if spans and part and part not in _SURVEYMONKEY else name)
    return names


def footnote_rows(head: Rows, tail: Rows) -> int:
    """Return how many of a table's last rows, `tail`, are blank or notes. `head` holds its first rows of data.

    A note has few cells, and two of these signs: it lacks what most rows have, starts as notes do, is unlike its
    column, or follows a blank row.
    """
    data = _filled_rows(head)
    required = [column for column, cells in enumerate(zip(*data, strict=True)) if _share(cells, bool) > 0.7]
    figures = _figure_columns(data)
    count = n_blank = next((back for back, row in enumerate(reversed(tail)) if any(row)), len(tail))
    if len(data) < 3:
        return count
    for start in range(len(tail) - count - 1, 0, -1):
        filled = [column for column, cell in enumerate(tail[start]) if cell]
        if not filled:
            continue
        if len(filled) > max(1, min(2, len(tail[start]) // 2)):
            break
        cell, column = tail[start][filled[0]], filled[0]
        lacks_most = len(set(required) - set(filled)) >= max(1, len(required) / 2)
        says_so = NOTE_START.match(cell) is not None
        among_prose = _share([row[column] for row in data], lambda other: len(other.split()) > 2) > 0.5
        if not says_so and (not lacks_most or (among_prose and count == n_blank)):
            break  # A text whose other cells are still to be filled in is data.
        out_of_place = (len(cell.split()) > 3 and not among_prose) or (column in figures and _is_word(cell))
        if lacks_most + says_so + out_of_place + (not any(tail[start - 1])) > 1:
            count = len(tail) - start
    return count


def _goes_on(header: Sequence[str], row: Sequence[str], data: Rows) -> bool:
    """Say whether a row is empty where every row of data starts, and names what the header leaves open."""
    if row[0] or not header[0] or not all(later[0] for later in data):
        return False
    gaps = [cell for cell, name in zip(row, header, strict=True) if cell and not name]
    wordy = all(_is_word(row[column]) for column in _figure_columns(data) if row[column])
    return any(cell in _SURVEYMONKEY for cell in row) or (bool(gaps) and wordy and sum(map(bool, row)) > 1)


def _figure_columns(rows: Rows) -> list[int]:
    columns = (
        [cell for cell in cells if cell and not MISSING.fullmatch(cell)] for cells in zip(*rows[:40], strict=True)
    )
    return [column for column, cells in enumerate(columns) if len(cells) > 1 and _share(cells, _is_figure) > 0.8]


def _is_figure(cell: str) -> bool:
    """Say whether a cell is a number, an amount, a date or a time."""
    return len(cell) < 40 and _FIGURE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return bool(cell) and not _is_figure(cell) and (_is_tag(cell) or not MISSING.fullmatch(cell))


def _is_tag(cell: str) -> bool:
    """Say whether a cell is a tag such as #date, with which humanitarian data sets describe their columns."""
    return re.match(r"#[a-z]", cell) is not None


def recurs(row: Sequence[str], below: Rows) -> bool:
    """Say whether a cell of a row comes up again in its own column, which a column's name does not."""
    return any(cell and cell == other for later in below for cell, other in zip(row, later, strict=False))


def _filled_rows(rows: Rows) -> Rows:
    return [row for row in rows if any(row)]


def _share(cells: Sequence[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, cells)) / len(cells)


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).casefold()
