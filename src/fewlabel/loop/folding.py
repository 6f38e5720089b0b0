"""What each event does to a job's state."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabel.audit.audit import Audit
from fewlabel.loop import events as kinds
from fewlabel.loop.batches import RowBatch
from fewlabel.loop.events import Answered, Configured, Event, Planned, Reply, Retracted, SecondAnswer, SecondLook
from fewlabel.loop.history import Entry
from fewlabel.loop.looks import MOST_ANSWERS
from fewlabel.loop.survey import Survey

if TYPE_CHECKING:
    from fewlabel.loop.state import State

_RESHAPING = Configured | kinds.RowsChanged | kinds.ClassAdded | kinds.ClassRenamed | kinds.ClassRemoved
_TEACHING, _DECIDING = (
    _RESHAPING | Answered | Retracted,
    _RESHAPING | Planned | kinds.AuditClosed | kinds.ClassDescribed,
)


@dataclass(frozen=True, eq=False)
class Frozen:
    """The labels that a round of audits froze."""

    round: int
    codes: np.ndarray
    numbers: list[int]  #: The class number behind each code.
    keep: list[int]  #: See `AuditStarted`.
    batch: int
    level: tuple[Any, ...]  #: See `Configured.level`.


def fold(state: State, event: Event) -> None:
    """Fold in the next event."""
    state.seen += 1
    state.evidence_version += isinstance(event, _TEACHING)
    state.decisions += isinstance(event, _DECIDING)
    match event:
        case Answered():
            _answer(state, event)
        case Retracted(look=False):
            _retract(state, event)
        case SecondLook() | Retracted():
            _look(state, event)
        case SecondAnswer():
            _note(state, event)
            if _follow_majority(state, event.row):
                _tell_audits(state, event.row)
        case kinds.Asked():
            state.history.ask(event, state.seen)
        case kinds.Hinted():
            state.hinted.update(event.rows)
        case kinds.Released():
            state.history.release(event)
        case kinds.RandomRowsDrawn():
            state.random_sample = [*state.random_sample, *event.rows]
            state.evidence_version += any(map(state.touched, event.rows))
        case kinds.Started():
            state.seed, state.confidence_level = event.seed, event.confidence_level
        case Configured():
            _configure(state, event)
        case kinds.BatchStarted():
            state.batches.append(RowBatch(event.first_row))
        case kinds.RowsChanged():
            _change_rows(state, event)
        case kinds.ClassAdded():
            state.classes.add(event.name)
            if event.split_from is not None:
                state.audits, state.plan, state.survey = {}, None, None
        case kinds.ClassRenamed():
            _rename_class(state, event)
        case kinds.ClassDescribed():
            state.classes.describe(event.name, event.text)
        case kinds.ClassRemoved():
            name = state.classes.current(event.name)  # Its number is about to lead to another class.
            state.audits = {audit: frozen for audit, frozen in state.audits.items() if state.subject_of(audit) != name}
            state.classes.remove(event.name)
        case Planned():
            _plan(state, event)
        case kinds.AuditStarted():
            _start_audit(state, event)
        case kinds.SurveyStarted():
            numbers = [state.classes.number(name) for name in event.classes]
            state.survey, state.survey_is_open = Survey(event, numbers, len(state.answers)), True
        case kinds.AuditClosed():
            _close_audit(state)


def _configure(state: State, event: Configured) -> None:
    if event.level != state.limits.level:
        _close_audit(state)
    if event.learn != state.limits.learn:
        state.survey = None
    if replace(event, second_look=state.limits.second_look) != state.limits:
        state.plan = None
    state.limits = event
    if not event.second_look and not any(audit.second_look for audit in state.open_audits):
        state.looks.due = {}
    if state.survey and not state.survey.measures(*state.frozen_labels(), state.classes):
        state.survey = None  # The labels of an earlier audit have come back.


def _rename_class(state: State, event: kinds.ClassRenamed) -> None:
    merged = {state.classes.current(event.old), state.classes.current(event.new)}
    about_them = [audit for audit in state.audits if audit.claim.goal == "find" and state.subject_of(audit) in merged]
    if state.classes.rename(event.old, event.new):
        state.audits = {audit: frozen for audit, frozen in state.audits.items() if audit not in about_them}
        _close_audit(state)  # Going on would let the errors seen so far choose what counts as one.
        state.plan = None
        for row in state.history.contested:
            _follow_majority(state, row)


def _plan(state: State, event: Planned) -> None:
    _close_audit(state)
    state.plans.append(event)
    ties = [row for row in state.rows_due() if not state.has_majority(row)]
    goes_on = state.limits.second_look and not event.final
    state.looks.due = dict.fromkeys([*ties, *event.doubted] if goes_on else [], state.spent)
    state.plan, state.spent_at_plan, state.unanswered_at_plan = event, state.spent, state.unanswered
    if event.learn and not event.finishing:
        state.survey = None


def _note(state: State, event: Reply) -> Entry:
    """Add a reply to its row's history."""
    label = None if isinstance(event, Retracted) else event.label
    entry = Entry(state.seen, event, state.classes.number(label) if label in state.classes else None)
    state.history.reply(entry)
    return entry


def _answer(state: State, event: Answered) -> None:
    if event.stale:  # It says nothing of the row that a later audit froze.
        state.to_check[event.row] = None
        for audit in state.audits:
            audit.change_rows([event.row], [], [])
    else:
        state.to_check.pop(event.row, None)
    if event.row in state.removed:  # It was out as a question when it left the data.
        _shelve(state, event)
        return
    is_first = not state.touched(event.row)
    if event.given and is_first:
        state.given.add(event.row)
    if event.label is not None:
        state.answers[event.row] = state.classes.number(event.label)
        state.skipped.discard(event.row)
    elif event.row in state.answers:  # A skip never erases an answer.
        return
    else:
        state.skipped.add(event.row)
    (state.copied.add if event.channel == kinds.COPIED else state.copied.discard)(event.row)
    _note(state, event)
    if state.looks.due.pop(event.row, None) is None and is_first and not event.given:
        _check(state, event.row)
    _tell_audits(state, event.row)
    if state.survey and state.survey.is_outdated_by(len(state.answers), state.answers.get(event.row), event.row):
        state.survey = state.plan = None


def _check(state: State, row: int) -> None:
    """Let the first answer to a random row of an audit or a survey decide whether the row is asked again."""
    if row not in state.answers or row in state.looks.checked:
        return
    for audit in state.open_audits:
        if audit.second_look and audit.drew(row):
            state.looks.check(row, bool(_agrees(state, audit, state.label_of(row), row)), state.seed, state.spent)
    survey = state.survey if state.survey_is_open and state.limits.second_look else None
    if survey and row in survey.frozen.order and survey.frozen.codes[row] >= 0 and state.looks.could_find_slips:
        frozen = state.classes.name(survey.numbers[survey.frozen.codes[row]])
        state.looks.check(row, frozen == state.label_of(row), state.seed, state.spent)


def _look(state: State, event: SecondLook | Retracted) -> None:
    """Take in a second look, or its retraction."""
    row, looks, taken_back = event.row, state.looks, isinstance(event, Retracted)
    answer = state.label_in(_note(state, event))
    looks.taken += -1 if taken_back else 1
    state.copied.discard(row)
    for audit in state.audits:
        if taken_back:
            audit.forget_look(row)
        elif audit.awaits(row):
            audit.record_look(row, _agrees(state, audit, answer, row))
    if _follow_majority(state, row) and not taken_back:  # A label that only comes back is no new error.
        _tell_audits(state, row)
    votes = state.history.votes(row)
    looks.overruled[row] = bool(votes) and state.label_in(votes[0]) != state.kept_label(row)
    tied = answer is not None and len(votes) < MOST_ANSWERS and not state.has_majority(row)
    looks.due.pop(row, None)
    if taken_back or tied or any(audit.awaits(row) for audit in state.audits):
        looks.due[row] = state.spent


def _follow_majority(state: State, row: int) -> bool:
    """Give a row the class with most answers, the earliest among equals, and say whether that changed its label."""
    label, votes = state.kept_label(row), Counter(map(state.label_in, state.history.votes(row)))
    if label is None or (most := votes.most_common(1)[0][0]) == label:
        return False
    (state.shelved if row in state.removed else state.answers)[row] = state.classes.number(most)
    state.evidence_version += 1
    return True


def _shelve(state: State, event: Answered) -> None:
    if event.given and event.row not in state.shelved:
        state.given.add(event.row)
    state.shelved[event.row] = None if event.label is None else state.classes.number(event.label)
    _note(state, event)


def _change_rows(state: State, event: kinds.RowsChanged) -> None:
    for audit in state.audits:
        audit.change_rows(event.edited + event.repredicted, event.removed, event.restored)
    state.removed = state.removed.difference(event.restored).union(event.removed)
    for row in filter(state.shelved.__contains__, event.restored):
        if (number := state.shelved.pop(row)) is None:
            state.skipped.add(row)
        else:
            state.answers[row] = number
        _tell_audits(state, row)  # It may have been answered while it was away.
    for row in filter(state.is_asked, event.removed):
        state.shelved[row] = state.answers.pop(row, None)
        state.skipped.discard(row)
    state.to_check |= dict.fromkeys(row for row in event.edited if state.kept_label(row) is not None)
    state.edited_at |= dict.fromkeys(event.edited, state.seen)
    changed = {*event.edited, *event.removed}
    state.copied -= changed
    state.looks.due = {row: since for row, since in state.looks.due.items() if row not in changed}
    # A second look that is out stays one, lest it take the first answer's place when it comes in.
    state.history.questions = {row: one for row, one in state.history.questions.items() if row not in changed}
    state.plan = None
    state.survey = state.survey and state.survey.without(event.edited + event.removed + event.repredicted)


def _retract(state: State, event: Retracted) -> None:
    for answers in (state.answers, state.shelved, state.to_check):
        answers.pop(event.row, None)
    state.skipped.discard(event.row)
    state.given.discard(event.row)
    state.copied.discard(event.row)
    _note(state, event)
    for audit in state.audits:
        audit.forget(event.row)


def _start_audit(state: State, event: kinds.AuditStarted) -> None:
    numbers, batch = [state.classes.number(name) for name in event.classes], event.batch
    alpha = sum(claim.alpha for claim in event.claims)
    state.batches[batch] = state.batches[batch].audited(state.limits.level, alpha, event.quick)
    state.survey, frozen = None, Frozen(len(state.alphas), event.codes, numbers, event.keep, batch, state.limits.level)
    for claim in event.claims:
        state.alphas.append(claim.alpha)
        state.audits[audit := Audit(claim, event.second_look)] = frozen
        for row in [*state.answers, *state.skipped]:  # Some may have come while the labels were being frozen.
            _tell_audit(state, audit, row)


def _tell_audits(state: State, row: int) -> None:
    for audit in state.audits:
        _tell_audit(state, audit, row)


def _tell_audit(state: State, audit: Audit, row: int) -> None:
    if not audit.holds(row) or row in state.removed:
        return
    audit.record(row, _agrees(state, audit, state.label_of(row), row))
    if audit.awaits(row):
        state.looks.due.setdefault(row, state.spent)


def _agrees(state: State, audit: Audit, answer: Any, row: int) -> bool | None:
    """Say whether an answer to a row is no error for an audit's claim; None for a skip."""
    if answer is None:
        return None
    if audit.claim.event == "missed":
        return bool(answer != state.subject_of(audit))
    frozen = state.audits[audit]
    return bool(answer == state.classes.name(frozen.numbers[frozen.codes[row]]))


def _close_audit(state: State) -> None:
    for audit in state.audits:
        audit.open = False
    state.survey_is_open = False
