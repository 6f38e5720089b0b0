"""Turn the model's belief into the next decision: a plan, and perhaps the start of an audit or of the estimates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.loop.belief import Belief
from fewlabel.loop.events import AuditStarted, Event, Planned
from fewlabel.loop.measuring import sampled_so_far, start_survey
from fewlabel.loop.picking import search_of
from fewlabel.loop.state import State
from fewlabel.loop.streams import AUDITS, TIES
from fewlabel.planning import advice, each, find, forecast, measure, most, whole_file
from fewlabel.planning.situation import Choice, Situation

_LEAST_SPREAD = 0.2  # The doubt about the log odds of an error that no calibration removes.
_IMAGINED_ROWS, _IMAGINED_MISTAKES = 30, 0.2  # Nearly every model makes some confident mistakes.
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
        return [self.planned, AuditStarted(self.classes, self.codes.astype(np.int16), claims, self.choice.keep)]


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
    if not state.limits.has_end:
        raise FewlabelError("This job only learns. Set max_error to certify its labels.")
    codes, confidence = belief.labels(*state.frozen_labels())
    now, goal = _situation(state, belief, codes, confidence, out), state.limits.goal
    choice = (
        _choose(state, belief, now, audit_now) if now.left or audit_now else Choice(certified=now.outlook.certified)
    )
    planned = Planned(
        known=now.outlook.known,
        error=float(now.risk.mean()) if len(now.risk) else 1.0,
        learn=choice.learn,
        audit=choice.answers + (choice.keep[-1] if choice.keep else 0),
        certified=round(choice.certified),
        unlabeled=int(np.sum(state.untouched() & (codes < 0))),
        finishing=choice.finishing,
        reliance=belief.reliance,
    )
    if choice.learn or choice.audit:
        return Decision(planned, choice, belief.names, codes)

    room = measure.sample_size(now) if goal == "measure" else now.room
    worthwhile = now.unanswered and belief.informed and (now.sampled[1] or room >= _LEAST_SURVEYED)
    if worthwhile and (not state.is_surveyed or (goal == "measure" and room)):
        survey = start_survey(state, belief.names, codes, 1 - confidence, room)
        planned = replace(planned, audit=sum(not state.touched(row) for row in survey.order.tolist()))
        return Decision(planned, choice, belief.names, codes, survey)
    steps = _steps(state, belief, now)
    if could_learn and advice.mending_could_pay(now):
        steps = [{"answers": None, "certified": 0, "changes": {"learn": True, "budget": None}}, *steps[:2]]
    return Decision(replace(planned, steps=steps, final=True), choice, belief.names, codes)


def _choose(state: State, belief: Belief, now: Situation, audit_now: bool) -> Choice:
    goal = state.limits.goal
    if goal == "measure":
        return Choice() if audit_now else measure.choose(now)
    if goal in ("all", "find") and state.certificate():
        choice = None if audit_now else Choice(certified=now.outlook.certified)
    elif goal == "find":
        choice = (find.audit_now if audit_now else find.choose)(now, search_of(state, belief))
    else:
        planner = {"most": most, "all": whole_file, "each": each}[goal]
        choice = planner.audit_now(now) if audit_now else planner.choose(now)
    if choice is None:
        raise FewlabelError("No audit can certify more: too few answers, uncertified rows or budget for one.")
    return choice


def _situation(state: State, belief: Belief, codes: np.ndarray, confidence: np.ndarray, out: np.ndarray) -> Situation:
    limits, frozen = state.limits, np.zeros(state.n_rows, dtype=bool)
    frozen[state.frozen_labels()[0]] = True
    free = state.untouched()
    free[out] = free[list(state.hinted)] = False
    # Certified rows keep their labels and stay certified. Ties fall at random, not in the file's order.
    rows = np.flatnonzero(free & ((codes >= 0) | (limits.goal == "find")))
    rows = np.random.default_rng([state.seed, TIES]).permutation(rows)
    ranked = rows[np.argsort(-(confidence + frozen)[rows], kind="stable")]
    risk = 1 - confidence[ranked]
    risk += (1 - risk) * _confident_mistakes(belief, risk)

    known, binned = len(state.answers), forecast.binned(risk if len(risk) else np.ones(1))
    history = np.array([(past.known, past.error) for past in state.plans] + [(known, binned.mean())])
    outlook = forecast.Outlook(
        n_rows=len(ranked),
        risk=binned,
        spread=float(np.hypot(belief.calibration.spread, _LEAST_SPREAD)),
        certified=int(frozen.sum()),
        known=known,
        pace=forecast.pace(*history.T),
        skipping=belief.skipping,
        ranked=bool(len(risk) and np.ptp(risk) > 0),
    )
    _, strata, drawn = sampled_so_far(state, codes)
    last, level = state.plan, (limits.goal, limits.max_error, limits.find, limits.min_recall)
    return Situation(
        outlook,
        ranked,
        risk,
        codes[ranked],
        frozen[ranked],
        max_error=limits.max_error or 0.05,
        alpha_left=1 - state.confidence_level - sum(state.alphas),
        earlier_audits=state.levels_audited.count(level),
        audited=bool(state.alphas),
        n_classes=len(state.classes),
        n_labels=state.n_rows - len(state.skipped),
        unanswered=state.unanswered,
        left=state.left,
        out=len(out),
        budget=state.budget,
        learns=belief.learns,
        surprised=not belief.learns or not known or bool(_surprises(belief).any()),
        sampled=(float(np.sum((strata >= 0) & state.untouched())) / max(state.unanswered, 1), len(drawn)),
        measured=last is not None and state.is_surveyed,
        # Within a budget, the last batch has been cut short for the audit.
        audit_is_due=state.budget is not None
        and last is not None
        and bool(last.learn and last.audit)
        and not state.learning_left,
    )


def _confident_mistakes(belief: Belief, risk: np.ndarray) -> float:
    """Return by how much the safer half of the rows errs more than the model believes, as random rows show.

    Calibration keeps the model's slope, so it is slow to learn of errors that fall on safe and doubtful rows alike.
    """
    random = belief.evidence.random
    if not len(risk) or not random.any() or len(np.unique(belief.evidence.codes)) < 2:
        return 0
    chances = belief.held_out[random]
    believed, wrong = (
        1 - belief.calibration(chances.max(axis=1)),
        chances.argmax(axis=1) != belief.evidence.codes[random],
    )
    safer = believed <= np.median(risk)
    expected = believed[safer].sum()
    beyond_luck = max(0, wrong[safer].sum() - expected - np.sqrt(expected) - 1)
    return float((beyond_luck + _IMAGINED_MISTAKES) / (safer.sum() + _IMAGINED_ROWS))


def _surprises(belief: Belief) -> np.ndarray:
    """Say for each answer whether the model would have said otherwise without it. One class alone shows nothing."""
    codes = belief.evidence.codes
    return belief.held_out.argmax(axis=1) != codes if len(np.unique(codes)) > 1 else np.ones(len(codes), dtype=bool)


def _steps(state: State, belief: Belief, now: Situation) -> list[advice.Step]:
    """Return the next steps, each with all the changes that it takes."""
    goal, steps = state.limits.goal, advice.next_steps(now, state.limits.goal)
    if goal in ("all", "find", "each") and not state.left and now.unanswered and not state.certificate():
        free = replace(now, budget=None, left=now.unanswered, out=0, audit_is_due=False)
        if answers := (choice := _choose(state, belief, free, False)).learn + choice.answers:
            steps.insert(0, {"answers": answers, "certified": round(choice.certified), "changes": {"budget": None}})
    if goal == "measure" and now.unanswered:  # Four times the sample makes the intervals half as wide.
        steps = [{"answers": min(3 * max(now.sampled[1], 50), now.unanswered), "certified": 0, "changes": {}}]
    return [step | {"changes": {"budget": state.spent + step["answers"]} | step["changes"]} for step in steps]
