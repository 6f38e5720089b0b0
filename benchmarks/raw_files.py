"""How does the default method do on raw files with no options? Known labels stand in for a person."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import answer, chosen_sections, parser, print_table
from fewlabel import Labeler

FILES = ("adult", "listings", "trec", "sms", "banking77")
MAX_ROWS, BATCH, ANSWERS, BUDGET = 6000, 20, 300, 1000


def wrong_after(labeler: Labeler, truth: np.ndarray, count: int) -> int:
    """Answer until there are `count` answers, and return how many rows have a wrong label."""
    while len(labeler.answers) < count:
        answer(labeler, truth, BATCH)
    return int(np.sum(np.asarray(labeler.result().labels) != truth))


def files(options: argparse.Namespace) -> None:
    """The error among the unanswered rows while only learning, and the share that a whole job certifies."""

    def rows() -> Iterator[list[str]]:
        for name in FILES:
            table = pd.read_csv(options.data / "data" / f"{name}.csv")
            table = table.sample(min(len(table), MAX_ROWS), random_state=0).reset_index(drop=True)
            truth, figures = table.pop(table.columns[-1]).astype(str).to_numpy(object), []
            for seed in range(options.seeds):
                shared = {"random_state": seed, "cache_dir": options.cache and options.cache / f"{name}.csv"}
                labeler = Labeler(table, max_error=None, **shared)
                errors = [wrong_after(labeler, truth, count) / (len(truth) - count) for count in (100, ANSWERS)]
                result = Labeler(table, budget=BUDGET, **shared).run(truth.__getitem__, 25)
                figures.append([*errors, np.mean(np.asarray(result.source) == "certified")])
            yield [name, *(f"{mean:.1%}" for mean in np.mean(figures, axis=0))]

    print_table(["File", "Wrong at 100 answers", f"At {ANSWERS}", f"Certified with {BUDGET:,}"], rows())


def guesses(options: argparse.Namespace) -> None:
    """The wrong labels that are left when a language model's guesses are mended in several ways."""
    table = pd.read_csv(options.data / "data" / "stance.csv")
    truth, cache = table.truth.to_numpy(object), options.cache and options.cache / "stance.csv"
    wrong = (table.guess != table.truth).to_numpy()

    def learned(**prior: Any) -> str:
        jobs = (
            Labeler(table.text, max_error=None, random_state=seed, cache_dir=cache, **prior)
            for seed in range(options.seeds)
        )
        return f"{np.mean([wrong_after(job, truth, ANSWERS) for job in jobs]):.0f}"

    print_table(
        ["Route", f"Wrong labels of {len(table):,}"],
        [
            ["The guesses alone", wrong.sum()],
            [f"Reviewing the {ANSWERS} lowest scores", wrong[np.argsort(table.score, kind="stable")[ANSWERS:]].sum()],
            [f"{ANSWERS} answers, no prior", learned()],
            [
                f"{ANSWERS} answers, guesses and scores as the prior",
                learned(prior=table.guess, prior_score=table.score),
            ],
        ],
    )


def main() -> None:
    """Print the tables."""
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--cache", type=Path, metavar="FOLDER", help="keeps embeddings between runs")
    options, sections = chosen_sections(arguments, [files, guesses])
    for section in sections:
        section(options)


if __name__ == "__main__":
    main()
