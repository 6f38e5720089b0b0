"""A job's rows as a person sees them. Nothing here knows the model, so nothing here can give a guess away."""

import io
import secrets
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from fewlabel.errors import FewlabelError
from fewlabel.features.markup import readable_text
from fewlabel.features.picture_loading import load_picture
from fewlabel.files.pictures import INLINE, open_picture
from fewlabel.files.sources import ArraySource
from fewlabel.job.job import Job

_MOST_FIELDS = 200
_MOST_NUMBERS = 64  # of an array, whose columns have no names to read them by
_BRIEF_FIELDS = 16
_BRIEF_LENGTH = 200  #: The most characters of a row in short.
_REMOVED = "(removed from the data)"
# Pillow knows many phones' JPEG files as MPO.
_BROWSER_FORMATS = {"BMP": "bmp", "GIF": "gif", "JPEG": "jpeg", "MPO": "jpeg", "PNG": "png", "WEBP": "webp"}


class Rows:
    """The shown cells of a job's rows: in full, in brief, as pictures, and by search."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._is_array = isinstance(job.table.source, ArraySource)
        self._shape = self._picture_shape()
        self._pictures = [column for column, kind in job.kinds.items() if kind == "image"]
        self._texts = [column for column, kind in job.kinds.items() if kind == "text"]
        fields = [column for column, kind in job.kinds.items() if kind not in ("image", "text", "vector")]
        if self._shape:
            fields = []
        elif len(fields) == 1 and not self._texts and not self._pictures:  # A lone cell is read, not looked up.
            self._texts, fields = fields, []
        self._fields = fields[: _MOST_NUMBERS if self._is_array else _MOST_FIELDS]
        self._more = len(fields) - len(self._fields)
        self._version = secrets.token_hex(4)  # Browsers keep pictures, and this port may serve another job next.
        self.brief = lru_cache(2000)(self._brief)

    def full(self, row: int) -> dict[str, Any]:
        """Return a row's cells, each with the way to show it."""
        record = self._record(row, [*self._pictures, *self._texts, *self._fields])
        cells = [
            {"kind": "image", "column": column, "text": record.get(column, ""), "url": self._url(row, place)}
            for place, column in enumerate(["pixels"] if self._shape else self._pictures)
        ]
        for kind, columns in (("text", self._texts), ("field", self._fields)):
            cells += [{"kind": kind, "column": column, "text": record[column]} for column in columns]
        return {"row": row, "cells": cells, "more": self._more}

    def describe(self, row: int) -> str:
        """Return a row in one short line. A record's values mean little without their columns' names."""
        record = self._record(row, self._texts or self._pictures or self._fields[:_BRIEF_FIELDS])
        is_record = not (self._texts or self._pictures or self._is_array)
        return " · ".join(f"{name}: {cell}" if is_record else cell for name, cell in record.items() if cell)[
            :_BRIEF_LENGTH
        ]

    def picture(self, row: int, place: int) -> tuple[bytes, str] | None:
        """Return the content and media type of a row's picture, or None. Only a cell of the job can name a file."""
        if self._shape:
            return _png(self._pixels(row)) if self._job.has_row(row) else None
        found = self._job.picture(row, self._pictures[place]) if 0 <= place < len(self._pictures) else None
        if found is None:
            return None
        try:
            with open_picture(found) as image:
                if image.format in _BROWSER_FORMATS:
                    content = found if isinstance(found, bytes) else found.read_bytes()
                    return content, f"image/{_BROWSER_FORMATS[image.format]}"
            return _png(load_picture(found))
        except Exception:  # Each of Pillow's decoders fails in its own way.
            return None

    def _brief(self, row: int) -> dict[str, Any]:
        if self._shape or (self._pictures and not self._texts):
            return {"row": row, "picture": self._url(row, 0)}
        return {"row": row, "text": self.describe(row)}

    def _url(self, row: int, place: int) -> str:
        return f"pictures/{row}/{place}?{self._version}"

    def _record(self, row: int, columns: list[str]) -> dict[str, str]:
        if not 0 <= row < len(self._job.table):
            raise FewlabelError(f"There is no row {row}.")
        record = self._job.table.select(columns).record(row) if columns else {}
        if self._job.is_removed(row):
            return dict.fromkeys(record, _REMOVED)
        record |= {name: readable_text(record[name]) for name in self._texts if name in record}
        return record | {name: "" for name in self._pictures if record.get(name, "").startswith(INLINE)}

    def _picture_shape(self) -> tuple[int, ...] | None:
        """Return the shape of a row of a .npy file whose rows are gray or color pictures."""
        shape = np.load(self._job.path, mmap_mode="r").shape[1:] if self._is_array else ()
        if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)) or min(shape[:2]) < 2:
            return None
        return shape[:2] if shape[2:] == (1,) else shape

    def _pixels(self, row: int) -> Image.Image:
        table = self._job.table
        values = np.asarray(table.take([row]).values(table.columns)).reshape(self._shape or ())
        values = np.nan_to_num(values.astype(np.float64))
        return Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8))


def _png(image: Image.Image) -> tuple[bytes, str]:
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1)
    return content.getvalue(), "image/png"
