"""Which column names a job's rows, and which columns only number them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from fewlabel.errors import FewlabelError
from fewlabel.files.cells import as_floats, as_text, decoded
from fewlabel.files.sources import ArraySource
from fewlabel.files.table import Table
from fewlabel.job.fingerprints import NO_KEY, content_hashes

NO_COLUMN = ""  #: Says that no column is to be the key.
_PLAIN_NAMES = ("id", "key", "uuid", "guid")
_MOSTLY = 0.95  # A column with a plain name is the key even if a few of its cells are empty or repeated.
_LOOKED_INTO = 20  # The first columns, whose cells may show them to be ids where no name does.


@dataclass(frozen=True)
class Keying:
    """The columns that identify rows, and so are no part of a row's content."""

    key: str | None = None  #: The column whose cell stays the same when a row is edited.
    counters: tuple[str, ...] = ()  #: Other columns of row numbers, which a program may write anew at any time.

    @classmethod
    def stored(cls, fact: Mapping[str, Any], table: Table) -> Self | None:
        """Return the keying in a job's fact "rows", by the table's own names. None if the job has none yet."""
        if "counters" not in fact:
            return None
        counters = tuple(filter(None, map(table.find, fact["counters"])))
        return cls(fact["key"] and (table.find(fact["key"]) or fact["key"]), counters)

    def to_fact(self) -> dict[str, Any]:
        """Return it as fields of the fact "rows"."""
        return {"key": self.key, "counters": list(self.counters)}

    def without_key(self) -> Keying:
        """Return the keying in which the key counts as a mere row number."""
        return Keying(None, (*self.counters, self.key)) if self.key else self

    def content(self, columns: list[str]) -> list[str]:
        """Return those of the columns that neither name nor number the rows."""
        return [name for name in columns if name != self.key and name not in self.counters]


def key_option(given: Any) -> str | None:
    """Return the option `key` as a column's name, as `NO_COLUMN` for False, or as None where it was not given."""
    return None if given is None else NO_COLUMN if given is False else str(given)


def choose_keying(table: Table, columns: list[str], option: str | None, former: Keying | None) -> Keying:
    """Return the keying of a table's rows.

    Parameters
    ----------
    table : Table
    columns : list of str
        Those that may be the key without being named as such.
    option : str or None
        The column that the user has just named, `NO_COLUMN`, or None to keep the `former` key or else look for one.
    former : Keying or None
        What the job has used so far.
    """
    if option is None and former is not None:
        return former
    ids = _id_columns(table, columns)
    counters = former.counters if former else tuple(name for name in ids if is_running_number(table, name))
    if option == NO_COLUMN:
        return former.without_key() if former else Keying(None, counters)
    if option is None:
        ranked = sorted(ids, key=lambda name: (name.lower() != "id", name in counters))
        key = next((name for name in ranked if _tells_rows_apart(table, name)), None)
    elif (key := table.require(option)) != (former and former.key):
        _check_key(table, key)
    return Keying(key, tuple(name for name in counters if name != key))


def is_running_number(table: Table, column: str) -> bool:
    """Say whether a column counts up by one from each row to the next."""
    numbers = as_floats(as_text(decoded(table.select([column]).cells()[0])))
    return numbers is not None and bool(pc.all(pc.equal(pc.pairwise_diff(numbers.combine_chunks()), 1)).as_py())


def usable(keys: np.ndarray) -> np.ndarray:
    """Say for each key whether it names one row: it is filled, and no other row has it."""
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return (counts[which] == 1) & (keys != NO_KEY)


def _id_columns(table: Table, columns: list[str]) -> list[str]:
    """Return the columns that are named as ids or, failing that, whose cells are serial numbers or codes."""
    from fewlabel.schema.inference import preview_kinds  # These need pandas, which is slow to import.
    from fewlabel.schema.kinds import named_as_id

    if isinstance(table.source, ArraySource):
        return []
    named = [name for name in columns if named_as_id(name)]
    return named or [name for name, kind in preview_kinds(table, columns[:_LOOKED_INTO]).items() if kind == "id"]


def _tells_rows_apart(table: Table, column: str) -> bool:
    share = usable(content_hashes(table, [column])).mean()
    return bool(share >= (_MOSTLY if column.lower() in _PLAIN_NAMES else 1))


def _check_key(table: Table, column: str) -> None:
    keys = content_hashes(table, [column])
    if len(bad := np.flatnonzero(~usable(keys))):
        first, *others = np.flatnonzero(keys == keys[bad[0]]).tolist()
        fault = f"is empty in row {first}"
        if keys[first] != NO_KEY:
            fault = f"has {table.take([first]).text(column)[0]!r} in both row {first} and row {others[0]}"
        raise FewlabelError(
            f"Column {column!r} of {table.path.name} cannot be the key: it {fault} (counting from 0). "
            "Give each row a key of its own, or name another column."
        )
