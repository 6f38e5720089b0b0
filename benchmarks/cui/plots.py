"""The paper's scatter plots and learning curves."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.cui.curves import NAMES, Run, interpolate
from benchmarks.cui.measures import Comparison

BLUE, GREEN, ORANGE = "#2a6fbb", "#1b9e4b", "#d9730d"
PANELS = [
    ("Polynomial", "normalized", "normalized band"),
    ("SVR", "normalized", "normalized band"),
    ("SVR", "renormalized", "renormalized band"),
    ("Network", "renormalized", "renormalized band"),
    ("Polynomial", "maximum likelihood", "maximum likelihood"),
    ("Polynomial", "RAD", "RAD"),
]


def scatter_plots(comparisons: dict[str, Comparison], title: str, path: Path) -> None:
    """Plot each measure of all ten classifiers against the empirical uncertainty, on training rows."""
    figure = Figure(figsize=(10, 6.2), layout="constrained")
    for axes, (name, measure, label) in zip(figure.subplots(2, 3).flat, PANELS, strict=True):
        comparison = comparisons[name]
        values = comparison.measures[measure]
        empirical = np.broadcast_to(comparison.empirical, values.shape)
        for rows, color in ((~comparison.known, BLUE), (comparison.known, GREEN)):
            axes.plot(empirical[rows], values[rows], ",", color=color)
        axes.set(xlabel="empirical uncertainty", ylabel=label, xlim=(0, np.quantile(empirical, 0.998)))
        axes.set_ylim(top=np.quantile(values, 0.999))
        axes.set_title(f"{name}, r = {comparison.correlation(measure):.2f}", fontsize=11)
    keys = [Line2D([], [], marker="o", linestyle="", color=color) for color in (GREEN, BLUE)]
    figure.legend(keys, ["row known to the classifier", "unknown row"], loc="outside lower center", ncols=2)
    figure.suptitle(title)
    figure.savefig(path, dpi=80)


def learning_curves(experiments: dict[str, list[Run]], path: Path) -> None:
    """Plot each experiment's mean accuracy and its standard deviation, against that with all labels."""
    figure = Figure(figsize=(3.4 * len(experiments), 3.6), layout="constrained")
    panels = figure.subplots(1, len(experiments))
    for axes, (title, runs) in zip(panels, experiments.items(), strict=True):
        sizes, accuracy = interpolate(runs)
        means, spreads, ideals = (
            accuracy.mean(axis=0).T,
            accuracy.std(axis=0).T,
            np.mean([run.ideal for run in runs], 0),
        )
        for name, color, mean, spread, ideal in zip(NAMES, (BLUE, ORANGE), means, spreads, ideals, strict=True):
            axes.plot(sizes, mean, color=color, label=name)
            axes.fill_between(sizes, mean - spread, mean + spread, color=color, alpha=0.18, linewidth=0)
            axes.axhline(ideal, color=color, linestyle="--", linewidth=1, label=f"{name}, all labels")
        axes.set_xlabel("training rows")
        axes.set_title(title, fontsize=10)
    panels[0].set_ylabel("test accuracy (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=80)
