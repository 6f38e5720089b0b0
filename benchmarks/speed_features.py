"""The time of every feature on a small and a large input, through the library and the command line."""

import argparse
import shutil
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import fewlabel as fl
from benchmarks.common import answer, print_table
from benchmarks.speed_inputs import as_table, fill_in, made_up_pool
from benchmarks.timing import Cost, duration, fewlabel, seconds
from fewlabel.report.html import write_report

SMALL, LARGE, FEATURES = 2_000, 100_000, 32
KNOWN = 200

Steps = Iterator[tuple[str, str]]  #: What was timed, and its cost in words.


def library(options: argparse.Namespace) -> None:
    """Print the time of each call of the Python interface."""
    list(_calls(300, options.folder / "warm-up"))  # Imports and compiled code are no part of a call.
    _print_by_size("Call", _calls, options)


def commands(options: argparse.Namespace) -> None:
    """Print the time and peak memory of each command, on a CSV file of numbers."""
    _print_by_size("Command", _commands, options)


def inputs(options: argparse.Namespace) -> None:
    """Print the time to the first question for each kind of real file, and for a later one."""
    data, folder = options.data / "data", options.folder
    with zipfile.ZipFile(data / "signs.zip") as archive:
        archive.extractall(folder)
    pictures = sorted((folder / "signs" / "images").iterdir())
    adult = pd.read_csv(data / "adult.csv").drop(columns="Salary")
    messages = pd.read_csv(data / "banking77.csv").drop(columns="label")

    def copy_pictures(some: list[Path], path: Path) -> None:
        path.mkdir()
        for picture in some:
            shutil.copy(picture, path)

    as_csv = partial(pd.DataFrame.to_csv, index=False)
    kinds = [
        ("Mixed table, CSV", adult, ".csv", as_csv, []),
        ("Mixed table, xlsx", adult, ".xlsx", partial(pd.DataFrame.to_excel, index=False), []),
        ("Mixed table, Parquet", adult, ".parquet", pd.DataFrame.to_parquet, []),
        ("Mixed table, JSON Lines", adult, ".jsonl", partial(pd.DataFrame.to_json, orient="records", lines=True), []),
        ("Text, sentence model", messages, ".csv", as_csv, []),
        ("Text, TF-IDF", messages, ".csv", as_csv, ["--text-model", "tfidf"]),
        ("Images", pictures, "", copy_pictures, []),
    ]

    def rows() -> Iterator[list[str]]:
        for number, (name, content, suffix, save, flags) in enumerate(kinds):
            for count in (len(content) // options.shrink // 20, len(content) // options.shrink):
                path, todo = folder / f"{number}-{count}{suffix}", folder / f"todo-{number}-{count}.csv"
                save(content[:count], path)
                yield [name, f"{count:,}", *(_words(fewlabel("ask", path, "-o", todo, *flags)) for _ in range(2))]

    print_table(["Input", "Rows", "First `ask`", "`ask` again"], rows())


def _print_by_size(subject: str, steps: Callable[[int, Path], Steps], options: argparse.Namespace) -> None:
    sizes = [SMALL, max(LARGE // options.shrink, 2 * SMALL)]
    small, large = (dict(steps(n_rows, options.folder / str(n_rows))) for n_rows in sizes)
    header = [subject, *(f"{n_rows:,} x {FEATURES}" for n_rows in sizes)]
    print_table(header, ([name, cost, large[name]] for name, cost in small.items()))


def _words(cost: Cost) -> str:
    return f"{duration(cost.seconds)}, {cost.gigabytes:.2f} GB"


def _calls(n_rows: int, folder: Path) -> Steps:
    X, y = made_up_pool(n_rows, FEATURES)
    folder.mkdir()

    def step(name: str, call: Callable[[], object]) -> tuple[str, str]:
        return name, duration(seconds(call))

    for name, method in {"graph": "graph", "tcm": "tcm", "bands": "bands", "logistic": LogisticRegression()}.items():
        learner = fl.Labeler(X, y=np.where(np.arange(n_rows) < KNOWN, y, None), method=method, max_error=None)
        yield step(f"{name}: first `ask`, with {KNOWN} answers", partial(answer, learner, y, 10))
        yield step(f"{name}: a round of 10", partial(answer, learner, y, 10))

    job = fl.open_job(folder / "job", X)
    job.tell(np.arange(KNOWN), y[:KNOWN])
    rows = job.ask(10)
    yield step("`status`", job.status)
    yield step("`result().to_frame()`", lambda: job.result().to_frame())
    yield step("`suggest`, 10 rows", lambda: job.suggest(rows))
    yield step("`doubtful`", job.doubtful)
    yield step("`strange`", job.strange)
    yield step("`predict`, as many new rows", lambda: job.predict(X))
    yield step("`tell`, 10 answers to disk", lambda: job.tell(rows, y[rows]))
    yield step("`open_job` again, and `ask`", lambda: fl.open_job(folder / "job", X).ask(10))
    yield step("`run`, from there to the job's end", lambda: job.run(y.__getitem__))
    yield step("`write_report`", lambda: write_report(folder / "report.html", job))
    yield step("`save_model`", lambda: job.save_model(folder / "model.fewlabel"))
    yield step("`load_model`, and `predict` on all", lambda: fl.load_model(folder / "model.fewlabel").predict(X))
    for goal in ({"goal": "all"}, {"goal": "each"}, {"goal": "measure"}, {"find": int(y[0])}):
        job.configure(if_costly="confirmed", **goal)
        yield step(f"`ask`, after a change to {goal}", partial(job.ask, 10))
    yield step("`from_predictions`, a whole audit", lambda: fl.Labeler.from_predictions(y).run(y.__getitem__))

    known = max(KNOWN, n_rows // 50)
    for model in (fl.TransductiveKNNClassifier(), fl.PolynomialClassifier(), fl.SVRClassifier()):
        name = f"`{type(model).__name__}`: "
        yield step(name + f"`fit` on 2% of the rows, or {KNOWN}", partial(model.fit, X[:known], y[:known]))
        yield step(name + "`predict` on all", partial(model.predict, X))
    for model in (fl.GraphKernelClassifier(), fl.BandSelfTrainingClassifier()):
        partly = np.where(np.arange(n_rows) < known, y, -1)
        yield step(f"`{type(model).__name__}`: `fit` on all, as many labeled", partial(model.fit, X, partly))


def _commands(n_rows: int, folder: Path) -> Steps:
    X, y = made_up_pool(n_rows, FEATURES)
    folder.mkdir()
    table, truth = as_table(X), y.astype(str)
    data, labeled, partly, todo = (folder / f"{name}.csv" for name in ("data", "labeled", "partly", "todo"))
    table.to_csv(data, index=False)
    table.assign(truth=truth).to_csv(labeled, index=False)
    table.assign(label=np.where(np.arange(n_rows) < KNOWN, truth, "")).to_csv(partly, index=False)

    def step(name: str, *arguments: object) -> tuple[str, str]:
        return name, _words(fewlabel(*arguments))

    yield step(f"`ask -n {KNOWN}`, a new job", "ask", data, "-n", KNOWN, "-o", todo)
    fill_in(todo, truth)
    yield step("`answer`", "answer", data, todo)
    yield step("`ask`", "ask", data, "-o", todo)
    yield step("`status`", "status", data)
    yield step("`classes`", "classes", data)
    for kind in ("csv", "parquet", "jsonl", "xlsx"):
        yield step(f"`export` to .{kind}", "export", data, "-o", folder / f"exported.{kind}")
    yield step("`report`", "report", data, "-o", folder / "report.html")
    yield step("`predict`, as many new rows", "predict", data, partly, "-o", folder / "predicted.parquet")
    yield step("`save`", "save", data, "-o", model := folder / "model.fewlabel")
    yield step("`predict`, from the saved model", "predict", model, partly, "-o", folder / "shipped.parquet")
    yield step("`ask --goal all`", "ask", data, "--goal", "all", "-o", todo)
    yield step("`ask --find`", "ask", data, "--find", truth[0], "-o", todo)
    fewlabel("status", data, "--goal", "most")
    table.loc[:2, "x0"] = 0.5
    table.sort_values("x1").to_csv(data, index=False)
    yield step("`status`, after three edits and a sort", "status", data)
    yield step("`ask`, after that", "ask", data, "-o", folder / "todo-edited.csv")
    yield step("`certify`", "certify", data)
    yield step("`fill`", "fill", partly, "-o", folder / "filled.csv")
    yield step("`simulate --budget 600`", "simulate", labeled, "--truth", "truth", "--budget", 600)
    yield step("`audit`", "audit", labeled, "--predictions", "truth")
