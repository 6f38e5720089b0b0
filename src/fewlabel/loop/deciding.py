"""Turn the model's belief into the next decision: a plan, and perhaps the start of an audit or of the estimates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.loop.belief import Belief
from fewlabel.loop.events import AuditStarted, Event, Planned
from fewlabel.loop.measuring import start_survey
from fewlabel.loop.picking import search_of
from fewlabel.loop.situations import one_batch, whole_pool
from fewlabel.loop.state import State
from fewlabel.loop.streams import AUDITS
from fewlabel.planning import advice, each, find, measure, most, slips, whole_file
from fewlabel.planning.situation import Choice, Situation

_MOST_DOUBTED, _ANSWERS_PER_DOUBT = 2, 50  # A plan asks again about so many answers, and one more for each so many.
_LEAST_SURVEYED = 25  # Fewer random rows than this are not worth asking about for estimates alone.


@dataclass(frozen=True)
class Decision:
    """A choice that is not in the log yet."""

    planned: Planned
    choice: Choice
    classes: list[Any]  #: The names behind `codes`.
    codes: np.ndarray  #: (rows,) The labels that an audit would freeze.
    survey: Event | None = None

    def events(self, state: State, left_out: np.ndarray) -> list[Event]:
        """Return the events that carry it out; none if it comes too late. An audit gets no row that is `left_out`."""
        if self.survey:
            return [self.planned, self.survey]
        if not self.choice.audit or self.choice.learn:
            return [self.planned]
        # Questions may have gone out while the model was being fitted.
        proposals = [proposal.without(left_out) for proposal in self.choice.audit]
        if not all(len(proposal.sizes) for proposal in proposals):
            return []
        seeds = ([state.seed, AUDITS, len(state.alphas) + number] for number in range(len(proposals)))
        claims = [proposal.freeze(self.codes, seed) for proposal, seed in zip(proposals, seeds, strict=True)]
        started = AuditStarted(
            self.classes,
            self.codes.astype(np.int16),
            claims,
            keep=self.choice.keep,
            batch=self.planned.batch,
            second_look=bool(state.limits.second_look),
            quick=self.choice.quick,
        )
        return [self.planned, started]


def decide(
    state: State, belief: Belief, out: np.ndarray, *, audit_now: bool = False, could_learn: bool = False
) -> Decision:
    """Choose what to do next.

    Parameters
    ----------
    state : State
    belief : Belief
        The model, fitted to that state.
    out : ndarray
        The rows that are out as questions. They use up budget, and an audit leaves them out.
    audit_now : bool
        Whether to start an audit at once, however poor its outlook.
    could_learn : bool
        Whether the labels are fixed, but could be mended by learning.
    """
    if audit_now and not state.limits.has_end:
        raise FewlabelError("This job only learns. Set max_error to certify its labels.")
    codes, confidence = belief.labels(*state.frozen_labels())
    whole, goal = whole_pool(state, belief, codes, confidence, out), state.limits.goal
    batch, now, choice = _next_work(state, belief, whole, out, audit_now)
    planned = Planned(
        known=now.outlook.known,
        error=float(whole.risk.mean()) if len(whole.risk) else 1.0,
        learn=choice.learn,
        audit=choice.answers + (choice.keep[-1] if choice.keep else 0),
        certified=round(choice.certified) + whole.outlook.certified - now.outlook.certified,
        unlabeled=int(np.sum(state.untouched() & (codes < 0))),
        finishing=choice.finishing,
        reliance=belief.reliance,
        batch=batch,
        doubted=_doubted(state, belief) if choice.learn and not choice.finishing else [],
    )
    if choice.learn or choice.audit:
        return Decision(planned, choice, belief.names, codes)

    room = measure.sample_size(whole) if goal == "measure" else whole.room
    worthwhile = whole.unanswered and belief.informed and (whole.sampled[1] or room >= _LEAST_SURVEYED)
    if worthwhile and (not state.is_surveyed or (goal == "measure" and room)):
        survey = start_survey(state, belief.names, codes, 1 - confidence, room)
        planned = replace(planned, audit=sum(not state.touched(row) for row in survey.order.tolist()))
        return Decision(planned, choice, belief.names, codes, survey)
    others = [one_batch(whole, state, other, out) for other in range(len(state.batches)) if other != batch]
    steps = _steps(state, belief, now, others, batch)
    if could_learn and advice.mending_could_pay(now):
        steps = [{"answers": None, "certified": 0, "changes": {"learn": True, "budget": None}}, *steps[:2]]
    return Decision(replace(planned, steps=steps, final=True), choice, belief.names, codes)


def _next_work(
    state: State, belief: Belief, whole: Situation, out: np.ndarray, audit_now: bool
) -> tuple[int, Situation, Choice]:
    """Return the newest batch that has something to do, its situation and the choice; else the least certified one."""
    if not state.limits.has_end:
        return 0, whole, Choice(whole.left)
    if state.limits.goal == "measure":
        return 0, whole, measure.choose(whole) if whole.left and not audit_now else Choice()
    idle = []
    for batch in reversed(range(len(state.batches))):
        now = one_batch(whole, state, batch, out)
        choice = _choose(state, belief, now, batch, audit_now) if now.left else None
        if choice and (choice.learn or choice.audit):
            return batch, now, choice
        idle.append((batch, now, Choice(certified=now.outlook.certified)))
    if audit_now:
        raise FewlabelError("No audit can certify more: too few answers, uncertified rows or budget for one.")
    return max(idle, key=lambda work: work[1].unanswered - work[1].outlook.certified)


def _choose(state: State, belief: Belief, now: Situation, batch: int, audit_now: bool) -> Choice | None:
    goal = state.limits.goal
    if goal in ("all", "find") and state.standing(batch=batch).certificate:
        return None
    if goal == "find":
        return (find.audit_now if audit_now else find.choose)(now, search_of(state, belief, batch))
    planner = {"most": most, "all": whole_file, "each": each}[goal]
    return planner.audit_now(now) if audit_now else planner.choose(now)


def _doubted(state: State, belief: Belief) -> list[int]:
    """Return the answers that are likely enough to be slips to ask again, likeliest first."""
    if not state.limits.second_look or not belief.learns or not belief.knows_two_classes:
        return []
    rows, first, overruled = belief.evidence.rows.tolist(), belief.evidence.codes.copy(), state.looks.overruled
    for place, row in enumerate(rows):
        if overruled.get(row) and (name := state.label_in(state.history.votes(row)[0])) in belief.names:
            first[place] = belief.names.index(name)
    # A class's only answer cannot be judged.
    judged = np.bincount(belief.evidence.codes, minlength=len(belief.names))[first] > (first == belief.evidence.codes)
    evidence = slips.evidence_of_slip(belief.held_out[np.arange(len(rows)), first], len(belief.names))
    looked_at, slipped = np.isin(rows, list(overruled)) & judged, first != belief.evidence.codes
    chances = slips.slip_chances(evidence, evidence[looked_at], slipped[looked_at]) * judged
    worst = (rows[place] for place in np.argsort(-chances) if chances[place] >= slips.WORTH_A_LOOK)
    once = [row for row in worst if len(state.history.replies[row]) == 1 and row not in state.given]
    return once[: _MOST_DOUBTED + len(rows) // _ANSWERS_PER_DOUBT]


def _steps(state: State, belief: Belief, now: Situation, others: list[Situation], batch: int) -> list[advice.Step]:
    """Return the next steps, each with all the changes that it takes, and counting the `others`' certified rows."""
    goal, steps = state.limits.goal, advice.next_steps(now, others, state.limits.goal)
    cut_short = not state.left and now.unanswered and not state.standing(batch=batch).certificate
    if cut_short and (goal in ("all", "find", "each") or (batch and not now.earlier_audits)):
        free = replace(now, budget=None, left=now.unanswered, out=0, audit_is_due=False)
        if (choice := _choose(state, belief, free, batch, False)) and (answers := choice.learn + choice.answers):
            steps.insert(0, {"answers": answers, "certified": round(choice.certified), "changes": {"budget": None}})
    if goal == "measure" and now.unanswered:  # Four times the sample makes the intervals half as wide.
        steps = [{"answers": min(3 * max(now.sampled[1], 50), now.unanswered), "certified": 0, "changes": {}}]
    for step in steps:
        step["certified"] += sum(other.outlook.certified for other in others)
        step["changes"] = {"budget": state.spent + step["answers"]} | step["changes"]
    return steps
