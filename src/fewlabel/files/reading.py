"""Open any of the formats that users bring."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.cells import is_text, text_column, widened
from fewlabel.files.decoding import Text, read_text
from fewlabel.files.delimited import read_delimited
from fewlabel.files.extra_rows import without_extra_rows
from fewlabel.files.json_files import read_json
from fewlabel.files.options import AUTOMATIC, NO_DELIMITER, ReadOptions
from fewlabel.files.pictures import IMAGE_SUFFIXES
from fewlabel.files.saving import is_data_name
from fewlabel.files.sources import ArraySource, MemorySource, Source
from fewlabel.files.table import Table
from fewlabel.files.unpacking import UnpackedSource, unpacked

__all__ = ["ReadOptions", "read_table"]

_PARQUET_SUFFIXES = (".parquet", ".pq")
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".ris", ".nbib", ".ciw")
_REFERENCES = re.compile(rb"\A(\s*PMID- \d|FN (Clarivate|Thomson|ISI))|^TY  ?- [A-Z]+\s*$", re.MULTILINE)
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"  #: How an .xls file starts.
_MOST_NAMED = 5


def read_table(
    path: str | Path,
    options: ReadOptions = AUTOMATIC,
    columns: Sequence[str] | None = None,
    *,
    code_page: str | None = None,
) -> Table:
    """Read a file or a folder as a table.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV, xlsx, Parquet, JSON, RIS, text or .npy file, or a folder of images or of Parquet files. Large
        Parquet data stays on disk, and only the columns and rows that are used are read.
    options : ReadOptions
        Settles what the file leaves open.
    columns : sequence of str, optional
        The only columns to keep.
    code_page : str, optional
        The encoding to take, in place of detecting one, if the file is not Unicode and `options` name none. This is
        for a file from the same hands as another, whose ``encoding`` is known.

    Returns
    -------
    Table

    Raises
    ------
    AmbiguousFileError
        If the file can be read in several ways. Its ``choices`` are the options that settle it.
    FewlabelError
        If the file cannot be read, has no rows or is over a limit.
    """
    path = Path(path)
    try:
        table = _read_folder(path, options) if path.is_dir() else _read_file(path, options, code_page)
    except FileNotFoundError:
        raise FewlabelError(f"There is no file or folder {path}.") from None
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise FewlabelError(f"Cannot read {path.name}: {reason}") from error
    if not len(table) or not table.columns:
        raise FewlabelError(f"{path.name} has no rows of data.")
    limits.check_shape(path, len(table), len(table.columns))
    if isinstance(table.source, MemorySource):
        cells = table.source.cells
        _check_cell_lengths(path, cells)
        for position, column in enumerate(cells.columns):
            if (wide := widened(column)) is not column:  # Once, and not each time that rows are picked.
                cells = cells.set_column(position, cells.field(position).with_type(wide.type), wide)
        table = replace(table, source=MemorySource(cells))
    return table if columns is None else table.select(columns)


def _read_file(path: Path, options: ReadOptions, code_page: str | None) -> Table:
    suffix = path.suffix.lower()
    if not path.stat().st_size:
        raise FewlabelError(f"{path.name} is empty.")
    if suffix in _PARQUET_SUFFIXES:
        return _read_parquet(path, [path], options)
    limits.check_size(path)
    with path.open("rb") as file:
        start = file.read(4)
    zipped = start == b"PK\x03\x04"
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        from fewlabel.files.workbooks import read_workbook

        if not zipped and start != _OLD_WORKBOOK:
            raise FewlabelError(
                f"{path.name} is not a workbook. Some tools export text or a web page under such a name: open it in a "
                "spreadsheet, and save it as .xlsx or .csv."
            )
        return without_extra_rows(read_workbook(path, options))
    if suffix == ".npy":
        return _table_of(path, ArraySource(_read_array(path)), options)
    if zipped or suffix not in _TEXT_SUFFIXES:
        raise FewlabelError(
            f"Cannot read {path.name}{', which is a zip archive or a renamed workbook' * zipped}. "
            "Give a .csv, .tsv, .xlsx, .parquet, .json, .jsonl, .ris, .txt or .npy file, or a folder of images or "
            "Parquet files."
        )
    text = read_text(path, options.encoding, code_page)
    if "json" in suffix:
        return read_json(path, text, options)
    plain_text = suffix == ".txt" and not options.delimiter
    if suffix in (".ris", ".nbib", ".ciw") or (plain_text and _REFERENCES.search(text.utf8[:1_000])):
        from fewlabel.files.references import read_references

        return read_references(path, text, options)
    if (plain_text and not _has_tabs(text)) or (suffix == ".txt" and options.delimiter == NO_DELIMITER):
        return _read_lines(path, text, options)
    return without_extra_rows(read_delimited(path, text, options))


def _table_of(path: Path, source: Source, options: ReadOptions) -> Table:
    return Table(path, source, source.names, options)


def _read_parquet(path: Path, files: list[Path], options: ReadOptions) -> Table:
    from fewlabel.files.parquet import open_parquet  # Arrow's data sets are slow to import.

    source = open_parquet(path, files)
    source = source if options.verbatim else unpacked(source)
    fields = source.fields if isinstance(source, UnpackedSource) else {}
    keys = {name: field.keys for name, field in fields.items() if len(field.keys) > 1}
    return Table(path, source, source.names, options, keys=keys)


def _has_tabs(text: Text) -> bool:
    """Say whether a .txt file is a table with tabs, which is what spreadsheets save under that name."""
    lines = [line for line in text.utf8[:100_000].splitlines() if line.strip()]
    tabs = [line.count(b"\t") if b"\t" in line.strip() else 0 for line in lines]
    if len(lines) > 1 and tabs[0] and len({line.count(b"\t") for line in lines[:5]}) == 1:
        return True
    # A title may come first, and a tab may end the lines of data.
    usual = [count for count in tabs[1:] if count and count == tabs[len(tabs) // 2]]
    return len(usual) >= max(2, 0.7 * len(lines))


def _read_lines(path: Path, text: Text, options: ReadOptions) -> Table:
    lines = [line for line in map(bytes.decode, text.utf8.splitlines()) if line.strip()]
    cells = pa.table({"text": text_column(lines[options.header_row or 0 : options.last_row])})
    return Table(
        path,
        MemorySource(cells),
        ["text"],
        options,
        text.notes,
        encoding=text.encoding,
        from_spreadsheet=text.from_windows,
    )


def _read_array(path: Path) -> np.ndarray:
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except ValueError, MemoryError:
        raise FewlabelError(f"{path.name} is cut off, or is not an array of numbers saved by numpy.save.") from None
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8 or array.ndim == 0:
        raise FewlabelError(f"{path.name} must hold rows of real numbers, not {array.dtype} of shape {array.shape}.")
    flat = array.reshape(len(array), int(np.prod(array.shape[1:])))
    return flat.astype(flat.dtype.newbyteorder("="), copy=False)


def _read_folder(path: Path, options: ReadOptions) -> Table:
    files = sorted(filter(_is_data_file, (file.relative_to(path) for file in path.rglob("*"))), key=_natural_order)
    images = [file.as_posix() for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    parts = [path / file for file in files if file.suffix.lower() in _PARQUET_SUFFIXES]
    if len(parts) > len(images):
        from fewlabel.files.parquet import live_parts

        parts = [part for part in parts if part.is_file()]
        if parts := parts if options.verbatim else live_parts(path, parts):
            others = [file for file in files if not any(name.startswith("_") for name in file.parts)]
            notes = _not_taken(path, others, _PARQUET_SUFFIXES, "Parquet")
            return replace(_read_parquet(path, parts, options), notes=notes)
    notes = _not_taken(path, files, IMAGE_SUFFIXES, "images of a known kind")
    if not images:
        raise FewlabelError(" ".join([f"The folder {path} holds neither images nor Parquet files.", *notes]))
    try:
        return replace(_table_of(path, MemorySource(pa.table({"image": images})), options), notes=notes)
    except UnicodeEncodeError as error:
        raise FewlabelError(f"The file name {error.object!a} is not valid Unicode. Rename the file.") from None


def _not_taken(folder: Path, files: list[Path], suffixes: tuple[str, ...], what: str) -> list[str]:
    """Count and name the files of a folder that end in none of the `suffixes`."""
    others = [file for file in files if file.suffix.lower() not in suffixes and not (folder / file).is_dir()]
    # One of each kind comes first, so that many sidecar files do not hide a few pictures of another kind.
    named = list(dict.fromkeys([*{file.suffix: file for file in reversed(others)}.values(), *others]))[:_MOST_NAMED]
    listing = ", ".join(repr(file.as_posix()) for file in named) + ", ..." * (len(others) > len(named))
    return [f"Files left out, as they are not {what}: {len(others):,} ({listing})."] if others else []


def _is_data_file(file: Path) -> bool:
    return all(map(is_data_name, file.parts))


def _natural_order(file: Path) -> tuple[list[str | int], Path]:
    """Put part.10 after part.9."""
    pieces = re.split(r"(\d+)", file.as_posix())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)], file


def _check_cell_lengths(path: Path, cells: pa.Table) -> None:
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if is_text(column.type) and column.type != pa.string_view() and column.nbytes > limits.MAX_CELL_LENGTH:
            if (pc.max(pc.binary_length(column)).as_py() or 0) <= limits.MAX_CELL_LENGTH:
                continue
            lengths = pc.utf8_length(column)
            longest = pc.max(lengths)
            if longest.as_py() > limits.MAX_CELL_LENGTH:
                raise FewlabelError(
                    f"Row {pc.index(lengths, longest)} of {path.name} has {longest.as_py():,} characters in column "
                    f"{name!r}; the limit is {limits.MAX_CELL_LENGTH:,}."
                )
