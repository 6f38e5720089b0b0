"""Class names: what counts as one, and how they change over a job."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError

MAX_CLASSES = 2000


def as_label(value: Any) -> Any:
    """Return a class as a plain Python value, or None for a missing one."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return value if value.strip() else None
    if value is None or ("pandas" in sys.modules and value is sys.modules["pandas"].NA):
        return None
    try:
        hash(value)
    except TypeError:
        raise FewlabelError(f"A class is one name or number, not {value!r}.") from None
    return value if value == value else None


def as_labels(values: Any, what: str, count: int | None = None) -> list[Any]:
    """Return a sequence of classes as a list; `what` names it in errors."""
    if isinstance(values, str | dict) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise FewlabelError(f"{what} must be a flat sequence of classes, not a {type(values).__name__} of this shape.")
    labels = [as_label(value) for value in (values.tolist() if hasattr(values, "tolist") else values)]
    if count is not None and len(labels) != count:
        raise FewlabelError(f"{what} has {len(labels):,} values for {count:,} rows.")
    return labels


def as_text(label: Any) -> str:
    """Return a class as a file or the page shows it."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def numbered(values: Any, what: str) -> tuple[list[Any], np.ndarray]:
    """Return the distinct classes of a long sequence, and each value's position among them (-1 where missing)."""
    import pandas as pd

    if not hasattr(values, "iloc") or values.ndim != 1:
        flat = getattr(values, "ndim", 0) == 1
        values = values if flat else np.fromiter(as_labels(values, what), dtype=object)
    positions, distinct = pd.factorize(values)
    labels = as_labels(distinct, what)
    names = [label for label in labels if label is not None]
    if not names:
        raise FewlabelError(f"There are no {what}.")
    kept = np.array([label is not None for label in labels])
    return names, np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)[positions]


def without_marker(labels: list[Any], declared: list[Any]) -> list[Any]:
    """Drop scikit-learn's -1 marker where it stands among classes that are words. Among numbers it is a class."""
    others = set(labels) - {None, -1, "-1"}
    if not others or not all(isinstance(name, str) and any(map(str.isalpha, name)) for name in others):
        return labels
    if "-1" in labels and "-1" not in declared:
        raise FewlabelError(
            "The labels mix words with '-1'. Leave unlabeled rows empty (None), or list '-1' among the classes."
        )
    return labels if -1 in declared else [None if label == -1 else label for label in labels]


class Classes:
    """The classes of a job. Each has a number for life, and a former name still finds its class."""

    def __init__(self) -> None:
        self._names: dict[int, Any] = {}  # Of the classes that were not merged away, in order of appearance.
        self._numbers: dict[Any, int] = {}
        self._survivor: list[int] = []
        self._descriptions: dict[int, str] = {}
        self.removed: frozenset[Any] = frozenset()  #: The names of the classes that were deleted.

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: Any) -> bool:
        """Say whether a class has or had this name."""
        return name in self._numbers

    @property
    def names(self) -> list[Any]:
        return list(self._names.values())

    def name(self, number: int) -> Any:
        return self._names[self._survivor[number]]

    def number(self, name: Any) -> int:
        """Return the number of the class that has or had this name, adding it if there is none."""
        if name not in self._numbers:
            self.add(name)
        return self._survivor[self._numbers[name]]

    def current(self, label: Any) -> Any:
        """Return the present name of the class that has or had this name. Any other label stays as it is."""
        return self.name(self._numbers[label]) if label in self._numbers else label

    def by_text(self) -> dict[str, Any]:
        """Return the present name of each class, by the text of every name that it has had."""
        return {as_text(name): self.current(name) for name in [*self._numbers, *self.names]}

    def codes(self, numbers: Iterable[int]) -> np.ndarray:
        """Return the positions in `names` of the classes with these numbers."""
        position = {number: code for code, number in enumerate(self._names)}
        return np.array([position[self._survivor[number]] for number in numbers], dtype=np.int64)

    def codes_by_name(self) -> dict[Any, int]:
        """Return the position in `names` for every name that a class has or had."""
        return dict(zip(self._numbers, self.codes(self._numbers.values()).tolist(), strict=True))

    def add(self, name: Any) -> None:
        if name not in self._names.values():
            number = len(self._survivor)
            self._numbers[name], self._names[number] = number, name
            self._survivor.append(number)

    def describe(self, name: Any, text: str) -> None:
        self._descriptions = self._descriptions | {self.number(name): text}

    @property
    def descriptions(self) -> dict[Any, str]:
        """The words that explain each class, where it has any."""
        return {
            name: self._descriptions[number] for number, name in self._names.items() if number in self._descriptions
        }

    def rename(self, old: Any, new: Any) -> bool:
        """Rename a class, and say whether that merged two."""
        number = self.number(old)
        if new in self._names.values() and self.number(new) != number:
            self._survivor = [self.number(new) if kept == number else kept for kept in self._survivor]
            del self._names[number]
            return True
        self._names[number], self._numbers[new] = new, number
        return False

    def remove(self, name: Any) -> None:
        """Delete a class, with all its names. Its number is never given again."""
        number = self.number(name)
        names = [old for old, own in self._numbers.items() if self._survivor[own] == number]
        self.removed |= set(names)
        self._numbers = {old: own for old, own in self._numbers.items() if old not in names}
        del self._names[number]
        # An audit lists all classes of its time, so the number must still lead somewhere. No frozen label has it.
        self._survivor = [next(iter(self._names), number) if kept == number else kept for kept in self._survivor]

    def copy(self) -> Classes:
        twin = Classes()
        twin._names, twin._numbers, twin._survivor = dict(self._names), dict(self._numbers), list(self._survivor)
        twin.removed, twin._descriptions = self.removed, self._descriptions
        return twin


def label_array(names: list[Any], codes: np.ndarray) -> np.ndarray:
    """Return the classes behind `codes`, None for -1. Numbers of one type keep a numeric dtype if none is missing."""
    if {type(name) for name in names} in ({int}, {float}, {bool}) and (codes >= 0).all():
        return np.array(names)[codes]
    return np.fromiter([*names, None], dtype=object)[codes]
