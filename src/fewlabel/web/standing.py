"""Where a job stands, as every reply tells the page."""

from fewlabel.job.job import Job
from fewlabel.loop.answers import Collision
from fewlabel.loop.classes import as_text
from fewlabel.loop.state import State
from fewlabel.loop.status import describe, holders
from fewlabel.web.ending import ending_of
from fewlabel.web.keys import KeyAssigner, Keys
from fewlabel.web.limits import shown_limits
from fewlabel.web.messages import Reply
from fewlabel.web.tabs import Tab

_COUNTS = ("answers", "skipped", "certified", "guesses", "unlabeled")
_STATUS_FIELDS = ("stage", "message", "reachable_error", "can_certify", *_COUNTS)
_SETTLED_AFTER = 20  # Answers without a new class, after which another is no longer expected.


class Standing:
    """Describes a job's stage, counts, classes and keys.

    Parameters
    ----------
    job : Job
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        # The order in which classes appear in a column of guesses would hint at those guesses.
        self._alphabetical = bool(job.options.predictions or job.options.prior_column) and not job.options.declared
        self._assigner = KeyAssigner(alphabetical=self._alphabetical)
        self._keys: tuple[list[str], Keys] | None = None  # With the classes that they are for.

    def told_to(self, tab: Tab) -> Reply:
        """Return all that a tab shows of the job, apart from its rows."""
        with self._job.labeler.reading() as state:
            status, audit, step = describe(state), state.running_audit, tab.picks.step
            return {name: getattr(status, name) for name in _STATUS_FIELDS} | {
                "name": self._job.name,
                "version": [
                    state.evidence_version,
                    state.decisions,
                    len(status.collisions),
                    state.looks.taken,
                    bool(step),
                ],
                "preparing": step and step._asdict(),
                "needed": status.answers_needed,
                "certificate": status.certificate and str(status.certificate),
                **shown_limits(status),
                "measuring": bool(audit and not audit.audits),
                "finishing": bool(status.stage == "learning" and state.plan and state.plan.finishing),
                "ending": ending_of(status),
                "audited": bool(state.alphas),
                "checks_labels": bool(self._job.options.predictions),
                "others": [[who, len(rows)] for who, rows in holders(state, ignoring=tab.channel).items()],
                "collisions": len(status.collisions),
                "to_check": len(status.to_check),
                "batches": [str(batch) for batch in status.batches] if len(status.batches) > 1 else [],
                "own_collisions": [in_words(one) for one in status.collisions if tab.by in (one.by, one.other_by)],
                "leading_columns": [] if audit else tab.picks.leading_columns,
                "user": tab.by,
                **self._classes(state),
            }

    def _classes(self, state: State) -> Reply:
        names = list(map(as_text, state.classes.names))
        if self._keys is None or self._keys[0] != names:
            seen = self._assigner.seen
            self._keys = names, self._assigner.keys_after(self._job.store.read(seen)[: state.seen - seen])
        keys = self._keys[1]
        return {
            "classes": sorted(names) if self._alphabetical else names,
            "descriptions": [(as_text(name), text) for name, text in self._job.descriptions.items()],
            "declared": bool(self._job.options.declared),
            "renamed": [(old, as_text(new)) for old, new in state.classes.by_text().items() if old != as_text(new)],
            "keys": list(keys.by_class.items()),
            "suggestion_keys": keys.for_suggestions,
            "finding_classes": keys.last_new_class is not None and state.spent - keys.last_new_class < _SETTLED_AFTER,
        }


def in_words(collision: Collision) -> str:
    """Tell a person of a collision."""
    first, second = collision.by or "Someone", collision.other_by or "someone else"
    return (
        f"{first} answered “{collision.label}” for row {collision.row}, and {second} “{collision.other_label}”. "
        "The first answer stands until it is settled in Review."
    )
