"""Recognize a row after its file has been saved again.

Jobs store these hashes, so a change to their values is a change of the job format.
"""

import re
import unicodedata
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from fewlabel.files.cells import as_floats, as_text, decoded

# Its own pattern and not that of notation.py, which is free to change.
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_GUARD = re.compile(r"^'+(?=[=+\-@\t\r])")
_EMPTY = np.uint64(0x7FF8_0000_0000_0000)
_SINGLE_BELOW = 65_536  # Single precision still tells cents apart here.
_EXACT_BELOW = 1e15  # Longer whole numbers are ids, whose last digits a float would lose.


def hash_rows(cells: pa.Table) -> np.ndarray:
    """Hash each row to a uint64.

    What programs change on saving makes no difference: the spelling of a number (`1.50`, `1,5`) and of a truth value,
    digits beyond single precision in a number under 65,536, white space, Unicode composition, and the apostrophe
    before a formula.
    """
    hashes = np.zeros(len(cells), dtype=np.uint64)
    for column in cells.columns:
        # The finalizer of SplitMix64, which spreads every bit of a key over the whole hash.
        hashes += _keys(decoded(column)) + np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ (hashes >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        hashes = (hashes ^ (hashes >> 27)) * np.uint64(0x94D049BB133111EB)
        hashes ^= hashes >> 31
    return hashes


def _keys(column: pa.ChunkedArray) -> np.ndarray:
    typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    floats = column if typed else as_floats(column := as_text(column))
    if floats is not None:
        numbers = floats.to_numpy().astype(np.float64)
        # A large float32 is written with fewer digits than its float64 twin has, so it must go by its text.
        if not (np.abs(numbers) >= (_SINGLE_BELOW if column.type == pa.float32() else _EXACT_BELOW)).any():
            return _number_keys(numbers)
    coded = as_text(column).dictionary_encode(null_encoding="encode").combine_chunks()
    distinct = [_canonical(cell or "") for cell in coded.dictionary.to_pylist()]
    keys = _number_keys(np.array([np.nan if isinstance(cell, str) else cell for cell in distinct]))
    texts = [position for position, cell in enumerate(distinct) if isinstance(cell, str)]
    digests = b"".join(blake2b(str(distinct[position]).encode(), digest_size=8).digest() for position in texts)
    keys[texts] = np.frombuffer(digests, dtype="<u8")
    return keys[coded.indices.to_numpy()]


def _number_keys(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        rounded = np.where(np.abs(numbers) < _SINGLE_BELOW, numbers.astype(np.float32), numbers) + 0.0  # No -0.
    return np.where(np.isnan(numbers), _EMPTY, rounded.view(np.uint64))


def _canonical(cell: str) -> str | float:
    """Reduce a cell to a number (NaN where it is empty) or to plain text."""
    text = " ".join(unicodedata.normalize("NFC", _GUARD.sub("", cell)).split())
    lower = text.lower()
    if lower in ("", "nan", "-nan", "+nan"):
        return np.nan
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if abs(number) < _EXACT_BELOW or not text.lstrip("+-").isdigit():
            return number
    return lower if lower in ("true", "false") else text
