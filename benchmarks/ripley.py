"""Reproduce Ho and Wechsler's experiment on Ripley's data: print its table, and draw its Figures 1 to 3."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from benchmarks.common import IMAGES, parser, print_table
from fewlabel import ActiveSelection, HybridSelection, RandomSelection
from fewlabel.methods.tcm.machine import ConfidenceMachine, PValues
from fewlabel.progress import progress

SIZES = np.array([*range(24, 33), 34, 36, 39, 42, 45, 49, 55, 59])
SHOWN = (24, 28, 32, 42, 55)
STANDARD = 13  # Percent of test error of 5NN on all 250 rows, which the paper sets out to match.
COLORS = {
    "Random": "#767676",
    "Active": "#d55e00",
    "Hybrid, switch at 32": "#0072b2",
    "Hybrid, bootstrap switch": "#009e73",
}


class Ripley:
    """The data, and the test error of a training set."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as data:
            self.X, self.X_test = data["X"], data["X_test"]
            self.y, self.y_test = data["y"].astype(np.intp), data["y_test"].astype(np.intp)
        self._distances = cdist(self.X, self.X_test)

    def errors(self, rows: np.ndarray) -> tuple[float, float]:
        """Return the percent of test error of the confidence machine and of 5NN."""
        tcm = ConfidenceMachine(5).add(self.X[rows], self.y[rows], 2).evaluate(self.X_test, PValues.best)
        # Of two classes, the one whose third row comes first has the majority of five.
        third = [np.partition(self._distances[rows[self.y[rows] == c]], 2, axis=0)[2] for c in (0, 1)]
        return 100 * np.mean(tcm != self.y_test), 100 * np.mean((third[1] < third[0]) != self.y_test)


def trial(data: Ripley, seed: int) -> tuple[np.ndarray, list[int]]:
    """Return the (selections, sizes, classifiers) errors from one start, and where the active stages ended."""
    common: dict[str, Any] = {"n_initial": 24, "max_size": int(SIZES[-1]), "patience": None, "random_state": seed}
    selections = [
        RandomSelection(batch_size=int(SIZES[-1]), **common),
        ActiveSelection(**common),
        HybridSelection(switch=32, **common),
        HybridSelection(**common),
        ActiveSelection(retry=False, **common | {"max_size": 32}),
    ]
    *runs, dropping = (selection.select(data.X, data.y) for selection in selections)
    # The runs share their first rows, and one that ran out of candidates keeps its last training set.
    sets = [[tuple(run.rows[:size]) for size in SIZES] for run in runs]
    errors = {rows: data.errors(np.array(rows)) for rows in set().union(*sets)}
    ends = [len(runs[1].rows), runs[3].switched_at or SIZES[-1], len(dropping.rows)]
    return np.array([[errors[rows] for rows in run] for run in sets]), ends


def draw_data(data: Ripley, path: Path) -> None:
    """Draw Figure 1."""
    figure = Figure(figsize=(5.6, 4), layout="constrained")
    axes = figure.subplots()
    for label, (marker, color) in enumerate((("o", "#0072b2"), ("^", "#d55e00"))):
        axes.scatter(*data.X[data.y == label].T, s=16, marker=marker, color=color, label=f"Class {label}")
    axes.set(title="Ripley's 250 training rows", xlabel="First feature", ylabel="Second feature")
    axes.legend(loc="upper left", ncols=2, frameon=False)
    axes.margins(y=0.12)
    figure.savefig(path, dpi=100)


def draw_curves(curves: np.ndarray, on_all: float, classifier: str, path: Path) -> None:
    """Draw Figure 2 or 3."""
    figure = Figure(figsize=(5.6, 4), layout="constrained")
    axes = figure.subplots()
    for (name, color), curve in zip(COLORS.items(), curves, strict=True):
        axes.plot(SIZES, curve, color=color, label=name)
    axes.axhline(on_all, color="black", linestyle=":", label="All 250 rows")
    axes.set(title=f"{classifier} as the classifier", xlabel="Training rows", ylabel="Test error, %", ylim=(10.5, 14.6))
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    """Run the trials, print the tables and save the figures."""
    options = parser(__doc__)
    options.add_argument("--trials", type=int, default=1000)
    options.add_argument("--images", type=Path, default=IMAGES, metavar="FOLDER", help="where the figures go")
    args = options.parse_args()
    data = Ripley(args.data / "data" / "ripley.npz")
    results = []
    with progress("Trials", args.trials) as advance:
        for seed in range(args.trials):
            results.append(trial(data, seed))
            advance(1)
    errors, ends = (np.array(part) for part in zip(*results, strict=True))
    means, on_all = errors.mean(axis=0), data.errors(np.arange(len(data.y)))

    rows = []
    for name, curve in zip(COLORS, means, strict=True):
        cells = [f"{tcm:.1f} / {knn:.1f}" for tcm, knn in curve[np.isin(SIZES, SHOWN)]]
        reached = [str(SIZES[good][0]) if good.any() else "never" for good in (curve <= STANDARD).T]
        rows.append([name, *cells, " / ".join(reached)])
    print_table(["Training rows", *map(str, SHOWN), f"Rows to reach {STANDARD}%"], rows)
    print(f"\nAll 250 rows: {on_all[0]:.1f} / {on_all[1]:.1f}.")
    print(f"Largest standard error of a mean: {errors.std(axis=0).max() / np.sqrt(args.trials):.2f} points.")
    exhausted, switched, dropped = ends.T
    print(f"Median size at which close candidates run out: {np.median(exhausted):.0f}.")
    print(f"Median size at the bootstrap switch: {np.median(switched):.0f}.")
    print(f"Runs out before 32 rows: {np.mean(dropped < 32):.0%} dropping, {np.mean(exhausted < 32):.0%} retrying.")

    args.images.mkdir(parents=True, exist_ok=True)
    draw_data(data, args.images / "ripley-data.png")
    for column, (name, classifier) in enumerate((("tcm", "5NN-TCM"), ("knn", "5NN"))):
        draw_curves(means[..., column], on_all[column], classifier, args.images / f"ripley-{name}.png")


if __name__ == "__main__":
    main()
