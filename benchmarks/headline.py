"""What does a new user get? Whole jobs with no options, on the set-aside raw tables of `benchmarks.held_out`.

Known labels stand in for a person, who slips on 4% of the answers. A job has second looks, as on the page, and stops by
itself. Each peer gets as many answers from the same person, and learns from them all, since it has no audit.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.held_out import load, parse_options
from benchmarks.labels_comparison import USUAL
from benchmarks.peers import Peers
from fewlabel import Labeler
from fewlabel.job.simulation import slipping

SLIPS, MAX_ERROR, BATCH = 0.04, 0.05, 20
HEADER = ["Data set", "Answers", "Certified", "False", "Estimate held", "Wrong labels", "Usual recipe", "Best peer"]


def one_job(name: str, seed: int, results: Path) -> tuple[dict[str, float], dict[str, float]]:
    """Return a job's figures, and each peer's share of wrong labels after as many answers."""
    table, y = load(name)
    labeler = Labeler(table, second_look=True, random_state=seed, cache_dir=results / "cache" / name)
    person, answers = slipping(y, SLIPS, seed), 0
    while len(rows := labeler.ask(BATCH)):
        labeler.tell(rows, person(rows))
        answers += len(rows)
    result = labeler.result()
    wrong, certified, estimate = result.labels != y, result.source == "certified", result.estimates.accuracy
    ours = {
        "answers": answers,
        "certified": certified.mean(),
        "false": wrong[certified].sum() > MAX_ERROR * certified.sum(),
        "held": estimate.low <= 1 - wrong[result.source != "person"].mean() <= estimate.high,
        "wrong": wrong.mean(),
    }
    if not (path := results / f"{name}.peers{seed}.at{answers}.json").exists():
        peers = Peers(labeler.features, y, [answers], slipping(y, SLIPS, seed)(np.arange(len(y))))
        path.write_text(json.dumps(peers.curves(seed)))
    return ours, {setup: 1 - right for setup, [right] in json.loads(path.read_text()).items()}


def line(name: str, jobs: list[dict[str, float]]) -> list[str]:
    """Return the table's row for some jobs."""
    total = {key: sum(job[key] for job in jobs) for key in jobs[0]}
    shares = [f"{total[key] / len(jobs):.1%}" for key in ("certified", "wrong", "usual", "best")]
    counts = [f"{total[key]} of {len(jobs)}" for key in ("false", "held")]
    return [name, f"{total['answers'] / len(jobs):,.0f}", shares[0], *counts, *shares[1:]]


def main() -> None:
    """Print the table."""
    options = parse_options(__doc__)

    def lines() -> Iterator[list[str]]:
        everything = []
        for name in options.sets:
            runs = [one_job(name, seed, options.results) for seed in range(options.seeds)]
            best = min(runs[0][1], key=lambda setup: sum(peers[setup] for _, peers in runs))
            jobs = [ours | {"usual": peers[USUAL], "best": peers[best]} for ours, peers in runs]
            everything += jobs
            yield line(name, jobs)
        yield line("**Mean**", everything)

    print_table(HEADER, lines())


if __name__ == "__main__":
    main()
