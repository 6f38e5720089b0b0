"""The screen ahead of a new job's first question: its goal, its classes, and how its columns are taken."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.job.model_inputs import ModelInputs
from fewlabel.job.spelling import settle
from fewlabel.job.store import Store
from fewlabel.loop.checks import changed_limits
from fewlabel.loop.classes import as_text
from fewlabel.schema.inference import infer_and_read
from fewlabel.schema.schema import Schema, is_array
from fewlabel.web import messages
from fewlabel.web.limits import asked_changes, shown_limits

STARTED_ELSEWHERE = "The job has been started in another tab, with its settings. Load this page again."


def has_begun(job: Job) -> bool:
    """Say whether anyone has been asked anything, or any plan has been made."""
    with job.labeler.reading() as state:
        return bool(state.spent or state.plans or state.history.questions)


class FirstScreen:
    """Takes a new job's settings. Until then no plan is made, so no audit is spent on a goal that nobody chose.

    Parameters
    ----------
    job : Job
    begin : callable
        Takes the job with its new settings, and serves its questions.
    """

    def __init__(self, job: Job, begin: Callable[[Job], None]) -> None:
        self._job, self._begin = job, begin
        self._one_start = threading.Lock()
        self._started = False

    def defaults(self) -> messages.Reply:
        """Return the settings that the job has now."""
        job, schema = self._job, self._schema()
        unchangeable = [name for name in job.shown_columns if schema.kinds and name not in schema.kinds]
        roles = dict.fromkeys(unchangeable, "ignored") | job.data.columns.hidden
        return shown_limits(job.labeler.status()) | {
            "name": job.name,
            "rows": len(job.table),
            "classes": list(map(as_text, job.labeler.classes)),
            "columns": list(schema.kinds.items()),
            "other_columns": list(roles.items()),
            "has_embeddings": job.options.embeddings is not None,
        }

    def start(self, request: messages.Start) -> None:
        """Store the settings, all or none, and go on to the questions."""
        with self._one_start:
            if self._started:
                raise FewlabelError(STARTED_ELSEWHERE)
            self._store_settings(request)
            if request.classes or request.kinds:  # The limits are in the log, which the job follows by itself.
                self._job = Job.read(self._job.path, self._job.folder, {})
            self._begin(self._job)
            self._started = True

    def _store_settings(self, request: messages.Start) -> None:
        job, labeler = self._job, self._job.labeler
        listed = [] if labeler.classes else list(dict.fromkeys(settle(request.classes, []).values()))
        if len(listed) == 1 and "," in listed[0]:
            raise FewlabelError(f"“{listed[0]}” would be the only class. Put each class on a line of its own.")
        with labeler.reading() as state:
            labeler.check_room(listed)
            changes = asked_changes(request, state.budget, [*state.classes.names, *listed])
            changed_limits(state.limits, changes)  # A refusal comes ahead of the slow work.
        schema = self._schema_with(request.kinds)
        with labeler.writing():
            for name in listed:
                labeler.add_class(name)
            labeler.configure(**changes, if_costly="refuse")
            # The schema alone keeps the kinds, so that the command that started the job still resumes it.
            job.store.set("schema", schema)
            if listed:
                job.store.set("options", job.store.get("options") | {"classes": listed})

    def _schema(self) -> Schema:
        """Return the columns to learn from. An array's are ready features, and an audit of other labels has none."""
        stored = self._job.store.get("schema")
        return Schema.from_json(stored) if "columns" in stored and not is_array(self._job.table) else Schema({}, {})

    def _schema_with(self, kinds: dict[Any, str]) -> dict[str, Any]:
        """Return the fact "schema" with other kinds for some columns, once the model has accepted them."""
        job, schema, stored = self._job, self._schema(), self._job.store.get("schema")
        if not kinds:
            return stored
        if unknown := kinds.keys() - schema.kinds.keys():
            raise FewlabelError(f"The job does not learn from a column “{min(unknown)}”.")
        found, _ = infer_and_read(job.table, list(kinds), kinds, has_embeddings=True)
        changed = replace(schema, kinds=schema.kinds | found.kinds, formats=schema.formats | found.formats)
        trial = Store()
        trial.set("schema", stored | changed.to_json())
        ModelInputs(job.data, job.table, trial, job.folder / "cache").model().check()
        return trial.get("schema")
