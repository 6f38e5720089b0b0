"""Which class a typed label means."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.resaving import same_cell

if TYPE_CHECKING:
    import pandas as pd

_INVISIBLE = re.compile("[\\x00\\u00ad\\u200b\\u200e\\u200f\\ufeff]")  # They come along when text is pasted.
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?", re.ASCII | re.IGNORECASE)


def number_in(text: str) -> Decimal | None:
    """Return the number that the text spells, with a decimal point or comma, or None."""
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _tidy(text: str) -> str:
    # Our CSV files put an apostrophe before text that a spreadsheet would run.
    return re.sub(r"^'(?=[-+=@])", "", unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip())


def _key(text: str) -> str:
    """Return what is left of a label without case, spacing, and the ``.0`` that data frames add."""
    folded = unicodedata.normalize("NFKC", _tidy(text)).casefold().replace("’", "'")
    return re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(folded.split()))


def settle(
    typed: Iterable[str], classes: Iterable[str], *, declared: bool = False, renamed: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return the class that each typed label means.

    Parameters
    ----------
    typed
        Labels as a person typed them, or as a spreadsheet saved them. Of several spellings of a new class, the
        first names it.
    classes
        The classes so far.
    declared
        Whether `classes` is the whole list, so that any other label is a mistake.
    renamed
        The present names of classes that once had others.

    Raises
    ------
    FewlabelError
        If a label could mean more than one class, or means none of the declared ones.
    """
    names = {**(renamed or {}), **{name: name for name in classes}}
    by_key: dict[str, set[str]] = {}
    by_number: dict[Decimal | None, set[str]] = {}
    for spelling, name in names.items():
        by_key.setdefault(_key(spelling), set()).add(name)
        by_number.setdefault(number_in(spelling), set()).add(name)
    by_number.pop(None, None)

    meant: dict[str, str] = {}
    spellings = dict.fromkeys(typed)
    for text in spellings:
        label = _tidy(text)
        exact = names.get(text, names.get(label))
        alike = {exact} if exact is not None else by_key.get(_key(label), set())
        if not alike:
            # A spreadsheet saves 007 as 7. It does so to every cell, so beside a 007, a 7 may be a new class.
            alike = {name for name in by_number.get(number_in(label), ()) if declared or name not in spellings}
            if alike and not declared:
                raise FewlabelError(
                    f"The label {label!r} may be the class {min(alike)!r} as a spreadsheet saves it. Type it as text, "
                    f"or add {label!r} as a class of its own with `fewlabel classes DATA --add`."
                )
        if len(alike) > 1:
            raise FewlabelError(f"The label {label!r} could be {' or '.join(map(repr, sorted(alike)))}: type one.")
        if not alike:
            if declared:
                raise FewlabelError(_unknown(label, set(names.values())))
            alike = by_key[_key(label)] = {label}
        [meant[text]] = alike
    return meant


def is_resaved_label(written: str, cell: str, classes: Collection[str]) -> bool:
    """Say whether a cell still holds the label that was `written` there, however a spreadsheet has saved it."""
    if cell == written or (cell not in classes and _key(cell) == _key(written)):
        return True
    return _tidy(cell) not in classes and any(map(str.isdigit, written)) and same_cell(written, cell)


def settle_guesses(guesses: Sequence[str | None], classes: Sequence[str]) -> pd.Series:
    """Return a machine's labels as categories, each spelled as one of `classes` or as it first appears.

    Nothing is refused: a label that fits no class is just a wrong guess.
    """
    import pandas as pd

    codes, distinct = pd.factorize(np.array(guesses, dtype=object))
    exact = set(classes)
    spelling = {_key(name): name for name in reversed(classes)}
    names = [text if text in exact else spelling.setdefault(_key(text), _tidy(text)) or None for text in distinct]
    merged, categories = pd.factorize(np.array(names, dtype=object))
    return pd.Series(pd.Categorical.from_codes(np.append(merged, -1)[codes], categories))


def _unknown(label: str, classes: set[str]) -> str:
    close = difflib.get_close_matches(label, sorted(classes), n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return (
        f"The label {label!r} is not one of the job's classes. {hint}Correct it, or declare it: with --classes when "
        "a job starts, later with `fewlabel classes DATA --add`."
    )
