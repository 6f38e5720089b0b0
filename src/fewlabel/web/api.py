"""What the page can do to a job: one method for each of its requests."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.job.rows import Rows
from fewlabel.job.spelling import settle
from fewlabel.loop.classes import as_text
from fewlabel.web import messages
from fewlabel.web.limits import asked_changes
from fewlabel.web.messages import Reply
from fewlabel.web.model_process import ModelProcess
from fewlabel.web.picks import Picks
from fewlabel.web.standing import Standing, in_words
from fewlabel.web.tabs import PAGE, Tab

_PATIENCE = 0.5  # Seconds for which a tab with no row waits for one, before it asks again.
_PRELOAD_PATIENCE = 5.0


class PageApi:
    """Answers the page's requests. Classes go to the page as text.

    Parameters
    ----------
    job : Job
    rows : Rows
    model : ModelProcess
    picks : Picks
    user : str or None
        The name to log for the first browser, until it gives another. The page asks everyone else, such as a
        colleague who comes through a tunnel.
    """

    def __init__(self, job: Job, rows: Rows, model: ModelProcess, picks: Picks, user: str | None) -> None:
        self._job, self._labeler, self.rows = job, job.labeler, rows
        self._model, self._picks, self._user = model, picks, user
        self._standing = Standing(job)
        self._tabs: dict[str, Tab] = {}
        self._users_browser: str | None = None

    def close(self) -> None:
        """Give back the rows of all tabs."""
        with suppress(FewlabelError):  # They come back by themselves soon.
            for tab in list(self._tabs.values()):
                tab.leave()

    def state(self, request: messages.Poll) -> Reply:
        """Say where the job stands, and whether the row on the tab's screen is still its own."""
        tab = self._tab(request)
        self._picks.follow()
        return self._state(tab) | {"kept": request.row is not None and tab.keep(request.row)}

    def saved(self, request: messages.ShownRow) -> bool:
        """Say whether the tab's answer to a row was stored, as the reply to it may have got lost."""
        return self._tab(request).first_answer(request.row, request.seen) is not None

    def next(self, request: messages.FromTab) -> Reply:
        """Give a row to a tab that has none, waiting a moment if there is none yet."""
        reply = self._turn(tab := self._tab(request))
        if reply["question"] or reply["stage"] == "done":
            return reply
        self._picks.wait(_PATIENCE)
        return self._turn(tab)

    def upcoming(self) -> list[str]:
        """List the pictures of the row that is likely to come next."""
        self._picks.wait_until_current(_PRELOAD_PATIENCE)
        rows = self._labeler.next_batch(1, self._picks.for_next_question()).reasons
        return [cell["url"] for row in rows for cell in self.rows.full(row)["cells"] if "url" in cell]

    def leave(self, request: messages.FromTab) -> None:
        """Take back the row of a tab that closes, or whose person is away."""
        self._tab(request).leave()

    def take_over(self, request: messages.FromTab) -> Reply:
        """Take back the rows that everyone else has, and go on with them."""
        self._labeler.release()
        return self._turn(self._tab(request))

    def answer(self, request: messages.Answer) -> Reply:
        """Store an answer, and give the next row."""
        tab, row, typed = self._tab(request), request.row, request.label
        label = self._job.classes_meant([typed])[typed] if typed and typed.strip() else None
        with self._labeler.writing() as state:  # One write to the disk, for the answer and the next question.
            receipt = tab.answer(row, label, request.seen, request.if_costly)
            notice = next(map(in_words, receipt.collisions), None)
            if label is None and row in state.answers:
                notice = f"Row {row} was answered “{state.label_of(row)}” meanwhile, and that stands."
            saved, question = tab.first_answer(row, request.seen) is not None, tab.question()
        return self._turn(tab, question) | {"saved": saved, "notice": notice}

    def undo(self, request: messages.Undo) -> Reply:
        """Take the tab's own answer back."""
        tab = self._tab(request)
        undone, notice = tab.undo(request.row, request.seen, request.if_costly)
        return self._turn(tab) | {"undone": undone, "notice": notice}

    def add_class(self, request: messages.NewClass) -> Reply:
        """Add a class, unless the name is another spelling of one. Its dialog says what a split costs."""
        classes = self._classes()
        name = settle([request.name], classes)[request.name]
        if name not in classes:
            self._labeler.add_class(
                name, classes.get(request.split_from or "", request.split_from), if_costly="confirmed"
            )
        return self._state(self._tab(request)) | {"added": name}

    def rename_class(self, request: messages.Rename) -> Reply:
        """Rename a class. A name that another class has merges the two, once the person has agreed."""
        others = self._classes()
        old = others.pop(request.old, request.old)
        name = settle([request.new], others)[request.new]
        if name in others and not request.merge:
            return {"merges_into": name}
        self._labeler.rename_class(old, others.get(name, name))
        return self._state(self._tab(request)) | {"renamed": name}

    def describe_class(self, request: messages.Description) -> Reply:
        """Say what a class means."""
        self._labeler.describe_class(self._classes().get(request.name, request.name), request.text)
        return self._state(self._tab(request))

    def remove_class(self, request: messages.OldClass) -> Reply:
        """Delete a class that has no answers."""
        self._labeler.remove_class(self._classes().get(request.name, request.name))
        return self._state(self._tab(request))

    def certify(self, request: messages.FromTab) -> Reply:
        """Start an audit now."""
        self._model.call("certify_now")
        (tab := self._tab(request)).leave(ask_again=False)
        return self._turn(tab)

    def limits(self, request: messages.Limits) -> Reply:
        """Change the goal or its level, or raise the budget."""
        changes = asked_changes(request, self._labeler.status().budget, self._labeler.classes)
        return self._go_on_with(changes, request)

    def next_step(self, request: messages.NextStep) -> Reply:
        """Take one of the steps that a finished job offers."""
        for step in self._labeler.status().next_steps:
            if step.text == request.text:
                return self._go_on_with(step.changes, request)
        raise FewlabelError("The job has changed meanwhile, and no longer offers that step.")

    def export(self, request: messages.Export, folder: Path) -> Path:
        """Write the labeled data, or the report, into a folder."""
        ending = "report.html" if request.format == "html" else f"labeled.{request.format}"
        path = folder / f"{Path(self._job.name).stem}-{ending}"
        self._model.call("export", path)
        return path

    def _go_on_with(self, changes: dict[str, Any], request: messages.Confirmable) -> Reply:
        self._labeler.configure(**changes, if_costly=request.if_costly)
        self._tab(request).leave(ask_again=False)
        return self.next(request)

    def _tab(self, request: messages.FromTab) -> Tab:
        if self._job.is_outdated:
            raise FewlabelError(f"The rows of {self._job.name} have changed. Run `fewlabel status` on it to go on.")
        with self._labeler.reading():
            if self._users_browser is None:
                self._users_browser = request.browser
        by = request.by or (self._user if request.browser == self._users_browser else None)
        tab = self._tabs[request.tab] = Tab(self._labeler, self._picks, f"{PAGE}{request.tab}#", by)
        return tab

    def _turn(self, tab: Tab, question: tuple[int | None, list[str]] | None = None) -> Reply:
        row, suggestions = question or tab.question()
        reply = self._state(tab)
        if row is None:
            return reply | {"question": None}
        with self._labeler.reading() as state:
            seen = state.history.last_asked(row, tab.channel)
        return reply | {"question": self.rows.full(row) | {"answered": False, "suggestions": suggestions, "seen": seen}}

    def _state(self, tab: Tab) -> Reply:
        return self._standing.told_to(tab) | {"trouble": self._picks.trouble}

    def _classes(self) -> dict[str, Any]:
        return {as_text(name): name for name in self._labeler.classes}
