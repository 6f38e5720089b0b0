"""A whole job on a labeled file, with its known labels standing in for a person."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.reading import read_table
from fewlabel.job.job import Job
from fewlabel.labeler import Labeler
from fewlabel.progress import progress

Person = Callable[[np.ndarray], np.ndarray]  #: Takes rows, and returns an answer for each.
_CURVE_STEP = 1.25  # A curve has a point each time the answers have grown by this factor.


@dataclass(frozen=True)
class Simulation:
    """A finished job, scored on the rows that have a true label."""

    job: Job
    accuracy: float  #: Over all rows, answered ones included.
    certified_error: float | None  #: The share of wrong labels among the certified; None where there are none.
    recall: dict[str, float]  #: The share of each class's rows that have its label, answered ones included.
    curves: dict[str, tuple[list[int], list[float]]]  #: Accuracy by answers.

    def summary(self) -> dict[str, Any]:
        """Return the main figures as JSON values."""
        scores = {"accuracy": self.accuracy, "certified_error": self.certified_error, "recall": self.recall}
        return self.job.labeler.status().summary() | scores


def simulate(
    path: Path,
    truth: str,
    options: Mapping[str, Any],
    *,
    batch_size: int = 10,
    slips: float = 0.0,
    curves: bool = False,
    cache: Path | None = None,
    announce: Callable[[Job], None] = lambda job: None,
) -> Simulation:
    """Run a job to its end in memory.

    Parameters
    ----------
    path : Path
    truth : str
        The column that answers the questions, or a file of one such column. A row with an empty cell there is
        skipped, and not scored.
    options : mapping
        Fields of `Options`.
    batch_size : int
        Answers between two fits.
    slips : float
        The share of answers that go to another class, at random. With any, second looks are on by default.
    curves : bool
        Whether to record the learning curve, and that of the same model on rows picked at random.
    cache : Path, optional
        A folder for slow work, which the job with random picking then reuses.
    announce : callable, optional
        Gets the job before its first question.
    """
    job = Job.in_memory(path, options, cache, truth)
    labels = _true_labels(job, truth)
    announce(job)
    if slips:
        job.labeler.expect_people()
    person = slipping(labels, slips, job.options.seed)
    asked, points = _run(job, labels, person, batch_size, curves)
    lines = {}
    if curves:
        rival = Job.in_memory(path, options, cache, truth).labeler
        random = _random_curve(rival, labels, person, asked, job.options.seed)
        lines = {"fewlabel": (asked, points), "Random picking": (asked, random)}
    result = job.labeler.result()
    certified = (result.source == "certified") & labels.astype(bool)
    error = float(np.mean(result.labels[certified] != labels[certified])) if certified.any() else None
    recall = {
        str(name): float(np.mean(result.labels[labels == name] == name)) for name in dict.fromkeys(filter(None, labels))
    }
    return Simulation(job, _accuracy(job.labeler, labels), error, recall, lines)


def slipping(labels: np.ndarray, rate: float, seed: int) -> Person:
    """Return a person who gives these labels, but for a share `rate` of the answers, which go to any other class."""
    names, rng = (
        list(dict.fromkeys(label for label in labels.tolist() if label is not None)),
        np.random.default_rng(seed),
    )

    def answer(rows: np.ndarray) -> np.ndarray:
        answers = labels[rows]
        for place in np.flatnonzero(rng.random(len(rows)) < rate):
            if answers[place] is not None and (others := [name for name in names if name != answers[place]]):
                answers[place] = others[rng.integers(len(others))]
        return answers

    return answer


def _run(job: Job, labels: np.ndarray, person: Person, batch_size: int, curve: bool) -> tuple[list[int], list[float]]:
    """Answer every question. With `curve`, return counts of answers and the accuracy at each."""
    labeler = job.labeler
    asked, points = [0], [_accuracy(labeler, labels)] if curve else []
    count = 0
    with progress("Answering", job.options.budget) as advance:
        while len(rows := labeler.ask(batch_size)):
            labeler.tell(rows, person(rows))
            count += len(rows)
            advance(len(rows))
            if curve and (count >= _CURVE_STEP * asked[-1] or labeler.done):
                asked.append(count)
                points.append(_accuracy(labeler, labels))
    return asked, points


def _true_labels(job: Job, truth: str) -> np.ndarray:
    table, column = job.table, truth
    if table.find(truth) is None:
        table = read_table(truth)
        if (len(table), len(table.columns)) != (len(job.table), 1):
            raise FewlabelError(f"{truth} must have one column, and the {len(job.table):,} rows of {job.name}.")
        [column] = table.columns
    blank = ("", job.options.unlabeled)
    cells = [None if (cell or "").strip() in blank else cell for cell in table.text(column)]
    meant = job.classes_meant(list(filter(None, cells)))
    if not meant:
        raise FewlabelError(f"Column {truth!r} of {job.name} is empty.")
    return np.array([meant.get(cell or "") for cell in cells], dtype=object)


def _accuracy(labeler: Labeler, labels: np.ndarray) -> float:
    return float(np.mean((labeler.result(blind=False).labels == labels)[labels.astype(bool)]))


def _random_curve(labeler: Labeler, labels: np.ndarray, person: Person, counts: list[int], seed: int) -> list[float]:
    order = np.random.default_rng(seed).permutation(np.setdiff1d(np.arange(len(labels)), list(labeler.answers)))
    points = []
    with progress("Picking at random", len(counts)) as advance:
        for rows in np.split(order, counts)[:-1]:
            labeler.tell(rows, person(rows))
            points.append(_accuracy(labeler, labels))
            advance(1)
    return points
