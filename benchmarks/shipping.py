"""How large, quick and faithful is a saved model? Known labels stand in for a person.

Each job runs on 85% of a file. The other rows are the new ones.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier

from benchmarks.common import chosen_sections, parser, print_table
from fewlabel import Labeler
from fewlabel.methods.registry import METHOD_NAMES

#: Each file's column of labels, and its budget.
FILES = {"banking77": ("label", 1500), "sms": ("label", 500), "letter": ("letter", 2000), "adult": ("Salary", 1000)}
HEADER = ["MB", "Import", "Load", "One row", "Job right", "Model right", "Same label"]
#: Runs in a new process, which has only the model's file and a row. It prints CPU seconds.
TIMING = """
import json, statistics, sys, time
def seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start
from fewlabel import load_model
imported = time.process_time()
model, row = load_model(sys.argv[1]), json.loads(sys.argv[2])
loaded = time.process_time() - imported
print(imported, loaded, statistics.median(seconds(lambda: model.predict(row)) for _ in range(21)))
"""


def split(options: argparse.Namespace, name: str) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]:
    """Return a job's rows and their classes, then the new rows and theirs."""
    table = pd.read_csv(options.data / "data" / f"{name}.csv").sample(frac=1, random_state=0).reset_index(drop=True)
    truth, cut = table.pop(FILES[name][0]).to_numpy(object), int(0.85 * len(table))
    return table[:cut], truth[:cut], table[cut:], truth[cut:]


def measured(labeler: Labeler, new: pd.DataFrame, truth: np.ndarray) -> tuple[list[str], list[str]]:
    """Return the cells under `HEADER`, and those on the threshold."""
    with TemporaryDirectory() as folder:
        model = labeler.save_model(path := Path(folder, "model.fewlabel"))
        command = [sys.executable, "-c", TIMING, path, json.dumps(new[:1].to_dict("list"))]
        imported, loaded, one_row = map(float, subprocess.check_output(command, cwd=folder).split())
        cells = [f"{path.stat().st_size / 1e6:.1f}", f"{imported:.2f} s", f"{loaded:.2f} s", f"{1000 * one_row:.0f} ms"]
    (labels, confidence), by_job = model.predict_with_confidence(new), labeler.predict(new)
    cells += [
        f"{np.mean(first == second):.1%}" for first, second in ((by_job, truth), (labels, truth), (labels, by_job))
    ]
    if model.threshold is None:
        return cells, ["none", "", "", ""]
    sure, certified = confidence >= model.threshold, np.mean(labeler.result().source == "certified")
    shares = certified, sure.mean(), np.mean(labels[sure] != truth[sure])
    return cells, [f"{model.threshold:g}", *(f"{share:.1%}" for share in shares)]


def files(options: argparse.Namespace) -> None:
    """Whole jobs with the default method."""

    def rows() -> Iterator[list[str]]:
        for name in options.files:
            table, truth, *new = split(options, name)
            labeler = Labeler(table, budget=FILES[name][1], cache_dir=options.cache and options.cache / f"{name}.csv")
            labeler.run(truth.__getitem__, 100)
            cells, on_threshold = measured(labeler, *new)
            yield [name, *cells, *on_threshold]

    print_table(["File", *HEADER, "Threshold", "Certified", "New rows above", "Of those, wrong"], rows())


def methods(options: argparse.Namespace) -> None:
    """Every method on the first file, with 1,000 random answers. The neural network gets a stand-in."""
    table, truth, *new = split(options, name := options.files[0])
    answers, cache = [*truth[:1000], *[None] * (len(truth) - 1000)], options.cache and options.cache / f"{name}.csv"
    by_name: dict[str, Any] = {method: method for method in METHOD_NAMES} | {"MLPClassifier": MLPClassifier()}
    jobs = ((label, Labeler(table, answers, method=by_name[label], cache_dir=cache)) for label in options.methods)
    print_table(["Method", *HEADER], ([label, *measured(labeler, *new)[0]] for label, labeler in jobs))


def main() -> None:
    """Print the tables."""
    arguments, every_method = parser(__doc__), [*METHOD_NAMES, "MLPClassifier"]
    arguments.add_argument("--files", nargs="+", choices=FILES, default=list(FILES))
    arguments.add_argument("--methods", nargs="+", choices=every_method, default=every_method)
    arguments.add_argument("--cache", type=Path, metavar="FOLDER", help="keeps embeddings between runs")
    options, sections = chosen_sections(arguments, [files, methods])
    for section in sections:
        section(options)


if __name__ == "__main__":
    main()
