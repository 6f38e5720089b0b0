"""Does taking a finished job's advice work? Known labels stand in for the person.

Jobs run on budgets too small to certify most rows, and on labels made elsewhere. Each next step that names a cost is
then taken, on a copy of the job. It works if it gives a certificate of more rows within 1.5 times that cost.
"""

from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.common import load_pool, parser, pool_names, print_table
from fewlabel import Labeler
from fewlabel.loop.events import MemoryLog

TOLERANCE, BATCH = 1.5, 25


def copy_of(events):
    log = MemoryLog()
    log.append(list(events))
    return log


def take_each_step(start, truth, budget):
    """Yield each step's kind, whether it worked, and its answers as a multiple of those named."""
    first = start(budget=budget)
    first.run(truth.__getitem__, BATCH)
    before = first.status()
    for step in before.next_steps:
        if step.answers is None:
            continue
        labeler = start(budget=budget, log=copy_of(first.events))
        labeler.configure(**step.changes)
        labeler.run(truth.__getitem__, max(BATCH, step.answers // 20))
        after = labeler.status()
        cost = (after.answers - before.answers) / step.answers
        looser = "max_error" in step.changes
        kind = "Finish the file" if "goal" in step.changes else "A looser level" if looser else "More answers"
        gained = after.certified > (0 if "goal" in step.changes else before.certified)
        yield kind, gained and cost <= TOLERANCE, cost


def jobs(args):
    """Yield a way to start each job, its true labels and its budget."""
    for seed in range(args.seeds):
        for name in pool_names(args.data) if args.pools is None else args.pools:
            X, y = load_pool(args.data, name)
            yield partial(Labeler, X, random_state=seed), y, (150, 300)[seed % 2] * (1 if y.max() < 12 else 2)
        for name in ("stance.csv", "imagenet-guesses.csv"):
            table = pd.read_csv(args.data / "data" / name)
            start = partial(Labeler.from_predictions, table["guess"], table["score"], random_state=seed)
            yield start, table["truth"].to_numpy(), (150, 300)[seed % 2]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--pools", nargs="*")
    arguments.add_argument("--seeds", type=int, default=4)
    outcomes = defaultdict(list)
    for job in jobs(arguments.parse_args()):
        for kind, *outcome in take_each_step(*job):
            outcomes[kind].append(outcome)
    outcomes["All"] = [outcome for some in outcomes.values() for outcome in some]
    rows = (
        [kind, f"{sum(worked for worked, _ in some)} of {len(some)}", f"{np.median([cost for _, cost in some]):.2f}"]
        for kind, some in outcomes.items()
    )
    print_table(["Step", "Worked", "Median answers taken, over those named"], rows)


if __name__ == "__main__":
    main()
