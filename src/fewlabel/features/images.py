"""Features of a column of pictures, or of paths to them."""

import logging
import warnings
from collections.abc import Hashable
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features.cache import cache_folder, cached_vectors, digest
from fewlabel.features.columns import ColumnFeatures, Encoded, placeholders
from fewlabel.features.limits import MAX_IMAGE_PIXELS
from fewlabel.features.picture_loading import TooLargeError, load_picture
from fewlabel.features.pictures import PictureModel
from fewlabel.features.pretrained import in_threads, require_images_extra
from fewlabel.features.views import View
from fewlabel.files.pictures import Picture, bytes_of, content_of, picture_in

_LISTED = 20
# What stands in place of a content hash for a file that cannot be used.
_MISSING, _DAMAGED, _TOO_LARGE = (bytes([code] * 16) for code in range(3))
_FAULTS = {_MISSING: "not found", _DAMAGED: "damaged", _TOO_LARGE: f"over {MAX_IMAGE_PIXELS:,} pixels"}


class ImageFeatures(ColumnFeatures):
    """A pretrained model's vector of each row's image. A row whose file cannot be used gets zeros, and is listed."""

    def __init__(self, name: Hashable, model: str | None, image_folder: Path | None, cache_dir: Path | None) -> None:
        self.name = name
        self.model = model
        self.image_folder = image_folder
        self.cache_dir = cache_dir

    def fit(self, frame: pd.DataFrame) -> Self:
        self.model_ = PictureModel(self.model)
        self.folder_ = Path(self.image_folder or "").absolute()
        #: Each of the pool's files that was left out, and why.
        self.unreadable_: dict[str, str] = {}
        self._has_run = False
        return self

    def views(self, start: int, stop: int) -> list[View]:
        return [View(f"{self.name} (picture)", "embedding", start, stop)]

    def transform_pool(self, frame: pd.DataFrame) -> Encoded:
        (vectors, blank), self.unreadable_ = self._embed(frame, self.cache_dir)
        self.width_, self._has_run = vectors.shape[1], True
        return vectors, blank

    def try_pool(self, frame: pd.DataFrame) -> Encoded:
        for cell in frame[self.name]:
            picture = picture_in(cell, self.folder_)
            if picture and _content_hashes([picture]).tobytes() not in _FAULTS:
                self.model_.check(picture)
                return placeholders(len(frame))
        return self.transform_pool(frame)  # It says why no picture can be read.

    def transform(self, frame: pd.DataFrame) -> Encoded:
        return self._embed(frame, None)[0]

    def _embed(self, frame: pd.DataFrame, cache_dir: Path | None) -> tuple[Encoded, dict[str, str]]:
        cells = frame[self.name].tolist()
        paths = [picture_in(cell, self.folder_) for cell in cells]
        names = [_name(row, cell, path) for row, (cell, path) in enumerate(zip(cells, paths, strict=True))]
        # A file is read again only if it has changed, and embedded again only if its content is new.
        # What one version of Pillow calls damaged, the next may read.
        stamps, folder = list(map(_stamp, paths)), cache_folder(cache_dir, f"image files {version('pillow')}")
        found = cached_vectors(paths, stamps, _content_hashes, folder, "Reading images", parallel=False)
        hashes = [row.tobytes() for row in found]
        blank = np.array([content in _FAULTS for content in hashes])
        faults = {name: _FAULTS[key] for name, key in zip(names, hashes, strict=True) if name and key in _FAULTS}
        listing = ", ".join(f"{name!r} ({fault})" for name, fault in list(faults.items())[:_LISTED])
        if blank.all() and not self._has_run:
            name, fault = next(iter(faults.items()))
            address = " Pictures are not downloaded." * ("://" in name)
            raise FewlabelError(
                f"No image in column {self.name!r} can be read from {self.folder_}; the first, {name!r}, is "
                f"{fault}.{address} Put the files there, or ignore the column."
            )
        if faults:
            more = f", and {len(faults) - _LISTED:,} more" if len(faults) > _LISTED else ""
            logging.getLogger("fewlabel").warning("Images left out: %s%s.", listing, more)
        if blank.all():
            return (np.zeros((len(frame), self.width_), dtype=np.float32), blank), faults
        rows = np.flatnonzero(~blank)
        found = cached_vectors(
            [path for path, left_out in zip(paths, blank, strict=True) if path and not left_out],
            [hashes[row] for row in rows],
            self.model_.embed,
            cache_folder(cache_dir, f"pooled image {self.model_.identity}"),
            "Embedding images",
            chunk_size=32,
        )
        vectors = np.zeros((len(frame), found.shape[1]), dtype=np.float32)
        vectors[rows] = found
        return (vectors, blank), faults


def _name(row: int, cell: object, picture: Picture | None) -> str:
    """Return what a message calls a row's picture; "" where the row has none."""
    if isinstance(picture, Path):
        return str(content_of(cell) or cell).strip()
    return f"row {row}" if picture else ""


def _stamp(picture: Picture | None) -> bytes:
    if not isinstance(picture, Path):
        return digest(bytes_of(picture)) if picture else _MISSING
    try:
        status = picture.stat()
    except OSError, ValueError:
        return _MISSING
    return digest(f"{picture} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _is_missing(path: Path) -> bool:
    return _stamp(path) == _MISSING or not path.is_file()


def _content_hashes(pictures: list[Picture | None]) -> np.ndarray:
    present = [None if isinstance(one, Path) and _is_missing(one) else one for one in pictures]
    if any(present):
        require_images_extra("A column of images")
    with warnings.catch_warnings(action="ignore"):  # Pillow warns of large files and odd metadata.
        hashes = in_threads(_content_hash, present)
    return np.frombuffer(b"".join(hashes), dtype=np.uint8).reshape(-1, 16)


def _content_hash(picture: Picture | None) -> bytes:
    if not picture:
        return _MISSING
    try:
        load_picture(picture)
        return digest(bytes_of(picture))
    except TooLargeError:
        return _TOO_LARGE
    except Exception:  # Each of Pillow's decoders fails in its own way.
        return _DAMAGED
