"""What counts as a picture: a file, or the bytes of one inside a cell."""

import base64
import io
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_ENDINGS = "avif bmp gif heic heif jfif jpeg jpg png ppm tif tiff webp"
IMAGE_SUFFIXES = tuple(f".{ending}" for ending in _ENDINGS.split())
INLINE = "data:image/"  #: How a picture starts that is written out as text.
_FORMATS = ("AVIF", "BMP", "GIF", "HEIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")

Picture = Path | bytes


def open_picture(picture: Picture) -> Any:
    """Return a Pillow image, of which only the header has been read."""
    from PIL import Image

    _register_formats()
    # Pillow fails on the name of a format that it was built without, whatever the file is.
    formats = [name for name in _FORMATS if name in Image.OPEN]
    return Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture, formats=formats)


@cache
def _register_formats() -> None:
    import pillow_heif
    from PIL import Image

    Image.init()
    pillow_heif.register_heif_opener()


def content_of(cell: Any) -> bytes | str | None:
    """Return the bytes or the path in a cell. Hugging Face stores both in an object, and several in a list."""
    if isinstance(cell, dict):
        return cell.get("bytes") or cell.get("path")
    if isinstance(cell, list | np.ndarray):
        return content_of(cell[0]) if len(cell) else None
    return cell if isinstance(cell, bytes | str) else None


def is_picture(cell: Any) -> bool:
    """Say whether a cell holds the bytes of a picture."""
    if isinstance(content := content_of(cell), bytes):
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
