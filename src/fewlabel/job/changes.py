"""How a job's data differs from what the job last took in, and the one transaction that takes it in."""

import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.job.folders import drop_graphs
from fewlabel.job.store import OvertakenError, Store
from fewlabel.labeler import Labeler
from fewlabel.loop.journal import Journal
from fewlabel.methods.novelty import FAR_SHARE, find_novelty

_FACT = "changes"
_NAMED = 5  # The most rows that a sentence names.


@dataclass(frozen=True)
class Changes:
    """What has happened to a job's rows. It is true if anything has, and `str()` tells it.

    Attributes
    ----------
    edited, removed, restored, added : list of int
        The rows, by their numbers in the job. A restored row had been removed, and is back as it was.
    repredicted : list of int
        In an audit of labels made elsewhere, the rows in which only that label or its score is different.
    renumbered : bool
        Whether rows have other keys or row numbers than before.
    unusual : list of int
        Added rows that resemble each other more than any earlier row, as those of a new class would.
    notes : list of str
        What else the user should know.
    doubt : str or None
        Why the change may be an accident, and what else to do. Such a change needs the user's consent.
    """

    edited: list[int] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)
    restored: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    repredicted: list[int] = field(default_factory=list)
    renumbered: bool = False
    unusual: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubt: str | None = None

    def __bool__(self) -> bool:
        return any((self.edited, self.removed, self.restored, self.added, self.repredicted, self.renumbered))

    def __str__(self) -> str:
        return " ".join(self.sentences())

    @property
    def brings_cells(self) -> bool:
        """Whether any row has cells that the job's model has not had."""
        return bool(self.added or self.edited or self.repredicted)

    def check_meant(self, accepted: bool) -> None:
        """Refuse a change that raises a doubt, unless the user has `accepted` it."""
        if self.doubt and not accepted:
            raise FewlabelError(f"{self.doubt} Nothing was changed. To go ahead, pass accept_changes=True.")

    def with_novelty(self, labeler: Labeler) -> Changes:
        """Return the changes with a note on added rows that are unlike the earlier ones, if they are."""
        if not self.added or labeler.encoder is None:
            return self
        with labeler.reading() as state:
            earlier, seed = np.setdiff1d(np.arange(self.added[0]), list(state.removed)), state.seed
        novelty, notes = find_novelty(labeler.features, earlier, np.array(self.added), seed), []
        if novelty.far_share:
            notes.append(
                f"The new rows look unlike the earlier ones: {novelty.far_share:.0%} of them lie as far from those "
                f"as only {FAR_SHARE:.0%} would by chance. They may take more answers."
            )
        return replace(self, notes=[*self.notes, *notes], unusual=sorted(novelty.group))

    def at(self, positions: np.ndarray) -> Changes:
        """Return the changes with each row that is there named by its place in today's data."""
        names = "edited", "restored", "added", "repredicted", "unusual"
        places: dict[str, Any] = {name: sorted(positions[getattr(self, name)].tolist()) for name in names}
        return replace(self, **places)

    def sentences(self) -> list[str]:
        """Return a sentence or two for each kind of change."""
        told = [
            (self.edited, "edited", "An edited row keeps its answer, marked for a look, and leaves its certificate."),
            (self.repredicted, "with another prediction or score", "Such a row leaves its certificate."),
            (self.restored, "restored", "Any answers are back too."),
        ]
        lines = [f"{count_rows(len(rows))} {what} ({_named(rows)}). {effect}" for rows, what, effect in told if rows]
        if self.removed:
            lines.append(f"{count_rows(len(self.removed))} removed. Any answers stay in the log, and return with them.")
        if self.added:
            lines.append(f"{count_rows(len(self.added), 'new ')} joined the job. No earlier certificate covers them.")
        if self.unusual:
            lines.append(
                f"Some of them resemble each other more than any earlier row ({_named(self.unusual)}). "
                "They may be of a new class."
            )
        return lines + self.notes


def count_rows(count: int, adjective: str = "") -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {adjective}row{'s' * (count != 1)}"


def _named(rows: list[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_NAMED]))}{', ...' * (len(rows) > _NAMED)}"


@dataclass(frozen=True)
class LastChange:
    """What a job remembers of the changes that it has taken in."""

    number: int = 0  #: How many there have been.
    at: float = 0.0  #: When rows were last edited, in seconds since the epoch.
    renumbered: bool = False  #: Whether files that went out earlier may have other keys or row numbers than the data.

    @classmethod
    def of(cls, store: Store) -> LastChange:
        """Read it from a job."""
        with store.decoding(f"its entry {_FACT!r}"):
            return cls(**store.get(_FACT))


def take_in(
    journal: Journal, store: Store, changes: Changes, rows_fact: Mapping[str, Any], since: LastChange
) -> LastChange:
    """Store the rows' fingerprints and log the changes, both or neither. Added rows join with `Journal.begin`.

    Returns
    -------
    LastChange
        The job's from here on.

    Raises
    ------
    OvertakenError
        If another process has taken in a change `since`, so that these were found against an outdated job.
    """
    with journal.reading() as state:
        is_optional = bool(state.n_rows) and not changes  # The job only gains fingerprints, and may be read-only.
    with suppress(FewlabelError) if is_optional else nullcontext(), journal.writing():
        if LastChange.of(store) != since:
            raise OvertakenError("Another command has just taken in a change to the data. Try again.")
        store.set("rows", dict(rows_fact))
        if changes:
            at = time.time() if changes.edited else since.at
            store.set(_FACT, vars(LastChange(since.number + 1, at, since.renumbered or changes.renumbered)))
            journal.change_rows(changes.edited, changes.removed, changes.restored, repredicted=changes.repredicted)
        if store.path and any((changes.edited, changes.removed, changes.restored, changes.added)):
            drop_graphs(store.path.parent)
        return LastChange.of(store)
    return since
