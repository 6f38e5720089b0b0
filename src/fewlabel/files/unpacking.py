"""Parquet's nested fields, pictures, lists of labels and class numbers as plain columns, and the way back."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.files.cells import as_text, cell_text, is_text, metadata_for, text_column
from fewlabel.files.nesting import MOST_LEVELS, Keys
from fewlabel.files.pictures import PICTURE_SAMPLE, content_of, is_picture
from fewlabel.files.sources import MemorySource, Source, gathered, in_small_parts

_PART_ROWS = 4_096


@dataclass(frozen=True)
class Field:
    """Where a column is stored, and as what."""

    keys: Keys
    classes: tuple[str, ...] = ()  #: The names that its numbers stand for.
    picture: bool = False


def unpacked(source: Source) -> Source:
    """Return a view of a Parquet source in which every column is plain, or the source itself if they are so."""
    schema = source.read(source.names, np.arange(0)).schema
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
    except KeyError, TypeError, ValueError:
        features = {}

    def fields(kind: pa.DataType, keys: Keys, feature: Any) -> Iterator[Field]:
        item = getattr(kind, "value_type", kind)
        names = [child.name for child in item] if pa.types.is_struct(item) else []
        if "bytes" in names or pa.types.is_binary(item) or pa.types.is_large_binary(item):
            first = source.read([keys[0]], np.arange(min(source.n_rows, PICTURE_SAMPLE)))
            cells = _leaf(first, keys).to_pylist()
            only_paths = set(names) == {"bytes", "path"} and bytes not in {type(content_of(cell)) for cell in cells}
            yield Field(keys, picture=only_paths or any(map(is_picture, cells)))
        elif names and item == kind and len(keys) <= MOST_LEVELS and not _clash(keys, names, schema):
            for child in kind:
                yield from fields(child.type, (*keys, child.name), _part(feature, child.name))
        else:
            yield Field(keys, _class_names(feature) if pa.types.is_integer(item) else ())

    found = [field for column in schema for field in fields(column.type, (column.name,), _part(features, column.name))]
    lists = any(is_label_list(column.type) for column in schema)
    if not lists and all(field == Field(field.keys[:1]) for field in found):
        return source
    return UnpackedSource(source, {".".join(field.keys): field for field in found})


class UnpackedSource(Source):
    """Plain columns that are made, as they are read, from those of a `stored` source."""

    def __init__(self, stored: Source, fields: dict[str, Field]) -> None:
        self.stored = stored
        self.fields = fields
        self.names = list(fields)
        self.n_rows = stored.n_rows
        self.on_disk = stored.on_disk

    def read(self, columns: list[str], rows: np.ndarray | None) -> pa.Table:
        if self.on_disk:  # In parts, so that the pictures are never all in memory.
            return gathered(
                lambda some: (one.read(columns, None) for one in self.parts(columns, some, _PART_ROWS)), rows
            )
        stored = self.stored.read(self._roots(columns), rows)
        cells = [_plain(_leaf(stored, self.fields[name].keys), self.fields[name]) for name in columns]
        return pa.table(cells, columns, metadata=stored.schema.metadata)

    def parts(self, columns: list[str], rows: np.ndarray | None, size: int) -> Iterator[Source]:
        for stored in in_small_parts(self.stored.stream(self._roots(columns), rows, size)):
            yield UnpackedSource(MemorySource(stored), self.fields)

    def stored_column(self, column: str, rows: np.ndarray | None) -> pa.ChunkedArray:
        """Return a column's cells as the file has them."""
        return _leaf(self.stored.read(self._roots([column]), rows), self.fields[column].keys)

    def packed(self, column: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return new cells for a column as the file would store them, or as they are if they do not all fit."""
        kind, classes = self.stored_column(column, np.arange(0)).type, self.fields[column].classes
        if not classes and not is_label_list(kind):
            return cells
        text, item = as_text(cells), getattr(kind, "value_type", kind)
        try:
            items = (pc.index_in(text, pa.array(classes, text.type)) if classes else text).cast(item)
        except pa.ArrowException:
            items = text
        if items.null_count > text.null_count:
            items = text
        if not is_label_list(kind):
            return items
        offsets = np.concatenate([[0], np.cumsum(items.is_valid().to_numpy())]).astype(np.int32)
        return pa.chunked_array([pa.ListArray.from_arrays(offsets, items.drop_null().combine_chunks())])

    def with_columns(
        self, columns: list[str], rows: np.ndarray | None, new: Mapping[str, pa.ChunkedArray]
    ) -> UnpackedSource:
        """Return just these columns and rows, in memory, with the `new` ones stored in their fields' places."""
        fields = {name: self.fields.get(name, Field((name,))) for name in columns}
        leaves = {field.keys: new.get(name) for name, field in fields.items()}
        old = self.stored.read(self._roots([name for name in columns if name in self.fields]), rows)
        roots = dict.fromkeys(keys[0] for keys in leaves)
        cells = [_rebuilt(old[root] if root in old.column_names else None, (root,), leaves) for root in roots]
        metadata = metadata_for(old.schema, roots.keys() - new.keys())
        return UnpackedSource(MemorySource(pa.table(cells, list(roots), metadata=metadata)), fields)

    def _roots(self, columns: list[str]) -> list[str]:
        roots = dict.fromkeys(self.fields[name].keys[0] for name in columns)
        return [root for root in roots if root in self.stored.names]


def _leaf(stored: pa.Table, keys: Keys) -> pa.ChunkedArray:
    return pc.struct_field(stored[keys[0]], list(keys[1:])) if keys[1:] else stored[keys[0]]


def _rebuilt(old: Any, keys: Keys, leaves: Mapping[Keys, pa.ChunkedArray | None]) -> Any:
    """Return a stored column with only the fields in `leaves`. Those that come with cells get these."""
    if keys in leaves:
        return old if leaves[keys] is None else leaves[keys]
    names = [child.name for child in old.type if any(leaf[: len(keys) + 1] == (*keys, child.name) for leaf in leaves)]
    children = [_rebuilt(pc.struct_field(old, [name]), (*keys, name), leaves).combine_chunks() for name in names]
    empty = np.all([column.is_null().to_numpy(zero_copy_only=False) for column in (old.combine_chunks(), *children)], 0)
    return pa.chunked_array([pa.StructArray.from_arrays(children, names, mask=pa.array(empty))])


def _plain(stored: pa.ChunkedArray, field: Field) -> pa.ChunkedArray:
    def named(number: Any) -> Any:
        """Hugging Face writes -1 for a row without a label."""
        known = isinstance(number, int) and number < len(field.classes)
        return number if not known or not field.classes else field.classes[number] if number >= 0 else None

    def in_one_cell(items: list[Any] | None) -> str | None:
        return cell_text(named(items[0]) if len(items) == 1 else list(map(named, items))) if items else None

    if field.picture and not is_text(stored.type):
        return text_column([_picture_name(cell.as_py()) for cell in stored])
    if is_label_list(stored.type):
        return text_column(list(map(in_one_cell, stored.to_pylist())))
    if field.classes and pa.types.is_integer(stored.type):
        return text_column([cell_text(named(number)) for number in stored.to_pylist()])
    return stored


def _picture_name(cell: Any) -> str | None:
    """Name a picture by its path and its content. Jobs know their rows by this name, so it must not change."""
    if not isinstance(content := content_of(cell), bytes):
        return None if content is None else str(content)
    return f"{cell.get('path') or '' if isinstance(cell, dict) else ''}#{hashlib.sha256(content).hexdigest()[:12]}"


def is_label_list(kind: pa.DataType) -> bool:
    """Say whether a type holds lists of strings or of whole numbers, as labels are."""
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    return is_list and (is_text(kind.value_type) or pa.types.is_integer(kind.value_type))


def _clash(keys: Keys, names: list[str], schema: pa.Schema) -> bool:
    return len(set(names)) < len(names) or any(".".join((*keys, name)) in schema.names for name in names)


def _part(feature: Any, name: str) -> Any:
    return feature.get(name) if isinstance(feature, dict) else None


def _class_names(feature: Any) -> tuple[str, ...]:
    """Return the names of a Hugging Face ClassLabel, or of a list of them, unless two are the same."""
    names = _part(
        feature[0] if isinstance(feature, list) and feature else _part(feature, "feature") or feature, "names"
    )
    usable = isinstance(names, list) and all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return tuple(names) if usable else ()
