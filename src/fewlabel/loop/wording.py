"""Where a job stands, and what it could do next, in plain words."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from fewlabel.audit.certificate import percent
from fewlabel.loop.people import People
from fewlabel.loop.state import State

NONE_OF_THESE = "none of these"
_MANY_SKIPS, _MANY_SKIPS_SHARE = 10, 0.08
_NONE_FOUND = 20  # The answers after which it is worth saying that none has the class to find.
_NAMED = 3  # The most small classes that a message names.


@dataclass(frozen=True)
class Step:
    """Something that a finished job could do next.

    Attributes
    ----------
    text : str
        What it is for, and what it costs.
    answers : int or None
        The further answers that it is likely to take; None where that shows only once it has begun.
    changes : dict
        Pass these to `Labeler.configure` to take it.
    """

    text: str
    answers: int | None
    changes: dict[str, Any]

    def __str__(self) -> str:
        return self.text


def next_steps(state: State) -> list[Step]:
    """Return the steps that the last decision named, if the job is done, and one for a class that is too small."""
    if not state.done or not state.unanswered:
        return []
    steps = [_step(state, **step) for step in (state.plan.steps if state.plan else [])]
    if small := small_classes(state):
        changes = {"find": small[0], "budget": None}
        steps = [*steps[:2], Step(f"Find nearly all “{small[0]}”, and certify how many are missed.", None, changes)]
    return steps


def small_classes(state: State) -> list[Any]:
    """Return the classes that a certificate of the goal "most" or "all" could miss whole, smallest first."""
    standing = state.standing()
    if standing.certificate is None or state.limits.goal not in ("most", "all"):
        return []
    names, answered = state.classes.names, Counter(map(state.classes.name, state.answers.values()))
    codes = state.surveyed_labels()[1] if state.survey else state.frozen_labels()[1]
    sizes = np.bincount(codes[codes >= 0], minlength=len(names)) + [answered[name] for name in names]
    allowed = (state.max_error or 0) * (standing.certificate.n_labels or standing.certificate.n_rows)
    return [names[code] for code in np.argsort(sizes, kind="stable") if 0 < sizes[code] <= allowed]


def under_way(state: State, needed: int | None) -> str:
    """Say what a job that is not done is doing."""
    forecast = "" if needed is None else f" About {needed:,} more {'answer' if needed == 1 else 'answers'} to go."
    goal, audit, plan = state.limits.goal, state.running_audit, state.plan
    if audit and not audit.audits:
        return f"{_failure(state)}Measuring: random rows show how good the machine's labels are.{forecast}"
    if audit and goal == "find":
        return f"Auditing: random rows show how many “{state.sought}” the machine has missed.{forecast}"
    if audit:
        rough = " That is rough until the audit has shown how many rows need a person." if goal == "all" else ""
        return f"Auditing: the machine's labels are frozen, and random rows are checked against them.{forecast}{rough}"
    if not state.limits.has_end:
        return f"Learning, with no audit: stop when the guesses are good enough.{forecast}"
    if plan and plan.finishing:
        return f"{_failure(state)}Finishing: these rows are too doubtful for the machine.{forecast}"
    if goal == "find":
        found = state.count_of(state.sought)
        cost = f" Of those, {plan.audit:,} are random rows, to show that few are missed." if plan and plan.audit else ""
        cost += _about_the_search(state)
        return f"{_failure(state)}Searching for “{state.sought}”: {found:,} found.{forecast}{cost}"
    if goal == "measure":
        return f"Learning from the rows that teach most, before a random sample is measured.{forecast}"
    return (
        f"{_failure(state)}Learning from the rows that teach most. Nothing more is certified until an audit.{forecast}"
    )


def ending(state: State, steps: list[Step]) -> str:
    """Say why a job is done, and what is missing from its result."""
    certified, goal = state.certified, state.limits.goal
    if not state.unanswered:
        return "Done: every row has been asked about."
    if not state.limits.has_end:
        return "Done: the budget is spent."
    if goal == "measure" and state.survey and not (state.is_surveyed and state.survey.reaches_every_stratum):
        return "Done: the budget is spent, and some rows are in no sample, which widens the intervals."
    if goal == "measure":
        return "Done: the random sample is measured." if state.survey else "Done: the budget is too small for a sample."
    if certified == state.unanswered:
        text = "Done: every row that was not asked about is certified."
    elif certified:
        text = "Done: more answers would add few certified rows." if state.left else "Done: the budget is spent."
    else:
        cause = "no further audit is likely to pass" if state.left else "the budget is spent"
        text = f"Done, with no certificate: {cause}. {_failure(state) or _why_no_audit(state)}".strip()
    if certified and state.plan and not state.standing(batch=(batch := state.plan.batch)).certificate:
        text += f" Batch {batch + 1} has no certificate. {_failure(state)}".rstrip()
    if goal == "each" and (certificate := state.certificate()):
        left_out = [name for name in state.classes.names if name not in (certificate.classes or {})]
        text += f" No row is certified of {_listed(left_out)}." if left_out else ""
    if small := small_classes(state):
        verb = "is" if len(small) == 1 else "are"
        text += f" {_listed(small)} {verb} so rare that the certificate would hold even with every such row missed."
    if level := next((step.changes["max_error"] for step in steps if "max_error" in step.changes), None):
        text += f" An error level of {percent(level)} is within reach for most rows."
    return text


def _about_the_search(state: State) -> str:
    """Say early what would keep a search from its certificate."""
    if not state.count_of(state.sought) and len(state.answers) >= _NONE_FOUND:
        others = [str(name) for name in state.classes.names if name != state.sought]
        if alike := get_close_matches(str(state.sought), others, n=1):
            return f" No answer has that class. Did you mean “{alike[0]}”?"
        return " No answer has that class yet. If you know a row of it, answer that one: it shows what to look for."
    if state.plan and not state.plan.audit and state.left < state.unanswered and state.count_of(state.sought):
        return " The budget is too small for the audit, so this job is not likely to end with a certificate."
    return ""


def about_skips(state: State) -> str:
    """Offer a class for the skipped rows, once they pile up."""
    skips = len(state.skipped)
    if skips < max(_MANY_SKIPS, _MANY_SKIPS_SHARE * state.spent) or NONE_OF_THESE in state.classes:
        return ""
    return (
        f" {skips:,} rows were skipped. If such rows fit no class, add the class “{NONE_OF_THESE}” and answer with it: "
        "then they can be learned and certified too."
    )


def about_people(state: State, people: People | None) -> str:
    """Say so where people disagree too often for the job's level."""
    if not people or not people.too_unsure or state.certified > state.unanswered / 2:
        return ""
    pair = "“{}” and “{}”".format(*people.confused[0]) if people.confused else "the classes that they confuse"
    return (
        f" Answers to the same row differ too often for an error of {percent(state.max_error or 0)} to be shown, "
        f"however good the labels. Merge {pair}, describe them better, or allow more error."
    )


def _failure(state: State) -> str:
    """Tell of the longest audit at the job's level, in the batch last worked on, if none has passed a tier."""
    rounds: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
    batch = state.plans[-1].batch if state.plans else 0
    for audit, frozen in state.audits.items():
        if frozen.batch == batch and frozen.level == state.limits.level and (failure := audit.failure()):
            rounds.setdefault(frozen.round, []).append(failure)
    if not rounds or state.standing(batch=batch).parts:
        return ""
    longest = max(rounds.values(), key=lambda failures: sum(len(rows) for rows, _ in failures))
    rows, erred = (np.concatenate(part) for part in zip(*longest, strict=True))
    skips = sum(row in state.skipped for row in rows.tolist())
    what = f"“{state.sought}” missed" if state.limits.goal == "find" else "wrong"
    counted = f" and {skips:,} skipped, and a skip counts as an error" if skips else ""
    audit_failed = (
        "The audit did not pass: it" if len(rounds) == 1 else f"{len(rounds)} audits did not pass. The longest"
    )
    return f"{audit_failed} read {len(rows):,} random rows and found {int(erred.sum()) - skips:,} {what}{counted}. "


def _why_no_audit(state: State) -> str:
    if state.standing().parts:
        return (
            f"The audit passed, but {state.unanswered - state.standing().n_rows:,} doubtful rows still need a person."
        )
    if state.limits.goal == "find" and not state.alphas:
        return "The audit would take more answers."
    return "" if state.alphas else f"No audit at {percent(state.max_error or 0)} error was likely to pass."


def _step(state: State, answers: int | None, certified: int, changes: dict[str, Any]) -> Step:
    if answers is None:
        return Step(
            "Learn from the other columns and mend these labels, starting from the answers so far.", None, changes
        )
    level, cost = percent(changes.get("max_error", state.max_error or 0)), f"about {answers:,} more answers"
    goal = changes.get("goal", state.limits.goal)
    rows = f"about {float(f'{certified:.2g}'):,.0f} rows"
    purposes = {
        "most": f"Certify {rows} at {level} error",
        "each": f"Certify {rows} at {level} error within each class",
        "all": f"Finish the file, so that at most {level} of all its labels are wrong",
        "find": f"Find {percent(state.limits.min_recall or 0)} of all “{state.sought}”",
        "measure": "Make the intervals about half as wide",
    }
    return Step(f"{purposes[goal]}: {cost}.", answers, changes)


def _listed(names: list[Any]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_NAMED]) + more
