"""What counts as a picture: a file, or the bytes of one inside a cell."""

import base64
import io
import threading
import warnings
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np

_ENDINGS = "avif bmp gif heic heif jfif jpeg jpg png ppm tif tiff webp"
IMAGE_SUFFIXES = tuple(f".{ending}" for ending in _ENDINGS.split())
INLINE = "data:image/"  #: How a picture starts that is written out as text.
PICTURE_SAMPLE = 20  #: The first rows, of which one must hold a picture for a column of bytes to be pictures.
_FORMATS = ("AVIF", "BMP", "GIF", "HEIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")


class Spool:
    """Keeps pictures out of memory, in a temporary file that goes when the last of them does."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._lock = file, threading.Lock()

    @classmethod
    def open(cls) -> Spool:
        """Return an empty spool."""
        spool = cls(file := TemporaryFile(prefix="fewlabel-"))  # noqa: SIM115
        weakref.finalize(spool, file.close)
        return spool

    def add(self, content: bytes) -> SpooledPicture:
        """Write a picture to the file, and return what reads it back."""
        with self._lock:
            return SpooledPicture(self, self._file.seek(0, io.SEEK_END), self._file.write(content))

    def read(self, start: int, size: int) -> bytes:
        """Return some bytes of the file."""
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


@dataclass(frozen=True)
class SpooledPicture:
    """A picture in a `Spool`. Another process gets its bytes."""

    spool: Spool
    start: int
    size: int

    def read_bytes(self) -> bytes:
        return self.spool.read(self.start, self.size)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return bytes, (self.read_bytes(),)


Picture = Path | bytes | SpooledPicture


def bytes_of(picture: Picture) -> bytes:
    """Return the content of a picture's file."""
    return picture if isinstance(picture, bytes) else picture.read_bytes()


def open_picture(picture: Picture) -> Any:
    """Return a Pillow image, of which only the header has been read."""
    from PIL import Image

    _register_formats()
    # Pillow fails on the name of a format that it was built without, whatever the file is.
    formats = [name for name in _FORMATS if name in Image.OPEN]
    return Image.open(picture if isinstance(picture, Path) else io.BytesIO(bytes_of(picture)), formats=formats)


@cache
def _register_formats() -> None:
    import pillow_heif
    from PIL import Image

    Image.init()
    pillow_heif.register_heif_opener()


def content_of(cell: Any) -> bytes | SpooledPicture | str | None:
    """Return the bytes or the path in a cell. Hugging Face stores both in an object, and several in a list."""
    if isinstance(cell, dict):
        return cell.get("bytes") or cell.get("path")
    if isinstance(cell, list | np.ndarray):
        return content_of(cell[0]) if len(cell) else None
    return cell if isinstance(cell, bytes | SpooledPicture | str) else None


def is_picture(cell: Any) -> bool:
    """Say whether a cell holds the bytes of a picture."""
    if isinstance(content := content_of(cell), bytes | SpooledPicture):
        # Each of Pillow's decoders fails in its own way.
        with suppress(Exception), warnings.catch_warnings(action="ignore"), open_picture(content):
            return True
    return False


def picture_in(cell: Any, folder: Path | None) -> Picture | None:
    """Return the picture that a cell holds or names. A path starts from `folder`, and may be one of Windows."""
    content = content_of(str(cell) if isinstance(cell, Path) else cell)
    if not isinstance(content, str):
        return content
    if content.startswith(INLINE):
        with suppress(ValueError):
            return base64.b64decode(content.partition(",")[2])
    return Path(folder or "") / content.strip().replace("\\", "/") if content.strip() else None
