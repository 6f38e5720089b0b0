"""The loop: learn, audit, certify."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.loop.asking import questions
from fewlabel.loop.belief import Belief, Doubt, Predictor
from fewlabel.loop.checks import check_count, check_rows
from fewlabel.loop.classes import as_labels, numbered, without_marker
from fewlabel.loop.deciding import Decision
from fewlabel.loop.events import Configured, Event, Log, MemoryLog
from fewlabel.loop.journal import Journal
from fewlabel.loop.prior import Prior
from fewlabel.loop.result import Result, assemble
from fewlabel.loop.state import State
from fewlabel.methods.base import Method, Pool
from fewlabel.methods.given_labels import GivenLabels
from fewlabel.methods.outliers import least_credible
from fewlabel.methods.registry import find_method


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
    max_error : float or None
        The share of certified labels that may be wrong. None learns only.
    confidence_level : float
        The chance, over the whole job, that no certificate is ever false.
    budget : int, optional
        The most rows to ask about, audit and skips included. Answers in `y` are free.
    prior : dict of class to description, or one guess per row, optional
        A starting belief, which answers outweigh.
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
    ...     labeler.tell(rows, y[rows])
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
        max_error: float | None = 0.05,
        confidence_level: float = 0.95,
        budget: int | None = None,
        prior: Any = None,
        random_state: Any = 0,
        encoder: Encoder | None = None,
        cache_dir: Path | None = None,
        log: Log | None = None,
    ) -> None:
        build = find_method(method)
        self.encoder: Encoder | None = encoder or Encoder(cache_dir=cache_dir)
        #: The (n_rows, n_features) matrix that the method sees; None where labels made elsewhere are audited.
        self.features: Any = self.encoder.fit_transform(X)
        n_rows, declared = self.features.shape[0], as_labels(() if classes is None else classes, "classes")
        self._prior: Prior | None = Prior(prior, declared, self.encoder, n_rows)
        self._build: Callable[[int], Method] = lambda seed: build(Pool(self.features, seed, cache_dir))
        setup = Configured(n_rows, max_error, budget)
        self._open(X, y, log, setup, confidence_level, random_state, [*declared, *self._prior.classes])

    @classmethod
    def from_predictions(
        cls,
        predictions: Any,
        score: Any = None,
        *,
        y: Any = None,
        classes: Iterable[Any] | None = None,
        max_error: float = 0.05,
        confidence_level: float = 0.95,
        budget: int | None = None,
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
            cannot. The other parameters are those of `Labeler`.
        """
        names, numbers = numbered(predictions, "predictions")
        method = GivenLabels.from_scores(names, numbers, score)
        self = cls.__new__(cls)
        self.encoder, self.features, self._prior, self._build = None, None, None, lambda seed: method
        declared = [*as_labels(() if classes is None else classes, "classes"), *names]
        setup = Configured(len(numbers), max_error, budget)
        self._open(predictions, y, log, setup, confidence_level, random_state, declared)
        return self

    def _open(
        self, X: Any, y: Any, log: Log | None, setup: Configured, level: float, random_state: Any, declared: list[Any]
    ) -> None:
        Journal.__init__(self, MemoryLog() if log is None else log)
        self._n_rows, self._index = setup.n_rows, X.index if hasattr(X, "iloc") else None
        self._fitting = threading.RLock()
        self._method: Method | None = None
        self._last: Belief | None = None
        given = [] if y is None else without_marker(as_labels(y, "y", setup.n_rows), declared)
        self._begin(setup, level, random_state, declared, given)

    @property
    def done(self) -> bool:
        """Whether the budget is spent, or further answers would certify hardly more rows than themselves."""
        return self._decided(()).done

    def ask(self, n: int = 1, exclude: Any = ()) -> np.ndarray:
        """Return the zero-based positions of up to `n` rows to ask about.

        There are fewer at a stage's end, and none only when the job is done or all that is left is in `exclude`:
        the rows that someone else is answering.
        """
        n, exclude = check_count(n, "n", 1), check_rows(exclude, self._n_rows)
        state = self._decided(exclude)
        return questions(state, lambda: self._belief(state), n, state.pending(exclude))

    def run(self, oracle: Callable[[np.ndarray], Any], batch_size: int = 10) -> Result:
        """Finish the job with a function that takes row positions and returns one answer for each."""
        while len(rows := self.ask(batch_size)):
            self.tell(rows, oracle(rows.copy()))
        return self.result()

    def advance(self, exclude: Any = ()) -> None:
        """Make any decision that is due: a new forecast, the start of an audit, the end. `ask` and `done` do so too.

        An audit that starts now leaves out the rows in `exclude`, whose guesses someone may have seen.
        """
        self._decided(exclude)

    def certify_now(self, exclude: Any = ()) -> None:
        """Stop learning and start an audit, unless one is running. `exclude` is as in `advance`."""
        while not (state := self._snapshot()).running_audit:
            if self._decide(state, Decision.audit_now, exclude):
                return

    def result(self, withhold: Any = ()) -> Result:
        """Return every row's label, at any time.

        While an audit runs, the rows in `withhold` get no guess: pass the open questions if whoever answers them
        will see the result.
        """
        state = self._snapshot()
        return assemble(state, self._belief(state), check_rows(withhold, state.n_rows), self._index)

    def predict(self, X: Any) -> np.ndarray:
        """Guess the classes of new rows. The certificate does not cover them."""
        return self.predictor()(X)[0]

    def predictor(self) -> Predictor:
        """Return the model as it is now, as a function from new rows to their labels and confidence."""
        if self.encoder is None:
            raise FewlabelError("A job that audits labels made elsewhere has no model to predict with.")
        belief = self._belief(self._snapshot())
        if not belief.informed:
            raise FewlabelError("There are no answers yet to predict from.")
        return Predictor(self.encoder, belief.fit, belief.calibration, belief.names, belief.ceiling)

    def suggest(self, rows: Any, n: int = 9) -> list[list[Any]]:
        """Return each row's `n` likeliest classes, best first; none while an audit runs."""
        state = self._snapshot()
        positions = check_rows(rows, state.n_rows)
        if state.running_audit or self.features is None or not (belief := self._belief(state)).informed:
            return [[] for _ in positions]
        ranked = np.argsort(-belief.fit.probabilities(positions), axis=1, kind="stable")[:, :n]
        return [[belief.names[code] for code in codes] for codes in ranked]

    def doubtful(self, n: int = 10) -> list[Doubt]:
        """Return the answers that the model most doubts; none while an audit runs. They are never overruled."""
        state = self._snapshot()
        return [] if state.running_audit else self._belief(state).doubts(n)

    def strange(self, n: int = 10) -> np.ndarray:
        """Return the unanswered rows that least resemble any answered row, and so may belong to no known class."""
        state = self._snapshot()
        if self.encoder is None or not state.answers:
            return np.empty(0, dtype=np.int64)
        candidates = np.flatnonzero(state.untouched() & ~self.encoder.blank_)
        return least_credible(self.features, np.array(list(state.answers)), candidates, n, state.seed)

    def _snapshot(self) -> State:
        with self._current() as state:
            return state.copy()

    def _decided(self, exclude: Any) -> State:
        """Return a state in which no decision is due."""
        while (state := self._snapshot()).needs_plan:
            self._decide(state, Decision.next_events, exclude)
        return state

    def _decide(self, state: State, choose: Callable[[Decision], list[Event]], exclude: Any) -> bool:
        """Log a decision, unless someone else has decided first."""
        pending = state.pending(check_rows(exclude, state.n_rows))
        events = choose(Decision(state, self._belief(state), pending, learns=self.features is not None))
        with self._lock:
            return self._log.append(events, seen=state.seen)

    def _belief(self, state: State) -> Belief:
        with self._fitting:
            if self._last is None or self._last.lesson != state.lesson:
                self._method = self._method or self._build(state.seed)
                if state.n_rows != self._n_rows:
                    raise FewlabelError("Rows were added to the job elsewhere. Open it again with all of its rows.")
                prior = self._prior.scores(state.classes) if self._prior else None
                self._last = Belief(state, self._method, prior, self.encoder.blank_ if self.encoder else False)
            return self._last
