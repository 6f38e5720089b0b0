"""Opens an image file as a picture of a size and mode that a model takes."""

from typing import Any

import numpy as np

from fewlabel.features.limits import MAX_IMAGE_PIXELS
from fewlabel.files.pictures import Picture, open_picture

_SIDE = 512  #: No model needs more, and a JPEG decodes far faster at a fraction of its size.
_SLENDER = 4  #: A longer strip is squeezed to this shape: a model would enlarge it vastly, then crop most of it.


class TooLargeError(ValueError):
    """An image has more pixels than the limit."""


def load_picture(source: Picture) -> Any:
    """Return an image file, or its bytes, as an upright RGB picture, with anything transparent on white."""
    from PIL import Image, ImageOps

    try:
        opened = open_picture(source)
    except Image.DecompressionBombError as error:
        raise TooLargeError from error
    with opened:
        if opened.width * opened.height > MAX_IMAGE_PIXELS:
            raise TooLargeError
        opened.draft("RGB", (_SIDE, _SIDE))
        picture = ImageOps.exif_transpose(opened)
    if picture.mode.startswith(("I", "F")):  # Converted as they are, 16-bit scans would clip to white.
        values = np.nan_to_num(np.asarray(picture, dtype=np.float32))
        picture = Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    shrink = max(1, min(picture.size) / _SIDE)
    width, height = (round(min(side, _SLENDER * min(picture.size)) / shrink) for side in picture.size)
    return picture.convert("RGB").resize((width, height))
