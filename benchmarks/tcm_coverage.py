"""Do the prediction sets of a job with method="tcm" hold the true class of 95% of its unanswered rows?

Known labels stand in for a person. Each job is looked at before, during and after its audit.
"""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import answer, load_pool, parser, print_table
from fewlabel import Labeler

STAGES = ("before", "during", "after")


def look(labeler: Labeler, truth: np.ndarray) -> dict[str, float]:
    """Return figures about the unanswered rows. Those about sets are NaN while there are none."""
    rows = labeler.result(blind=False).to_frame().assign(truth=truth).query("source != 'person'")
    figures = {"incredible": np.mean(rows.credibility <= 0.05), "coverage": np.nan, "size": np.nan}
    if rows.prediction_set.notna().all():
        sets = rows.prediction_set.map(json.loads)
        figures["coverage"] = np.mean([label in names for label, names in zip(rows.truth, sets, strict=True)])
        figures["size"] = sets.map(len).mean()
    return figures


def job(X: np.ndarray, truth: np.ndarray, answers: int, seed: int) -> Iterator[dict[str, float]]:
    """Learn from this many answers, then audit, and yield the figures of each of `STAGES`."""
    labeler = Labeler(X, method="tcm", max_error=0.001, random_state=seed)  # Too strict for an audit to start.
    labeler.configure(budget=answers)
    while len(answer(labeler, truth, 30)):
        pass
    yield look(labeler, truth)
    labeler.configure(max_error=0.1, budget=2 * answers)
    labeler.certify_now()
    answer(labeler, truth, 30)
    yield look(labeler, truth)
    while labeler.status().stage == "auditing":
        answer(labeler, truth, 30)
    yield look(labeler, truth)


def simulate(X: np.ndarray, truth: np.ndarray, answers: int, jobs: int) -> pd.DataFrame:
    """Return a row of figures for each stage of each job."""
    return pd.DataFrame(
        {"stage": stage, **figures}
        for seed in range(jobs)
        for stage, figures in zip(STAGES, job(X, truth, answers, seed), strict=True)
    )


def main() -> None:
    """Print the table."""
    arguments = parser(__doc__)
    arguments.add_argument("--pools", nargs="+", default=["dna", "letter", "mnist", "satellite", "spam"])
    arguments.add_argument("--answers", type=int, default=300)
    arguments.add_argument("--jobs", type=int, default=20)
    options = arguments.parse_args()

    def row(pool: str) -> list[str]:
        figures = simulate(*load_pool(options.data, pool), options.answers, options.jobs)
        coverage = figures.groupby("stage").coverage.mean()
        cells = [*coverage[list(STAGES)], figures.coverage.min(), figures.coverage.notna().mean()]
        cells.append(figures.incredible.mean())
        return [pool, *(f"{cell:.1%}" for cell in cells), f"{figures['size'].mean():.1f}"]

    header = ["Pool", "Before the audit", "During", "After", "Worst", "Exports with sets", "Credibility ≤ 0.05"]
    print_table([*header, "Classes a set"], map(row, options.pools))


if __name__ == "__main__":
    main()
