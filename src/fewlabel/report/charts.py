"""The report's line charts.

They are SVG with a clear background, and the page colors their text, so one drawing serves light and dark. Legends
are the page's too: no text of a user's passes through Matplotlib, which would read `$` as mathematics.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

GRAY = "#8a919e"
#: Colors, and dashes so that lines differ by more than color. Matplotlib and CSS name them alike.
LINES = (("#2ba56f", "solid"), ("#3b82d6", "dashed"), ("#e8812b", "dotted"), ("#9569d8", "solid"))

Curve = tuple[Any, Any]  #: Numbers of answers, and a share at each.


@dataclass(frozen=True)
class Chart:
    """A drawing and its legend."""

    svg: str
    legend: list[tuple[str, str, str]]  #: Each line's name, color and dash.
    shaded: bool


def chart_style() -> AbstractContextManager[Any]:
    """Return a context in which the user's own Matplotlib settings have no effect."""
    ours = {
        "font.size": 11,
        "svg.fonttype": "none",
        "svg.hashsalt": "fewlabel",
        "axes.grid": True,
        "axes.grid.axis": "y",
        "axes.edgecolor": GRAY,
        "axes.spines.left": False,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "grid.color": GRAY,
        "grid.alpha": 0.25,
        "xtick.color": GRAY,
        "ytick.major.size": 0,
    }
    return matplotlib.style.context(["default", ours])


def rendered(figure: Figure, kind: str) -> bytes:
    """Return the figure as a file of the given kind."""
    file = BytesIO()
    figure.savefig(file, format=kind, transparent=True, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return file.getvalue()


def line_chart(curves: Mapping[str, Curve], shaded: Sequence[tuple[int, int]] = ()) -> Chart:
    """Draw shares against answers, with a band behind each `shaded` span of answers."""
    legend = [(name, *line) for name, line in zip(curves, cycle(LINES))]
    with chart_style():
        figure = Figure(figsize=(5, 3), layout="constrained")
        axes = figure.add_subplot(xlabel="Answers")
        for start, end in shaded:
            axes.axvspan(start, end, color=GRAY, alpha=0.2, linewidth=0)
        for name, color, dash in legend:
            axes.plot(*curves[name], color=color, linestyle=dash, linewidth=2, marker="o", markevery=[-1], markersize=5)
        axes.set_xlim(left=0)
        axes.set_ylim(max(axes.get_ylim()[0], -0.02), 1.02)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        svg = rendered(figure, "svg").decode()
    return Chart(svg[svg.index("<svg") :], legend, bool(shaded))
