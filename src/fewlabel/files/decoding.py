"""Bytes into text."""

import codecs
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
#: English with curly quotes, dashes or a degree sign, which most code pages spell alike.
_PUNCTUATED = re.compile(rb"[@-~\x80\x85\x91-\x97\x99\xa0\xa9\xae\xb0]+")
_WESTERN_HEAD_START = 0.01  #: About what any code page scores by chance, on signs such as £ and ½.
#: How many times the next best score a code page needs. Higher values ask more often, and misread less.
_WESTERN_LEAD, _OTHER_LEAD = 1.15, 2
_SAMPLE_WORDS = 20_000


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

    words = _words_beyond_ascii(data)
    if sum(word.decode(errors="ignore").encode() == word for word in words) > len(words) / 2:
        raise _not_text(path, data, "UTF-8, as most of the file is", utf8_error)
    if sum(bool(_NOT_WESTERN.search(word)) for word in words) < len(words) / 20:
        words = [word for word in words if not _NOT_WESTERN.search(word)]  # A stray byte rules no code page out.
    sample = b" %b " % b" ".join(word for word in dict.fromkeys(words) if not _PUNCTUATED.fullmatch(word))
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CODE_PAGES, compat_names=False)

    # Code pages that give the same words are one reading.
    western = sample.decode(_WESTERN, "replace")
    names, scores = {western: _WESTERN}, {western: 0.0 if _NOT_WESTERN.search(sample) else _WESTERN_HEAD_START}
    for guess in guesses:
        if name := guess["encoding"]:
            reading = sample.decode(name, "replace")
            names.setdefault(reading, name)
            score = guess["confidence"] + _WESTERN_HEAD_START * (reading == western)
            scores[reading] = max(scores.get(reading, 0), score)
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    lead = _WESTERN_LEAD if best == western else _OTHER_LEAD
    rivals = [reading for reading in others if scores[reading] * lead > scores[best]]
    if scores[best] and not rivals:
        return names[best]
    shown = " or ".join(f"{names[reading]} ({reading.strip()[:24]!r})" for reading in [best, *rivals][:3])
    raise AmbiguousFileError(
        f"{path.name} is not UTF-8, and has too little text to tell its encoding, which may be {shown}. "
        "Name it with --encoding, or save the file as UTF-8.",
        [{"encoding": name} for name in dict.fromkeys([names[best], *map(names.get, rivals), _WESTERN])],
    )


def _words_beyond_ascii(data: bytes) -> list[bytes]:
    """Return the words that tell code pages apart. Numbers and English around them would drown them out."""
    endings = islice(re.finditer(rb"[\x80-\xff][@-~\x80-\xff]*", data), _SAMPLE_WORDS)
    words = (re.split(rb"[^A-Za-z]", data[max(0, end.start() - 20) : end.start()])[-1] + end[0] for end in endings)
    return [word for word in words if len(word) > 1]  # A lone byte is a fine word in any code page.
