"""A job's progress by answers, replayed from its events."""

import numpy as np

from fewlabel.loop.events import AuditStarted, Event, SurveyStarted
from fewlabel.loop.state import State
from fewlabel.report.charts import Curve

POINTS = 300  # A verdict takes time in proportion to the answers, so a long job is not judged after each one.


def replay(events: list[Event]) -> tuple[dict[str, Curve], list[tuple[int, int]]]:
    """Return the curves of a job's progress by name, and the spans of answers that went to audits or estimates."""
    state = State()
    answers, certified, met = [], [], []
    audits: list[tuple[int, int]] = []
    auditing, stride = False, len(events) // POINTS + 1
    for event in events:
        state.apply(event)
        starts = isinstance(event, AuditStarted | SurveyStarted)
        if state.seen % stride and state.seen < len(events) and not starts:
            continue
        count = len(state.answers) + len(state.skipped)
        if auditing and audits:
            audits[-1] = audits[-1][0], count
        auditing = state.running_audit is not None
        if starts and auditing:
            audits.append((count, count))
        answers.append(count)
        certified.append(state.certified / max(state.n_present, 1))
        met.append(len(np.unique(state.classes.codes(set(state.answers.values())))))

    curves: dict[str, Curve] = {}
    if state.limits.has_end and state.limits.goal != "measure":
        curves["Rows certified"] = answers, certified
    if plans := [plan for plan in state.plans if plan.known]:
        estimates = [plan.known for plan in plans], [1 - plan.error for plan in plans]
        curves["Guesses right (forecast)"] = estimates
    curves["Classes met"] = answers, np.divide(met, max(*met, len(state.classes), 1))
    return curves, audits
