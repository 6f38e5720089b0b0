"""Answers, and changes to a job's rows, classes and limits: all that can be done without a model."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fewlabel.errors import CertificateCostError, FewlabelError
from fewlabel.loop import events as kinds
from fewlabel.loop.answers import Action, Answer, Collision, Receipt, judge, open_collisions
from fewlabel.loop.checks import changed_limits, check_limits, check_rows, check_seed, check_share
from fewlabel.loop.classes import MAX_CLASSES, as_label
from fewlabel.loop.events import ClassAdded, ClassRenamed, Configured, Event
from fewlabel.loop.open_questions import OpenQuestions
from fewlabel.loop.people import Disagreement, disagreements
from fewlabel.loop.state import State
from fewlabel.loop.status import Status, describe

#: What to do with a change that would cost the certificate: make it with a warning, make it since the user has
#: agreed, or raise `CertificateCostError`.
IfCostly = Literal["warn", "confirmed", "refuse"]


class _RollBack(Exception):
    """Ends a transaction that was only a trial."""


class Journal(OpenQuestions):
    """The calls that neither fit a model nor wait for one. Any thread may make them.

    Parameters
    ----------
    log : Log
    """

    def submit(self, answers: Sequence[Answer], if_costly: IfCostly = "refuse") -> Receipt:
        """Take answers by the rule of `fewlabel.loop.answers`: all of them or, on an error, none.

        Every answer comes in by this call.
        """
        if not answers:
            return Receipt()
        with self.writing() as state:
            check_rows([answer.row for answer in answers], state.n_rows)
            self.check_room([answer.label for answer in answers])
            receipt, now = Receipt(certified_before=state.certified), time.time()
            # Answers to the job's own questions never need consent, so the cost of the others is measured first.
            questions = set(state.history.questions) if receipt.certified_before else {one.row for one in answers}
            events = self._judged([answer for answer in answers if answer.row not in questions], now, receipt)
            receipt.costly = bool(events) and state.certified < receipt.certified_before - receipt.changes
            if receipt.costly:
                what = "This answer" if receipt.changes == 1 else f"These {receipt.changes:,} answers"
                _announce_cost(what, receipt.certified_before, state.certified, if_costly)
            events += self._judged([answer for answer in answers if answer.row in questions], now, receipt)
            self._log.append(events)
            self._append(self.twins.copies(state))
            receipt.certified_after = state.certified
            return receipt

    def trial(self, answers: Sequence[Answer]) -> Receipt:
        """Return what `submit` would do, and change nothing."""
        receipt = Receipt()
        with suppress(_RollBack), self.writing() if answers else self.reading():
            receipt = self.submit(answers, "confirmed")
            raise _RollBack
        return receipt

    def set_aside(self, answer: Answer) -> None:
        """Keep a correction as a collision for someone to settle, where its author cannot be asked to confirm it."""
        with self.writing():
            self._append([kinds.SecondAnswer(answer.row, answer.label, answer.by, answer.at, answer.channel)])

    def change_rows(self, edited: Any = (), removed: Any = (), restored: Any = (), repredicted: Any = ()) -> None:
        """Log that rows have other cells now, have left the data, or have come back.

        An edited or removed row leaves its certificate. Its answer is kept, and an edited row's is marked for a look.
        """
        with self.writing() as state:
            parts = edited, removed, restored, repredicted
            rows = [sorted(set(check_rows(part, state.n_rows).tolist())) for part in parts]
            self._append([kinds.RowsChanged(*rows)] if any(rows) else [])

    def add_class(self, name: Any, split_from: Any = None, *, if_costly: IfCostly = "warn") -> None:
        """Declare a class. One that takes over rows of the class `split_from` voids the certificate."""
        name, split_from = _named(name), as_label(split_from)
        with self.writing() as state:
            if split_from is not None:
                self._check_known(split_from)
            self.check_room([name])
            if split_from is not None or name not in state.classes.names:
                self._append_at_cost(ClassAdded(name, split_from), "Splitting the class", if_costly)

    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class, or merge it into the class `new`. A merge keeps the certificate and ends a running audit."""
        with self.writing():
            self._check_known(as_label(old))
            self._append([ClassRenamed(as_label(old), _named(new))])

    def describe_class(self, name: Any, text: str) -> None:
        """Say what a class means. Those who answer see it beside the class; an empty text takes it away."""
        with self.writing():
            self._check_known(as_label(name))
            self._append([kinds.ClassDescribed(as_label(name), " ".join(text.split()))])

    def expect_people(self) -> None:
        """Turn second looks on, unless the job was told not to take them."""
        with self.reading() as state:
            undecided = state.limits.second_look is None
        if undecided:
            self.configure(second_look=True)

    def configure(self, *, if_costly: IfCostly = "warn", **changes: Any) -> None:
        """Change `budget`, `max_error`, `goal`, `find`, `min_recall`, `learn` or `second_look`."""
        with self.writing() as state:
            self._set_limits(changed_limits(state.limits, changes), if_costly)

    def begin(self, limits: Configured, confidence_level: Any, random_state: Any, classes: list[Any]) -> None:
        """Start the job if the log is empty, and log the limits and the classes that are new to it."""
        limits, level = check_limits(limits), check_share(confidence_level, "confidence_level", 0.95)
        seed = check_seed(random_state)
        with self.reading() as state:
            if state.seen:
                _check_resumes(state, limits.n_rows, level, random_state)
                if limits == state.limits and not _new_classes(state, classes):
                    return  # So that a job that has not changed opens without a write.
        with self.writing() as state:
            if not state.seen:
                self._append([kinds.Started(seed, level)])
            _check_resumes(state, limits.n_rows, level, random_state)
            self.check_room(classes)
            self._append(list(map(ClassAdded, _new_classes(state, [*classes, limits.find]))))
            self._set_limits(limits, "warn")

    def status(self) -> Status:
        """Return the stage, the counts and the forecast as of the last decision."""
        with self.reading() as state:
            return describe(state)

    @property
    def classes(self) -> list[Any]:
        """The classes, in order of appearance."""
        with self.reading() as state:
            return state.classes.names

    @property
    def answers(self) -> dict[int, Any]:
        """Each answered row's class; None for a skipped row."""
        with self.looking() as state:
            answered = {row: state.classes.name(number) for row, number in state.answers.items()}
            return answered | dict.fromkeys(sorted(state.skipped))

    @property
    def collisions(self) -> list[Collision]:
        """The rows with different answers, each given without seeing the other. Answer one to settle it."""
        with self.looking() as state:
            return open_collisions(state)

    @property
    def disagreements(self) -> list[Disagreement]:
        """The rows whose answers differ, with each person's answer. Answer one to settle it."""
        with self.looking() as state:
            return disagreements(state)

    def audit_counts(self) -> dict[Any, tuple[int, int]]:
        """Return the rows audited and the errors behind the certificate, by the machine's label."""
        with self.reading() as state:
            if not (parts := state.standing().parts) or not state.certificate():
                return {}
            codes = np.concatenate([state.frozen_codes(audit, verdict.evidence) for audit, verdict in parts])
            erred = np.concatenate([verdict.erred for _, verdict in parts])
            return {
                name: (int(mask.sum()), int(erred[mask].sum()))
                for code, name in enumerate(state.classes.names)
                if (mask := codes == code).any()
            }

    def _judged(self, answers: list[Answer], now: float, receipt: Receipt) -> list[Event]:
        """Fold answers into the state one by one, and return their events, which the caller has yet to log."""
        events: list[Event] = []
        for answer in answers:
            if event := judge(self._state, answer, now, receipt):
                events.append(event)
                self._events.append(event)
                self._state.apply(event)
        return events

    def _append_at_cost(self, event: Event, what: str, if_costly: IfCostly) -> None:
        before = self._state.certified
        self._append([event])
        if self._state.certified < before:
            _announce_cost(what, before, self._state.certified, if_costly)

    def _set_limits(self, limits: Configured, if_costly: IfCostly) -> None:
        limits, known = check_limits(limits), self._state.limits
        if limits.n_rows > known.n_rows and self._state.batches[-1].levels:
            self._append([replace(known, n_rows=limits.n_rows), kinds.BatchStarted(known.n_rows)])
        if limits != self._state.limits:
            what = "stricter level" if limits.goal == self._state.limits.goal else "new goal"
            self._append_at_cost(limits, f"Until a new audit passes, the {what}", if_costly)
            if limits.find is not None and limits.find not in self._state.classes:
                self._append([ClassAdded(limits.find)])

    def check_room(self, labels: list[Any]) -> None:
        """Refuse labels that would make too many classes."""
        classes = self._state.classes
        count = len(classes) + sum(name not in classes for name in set(labels) - {None, *Action})
        if count > MAX_CLASSES:
            raise FewlabelError(f"That makes {count:,} classes, and the limit is {MAX_CLASSES:,}. Are these ids?")

    def _check_known(self, name: Any) -> None:
        if name not in self._state.classes.names:
            raise FewlabelError(f"There is no class {name!r}.")


def _announce_cost(what: str, before: int, after: int, if_costly: IfCostly) -> None:
    """Say what a change costs the certificate, before it is kept."""
    if if_costly == "refuse":
        raise CertificateCostError(f"{what} would take the job from {before:,} certified rows to {after:,}.")
    if if_costly == "warn":
        logging.getLogger("fewlabel").warning(f"{what} will take the job from {before:,} certified rows to {after:,}.")


def _new_classes(state: State, names: list[Any]) -> list[Any]:
    """Return the names that the job has never had."""
    known = state.classes
    return [name for name in dict.fromkeys(names) if not (name is None or name in known or name in known.removed)]


def _named(name: Any) -> Any:
    if as_label(name) is None:
        raise FewlabelError("A class needs a name.")
    return as_label(name)


def _check_resumes(state: State, n_rows: int, confidence_level: float, random_state: Any) -> None:
    if n_rows < state.n_rows:
        raise FewlabelError(f"The job has {state.n_rows:,} rows, and the data only {n_rows:,}.")
    if confidence_level != state.confidence_level:
        raise FewlabelError(f"The job's confidence_level is {state.confidence_level}, and it cannot change.")
    if isinstance(random_state, int) and random_state != state.seed:
        raise FewlabelError(f"The job's seed is {state.seed}, and it cannot change.")
