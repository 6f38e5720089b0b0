"""The map of the pool: a sample of its rows, laid out so that similar rows lie together."""

from base64 import b64encode
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import TruncatedSVD
from sklearn.manifold import TSNE

from fewlabel.report.charts import GRAY, chart_style, rendered
from fewlabel.report.classes import ClassLine

MOST_ROWS = 2000  # t-SNE takes a few seconds on this many, and more dots would only hide each other.
MOST_ANSWERED = 400
FEWEST_DISTINCT = 10
COMPONENTS = 50
ASPECT = 1.6
NAME_LETTERS = 24  # A longer name is cut short on the map, and stands in full in the table.
WIDE, NARROW = 720, 300  # The least widths in pixels at which the style sheet shows all names, or any.

#: How rows are drawn, by source and from back to front: a dot's area, and its opacity.
DOTS = {"none": (9, 0.35), "guess": (11, 0.3), "certified": (11, 0.9), "person": (24, 1.0)}


@dataclass(frozen=True)
class Tag:
    """A class's name on the map. The browser sets it, as it has fonts for every script."""

    line: ClassLine
    x: float
    y: float
    fits_narrow: bool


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
        for name, (area, opacity) in DOTS.items():
            these, rim = source == name, 0.7 if name == "person" else 0
            axes.scatter(*places[these].T, s=area, c=colors[these], alpha=opacity, edgecolors="#1b2230", linewidths=rim)
        png = rendered(figure, "png")
    return PoolMap(b64encode(png).decode(), len(rows), place_tags(places, codes, lines))


def sample_rows(answered: np.ndarray) -> np.ndarray:
    """Return the rows to draw. Answered rows get a share, since a plain sample of a large pool would miss them all."""
    rng = np.random.default_rng(0)
    known, others = np.flatnonzero(answered), np.flatnonzero(~answered)
    n_known = min(len(known), max(MOST_ANSWERED, MOST_ROWS - len(others), MOST_ROWS * len(known) // len(answered)))
    n_others = min(len(others), MOST_ROWS - n_known)
    return np.sort(np.append(rng.choice(known, n_known, replace=False), rng.choice(others, n_others, replace=False)))


def lay_out(X: Any) -> np.ndarray | None:
    """Return each row's place in the unit square, or None where too few rows differ."""
    X = X.astype(float)
    if min(X.shape) > COMPONENTS:
        with np.errstate(invalid="ignore", divide="ignore"):  # Identical rows have no variance to explain.
            X = TruncatedSVD(COMPONENTS, random_state=0).fit_transform(X)
    elif sparse.issparse(X):
        X = X[:, np.unique(X.indices)].toarray()
    distinct, copy_of = np.unique(X.astype(np.float32), axis=0, return_inverse=True)
    if len(distinct) < FEWEST_DISTINCT:
        return None
    centered = distinct - distinct.mean(axis=0, dtype=float)
    # The added column lets t-SNE start from two principal components, even on a pool of one feature.
    scaled = np.pad(centered / np.abs(centered).max(), [(0, 0), (0, 1)])
    tsne = TSNE(perplexity=min(20, len(scaled) / 4), max_iter=400, angle=0.8, random_state=0)
    places = tsne.fit_transform(scaled)[copy_of]
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return 0.5 + 0.94 * places / np.maximum(np.ptp(places, axis=0), 1e-3 * np.ptp(places))


def place_tags(places: np.ndarray, codes: np.ndarray, lines: list[ClassLine]) -> list[Tag]:
    """Put each class's name at the most central of its rows, unless an earlier name is in the way."""
    tags: list[Tag] = []
    for line in lines:
        own = places[codes == line.code]
        if len(own):
            x, y = own[np.sqrt(cdist(own, own)).sum(axis=1).argmin()]
            if _is_free(Tag(line, x, y, False), tags, WIDE):
                fits = _is_free(Tag(line, x, y, True), [tag for tag in tags if tag.fits_narrow], NARROW)
                tags.append(Tag(line, x, y, fits))
    return tags


def _is_free(tag: Tag, placed: list[Tag], map_width: int) -> bool:
    def edges(tag: Tag) -> tuple[float, float]:
        # The style sheet slides a name by the share x of its own width, which keeps it inside the map.
        width = (28 + 7 * min(len(tag.line.name), NAME_LETTERS)) / map_width
        return tag.x * (1 - width), tag.x * (1 - width) + width

    left, right = edges(tag)
    height = 22 * ASPECT / map_width
    return not any(
        abs(tag.y - other.y) < height and left < edges(other)[1] and edges(other)[0] < right for other in placed
    )
