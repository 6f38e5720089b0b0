"""The goal and the limits, as the page shows and changes them."""

from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.loop.checks import LIMITS, USUAL_RECALL
from fewlabel.loop.classes import as_text
from fewlabel.loop.status import Status
from fewlabel.web import messages


def shown_limits(status: Status) -> messages.Reply:
    """Return what the fields for the goal and the limits start from."""
    return {name: getattr(status, name) for name in LIMITS} | {
        "find": None if status.find is None else as_text(status.find),
        "usual_recall": USUAL_RECALL,
    }


def asked_changes(request: messages.Limits, budget: int | None, classes: list[Any]) -> dict[str, Any]:
    """Return a request as changes for `Labeler.configure`, or refuse it in the words of the page's fields."""
    if request.max_error is not None and not 0 < request.max_error < 1:
        raise FewlabelError("The error level must be above 0 and below 100 percent.")
    if request.min_recall is not None and not 0 < request.min_recall < 1:
        raise FewlabelError("The share to find must be above 0 and below 100 percent.")
    if budget and request.budget is not None and request.budget < budget:
        raise FewlabelError(f"The budget is {budget:,} rows. It can be raised, but not lowered.")
    changes = request.model_dump(include=set(LIMITS), exclude_unset=True)
    if request.find is not None:
        if request.find not in (by_text := {as_text(name): name for name in classes}):
            raise FewlabelError(f"There is no class “{request.find}”. Add it under Classes first.")
        changes["find"] = by_text[request.find]
    return changes
