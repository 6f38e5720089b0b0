"""Whole jobs for each goal, beside the tool that makes the same claim. Known labels stand in for the person."""

from functools import partial
from itertools import starmap
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from benchmarks import goal_peers
from benchmarks.common import chosen_sections, load_pool, parser, print_table
from fewlabel import Labeler

MAX_ERROR, BATCH, CLASSIFIER_ROWS = 0.05, 25, 150
SOUGHT = {"sms.csv": "spam", "screening.csv": "yes"}


def read(options, name):
    return pd.read_csv(options.data / "data" / name)


def finish(labeler, truth, batch):
    """Answer to the end. Return the result, and the forecast of the answers in all when a quarter were in."""
    forecasts = []
    while len(rows := labeler.ask(batch)):
        status = labeler.status()
        forecasts.append((status.answers, status.answers + (status.answers_needed or 0)))
        labeler.tell(rows, truth[rows])
    total = labeler.status().answers
    return labeler.result(), [forecast for answers, forecast in forecasts if answers <= total / 4][-1] / total


def spread(values, form=".0%"):
    return f"{np.mean(values):{form}} ({np.min(values):{form}} to {np.max(values):{form}})"


def most(options):
    def labels_made_elsewhere():
        for name in ("imagenet-guesses.csv", "stance.csv"):
            yield f"`{name}`", *(read(options, name)[column].to_numpy() for column in ("guess", "score", "truth"))
        for name in options.pools:
            X, y = load_pool(options.data, name)
            X, known, y, known_y = train_test_split(X, y, test_size=CLASSIFIER_ROWS, random_state=0)
            model = LogisticRegression(max_iter=1000).fit(known, known_y)
            yield name, model.predict(X), model.predict_proba(X).max(axis=1), y

    def line(name, guesses, scores, truth):
        jobs = []
        for seed in range(options.seeds):
            labeler = Labeler.from_predictions(guesses, scores, max_error=MAX_ERROR, random_state=seed)
            source = labeler.run(truth.__getitem__, BATCH).source
            jobs.append((np.sum(source == "person"), np.mean(source == "certified")))
        answers, certified = np.transpose(jobs)
        with_none = f"{np.sum(certified == 0)} of {options.seeds}"
        return name, f"{np.mean(guesses != truth):.0%}", f"{answers.mean():,.0f}", f"{certified.mean():.0%}", with_none

    header = ["Labels", "Wrong", "Answers", "Certified", "Jobs with none"]
    print_table(header, starmap(line, labels_made_elsewhere()))


def whole_file(options):
    def line(name):
        frame = read(options, name)
        guesses, scores, truth = (frame[column].to_numpy() for column in ("guess", "score", "truth"))
        ours, theirs = [], []
        for seed in range(options.seeds):
            labeler = Labeler.from_predictions(guesses, scores, goal="all", max_error=MAX_ERROR, random_state=seed)
            result, forecast = finish(labeler, truth, max(10, len(truth) // 1000))
            ours.append((np.mean(result.source == "certified"), np.mean(result.labels != truth), forecast))
            theirs.append(goal_peers.bargain_left_to_machine(guesses, scores, truth, MAX_ERROR, seed))
        (left, wrong, forecasts), (their_left, their_wrong) = np.transpose(ours), np.transpose(theirs)
        errors = f"{wrong.max():.1%} / {their_wrong.max():.1%}"
        return f"`{name}`", spread(left, ".1%"), spread(their_left, ".1%"), errors, spread(forecasts, ".1f")

    header = ["File", "Left to the machine", "BARGAIN", "Most wrong: ours / its", "Forecast / truth"]
    print_table(header, map(line, ["imagenet-guesses.csv", "stance.csv"]))


def find(options):
    def lines(name, sought):
        frame = read(options, name)
        truth = frame.pop("label").to_numpy()
        texts, seeds = frame.fillna("").agg(" ".join, axis=1), range(options.seeds)
        peers = [
            goal_peers.screen_with_buscarpy(texts, truth == sought, options.recalls, BATCH, seed) for seed in seeds
        ]
        for recall, (their_read, their_recall) in zip(options.recalls, np.transpose(peers, (1, 2, 0)), strict=True):
            ours, cache = [], options.cache and options.cache / name
            for seed in seeds:
                labeler = Labeler(frame, find=sought, min_recall=recall, random_state=seed, cache_dir=cache)
                result, forecast = finish(labeler, truth, BATCH)
                found = result.labels[truth == sought] == sought
                ours.append((np.mean(result.source == "person"), found.mean(), forecast))
            asked, reached, forecasts = np.transpose(ours)
            shares = spread(asked, ".1%"), spread(their_read, ".1%")
            recalls = f"{reached.min():.1%} / {their_recall.min():.1%}"
            yield f"`{name}`", f"{recall:.0%}", *shares, recalls, spread(forecasts, ".1f")

    header = ["File", "Recall", "Rows read", "SVM and buscarpy", "Least recall: ours / its", "Forecast / truth"]
    print_table(header, (line for name in options.files for line in lines(name, SOUGHT[name])))


def measure(options):
    def width_and_coverage(intervals, truth):
        shares = [(np.mean(truth == name), *intervals[name]) for name in np.unique(truth).tolist()]
        return np.mean([(high - low, low <= share <= high) for share, low, high in shares], axis=0)

    def line(name, truth, start, budget):
        ours, theirs = [], []
        for seed in range(options.seeds):
            labeler, guesses, learned = start(goal="measure", budget=budget, random_state=seed), None, 0
            while len(rows := labeler.ask(BATCH)):
                if guesses is None and (status := labeler.status()).stage == "auditing":
                    guesses, learned = labeler.result(blind=False).labels, status.answers
                labeler.tell(rows, truth[rows])
            shares = labeler.result().estimates.shares
            ours.append(width_and_coverage({name: (one.low, one.high) for name, one in shares.items()}, truth))
            theirs.append(width_and_coverage(goal_peers.ppi_intervals(guesses, truth, budget - learned, seed), truth))
        (width, covered), (their_width, their_covered) = np.mean(ours, axis=0), np.mean(theirs, axis=0)
        return name, budget, f"{100 * width:.2f}", f"{100 * their_width:.2f}", f"{covered:.0%} / {their_covered:.0%}"

    def lines():
        stance = read(options, "stance.csv")
        for budget in (100, 200, 500):
            start = partial(Labeler.from_predictions, stance.guess, stance.score)
            yield line("`stance.csv`", stance.truth.to_numpy(), start, budget)
        for name in options.pools:
            X, y = load_pool(options.data, name)
            yield line(name, y, partial(Labeler, X), 400)

    print_table(["Data", "Answers", "Width in points", "ppi-python", "Covered: ours / its"], lines())


def each(options):
    def line(name):
        (X, y), jobs = load_pool(options.data, name), []
        for seed in range(options.seeds):
            result, forecast = finish(Labeler(X, goal="each", max_error=MAX_ERROR, random_state=seed), y, BATCH)
            certified = result.source == "certified"
            errors = [
                np.mean(y[certified & (result.labels == label)] != label) for label in {*result.labels[certified]}
            ]
            answers = np.sum(result.source == "person")
            jobs.append((answers, len(errors), certified.mean(), max(errors, default=0), forecast))
        answers, classes, certified, errors, forecasts = np.transpose(jobs)
        classes = f"{classes.mean():.1f} of {len(np.unique(y))}"
        return (
            name,
            f"{answers.mean():,.0f}",
            classes,
            spread(certified),
            f"{errors.max():.1%}",
            spread(forecasts, ".1f"),
        )

    header = ["Pool", "Answers", "Classes certified", "Rows certified", "Most wrong in a class", "Forecast / truth"]
    print_table(header, map(line, options.pools))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--pools", nargs="*", default=["spam", "dna", "satellite", "mnist"])
    arguments.add_argument("--files", nargs="*", choices=SOUGHT, default=list(SOUGHT), help="those to search")
    arguments.add_argument("--recalls", nargs="+", type=float, default=[0.9, 0.95])
    arguments.add_argument("--cache", type=Path, metavar="FOLDER", help="where to keep the files' embeddings")
    options, sections = chosen_sections(arguments, [most, whole_file, find, measure, each])
    for section in sections:
        section(options)


if __name__ == "__main__":
    main()
