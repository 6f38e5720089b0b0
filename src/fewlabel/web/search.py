"""Finding rows by their words or their number."""

import re
from collections.abc import Callable
from functools import reduce
from itertools import filterfalse, islice

import numpy as np
import pyarrow.compute as pc

from fewlabel.files.cells import as_text
from fewlabel.files.table import Table

_ROW_NUMBER = re.compile(r"(?:row)?\s*#?\s*(\d[\d,]*)", re.IGNORECASE)
# Keyboards and word processors differ in which of these they write.
_APOSTROPHES = "'\u2018\u2019\u02bc`\u00b4"
_QUOTES = '"\u201c\u201d\u201e\u00ab\u00bb'
_TERM = re.compile(f"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?|([^\\s{_QUOTES}]+)")


def search(
    table: Table, columns: list[str], query: str, count: int, is_removed: Callable[[int], bool] = lambda row: False
) -> list[int]:
    """Return the first rows that hold every word and every quoted phrase of a query, in any case.

    Parameters
    ----------
    table : Table
    columns : list of str
        The columns to look in.
    query : str
        A number, with or without "row" before it, finds the row of that number first.
    count : int
        The most rows to return.
    is_removed : callable, optional
        Tells the rows whose cells are not their own.
    """
    numbered = _ROW_NUMBER.fullmatch(query.strip())
    found = [row] if numbered and (row := int(numbered[1].replace(",", ""))) < len(table) else []
    patterns = [_pattern(words) for phrase, word in _TERM.findall(query) if (words := (phrase or word).split())]
    if not patterns or not columns:
        return found
    start = 0
    for batch in table.select(columns).batches():
        cells = [as_text(column).fill_null("") for column in batch.cells()]
        hits = (
            reduce(pc.or_, (pc.match_substring_regex(column, pattern, ignore_case=True) for column in cells))
            for pattern in patterns
        )
        found += islice(filterfalse(is_removed, (start + np.flatnonzero(reduce(pc.and_, hits))).tolist()), count)
        start += len(batch)
        if len(found) > count:
            break
    return list(dict.fromkeys(found))[:count]


def _pattern(words: list[str]) -> str:
    """Return a pattern for words that follow each other, with any spaces between them and any kind of apostrophe."""
    return re.sub(f"[{_APOSTROPHES}]", f"[{_APOSTROPHES}]", r"[\s\pZ]+".join(map(re.escape, words)))
