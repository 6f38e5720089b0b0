"""How long does anything take? All times are wall times, so run this on a quiet machine.

rounds     a round on MNIST, beside scikit-activeml's Badge and GraphLearning's Laplace learning
million    whole jobs on 100,000 and 1,000,000 rows of 64 features
wide       a whole job on 1,000,000 rows of 384 features
startup    --help, status, ask, answer and demo
fill       fill on MNIST with 1% labeled, beside scikit-learn's LabelSpreading
interrupt  Ctrl-C during a first ask, and the run after it
library    every call of the Python interface, on a small and a large pool
commands   every command, on a small and a large file
inputs     the first question on real tables, text and images
"""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading

from benchmarks.common import answer, chosen_sections, load_mnist, parser, print_table
from benchmarks.speed_features import commands, inputs, library
from benchmarks.speed_inputs import as_table, fill_in, made_up_pool
from benchmarks.timing import FEWLABEL, duration, fewlabel, process, seconds
from fewlabel import Labeler

REPEATS = 5

# What `fewlabel fill` does, for LabelSpreading: read a file, label it, and write it.
SPREADING_SCRIPT = """
import sys, pandas
from sklearn.semi_supervised import LabelSpreading
table = pandas.read_parquet(sys.argv[1])
model = LabelSpreading(kernel="knn").fit(table.drop(columns="label"), table["label"].fillna(-1).astype(int))
table.assign(label=model.transduction_).to_parquet(sys.argv[2])
"""


def rounds(options: argparse.Namespace) -> None:
    """Print the median time of a round, and of the peers' nearest step, taken in turns."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import Badge

    from benchmarks.peers import laplace_scores, neighbor_graph, partly_labeled

    X, y = (values[:: options.shrink] for values in load_mnist(options.data))
    graph, classifier = neighbor_graph(X), SklearnClassifier(LogisticRegression(max_iter=200), classes=list(range(10)))
    labeler = Labeler(X, max_error=None)  # With no audit, every round fits and picks.

    def learn_until(answers: int) -> np.ndarray:
        while missing := answers - len(labeler.answers):
            answer(labeler, y, min(missing, max(10, len(labeler.answers) // 4)))
        return np.array(list(labeler.answers))

    def our_round() -> float:
        rows = labeler.ask(10)
        return seconds(lambda: (labeler.tell(rows, y[rows]), labeler.ask(10)))

    known = learn_until(200)
    badge = partial(Badge(random_state=0).query, X, partly_labeled(y, known), classifier, batch_size=10)
    laplace = partial(laplace_scores, graph, known, y[known])
    early, *peers = np.median([(our_round(), seconds(badge), seconds(laplace)) for _ in range(REPEATS)], axis=0)
    learn_until(2000)
    steps = {
        "fewlabel, a round at 200 answers": early,
        "fewlabel, a round at 2,000 answers": median(our_round() for _ in range(REPEATS)),
        "scikit-activeml, one `Badge` query of 10 at 200 answers": peers[0],
        "GraphLearning, one Laplace fit at 200 answers": peers[1],
    }
    header = [f"{len(X):,} x {X.shape[1]}", "Time", "Times the first line"]
    print_table(header, ([name, duration(took), f"{took / early:.1f}"] for name, took in steps.items()))


def million(options: argparse.Namespace) -> None:
    """Print what a whole job takes at two sizes, and how that grows."""
    _print_jobs(options, [100_000, 1_000_000], 64)


def wide(options: argparse.Namespace) -> None:
    """Print what a whole job takes on a million long vectors."""
    _print_jobs(options, [1_000_000], 384)


def _print_jobs(options: argparse.Namespace, sizes: list[int], n_features: int) -> None:
    rows, costs = [], []
    for n_rows in (size // options.shrink for size in sizes):
        files = options.folder / f"{n_rows}.npy", options.folder / "truth.npy"
        for file, values in zip(files, made_up_pool(n_rows, n_features), strict=True):
            np.save(file, values)
        cost = process(sys.executable, "-m", "benchmarks.speed_job", *files)
        job = json.loads(cost.output)
        times = [*job["times"].values(), cost.seconds]
        costs.append([*times, cost.gigabytes])
        outcome = f"{cost.gigabytes:.2f} GB", f"{job['right']:.1%}", f"{job['certified']:.1%}"
        rows.append([f"{n_rows:,} x {n_features}", *map(duration, times), *outcome])
    if len(costs) > 1:
        rows.append(["Growth", *(f"{growth:.1f}x" for growth in np.divide(costs[-1], costs[0])), "", ""])
    print_table(["Pool", *job["times"], "Whole job", "Peak memory", "Right", "Certified"], rows)


def startup(options: argparse.Namespace) -> None:
    """Print the median time of the commands that should answer at once."""
    table = pd.read_csv(options.data / "data" / "letter.csv")[:: options.shrink]
    data, todo, truth = options.folder / "letter.csv", options.folder / "todo.csv", table.pop("letter").to_numpy()
    table.to_csv(data, index=False)

    def cycle(count: int) -> list[float]:
        asking = fewlabel("ask", data, "-n", count, "-o", todo)
        fill_in(todo, truth)
        costs = [fewlabel("--help"), asking, fewlabel("answer", data, todo), fewlabel("status", data)]
        return [cost.seconds for cost in costs]

    cycle(200)
    job = f", on a job of {len(table):,} rows and over 200 answers"
    names = ["`--help`", "`ask`" + job, "`answer`, the same job", "`status`, the same job"]
    steps = dict(zip(names, np.median([cycle(20) for _ in range(REPEATS)], axis=0), strict=True))
    for name in ("`demo`, with nothing compiled yet", "`demo`, again"):
        steps[name] = fewlabel("demo", NUMBA_CACHE_DIR=str(options.folder / "compiled")).seconds
    print_table(["Command", "Time"], ([name, duration(took)] for name, took in steps.items()))


def fill(options: argparse.Namespace) -> None:
    """Print the time and accuracy of completing a pool that has 1% of its labels."""
    X, y = (values[:: options.shrink] for values in load_mnist(options.data))
    known = np.random.default_rng(0).permutation(len(y)) < len(y) // 100
    source, filled = options.folder / "mnist.parquet", options.folder / "filled.parquet"
    as_table(X).assign(label=pd.Series(y, dtype="Int64").where(known)).to_parquet(source)

    def ours(count: int | None = None) -> np.ndarray:
        return Labeler(X[:count], np.where(known, y, None)[:count], max_error=None).result().labels

    def theirs(count: int | None = None) -> np.ndarray:
        return LabelSpreading(kernel="knn").fit(X[:count], np.where(known, y, -1)[:count]).transduction_

    def in_a_process(*command: object) -> tuple[float, np.ndarray]:
        return process(*command, filled).seconds, pd.read_parquet(filled)["label"].to_numpy().astype(int)

    runs = {}
    for name, call in {"`Labeler(X, y).result()`": ours, '`LabelSpreading(kernel="knn").fit`': theirs}.items():
        call(len(y) // 8)  # Imports and compiled code count in the last two lines only.
        start, labels = time.perf_counter(), call()
        runs[name] = time.perf_counter() - start, labels
    runs["`fewlabel fill`, Parquet to Parquet"] = in_a_process(FEWLABEL, "fill", source, "-o")
    runs["The same with pandas and `LabelSpreading`"] = in_a_process(sys.executable, "-c", SPREADING_SCRIPT, source)
    rows = ([name, duration(took), f"{np.mean((labels == y)[~known]):.1%}"] for name, (took, labels) in runs.items())
    print_table([f"{len(X):,} x {X.shape[1]}, 1% labeled", "Time", "Unlabeled rows right"], rows)


def interrupt(options: argparse.Namespace) -> None:
    """Print how soon Ctrl-C stops a first `ask` that is two thirds done, and what the next run takes."""
    messages = pd.read_csv(options.data / "data" / "banking77.csv")[:: options.shrink].drop(columns="label")
    messages.to_csv(options.folder / "messages.csv", index=False)
    X, _ = made_up_pool(300_000 // options.shrink, 64)
    np.save(options.folder / "pool.npy", X)

    def row(name: str, file: str) -> list[object]:
        ask = ["ask", options.folder / file, "-o", options.folder / f"todo-{file}.csv", "--job"]
        whole = fewlabel(*ask, options.folder / f"whole-{file}").seconds
        ask.append(options.folder / f"stopped-{file}")
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore Ctrl-C.
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen([FEWLABEL, *ask], text=True, preexec_fn=heed, **pipes) as run:
            time.sleep(whole * 2 / 3)
            run.send_signal(signal.SIGINT)
            start, (_, errors) = time.perf_counter(), run.communicate()
        stopping, clean = time.perf_counter() - start, run.returncode == 130 and "Traceback" not in errors
        return [name, duration(whole), duration(stopping), "yes" if clean else "no", duration(fewlabel(*ask).seconds)]

    files = {f"{len(messages):,} messages": "messages.csv", f"{len(X):,} x 64": "pool.npy"}
    header = ["First `ask` on", "Undisturbed", "Ctrl-C to exit", "Clean exit", "Next run"]
    print_table(header, (row(name, file) for name, file in files.items()))


def main() -> None:
    """Run the sections that the command line names."""
    arguments = parser(__doc__)
    arguments.add_argument("--shrink", type=int, default=1, metavar="N", help="a trial, on 1/N of the large inputs")
    every = [rounds, million, wide, startup, fill, interrupt, library, commands, inputs]
    options, sections = chosen_sections(arguments, every)
    for section in sections:
        with tempfile.TemporaryDirectory() as folder:
            options.folder = Path(folder)
            section(options)


if __name__ == "__main__":
    main()
