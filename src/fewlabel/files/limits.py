"""The largest files that are read and written."""

from pathlib import Path

from fewlabel.errors import FewlabelError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 20_000
MAX_CELL_LENGTH = 1_000_000
MAX_JSON_DEPTH = 200
MAX_FILE_BYTES = 8 * 10**9  #: For the formats that are read whole, which is all but Parquet.

# Excel's own limits; one of its rows holds the column names.
XLSX_ROWS = 1_048_575
XLSX_COLUMNS = 16_384
XLSX_CELL_LENGTH = 32_767


def check_shape(path: Path, rows: int, columns: int) -> None:
    """Refuse a table that is too long or too wide."""
    if rows > MAX_ROWS:
        raise FewlabelError(f"{path.name} has {rows:,} rows; the limit is {MAX_ROWS:,}. Split it.")
    if columns > MAX_COLUMNS:
        raise FewlabelError(f"{path.name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_size(path: Path) -> None:
    """Refuse a file that is too large to be read whole."""
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise FewlabelError(
            f"{path.name} has {size / 1e9:.1f} GB; the limit is {MAX_FILE_BYTES / 1e9:g} GB. "
            "Save it as Parquet, which is read in parts."
        )
