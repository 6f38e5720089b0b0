"""How many labels do fewlabel's methods save against the peers, for the same accuracy?

Known labels stand in for a person. Each curve is kept in the results folder, so `--run graph` measures the default
method alone and takes the others from earlier runs, and `--run` with no name only prints and plots.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import IMAGES, load_pool, parser, pool_names
from benchmarks.curves import learning_curve, schedule
from benchmarks.labels_comparison import METHODS, Comparison, PoolCurves
from fewlabel.progress import progress


def method_curve(X: np.ndarray, y: np.ndarray, method: str, seed: int) -> dict[str, Any]:
    """Return one learning curve. It runs past the last budget, to price a peer that is ahead there."""
    from fewlabel import Labeler

    budgets, batch = schedule(y)
    labeler = Labeler(X, method=method, max_error=None, random_state=seed)
    counts, accuracies = learning_curve(labeler, y, budgets[-1] * 3 // 2, batch)
    return {"counts": counts, "curves": {method: accuracies}}


def peer_runner(X: np.ndarray, y: np.ndarray, recorded: Iterable[str]) -> Callable[[int], dict[str, Any]]:
    """Return a function from a seed to the curves of the peers, less the set-ups that are `recorded`."""
    from benchmarks.peers import PICKERS, Peers

    peers, known = Peers(X, y), {setup.split("+")[0] for setup in recorded}
    pickers = [picker for picker in PICKERS if picker not in known]
    return lambda seed: {"counts": peers.budgets, "curves": peers.curves(seed, pickers)}


def measure(options: argparse.Namespace, pool: str, name: str) -> None:
    """Run the peers or one method on a pool, in place of what the results folder has for them."""
    X, y = load_pool(options.data, pool)
    recorded = recorded_peers(options.data, pool)[1] if options.recorded_peers else {}
    run = peer_runner(X, y, recorded) if name == "peers" else partial(method_curve, X, y, name)
    runs = []
    with progress(f"{name} on {pool}", options.seeds) as advance:
        for seed in range(options.seeds):
            runs.append(run(seed))
            advance(1)
    curves = {key: [one["curves"][key] for one in runs] for key in runs[0]["curves"]}
    (options.results / f"{pool}.{name}.json").write_text(json.dumps({"counts": runs[0]["counts"], "curves": curves}))


def kept(path: Path) -> tuple[list[int], dict[str, np.ndarray]]:
    """Return the numbers of answers in a results file, and its curves as means over the seeds."""
    record = json.loads(path.read_text())
    return record["counts"], {name: np.mean(runs, axis=0) for name, runs in record["curves"].items()}


def recorded_peers(data: Path, pool: str) -> tuple[list[int], dict[str, np.ndarray]]:
    """Return the budgets and the peers' curves that come with the pools."""
    record = json.loads((data / "pools" / "peers.json").read_text())[pool]
    return record["budgets"], {name: np.array(curve) for name, curve in record["curves"].items()}


def gather(options: argparse.Namespace, pool: str) -> PoolCurves:
    """Return all the curves that there are for a pool."""
    files = {name: options.results / f"{pool}.{name}.json" for name in ("peers", *METHODS)}
    if not files["peers"].exists():
        raise SystemExit(f"There are no peers' curves for {pool}: add 'peers' to --run.")
    budgets, peers = kept(files["peers"])
    if options.recorded_peers:
        peers |= recorded_peers(options.data, pool)[1]
    ours = {}
    for method in METHODS:
        if files[method].exists():
            counts, curves = kept(files[method])
            ours[method] = counts, curves[method]
    return PoolCurves(budgets, peers, ours)


def main() -> None:
    """Measure what the command line names, then print the tables and draw the plots."""
    arguments, runs = parser(__doc__), ["peers", *METHODS]
    arguments.add_argument("--results", type=Path, required=True, metavar="FOLDER", help="where curves are kept")
    arguments.add_argument("--run", nargs="*", choices=runs, default=runs, help="what to measure (default: all)")
    arguments.add_argument("--pools", nargs="+", metavar="NAME", help="only these pools")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument(
        "--recorded-peers", action="store_true", help="measure only the peers that pools/peers.json lacks"
    )
    arguments.add_argument("--images", type=Path, default=IMAGES, metavar="FOLDER", help="where the plots go")
    options = arguments.parse_args()
    options.pools = options.pools or pool_names(options.data)

    options.results.mkdir(parents=True, exist_ok=True)
    for name in options.run:
        for pool in options.pools:
            measure(options, pool, name)

    comparison = Comparison({pool: gather(options, pool) for pool in options.pools})
    if comparison.methods:
        from benchmarks.labels_plots import draw_headline, draw_pools

        comparison.print_tables()
        options.images.mkdir(parents=True, exist_ok=True)
        draw_headline(comparison, options.images / "labels-saved.png")
        draw_pools(comparison, options.images / "learning-curves.png")


if __name__ == "__main__":
    main()
