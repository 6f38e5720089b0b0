"""Ho and Wechsler's random, active and hybrid selection of a training set, for use on their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from fewlabel.errors import FewlabelError
from fewlabel.methods.tcm.batches import varied_batch
from fewlabel.methods.tcm.distances import METRICS
from fewlabel.methods.tcm.machine import ConfidenceMachine, PValues, is_close
from fewlabel.methods.tcm.settings import SETTINGS
from fewlabel.methods.tcm.stopping import has_leveled, has_risen, next_check, out_of_bag_error
from fewlabel.models.checks import check_number

_RISES = {"bootstrap": SETTINGS.bootstrap_rise, "calibration": SETTINGS.calibration_rise}
_MIN_SCAN_ROWS = 256

Oracle = Callable[[np.ndarray], Sequence[Any]]


@dataclass(frozen=True)
class Selected:
    """A training set, and how it came about."""

    rows: np.ndarray  #: Positions in X, in the order chosen.
    labels: np.ndarray  #: Their classes.
    n_initial: int  #: How many of them began the run.
    switched_at: int | None  #: The size at which hybrid selection went from active to random, if it did.
    errors: dict[int, float]  #: By size, the error that the stop watched: calibration, or else out-of-bag.
    stopped_by: Literal["max_size", "error", "candidates"]  #: The size limit, a level error, or no row left to take.


@dataclass(frozen=True, kw_only=True)
class RandomSelection:
    """Grow a training set by random rows until its error no longer falls.

    Parameters
    ----------
    n_neighbors : int, default=5
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
    n_initial : int, optional
        Random rows to begin with; with known labels, equally many of each class. By default a tenth of the rows, but at
        most 12 a class, or 24 while the classes are unknown.
    batch_size : int, default=1
        Rows added in each round.
    balanced : bool, default=False
        Add `batch_size` rows of every class in each round. This needs known labels.
    max_size : int, optional
        The most rows to select, the first ones included.
    patience : float or None, default=0.5
        Stop once the training set has grown by this share, and by 20 rows, since the error last fell. None never does.
    tolerance : float, default=0.005
        The least fall in error that counts.
    random_state : int, Generator or None, default=0
    """

    n_neighbors: int = SETTINGS.n_neighbors
    metric: str = SETTINGS.metric
    n_initial: int | None = None
    batch_size: int = 1
    balanced: bool = False
    max_size: int | None = None
    patience: float | None = 0.5
    tolerance: float = 0.005
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)
        for name, value in {"n_initial": self.n_initial, "max_size": self.max_size}.items():
            if value is not None:
                check_number(name, value, 1, whole=True)
        if self.metric not in METRICS or self.metric == "precomputed":
            raise FewlabelError(f"metric must be euclidean, cosine or manhattan, not {self.metric!r}.")
        if not (self.tolerance >= 0 and (self.patience or 0) >= 0):
            raise FewlabelError("patience and tolerance cannot be below 0.")

    def select(self, X: Any, y: Any, start: Any = None) -> Selected:
        """Choose a training set.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,), or callable
            Every row's class, and the rows not chosen then serve as the calibration set. Or a function from an array of
            rows to their classes, which is asked only about chosen rows; out-of-bag error then takes that set's place.
        start : array of int, optional
            The rows to begin with, in place of random ones.

        Returns
        -------
        Selected
        """
        run = _Run(self, check_array(X, accept_sparse="csr"))
        run.begin(y, start)
        stopped_by = self._grow(run)
        return Selected(
            run.rows, pd.Series(run.labels).to_numpy(), run.n_initial, run.switched_at, run.errors, stopped_by
        )

    def _grow(self, run: _Run) -> Literal["max_size", "error", "candidates"]:
        while run.rows_left:
            if run.has_leveled():
                return "error"
            if not run.add(self._pick(run)):
                return "candidates"
        return "max_size"

    def _pick(self, run: _Run) -> np.ndarray:
        return run.random_rows()


@dataclass(frozen=True, kw_only=True)
class ActiveSelection(RandomSelection):
    """Grow a training set by random candidates whose two best p-values are close, until none is left.

    It also takes the parameters of `RandomSelection`, and stops as that does.

    Parameters
    ----------
    threshold : float, default=0.1
        Accept a candidate whose closeness is under this.
    retry : bool, default=True
        Try rejected candidates again later. The paper drops them for good.
    varied : bool, default=True
        Spread each batch of several rows over the close candidates.
    """

    threshold: float = SETTINGS.closeness_threshold
    retry: bool = True
    varied: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.threshold <= 1:
            raise FewlabelError(f"threshold must be above 0 and at most 1, not {self.threshold}.")

    def _pick(self, run: _Run) -> np.ndarray:
        return self._close_rows(run)

    def _close_rows(self, run: _Run) -> np.ndarray:
        queues = run.queues()
        batches = [self._accept(run, queue) for queue in queues]
        if not any(map(len, batches)):
            return np.empty(0, np.intp)
        if self.balanced:
            # A class that is short of close rows keeps its share, with the closest that it has.
            for i, (queue, batch) in enumerate(zip(queues, batches, strict=True)):
                if len(batch) < self.batch_size:
                    batches[i] = queue[run.closeness(queue).argsort(kind="stable")[: self.batch_size]]
        return np.concatenate(batches)

    def _accept(self, run: _Run, queue: np.ndarray) -> np.ndarray:
        """Return up to a batch of close rows from the front of the queue, scanning no more of it than needed."""
        vary = self.varied and self.batch_size > 1
        wanted = self.batch_size * (SETTINGS.choices_per_pick if vary else 1)
        close = np.empty(0, dtype=bool)
        while close.sum() < wanted and len(close) < len(queue):
            part = queue[len(close) : 2 * len(close) + _MIN_SCAN_ROWS]
            close = np.concatenate([close, is_close(run.closeness(part), self.threshold)])
        places = np.flatnonzero(close)[:wanted]
        if not self.retry:
            tried = places[-1] if len(places) == wanted else len(close)
            run.candidate[queue[:tried][~close[:tried]]] = False
        if vary and len(places) > self.batch_size:
            return varied_batch(run.X, queue[places], self.batch_size, run.rows, SETTINGS.choices_per_pick, self.metric)
        return queue[places]


@dataclass(frozen=True, kw_only=True)
class HybridSelection(ActiveSelection):
    """Select actively until the training set grows biased or no close candidate is left, and then at random.

    It also takes the parameters of `ActiveSelection`. Only the random stage stops on a level error.

    Parameters
    ----------
    switch : {"bootstrap", "calibration"} or int, default="bootstrap"
        Switch when the share of training rows with positive boundary bias rises, which needs no other labels; or when
        the error on the calibration set does; or at this training size.
    rise : float, optional
        How far above its minimum. By default 0.10 for "bootstrap" and 0.02 for "calibration".
    """

    switch: str | int = "bootstrap"
    rise: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.switch not in _RISES and not (isinstance(self.switch, Integral) and self.switch >= 0):
            raise FewlabelError(f"switch must be bootstrap, calibration or a training size, not {self.switch!r}.")
        if self.rise is not None and not self.rise > 0:
            raise FewlabelError(f"rise must be above 0, not {self.rise}.")

    def select(self, X: Any, y: Any, start: Any = None) -> Selected:
        """Choose a training set. See `RandomSelection.select`."""
        if self.switch == "calibration" and callable(y):
            raise FewlabelError('switch="calibration" needs every label, not a function; use "bootstrap".')
        return super().select(X, y, start)

    def _grow(self, run: _Run) -> Literal["max_size", "error", "candidates"]:
        watched: dict[int, float] = {}
        while run.rows_left:
            if isinstance(self.switch, str):
                run.watch(watched, run.out_of_bag_error if self.switch == "bootstrap" else run.calibration_error)
                due = has_risen(list(watched.values()), self.rise or _RISES[self.switch])
            else:
                due = len(run.rows) >= self.switch
            if due or not run.add(self._close_rows(run)):
                run.switched_at = len(run.rows)
                break
        return super()._grow(run)

    def _pick(self, run: _Run) -> np.ndarray:
        return run.random_rows()


class _Run:
    """One selection in progress."""

    def __init__(self, selection: RandomSelection, X: Any) -> None:
        self.X, self._selection = X, selection
        self.rows, self.candidate = np.empty(0, np.intp), np.ones(X.shape[0], dtype=bool)
        self.labels: list[Any] = []
        self.errors: dict[int, float] = {}
        self.switched_at: int | None = None
        self._classes: dict[Any, int] = {}
        self._truth: np.ndarray | None = None
        self._machine = ConfidenceMachine(selection.n_neighbors, selection.metric)

    def begin(self, y: Any, start: Any) -> None:
        """Take in the labels or the function that gives them, and train on the first rows."""
        # Measuring has its own stream, so that it never changes which rows are drawn.
        self._rng, self._measuring = np.random.default_rng(self._selection.random_state).spawn(2)
        if callable(y):
            if self._selection.balanced:
                raise FewlabelError("balanced=True needs every label beforehand, not a function.")
            self._oracle: Oracle = y
        else:
            labels = np.asarray(y, dtype=object)  # Or else numbers among words would become text.
            self._truth, self._oracle = self._encode(labels, len(self.candidate)), labels.__getitem__
            self._calibration_order = self._measuring.permutation(len(self.candidate))
        self.add(self._first_rows() if start is None else self._checked(start))
        self.n_initial = len(self.rows)

    @property
    def rows_left(self) -> int:
        """How many more rows the size limit allows."""
        return (self._selection.max_size or len(self.candidate) + 1) - len(self.rows)

    def add(self, rows: np.ndarray) -> bool:
        """Ask about the rows and train on them. Return whether there were any."""
        rows = rows[: self.rows_left]
        if not len(rows):
            return False
        answers = self._oracle(rows.copy())
        codes = self._encode(answers, len(rows))
        self._machine.add(self.X[rows], codes, len(self._classes))
        self.labels.extend(answers)
        self.rows, self.candidate[rows] = np.concatenate([self.rows, rows]), False
        return True

    def queues(self) -> list[np.ndarray]:
        """Return the candidates in random order: all together, or by class if selection is balanced."""
        order = self._rng.permutation(np.flatnonzero(self.candidate))
        return self._by_class(order) if self._selection.balanced else [order]

    def random_rows(self) -> np.ndarray:
        return np.concatenate([queue[: self._selection.batch_size] for queue in self.queues()])

    def closeness(self, rows: np.ndarray) -> np.ndarray:
        return self._machine.evaluate(self.X[rows], PValues.closeness)

    def watch(self, errors: dict[int, float], measure: Callable[[], float]) -> None:
        """Add the present size's error to `errors`, if a measurement is due."""
        if not errors or len(self.rows) >= next_check(max(errors)):
            errors[len(self.rows)] = measure()

    def has_leveled(self) -> bool:
        """Return whether the error has stopped falling."""
        if self._selection.patience is None or not self.candidate.any():
            return False
        if self._machine.seen.sum() < 2:
            # While all labels agree the error is 0, and says nothing of the classes still to be found.
            return False
        self.watch(self.errors, self.out_of_bag_error if self._truth is None else self.calibration_error)
        return has_leveled(self.errors, self._selection.patience, self._selection.tolerance)

    def out_of_bag_error(self) -> float:
        k, metric = self._selection.n_neighbors, self._selection.metric
        return out_of_bag_error(self.X[self.rows], self._machine.codes, k, metric, self._measuring)

    def calibration_error(self) -> float:
        assert self._truth is not None
        rows = self._calibration_order[~np.isin(self._calibration_order, self.rows)][: SETTINGS.max_calibration_rows]
        wrong = self._machine.evaluate(self.X[rows], PValues.best) != self._truth[rows]
        return float(wrong.sum() / max(len(rows), 1))

    def _by_class(self, rows: np.ndarray) -> list[np.ndarray]:
        assert self._truth is not None
        return [rows[self._truth[rows] == code] for code in range(len(self._classes))]

    def _first_rows(self) -> np.ndarray:
        order = self._rng.permutation(len(self.candidate))
        n_classes = len(self._classes) or 2
        usual = max(n_classes, min(len(order) // 10, SETTINGS.initial_per_class * n_classes))
        count = self._selection.n_initial or usual
        if self._truth is not None:
            # Deal the classes out in turn, so that any number of first rows is as balanced as it can be.
            order = order[pd.Series(order).groupby(self._truth[order]).cumcount().to_numpy().argsort(kind="stable")]
        return order[:count]

    def _checked(self, start: Any) -> np.ndarray:
        rows, n = np.asarray(start), len(self.candidate)
        whole = rows.ndim == 1 and rows.size and rows.dtype.kind in "iu"
        if not whole or rows.min() < 0 or rows.max() >= n or len(np.unique(rows)) < len(rows):
            raise FewlabelError(f"start must list one or more distinct rows, from 0 to {n - 1}.")
        return rows.astype(np.intp)

    def _encode(self, labels: Any, count: int) -> np.ndarray:
        labels = np.asarray(labels, dtype=object)
        if labels.shape != (count,):
            raise FewlabelError(f"Expected one label for each of {count} rows, not an array of shape {labels.shape}.")
        if pd.isna(labels).any():
            raise FewlabelError("A label is missing. To label rows on demand, pass a function that gives every answer.")
        return np.array([self._classes.setdefault(label, len(self._classes)) for label in labels], dtype=np.intp)
