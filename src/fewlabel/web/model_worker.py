"""The process in which the page's model fits. It learns of the answers from the log, and logs its decisions there."""

import logging
import os
import pickle
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.loop.classes import as_text
from fewlabel.progress import reporting_to
from fewlabel.web.keys import FEW_CLASSES

_SUGGESTIONS = 9
_REVIEWED = 10
_FEW_COLUMNS = 24  # These fit on the screen, so they keep the file's order.
_LEADING_COLUMNS = 9
_REORDER = 1.25  # The columns keep their places until the answers have grown by this factor.


class ModelWorker:
    """All that the page needs a model for. Each method answers one call of `ModelProcess`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._leading: list[str] = []
        self._answers_at_leading = 0

    def picks(self, count: int) -> tuple[list[int], dict[int, list[str]]]:
        """Make any decision that is due, and return the next picks, and suggestions for the next questions."""
        labeler = self._job.labeler
        labeler.model.prepare()  # First, so that the fit knows the answers that are given meanwhile.
        picks = labeler.picks(count)
        with labeler.reading() as state:
            state, rows = state.copy(), list(labeler.next_batch(count, picks).reasons)
        if not rows or len(state.classes) <= FEW_CLASSES:
            return picks, {}
        likeliest = labeler.likeliest(state, np.array(rows), _SUGGESTIONS)
        return picks, {row: list(map(as_text, names)) for row, names in zip(rows, likeliest, strict=True) if names}

    def fit(self) -> None:
        """Fit the model to the answers so far, and decide nothing."""
        labeler = self._job.labeler
        with labeler.reading() as state:
            state = state.copy()
        labeler.model.belief(state)

    def leading_columns(self) -> list[str]:
        """Return the columns of a wide table that the guesses rest on most."""
        labeler, columns = self._job.labeler, self._job.kinds
        with labeler.reading() as state:
            if len(columns) <= _FEW_COLUMNS or len(state.answers) <= _REORDER * self._answers_at_leading:
                return self._leading
            state = state.copy()
        self._leading = [name for name in labeler.model.belief(state).reliance if name in columns][:_LEADING_COLUMNS]
        self._answers_at_leading = len(state.answers)
        return self._leading

    def review(self) -> tuple[list[tuple[int, str, float]], list[int]]:
        """Return the doubtful answers, each with the model's guess and its chance, and the rows like no class."""
        labeler = self._job.labeler
        doubts = [(doubt.row, as_text(doubt.guess), doubt.chance) for doubt in labeler.doubtful(_REVIEWED)]
        return doubts, labeler.strange(_REVIEWED).tolist()

    def certify_now(self) -> None:
        """Start an audit."""
        self._job.labeler.certify_now()

    def export(self, path: Path) -> None:
        """Write the labeled data, or the report if the name ends in .html."""
        job = self._job
        if path.suffix != ".html":
            # Whoever answers an audit may not have the file, and its columns of guesses would sway them.
            job.export(path, listed=False, with_hidden=job.labeler.status().stage != "auditing")
            return
        from fewlabel.report.html import write_job_report

        write_job_report(path, job, job.name)


def main(data: str, folder: str) -> None:
    """Answer the calls that come on standard input until it closes. Reports of progress go ahead of a reply."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server gets Ctrl-C too, and ends this process.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library prints must not get among the replies.

    def send(message: object) -> None:
        try:
            pickle.dump(message, replies)
            replies.flush()
        except OSError:  # The server is gone, so nobody waits for the work.
            sys.exit()

    worker = None
    with suppress(EOFError, OSError), replies, reporting_to(send):
        while True:
            name, arguments = pickle.load(sys.stdin.buffer)
            reply: tuple[Any, str | None]
            try:
                worker = worker or ModelWorker(Job.read_taken_in(data, folder))
                reply = getattr(worker, name)(*arguments), None
            except Exception as error:  # The page has to say why, whatever the cause.
                if not isinstance(error, FewlabelError):
                    logging.getLogger(__name__).exception("The model failed")
                reply = None, str(error) or type(error).__name__
            send(reply)
