"""How large an input may be. Each limit is checked before any slow work."""

from fewlabel.errors import FewlabelError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000  #: Of an array or a table. A sparse matrix may be wider.
MAX_VALUES = 4_000_000_000  #: Rows times features: 16 GB as float32.
MAX_IMAGE_PIXELS = 150_000_000
TEXT_CHARACTERS = 100_000  #: Longer text is not refused: its features come from this much of its start.


def check_size(rows: int, columns: int) -> None:
    """Refuse a pool that is empty, or too large to hold as a dense matrix."""
    if rows == 0 or columns == 0:
        raise FewlabelError(f"The data has no {'rows' if rows == 0 else 'columns to learn from'}.")
    if columns > MAX_COLUMNS:
        raise FewlabelError(f"The data has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    advice = "Learn on a sample, then use `fewlabel predict` on all of it."
    if rows > MAX_ROWS:
        raise FewlabelError(f"The data has {rows:,} rows; the limit is {MAX_ROWS:,}. {advice}")
    if rows * columns > MAX_VALUES:
        raise FewlabelError(f"{rows:,} rows of {columns:,} features pass the limit of {MAX_VALUES:,} values. {advice}")
