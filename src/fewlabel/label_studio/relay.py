"""The live loop between a job and a Label Studio project."""

import secrets
import time
from contextlib import closing

from fewlabel.errors import FewlabelError
from fewlabel.job.intake import former_names
from fewlabel.job.job import Job
from fewlabel.job.spelling import settle
from fewlabel.label_studio import predictions
from fewlabel.label_studio.replies import PLACE, Reply, Task, last_words
from fewlabel.label_studio.server import Server, UnreachableError
from fewlabel.label_studio.tasks import Tasks
from fewlabel.loop.events import Answered

PAUSE = 1.0  #: Seconds between looks at the open tasks.
REVIEW_EVERY = 60.0  #: Seconds between looks at all tasks, for corrections.
_OPEN_TASKS = 12  # Few, so that each is chosen with nearly all answers known.
_OPEN_PER_PERSON = 4
_REPORT_EVERY = 10  # Answers.
_FACT = "label studio"


class Relay:
    """Sends questions and takes answers. All that it must not forget is on the server or in the job."""

    def __init__(self, job: Job, url: str) -> None:
        self.server = Server(url)
        self._job, self._make = job, Tasks(job)
        fact = job.store.get(_FACT)
        self._mark: str = fact.get("mark") or f"fewlabel-{secrets.token_hex(8)}"
        self._met = fact.get("url") == self.server.url
        #: By row, the time of the last reply that was dealt with.
        self._taken: dict[int, float] = dict(fact.get("taken", []))
        self._classes: list[str] | None = None  # Those that the project offers; None until it is opened.
        self._tasks: dict[int, Task] = {}
        self._under_way: set[int] = set()  # Rows sent, but not yet seen on the server.
        self._review_at = 0.0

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
        self._save()  # The mark is on disk before any project has it.
        classes = self._job.labeler.classes
        self.server.open_project(self._mark, f"fewlabel: {self._job.name}", self._make.interface(self._mark))
        self._classes, self._met = classes, True
        self._save()
        _say(f"Answer at {self.server.project_url} with 'Label All Tasks'. Ctrl-C stops here; the job resumes later.")

    def _save(self) -> None:
        url = self.server.url if self._met else self._job.store.get(_FACT).get("url")
        self._job.store.set(_FACT, {"mark": self._mark, "url": url, "taken": list(self._taken.items())})

    def _collect(self) -> bool:
        """Read the open tasks, or all of them when a review is due, and say whether it was all."""
        review = time.monotonic() >= self._review_at
        first = 0 if review else min((task.id for task in self._open_tasks()), default=max(self._tasks, default=0) + 1)
        found = [task for task in self.server.tasks(first) if task.row is not None]
        found = predictions.recall_predictions(self._job, found)
        self._under_way -= {task.row for task in found if task.id not in self._tasks}
        self._tasks = {task.id: task for task in [*(task for task in self._tasks.values() if task.id < first), *found]}
        if review:
            self._review_at, self._under_way = time.monotonic() + REVIEW_EVERY, set()

        asked = [(task.row, task) for task in self._tasks.values() if task.row is not None]
        news = {row: reply for row, reply in last_words(asked).items() if reply.at != self._taken.get(row)}
        swayed = predictions.swayed_tasks(self._job, asked, news)
        news = {row: reply for row, reply in news.items() if row not in swayed}
        for row, reply in sorted(news.items(), key=lambda pair: pair[1].at):
            self._take(row, reply)
            self._taken[row] = reply.at
        if news:
            self._save()  # After the answers: a crash in between has them taken again, which changes nothing.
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

    def _take(self, row: int, reply: Reply) -> None:
        labeler = self._job.labeler
        try:
            label = None if reply.skipped else self._class_of(reply)
        except FewlabelError as error:
            _say(f"The answer to row {row} does not count. {error}")
            return
        answers = labeler.answers
        if row in answers and label in (None, answers[row]):
            return
        if answers.get(row) is not None:
            last = next(event for event in reversed(labeler.events) if isinstance(event, Answered) and event.row == row)
            if not (last.by or "").startswith(PLACE) and (last.at or 0) > reply.at:
                return  # Someone has since answered it outside Label Studio.
        labeler.tell([row], [label], by=reply.by)

    def _class_of(self, reply: Reply) -> str:
        labeler, declared = self._job.labeler, bool(self._job.options.declared)
        meant = settle(reply.labels, labeler.classes, declared=declared, renamed=former_names(labeler.events))
        label, *others = dict.fromkeys(meant.values())
        if others:
            raise FewlabelError(f"It has both {label!r} and {others[0]!r}.")
        return label

    def _open_tasks(self) -> list[Task]:
        answers = self._job.labeler.answers
        return [task for task in self._tasks.values() if not task.replies and task.row not in answers]

    def _supply(self) -> None:
        """Fill the queue. A row whose task was deleted or got no usable answer is free to be chosen again."""
        labeler = self._job.labeler
        if (classes := labeler.classes) != self._classes:
            self.server.set_interface(self._make.interface(self._mark))
            self._classes = classes
        asked = sorted({task.row for task in self._open_tasks() if task.row is not None} | self._under_way)
        people = {event.by for event in labeler.events[-50:] if isinstance(event, Answered)}
        room = _OPEN_TASKS + _OPEN_PER_PERSON * max(len(people) - 1, 0) - len(asked)
        labeler.advance(asked)
        if room > 0 and (rows := labeler.ask(room, exclude=asked).tolist()):
            self._job.hand_out(rows)  # First, so that no export can give these rows' guesses away.
            self.server.send(self._make.of(rows))
            self._under_way |= set(rows)


def _say(message: str) -> None:
    print(message, flush=True)
