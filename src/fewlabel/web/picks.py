"""The model's latest picks, kept ready for the page."""

import math
import threading
import time

from fewlabel.errors import FewlabelError
from fewlabel.features.parallel import active_client
from fewlabel.labeler import Labeler
from fewlabel.loop.model import LearningModel
from fewlabel.progress import Step
from fewlabel.web.model_process import ModelProcess

_READY, _READY_PER_QUESTION_OUT = 8, 4  # Enough for quick people while the model refits.
_MOST_READY = 100  # A longer list would itself slow the fit.
_FIT_AHEAD = 1.05  # During an audit, the model is fitted each time the answers have grown by this factor.
_PATIENCE = 4.0  # Seconds after which a fit is late, and random rows go out in place of its picks.


class Picks:
    """Has the model pick again whenever the job has changed, from a thread that only waits for it.

    The picks are no one's yet. The log decides, as each goes out, whether it is still free.
    """

    def __init__(self, labeler: Labeler, model: ModelProcess) -> None:
        self._labeler, self._model = labeler, model
        self.rows: list[int] = []
        self.suggestions: dict[int, list[str]] = {}
        self.leading_columns: list[str] = []  #: The columns to show first.
        self.trouble: str | None = None  #: Why the last fit failed, if it did.
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None  # While a fit is under way.
        self._wanted = self._fitted_for = (0, 0, 0)
        self._spent_at_fit = 0
        self._pace = 0  # The answers that came in during the last fit.
        self._late_at = math.inf  # When the fit under way will be late.

    def fit_first(self) -> None:
        """Make the first fit of a small job, and wait for it."""
        self._wanted = self._version(ran_out=False)
        self._fit()
        self._model.yield_to_the_page()

    def start_first_fit(self, *, has_begun: bool) -> None:
        """Start the first fit of a large job. One that `has_begun` is likely to find the slow work in its cache."""
        self._late_at = math.inf if has_begun else 0
        self._model.yield_to_the_page()
        self.follow()

    @property
    def is_late(self) -> bool:
        """Whether the fit under way takes so long that nothing should wait for it."""
        return time.monotonic() >= self._late_at

    @property
    def step(self) -> Step | None:
        """What a late fit is doing; None if there is none."""
        return (self._model.step or Step("Preparing the model", 0, None)) if self.is_late else None

    def for_next_question(self, by: str | None = None) -> list[int] | None:
        """Return the picks for `hand_out`. None asks for a random row, where they have run out and the fit is late."""
        rows, labeler = self.rows, self._labeler
        learns = isinstance(labeler.model, LearningModel)
        return None if self.is_late and learns and not labeler.next_batch(1, rows, by=by).reasons else rows

    def follow(self, *, ran_out: bool = False) -> None:
        """Start a fit if the job has changed. Once the picks have `ran_out`, any event counts as a change."""
        version = self._version(ran_out)
        with self._changed:
            self._wanted = max(self._wanted, version)
            if self._wanted > self._fitted_for and self._thread is None:
                self._thread = threading.Thread(target=self._keep_up, name="fewlabel-picks", daemon=True)
                self._thread.start()

    def wait(self, seconds: float) -> None:
        """Wait for the fit that is under way, or else for the whole time."""
        with self._changed:
            self._changed.wait(seconds)

    def wait_until_current(self, seconds: float) -> None:
        """Wait until the picks know of every change that `follow` has seen, unless the fit is late."""
        with self._changed:
            self._changed.wait_for(lambda: self._thread is None or self.is_late, seconds)

    def _version(self, ran_out: bool) -> tuple[int, int, int]:
        with self._labeler.reading() as state:
            return state.evidence_version, state.decisions, state.seen if ran_out else 0

    def _keep_up(self) -> None:
        while True:
            try:
                self._late_at = min(self._late_at, time.monotonic() + _PATIENCE)
                self._fit()
                self.trouble = None
            except FewlabelError as error:
                self.trouble = f"Your answers are safe, but no new rows could be chosen: {error}"
            with self._changed:
                self._late_at = math.inf
                self._changed.notify_all()
                if self._wanted <= self._fitted_for:
                    self._thread = None
                    return

    def _fit(self) -> None:
        with self._changed:
            self._fitted_for = self._wanted  # First, so that a failure is not tried again until the job changes.
        with self._labeler.reading() as state:
            auditing, spent, out = bool(state.running_audit), state.spent, len(state.history.questions)
        if auditing:  # Its questions come from the log.
            self.rows, self.suggestions = [], {}
            self._fit_ahead(spent)
            return
        self._spent_at_fit = spent
        # The rows have to last through the rest of this fit and all of the next.
        count = min(_READY + _READY_PER_QUESTION_OUT * out + 2 * self._pace, _MOST_READY)
        if active_client():  # A Dask client can embed only for this process. The cache passes the work on.
            self._labeler.model.prepare()
        self.rows, self.suggestions = self._model.call("picks", count)
        self.leading_columns = self._model.call("leading_columns")
        with self._labeler.reading() as state:
            self._pace = max(state.spent - spent, self._pace - 1, 0)

    def _fit_ahead(self, spent: int) -> None:
        """Do slow work that further answers bring on, such as a new graph, lest the person wait at the audit's end."""
        if isinstance(self._labeler.model, LearningModel) and 0 < _FIT_AHEAD * self._spent_at_fit <= spent:
            self._spent_at_fit = spent
            self._model.call("fit")
