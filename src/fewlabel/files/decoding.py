"""Bytes into text."""

import codecs
import io
import json
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fewlabel.errors import FewlabelError
from fewlabel.files.options import AmbiguousFileError

#: What Excel on Windows saves "CSV" in, by the language of the computer.
_CODE_PAGES = [*(f"cp{number}" for number in range(1250, 1258)), "cp874", "cp932", "cp949", "gb18030", "big5hkscs"]
_WESTERN = "cp1252"  #: The default, as a few accents or signs such as £ show chardet no language.
_LATIN_1 = "iso8859-1"  #: What chardet calls Western text with a stray byte, which it would else take for Czech.
#: chardet's confidence: any code page may reach the first by chance, and from the second on its guess is taken.
_CHANCE, _SURE = 0.06, 0.08
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3}")  #: Western words seldom have three accents in a row.
_SAMPLE_LINES = 5_000


class Text(NamedTuple):
    """A text file's content."""

    utf8: bytes  #: Without a byte-order mark.
    encoding: str  #: The Python codec that the file was read with.
    from_windows: bool
    notes: list[str]


def read_text(path: Path, encoding: str | None, code_page: str | None = None) -> Text:
    """Read a text file in the given `encoding`, else as Unicode, else in `code_page`, else as chardet says."""
    data = path.read_bytes()
    codec = encoding or json.detect_encoding(data)  # It tells UTF-8, UTF-16 and UTF-32 apart, in any text.
    try:
        name = codecs.lookup(codec).name.removesuffix("-sig")
        utf8 = data if name == "utf-8" and data.isascii() else data.decode(name).encode()
    except LookupError:
        raise FewlabelError(f"--encoding {codec} is unknown. Give one such as utf-8, cp1252 or shift_jis.") from None
    except UnicodeError as error:
        if encoding or codec != "utf-8":
            raise _not_text(path, data, name, error) from None
        cells = _cells_beyond_ascii(data)
        if sum(cell.decode(errors="ignore").encode() == cell for cell in cells) > len(cells) / 2:
            raise _not_text(path, data, "UTF-8, as most of the file is", error) from None
        codec = code_page if code_page and not code_page.lower().startswith("utf") else _code_page(path, cells)
        note = f"Read {path.name} as {codec}. If {_example(cells, codec)!r} is garbled, give --encoding."
        return read_text(path, codec)._replace(notes=[note])
    return Text(utf8.removeprefix(codecs.BOM_UTF8), name, name != "utf-8" or data.startswith(codecs.BOM_UTF8), [])


def _not_text(path: Path, data: bytes, codec: str, error: UnicodeError) -> AmbiguousFileError:
    line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    return AmbiguousFileError(
        f"Line {line} of {path.name} is not text in {codec}. Mend the line, or name the file's own encoding. "
        "--encoding latin-1 takes any byte, but may garble other lines.",
        [{"encoding": _WESTERN}],
    )


def _cells_beyond_ascii(data: bytes) -> list[bytes]:
    """Return what to give chardet, which scores only its first 16 KB. Numbers and English would fill those."""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), _SAMPLE_LINES)
    return [cell for cell in re.split(rb"[,;\t\r\n]", b"".join(lines)) if not cell.isascii()]


def _example(cells: list[bytes], codec: str) -> str:
    return next(word for word in cells[0].split() if not word.isascii()).decode(codec, "replace")[:24]


def _code_page(path: Path, cells: list[bytes]) -> str:
    """Return the code page that chardet names, or refuse where it is unsure."""
    import chardet

    sample = b" %b " % b" ".join(dict.fromkeys(cells))
    guess = chardet.detect(sample, include_encodings=[*_CODE_PAGES, _LATIN_1], compat_names=False)
    name, confidence = guess["encoding"] or _WESTERN, guess["confidence"]
    if name == _LATIN_1 or sample.decode(name, "replace") == sample.decode(_WESTERN, "replace"):
        return _WESTERN
    if confidence >= _SURE:
        return name
    if confidence < _CHANCE and not _OTHER_SCRIPT.search(sample):
        return _WESTERN
    raise AmbiguousFileError(
        f"{path.name} is not UTF-8, and has too little text to tell its encoding, which may be {name} "
        f"({_example(cells, name)!r}) or {_WESTERN} ({_example(cells, _WESTERN)!r}). Name it with --encoding, or save "
        "the file as UTF-8.",
        [{"encoding": name}, {"encoding": _WESTERN}],
    )
