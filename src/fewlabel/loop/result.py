"""Every row's label, and where it comes from."""

from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabel.audit.certificate import Certificate
from fewlabel.audit.estimates import Estimates
from fewlabel.loop.belief import Belief
from fewlabel.loop.classes import label_array
from fewlabel.loop.measuring import estimates_of
from fewlabel.loop.state import State

if TYPE_CHECKING:
    import pandas as pd

SOURCES = np.array(["person", "certified", "guess", "none"], dtype=object)
PERSON, CERTIFIED, GUESS, NONE = range(4)
_FREE = -2  # A label that is not frozen.


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The labels of a pool.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        The person's answer, else the best guess, else None.
    source : ndarray of shape (n_rows,)
        "person", "certified", "guess" or "none".
    confidence : ndarray of shape (n_rows,)
        The estimated chance that the label is right; 1 for a person's answer.
    certificate : Certificate or None
    estimates : Estimates or None
        The labels' measured accuracy, and each class's share, precision and recall; None without a random sample.
    columns : dict of ndarray
        Further outputs of the method, such as the credibility and prediction set of "tcm".
    """

    labels: np.ndarray
    source: np.ndarray
    confidence: np.ndarray
    certificate: Certificate | None
    estimates: Estimates | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    index: Any = None

    def to_frame(self) -> "pd.DataFrame":
        """Return the columns label, source and confidence, then the method's own, with the index of a pandas input."""
        import pandas as pd

        columns = {"label": self.labels, "source": self.source, "confidence": self.confidence} | self.columns
        return pd.DataFrame(columns, index=self.index)

    def take(self, rows: np.ndarray, index: Any = None) -> "Result":
        """Return the result with its rows in another order, and with an `index` for them."""
        ordered = {name: getattr(self, name)[rows] for name in ("labels", "source", "confidence")}
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, **ordered, columns=columns, index=index)

    def _counts(self) -> dict[str, int]:
        return {source: count for source in SOURCES if (count := int(np.sum(self.source == source)))}

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {source}" for source, count in self._counts().items())
        measured = f" {self.estimates}" if self.estimates else ""
        return f"<Result of {len(self.labels):,} rows: {counts}. {self.certificate or 'No certificate.'}{measured}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{source}</th><td>{count:,}</td><td>{count / len(self.labels):.1%}</td></tr>"
            for source, count in self._counts().items()
        )
        claim = escape(str(self.certificate or "No label is certified."))
        head = "<tr><th>Source</th><th>Rows</th><th>Share</th></tr>"
        measured = f"<p>{self.estimates}</p>" if self.estimates else ""
        return f"<p><strong>{claim}</strong></p>{measured}<table><thead>{head}</thead><tbody>{rows}</tbody></table>"


def assemble(state: State, belief: Belief, withheld: np.ndarray, index: Any, originals: np.ndarray) -> Result:
    """Lay the person's answers over the certified labels, and those over the guesses. Rows `withheld` get none.

    A row takes the answer of its twin in `originals`, which can only remove an error.
    """
    certificate, (rows, frozen) = state.certificate(withheld), state.frozen_labels(withheld)
    fixed = np.full(state.n_rows, _FREE)
    surveyed, measured = state.surveyed_labels()
    fixed[surveyed], fixed[rows] = measured, frozen
    if state.limits.goal in ("all", "find") and certificate:  # See `fewlabel.loop.certifying`.
        fixed[list(state.skipped)] = belief.names.index(state.sought) if state.limits.goal == "find" else -1
    codes, confidence = belief.labels(np.flatnonzero(fixed != _FREE), fixed[fixed != _FREE])
    codes[withheld] = codes[list(state.removed)] = -1
    source = np.where(codes < 0, NONE, GUESS).astype(np.int8)
    confidence[codes < 0] = 0
    source[rows[frozen >= 0] if certificate else []] = CERTIFIED
    answered = belief.evidence.rows
    codes[answered], source[answered], confidence[answered] = belief.evidence.codes, PERSON, 1
    twins = np.flatnonzero(originals >= 0)
    twins = twins[np.isin(originals[twins], answered) & (source[twins] != NONE)]
    codes[twins], confidence[twins] = codes[originals[twins]], 1

    columns = {name: values.copy() for name, values in belief.fit.columns(belief.names).items()}
    for values in columns.values():
        values[withheld] = None if values.dtype == object else np.nan if values.dtype.kind == "f" else ""
    labels = label_array(belief.names, codes)
    return Result(labels, SOURCES[source], confidence, certificate, estimates_of(state), columns, index)
