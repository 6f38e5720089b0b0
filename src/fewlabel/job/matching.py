"""Match today's data, from a file or from Python, to the rows that a job knows. Nothing here writes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files.table import Table
from fewlabel.job import fingerprints
from fewlabel.job.changes import Changes, count_rows
from fewlabel.job.identity import locate, unclaimed
from fewlabel.job.keys import Keying, choose_keying, is_running_number, usable
from fewlabel.job.pairing import Pairing, Side, pair_rows
from fewlabel.loop.state import State

_FEW_ROWS = 10  # So many may go without a question, unless they are most of the job.
_LARGE_SHARE = 0.25  # A change to more of the rows than this may be an accident.


@dataclass(frozen=True)
class Offered:
    """Today's rows, as a table."""

    table: Table
    columns: list[str]  #: Those by which the job knows its rows.
    audited: list[str]  #: Those of them that hold labels made elsewhere, and their scores.
    key: str | None  #: The option, if the user has just given it.
    cells: Mapping[int, str]  #: What people have typed in the label column, by place.
    vectors: Table | None = None  #: The user's own embeddings.
    #: Returns the fingerprints by which the same rows are known when they come as an array.
    as_array: Callable[[], dict[str, np.ndarray]] = dict

    @cached_property
    def hashes(self) -> np.ndarray:
        """The hash of each row's cells and embedding, so that sorting one without the other is noticed."""
        return self.table.row_hashes(self.columns) ^ self._vector_hashes

    @cached_property
    def _vector_hashes(self) -> np.ndarray | np.uint64:
        return np.uint64(0) if self.vectors is None else self.vectors.row_hashes(self.vectors.columns)

    @property
    def shown(self) -> list[str]:
        """The columns that a person sees."""
        return [name for name in self.columns if name not in self.audited]

    def prints(self, keying: Keying) -> dict[str, np.ndarray]:
        """Return the fingerprints of the cells."""
        content = keying.content(self.shown)
        if not content and self.vectors is None:  # The ids are all there is to know a row by.
            content = self.shown or self.columns
        found = {"hashes": self.hashes, "content": self.content_hashes(content)}
        if keying.key and self.table.find(keying.key):
            found["keys"] = fingerprints.content_hashes(self.table, [keying.key])
        if self.audited:
            found["predictions"] = self.table.row_hashes(self.audited)
        return found

    def content_hashes(self, columns: list[str]) -> np.ndarray:
        """Return the hashes of some columns and the embeddings, which are the same once pandas has read the rows."""
        if columns == self.columns and not fingerprints.has_missing_words(self.table, columns):
            return self.hashes
        return fingerprints.content_hashes(self.table, columns) ^ self._vector_hashes


@dataclass(frozen=True)
class Match:
    """Today's rows as the job's. A row keeps its number for life, and new ones get the next numbers."""

    positions: np.ndarray  #: The place in today's data of each of the job's rows; -1 for a removed one.
    changes: Changes
    fact: dict[str, Any]  #: What the job is to keep, to know these rows again.
    is_stored: bool = False  #: Whether the job has that already.

    @cached_property
    def rows(self) -> np.ndarray:
        """The job's row at each place in the data."""
        present = np.flatnonzero(self.positions >= 0)
        rows = np.empty_like(present)
        rows[self.positions[present]] = present
        return rows

    @property
    def is_in_order(self) -> bool:
        """Whether each of the job's rows is in the place of its number."""
        return np.array_equal(self.positions, np.arange(len(self.positions)))

    @cached_property
    def stand_ins(self) -> np.ndarray:
        """The `positions`, with that of another row for each removed one, since a model takes a row for each number."""
        places, gone = self.positions.copy(), self.positions < 0
        # Spread evenly, so that the copies crowd no part of the data.
        places[gone] = places[~gone][np.linspace(0, len(self.rows) - 1, gone.sum()).astype(np.int64)]
        return places


def match_table(offered: Offered, known: Mapping[str, Any], state: State, former_cells: Mapping[int, str]) -> Match:
    """Find a job's rows in a table.

    Parameters
    ----------
    offered : Offered
    known : mapping
        The job's fact "rows".
    state : State
    former_cells : mapping
        What the label column held when the job last took it in, by the job's rows.
    """
    table, present = offered.table, _present(state)
    marks = _marks(former_cells, state.n_rows), _marks(offered.cells, len(table))
    old = {kind: known[kind][: state.n_rows] for kind in (*fingerprints.KINDS, "blanked") if kind in known}
    former = Keying.stored(known, table) if state.n_rows else None
    keying = choose_keying(table, offered.shown, offered.key, former)
    if keying.key and not table.find(keying.key):
        raise FewlabelError(
            f"{table.path.name} has no column {keying.key!r}, which is the job's key. Restore it, or name another key."
        )
    if keying == former and known.get("complete") and len(old["hashes"]) == state.n_rows:
        places = locate(old["hashes"][present], offered.hashes, marks[0][present], marks[1])
        if len(places) == len(table) and (places >= 0).all():
            ending = _last_rows(positions := _spread(places, present))
            is_stored = ending == known.get("last rows")
            return Match(positions, Changes(), {**known, **old, "last rows": ending}, is_stored)

    found, pairing = offered.prints(former or keying), Pairing(np.empty(0, dtype=np.int64))
    if n_hashed := len(old.get("hashes", ())):
        pairing = _paired(offered, old, found, state, marks, former if keying == former else None)
    # Rows that the job knows only from an array, or by their predictions, must come in its order.
    positions = np.concatenate([pairing.positions, unclaimed(pairing.positions, len(table))])
    found |= offered.as_array()
    if n_hashed < state.n_rows and not _in_order(old, found, positions, state.n_rows):
        raise FewlabelError(
            f"The job was given its rows in Python, and {table.path.name} does not have them in that order. For an "
            "array, give its .npy file as DATA or as --embeddings; for predictions, use `fewlabel audit`."
        )
    changes = _changes(old, found, positions, present)
    if former is not None:
        changes = _explained(changes, offered, former, pairing, old, found, positions)
    elif changes.removed and changes.added:
        changes.notes.append("The job had no key so far, so an edited row counts as a removed row and a new one.")
    changes = replace(changes, doubt=changes.doubt or _doubt(changes, offered, present, known.get("last rows", [])))
    if pairing.keys == "renumbered" and not changes.doubt:
        keying = keying.without_key()
    elif state.n_rows and keying != former and keying.key:
        changes.notes.append(f"From here on, rows are known by column {keying.key!r}.")
    if keying != (former or keying):
        found = {kind: prints for kind, prints in found.items() if kind != "keys"} | offered.prints(keying)
        old.pop("keys", None)
    fact = fingerprints.updated(old, found, positions, changes.edited) | keying.to_fact()
    return Match(positions, changes, fact | {"complete": True, "last rows": _last_rows(positions)})


def match_in_order(found: dict[str, np.ndarray], known: Mapping[str, Any], state: State, folder: Path) -> Match:
    """Take rows that have no cells to know them by, which must be the job's in its order. More may follow them."""
    [count], present = map(len, found.values()), _present(state)
    way = "Pass the same rows in the same order, or give a new job another path."
    if count < state.n_present:
        raise FewlabelError(f"The job in {folder} has {state.n_present:,} rows, and this data only {count:,}. {way}")
    positions = np.concatenate([_spread(np.arange(state.n_present), present), np.arange(state.n_present, count)])
    old = {kind: known[kind][: state.n_rows] for kind in fingerprints.KINDS if kind in known}
    differing = fingerprints.differing_rows(old, found, positions)
    if state.n_rows and (differing is None or len(differing)):
        reason = "it has them in another form" if differing is None else f"row {positions[differing[0]]} differs"
        raise FewlabelError(f"This is not the data of the job in {folder}: {reason}. {way}")
    added = list(range(state.n_rows, len(positions))) if state.n_rows else []
    fact = {**known, **old} | fingerprints.updated(old, found, positions, [])
    return Match(positions, Changes(added=added), fact, all(len(old.get(kind, ())) == len(positions) for kind in found))


def _paired(
    offered: Offered,
    old: dict[str, np.ndarray],
    found: dict[str, np.ndarray],
    state: State,
    marks: tuple[np.ndarray, np.ndarray],
    keying: Keying | None,
) -> Pairing:
    """Pair the rows whose cells the job knows. `keying` is None unless it is still that of their fingerprints."""
    count = len(old["hashes"])
    old = {kind: prints[:count] for kind, prints in old.items() if len(prints) >= count}
    if "content" not in old:
        found = found | {"blanked": offered.content_hashes(offered.columns)}
    if keying is None:
        old.pop("keys", None)
    ids = [] if keying is None else [keying.key] if keying.key else keying.counters
    # Beside embeddings, the same content under another number may as well mean that only one file was sorted.
    running = offered.vectors is None and any(is_running_number(offered.table, name) for name in ids)
    answered = np.isin(np.arange(count), [row for row in state.answers if row not in state.copied])
    sides = Side(old, marks[0][:count]), Side(found, marks[1])
    return pair_rows(*sides, _present(state)[:count], answered, running=running)


def _in_order(old: dict[str, np.ndarray], found: dict[str, np.ndarray], positions: np.ndarray, n_rows: int) -> bool:
    differing = fingerprints.differing_rows(old, found, positions)
    return differing is not None and not len(differing) and len(positions) >= n_rows


def _changes(
    old: dict[str, np.ndarray], found: dict[str, np.ndarray], positions: np.ndarray, present: np.ndarray
) -> Changes:
    """Return the changes, as yet without words on them."""
    there = positions[: len(present)] >= 0

    def differing(kind: str) -> np.ndarray:
        return _differing(old, found, kind, positions, len(present))

    edited = differing("content") & differing("hashes")  # The content alone differs after a new key, or encoding.
    repredicted = differing("predictions") & ~edited
    return Changes(
        edited=np.flatnonzero(edited).tolist(),
        removed=np.flatnonzero(present & ~there).tolist(),
        restored=np.flatnonzero(~present & there).tolist(),
        added=list(range(len(present), len(positions))) if len(present) else [],
        repredicted=np.flatnonzero(repredicted).tolist(),
    )


def _differing(
    old: dict[str, np.ndarray], found: dict[str, np.ndarray], kind: str, positions: np.ndarray, n_rows: int
) -> np.ndarray:
    """Say for each of the job's rows whether it is there with another fingerprint of this kind."""
    differs = np.zeros(n_rows, dtype=bool)
    if kind in old and kind in found:
        places = positions[: len(old[kind])]
        differs[: len(places)] = (places >= 0) & (old[kind] != found[kind][places])
    return differs


def _explained(
    changes: Changes,
    offered: Offered,
    keying: Keying,
    pairing: Pairing,
    old: dict[str, np.ndarray],
    found: dict[str, np.ndarray],
    positions: np.ndarray,
) -> Changes:
    """Add what the user should know about the keys, and any doubt that they raise."""
    table, key, notes, doubt = offered.table, keying.key, [], None
    name, n_rows = table.path.name, len(old["hashes"])
    rekeyed = _differing(old, found, "keys", positions, n_rows)
    recounted = _differing(old, found, "hashes", positions, n_rows) & bool(keying.counters)
    recounted[[row for row in (*changes.edited, *changes.repredicted) if row < n_rows]] = False
    if pairing.keys == "renumbered":
        notes.append(
            f"Column {key!r} has been numbered anew, so it is no longer the key. Rows are known by their other cells."
        )
    elif pairing.keys == "rewritten":
        notes.append(f"Column {key!r} has new keys for {count_rows(int(rekeyed.sum()))}, found by their other cells.")
    elif pairing.keys == "moved":
        doubt = (
            f"Rows of {name} have each other's keys in column {key!r}, as when only some columns are sorted, or the "
            f"{'embeddings are not' if offered.vectors else 'keys are handed out anew'}. Restore the data, or have "
            "the answers follow the other cells with --key none (in Python, key=False). Going ahead leaves each "
            "answer with its key."
        )
    elif key and pairing.contested is not None:
        doubt = (
            f"Several rows of {name} have or had the key {table.take([pairing.contested]).text(key)[0]!r} in column "
            f"{key!r}, and one of them has changed, so nothing tells which is which. Give each row a key of its own. "
            "Going ahead takes the changed row as a new one."
        )
    if key and "keys" in found and (unnamed := int(np.sum(~usable(found["keys"])[positions[n_rows:]]))):
        notes.append(
            f"Column {key!r} is empty or repeated in {count_rows(unnamed, 'new ')}. An edit to such a row cannot be "
            "told from a removed row and a new one."
        )
    if changes.removed and changes.added and not key:
        notes.append("Without a key, an edited row is a removed row and a new one. A column of ids can be the key.")
    return replace(changes, renumbered=bool(rekeyed.any() or recounted.any()), notes=notes, doubt=doubt)


def _doubt(changes: Changes, offered: Offered, present: np.ndarray, last_rows: list[int]) -> str | None:
    """Say why a change looks like an accident, if it does. The data used to end with the `last_rows`."""
    name, removed, n_rows = offered.table.path.name, changes.removed, int(present.sum())
    counts = len(changes.edited), len(removed), len(changes.repredicted)
    way = "Restore the data, or start another job in another folder."
    if len(removed) > _FEW_ROWS and not changes.added:
        if last_rows and set(last_rows) <= set(removed):
            return f"{name} lacks {len(removed):,} rows and ends early, as if it were cut short. {way}"
        if present[removed[0] :].sum() == len(removed):
            return f"{name} lacks the {len(removed):,} rows that joined the job last, as if it were older. {way}"
    if sum(counts) <= min(max(_FEW_ROWS, _LARGE_SHARE * n_rows), n_rows / 2):
        return None
    share = f"{max(counts):,} of the job's {count_rows(n_rows)}"
    if max(counts) == len(changes.repredicted):
        return f"In {name}, {share} have another prediction or score, which no audit so far has tested. {way}"
    causes = "a program has rewritten a column, as spreadsheets do with dates"
    causes += ", the embeddings have changed or were not sorted with their rows" if offered.vectors else ""
    if max(counts) == len(changes.edited):
        return f"In {name}, {share} have other cells. Perhaps {causes}, or it is other data with the same keys. {way}"
    causes = f"{causes}, or it is other data" if changes.added else "it was filtered or cut short"
    return f"{name} lacks {share}. Perhaps {causes}. {way}"


def _last_rows(positions: np.ndarray) -> list[int]:
    return np.flatnonzero(positions > max(positions.max() - _FEW_ROWS, -1)).tolist()


def _present(state: State) -> np.ndarray:
    return ~np.isin(np.arange(state.n_rows), list(state.removed))


def _spread(places: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return the places of the present rows with -1 between them for each removed one."""
    positions = np.full(len(present), -1)
    positions[present] = places
    return positions


def _marks(cells: Mapping[int, str], n_rows: int) -> np.ndarray:
    """Return a hash of each row's label cell; 0 for an empty one."""
    marks = np.zeros(n_rows, dtype=np.int64)
    marks[list(cells)] = [hash(cell) for cell in cells.values()]
    return marks.view(np.uint64)
