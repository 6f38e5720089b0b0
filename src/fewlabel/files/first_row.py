"""Tell whether the first row of a table holds data, and so cannot be taken for the column names."""

import re
from collections import Counter

from fewlabel.files.notation import MISSING, NUMBER

_USUAL_NAME = re.compile(
    r"(\w+[ _]){0,2}(text|label|class|category|id|name|title|message|comment|review|sentence|description|content|"
    r"body|question|answer|response|feedback|note|subject|summary|tweet|type|date|image|file|path)s?",
    re.IGNORECASE,
)
#: A word, or two characters of a script that puts no spaces between words (Thai, Japanese, Chinese).
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_READ = 200  #: The characters of a cell that are looked at.
_NAME_WORDS = 3  #: A cell with more words is a sentence.


def looks_like_data(row: list[str], below: list[list[str]]) -> bool:
    """Say whether the cells of `row` are like those under them, and none of them can only be a column's name."""
    if _holds_numbers(row, below):
        return True
    below = [later for later in below if later != row]  # Files that were pasted together repeat their names.
    columns = [
        (cell[:_READ], [later[position][:_READ] for later in below if position < len(later) and later[position]])
        for position, cell in enumerate(row)
        if cell
    ]
    if any(_is_name(cell, cells) for cell, cells in columns):
        return False
    if any(_is_sentence(cell, cells) or _is_class(cell, cells) or _is_code(cell, cells) for cell, cells in columns):
        return True
    # A short phrase may be either. Beside a cell that is none of its column's classes, it is a name.
    return any(_is_phrase(cell, cells) for cell, cells in columns) and not any(
        _repeats(cells) and cell not in cells for cell, cells in columns
    )


def _holds_numbers(row: list[str], below: list[list[str]]) -> bool:
    """Say whether a row has a number over every column of numbers, other than a run like 0, 1, 2 or years."""
    over_numbers = [
        cell
        for position, cell in enumerate(row)
        if cell and any(position < len(later) and NUMBER.fullmatch(later[position]) for later in below[:5])
    ]
    if not over_numbers or not all(NUMBER.fullmatch(cell) for cell in over_numbers):
        return False
    whole = [int(cell) for cell in over_numbers if cell.isdecimal() and len(cell) < 20]
    return len(whole) < len(over_numbers) or whole != sorted(set(whole)) or (len(whole) == 1 and whole != [0])


def _is_name(cell: str, cells: list[str]) -> bool:
    """A usual name, words over numbers or dates, or a question over a few short answers."""
    if cell in cells or MISSING.fullmatch(cell):
        return False
    if _USUAL_NAME.fullmatch(cell):
        return True
    figures = _most([other[-1].isdigit() and not re.search(r"[^\W\d]{3}", other) for other in cells])
    if figures and not cell[0].isdigit():
        return not _is_code(cell, cells) and not NUMBER.fullmatch(cell)
    return _repeats(cells) and _words(cell) > max(_NAME_WORDS, *map(_words, cells))


def _is_sentence(cell: str, cells: list[str]) -> bool:
    return (_words(cell) > _NAME_WORDS or cell[-1] in "!。！") and any(_words(other) > 1 for other in cells)


def _is_class(cell: str, cells: list[str]) -> bool:
    """The cell comes up again among others. A column of tick boxes holds its own name and nothing else."""
    return cell in cells and len(set(cells)) > 1 and not NUMBER.fullmatch(cell)


def _is_code(cell: str, cells: list[str]) -> bool:
    """The cell differs from those under it only in its digits, as dates, ids and numbered files do."""
    form = re.sub(r"\d+", "0", cell)
    numbered = "0" in form and not NUMBER.fullmatch(cell)
    return numbered and _most([re.sub(r"\d+", "0", other) == form for other in cells])


def _is_phrase(cell: str, cells: list[str]) -> bool:
    """The cell stands over phrases, and has three words, or two where many of them have no more."""
    lengths = sorted(map(_words, cells))
    spaced = " " in cell and _most([length > 1 for length in lengths])
    return spaced and (_words(cell) >= min(_NAME_WORDS, lengths[len(lengths) // 10]) or cell[-1] in ".?")


def _words(cell: str) -> int:
    return len(_WORD.findall(cell))


def _repeats(cells: list[str]) -> bool:
    """Say whether a column holds a few values again and again, so that a new one would be a surprise."""
    return len(cells) > 3 and sum(count == 1 for count in Counter(cells).values()) <= len(cells) / 20


def _most(facts: list[bool]) -> bool:
    return sum(facts) > len(facts) / 2
