"""Keeping out answers from people who may have seen a model's prediction.

People tend to agree with a guess that they are shown, so an audit of such answers finds too few errors.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from fewlabel.job.job import Job
from fewlabel.label_studio.replies import Reply, Task
from fewlabel.loop.classes import as_text

_FACT = "label studio predictions"
_LISTED = 10

#: Why fewlabel refuses, for its messages.
REASON = "An audit holds only if people answer without seeing a model's guess."
#: The other way out, for its messages.
WITHOUT_AUDIT = "A job with --goal most --max-error none takes such answers, and gives no certificate."


def needs_blind_answers(job: Job) -> bool:
    """Say whether the job audits or measures. If it does, any row may come up among its random ones."""
    with job.labeler.reading() as state:
        return state.limits.has_end


def swayed_tasks(job: Job, asked: Iterable[tuple[int, Task]], replies: list[tuple[int, Reply]]) -> dict[int, Task]:
    """Find the replies that the job must not take, as they may have been given with a prediction in view.

    Parameters
    ----------
    job
    asked
        Each task, after its row.
    replies
        The replies that are about to be taken, each after its row.

    Returns
    -------
    dict
        By row, the task of such a reply. Skips are never among them, since an audit counts a skip as an error, and
        nor are answers that the job has already.
    """
    if not needs_blind_answers(job):
        return {}
    answers, swayed, due = job.labeler.answers, {}, set(replies)
    for row, task in asked:
        for reply in task.replies:
            if task.predicted_at is None or (row, reply) not in due:
                continue
            came_first = 0 < reply.at < task.predicted_at
            if not (came_first or reply.skipped or (row in answers and as_text(answers[row]) in reply.labels)):
                swayed[row] = task
    return swayed


def remember_predictions(job: Job, tasks: Iterable[Task]) -> None:
    """Note since when tasks have had predictions, since deleting a prediction does not make it unseen."""
    known = _remembered(job) | {(task.id, task.key): task.predicted_at for task in tasks}
    job.store.set(_FACT, {"tasks": [[*task, at] for task, at in known.items()]})


def recall_predictions(job: Job, tasks: Iterable[Task]) -> list[Task]:
    """Return the tasks, with `predicted_at` set also where a prediction was noted and has since been deleted."""
    known = _remembered(job)
    return [replace(task, predicted_at=known.get((task.id, task.key), task.predicted_at)) for task in tasks]


def name_tasks(tasks: Collection[Task]) -> str:
    """Return words such as "tasks 4, 7"."""
    ids = sorted(task.id for task in tasks)
    more = f" and {len(ids) - _LISTED:,} more" if len(ids) > _LISTED else ""
    return f"task{'s' * (len(ids) > 1)} {', '.join(map(str, ids[:_LISTED]))}{more}"


def _remembered(job: Job) -> dict[tuple[int, str | None], float | None]:
    return {(number, key): at for number, key, at in job.store.get(_FACT).get("tasks", [])}
