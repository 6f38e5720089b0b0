"""One whole job on a .npy file, in a process of its own so that its peak memory can be read. It prints JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import seconds

BUDGET = 600


def run(pool: Path, truth: np.ndarray) -> dict[str, object]:
    """Answer the job's questions ten at a time and export it, and return its times in seconds and its outcome."""
    start = time.perf_counter()
    from fewlabel.job.job import Job  # A user waits for the imports too.

    job = Job.open(pool, budget=BUDGET)
    rows = job.labeler.ask(10)
    first_question, rounds = time.perf_counter() - start, []
    while len(rows):
        learning, start = job.labeler.status().stage == "learning", time.perf_counter()
        job.labeler.tell(rows, truth[rows])
        rows = job.labeler.ask(10)
        rounds.append((time.perf_counter() - start, learning))
    export = seconds(lambda: job.export(pool.with_suffix(".parquet")))
    result = job.result()
    times = {
        "First question": first_question,
        "Median round": np.median([took for took, learning in rounds if learning]),  # An audit's rounds fit nothing.
        "Slowest round": max(rounds)[0],
        "Export": export,
    }
    return {
        "times": times,
        "right": np.mean(result.labels == truth),
        "certified": np.mean(result.source == "certified"),
    }


if __name__ == "__main__":
    print(json.dumps(run(Path(sys.argv[1]), np.load(sys.argv[2]).astype(str).astype(object))))
