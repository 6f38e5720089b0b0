"""The loop: learn, audit, certify."""

import logging
import secrets
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop import picking
from fewlabel.loop.answers import Action, Answer, Receipt
from fewlabel.loop.belief import Belief, Doubt
from fewlabel.loop.checks import check_count, check_limits, check_rows
from fewlabel.loop.classes import as_labels, as_text, without_marker
from fewlabel.loop.deciding import decide
from fewlabel.loop.events import DATA, AuditClosed, ClassRemoved, Configured, Log, MemoryLog
from fewlabel.loop.journal import IfCostly, Journal
from fewlabel.loop.model import FixedModel, Inputs, LearningModel, Model
from fewlabel.loop.predictor import Predictor, fingerprints
from fewlabel.loop.questions import next_batch
from fewlabel.loop.result import Result, assemble
from fewlabel.loop.state import State
from fewlabel.loop.status import holders
from fewlabel.methods.outliers import least_credible

if TYPE_CHECKING:
    from fewlabel.files.saving import Origins
    from fewlabel.saved.model import Reading, SavedModel

#: How long the rows of `ask` are kept from other people, unless they are answered or released.
HOLD_SECONDS = 3600.0
_PYTHON = "python:"
_logger = logging.getLogger("fewlabel")


class Labeler(Journal):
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
        Journal.__init__(self, log)
        self._model, self._index = model, index
        #: Whether 3 and "3" are one class, as they must be in a job that is also answered on the page or in files.
        self.classes_by_text = False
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

    @property
    def model(self) -> Model:
        """What labels the rows now."""
        with self.reading() as state:
            return self._model.mender() if state.limits.learn else self._model

    def configure(self, *, if_costly: IfCostly = "warn", **changes: Any) -> None:
        """Change `budget`, `max_error`, `goal`, `find`, `min_recall` or `second_look`, and keep the answers.

        With ``learn=True``, a job on labels made elsewhere goes on to learn from its rows, and to mend those labels.
        """
        if changes.get("learn"):
            self._model.mender().check()  # It refuses rows that nothing can be learned from.
        super().configure(if_costly=if_costly, **changes)

    @property
    def encoder(self) -> Encoder | None:
        """What turns rows into features; None where labels made elsewhere are audited."""
        return self.model.encoder

    @property
    def features(self) -> Any:
        """The (rows, features) matrix that the method sees; None where labels made elsewhere are audited."""
        return self.model.features

    @property
    def done(self) -> bool:
        """Whether the budget is spent, or more answers would add few certified rows."""
        return self._decided((), _channel(None)).done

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
        rows = self.questions_for(_channel(by), check_count(n, "n", 1), by, HOLD_SECONDS, exclude, fresh=fresh)
        if not rows:
            with self.reading() as state:
                if not state.done and (others := holders(state, ignoring=_channel(by))):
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
            picks = self.picks(missing, excluded, by)
            rows += (more := self.hand_out(missing, channel, by, seconds, picks, exclude=excluded))
            with self.reading() as state:
                if set(picks) <= set(more) and not state.needs_plan:  # Otherwise someone else has come in between.
                    break
        return rows

    def picks(self, count: int, exclude: Collection[int] = (), by: str | None = None) -> list[int]:
        """Return the model's picks among the next `count` questions, for `hand_out`. Nothing goes out yet."""
        state, now = self._decided(exclude), time.time()

        def pick(count: int, free: np.ndarray, out: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            free = self.twins.askable(state, free, out)
            if not (count := min(count, int(free.sum()))):
                return np.empty(0, dtype=np.int64)
            return picking.pick(state, self.model.belief(state), count, free, out, rng)

        return next_batch(state, count, state.rows_out(now, exclude), now, pick, by).picked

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

            def seen(row: int) -> int:
                awaited = state.history.awaited_since
                asked = (by and awaited(row, _channel(by))) or awaited(row, _PYTHON)
                return asked or max(self._looked or 0, self._told.get(row, 0))

            channel = _channel(by) + self._caller
            answers = [Answer(row, label, seen(row), channel, by) for row, label in zip(rows, labels, strict=True)]
            receipt = self.submit(answers, if_costly)
            self._told |= dict.fromkeys(rows, state.seen)
        self._has_told |= {by, None}
        for collision in receipt.collisions:
            _logger.warning("Two answers to %s. Tell it again to correct it.", collision)
        for row in receipt.outdated:
            _logger.warning("Someone else has answered row %d since you looked, so its answer stays.", row)
        return receipt

    def remove_class(self, name: Any) -> None:
        """Delete a class that no answer has, and no label that is frozen or was made elsewhere."""
        given = self.model.prepare()[1] if isinstance(self.model, FixedModel) else []
        with self.writing() as state:
            self._check_known(name)
            if name in map(state.label_of, state.answers):
                raise FewlabelError(f"The class {name!r} has answers. Correct them, or merge it into another class.")
            if name in map(state.classes.current, given) or state.is_frozen(name):
                raise FewlabelError(f"Some of the machine's fixed labels are {name!r}. Merge it into another class.")
            self._append([ClassRemoved(name)])

    def run(self, oracle: Callable[[np.ndarray], Any], batch_size: int = 10) -> Result:
        """Finish the job with a function that takes row positions and returns one answer for each."""
        while len(rows := self.ask(batch_size)):
            self.tell(rows, oracle(rows.copy()))
        return self.result()

    def advance(self, exclude: Any = ()) -> None:
        """Make any decision that is due: a new forecast, the start of an audit, the end. `ask` and `done` do so too.

        An audit that starts now leaves out the rows that others are answering, and those in `exclude`.
        """
        self._decided(exclude, _channel(None))

    def certify_now(self, exclude: Any = ()) -> None:
        """Stop learning and start an audit, unless one is running. `exclude` is as in `advance`."""
        while not (state := self._snapshot()).running_audit:
            if self._decide(state, exclude, _channel(None), audit_now=True):
                return

    def result(self, withhold: Any = (), *, blind: bool = True) -> Result:
        """Return every row's label, at any time.

        Parameters
        ----------
        withhold : sequence of int, optional
            Further rows that get no guess while an audit runs. Those that it may yet ask about never get one.
        blind : bool
            False gives every row its guess. That is only for a simulation, in which no person answers the audit.

        Returns
        -------
        Result
        """
        with self.reading() as state:
            ending = not state.left and state.spent and state.needs_plan
        if ending:  # The last decision draws up the estimates.
            with suppress(FewlabelError):  # A copy of a job may be read-only.
                self.advance()
        state, hidden = self._before_showing(withhold) if blind else (self._snapshot(), np.empty(0, np.int64))
        with self.reading():
            self._looked = max(self._looked or 0, state.seen)
        return assemble(state, self.model.belief(state), hidden, self._index, self.twins.originals(state))

    def predict(self, X: Any) -> np.ndarray:
        """Guess the classes of new rows. The certificate does not cover them.

        While an audit runs, a copy of a row that it may yet ask about gets None.
        """
        return self.predictor()(X)[0]

    def predict_with_confidence(self, X: Any, embeddings: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return what `predict` does, and the estimated chance that each guess is right.

        A job that has your own embeddings needs those of the new rows too.
        """
        return self.predictor()(X, embeddings)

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

    def predictor(self) -> Predictor:
        """Return the model as it is now, as a function from new rows to their labels and confidence."""
        return self._predictor_and_belief()[0]

    def _predictor_and_belief(self) -> tuple[Predictor, Belief]:
        if self.encoder is None:
            raise FewlabelError("A job that audits labels made elsewhere has no model to predict with.")
        state, hidden = self._before_showing(())
        if not (belief := self.model.belief(state)).informed:
            raise FewlabelError("There are no answers yet to predict from.")
        parts = belief.fit, belief.calibration, belief.names, belief.ceiling, belief.skip_pattern
        return Predictor(self.encoder, *parts, fingerprints(self.features[hidden])), belief

    def suggest(self, rows: Any, n: int = 9) -> list[list[Any]]:
        """Return each row's `n` likeliest classes, best first; none while an audit runs.

        An open question whose suggestions were asked for stays out of every audit.
        """
        state, _ = self._before_showing(())
        positions = check_rows(rows, state.n_rows)
        suggestions = self.likeliest(state, positions, n)
        self.note_hints([row for row, names in zip(positions.tolist(), suggestions, strict=True) if names])
        return suggestions

    def likeliest(self, state: State, rows: np.ndarray, n: int) -> list[list[Any]]:
        """Return what `suggest` does for a state. Whoever shows them must say so to `hand_out`."""
        if state.running_audit or self.features is None or not (belief := self.model.belief(state)).informed:
            return [[] for _ in rows]
        ranked = np.argsort(-belief.fit.probabilities(rows), axis=1, kind="stable")[:, :n]
        blind = state.looks.due  # The model has learned their first answers.
        return [
            [belief.names[code] for code in codes if row not in blind] for row, codes in zip(rows, ranked, strict=True)
        ]

    def doubtful(self, n: int = 10) -> list[Doubt]:
        """Return the answers that the model most doubts; none while an audit runs. They are never overruled."""
        with self.looking() as state:
            state = state.copy()
        doubts = [] if state.running_audit else self.model.belief(state).doubts(n + len(state.looks.due))
        return [doubt for doubt in doubts if doubt.row not in state.looks.due][:n]  # A second look is to be blind.

    def strange(self, n: int = 10) -> np.ndarray:
        """Return the unanswered rows that least resemble any answered row, and so may belong to no known class."""
        state = self._snapshot()
        if self.encoder is None or not state.answers:
            return np.empty(0, dtype=np.int64)
        candidates = np.flatnonzero(state.untouched() & ~self.encoder.blank_)
        return least_credible(self.features, np.array(list(state.answers)), candidates, n, state.seed)

    def _snapshot(self) -> State:
        with self.reading() as state:
            return state.copy()

    def _before_showing(self, withhold: Any) -> tuple[State, np.ndarray]:
        """Return the state, and the rows whose guesses must stay hidden in it."""
        state = self._snapshot()
        withhold = check_rows(withhold, state.n_rows).tolist()
        if audit := state.running_audit:
            asked = (row for row, one in state.history.questions.items() if one.reason == "audit")
            rows = {*withhold, *asked, *audit.unread_rows().tolist()}
            return state, np.array(sorted(row for row in rows if not state.touched(row)), dtype=np.int64)
        if state.open_audits:
            # It has stopped. More budget or an undo must not start it again once its guesses have been seen.
            with suppress(FewlabelError), self.writing() as current:  # No audit can go on in a read-only copy.
                if current.open_audits and not current.running_audit:
                    self._append([AuditClosed()])
        return state, np.empty(0, dtype=np.int64)

    def _decided(self, exclude: Any, asker: str | None = None) -> State:
        """Return a state in which no decision is due. The questions that `asker` has open may be replaced."""
        while (state := self._snapshot()).needs_plan:
            self._decide(state, exclude, asker)
        return state

    def _decide(self, state: State, exclude: Any, asker: str | None, *, audit_now: bool = False) -> bool:
        """Log a decision and say so, unless someone else has decided first. Others can write during the fit."""
        excluded = check_rows(exclude, state.n_rows).tolist()
        out, model = state.rows_out(time.time(), excluded, ignoring=asker), self.model
        decision = decide(state, model.belief(state), out, audit_now=audit_now, could_learn=model.could_learn)
        with self.writing() as current:
            if current.decisions != state.decisions or current.running_audit:
                return False
            left_out = [*current.rows_out(time.time(), ignoring=asker).tolist(), *current.hinted]
            self._append(events := decision.events(current, np.array(left_out, dtype=np.int64)))
            return bool(events)


def _channel(by: str | None) -> str:
    return f"{_PYTHON}{by or ''}#"


def _index_of(X: Any) -> Any:
    return X.index if hasattr(X, "iloc") else None
