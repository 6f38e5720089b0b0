"""Whole jobs on made-up labels whose truth is known. How often do the estimates' 95% intervals hold the true value?

Each job has 5,000 rows in three classes and a budget of 400. A figure that is taken for each class counts with its
worst class.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from sklearn.naive_bayes import GaussianNB

from benchmarks.common import print_table
from fewlabel import Labeler

N_ROWS, BUDGET, CLASSES = 5000, 400, range(3)
FIGURES = ("accuracy", "shares", "precision", "recall")


@dataclass(frozen=True)
class Case:
    """A kind of job."""

    error: float  #: The share of wrong labels, about.
    shares: tuple[float, ...] = (0.5, 0.3, 0.2)
    slope: float = 3  #: The chance of an error grows with this power of a row's rank. At 0 the score says nothing.
    hidden: float = 0  #: The share of the last class that is confidently given the first one's label.
    learning: bool = False  #: A model learns the labels from two columns, in place of the three fields above.
    unruly: bool = False  #: The person skips wrong labels more than right ones, and answers hard rows unasked.


CASES = {
    "12% wrong": Case(0.12),
    "4% wrong at any score": Case(0.04, slope=0),
    "0.3% wrong": Case(0.003, slope=0),
    "A class of 1%, half missed": Case(0.01, shares=(0.7, 0.29, 0.01), hidden=0.5),
    "Skips and unasked answers": Case(0.12, unruly=True),
    "A model that learns": Case(0.1, shares=(0.6, 0.37, 0.03), learning=True),
}


def finished_job(case, goal, seed):
    """Return a job that has been run to its end, and the truth."""
    rng = np.random.default_rng(seed)
    truth, rank = rng.choice(CLASSES, N_ROWS, p=case.shares), rng.random(N_ROWS)
    settings = {"budget": BUDGET, "random_state": seed, "classes": CLASSES}
    settings |= {"find": 1, "min_recall": 0.8} if goal == "find" else {"goal": goal}
    if goal in ("all", "find"):
        settings["budget"] = None
    wrong = rng.random(N_ROWS) < case.error * (case.slope + 1) * rank**case.slope
    if case.learning:
        X = 2.8 * np.eye(3, 2, -1)[truth] + rng.normal(size=(N_ROWS, 2))
        labeler = Labeler(X, method=GaussianNB(), **settings)
    else:
        labels = np.where(wrong, (truth + rng.integers(1, 3, N_ROWS)) % 3, truth)
        labels[(truth == 2) & (rng.random(N_ROWS) < case.hidden)] = 0
        labeler = Labeler.from_predictions(labels, -rank, **settings)
    skipped = case.unruly & (rng.random(N_ROWS) < np.where(wrong, 0.1, 0.005))
    answers = np.where(skipped, None, truth)
    while len(rows := labeler.ask(50)):
        if case.unruly:
            rows = np.union1d(rows, rng.choice(np.flatnonzero(wrong), 10))
        labeler.tell(rows, answers[rows], if_costly="confirmed")
    return labeler, truth


def estimates_and_truths(labeler, truth):
    """Return, by figure, pairs of an estimate and its true value: one for the accuracy, else one for each class."""
    result, machine = labeler.result(), np.ones(len(truth), dtype=bool)
    machine[list(labeler.answers)] = False
    estimates, labels, true = result.estimates, result.labels[machine], truth[machine]

    def share(mask):
        return mask.mean() if len(mask) else np.nan

    def recall(name):
        is_sought = name == labeler.status().find
        return share(result.labels[truth == name] == name if is_sought else labels[true == name] == name)

    return {
        "accuracy": [(estimates.accuracy, share(labels == true))],
        "shares": [(estimates.shares[name], share(truth == name)) for name in CLASSES],
        "precision": [(estimates.precision[name], share(true[labels == name] == name)) for name in CLASSES],
        "recall": [(estimates.recall[name], recall(name)) for name in CLASSES],
    }


def measure(case, goal, jobs):
    """Return how often each figure is covered, by class; then the accuracy's errors and its intervals' half widths."""
    outcomes = [estimates_and_truths(*finished_job(case, goal, seed)) for seed in range(jobs)]

    def misses(one, true):  # A true value of NaN, as for a class that no row has, cannot be missed.
        return true < one.low - 1e-9 or true > one.high + 1e-9

    covered = {
        figure: 1 - np.mean([[misses(*pair) for pair in outcome[figure]] for outcome in outcomes], axis=0)
        for figure in FIGURES
    }
    pairs = [outcome["accuracy"][0] for outcome in outcomes]
    errors, half_widths = np.array([(one.value - true, (one.high - one.low) / 2) for one, true in pairs]).T
    return covered, errors, half_widths


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--jobs", type=int, default=200)
    arguments.add_argument("--goals", nargs="+", default=["most", "measure"], help="also all, each or find")
    options = arguments.parse_args()

    def line(goal, name):
        covered, errors, half_widths = measure(CASES[name], goal, options.jobs)
        points = f"{100 * errors.mean():+.1f}", f"{100 * half_widths.mean():.1f}"
        return [goal, name, *(f"{covered[figure].min():.1%}" for figure in FIGURES), *points]

    header = ["Goal", "Labels", *map(str.capitalize, FIGURES), "Accuracy's bias", "Its half width"]
    print_table(header, (line(goal, name) for goal in options.goals for name in CASES))


if __name__ == "__main__":
    main()
