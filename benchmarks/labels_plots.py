"""The plots of the labels benchmark."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import gmean

from benchmarks.labels_comparison import HINDSIGHT, USUAL, Comparison

METHOD_COLORS = {"graph": "#1f63c6", "tcm": "#2ba56f", "bands": "#9569d8"}
SINGLE_COLOR, HINDSIGHT_COLOR, USUAL_COLOR = "#e8812b", "#1b2230", "#a9afba"


def draw_headline(comparison: Comparison, path: Path) -> None:
    """Draw the labels that the peers take on each pool, as a multiple of ours."""
    method = comparison.methods[0]
    opponents = [
        ("Margin sampling, logistic regression", USUAL, USUAL_COLOR),
        ("Best single peer set-up", comparison.best_single(method), SINGLE_COLOR),
        ("Best peer in hindsight", HINDSIGHT, HINDSIGHT_COLOR),
    ]
    figure = Figure(figsize=(9, 3.9), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    places = np.append(np.arange(len(comparison.pools)), len(comparison.pools) + 0.3)
    for offset, (name, opponent, color) in zip((-0.28, 0, 0.28), opponents, strict=True):
        ratios = comparison.ratios(method, opponent)
        bars = axes.bar(places + offset, [*ratios, gmean(ratios)], 0.26, color=color, label=name)
        axes.bar_label(bars, fmt="%.1f", fontsize=9, padding=2)[-1].set_fontweight("bold")
    ours = axes.axhline(1, color=METHOD_COLORS[method], linewidth=2, label="fewlabel")
    axes.set_xticks(places, [*comparison.pools, "geometric\nmean"])
    axes.margins(x=0.02, y=0.1)
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.set_title("Labels needed for the same accuracy (fewlabel = 1)", loc="left", fontweight="bold")
    axes.set_title("Simulated; audit not counted", loc="right", fontsize=9, color="#565f70")
    figure.legend(handles=[ours, *axes.containers], loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    _tidy(axes)
    figure.savefig(path)


def draw_pools(comparison: Comparison, path: Path) -> None:
    """Draw the learning curves, one panel a pool."""
    single = comparison.best_single(comparison.methods[0])
    panel_rows = len(comparison.pools) // 4 + 1  # The panel after the last pool holds the legend.
    figure = Figure(figsize=(12, 3.1 * panel_rows), dpi=100, layout="constrained")
    for place, (name, pool) in enumerate(comparison.pools.items(), start=1):
        axes = figure.add_subplot(panel_rows, 4, place, title=name, xscale="log", xlabel="Answers")
        for method in reversed(comparison.methods):
            width = 2.4 if method == comparison.methods[0] else 1.2
            axes.plot(*pool.ours[method], color=METHOD_COLORS[method], linewidth=width, label=f"fewlabel, {method}")
        axes.plot(pool.budgets, pool.peer(HINDSIGHT), "o--", color=HINDSIGHT_COLOR, ms=3, label="Best in hindsight")
        axes.plot(pool.budgets, pool.peer(single), "s:", color=SINGLE_COLOR, ms=3, label="Best single set-up")
        axes.plot(pool.budgets, pool.peer(USUAL), "^-.", color=USUAL_COLOR, ms=3, label=f"Usual recipe:\n{USUAL}")
        axes.set_xticks(pool.budgets, map(str, pool.budgets))
        axes.set_xlim(0.9 * pool.budgets[0], 1.5 * pool.budgets[-1])
        shown = [pool.peer(USUAL), pool.peer(single), *map(pool.at_budgets, comparison.methods)]
        axes.set_ylim(bottom=np.min(shown) - 0.02)
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.minorticks_off()
        _tidy(axes)
    key = figure.add_subplot(panel_rows, 4, len(comparison.pools) + 1)
    key.set_axis_off()
    key.legend(*axes.get_legend_handles_labels(), loc="center", frameon=False, fontsize=9).set_in_layout(False)
    figure.supylabel("Share of the pool labeled right", fontsize=11)
    figure.savefig(path)


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(length=0, pad=5)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
