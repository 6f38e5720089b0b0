"""Where a job stands, from its events alone."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from fewlabel.audit.certificate import Certificate
from fewlabel.audit.estimates import Estimates
from fewlabel.loop.answers import Collision, open_collisions
from fewlabel.loop.batches import BatchStatus
from fewlabel.loop.events import Event
from fewlabel.loop.history import kind_of
from fewlabel.loop.measuring import estimates_of
from fewlabel.loop.people import People, people_of
from fewlabel.loop.state import State
from fewlabel.loop.wording import Step, about_people, about_skips, ending, next_steps, under_way
from fewlabel.planning.forecast import could_pass
from fewlabel.planning.situation import next_alpha

_PLACES = {"page": "the page", "python": "Python", "label studio": "Label Studio"}


@dataclass(frozen=True)
class Status:
    """A job's stage and counts.

    Attributes
    ----------
    stage : {"learning", "auditing", "done"}
    rows, answers, skipped, certified, guesses, unlabeled : int
        Counts of rows. Skipped rows are among the guesses; `unlabeled` rows have no guess.
    removed : int
        The rows that have left the data. They are in no other count.
    to_check : list of int
        The rows that were edited after they were answered. Answer one again to clear it.
    batches : list of BatchStatus
        The first rows, and each lot that was added after an audit, with its own certificate.
    certificate : Certificate or None
    max_error : float or None
    budget : int or None
    answers_needed : int or None
        A forecast of the answers until the job is done; None where there is no basis for one.
    waiting_for : int or None
        The row that the audit needs next. Answers further along its order count once this one is in.
    goal : {"most", "all", "each", "measure", "find"}
    find, min_recall
        For the goal "find", the class and the share of it to find.
    learn : bool
        Whether a job on labels made elsewhere has gone on to mend them.
    estimates : Estimates or None
    next_steps : list of Step
        What a finished job could do next, each with its cost.
    second_look : bool or None
        Whether doubtful answers are asked again; None until that is set, or people answer.
    people : People or None
        Their slip rate, their agreement, and the classes that they confuse.
    reliance : dict of str to float
        The columns that the labels rest on, with their shares, as of the last decision.
    can_certify : bool
        Whether `certify_now` could start an audit.
    message : str
        The same in plain words.
    open_questions : dict of str to list of int
        The rows that are out, by who has them: a file's name, a person on the page, Python or Label Studio.
    collisions : list of Collision
        The rows with different answers, each given without seeing the other.
    """

    stage: Literal["learning", "auditing", "done"]
    rows: int
    answers: int
    skipped: int
    certified: int
    guesses: int
    unlabeled: int
    removed: int
    to_check: list[int]
    batches: list[BatchStatus]
    certificate: Certificate | None
    max_error: float | None
    budget: int | None
    answers_needed: int | None
    waiting_for: int | None
    goal: str
    find: Any
    min_recall: float | None
    learn: bool
    second_look: bool | None
    people: People | None
    estimates: Estimates | None
    next_steps: list[Step]
    reliance: dict[str, float]
    can_certify: bool
    message: str
    open_questions: dict[str, list[int]]
    collisions: list[Collision]

    @property
    def done(self) -> bool:
        return self.stage == "done"

    @property
    def reachable_error(self) -> float | None:
        """An error level at which most rows could be certified, where the job's own has left many uncertified."""
        return next((step.changes["max_error"] for step in self.next_steps if "max_error" in step.changes), None)

    def summary(self) -> dict[str, Any]:
        """Return the main figures as JSON values."""
        counts = {key: getattr(self, key) for key in ("rows", "answers", "certified", "guesses", "done")}
        results = {"certificate": self.certificate, "estimates": self.estimates, "people": self.people}
        batches = [batch.summary() for batch in self.batches]
        changes = {"removed": self.removed, "to_check": self.to_check, "batches": batches}
        return counts | {name: result and result.summary() for name, result in results.items()} | changes


def status_of(events: Iterable[Event]) -> Status:
    """Return the status of a job with these events."""
    return describe(State(events))


def describe(state: State) -> Status:
    """Return the status of a job in this state."""
    audit, certificate = state.running_audit, state.certificate()
    certified = certificate.n_rows if certificate else 0
    steps, people = next_steps(state), None if audit else people_of(state)  # They would tell of the audit's verdicts.
    needed, unlabeled = _answers_needed(state), min(_unlabeled(state), state.n_present - len(state.answers) - certified)
    return Status(
        stage="done" if state.done else "auditing" if audit else "learning",
        rows=state.n_present,
        answers=len(state.answers),
        skipped=len(state.skipped),
        certified=certified,
        guesses=state.n_present - len(state.answers) - certified - unlabeled,
        unlabeled=unlabeled,
        removed=len(state.removed),
        to_check=[row for row in state.to_check if row in state.answers],
        batches=[_batch_status(state, batch, certificate) for batch in range(len(state.batches))],
        certificate=certificate,
        max_error=state.max_error,
        budget=state.budget,
        answers_needed=needed,
        waiting_for=audit.waiting_for() if audit else None,
        goal=state.limits.goal,
        find=state.sought,
        min_recall=state.limits.min_recall,
        learn=state.limits.learn,
        second_look=state.limits.second_look,
        people=people,
        estimates=None if audit else estimates_of(state),
        next_steps=steps,
        reliance=state.plans[-1].reliance if state.plans else {},
        can_certify=not audit and _can_certify(state, certified, unlabeled),
        message=(ending(state, steps) if state.done else under_way(state, needed))
        + about_skips(state)
        + about_people(state, people),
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


def _batch_status(state: State, batch: int, of_all: Certificate | None) -> BatchStatus:
    counts = state.counts_in(batch)
    certificate = of_all if len(state.batches) == 1 else state.standing(batch=batch).certificate
    return BatchStatus(batch + 1, counts.present, counts.unanswered, certificate)


def _unlabeled(state: State) -> int:
    """Return the rows without a guess, as of the last decision."""
    plan = state.plans[-1] if state.plans else None
    if plan is None or (not plan.known and plan.unlabeled == state.n_present):  # The first answer ends that.
        return 0 if state.answers else state.n_present
    return plan.unlabeled


def _can_certify(state: State, certified: int, unlabeled: int) -> bool:
    """Say whether labels without any error could pass an audit that adds certified rows."""
    out = len(state.history.open_questions(time.time()))
    rows = state.n_present - len(state.answers) - len(state.skipped) - unlabeled - out
    goal = state.limits.goal
    if not state.limits.has_end or rows <= certified or state.left <= out:
        return False
    if goal == "measure" or state.max_error is None or goal in ("all", "find"):
        return (
            not state.is_surveyed
            and not state.standing().parts
            and (goal != "find" or state.count_of(state.sought) > 0)
        )
    alpha = next_alpha(state.alpha_left(-1), state.budget is not None)
    return could_pass(rows, state.max_error, alpha, state.left - out)


def _answers_needed(state: State) -> int | None:
    if state.done:
        return 0
    audit, plan = state.running_audit, state.plan
    if not audit and (plan is None or not state.limits.has_end):
        return None if state.budget is None else state.left
    if plan and not plan.audit and not plan.finishing and state.budget is not None:
        return state.left
    planned = plan.learn + plan.audit - state.since_plan if plan else 0
    return max(1, min(state.left, max(planned, audit.likely_answers() if audit else 0)))
