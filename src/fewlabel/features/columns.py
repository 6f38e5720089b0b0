"""Features of numbers, categories and dates. Each column gets a variance of about 1, so each counts alike."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable
from typing import Literal, Self

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features.arrays import ReadyFeatures, refuse_infinity
from fewlabel.features.views import View, same_unit_views
from fewlabel.schema.values import as_numbers, as_strings, as_vectors

#: Features, (n, d), and whether each row had nothing to make them from.
Encoded = tuple[np.ndarray, np.ndarray]

_ONE_HOT_LEVELS = 64
_DAY_WEEK_YEAR = (1, 7, 365.2425)  #: In days.


def finite_numbers(column: pd.Series) -> np.ndarray:
    """Return a column of numbers as float64 with NaN for an empty cell, or refuse its first infinite cell."""
    values = as_numbers(column)
    refuse_infinity(values[:, None], [column.name])
    return values


class ColumnFeatures(ABC):
    """The features of one column, or of columns that belong together, in a frame that a `Schema` has read."""

    width_ = 1  #: The number of features. A pretrained model's is not known until it has run.
    one_unit = False  #: Whether the features are the user's own numbers, not scaled one by one.

    @abstractmethod
    def fit(self, frame: pd.DataFrame) -> Self:
        """Learn what is needed from the pool. This is quick: no model runs yet."""

    @abstractmethod
    def transform(self, frame: pd.DataFrame) -> Encoded:
        """Return the features of the frame's rows, and which rows are empty."""

    @abstractmethod
    def views(self, start: int, stop: int) -> list[View]:
        """Return the views among these features, which stand from `start` to `stop` among all."""

    def transform_pool(self, frame: pd.DataFrame) -> Encoded:
        """Transform the rows that were fitted on. Unlike new rows, they come again, so slow features are cached."""
        return self.transform(frame)

    def try_pool(self, frame: pd.DataFrame) -> Encoded:
        """Refuse what `transform_pool` would, but run no slow model on all rows. Its features may be `placeholders`."""
        return self.transform_pool(frame)


def placeholders(n_rows: int) -> Encoded:
    """Return features that only keep the place of a column's own."""
    return np.zeros((n_rows, 1), np.float32), np.zeros(n_rows, dtype=bool)


class TailScaler:
    """Standardize values, with long tails drawn in so that one stray value cannot flatten the rest.

    The map is asinh((x − median) / 3s), where s is the median of the deviations that are not zero: nearly straight
    over the bulk of the values, and logarithmic beyond.
    """

    def fit(self, values: np.ndarray) -> Self:
        """Find the median and the spread of values that may include NaN."""
        known = values[~np.isnan(values)]
        self.median_ = np.median(known) if known.size else 0.0
        deviations = np.abs(known[known != self.median_] - self.median_)
        self.bulk_ = 3 * np.median(deviations) if deviations.size else 1.0
        self.spread_ = self._drawn_in(known).std() if deviations.size else np.inf
        return self

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return the scaled values, with 0 (the median) for NaN."""
        return np.nan_to_num(self._drawn_in(values) / self.spread_)

    def _drawn_in(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.median_) / self.bulk_)


class OneColumnFeatures(ColumnFeatures):
    """The features of the single column `name`."""

    view_kind: Literal["number", "category", "embedding"] = "number"

    def __init__(self, name: Hashable) -> None:
        self.name = name

    def views(self, start: int, stop: int) -> list[View]:
        return [View(str(self.name), self.view_kind, start, stop, own_unit=not self.one_unit)]


class NumberFeatures(OneColumnFeatures):
    """A number, scaled. An empty cell takes the median, and is marked in a feature of its own."""

    def fit(self, frame: pd.DataFrame) -> Self:
        values = finite_numbers(frame[self.name])
        self.scaler_ = TailScaler().fit(values)
        self.width_ = 2 if np.isnan(values).any() else 1
        return self

    def transform(self, frame: pd.DataFrame) -> Encoded:
        values = finite_numbers(frame[self.name])
        empty = np.isnan(values)
        return np.column_stack([self.scaler_.transform(values), empty][: self.width_]), empty


class CategoryFeatures(OneColumnFeatures):
    """One feature a level, with empty as a level, whatever the case or the spaces around.

    Beyond 64 levels, each gets 64 signs from a hash of its name: such codes are about as far from each other as
    one-hot rows, at a fixed width. A level that fitting never saw is equally far from all.
    """

    view_kind = "category"

    def fit(self, frame: pd.DataFrame) -> Self:
        self.levels_ = pd.Index(sorted(set(self._level_of_each_row(frame))), dtype=object)
        if len(self.levels_) <= _ONE_HOT_LEVELS:
            codes = np.eye(len(self.levels_))
        else:
            digests = b"".join(hashlib.sha256(level.encode(errors="replace")).digest()[:8] for level in self.levels_)
            codes = (np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, 64) - 0.5) / 4
        self.codes_ = np.vstack([codes, np.zeros(codes.shape[1])], dtype=np.float32)
        self.width_ = codes.shape[1]
        return self

    def transform(self, frame: pd.DataFrame) -> Encoded:
        levels = self._level_of_each_row(frame)
        return self.codes_[self.levels_.get_indexer(levels)], levels == ""

    def _level_of_each_row(self, frame: pd.DataFrame) -> np.ndarray:
        codes, distinct = pd.factorize(frame[self.name], use_na_sentinel=False)
        levels = [re.sub(r"^(-?\d+)\.0+$", r"\1", level.casefold()) for level in as_strings(pd.Series(distinct))]
        return np.array(levels, dtype=object)[codes]


class DateFeatures(OneColumnFeatures):
    """A point in time, and its place in the day, the week and the year where the dates span two or more of them."""

    def fit(self, frame: pd.DataFrame) -> Self:
        days = self._days(frame)
        known = days[~np.isnan(days)]
        self.scaler_ = TailScaler().fit(days)
        self.periods_ = [
            period for period in _DAY_WEEK_YEAR if known.size and np.ptp(known) >= 2 * period and np.ptp(known % period)
        ]
        self.width_ = 1 + 2 * len(self.periods_)
        return self

    def transform(self, frame: pd.DataFrame) -> Encoded:
        days = self._days(frame)
        turns = [wave(2 * np.pi * days / period) for period in self.periods_ for wave in (np.sin, np.cos)]
        features = np.nan_to_num(np.column_stack([self.scaler_.transform(days), *turns]))
        return features / np.sqrt(1 + len(self.periods_)), np.isnan(days)

    def _days(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the days since 1970."""
        return as_numbers(frame[self.name] - pd.Timestamp(0, unit="s")) / 86_400


class SameUnitFeatures(ColumnFeatures):
    """Number columns of one unit, taken as ready features. The `constants` among them only hold a place, as 0."""

    one_unit = True

    def __init__(self, names: list[Hashable], constants: Collection[Hashable] = ()) -> None:
        self.names = names
        self.constants = constants

    def fit(self, frame: pd.DataFrame) -> Self:
        self.width_ = len(self.names)
        self.ready_ = ReadyFeatures(self.names).fit(self._matrix(frame))
        return self

    def transform(self, frame: pd.DataFrame) -> Encoded:
        return self.ready_.transform(self._matrix(frame))

    def views(self, start: int, stop: int) -> list[View]:
        return same_unit_views(list(map(str, self.names)), f"{self.names[0]} to {self.names[-1]}", start)

    def _matrix(self, frame: pd.DataFrame) -> np.ndarray:
        matrix = np.empty((len(frame), self.width_), order="F")
        for column, name in zip(matrix.T, self.names, strict=True):
            column[:] = np.nan if name in self.constants else finite_numbers(frame[name])
        return matrix


class VectorFeatures(OneColumnFeatures):
    """A column whose cells are lists of numbers, taken as ready features."""

    one_unit = True
    view_kind = "embedding"

    def fit(self, frame: pd.DataFrame) -> Self:
        matrix = as_vectors(frame[self.name])
        if matrix is None:
            raise FewlabelError(f"Column {self.name!r} holds no lists of numbers.")
        self.width_ = matrix.shape[1]
        self.ready_ = ReadyFeatures([self.name] * self.width_).fit(matrix)
        return self

    def transform(self, frame: pd.DataFrame) -> Encoded:
        matrix = as_vectors(frame[self.name])
        return self.ready_.transform(np.full((len(frame), self.width_), np.nan) if matrix is None else matrix)
