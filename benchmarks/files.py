"""Time and memory of reading and writing files, each in a new process with its imports."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.common import parser, print_table
from benchmarks.timing import process

_READ = "from fewlabel.files.reading import read_table; table = read_table(path)"
_USE = f"{_READ}; table.row_hashes(table.columns); table.values(table.columns)"
_EXPORT = f"{_READ}; from fewlabel.files.writing import write_table; write_table(table, out, {{'y': [0] * len(table)}})"
_AUDIT = f"{_READ}; table.text('guess'); table.values(['score']); table.row_hashes(['guess', 'score'])"
_SHOW = f"{_READ}; [table.record(row) for row in range(49_999, len(table), len(table) // 20)]"


def measure(code: str, path: Path, folder: Path) -> tuple[float, float]:
    """Return the CPU seconds and the peak GB of some code."""
    names = f"path, out = {str(path)!r}, {str(folder / f'out{path.suffix}')!r}; "
    cost = process(sys.executable, "-c", f"{names}{code}; import time; print(time.process_time())")
    return float(cost.output), cost.gigabytes


def make_files(folder: Path) -> None:
    """Write 1,000,000 x 64 random numbers in three formats, and 10,000,000 predictions."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1_000_000, 64), dtype=np.float32)
    np.save(folder / "wide.npy", X)
    wide = pa.table({f"x{position}": column for position, column in enumerate(X.T)})
    pq.write_table(wide, folder / "wide.parquet", use_dictionary=False)
    pyarrow.csv.write_csv(wide, folder / "wide.csv")
    guesses = pa.array(list("abcdefghij")).take(rng.integers(0, 10, len(X)))
    part = wide.select(range(16)).append_column("guess", guesses).append_column("score", [rng.random(len(X))])
    with pq.ParquetWriter(folder / "long.parquet", part.schema, use_dictionary=["guess"]) as writer:
        for _ in range(10):
            writer.write_table(part)


def lines(data: Path, folder: Path) -> Iterator[list[str]]:
    """Yield the table's rows."""
    letter = data / "data" / "letter.csv"
    csv, parquet = "import pandas; frame = pandas.read_csv(path)", "import pandas; frame = pandas.read_parquet(path)"
    for file, work, path, ours, theirs in [
        ("20,000 x 17 CSV", "read", letter, _READ, csv),
        ("20,000 x 17 CSV", "read, hash, type", letter, _USE, csv),
        ("1,000,000 x 64 CSV", "read, hash, type", folder / "wide.csv", _USE, csv),
        ("1,000,000 x 64 CSV", "read, export", folder / "wide.csv", _EXPORT, None),
        ("1,000,000 x 64 Parquet", "read, hash, type", folder / "wide.parquet", _USE, parquet),
        ("1,000,000 x 64 .npy", "read, hash, type", folder / "wide.npy", _USE, None),
        ("10,000,000 x 18 Parquet", "read and hash two columns", folder / "long.parquet", _AUDIT, None),
        ("10,000,000 x 18 Parquet", "show 20 rows", folder / "long.parquet", _SHOW, None),
        ("10,000,000 x 18 Parquet", "read, export", folder / "long.parquet", _EXPORT, None),
    ]:
        seconds, memory = measure(ours, path, folder)
        ratio = f"{seconds / measure(theirs, path, folder)[0]:.2f}" if theirs else ""
        yield [file, work, f"{seconds:.2f}", f"{memory:.2f}", ratio]


def main() -> None:
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        make_files(Path(folder))
        print_table(["File", "Work", "CPU seconds", "Peak GB", "Time / pandas' read"], lines(data, Path(folder)))


if __name__ == "__main__":
    main()
