"""A model's file: a zip archive of one JSON document and NumPy arrays, in which nothing is pickled.

In the document, every JSON object has one key, which says how to read its value: "tuple", "set", "dict", "index",
"range", "array", "scaled array", "sparse", or the name of one of the `PARTS`.
"""

import json
import zipfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabel.errors import FewlabelError
from fewlabel.saved.parts import FORMAT, PARTS

DOCUMENT = "fewlabel-model.json"
_NAME_AT = 30  # Where a zip archive has the name of its first member.
#: A file may unpack to so many times its size, or else to so many bytes. Models unpack to about twice their size.
_MAX_GROWTH, _ALWAYS_ALLOWED = 100, 2**28
_MAX_DOCUMENT = 2**27  # Parsed, JSON takes many times its size.
_ROUNDED_VALUES, _ROUNDED_WIDTH = 2**17, 32  # Smaller matrices save little, and near rows of narrow ones would merge.
_TINY = 1e-30
_NAMES = {f"fewlabel.{part.path}": name for name, part in PARTS.items()}
_COLLECTIONS = {"tuple": tuple, "set": set}


def is_model_file(path: Path) -> bool:
    """Say whether a path is that of a model, sound or not: by its ending, or else by its first bytes."""
    if path.suffix.lower() == ".fewlabel":
        return not path.is_dir()  # A job's folder ends so too.
    return path.is_file() and _starts_as_model(path)


def write_archive(file: BinaryIO, contents: Any) -> None:
    """Write an object that is made of `PARTS`."""
    writer = _Writer()
    document = {"format": FORMAT, "fewlabel": version("fewlabel"), "model": writer.stored(contents)}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(DOCUMENT, "w") as member:  # Unlike `writestr`, it leaves out the time of day.
            member.write(json.dumps(document).encode())
        for number, array in enumerate(writer.arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(path: Path) -> tuple[Any, list[str]]:
    """Return the object in a model's file, and the names of its parts."""
    if not path.is_file():
        hint = " It is a folder; `fewlabel save` writes a job's model to a file." * path.is_dir()
        raise FewlabelError(f"There is no model file {path}.{hint}")
    if not _starts_as_model(path):
        raise FewlabelError(f"{path} is not a model that fewlabel has saved.")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive, path)
            with archive.open(DOCUMENT) as member:
                document = json.loads(member.read(_MAX_DOCUMENT))
            if document["format"] > FORMAT:
                raise FewlabelError(
                    f"{path} has model format {document['format']}, and this fewlabel reads up to {FORMAT}. "
                    f"It was saved by fewlabel {document['fewlabel']}: upgrade to that."
                )
            reader = _Reader(archive)
            return reader.restored(document["model"]), reader.parts
    except FewlabelError:
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each fail in ways of their own.
        raise damaged(path) from error


def damaged(path: Path) -> FewlabelError:
    """Return the error for a model's file that cannot be used."""
    return FewlabelError(f"The model {path} is damaged or incomplete. Copy it again, or save it again from its job.")


def _starts_as_model(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_NAME_AT + len(DOCUMENT))[_NAME_AT:] == DOCUMENT.encode()


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    """Refuse a file that would unpack to too much. Python reads no more of a member than its stated size."""
    members = archive.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise damaged(path)  # The other ways to compress are unpacked without a limit.
    if (size := sum(member.file_size for member in members)) > max(_ALWAYS_ALLOWED, _MAX_GROWTH * path.stat().st_size):
        raise FewlabelError(f"{path} would unpack to {size / 1e6:,.0f} MB, far more than a model of its size does.")


class _Writer:
    """Turns objects into JSON values, and collects their arrays."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._numbers: dict[int, int] = {}  # By an array's identity, so that a shared one is stored once.

    def stored(self, value: Any, precision: type | None = None) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [self.stored(item, precision) for item in value]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: self.stored(sorted(value, key=repr) if kind is set else list(value), precision)}
        if kind is dict:
            return {"dict": self.stored([list(pair) for pair in value.items()])}
        if kind is range:
            return {"range": [value.start, value.stop]}
        if isinstance(value, pd.Index):
            return {"index": self.stored(value.tolist())}
        if isinstance(value, np.ndarray):
            return self._rounded(value, precision) if precision and _is_large(value) else {"array": self._number(value)}
        if sparse.issparse(value):
            matrix = value.tocsr()
            return {"sparse": self.stored([matrix.data, matrix.indices, matrix.indptr, *matrix.shape])}
        if (name := _NAMES.get(f"{kind.__module__}.{kind.__qualname__}")) is None:
            raise FewlabelError(
                f"A model's file holds no code, so it cannot store {value!r}, a {kind.__name__}. "
                "Name classes and columns with text or numbers."
            )
        part = PARTS[name]
        precisions = dict.fromkeys(part.halved.split(), np.float16) | dict.fromkeys(part.coarse.split(), np.int8)
        return {name: {one: self.stored(getattr(value, one), precisions.get(one)) for one in part.attributes.split()}}

    def _number(self, array: np.ndarray) -> int:
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return self._numbers[id(array)]

    def _rounded(self, matrix: np.ndarray, precision: type) -> dict[str, Any]:
        """Store a matrix as half floats or as bytes, with a unit for each row that makes the most of their range."""
        largest = np.abs(matrix).max(axis=1, keepdims=True).clip(min=_TINY).astype(np.float32)
        if precision is np.int8:
            units = largest / np.iinfo(np.int8).max
            values = (matrix / units).round().astype(np.int8)
        else:
            units = np.ldexp(np.float32(1), np.frexp(largest)[1])  # A power of two changes no digit.
            values = (matrix / units).astype(np.float16)
        return {"scaled array": [self._number(values), self._number(units)]}


def _is_large(array: np.ndarray) -> bool:
    return array.ndim == 2 and array.size >= _ROUNDED_VALUES and array.shape[1] >= _ROUNDED_WIDTH


class _Reader:
    """Turns what `_Writer` gave back into objects. Each array is unpacked once, however often it is named."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.parts: list[str] = []
        self._arrays: dict[int, np.ndarray] = {}

    def restored(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.restored(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        [(name, content)] = stored.items()
        match name:
            case "tuple" | "set":
                return _COLLECTIONS[name](self.restored(content))
            case "dict":
                return dict(self.restored(content))
            case "range":
                return range(*content)
            case "index":
                return pd.Index(self.restored(content), dtype=object)
            case "array":
                return self._array(content)
            case "scaled array":
                return self._array(*content)
            case "sparse":
                data, indices, starts, *shape = self.restored(content)
                matrix = sparse.csr_array((data, indices, starts), tuple(shape))
                matrix.check_format(full_check=True)  # SciPy's compiled loops check no index.
                return matrix
        self.parts.append(name)
        module, _, class_name = PARTS[name].path.rpartition(".")
        made = object.__new__(getattr(import_module(f"fewlabel.{module}"), class_name))
        attributes = [one for one in PARTS[name].attributes.split() if one in content or not hasattr(type(made), one)]
        vars(made).update({one: self.restored(content[one]) for one in attributes})
        return made

    def _array(self, number: int, units: int | None = None) -> np.ndarray:
        if number not in self._arrays:
            with self.archive.open(f"{number}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            self._arrays[number] = array if units is None else array * self._array(units).reshape(len(array), 1)
        return self._arrays[number]
