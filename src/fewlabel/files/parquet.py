"""Parquet files and folders of them, read only as far as needed."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from fewlabel.errors import FewlabelError
from fewlabel.files.sources import MemorySource, Source, gathered, take

_LOADED_CELLS = 5_000_000  # A file this small is read at once, so that showing a row never waits for the disk.
_SCAN_ROWS, _SCAN_BYTES = 32_768, 2**25


def open_parquet(path: Path, files: list[Path]) -> Source:
    """Open a Parquet file, or the `files` of the data set in the folder `path`."""
    # Without these options Arrow holds a whole row group's bytes, which may be the whole file.
    scan = ds.ParquetFragmentScanOptions(use_buffered_stream=True, buffer_size=1 << 18, pre_buffer=False)
    dataset = ds.dataset(
        [str(file.absolute()) for file in files],
        format=ds.ParquetFileFormat(default_fragment_scan_options=scan),
        partitioning=_partitioning(path, files) if path.is_dir() else None,
        partition_base_dir=str(path.absolute()),
    )
    fragments = list(dataset.get_fragments())
    schemas = [dataset.schema, *(fragment.physical_schema for fragment in fragments[1:])]
    stamps = {fragment.path: _stamp(fragment.path) for fragment in fragments}
    groups = [group for fragment in fragments for group in fragment.split_by_row_group()]
    source = ParquetSource(pa.unify_schemas(schemas, promote_options="permissive"), groups, stamps)
    n_bytes = sum(group.row_groups[0].total_byte_size for group in groups)
    if source.n_rows * len(source.names) <= _LOADED_CELLS and n_bytes <= 20 * _LOADED_CELLS:
        return MemorySource(source.read(source.names, None))
    return source


def live_parts(folder: Path, files: list[Path]) -> list[Path]:
    """Return the parts of a data set: not what Arrow skips, such as ``_delta_log``, nor what a Delta table dropped."""
    dropped = set()
    for log in sorted(folder.glob("_delta_log/*.json")):
        for line in log.read_bytes().splitlines():
            with suppress(KeyError, TypeError, ValueError):  # Most lines are of other kinds.
                action = json.loads(line)
                if "remove" in action:
                    dropped.add(folder / unquote(action["remove"]["path"]))
                else:
                    dropped.discard(folder / unquote(action["add"]["path"]))
    kept = (file for file in files if not any(part.startswith("_") for part in file.relative_to(folder).parts))
    return [file for file in kept if file not in dropped]


def _partitioning(folder: Path, files: list[Path]) -> ds.Partitioning | None:
    """Make a column of each ``key=value`` folder. Left to itself, Arrow would read ``zip=00501`` as 501."""
    values: dict[str, set[str]] = {}
    for name in dict.fromkeys(name for file in files for name in file.relative_to(folder).parent.parts if "=" in name):
        key, _, value = map(unquote, name.partition("="))
        values.setdefault(key, set()).add(value)
    whole = re.compile(r"0|-?[1-9][0-9]{0,8}|__HIVE_DEFAULT_PARTITION__")
    types = {key: pa.int32() if all(map(whole.fullmatch, found)) else pa.string() for key, found in values.items()}
    # A part may hold the column too, and then its type counts.
    types |= {field.name: field.type for field in pq.read_schema(files[0]) if field.name in types}
    return ds.partitioning(pa.schema(types), flavor="hive") if types else None


def _stamp(file: str) -> tuple[int, int]:
    status = Path(file).stat()
    return status.st_size, status.st_mtime_ns


class ParquetSource(Source):
    """Cells that stay on disk. Only the row groups and columns that are asked for are read."""

    on_disk = True

    def __init__(self, schema: pa.Schema, groups: list[ds.Fragment], stamps: dict[str, tuple[int, int]]) -> None:
        self.schema = schema
        self.names = schema.names
        self.groups = groups  #: A fragment for each row group.
        self.stamps = stamps  #: The size and time of each file when it was opened.
        self.starts = np.cumsum([0, *(group.row_groups[0].num_rows for group in groups)])
        self.n_rows = int(self.starts[-1])

    def read(self, columns: list[str], rows: np.ndarray | None) -> pa.Table:
        return gathered(lambda some: self.stream(columns, some, _SCAN_ROWS), rows)

    def stream(self, columns: list[str], rows: np.ndarray | None, size: int) -> Iterator[pa.Table]:
        if self.n_rows == 0 or (rows is not None and len(rows) == 0):
            yield self.schema.empty_table().select(columns)
        elif rows is None:
            for group in range(len(self.groups)):
                yield from self._scan(group, columns, size)
        elif (np.diff(rows) > 0).all():
            for group, inside in enumerate(np.split(rows, np.searchsorted(rows, self.starts[1:-1]))):
                yield from self._pick(group, columns, inside - self.starts[group], size)
        else:
            yield from super().stream(columns, rows, size)

    def _pick(self, group: int, columns: list[str], rows: np.ndarray, size: int) -> Iterator[pa.Table]:
        """Read a row group up to the last of the ascending `rows`, and keep just those."""
        parts = self._scan(group, columns, size)
        while len(rows):
            part = next(parts)
            count = np.searchsorted(rows, len(part))
            if count:
                yield take(part, rows[:count])
            rows = rows[count:] - len(part)

    def _scan(self, group: int, columns: list[str], size: int) -> Iterator[pa.Table]:
        fragment = self.groups[group]
        name, [extent] = Path(fragment.path).name, fragment.row_groups
        size = min(size, 1 + _SCAN_BYTES * extent.num_rows // max(extent.total_byte_size, 1))  # Rows may hold pictures.
        try:
            if _stamp(fragment.path) != self.stamps[fragment.path]:
                raise FewlabelError(f"{name} changed while it was in use. Run the command again.")
            for batch in fragment.to_batches(
                schema=self.schema, columns=columns, batch_size=size, batch_readahead=0, use_threads=False
            ):
                yield pa.Table.from_batches([batch])
        except (OSError, pa.ArrowException) as error:
            raise FewlabelError(f"Cannot read {name}: {' '.join(str(error).split())}") from error
