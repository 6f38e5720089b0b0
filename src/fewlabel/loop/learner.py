"""A job's log together with its model: the decisions, and all that is shown of the model's guesses."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop import picking
from fewlabel.loop.belief import Belief, Doubt
from fewlabel.loop.checks import check_rows
from fewlabel.loop.deciding import decide
from fewlabel.loop.events import AuditClosed, ClassRemoved, Log
from fewlabel.loop.journal import IfCostly, Journal
from fewlabel.loop.model import FixedModel, Model
from fewlabel.loop.predictor import Predictor, fingerprints
from fewlabel.loop.questions import next_batch
from fewlabel.loop.result import Result, assemble
from fewlabel.loop.state import State
from fewlabel.methods.outliers import least_credible

PYTHON = "python:"  #: How the channel of every caller in Python starts.


class Learner(Journal):
    """The calls that fit the model, or wait for it.

    Parameters
    ----------
    log : Log
    model : Model
    index : optional
        That of a pandas input, for the result.
    """

    def __init__(self, log: Log, model: Model, index: Any = None) -> None:
        super().__init__(log)
        self._model, self._index = model, index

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
        return self._decided((), python_channel(None)).done

    def picks(self, count: int, exclude: Collection[int] = (), by: str | None = None) -> list[int]:
        """Return the model's picks among the next `count` questions, for `hand_out`. Nothing goes out yet."""
        state, now = self._decided(exclude), time.time()

        def pick(count: int, free: np.ndarray, out: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            free = self.twins.askable(state, free, out)
            if not (count := min(count, int(free.sum()))):
                return np.empty(0, dtype=np.int64)
            return picking.pick(state, self.model.belief(state), count, free, out, rng)

        return next_batch(state, count, state.rows_out(now, exclude), now, pick, by).picked

    def remove_class(self, name: Any) -> None:
        """Delete a class that no answer has, and no label that is frozen or was made elsewhere."""
        given = self.model.prepare()[1] if isinstance(self.model, FixedModel) else []
        with self.writing() as state:
            self._check_known(name)
            if name in map(state.label_of, state.answers):
                raise FewlabelError(f"The class {name!r} has answers. Correct them, or merge it into another class.")
            if name in map(state.kept_label, state.shelved):
                raise FewlabelError(
                    f"Removed rows have the answer {name!r}, and may come back. Merge the class instead."
                )
            if name in map(state.classes.current, given) or state.is_frozen(name):
                raise FewlabelError(f"Some of the machine's fixed labels are {name!r}. Merge it into another class.")
            self._append([ClassRemoved(name)])

    def advance(self, exclude: Any = ()) -> None:
        """Make any decision that is due: a new forecast, the start of an audit, the end. `ask` and `done` do so too.

        An audit that starts now leaves out the rows that others are answering, and those in `exclude`.
        """
        self._decided(exclude, python_channel(None))

    def certify_now(self, exclude: Any = ()) -> None:
        """Stop learning and start an audit, unless one is running. `exclude` is as in `advance`."""
        while not (state := self._snapshot()).running_audit:
            if self._decide(state, exclude, python_channel(None), audit_now=True):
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
            hidden = [*(row for row in rows if not state.touched(row)), *audit.due]
            return state, np.array(sorted(hidden), dtype=np.int64)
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


def python_channel(by: str | None) -> str:
    """Return the channel of the questions that someone is asked through Python."""
    return f"{PYTHON}{by or ''}#"
