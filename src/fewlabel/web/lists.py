"""The lists beside the question: history, search, review and classes. Nothing here changes the job."""

from collections import Counter
from heapq import nlargest

from fewlabel.files.sources import ArraySource
from fewlabel.job.job import Job
from fewlabel.job.rows import Rows
from fewlabel.loop.classes import as_text
from fewlabel.loop.events import DATA, SecondLook
from fewlabel.loop.history import Entry
from fewlabel.loop.people import disagreements
from fewlabel.loop.state import State
from fewlabel.web import messages
from fewlabel.web.messages import Reply
from fewlabel.web.model_process import ModelProcess
from fewlabel.web.picks import Picks
from fewlabel.web.search import search

_MOST_EDITED = 50


class Lists:
    """Answers the requests of the page's lists.

    Parameters
    ----------
    job : Job
    rows : Rows
    model : ModelProcess
    picks : Picks
    """

    def __init__(self, job: Job, rows: Rows, model: ModelProcess, picks: Picks) -> None:
        self._job, self._labeler, self._rows, self._model, self._picks = job, job.labeler, rows, model, picks
        self._is_array = isinstance(job.table.source, ArraySource)

    def row(self, request: messages.AboutRow) -> Reply:
        """Show a row that the person picked."""
        shown = self._rows.full(request.row)
        with self._labeler.reading() as state:
            dissent = [] if request.row in state.looks.due else state.dissent(request.row)
            others = list(dict.fromkeys(as_text(state.label_in(entry)) for entry in dissent))
            return shown | self._answer_of(request.row) | {"seen": state.seen, "others": others}

    def history(self, request: messages.History) -> Reply:
        """List the answers given in this job, latest first."""
        with self._labeler.reading() as state:
            entries = (_last_answer(state, row) for row in [*state.answers, *state.skipped])
            own = (entry for entry in entries if entry and entry.event.channel != DATA)
            latest = nlargest(request.count + 1, own, key=lambda entry: entry.position)
            said = [(entry.event, state.label_in(entry)) for entry in latest[: request.count]]
        rows = [
            self._brief(event.row) | {"by": event.by, "label": None if label is None else as_text(label)}
            for event, label in said
        ]
        return {"rows": rows, "more": len(latest) > request.count}

    def search(self, request: messages.Search) -> Reply:
        """List the rows that hold some words."""
        # Only the columns that the page shows: a hit in any other could give a guess away.
        columns = [] if self._is_array else [cell["column"] for cell in self._rows.full(0)["cells"]]
        rows = search(self._job.table, columns, request.query, request.count + 1, self._job.is_removed)
        return {"rows": [self._brief(row) for row in rows[: request.count]], "more": len(rows) > request.count}

    def review(self) -> Reply:
        """List the rows whose answers differ, the answers that the model doubts, and the rows that resemble no class.

        An audit hides the last two. So does a job that checks labels made elsewhere, as its guesses are those labels.
        They are not waited for while the model is late.
        """
        doubts, strange = ([], []) if self._hides_guesses() or self._picks.is_late else self._model.call("review")
        if self._hides_guesses():  # An audit may have begun meanwhile.
            doubts, strange = [], []
        with self._labeler.reading() as state:
            differing = disagreements(state)
        return {
            "edited": [self._brief(row) for row in self._labeler.status().to_check[:_MOST_EDITED]],
            "disagreements": [
                self._rows.brief(one.row)
                | {"answers": [(by, as_text(label)) for by, label in one.answers], "has_majority": one.has_majority}
                for one in differing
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
        return [list(map(self._rows.brief, found[name])) for name in request.classes]

    def classes(self) -> list[tuple[str, int]]:
        """Count people's answers by class."""
        with self._labeler.reading() as state:
            return list(Counter(as_text(state.classes.name(number)) for number in state.answers.values()).items())

    def _hides_guesses(self) -> bool:
        with self._labeler.reading() as state:
            return bool(self._job.options.predictions) or state.running_audit is not None

    def _answer_of(self, row: int) -> Reply:
        with self._labeler.reading() as state:
            return {
                "answered": state.touched(row),
                "label": as_text(state.label_of(row)) if row in state.answers else None,
            }

    def _brief(self, row: int) -> Reply:
        return self._rows.brief(row) | self._answer_of(row)


def _last_answer(state: State, row: int) -> Entry | None:
    """Return a row's latest second look, or else its standing answer or skip."""
    votes = state.history.votes(row) if row in state.looks.overruled else []
    return next((one for one in reversed(votes) if isinstance(one.event, SecondLook)), state.history.standing(row))
