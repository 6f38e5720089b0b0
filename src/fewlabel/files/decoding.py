"""Bytes into text."""

import codecs
import io
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fewlabel.errors import FewlabelError
from fewlabel.files.options import AmbiguousFileError

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
#: What Excel on Windows saves "CSV" in, by the language of the computer.
_CODE_PAGES = [*(f"cp{number}" for number in range(1250, 1258)), "cp874", "cp932", "cp949", "gb18030", "big5hkscs"]
_WESTERN = "cp1252"
#: Windows-1252 as Windows reads it: the five bytes that Python refuses stand for control characters.
_WESTERN_CHARACTERS = "".join(bytes([byte]).decode(_WESTERN, "ignore") or chr(byte) for byte in range(256))
_NOT_WESTERN = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")
#: Added to the score of Windows-1252: any code page scores about this by chance, on signs such as £ and ½.
_WESTERN_HEAD_START = 0.02
_LEAD = 2  #: How many times the next best score another code page needs. Higher values ask more, and misread less.
_SAMPLE_LINES = 5_000


class Text(NamedTuple):
    """A text file's content."""

    utf8: bytes  #: Without a byte-order mark.
    encoding: str  #: The Python codec that the file was read with.
    from_windows: bool
    notes: list[str]


def read_text(path: Path, encoding: str | None, code_page: str | None = None) -> Text:
    """Read a text file in the given `encoding`, else as Unicode, else in `code_page`, else in the one detected."""
    data = path.read_bytes()
    marked = next((codec for mark, codec in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    codec = encoding or marked or "utf-8"
    try:
        utf8 = _as_utf8(data, codec)
    except UnicodeError as error:
        if encoding or marked:
            raise _not_text(path, data, codec, error) from None
        codec = code_page if code_page and not code_page.lower().startswith("utf") else _detect(path, data, error)
        return read_text(path, codec)._replace(notes=[f"Read {path.name} as {codec} (see --encoding)."])
    except LookupError:
        raise FewlabelError(f"--encoding {codec} is unknown. Give one such as utf-8, cp1252 or shift_jis.") from None
    codec = codecs.lookup(codec).name.removesuffix("-sig")
    return Text(utf8.removeprefix(codecs.BOM_UTF8), codec, marked is not None or codec != "utf-8", [])


def _as_utf8(data: bytes, codec: str) -> bytes:
    name = codecs.lookup(codec).name
    if name == "utf-8" and data.isascii():
        return data
    if name == _WESTERN:
        return codecs.charmap_decode(data, "strict", _WESTERN_CHARACTERS)[0].encode()
    text = data.decode(codec)
    return data if name == "utf-8" else text.encode()


def _not_text(path: Path, data: bytes, codec: str, error: UnicodeError) -> AmbiguousFileError:
    line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    return AmbiguousFileError(
        f"Line {line} of {path.name} is not text in {codec}. Mend the line, or name the file's own --encoding.",
        [{"encoding": _WESTERN}],
    )


def _detect(path: Path, data: bytes, utf8_error: UnicodeError) -> str:
    """Return the code page of a file that is not Unicode, or refuse a toss-up."""
    import chardet

    # Only words beyond ASCII tell code pages apart. The numbers and English around them would drown them out.
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), _SAMPLE_LINES)
    words = re.findall(rb"(?<![A-Za-z])[A-Za-z]*[\x80-\xff][@-~\x80-\xff]*", b"".join(lines))
    if sum(word.decode(errors="ignore").encode() == word for word in words) > len(words) / 2:
        raise _not_text(path, data, "UTF-8, as most of the file is", utf8_error)
    if len(western_words := [word for word in words if not _NOT_WESTERN.search(word)]) > 0.95 * len(words):
        words = western_words  # A stray byte rules no code page out.
    sample = b" %b " % b" ".join(dict.fromkeys(words))
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CODE_PAGES, compat_names=False)

    readings: dict[str, tuple[float, str]] = {}  # Code pages that give the same words are one reading.
    for guess in guesses:
        name = guess["encoding"] or _WESTERN
        readings.setdefault(sample.decode(name, "replace"), (guess["confidence"], name))
    western = sample.decode(_WESTERN, "replace")
    readings[western] = (readings.get(western, (0,))[0] + _WESTERN_HEAD_START * (words == western_words), _WESTERN)
    ranked = sorted(readings.values(), reverse=True)
    top_score, best = ranked[0]
    close = [name for score, name in ranked if score * _LEAD >= top_score]
    if top_score and (best == _WESTERN or close == [best]):
        return best
    shown = " or ".join(f"{name} ({sample.decode(name, 'replace').strip()[:24]!r})" for name in close[:3])
    raise AmbiguousFileError(
        f"{path.name} is not UTF-8, and has too little text to tell its encoding, which may be {shown}. "
        "Name it with --encoding, or save the file as UTF-8.",
        [{"encoding": name} for name in dict.fromkeys([*close, _WESTERN])],
    )
