"""What the last screen shows of a finished job."""

from fewlabel.audit.estimates import Estimates
from fewlabel.loop.classes import as_text
from fewlabel.loop.status import Status
from fewlabel.report.estimates import figures_of, largest_first
from fewlabel.web.messages import Reply


def ending_of(status: Status) -> Reply | None:
    """Return the estimates, what the labels rest on and the next steps; None until the job is done."""
    if not status.done:
        return None
    return {
        "estimates": status.estimates and _in_words(status.estimates),
        "reliance": list(status.reliance.items()),
        "steps": [
            {
                "text": step.text,
                "answers": step.answers,
                "changes_budget": step.changes.get("budget", status.budget) != status.budget,
                "budget": step.changes.get("budget"),
            }
            for step in status.next_steps
        ],
    }


def _in_words(estimates: Estimates) -> Reply:
    """Word the figures here, so that the page rounds them as the command line does."""
    return {
        "sentence": str(estimates),
        "n_sampled": estimates.n_sampled,
        "classes": [[as_text(name), *figures_of(estimates, name)] for name in largest_first(estimates)],
    }
