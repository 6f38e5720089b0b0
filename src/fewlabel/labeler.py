"""The labeler: starting a job, asking and telling."""

import logging
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop.answers import Action, Answer, Receipt
from fewlabel.loop.checks import check_count, check_limits, check_rows
from fewlabel.loop.classes import as_labels, as_text, without_marker
from fewlabel.loop.events import DATA, Configured, Log, MemoryLog
from fewlabel.loop.journal import IfCostly
from fewlabel.loop.learner import PYTHON, Learner, python_channel
from fewlabel.loop.model import FixedModel, Inputs, LearningModel, Model
from fewlabel.loop.result import Result
from fewlabel.loop.status import holders

if TYPE_CHECKING:
    from fewlabel.files.saving import Origins
    from fewlabel.saved.model import Reading, SavedModel

#: How long the rows of `ask` are kept from other people, unless they are answered or released.
HOLD_SECONDS = 3600.0
_logger = logging.getLogger("fewlabel")


class Labeler(Learner):
    """Ask about the few rows that matter, label the rest, and certify how many labels can be wrong.

    Parameters
    ----------
    X : array, sparse matrix, pandas or polars frame, or list of str
        The rows. Arrays are taken as ready features.
    y : sequence, optional
        Answers known already. None and NaN mean unlabeled; among numbers, -1 is an ordinary class.
    classes : sequence, optional
        Classes known in advance. Others may still appear. For text, their names serve as the prior.
    method : {"graph", "tcm", "bands"} or a scikit-learn classifier
    goal : {"most", "all", "each", "measure"}
        Certify as many rows as possible; finish the whole file; certify within every class; or only estimate.
    find : class, optional
        In place of a goal: label nearly all rows of this class, and certify how many are missed.
    min_recall : float, optional
        The share of that class to find; 0.95 by default.
    max_error : float or None
        The share of certified labels that may be wrong. None learns only.
    confidence_level : float
        The chance, over the whole job, that no certificate is ever false.
    budget : int, optional
        The most rows to ask about, audit and skips included. Answers in `y` are free.
    second_look : bool, optional
        For people, who slip. `ask` then repeats some answered rows, to be answered without a look at the first answer.
    prior : dict of class to description, or one or several columns of guesses, optional
        A starting belief, which answers outweigh. A column may have gaps.
    prior_score : one or several columns of numbers, optional
        Higher for the safer guesses, in the order of the prior's columns.
    random_state : int or None
        The same seed and calls give the same job.
    encoder : Encoder, optional
        How rows become features, where the defaults do not fit.
    cache_dir : Path, optional
        A folder for slow work, such as embeddings and the neighbor graph.
    log : Log, optional
        Where the events are kept. One that holds a job resumes it; see `open_job`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> labeler = Labeler(X)
    >>> while not labeler.done:
    ...     rows = labeler.ask(10)
    ...     receipt = labeler.tell(rows, y[rows])
    >>> labeler.result().certificate.max_error
    0.05
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        classes: Iterable[Any] | None = None,
        method: Any = "graph",
        goal: str = "most",
        find: Any = None,
        min_recall: float | None = None,
        max_error: float | None = 0.05,
        confidence_level: float = 0.95,
        budget: int | None = None,
        second_look: bool | None = None,
        prior: Any = None,
        prior_score: Any = None,
        random_state: Any = 0,
        encoder: Encoder | None = None,
        cache_dir: Path | None = None,
        log: Log | None = None,
    ) -> None:
        declared = as_labels(() if classes is None else classes, "classes")
        inputs = Inputs(X, encoder or Encoder(cache_dir=cache_dir), prior, prior_score)
        self._attach(
            MemoryLog() if log is None else log,
            LearningModel(lambda: inputs, method, declared, cache_dir),
            _index_of(X),
        )
        limits = Configured(0, max_error, budget, goal, find, min_recall, second_look=second_look)
        self._start(y, declared, limits, confidence_level, random_state)

    @classmethod
    def from_predictions(
        cls,
        predictions: Any,
        score: Any = None,
        *,
        X: Any = None,
        y: Any = None,
        classes: Iterable[Any] | None = None,
        goal: str = "most",
        find: Any = None,
        min_recall: float | None = None,
        max_error: float | None = 0.05,
        confidence_level: float = 0.95,
        budget: int | None = None,
        second_look: bool | None = None,
        random_state: Any = 0,
        log: Log | None = None,
    ) -> Self:
        """Return a labeler that certifies labels made by anything else. It needs no features.

        Parameters
        ----------
        predictions : sequence
            One label per row; None or NaN where there is none.
        score : sequence of float, optional
            Higher for the safer labels, on any scale. With it, the safest part can be certified where the whole
            cannot.
        X : optional
            The rows. With them, ``configure(learn=True)`` goes on to learn, and to mend the labels. The other
            parameters are those of `Labeler`.
        """
        declared = as_labels(() if classes is None else classes, "classes")
        mender = LearningModel(lambda: Inputs(X, Encoder(), predictions, score), "graph", declared, None)
        model = FixedModel(lambda: (predictions, score), None if X is None else mender)
        self = cls.over(MemoryLog() if log is None else log, model, _index_of(predictions))
        limits = Configured(0, max_error, budget, goal, find, min_recall, second_look=second_look)
        self._start(y, declared, limits, confidence_level, random_state)
        return self

    @classmethod
    def over(cls, log: Log, model: Model, index: Any = None) -> Self:
        """Return the labeler of a log and a model as they are. Nothing is logged, read or computed yet."""
        self = cls.__new__(cls)
        self._attach(log, model, index)
        return self

    def _attach(self, log: Log, model: Model, index: Any) -> None:
        Learner.__init__(self, log, model, index)
        #: Whether 3 and "3" are one class, as they must be in a job that is also answered on the page or in files.
        self.classes_by_text = False
        #: Names a receipt's rows as the caller of `tell` does, whose frame may have them in another order.
        self.for_caller: Callable[[Receipt], Receipt] = lambda receipt: receipt
        self._caller = secrets.token_hex(4)  # Tells this object's answers from those of another one.
        self._told: dict[int, int] = {}  # By row, the length of the log when this object last answered it.
        self._has_told: set[str | None] = set()  # Those who have answered since they last asked.

    def _start(self, y: Any, declared: list[Any], limits: Configured, level: float, random_state: Any) -> None:
        find = check_limits(limits).find  # Ahead of the slow work.
        n_rows, classes = self.model.prepare()
        if find is not None and declared and find not in [*declared, *classes, *self.classes]:
            raise FewlabelError(f"The class to find, {find!r}, is not among the classes.")
        given = [] if y is None else without_marker(as_labels(y, "y", n_rows), declared)
        with self.reading() as state:
            new = [
                (row, label)
                for row, label in enumerate(given)
                if label is not None and row not in state.history.replies
            ]
            answers = [Answer(row, label, state.seen, DATA, given=True) for row, label in new]
        with self.writing() if answers else self.reading(), self.looking():
            looks = state.limits.second_look if limits.second_look is None else limits.second_look
            limits = replace(limits, n_rows=n_rows, learn=state.limits.learn, second_look=looks)
            self.begin(limits, level, random_state, [*declared, *classes])
            self.submit(answers, "warn")

    def ask(self, n: int = 1, exclude: Any = (), *, by: str | None = None) -> np.ndarray:
        """Return the rows to ask about next, and keep them from everyone else for an hour.

        Parameters
        ----------
        n : int
            The most rows to return.
        exclude : sequence of int, optional
            Rows to leave out, and to count as being answered. Those out on the page or in a file are left out anyway.
        by : str, optional
            Who is to answer. Each name gets rows of its own, and the same ones until it tells.

        Returns
        -------
        ndarray of int
            Zero-based positions. There are fewer than `n` at a stage's end, and none only when the job is done or
            others hold all that is left to ask.
        """
        fresh = by in self._has_told
        self._has_told.discard(by)
        rows = self.questions_for(python_channel(by), check_count(n, "n", 1), by, HOLD_SECONDS, exclude, fresh=fresh)
        if not rows:
            with self.reading() as state:
                if not state.done and (others := holders(state, ignoring=python_channel(by))):
                    _logger.warning("The next rows are out with %s. `release()` takes them back.", ", ".join(others))
        return np.array(rows, dtype=np.int64)

    def questions_for(
        self, channel: str, count: int, by: str | None, seconds: float, exclude: Any = (), *, fresh: bool = False
    ) -> list[int]:
        """Bring a channel's open questions up to `count`, fitting the model if that takes picks, and return them.

        The channel keeps those that it has, unless it wants `fresh` ones or the job has moved on to another stage.
        The rows in `exclude` stay out without being counted. See `hand_out` for the other parameters.
        """
        with self.reading() as state:
            excluded = set(check_rows(exclude, state.n_rows).tolist())
        self._decided(excluded, channel)
        with self.writing() as state:
            mine = {row: one for row, one in state.history.questions.items() if one.channel == channel}
            mine = {row: one for row, one in mine.items() if row not in excluded}
            if audit := state.running_audit:
                needed = {*audit.unread_rows().tolist(), *audit.due}
                useful = [row for row in mine if row in needed]
            else:
                useful = [row for row, one in mine.items() if one.reason != "audit" and not state.done]
            rows = self.hold([] if fresh else useful[:count], channel, by, seconds)
            self.release(sorted(mine.keys() - set(rows)), ask_again=False)
        while (missing := count - len(rows)) > 0:
            with self.reading() as state:
                out_before = len(state.rows_out(time.time()))
            picks = self.picks(missing, excluded, by)
            rows += (more := self.hand_out(missing, channel, by, seconds, picks, exclude=excluded))
            with self.reading() as state:
                # Whoever comes in between may take picks, or shift the turns of the random rows.
                undisturbed = set(picks) <= set(more) and len(state.rows_out(time.time())) <= out_before + len(more)
                if undisturbed and not state.needs_plan:
                    break
        return rows

    def tell(self, rows: Any, answers: Any, by: str | None = None, *, if_costly: IfCostly = "warn") -> Receipt:
        """Record answers: all of them or, on an error, none.

        Parameters
        ----------
        rows : sequence of int, or int
            Any rows, in any order, asked about or not.
        answers : sequence of classes, or one class for one row
            None skips a row that has no answer. A second answer to a row corrects the first, unless that came from
            someone else after `ask` or after your last look at the answers. Then the two collide, and the first stands.
        by : str, optional
            Who answered.
        if_costly : {"warn", "refuse", "confirmed"}
            Whether answers that would cost the certificate get a warning, an error or neither.

        Returns
        -------
        Receipt
            What became of each answer.
        """
        if not isinstance(rows, Iterable) and (isinstance(answers, str) or not isinstance(answers, Iterable)):
            answers = [answers]
        with self.reading() as state:
            positions = check_rows(rows, state.n_rows).tolist()
            labels = as_labels(answers, "answers", len(positions))
            if self.classes_by_text:
                names = state.classes.by_text()
                labels = [label if label is None else names.get(as_text(label), label) for label in labels]
        return self._submit_own(positions, labels, by, if_costly)

    def retract(self, rows: Any, by: str | None = None, *, if_costly: IfCostly = "warn") -> Receipt:
        """Take back answers or skips, so that the rows can be asked about again. An audit keeps its errors."""
        with self.reading() as state:
            positions = check_rows(rows, state.n_rows).tolist()
        return self._submit_own(positions, [Action.RETRACT] * len(positions), by, if_costly)

    def _submit_own(self, rows: list[int], labels: list[Any], by: str | None, if_costly: IfCostly) -> Receipt:
        with self.writing() as state:
            history, channel = state.history, python_channel(by)

            def answer(row: int, label: Any) -> Answer:
                own_question = history.awaited_since(row, channel) if by else None
                asked = own_question or history.awaited_since(row, PYTHON)
                seen = asked or max(self._looked or 0, self._told.get(row, 0))
                # Whoever has answered their own question corrects it, and does not take a colleague's second look.
                holder = history.questions[row].by if row in history.questions else None
                corrects = by and holder and not own_question and history.last_asked(row, channel)
                return Answer(row, label, seen, channel + self._caller, by, blind=not corrects)

            receipt = self.for_caller(self.submit(list(map(answer, rows, labels, strict=True)), if_costly))
            self._told |= dict.fromkeys(rows, state.seen)
        self._has_told |= {by, None}
        for collision in receipt.collisions:
            _logger.warning("Two answers to %s. Tell it again to correct it.", collision)
        for row in receipt.outdated:
            _logger.warning("Someone else has answered row %d since you looked, so its answer stays.", row)
        return receipt

    def run(self, oracle: Callable[[np.ndarray], Any], batch_size: int = 10) -> Result:
        """Finish the job with a function that takes row positions and returns one answer for each."""
        while len(rows := self.ask(batch_size)):
            self.tell(rows, oracle(rows.copy()))
        return self.result()

    def save_model(self, path: str | Path, *, reading: "Reading | None" = None, like: "Origins" = None) -> "SavedModel":
        """Write the model as it is now to one file, which `fewlabel.load_model` reads without the job or its data.

        Parameters
        ----------
        path : str or Path
            A new file, or an earlier model.
        reading, like : optional
            For `Job`: how files of new rows are read, and the files than which the model is to be no more readable.

        Returns
        -------
        SavedModel
            Its `describe()` says how far it can be trusted, and what it holds of the data.
        """
        from fewlabel.saved.saving import write_model

        result = self.result()
        return write_model(Path(path), *self._predictor_and_belief(), result, reading, like)


def _index_of(X: Any) -> Any:
    return X.index if hasattr(X, "iloc") else None
