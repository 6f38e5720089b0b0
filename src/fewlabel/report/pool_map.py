"""The map of the pool: a sample of its rows, laid out so that similar rows lie together."""

from base64 import b64encode
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.spatial.distance import cdist

from fewlabel.report.charts import GRAY, chart_style, rendered
from fewlabel.report.classes import ClassLine
from fewlabel.report.layout import lay_out

MOST_ROWS = 2000  # More dots would only hide each other, and the layout's time grows with their square.
LEAST_ANSWERED = 200
ASPECT = 1.8
MOST_TAGS = 24
NAME_END = 12  # A long name keeps this many letters at each end. It stands in full in the table.
WIDE, NARROW = 720, 300  # The least widths in pixels at which the style sheet shows all names, or any.

# A dark ring inside a light one, so that one of them shows on either background.
RINGS = [withStroke(linewidth=2, foreground="white")]
#: How rows are drawn, by source and from back to front.
DOTS: dict[str, dict[str, Any]] = {
    "none": {"s": 14, "alpha": 0.4, "linewidths": 0},
    "guess": {"s": 16, "alpha": 0.33, "linewidths": 0},
    "certified": {"s": 16, "alpha": 0.9, "linewidths": 0},
    "person": {"s": 20, "linewidths": 0.7, "edgecolors": "#1b2230", "path_effects": RINGS},
}


@dataclass(frozen=True)
class Tag:
    """A class's name on the map. The browser sets it, as it has fonts for every script."""

    name: str
    color: str
    x: float
    y: float
    fits_narrow: bool = False

    def hits(self, other: Tag, map_width: int) -> bool:
        """Say whether two names would overlap on a map this many pixels wide."""
        (left, right), (other_left, other_right) = self._edges(map_width), other._edges(map_width)
        return abs(self.y - other.y) < 22 * ASPECT / map_width and left < other_right and other_left < right

    def _edges(self, map_width: int) -> tuple[float, float]:
        # The style sheet slides a name by the share x of its own width, which keeps it inside the map.
        width = (28 + 7 * len(self.name)) / map_width
        return self.x * (1 - width), self.x * (1 - width) + width


@dataclass(frozen=True)
class PoolMap:
    """A picture of some rows, and the names to put over it."""

    png: str  #: In base 64.
    rows: int
    tags: list[Tag]


def draw_map(X: Any, codes: np.ndarray, source: np.ndarray, lines: list[ClassLine], blind: bool) -> PoolMap | None:
    """Return the map, or None where too few rows differ. A `blind` map colors only the answered rows."""
    rows = sample_rows(source == "person")
    places = lay_out(X[rows])
    if places is None:
        return None
    source = np.where((source[rows] == "person") | (not blind), source[rows], "none")
    codes = np.where(source == "none", -1, codes[rows])
    palette = {line.code: line.color for line in lines}
    colors = np.array([palette.get(code, GRAY) for code in codes])

    with chart_style():
        figure = Figure(figsize=(9, 9 / ASPECT), dpi=170)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
        axes.set_axis_off()
        for name, look in DOTS.items():
            these = source == name
            axes.scatter(places[these, 0], places[these, 1], c=colors[these], **look)
        png = rendered(figure, "png")
    return PoolMap(b64encode(png).decode(), len(rows), place_tags(places, codes, lines))


def sample_rows(answered: np.ndarray) -> np.ndarray:
    """Return the rows to draw. Answered rows get a share, since a plain sample of a large pool would miss them all."""
    rng = np.random.default_rng(0)
    known, others = np.flatnonzero(answered), np.flatnonzero(~answered)
    n_known = min(len(known), max(LEAST_ANSWERED, MOST_ROWS - len(others), MOST_ROWS * len(known) // len(answered)))
    n_others = min(len(others), MOST_ROWS - n_known)
    return np.sort(np.append(rng.choice(known, n_known, replace=False), rng.choice(others, n_others, replace=False)))


def place_tags(places: np.ndarray, codes: np.ndarray, lines: list[ClassLine]) -> list[Tag]:
    """Put each class's name at one of its most central rows, unless earlier names are in the way of them all."""
    tags: list[Tag] = []
    for line in lines:
        own = places[codes == line.code]
        central = own[np.sqrt(cdist(own, own)).sum(axis=1).argsort()[: len(own) // 2 + 1]]
        name = line.name if len(line.name) <= 2 * NAME_END + 1 else f"{line.name[:NAME_END]}…{line.name[-NAME_END:]}"
        for tag in (Tag(name, line.color, x, y) for x, y in central):
            if len(tags) < MOST_TAGS and not any(tag.hits(other, WIDE) for other in tags):
                crowded = any(other.fits_narrow and tag.hits(other, NARROW) for other in tags)
                tags.append(replace(tag, fits_narrow=not crowded))
                break
    return tags
