"""A labeler for a frame whose rows are not in the order in which its job first met them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.job.matching import Match
from fewlabel.labeler import Labeler
from fewlabel.loop.answers import Collision, Receipt
from fewlabel.loop.belief import Doubt
from fewlabel.loop.checks import check_rows
from fewlabel.loop.people import Disagreement
from fewlabel.loop.result import Result
from fewlabel.loop.status import Status

#: What a `Labeler` has that names no rows. `events` is the log, and so has the job's numbers.
AS_THEY_ARE = frozenset(
    {"done", "configure", "expect_people", "events", "audit_counts"}
    | {"classes", "add_class", "rename_class", "describe_class", "remove_class"}
    | {"encoder", "predict", "predict_with_confidence", "predictor", "save_model"}
)


class InFrameOrder:
    """Has the calls of a `Labeler`, with each row named by its position in the frame. The log keeps the job's numbers.

    Parameters
    ----------
    labeler : Labeler
        On the job's rows.
    match : Match
    index : pandas.Index or None
        The frame's, for results.
    """

    def __init__(self, labeler: Labeler, match: Match, index: Any) -> None:
        self._labeler, self._match, self._index = labeler, match, index
        labeler.for_caller = self._receipt

    def __getattr__(self, name: str) -> Any:
        """Pass on the calls that name no rows. Any other would take the frame's positions for the job's numbers."""
        if name not in AS_THEY_ARE:
            raise AttributeError(f"The labeler of a frame whose rows were sorted or removed has no {name!r}.")
        return getattr(self._labeler, name)

    @property
    def features(self) -> Any:
        return None if self._labeler.features is None else self._labeler.features[self._match.rows]

    @property
    def answers(self) -> dict[int, Any]:
        return self._by_place(self._labeler.answers)

    @property
    def collisions(self) -> list[Collision]:
        return self._each_at_its_place(self._labeler.collisions)

    @property
    def disagreements(self) -> list[Disagreement]:
        return self._each_at_its_place(self._labeler.disagreements)

    def ask(self, n: int = 1, exclude: Any = (), **options: Any) -> np.ndarray:
        return self._in_frame(self._labeler.ask(n, self._rows(exclude), **options))

    def tell(self, rows: Any, answers: Any, *arguments: Any, **options: Any) -> Receipt:
        in_job = self._rows(rows) if isinstance(rows, Iterable) else self._rows(rows)[0]
        return self._labeler.tell(in_job, answers, *arguments, **options)

    def retract(self, rows: Any, *arguments: Any, **options: Any) -> Receipt:
        return self._labeler.retract(self._rows(rows), *arguments, **options)

    def release(self, rows: Any = None, **options: Any) -> list[int]:
        return self._places(self._labeler.release(None if rows is None else self._rows(rows), **options))

    def run(self, oracle: Callable[[np.ndarray], Any], batch_size: int = 10) -> Result:
        result = self._labeler.run(lambda rows: oracle(self._in_frame(rows)), batch_size)
        return result.take(self._match.rows, self._index)

    def advance(self, exclude: Any = ()) -> None:
        self._labeler.advance(self._rows(exclude))

    def certify_now(self, exclude: Any = ()) -> None:
        self._labeler.certify_now(self._rows(exclude))

    def result(self, withhold: Any = (), **options: Any) -> Result:
        return self._labeler.result(self._rows(withhold), **options).take(self._match.rows, self._index)

    def suggest(self, rows: Any, n: int = 9) -> list[list[Any]]:
        return self._labeler.suggest(self._rows(rows), n)

    def doubtful(self, n: int = 10) -> list[Doubt]:
        return self._each_at_its_place(self._labeler.doubtful(n))

    def strange(self, n: int = 10) -> np.ndarray:
        return np.array(self._places(self._labeler.strange(n).tolist()), dtype=np.int64)

    def status(self) -> Status:
        status = self._labeler.status()
        return replace(
            status,
            waiting_for=next(iter(self._places([] if status.waiting_for is None else [status.waiting_for])), None),
            to_check=self._places(status.to_check),
            open_questions={who: self._places(rows) for who, rows in status.open_questions.items()},
            collisions=self._each_at_its_place(status.collisions),
        )

    def _rows(self, places: Any) -> np.ndarray:
        return self._match.rows[check_rows(places, len(self._match.rows))]

    def _in_frame(self, questions: np.ndarray) -> np.ndarray:
        if len(places := self._places(questions.tolist())) < len(questions):
            raise FewlabelError("Rows were added to the job elsewhere. Open it again with all of its rows.")
        return np.array(places, dtype=np.int64)

    def _by_place(self, by_row: dict[int, Any]) -> dict[int, Any]:
        """Leave out the rows that the frame lacks, as another process may have added some."""
        positions = self._match.positions
        return {int(positions[row]): one for row, one in by_row.items() if row < len(positions) and positions[row] >= 0}

    def _places(self, rows: list[int]) -> list[int]:
        return list(self._by_place(dict.fromkeys(rows)))

    def _each_at_its_place(self, items: list[Any]) -> list[Any]:
        return [replace(item, row=place) for item in items for place in self._places([item.row])]

    def _receipt(self, receipt: Receipt) -> Receipt:
        changes: dict[str, Any] = {name: self._by_place(getattr(receipt, name)) for name in ("new", "corrected")}
        listed = "skipped", "retracted", "looked_again", "outdated"
        changes |= {name: self._places(getattr(receipt, name)) for name in listed}
        return replace(receipt, **changes, collisions=self._each_at_its_place(receipt.collisions))
