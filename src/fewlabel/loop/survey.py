"""The random sample behind a job's estimates, as the log has it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewlabel.loop.classes import Classes
from fewlabel.loop.events import SurveyStarted

_GROWTH = 1.1


@dataclass(frozen=True, eq=False)
class Survey:
    """Frozen labels for every row, and rows drawn at random to measure them."""

    frozen: SurveyStarted
    numbers: list[int]  #: The class number behind each of its codes.
    answers_before: int  #: The job's answers when it started.

    @cached_property
    def sizes(self) -> np.ndarray:
        """The rows by stratum and frozen code, with those that have no label last."""
        strata, width = self.frozen.strata, len(self.numbers) + 1
        cells = strata[strata >= 0].astype(np.int64) * width + self.frozen.codes[strata >= 0] % width
        return np.bincount(cells, minlength=(int(strata.max()) + 1) * width).reshape(-1, width)

    @property
    def reaches_every_stratum(self) -> bool:
        """Whether it has drawn from each, which a spent budget can prevent."""
        drawn = np.bincount(self.frozen.strata[self.frozen.order], minlength=len(self.sizes))
        return bool(drawn[self.sizes.any(axis=1)].all())

    def without(self, rows: list[int]) -> Survey:
        """Return the survey of all other rows. What is left of a random sample is one of what is left."""
        strata, order = self.frozen.strata.copy(), self.frozen.order
        strata[[row for row in rows if row < len(strata)]] = -1
        return replace(self, frozen=replace(self.frozen, strata=strata, order=order[strata[order] >= 0]))

    def measures(self, rows: np.ndarray, codes: np.ndarray, classes: Classes) -> bool:
        """Say whether it froze these labels, given as codes of today's `classes`, for those of the rows that it has."""
        known = rows < len(self.frozen.codes)
        own = np.append(classes.codes(self.numbers), -1)[self.frozen.codes[rows[known]]]
        return np.array_equal(own, codes[known])

    def is_outdated_by(self, n_answers: int, number: int | None, row: int) -> bool:
        """Say whether an answer ends it: the model has learned so much since that its labels should take over."""
        new_class = number is not None and number not in self.numbers and row not in self.frozen.order
        return new_class or n_answers >= _GROWTH * (self.answers_before + len(self.frozen.order)) + 5

    def unread_rows(self, touched: Callable[[int], bool]) -> np.ndarray:
        """Return the rows that it has yet to ask about, in order."""
        return np.array([row for row in self.frozen.order.tolist() if not touched(row)], dtype=np.int64)

    def sampled_rows(self, touched: Callable[[int], bool]) -> np.ndarray:
        """Return the rows that count: in each stratum, those up to the first without an answer."""
        order = self.frozen.order
        read, strata = np.fromiter(map(touched, order.tolist()), bool, len(order)), self.frozen.strata[order]
        for stratum in np.unique(strata[~read]):
            read[strata == stratum] = np.logical_and.accumulate(read[strata == stratum])
        return order[read]
