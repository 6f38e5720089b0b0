"""What the page can do with a job: one method for each of its requests."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from fewlabel.job.job import Job
from fewlabel.job.rows import Rows
from fewlabel.job.spelling import settle
from fewlabel.loop.events import Answered, AuditStarted
from fewlabel.web import messages
from fewlabel.web.dealer import Dealer

Reply = dict[str, Any]

_PATIENCE = 1.0  # seconds for which a tab with no row waits for one, before it asks again
_FOUND = 30
_REVIEWED = 10


class Desk:
    """Answers the page's requests.

    Parameters
    ----------
    job
    dealer
    user
        The name to log for a person who gives none. None makes the page ask.
    """

    def __init__(self, job: Job, dealer: Dealer, user: str | None) -> None:
        self._job, self._labeler, self._dealer, self._user = job, job.labeler, dealer, user
        self.rows = Rows(job)

    def state(self, request: messages.Poll) -> Reply:
        """Say where the job stands, to a tab that has a row."""
        self._dealer.keep(request.tab, request.active)
        return self._state(request)

    def next(self, request: messages.FromTab) -> Reply:
        """Deal a row to a tab that has none."""
        return self._turn(request, _PATIENCE)

    def upcoming(self) -> list[str]:
        """List the pictures of the row that is likely to come next."""
        row = self._dealer.upcoming()
        return [] if row is None else [cell["url"] for cell in self.rows.full(row)["cells"] if "url" in cell]

    def leave(self, request: messages.FromTab) -> None:
        """Take back the row of a tab that closes."""
        self._dealer.release(request.tab)

    def answer(self, request: messages.Answer) -> Reply:
        """Store an answer, and deal the next row. Of two answers to one question, the first stands."""
        row, label = request.row, request.label
        saved = self._dealer.answer(row, label, request.by or self._user, correct=request.correct)
        notice = None
        if not saved and (first := self._dealer.answers.get(row)) != label:
            what = "skipped" if first is None else f"answered “{first}”"
            notice = f"Row {row} was {what} meanwhile, and that stands. To change it, pick it in the history."
        return self._turn(request) | {"saved": saved, "notice": notice}

    def undo(self, request: messages.AboutRow) -> Reply:
        """Take an answer back, and ask its question again."""
        self._dealer.undo(request.tab, request.row, request.by or self._user)
        return self._turn(request)

    def row(self, request: messages.AboutRow) -> Reply:
        """Show a row that the person picked."""
        shown = self.rows.full(request.row) | self._answer_of(request.row)
        if not shown["answered"]:  # An audit may reach it while it is on the screen.
            self._job.hand_out([request.row])
        return shown

    def history(self, request: messages.History) -> Reply:
        """List the answers given in this job, latest first."""
        answers = self._dealer.answers
        people: dict[int, str | None] = {}
        for event in reversed(self._labeler.events):
            if isinstance(event, Answered) and not event.given and event.row in answers:
                people.setdefault(event.row, event.by)
                if len(people) > request.count:
                    break
        rows = [self._brief(row) | {"by": by} for row, by in islice(people.items(), request.count)]
        return {"rows": rows, "more": len(people) > request.count}

    def search(self, request: messages.Search) -> Reply:
        """List the rows that hold some words."""
        rows = self.rows.search(request.query, _FOUND + 1)
        return {"rows": [self._brief(row) for row in rows[:_FOUND]], "more": len(rows) > _FOUND}

    def review(self) -> Reply:
        """List the answers that the model doubts, and the rows that resemble no class. An audit hides both."""
        labeler = self._labeler
        doubts, strange = self._dealer.in_background(lambda: (labeler.doubtful(_REVIEWED), labeler.strange(_REVIEWED)))
        if labeler.status().stage == "auditing":
            return {"doubtful": [], "strange": []}
        return {
            "doubtful": [self._brief(one.row) | {"guess": one.guess, "chance": one.chance} for one in doubts],
            "strange": [self._brief(row) for row in strange.tolist()],
        }

    def examples(self, request: messages.Examples) -> list[list[Reply]]:
        """List people's latest answers of each of some classes."""
        found: dict[str, list[Reply]] = {name: [] for name in request.classes}
        for row, label in reversed(self._dealer.answers.items()):
            if label in found and len(found[label]) < request.count:
                found[label].append(self.rows.brief(row))
        return [found[name] for name in request.classes]

    def classes(self) -> list[tuple[str | None, int]]:
        """Count people's answers by class."""
        return list(Counter(self._dealer.answers.values()).items())

    def add_class(self, request: messages.NewClass) -> Reply:
        """Add a class, unless the name is another spelling of one."""
        classes = self._labeler.classes
        name = settle([request.name], classes)[request.name]
        if name not in classes:
            self._labeler.add_class(name, request.split_from)
        return self._state(request) | {"added": name}

    def rename_class(self, request: messages.Rename) -> Reply:
        """Rename a class. A name that another class has merges the two, once the person has agreed."""
        others = [name for name in self._labeler.classes if name != request.old]
        name = settle([request.new], others)[request.new]
        if name in others and not request.merge:
            return {"merges_into": name}
        self._labeler.rename_class(request.old, name)
        return self._state(request) | {"renamed": name}

    def certify(self, request: messages.FromTab) -> Reply:
        """Start an audit now."""
        self._dealer.replan(request.tab, self._labeler.certify_now)
        return self._turn(request)

    def limits(self, request: messages.Limits) -> Reply:
        """Change the error level or the budget, by the rules of the command line."""
        changes = {"max_error": request.max_error, "budget": request.budget}
        replace(self._job.options, budget=self._labeler.status().budget).resumed(changes, self._job.folder, [])
        self._dealer.replan(request.tab, lambda _: self._labeler.configure(**changes))
        return self._turn(request)

    def export(self, request: messages.Export, folder: Path) -> Path:
        """Write the labeled data, or the report, into a folder."""
        from fewlabel.report.html import write_report

        job, stem = self._job, Path(self._job.name).stem
        job.hand_out(self._dealer.open_rows())  # in case another process has just started an audit
        if request.format != "html":
            path = folder / f"{stem}-labeled.{request.format}"
            self._dealer.in_background(lambda: job.export(path, listed=False))
            return path
        path = folder / f"{stem}-report.html"
        self._dealer.in_background(
            lambda: write_report(
                path, job.labeler, title=job.name, describe_row=self.rows.describe, withhold=job.open_rows()
            )
        )
        return path

    def _turn(self, request: messages.FromTab, patience: float = 0) -> Reply:
        row = self._dealer.deal(request.tab, patience)
        question = None
        if row is not None:
            question = self.rows.full(row) | {"answered": False, "suggestions": self._dealer.suggestions(row)}
        return self._state(request) | {"question": question}

    def _state(self, request: messages.FromTab) -> Reply:
        events, status = self._labeler.events, self._labeler.status()
        shown = ("stage", "message", "answers", "certified", "guesses", "max_error", "budget", "reachable_error")
        return {name: getattr(status, name) for name in shown} | {
            "name": self._job.name,
            "version": len(events),
            "needed": status.answers_needed,
            "certificate": status.certificate and str(status.certificate),
            "audited": AuditStarted in map(type, events),
            "classes": self._ordered_classes(),
            "declared": bool(self._job.options.declared),
            "others": self._dealer.others(request.tab),
            "user": self._user,
            "trouble": self._dealer.trouble,
        }

    def _ordered_classes(self) -> list[str]:
        """Return the classes in the order of their keys. The order of a column of guesses would hint at them."""
        options, classes = self._job.options, self._labeler.classes
        return sorted(classes) if (options.predictions or options.prior_column) and not options.declared else classes

    def _answer_of(self, row: int) -> Reply:
        answers = self._dealer.answers
        return {"answered": row in answers, "label": answers.get(row)}

    def _brief(self, row: int) -> Reply:
        return self.rows.brief(row) | self._answer_of(row)
