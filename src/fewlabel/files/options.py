"""What a user can say about a file that does not say it itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fewlabel.errors import FewlabelError

NO_DELIMITER = "\x1f"  #: A character that text does not hold, for files of one column.


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A field left at None is worked out from the file; each has a flag of the same name."""

    delimiter: str | None = None  #: One character, "tab", or "none" for a single column.
    encoding: str | None = None  #: A Python codec name.
    sheet: str | None = None  #: The name of a workbook's sheet.
    header_row: int | None = None  #: The row of column names, counted from 1; 0 where there is none.
    decimal: str | None = None  #: "." or ",".
    date_order: str | None = None  #: "dmy" or "mdy", for dates like 01/02/2024.
    last_row: int | None = None  #: The table's last row, counted as `header_row` is.
    json_key: str | None = None  #: The key that holds the rows, with periods between nested keys.
    #: Whether to leave second header rows, footnotes, merged cells, nested objects, lists and class numbers alone.
    verbatim: bool = False

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter == "none":
            object.__setattr__(self, "delimiter", NO_DELIMITER)
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise FewlabelError(f"--delimiter must be one ASCII character, 'tab' or 'none', not {self.delimiter!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise FewlabelError("--header-row counts from 1; give 0 for a file without column names.")
        if self.last_row is not None and self.last_row <= (self.header_row or 0):
            raise FewlabelError("--last-row counts from 1, and must come after the column names.")
        if self.decimal not in (None, ".", ","):
            raise FewlabelError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise FewlabelError(f"--date-order must be 'dmy' or 'mdy', not {self.date_order!r}.")


AUTOMATIC = ReadOptions()


class AmbiguousFileError(FewlabelError):
    """A file can be read in several ways, and a reading option must say which.

    Attributes
    ----------
    choices : list of dict
        Each way, as the fields of `ReadOptions` that select it.
    """

    def __init__(self, message: str, choices: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.choices = list(choices)
