"""From the verdicts of a job's audits to the certificate of its goal."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabel.audit.audit import Audit, Verdict
from fewlabel.audit.certificate import Certificate
from fewlabel.audit.recall import allowed_missed

if TYPE_CHECKING:
    from fewlabel.loop.state import State

Part = tuple[Audit, Verdict]


@dataclass(frozen=True)
class Standing:
    """What the audits have shown so far."""

    #: The passed tiers that the goal rests on. They share no row, and their labels are frozen.
    parts: list[Part]
    #: None also where the goal is about the whole file, and a person has yet to answer the rows outside the `parts`.
    certificate: Certificate | None

    @property
    def n_rows(self) -> int:
        """The unanswered rows in the parts."""
        return _rows(self.parts)


def standing(state: State, withheld: np.ndarray | None = None, batch: int | None = None) -> Standing:
    """Return the best that the audits for the job's goal support, for the rows that are not `withheld`.

    That is for one `batch`, or by default for all of them together.
    """
    if batch is None:
        return _together(state, [standing(state, withheld, batch) for batch in range(len(state.batches))])
    limits, rounds = state.limits, dict[int, list[Part]]()
    for audit, frozen in state.audits.items():
        claim = audit.claim
        if frozen.batch != batch or claim.goal != limits.goal:
            continue
        fits = (
            state.subject_of(audit) == state.sought
            if limits.goal == "find"
            else claim.max_error <= (limits.max_error or 1)
        )
        if fits and (verdict := audit.verdict(withheld)):
            rounds.setdefault(frozen.round, []).append((audit, verdict))
    if not rounds:
        return Standing([], None)
    if limits.goal == "each":
        return _each(state, list(rounds.values()))
    judge = {"most": _most, "all": _all, "find": _find}[limits.goal]
    # Of equals the latest counts, as an audit is repeated only where the earlier one has fallen short.
    candidates = [judge(state, parts, batch) for parts in reversed(rounds.values())]
    return max(candidates, key=lambda one: (one.certificate is not None, one.n_rows))


def _together(state: State, batches: list[Standing]) -> Standing:
    """Add up the batches. A goal about the whole file needs each of them to be certified, or answered in full."""
    if len(batches) == 1:
        return batches[0]
    parts, goal = [part for one in batches for part in one.parts], state.limits.goal
    own = [one.certificate for one in batches if one.certificate]
    unfinished = (not one.certificate and state.counts_in(batch).unanswered for batch, one in enumerate(batches))
    if not own or (goal in ("all", "find") and any(unfinished)):
        return Standing(parts, None)
    counted = ["n_rows", "n_audited", "n_errors", *(["max_missed"] if goal == "find" else [])]
    totals: dict[str, Any] = {name: sum(getattr(one, name) for one in own) for name in counted}
    if goal == "all":
        totals["n_labels"] = state.n_present - len(state.skipped)
    if goal == "each":
        totals["classes"] = dict(sum((Counter(one.classes) for one in own), Counter()))
    loosest = max(own, key=lambda one: one.max_error or 0)
    return Standing(parts, replace(loosest, batches=len(own), **totals))


def _most(state: State, parts: list[Part], batch: int) -> Standing:
    return Standing(parts, _certificate(state, parts))


def _each(state: State, rounds: list[list[Part]]) -> Standing:
    """Take each class from its best round. Classes that have been merged each hold their bound, so their sum does."""
    candidates: dict[tuple[int, Any], list[Part]] = {}
    for number, parts in enumerate(rounds):
        for part in parts:
            candidates.setdefault((number, state.subject_of(part[0])), []).append(part)
    best: dict[Any, list[Part]] = {}
    taken = np.zeros(state.n_rows, dtype=bool)
    for (_, name), own in sorted(candidates.items(), key=lambda item: -_rows(item[1])):
        if name in best:
            continue
        if len(rounds) > 1:  # Two rounds can have frozen one row with different labels, and it can have only one.
            rows = np.concatenate([audit.rows_up_to(verdict.tier) for audit, verdict in own])
            if taken[rows].any():
                continue
            taken[rows] = True
        best[name] = own
    parts = [part for own in best.values() for part in own]
    classes = {name: _rows(best[name]) for name in state.classes.names if name in best}
    return Standing(parts, _certificate(state, parts, classes=classes))


def _all(state: State, parts: list[Part], batch: int) -> Standing:
    """A skipped row gets no label, so it is neither right nor wrong."""
    [(audit, verdict)] = parts
    counts = state.counts_in(batch)
    n_labels = counts.present - counts.skipped
    if verdict.most_errors > audit.claim.max_error * n_labels + 1e-9:
        return Standing([], None)
    return Standing(parts, _certificate(state, parts, n_labels=n_labels) if _rows(parts) == counts.unanswered else None)


def _find(state: State, parts: list[Part], batch: int) -> Standing:
    """A skipped row gets the label that is sought, so it is never missed."""
    by_event = {audit.claim.event: verdict for audit, verdict in parts}
    if (missed := by_event.get("missed")) is None:
        return Standing([], None)
    if _rows(parts) < state.counts_in(batch).unanswered:
        return Standing(parts, None)
    found, min_recall = state.count_of(state.sought, batch), state.limits.min_recall or 1
    if wrong := by_event.get("wrong"):
        found += max(0, wrong.n_rows - wrong.most_errors)
    if missed.most_errors > allowed_missed(found, min_recall):
        # The machine's labels of the class may hold more than is certified, which answering them would show.
        return Standing([part for part in parts if wrong and wrong.n_rows and part[1] is missed], None)
    claim = {"find": state.sought, "min_recall": min_recall, "max_missed": missed.most_errors}
    certificate = _certificate(state, parts, **claim)
    # The bound covers rows that have no label too, but the machine has not labeled them.
    first_row = state.rows_of(batch).start
    blank = first_row + np.flatnonzero(state.audits[parts[0][0]].codes[first_row : state.rows_of(batch).stop] < 0)
    n_blank = int(state.untouched()[blank].sum()) if len(blank) else 0
    return Standing(parts, replace(certificate, n_rows=certificate.n_rows - n_blank))


def _rows(parts: list[Part]) -> int:
    return sum(verdict.n_rows for _, verdict in parts)


def _certificate(state: State, parts: list[Part], **details: Any) -> Certificate:
    goal = state.limits.goal
    max_error = None if goal == "find" else max(audit.claim.max_error for audit, _ in parts)
    audited, errors = sum(len(one.evidence) for _, one in parts), sum(int(one.erred.sum()) for _, one in parts)
    return Certificate(_rows(parts), max_error, state.confidence_level, audited, errors, goal, **details)
