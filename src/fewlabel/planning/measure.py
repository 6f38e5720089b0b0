"""The goal "measure": the narrowest estimates for the budget, and no certificate."""

from fewlabel.planning.situation import Choice, Situation

USUAL_SAMPLE = 400  #: The random rows of a job without a budget.
_LEARNING_SHARE = 0.25  # Of the answers in all. Better labels narrow the shares' intervals, but only so far.


def choose(now: Situation) -> Choice:
    """Learn from a part of the answers. The rest go to the sample, which follows once there is nothing to learn."""
    in_all = USUAL_SAMPLE / (1 - _LEARNING_SHARE) if now.budget is None else now.budget
    if now.left == now.unanswered <= in_all:
        return Choice(now.left)  # Every row can be asked about.
    wanted = int(_LEARNING_SHARE * in_all) - now.outlook.known
    learn = max(0, min(wanted, now.left // 2)) if now.learns and not now.sampled[0] else 0
    return Choice(learn, answers=sample_size(now) - learn * (now.budget is not None) if learn else 0)


def sample_size(now: Situation) -> int:
    """Return how many more random rows to draw."""
    return min(now.room, max(0, USUAL_SAMPLE - now.sampled[1])) if now.budget is None else now.room
