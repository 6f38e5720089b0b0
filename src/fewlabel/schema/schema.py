"""The kind and format of each column, which a job stores and applies to later rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.files.sources import ArraySource
from fewlabel.files.table import Table
from fewlabel.schema.cells import Cells, cells_of
from fewlabel.schema.errors import CellError
from fewlabel.schema.formats import OBJECT, Format, Parsed, parse, side_by_side, unread_note
from fewlabel.schema.kinds import KINDS


@dataclass(frozen=True)
class Schema:
    """What each column holds and how it is written. `infer_and_read` makes one.

    Attributes
    ----------
    kinds : dict
        Each column's kind: "number", "category", "date", "text", "image" or "vector", or for one that is left out,
        "id", "constant", "empty" or "ignore".
    formats : dict
        How to parse each column.
    delimiter : str or None
        That of the CSV file which the formats were found in.

    Examples
    --------
    >>> from fewlabel.schema.inference import infer_and_read
    >>> schema, _ = infer_and_read(pd.DataFrame({"price": ["1,5", "20"], "day": ["25/03/2024", "26/03/2024"]}))
    >>> schema.kinds
    {'price': 'number', 'day': 'date'}
    >>> Schema.from_json(schema.to_json()).read(pd.DataFrame({"price": ["1,250"], "day": ["01/02/2024"]}))
       price        day
    0   1.25 2024-02-01
    """

    kinds: dict[Hashable, str]
    formats: dict[Hashable, Format]
    delimiter: str | None = None

    def read(
        self, rows: Table | pd.DataFrame, columns: Sequence[Hashable] | None = None, *, strict: bool = False
    ) -> pd.DataFrame | np.ndarray:
        """Parse rows as those that the schema was inferred from. No column changes its type.

        Parameters
        ----------
        rows : Table or DataFrame
            A table's `notes` gain a line for each column in which some cells did not fit, and so count as empty.
        columns : sequence, optional
            The only columns to read. By default these are all but the ignored ones.
        strict : bool
            Whether to refuse a column of numbers or dates that mostly holds something else. This is for new rows,
            which may be those of another table.

        Returns
        -------
        DataFrame or ndarray
            Numbers, dates and trimmed strings under the schema's names, or the plain array of a .npy file.

        Raises
        ------
        FewlabelError
            If a column is missing, or its cells are ambiguous in a way that the earlier rows did not settle.
        """
        names = [name for name, kind in self.kinds.items() if kind != "ignore"] if columns is None else columns
        if is_array(rows) and set(self.kinds.values()) == {"number"}:
            return rows.values(list(map(str, names)))
        values = {}
        for cells in cells_of(rows, names):
            parsed = parse(cells, self._format_for(cells))
            if strict and self.kinds[cells.name] in ("number", "date"):
                _refuse_another_type(cells, parsed)
            add_notes(rows, unread_note(cells, parsed))
            values[cells.name] = parsed.values
        return side_by_side(values, len(rows))

    def with_vectors(self, name: Hashable) -> Self:
        """Return the schema with one more column, whose cells are lists of numbers."""
        return replace(self, kinds={**self.kinds, name: "vector"}, formats={**self.formats, name: OBJECT})

    def to_json(self) -> dict[str, Any]:
        """Return the schema as values that `json.dumps` takes, if it takes the columns' names."""
        columns = [
            {"name": name, "kind": kind} | {key: value for key, value in asdict(self.formats[name]).items() if value}
            for name, kind in self.kinds.items()
        ]
        return {"columns": columns, "delimiter": self.delimiter}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Return the schema that `to_json` gave `stored` for, or refuse one that is damaged."""
        kinds, formats = {}, {}
        try:
            for column in map(dict, stored["columns"]):
                name = column.pop("name")
                kinds[name] = KINDS[KINDS.index(column.pop("kind"))]
                formats[name] = Format(**column)
            return cls(kinds, formats, stored["delimiter"])
        except KeyError, TypeError, ValueError:
            raise FewlabelError("The stored types of the columns are damaged, or come from a later fewlabel.") from None

    def _format_for(self, cells: Cells) -> Format:
        """A CSV file with another delimiter comes from another program, so the decimal mark that it shows counts."""
        known, conventions = self.formats[cells.name], cells.conventions
        if known.type != "number" or conventions.delimiter in (None, self.delimiter):
            return known
        return replace(known, decimal=conventions.marks.usual or known.decimal)


def is_array(rows: Table | pd.DataFrame) -> bool:
    """Say whether the rows are those of a .npy file, which are ready features."""
    return isinstance(rows, Table) and isinstance(rows.source, ArraySource)


def add_notes(rows: Table | pd.DataFrame, notes: list[str]) -> None:
    """Add to what the user is told of a table. A data frame has no place for notes."""
    if isinstance(rows, Table):
        rows.notes.extend(note for note in notes if note not in rows.notes)


def _refuse_another_type(cells: Cells, parsed: Parsed) -> None:
    """Refuse a column that mostly does not fit, unless that is due to a word or two for a missing value."""
    if parsed.unread is None or cells.distinct.mostly(~parsed.unread):
        return
    if cells.distinct.cells_in(parsed.unread) <= cells.distinct.counts.sum() / 2:
        return
    unread = cells.distinct.values.filter(parsed.unread)[:3].to_pylist()
    if len(unread) > 2 or any(map(str.isdigit, "".join(unread))):
        row, cell = cells.distinct.first_cell(parsed.unread)
        raise CellError(row, cells.name, f"is {cell[:40]!r}, but the model learned from {parsed.format.type}s.")
