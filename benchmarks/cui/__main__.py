"""Reproduce Cui et al.: Tables 1 and 2, the scatter plots, the learning curves and the runs without bands."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.common import IMAGES, parser, print_table
from benchmarks.cui import curves, measures, plots
from benchmarks.cui.data import Images, eights_and_nines, signs

MEASURES = ["Training: σ_n", "σ_B", "Accuracy (%)", "Test: σ_n", "σ_B", "Accuracy (%)"]
CURVES = ["Polynomial: first / last / all labels (%)", "SVR (%)", "Rows added", "Wrong (%)", "Support vectors"]


def compare_measures(title: str, images: Images, split: Callable[[int], tuple], runs: int, path: Path) -> None:
    """Print a table of correlations, and plot its first run."""
    results = {
        name: [measures.compare(images, *split(seed), name, seed) for seed in range(runs)] for name in measures.MODELS
    }
    print_table([title, *MEASURES], (row for item in results.items() for row in measures.table_rows(*item)))
    plots.scatter_plots({name: result[0]["training"] for name, result in results.items()}, title, path)


def self_train(title: str, experiments: dict[str, tuple], error: float, path: Path) -> None:
    """Print a table of `experiments`, each (images, labels, with bands, runs), and plot them."""
    results = {
        name: [curves.self_train(images, labels, error, seed, bands) for seed in range(runs)]
        for name, (images, labels, bands, runs) in experiments.items()
    }
    print_table([title, *CURVES], (curves.table_row(*item) for item in results.items()))
    plots.learning_curves(results, path)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=10)
    options.add_argument("--plots", type=Path, default=IMAGES, metavar="FOLDER")
    arguments = options.parse_args()
    runs, folder = arguments.runs, arguments.plots
    folder.mkdir(parents=True, exist_ok=True)
    (digits, official), centers = eights_and_nines(arguments.data), signs(arguments.data, side=9)

    parts = np.arange(official), np.arange(official, len(digits.y))
    compare_measures("MNIST 8 against 9", digits, lambda seed: parts, runs, folder / "bands-scatter-mnist.png")
    compare_measures(
        "Signs, central pixels",
        centers,
        lambda seed: centers.split(np.random.default_rng(seed)),
        runs,
        folder / "bands-scatter-signs.png",
    )

    one_percent = 0.01 * 0.7 * len(digits.y)
    starts = {f"from {percent}%": (digits, round(percent * one_percent), True, runs) for percent in (1, 2, 5)}
    starts["from 1%, without bands"] = (digits, round(one_percent), False, 1)  # a single run, as in the paper
    self_train("MNIST 8 against 9", starts, 0.3, folder / "bands-curves-mnist.png")
    starts = {
        "from 63 rows": (centers, 63, True, runs),
        "from 126 rows": (centers, 126, True, runs),
        "from 126 rows, without bands": (centers, 126, False, runs),
        "from 126 rows, whole images": (signs(arguments.data), 126, True, runs),
    }
    self_train("Signs", starts, 0.2, folder / "bands-curves-signs.png")


if __name__ == "__main__":
    main()
