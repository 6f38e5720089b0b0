"""What a user can say about a file that does not say it itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fewlabel.errors import FewlabelError


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A field left at None is worked out from the file; each has a flag of the same name."""

    delimiter: str | None = None  #: One character, or "tab".
    encoding: str | None = None  #: A Python codec name.
    sheet: str | None = None  #: The name of a workbook's sheet.
    header_row: int | None = None  #: The row of column names, counted from 1; 0 where there is none.
    decimal: str | None = None  #: "." or ",".
    date_order: str | None = None  #: "dmy" or "mdy", for dates like 01/02/2024.

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise FewlabelError(f"--delimiter must be one ASCII character or 'tab', not {self.delimiter!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise FewlabelError("--header-row counts from 1; give 0 for a file without column names.")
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
