"""A job's rows and classes in the form that Label Studio shows.

No task carries a prediction or a hint. Label Studio ticks a prediction in advance, and any row may come up in an audit.
"""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from PIL import Image, ImageOps

from fewlabel.job.job import Job
from fewlabel.job.rows import Rows
from fewlabel.label_studio.replies import CHANNEL, NEW_CLASS, Task

_FEW_CLASSES = 9  # As many as have a digit for a key.
_PICTURE_BYTES = 200_000  # Pictures travel inside their tasks, so that the server needs no access to the files.
_PICTURE_SIDE = 1280


def row_keys(job: Job, rows: Sequence[int]) -> list[str]:
    """Return a hash of each row's shown cells, by which an export proves that it is this job's."""
    return [f"{key:016x}" for key in job.table.take(rows).row_hashes(job.shown_columns).tolist()]


def stale_rows(job: Job, tasks: Iterable[Task]) -> set[int]:
    """Return the edited rows whose latest answered task, of those that fewlabel sent, shows their former cells."""
    with job.labeler.reading() as state:
        answered = sorted((task for task in tasks if task.replies), key=lambda task: task.id)
        sent = {task.row: task.key for task in answered if task.row is not None and task.row in state.edited_at}
    return {row for row, key in zip(sent, row_keys(job, list(sent)), strict=True) if key != sent[row]}


class Tasks:
    """Makes a job's tasks, and the labeling interface that fits them."""

    def __init__(self, job: Job) -> None:
        self._job, self._rows = job, Rows(job)

    def of(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        """Return a task for each row."""
        with self._job.labeler.reading() as state:
            looks = [state.history.asked_again_at(row, CHANNEL) for row in rows]
        return [
            {"data": self._data(row), "meta": {"fewlabel": {"row": row, "key": key, "look": look}}}
            for row, key, look in zip(rows, row_keys(self._job, rows), looks, strict=True)
        ]

    def interface(self, mark: str) -> str:
        """Return the project's labeling configuration for the classes as they are now, with `mark` in it."""
        view = Element("View", className=mark)
        cells = self._rows.full(0)["cells"]
        for name, cell in self._named(cells):
            if len(cells) > 1:
                SubElement(view, "Header", value=_literal(cell["column"]), size="5")
            size = {"width": "100%", "maxWidth": "480px", "zoom": "true"} if cell["kind"] == "image" else {}
            SubElement(view, cell["kind"].title(), {"name": name, "value": f"${name}", **size})
        if any(cell["kind"] == "field" for cell in cells):
            SubElement(view, "Table", name="record", value="$record")
        # Answers hang on an object that stays the same if a column is later shown in another way.
        SubElement(SubElement(view, "View", style="color: gray; margin: 1em 0"), "Text", name="place", value="$place")

        classes, closed = self._job.labeler.classes, bool(self._job.options.declared)
        if len(classes) > _FEW_CLASSES:
            SubElement(view, "Filter", name="find", toName="label", hotkey="shift+f", minlength="0")
        # Label Studio lets a class be renamed or merged away only where choices may also come from the task.
        choices = SubElement(view, "Choices", name="label", toName="place", value="$choices", choice="single-radio")
        choices.attrib |= {"showInline": "true", "required": str(closed).lower()}
        for name in map(str, classes):
            SubElement(choices, "Choice", value=_literal(name), alias=name)
        if described := self._job.descriptions:
            for name, text in described.items():
                SubElement(view, "Header", value=_literal(f"{name}: {text}"), size="6", style="font-weight: normal")
        if not closed:
            hint = "Or type the name of a new class, and press Enter"
            SubElement(view, "TextArea", name=NEW_CLASS, toName="place", placeholder=hint, rows="1", maxSubmissions="1")
        indent(view)
        return tostring(view, encoding="unicode")

    def _data(self, row: int) -> dict[str, Any]:
        shown = self._rows.full(row)
        data: dict[str, Any] = {"place": f"Row {row} of {self._job.name}", "choices": []}
        if shown["more"]:
            data["place"] += f" ({shown['more']:,} more columns are not shown)"
        for place, (name, cell) in enumerate(self._named(shown["cells"])):
            data[name] = _storable(cell["text"]) if cell["kind"] == "text" else self._picture(row, place)
        if fields := [cell for cell in shown["cells"] if cell["kind"] == "field"]:
            data["record"] = [{"column": cell["column"], "value": _storable(cell["text"])} for cell in fields]
        return data

    @staticmethod
    def _named(cells: list[dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
        """Name the pictures and the texts, since a column's own name may not be one that Label Studio takes."""
        return [(f"{cell['kind']}_{place}", cell) for place, cell in enumerate(cells) if cell["kind"] != "field"]

    def _picture(self, row: int, place: int) -> str:
        content, kind = self._rows.picture(row, place) or _no_picture()
        if len(content) > _PICTURE_BYTES:
            try:
                with Image.open(io.BytesIO(content)) as image:
                    image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
                    upright = ImageOps.exif_transpose(image).convert("RGBA")
                smaller = io.BytesIO()
                upright.save(smaller, "WEBP", quality=85, method=0)
                content, kind = smaller.getvalue(), "image/webp"
            except OSError:
                content, kind = _no_picture()
        return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _no_picture() -> tuple[bytes, str]:
    """Stand in for a file that is missing or damaged: Label Studio would show only an error."""
    note = '<text x="10" y="35" fill="gray" font-family="sans-serif">This image cannot be read.</text>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="320" height="60">{note}</svg>'.encode(), "image/svg+xml"


def _literal(text: str) -> str:
    """Keep Label Studio from reading `$5` as the name of a field."""
    return text.replace("$", "$\N{ZERO WIDTH SPACE}")


def _storable(text: str) -> str:
    return text.replace("\0", "")  # PostgreSQL refuses it.
