"""The live loop between a job and a Label Studio project."""

import secrets
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

from fewlabel.errors import CertificateCostError, FewlabelError
from fewlabel.job.job import Job
from fewlabel.label_studio import predictions
from fewlabel.label_studio.replies import CHANNEL, Reply, Task, last_words, unheard
from fewlabel.label_studio.server import Server, UnreachableError
from fewlabel.label_studio.tasks import Tasks, stale_rows

PAUSE = 1.0  #: Seconds between looks at the open tasks.
REVIEW_EVERY = 60.0  #: Seconds between looks at all tasks, for corrections.
RESEND_AFTER = 120.0  #: Seconds for which an open task may hold others up, before its row is sent again.
_HOLD_SECONDS = 86_400.0  # People can finish the open tasks while fewlabel is not running.
_RECENT_SECONDS = 600  # Whoever has answered within this time counts as working.
_OPEN_TASKS = 12  # Few, so that each is chosen with nearly all answers known.
_OPEN_PER_PERSON = 4
_REPORT_EVERY = 10  # Answers.
_FACT = "label studio"


class Relay:
    """Sends questions and takes answers. All that it must not forget is on the server or in the job."""

    def __init__(self, job: Job, url: str) -> None:
        self.server = Server(url)
        self._job, self._make = job, Tasks(job)
        self._reached = False
        self._classes: list[Any] | None = None  # Those that the project offers; None until it is opened.
        self._tasks: dict[int, Task] = {}
        self._first_seen: dict[int, float] = {}  # By task.
        self._dealt_with: set[tuple[int, Reply]] = set()  # So that each refusal is told once.
        self._under_way: set[int] = set()  # Rows sent, but not yet seen on the server.
        self._review_at = 0.0

    @cached_property
    def _mark(self) -> str:
        """The random name by which the job finds its project."""
        return self._job.store.get(_FACT).get("mark") or f"fewlabel-{secrets.token_hex(8)}"

    @property
    def _met(self) -> bool:
        """Whether this server has ever answered for this job."""
        return self._reached or self._job.store.get(_FACT).get("url") == self.server.url

    def run(self) -> None:
        """Go on until the job is done, and wait for a server that is away."""
        waiting, said = False, ("", 0)
        with closing(self.server):
            while True:
                try:
                    if self.step():
                        return
                    waiting = False
                    status = self._job.labeler.status()
                    if (reached := (status.stage, status.answers // _REPORT_EVERY)) != said:
                        _say(f"Answers so far: {status.answers:,}. {status.message}")
                    said = reached
                except UnreachableError as error:
                    if not self._met:  # More likely a slip in the address than a restart.
                        raise
                    if not waiting:
                        _say(f"{error} Waiting for it; no answer is lost.")
                    waiting = True
                time.sleep(PAUSE)

    def step(self) -> bool:
        """Take new answers, send the next questions, and say whether the job is done."""
        if self._job.is_outdated:
            self._job = Job.read_taken_in(self._job.path, self._job.folder)
            self._make = Tasks(self._job)
        try:
            if self._classes is None:
                self._open()
            reviewed = self._collect()
            self._supply()
        except UnreachableError:
            self._review_at = 0.0  # Only the server knows how far the last request got.
            raise
        if not self._job.labeler.status().done:
            return False
        self._review_at = 0.0  # A late correction may yet change the verdict.
        return reviewed or self.step()

    def _open(self) -> None:
        self._job.labeler.expect_people()
        self._save()  # The mark is on disk before any project has it.
        classes = self._job.labeler.classes
        self.server.open_project(self._mark, f"fewlabel: {self._job.name}", self._make.interface(self._mark))
        self._classes, self._reached = classes, True
        self._save()
        _say(f"Answer at {self.server.project_url} with 'Label All Tasks'. Ctrl-C stops here; the job resumes later.")

    def _save(self) -> None:
        url = self.server.url if self._met else self._job.store.get(_FACT).get("url")
        self._job.store.set(_FACT, {"mark": self._mark, "url": url})

    def _collect(self) -> bool:
        """Read the open tasks, or all of them when a review is due, and say whether it was all."""
        review = time.monotonic() >= self._review_at
        first = 0 if review else min((task.id for task in self._open_tasks()), default=max(self._tasks, default=0) + 1)
        found = [task for task in self.server.tasks(first) if task.row is not None]
        found = predictions.recall_predictions(self._job, found)
        self._under_way -= {task.row for task in found if task.id not in self._tasks}
        self._first_seen = {task.id: time.monotonic() for task in found} | self._first_seen
        self._tasks = {task.id: task for task in [*(task for task in self._tasks.values() if task.id < first), *found]}
        if review:
            self._review_at, self._under_way = time.monotonic() + REVIEW_EVERY, set()

        asked = [(task.row, task) for task in self._tasks.values() if task.row is not None]
        with self._job.labeler.reading() as state:
            news = [word for word in unheard(last_words(asked), state) if word not in self._dealt_with]
        swayed = predictions.swayed_tasks(self._job, asked, news)
        stale = stale_rows(self._job, self._tasks.values()) if news else set()
        for row, reply in news:
            if row not in swayed:
                self._take(row, reply, stale=row in stale)
                self._dealt_with.add((row, reply))
        # Last, so that the other answers are safe before anyone deletes tasks.
        self._refuse_predictions(list(swayed.values()))
        return review

    def _refuse_predictions(self, swayed: list[Task]) -> None:
        """Stop where predictions may have swayed an answer, or may sway one that the job still needs."""
        going_on = predictions.needs_blind_answers(self._job) and not self._job.labeler.status().done
        spoiled = swayed + [task for task in self._open_tasks() if going_on and task.predicted_at is not None]
        steps = []
        if spoiled:
            predictions.remember_predictions(self._job, spoiled)
            steps.append(f"delete {predictions.name_tasks(spoiled)} (or all tasks), whose rows can be asked again")
        if going_on and self.server.has_model():
            steps.insert(0, "disconnect the model under Settings > Model")
        if steps:
            raise FewlabelError(
                f"The project {self.server.project_url} can show a model's predictions. {predictions.REASON} There, "
                f"{', and '.join(steps)}. Then run the command again. The job has all answers that were given "
                f"without a prediction. {predictions.WITHOUT_AUDIT}"
            )

    def _take(self, row: int, reply: Reply, *, stale: bool) -> None:
        labeler = self._job.labeler
        try:
            with labeler.reading() as state:
                answer = reply.as_answer(row, None if reply.skipped else self._class_of(reply), state)
        except FewlabelError as error:
            _say(f"The answer to row {row} does not count. {error}")
            return
        try:
            for collision in labeler.submit([replace(answer, stale=stale)]).collisions:
                _say(f"Two answers to {collision}. Settle it in the page's Review.")
        except CertificateCostError as error:  # Its author cannot be asked from here.
            labeler.set_aside(answer)
            _say(f"Row {row}, from {reply.by}: {error} It waits in the page's Review, to be confirmed.")

    def _class_of(self, reply: Reply) -> Any:
        label, *others = dict.fromkeys(self._job.classes_meant(reply.labels).values())
        if others:
            raise FewlabelError(f"It has both {label!r} and {others[0]!r}.")
        return label

    def _open_tasks(self) -> list[Task]:
        with self._job.labeler.reading() as state:

            def is_wanted(row: int, look: int) -> bool:
                return state.history.asked_again_at(row, CHANNEL) == look if look else not state.touched(row)

            return [task for task in self._tasks.values() if not task.replies and is_wanted(task.row or 0, task.look)]

    def _supply(self) -> None:
        """Fill the queue."""
        labeler = self._job.labeler
        if (classes := labeler.classes) != self._classes:
            self.server.set_interface(self._make.interface(self._mark))
            self._classes = classes
        asked = {task.row for task in self._open_tasks() if task.row is not None} | self._under_way
        self._keep_held(asked)
        replies = (reply for task in self._tasks.values() for reply in task.replies)
        people = {reply.by for reply in replies if reply.at > time.time() - _RECENT_SECONDS}
        room = _OPEN_TASKS + _OPEN_PER_PERSON * max(len(people) - 1, 0) - len(asked)
        picks = labeler.picks(max(room, 0), asked)
        rows = labeler.hand_out(room, CHANNEL, None, _HOLD_SECONDS, picks, exclude=asked) if room > 0 else []
        rows += self._stuck(job_waits=room > 0 and not rows and not labeler.status().done)
        if rows:
            self.server.send(self._make.of(rows))
            self._under_way |= set(rows)

    def _keep_held(self, asked: set[int]) -> None:
        """Make the log agree with the project. A row whose task was deleted, or got no usable answer, is free again."""
        labeler, soon = self._job.labeler, time.time() + _HOLD_SECONDS / 2
        if gone := set(labeler.held_by(CHANNEL)) - asked:
            labeler.release(sorted(gone))
        with labeler.reading() as state:
            known = state.history.questions
            expiring = [
                row
                for row in sorted(asked)
                if row not in known or (known[row].channel == CHANNEL and known[row].until < soon)
            ]
        if expiring:
            labeler.hold(expiring, CHANNEL, None, _HOLD_SECONDS)

    def _stuck(self, job_waits: bool) -> list[int]:
        """Return the rows to send again, since their tasks seem to be locked by someone who has left.

        Label Studio locks a task for a day to whoever opens it, and does not show that. It offers tasks in order, so
        one that was passed over is locked. So may be those that the job is waiting for. The first task stays, so
        that its answer still counts.
        """
        tasks, held = self._open_tasks(), set(self._job.labeler.held_by(CHANNEL)) - self._under_way
        last_answered = max((task.id for task in self._tasks.values() if task.replies), default=0)
        copies, latest = Counter(task.row for task in tasks), {task.row: task for task in tasks}
        return [
            row
            for row, task in latest.items()
            if row is not None and row in held and time.monotonic() - self._first_seen[task.id] > RESEND_AFTER
            if task.id < last_answered or (job_waits and copies[row] == 1)
        ]


def _say(message: str) -> None:
    print(message, flush=True)
