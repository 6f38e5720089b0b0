"""What a finished job could do next, and what each step is likely to cost."""

from dataclasses import replace
from math import ceil
from typing import Any

from fewlabel.planning import forecast, whole_file
from fewlabel.planning.forecast import Option
from fewlabel.planning.situation import Situation, next_alpha

LEVELS = (0.01, 0.02, 0.03, 0.05, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_LIKELY = 0.92  # The chance that the audit of a step must have, by the forecast.
_HOPED = 0.4  # The same, before any random sample.
_MARGIN = 1.35  # A step's cost is its forecast times this, which also covers a new sample for the estimates.
_SHORT_AUDIT, _LONG_STEP = 500, 3000  # The most answers for a looser level, and for going on at the job's own.
_MOST_ROWS, _SOME_ROWS = 0.6, 0.2  # The shares of the unanswered rows that these two must certify, or add.
_NEARLY_ALL, _MOST_LOOSENING = 0.9, 4
_WORTH_MENDING = 500  # The fewest uncertified rows that could repay learning and another audit.

Step = dict[str, Any]  #: The `answers` that it takes, the rows that it is likely to certify, and its `changes`.


def next_steps(now: Situation, others: list[Situation], goal: str) -> list[Step]:
    """Return up to three steps for a job that has stopped short of certifying nearly all rows.

    `now` is its batch with the most rows uncertified, and `others` are the rest. A step counts the rows of `now` alone.
    """
    outlook, batches = now.outlook, [now, *others]
    if goal not in ("most", "each") or outlook.certified >= _NEARLY_ALL * now.unanswered or not len(now.ranked):
        return []
    now = replace(now, budget=now.unanswered, left=now.unanswered, out=0, audit_is_due=False, earlier_audits=0)
    steps = []
    if goal == "most":
        wanted = outlook.certified + _SOME_ROWS * now.unanswered
        if same := _cheapest(now, now.max_error, _LONG_STEP, wanted, learning=now.learns):
            steps.append(_step(now, same))
        elif not now.sampled[1] and (
            hoped := _cheapest(now, now.max_error, _LONG_STEP, 0, learning=True, likely=_HOPED)
        ):
            # With no random sample yet, the forecast is too rough to rule the level out.
            steps.append(
                _step(now, hoped, budget=None) | {"certified": max(0, now.unanswered - hoped.learn - hoped.length)}
            )
    if now.sampled[1] and (looser := within_reach(now)):
        steps.append(_step(now, looser[1], max_error=looser[0], **({} if goal == "most" else {"goal": "most"})))
    answers = sum(map(whole_file.likely_answers, batches))  # Another goal takes another audit of every batch.
    if answers < _NEARLY_ALL * sum(one.unanswered for one in batches):
        changes = {"goal": "all", "budget": None}
        steps.append({"answers": _rounded(_MARGIN * answers), "certified": 0, "changes": changes})
    return steps


def within_reach(now: Situation) -> tuple[float, Option] | None:
    """Return the lowest round level above the job's at which a short audit would certify most rows, and that audit.

    A job that has a certificate is not told to give it up for a far looser one.
    """
    wanted = max(_MOST_ROWS * now.unanswered, now.outlook.certified + _SOME_ROWS / 2 * now.unanswered)
    loosest = _MOST_LOOSENING * now.max_error if now.outlook.certified else 1
    for level in (level for level in LEVELS if now.max_error < level <= loosest):
        if option := _cheapest(now, level, _SHORT_AUDIT, wanted, learning=False):
            return level, option
    return None


def _cheapest(
    now: Situation, level: float, most: int, wanted: float, *, learning: bool, likely: float = _LIKELY
) -> Option | None:
    options = forecast.options(now.outlook, level, next_alpha(now.alpha_left, True), most, learning=learning)
    good = [option for option in options if option.chance >= likely and option.certified >= wanted]
    worthwhile = [one for one in good if not wanted or one.certified - now.outlook.certified > _cost(now, one)]
    return min(worthwhile, key=lambda option: option.learn + option.length, default=None)


def _step(now: Situation, option: Option, **changes: Any) -> Step:
    return {"answers": _cost(now, option), "certified": round(option.certified), "changes": changes}


def _cost(now: Situation, option: Option) -> int:
    return _rounded(_MARGIN * (option.learn + option.length * now.outlook.per_read) + 30)


def _rounded(answers: float) -> int:
    unit = 10 if answers < 1000 else 100
    return unit * ceil(answers / unit)


def mending_could_pay(now: Situation) -> bool:
    """Say whether labels made elsewhere hold too many errors for the job's level, and enough rows to learn for."""
    uncertified = now.unanswered - now.outlook.certified
    return uncertified >= max(_WORTH_MENDING, _SOME_ROWS * now.unanswered) and now.outlook.risk.mean() > now.max_error
