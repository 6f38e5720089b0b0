"""What the page can do with a job: one method for each of its requests."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from heapq import nlargest
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.job.rows import Rows
from fewlabel.job.spelling import settle
from fewlabel.loop.answers import Collision, open_collisions
from fewlabel.loop.classes import as_text
from fewlabel.loop.events import DATA
from fewlabel.loop.model import check_same_rows
from fewlabel.loop.status import describe, holders
from fewlabel.web import messages
from fewlabel.web.model_process import ModelProcess
from fewlabel.web.picks import Picks
from fewlabel.web.tabs import PAGE, Tab

Reply = dict[str, Any]

_PATIENCE = 0.5  # Seconds for which a tab with no row waits for one, before it asks again.
_PRELOAD_PATIENCE = 5.0
_FOUND = 30
_STATUS_FIELDS = ("stage", "message", "answers", "certified", "guesses", "max_error", "budget", "reachable_error")


class PageApi:
    """Answers the page's requests. Classes go to the page as text.

    Parameters
    ----------
    job : Job
    rows : Rows
    model : ModelProcess
    picks : Picks
    user : str or None
        The name to log for a person who gives none. None makes the page ask.
    """

    def __init__(self, job: Job, rows: Rows, model: ModelProcess, picks: Picks, user: str | None) -> None:
        self._job, self._labeler, self.rows = job, job.labeler, rows
        self._model, self._picks, self._user = model, picks, user
        self._tabs: dict[str, Tab] = {}

    def close(self) -> None:
        """Give back the rows of all tabs."""
        with suppress(FewlabelError):  # They come back by themselves soon.
            for tab in list(self._tabs.values()):
                tab.leave()

    def state(self, request: messages.Poll) -> Reply:
        """Say where the job stands, and whether the row on the tab's screen is still its own."""
        tab = self._tab(request)
        self._picks.follow()
        if request.row is None:
            return self._state(tab)
        # The reply to an answer may have got lost.
        saved = tab.first_answer(request.row, request.seen) is not None
        return self._state(tab) | {"kept": tab.keep(request.row), "saved": saved}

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
        rows = self._labeler.next_batch(1, self._picks.rows).reasons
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
            notice = next(map(_in_words, receipt.collisions), None)
            if label is None and row in state.answers:
                notice = f"Row {row} was answered “{state.label_of(row)}” meanwhile, and that stands."
            saved, question = tab.first_answer(row, request.seen) is not None, tab.question()
        return self._turn(tab, question) | {"saved": saved, "notice": notice}

    def undo(self, request: messages.Undo) -> Reply:
        """Take the tab's own answer back."""
        tab = self._tab(request)
        undone, notice = tab.undo(request.row, request.seen, request.if_costly)
        return self._turn(tab) | {"undone": undone, "notice": notice}

    def row(self, request: messages.AboutRow) -> Reply:
        """Show a row that the person picked."""
        shown = self.rows.full(request.row)
        with self._labeler.reading() as state:
            others = [as_text(state.label_in(entry)) for entry in state.dissent(request.row)]
            return shown | self._answer_of(request.row) | {"seen": state.seen, "others": others}

    def history(self, request: messages.History) -> Reply:
        """List the answers given in this job, latest first."""
        with self._labeler.reading() as state:
            standing = map(state.history.standing, state.history.replies)
            entries = (one for one in standing if one and state.touched(one.event.row) and one.event.channel != DATA)
            latest = [entry.event for entry in nlargest(request.count + 1, entries, key=lambda entry: entry.position)]
        rows = [self._brief(event.row) | {"by": event.by} for event in latest[: request.count]]
        return {"rows": rows, "more": len(latest) > request.count}

    def search(self, request: messages.Search) -> Reply:
        """List the rows that hold some words."""
        rows = self.rows.search(request.query, _FOUND + 1)
        return {"rows": [self._brief(row) for row in rows[:_FOUND]], "more": len(rows) > _FOUND}

    def review(self) -> Reply:
        """List the collisions, the answers that the model doubts, and the rows that resemble no class.

        An audit hides the last two.
        """
        doubts, strange = ([], []) if self._is_auditing() else self._model.call("review")
        if self._is_auditing():
            doubts, strange = [], []
        with self._labeler.reading() as state:
            collisions = open_collisions(state)
        return {
            "collisions": [
                self._brief(one.row) | {"first_by": one.by, "other": as_text(one.other_label), "other_by": one.other_by}
                for one in collisions
            ],
            "doubtful": [self._brief(row) | {"guess": guess, "chance": chance} for row, guess, chance in doubts],
            "strange": [self._brief(row) for row in strange],
        }

    def examples(self, request: messages.Examples) -> list[list[Reply]]:
        """List people's latest answers of each of some classes."""
        found: dict[str, list[int]] = {name: [] for name in request.classes}
        with self._labeler.reading() as state:
            for row in reversed(state.answers):
                if len(rows := found.get(as_text(state.label_of(row)), [])) < request.count:
                    rows.append(row)
        return [list(map(self.rows.brief, found[name])) for name in request.classes]

    def classes(self) -> list[tuple[str, int]]:
        """Count people's answers by class."""
        with self._labeler.reading() as state:
            return list(Counter(as_text(state.classes.name(number)) for number in state.answers.values()).items())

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

    def certify(self, request: messages.FromTab) -> Reply:
        """Start an audit now."""
        self._model.call("certify_now")
        (tab := self._tab(request)).leave(ask_again=False)
        return self._turn(tab)

    def limits(self, request: messages.Limits) -> Reply:
        """Change the error level or the budget, by the rules of the command line."""
        changes: dict[str, Any] = {"max_error": request.max_error, "budget": request.budget}
        replace(self._job.options, budget=self._labeler.status().budget).resumed(changes, self._job.folder, [])
        self._labeler.configure(**changes, if_costly=request.if_costly)
        self._tab(request).leave(ask_again=False)
        return self.next(request)

    def export(self, request: messages.Export, folder: Path) -> Path:
        """Write the labeled data, or the report, into a folder."""
        ending = "report.html" if request.format == "html" else f"labeled.{request.format}"
        path = folder / f"{Path(self._job.name).stem}-{ending}"
        self._model.call("export", path)
        return path

    def _tab(self, request: messages.FromTab) -> Tab:
        with self._labeler.reading() as state:
            check_same_rows(state, len(self._job.table))
        tab = self._tabs[request.tab] = Tab(
            self._labeler, self._picks, f"{PAGE}{request.tab}#", request.by or self._user
        )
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
        options = self._job.options
        with self._labeler.reading() as state:
            status, classes = describe(state), list(map(as_text, state.classes.names))
            if (options.predictions or options.prior_column) and not options.declared:
                classes.sort()  # This is the order of the keys, and that of a column of guesses would hint at them.
            return {name: getattr(status, name) for name in _STATUS_FIELDS} | {
                "name": self._job.name,
                "version": [state.evidence_version, state.decisions, len(status.collisions)],
                "needed": status.answers_needed,
                "certificate": status.certificate and str(status.certificate),
                "audited": bool(state.alphas),
                "classes": classes,
                "declared": bool(options.declared),
                "others": [[who, len(rows)] for who, rows in holders(state, ignoring=tab.channel).items()],
                "collisions": len(status.collisions),
                "own_collisions": [_in_words(one) for one in status.collisions if tab.by in (one.by, one.other_by)],
                "user": self._user,
                "trouble": self._picks.trouble,
            }

    def _is_auditing(self) -> bool:
        with self._labeler.reading() as state:
            return state.running_audit is not None

    def _classes(self) -> dict[str, Any]:
        return {as_text(name): name for name in self._labeler.classes}

    def _answer_of(self, row: int) -> Reply:
        with self._labeler.reading() as state:
            return {
                "answered": state.touched(row),
                "label": as_text(state.label_of(row)) if row in state.answers else None,
            }

    def _brief(self, row: int) -> Reply:
        return self.rows.brief(row) | self._answer_of(row)


def _in_words(collision: Collision) -> str:
    first, second = collision.by or "Someone", collision.other_by or "someone else"
    return (
        f"{first} answered “{collision.label}” for row {collision.row}, and {second} “{collision.other_label}”. "
        "The first answer stands until it is settled in Review."
    )
