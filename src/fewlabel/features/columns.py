"""Features of numbers, categories and dates. Each column gets a variance of about 1, so each counts alike."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features import cells
from fewlabel.features.arrays import ReadyFeatures

#: Features, (n, d), and whether each row had nothing to make them from.
Encoded = tuple[np.ndarray, np.ndarray]

_ONE_HOT_LEVELS = 64


class Part(ABC):
    """The fitted features of one column, or of columns that belong together."""

    width = 1  #: The number of features. A model's is not known until it has run.
    one_unit = False  #: Whether the features are the user's own numbers, not scaled one by one.

    @abstractmethod
    def transform(self, frame: pd.DataFrame) -> Encoded:
        """Return the features of the frame's rows, and which rows are empty."""

    def transform_pool(self, frame: pd.DataFrame) -> Encoded:
        """Transform the rows that were fitted on. Unlike new rows, they come again, so slow parts keep them on disk."""
        return self.transform(frame)


class Scale:
    """Standardize values, with long tails drawn in so that one stray value cannot flatten the rest.

    The map is asinh((x − median) / 3s), where s is the median of the deviations that are not zero: nearly straight
    over the bulk of the values, and logarithmic beyond.
    """

    def __init__(self, values: np.ndarray) -> None:
        known = values[~np.isnan(values)]
        self.median = np.median(known) if known.size else 0.0
        deviations = np.abs(known[known != self.median] - self.median)
        self.width = 3 * np.median(deviations) if deviations.size else 1.0
        self.spread = self._drawn_in(known).std() if deviations.size else np.inf

    def _drawn_in(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.median) / self.width)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self._drawn_in(values) / self.spread)


class Number(Part):
    """A number, scaled. An empty cell takes the median, and is marked in a feature of its own."""

    def __init__(self, column: pd.Series) -> None:
        self.name = column.name
        values = cells.numbers(column)
        self.scale = Scale(values)
        self.width = 2 if np.isnan(values).any() else 1

    def transform(self, frame: pd.DataFrame) -> Encoded:
        values = cells.numbers(frame[self.name])
        empty = np.isnan(values)
        return np.column_stack([self.scale(values), empty][: self.width]), empty


class Category(Part):
    """One feature a level, with empty as a level, whatever the case or the spaces around.

    Beyond 64 levels, each gets 64 signs from a hash of its name: such codes are about as far from each other as
    one-hot rows, at a fixed width. A level that fitting never saw is equally far from all.
    """

    def __init__(self, column: pd.Series) -> None:
        self.name = column.name
        self.levels = pd.Index(sorted(set(self._keys(column))), dtype=object)
        if len(self.levels) <= _ONE_HOT_LEVELS:
            codes = np.eye(len(self.levels))
        else:
            digests = b"".join(hashlib.sha256(level.encode(errors="replace")).digest()[:8] for level in self.levels)
            codes = (np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, 64) - 0.5) / 4
        self.codes = np.vstack([codes, np.zeros(codes.shape[1])], dtype=np.float32)
        self.width = codes.shape[1]

    @staticmethod
    def _keys(column: pd.Series) -> np.ndarray:
        codes, levels = pd.factorize(np.array(cells.strings(column), dtype=object))
        return np.array([re.sub(r"^(-?\d+)\.0+$", r"\1", level.casefold()) for level in levels], dtype=object)[codes]

    def transform(self, frame: pd.DataFrame) -> Encoded:
        keys = self._keys(frame[self.name])
        return self.codes[self.levels.get_indexer(keys)], keys == ""


class Date(Part):
    """A point in time, and its place in the day, the week and the year where the dates span two or more of them."""

    def __init__(self, column: pd.Series) -> None:
        self.name = column.name
        self.format = cells.date_format(column)
        days = self._days(column)
        known = days[~np.isnan(days)]
        self.scale = Scale(days)
        self.periods = [
            period
            for period in (1, 7, 365.2425)
            if known.size and np.ptp(known) >= 2 * period and np.ptp(known % period)
        ]
        self.width = 1 + 2 * len(self.periods)

    def _days(self, column: pd.Series) -> np.ndarray:
        since = cells.dates(column, self.format) - pd.Timestamp(0, unit="s", tz="UTC")
        return since.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan) / 86_400

    def transform(self, frame: pd.DataFrame) -> Encoded:
        days = self._days(frame[self.name])
        turns = [wave(2 * np.pi * days / period) for period in self.periods for wave in (np.sin, np.cos)]
        features = np.nan_to_num(np.column_stack([self.scale(days), *turns]))
        return features / np.sqrt(1 + len(self.periods)), np.isnan(days)


class NumberGroup(Part):
    """Number columns of one unit, taken as ready features. The `constants` among them only hold a place, as 0."""

    one_unit = True

    def __init__(self, frame: pd.DataFrame, names: list[Hashable], constants: Iterable[Hashable] = ()) -> None:
        self.names = names
        self.width = len(names)
        self.constants = set(constants)
        self.ready = ReadyFeatures(self._matrix(frame), names)

    def _matrix(self, frame: pd.DataFrame) -> np.ndarray:
        matrix = np.empty((len(frame), self.width), order="F")
        for column, name in zip(matrix.T, self.names, strict=True):
            column[:] = np.nan if name in self.constants else cells.numbers(frame[name])
        return matrix

    def transform(self, frame: pd.DataFrame) -> Encoded:
        return self.ready.transform(self._matrix(frame))


class Vector(Part):
    """A column whose cells are lists of numbers, taken as ready features."""

    one_unit = True

    def __init__(self, column: pd.Series) -> None:
        self.name = column.name
        matrix = cells.vectors(column)
        if matrix is None:
            raise FewlabelError(f"Column {self.name!r} holds no lists of numbers.")
        self.width = matrix.shape[1]
        self.ready = ReadyFeatures(matrix, [self.name] * self.width)

    def transform(self, frame: pd.DataFrame) -> Encoded:
        matrix = cells.vectors(frame[self.name])
        return self.ready.transform(np.full((len(frame), self.width), np.nan) if matrix is None else matrix)
