"""The error for one cell. It stands apart so that arrays can raise it without importing pandas."""

from fewlabel.errors import FewlabelError


class CellError(FewlabelError):
    """A cell that cannot be used. Its arguments are the row, the column's name and the trouble."""

    def __str__(self) -> str:
        row, column, trouble = self.args
        return f"Row {row} (counting from 0), column {repr(column) if isinstance(column, str) else column} {trouble}"
