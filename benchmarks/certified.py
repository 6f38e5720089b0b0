"""Whole jobs on each pool, with known labels standing in for the person.

With a budget: the share of rows certified at 5% error. Without: where the loop stops, and how good its forecasts were.
"""

import numpy as np

from benchmarks.common import load_pool, parser, pool_names, print_table
from fewlabel import Labeler
from fewlabel.job.simulation import slipping


def calibration_error(confidence, right):
    """The expected calibration error over ten bins of equal count."""
    bins = np.array_split(np.argsort(confidence, kind="stable"), 10)
    return sum(abs(confidence[rows].sum() - right[rows].sum()) for rows in bins) / len(right)


def run_job(X, y, budget, batch, seed, slips=0.0, second_look=False):
    labeler = Labeler(X, budget=budget, second_look=second_look, random_state=seed)
    person, asked = slipping(y, slips, seed), 0
    forecasts, learned = [], None
    while len(rows := labeler.ask(batch)):
        status = labeler.status()
        forecasts.append((asked, status.answers_needed))
        if learned is None and status.stage == "auditing":
            learned = asked
        labeler.tell(rows, person(rows))
        asked += len(rows)
    result, status = labeler.result(), labeler.status()
    right, certified, machine = result.labels == y, result.source == "certified", result.source != "person"
    # Forecasts made a quarter, a half and three quarters of the way through.
    taken = [forecasts[len(forecasts) * quarter // 4] for quarter in (1, 2, 3)]
    ratios = np.array([(needed or 1) / (asked - answers) for answers, needed in taken])
    return {
        "answers": asked,
        "learned": learned or asked,
        "certified": 100 * certified.mean(),
        "half_width": 50 * (result.estimates.accuracy.high - result.estimates.accuracy.low),
        "false": np.sum(certified & ~right) > 0.05 * certified.sum(),
        "accuracy": 100 * right.mean(),
        "calibration": calibration_error(result.confidence[machine], right[machine]),
        "forecasts": np.mean(np.abs(np.log2(ratios)) <= 1),
        "reachable": status.reachable_error,
    }


def table(args, budgeted):
    everything = []
    for name in args.pools or pool_names(args.data):
        X, y = load_pool(args.data, name)
        size = 600 if len(np.unique(y)) <= 12 else 1200
        person = args.slips, args.second_look
        jobs = [run_job(X, y, size if budgeted else None, size // 60, seed, *person) for seed in range(args.seeds)]
        everything += jobs
        yield row(name, jobs, budgeted)
    yield row("all", everything, budgeted)


def row(name, jobs, budgeted):
    def mean(key):
        return np.mean([job[key] for job in jobs])

    levels = sorted({job["reachable"] for job in jobs} - {None})
    cells = [
        name,
        f"{mean('answers'):,.0f} ({mean('learned'):,.0f})",
        f"{mean('certified'):.1f}%",
        f"{sum(not job['certified'] for job in jobs)}",
        f"{sum(job['false'] for job in jobs)} of {len(jobs)}",
        f"{mean('accuracy'):.1f}%",
        f"±{mean('half_width'):.1f} (±{max(job['half_width'] for job in jobs):.1f})",
        f"{max(job['calibration'] for job in jobs):.3f}",
    ]
    named = ", ".join(f"{level:.0%}" for level in levels) if name != "all" else ""
    return cells if budgeted else [*cells, f"{mean('forecasts'):.0%}", named]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--pools", nargs="*")
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--no-budget", action="store_true", help="let the loop stop by itself")
    arguments.add_argument("--slips", type=float, default=0.0, help="the share of answers that are wrong")
    arguments.add_argument("--second-look", action="store_true")
    args = arguments.parse_args()
    header = ["Pool", "Answers (before the audit)", "Certified", "Jobs with none", "False", "Accuracy"]
    header += ["Its interval (widest)", "Worst calibration error"]
    if args.no_budget:
        header += ["Forecasts within 2x", "Levels named as within reach"]
    print_table(header, table(args, budgeted=not args.no_budget))


if __name__ == "__main__":
    main()
