"""Bytes into text."""

from math import inf
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from fewlabel.errors import FewlabelError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Text(NamedTuple):
    """A text file's content."""

    utf8: bytes  #: Without a byte-order mark.
    from_windows: bool
    notes: list[str]


def read_text(path: Path, encoding: str | None) -> Text:
    """Read a text file in the given encoding, or else as Unicode or Windows-1252."""
    data = path.read_bytes()
    # With a sample of one character the first encoding that fits wins. Judged by its look, real UTF-8 can lose.
    allowed = [encoding.lower().removesuffix("-sig")] if encoding else _ENCODINGS
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=inf, cp_isolation=allowed, preemptive_behaviour=False
    ).best()
    if match is None:
        raise FewlabelError(
            f"{path.name} is not text in {encoding or 'a usual encoding'}. Name its own with --encoding."
        )
    if match.encoding == "utf_8":
        return Text(data.removeprefix(b"\xef\xbb\xbf"), match.bom, [])
    notes = [] if encoding or match.bom else [f"Read {path.name} as {match.encoding} (see --encoding)."]
    return Text(str(match).encode(), True, notes)
