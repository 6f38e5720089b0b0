"""Where a job stands, from its events alone."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

from fewlabel.audit.certificate import Certificate, percent
from fewlabel.loop.answers import Collision, open_collisions
from fewlabel.loop.events import Event
from fewlabel.loop.history import kind_of
from fewlabel.loop.state import State
from fewlabel.planning.forecast import could_pass
from fewlabel.planning.most import next_alpha

_PLACES = {"page": "the page", "python": "Python", "label studio": "Label Studio"}


@dataclass(frozen=True)
class Status:
    """A job's stage and counts.

    Attributes
    ----------
    stage : {"learning", "auditing", "done"}
    rows, answers, skipped, certified, guesses, unlabeled : int
        Counts of rows. Skipped rows are among the guesses; `unlabeled` rows have no guess.
    certificate : Certificate or None
    max_error : float or None
    budget : int or None
    answers_needed : int or None
        A forecast of the answers until the job is done; None where there is no basis for one.
    waiting_for : int or None
        The row that the audit needs next. Answers further along its order count once this one is in.
    reachable_error : float or None
        An error level at which most rows could be certified, where the job's own leaves many uncertified.
    can_certify : bool
        Whether `certify_now` could start an audit.
    message : str
        The same in plain words.
    open_questions : dict of str to list of int
        The rows that are out, by who has them: a file's name, a person on the page, Python or Label Studio.
    collisions : list of Collision
        The rows that two people answered differently, each without seeing the other.
    """

    stage: Literal["learning", "auditing", "done"]
    rows: int
    answers: int
    skipped: int
    certified: int
    guesses: int
    unlabeled: int
    certificate: Certificate | None
    max_error: float | None
    budget: int | None
    answers_needed: int | None
    waiting_for: int | None
    reachable_error: float | None
    can_certify: bool
    message: str
    open_questions: dict[str, list[int]]
    collisions: list[Collision]

    @property
    def done(self) -> bool:
        return self.stage == "done"

    def summary(self) -> dict[str, Any]:
        """Return the main figures as JSON values."""
        counts = {key: getattr(self, key) for key in ("rows", "answers", "certified", "guesses", "done")}
        return counts | {"certificate": self.certificate and asdict(self.certificate)}


def status_of(events: Iterable[Event]) -> Status:
    """Return the status of a job with these events."""
    return describe(State(events))


def describe(state: State) -> Status:
    """Return the status of a job in this state."""
    audit, certificate = state.running_audit, state.certificate()
    certified = certificate.n_rows if certificate else 0
    last_plan = state.plans[-1] if state.plans else None
    reachable = last_plan.reachable_error if last_plan else None
    if reachable and (reachable <= (state.max_error or 1) or certified >= 0.8 * (state.n_rows - len(state.answers))):
        reachable = None
    needed, unlabeled = _answers_needed(state), min(_unlabeled(state), state.n_rows - len(state.answers) - certified)
    return Status(
        stage="done" if state.done else "auditing" if audit else "learning",
        rows=state.n_rows,
        answers=len(state.answers),
        skipped=len(state.skipped),
        certified=certified,
        guesses=state.n_rows - len(state.answers) - certified - unlabeled,
        unlabeled=unlabeled,
        certificate=certificate,
        max_error=state.max_error,
        budget=state.budget,
        answers_needed=needed,
        waiting_for=int(audit.questions(1)[0]) if audit else None,
        reachable_error=reachable,
        can_certify=not audit and _can_certify(state, certified, unlabeled),
        message=_ending(state, certified, reachable) if state.done else _under_way(state, needed),
        open_questions=holders(state),
        collisions=open_collisions(state),
    )


def holders(state: State, ignoring: str | None = None) -> dict[str, list[int]]:
    """Return the open questions by who has them, in words, but for those on the channel `ignoring`."""
    rows: dict[str, list[int]] = {}
    for row, question in state.history.open_questions(time.time()).items():
        place = _PLACES.get(kind_of(question.channel))
        who = f"{question.by} ({place})" if question.by and place else question.by or place or "someone"
        if question.channel != ignoring:
            rows.setdefault(who, []).append(row)
    return rows


def _unlabeled(state: State) -> int:
    """Return the rows without a guess, as of the last decision."""
    plan = state.plans[-1] if state.plans else None
    if plan is None or (not plan.known and plan.unlabeled == state.n_rows):  # The first answer ends that.
        return 0 if state.answers else state.n_rows
    return plan.unlabeled


def _can_certify(state: State, certified: int, unlabeled: int) -> bool:
    """Say whether labels without any error could pass an audit that adds certified rows."""
    out = len(state.history.open_questions(time.time()))
    rows = state.n_rows - len(state.answers) - len(state.skipped) - unlabeled - out
    if state.max_error is None or rows <= certified:
        return False
    alpha = next_alpha(1 - state.confidence_level - sum(state.alphas), state.budget is not None)
    return could_pass(rows, state.max_error, alpha, state.left - out)


def _answers_needed(state: State) -> int | None:
    if state.done:
        return 0
    audit, plan = state.running_audit, state.plan
    if plan is None and not audit:
        return None if state.budget is None else state.left
    if plan and not plan.audit and state.budget is not None:
        return state.left
    planned = plan.learn + plan.audit - state.since_plan if plan else 0
    if audit:  # One that outlasts its forecast tends to run on to its full length.
        planned = max(planned, (audit.claim.length - len(audit.random_rows())) // 2, audit.fewest_answers())
    return max(1, min(state.left, planned))


def _under_way(state: State, needed: int | None) -> str:
    forecast = "" if needed is None else f" About {needed:,} more {'answer' if needed == 1 else 'answers'} to go."
    if state.running_audit:
        return "Auditing: the machine's labels are frozen, and random rows are checked against them." + forecast
    if state.max_error is None:
        return "Learning, with no audit: stop when the guesses are good enough." + forecast
    return "Learning from the rows that teach most. Nothing more is certified until an audit." + forecast


def _ending(state: State, certified: int, reachable: float | None) -> str:
    unanswered = state.n_rows - len(state.answers) - len(state.skipped)
    if not unanswered:
        return "Done: every row has been asked about."
    if certified == unanswered:
        return "Done: every row that was not asked about is certified."
    if state.max_error is None:
        return "Done: the budget is spent."
    if state.left:
        cause = f"too many labels are uncertain for {percent(state.max_error)} error, so " if reachable else ""
        text = f"Done: {cause}more answers would add few certified rows."
    elif certified:
        text = "Done: the budget is spent. A larger one may certify more rows."
    else:
        plan = state.plans[-1] if state.plans else None
        more = max(plan.learn + plan.audit if plan else 0, round(5 / state.max_error))
        text = f"Done: the budget is spent, with no certificate. One likely needs at least {more:,} more answers."
    return text + (f" An error level of {percent(reachable)} is within reach for most rows." if reachable else "")
