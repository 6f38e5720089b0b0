"""What a job was started with, and which of it may change."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from types import UnionType
from typing import Any, get_origin, get_type_hints

from fewlabel.errors import FewlabelError
from fewlabel.files.options import ReadOptions
from fewlabel.job.store import Store
from fewlabel.loop.checks import LIMITS
from fewlabel.loop.classes import Classes
from fewlabel.loop.state import State

# The rows' hashes show whether a file was read as before, so a file saved another way may be read another way.
_READING = [option.name for option in fields(ReadOptions)]
_FREE = {*_READING, *LIMITS}
_FLAGS = {"kinds": "--kind", "descriptions": "--describe"}


@dataclass(frozen=True)
class Options:
    """A job's options, as JSON values. Each has a flag of the same name; `docs/command-line.md` explains them."""

    label_column: str = "label"
    classes: list[str] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    unlabeled: str | None = None
    prior_column: list[str] = field(default_factory=list)
    prior_score: list[str] = field(default_factory=list)
    predictions: str | None = None
    score: str | None = None
    method: str = "graph"
    goal: str = "most"
    find: Any = None
    min_recall: float | None = None
    learn: bool = False
    second_look: bool | None = None
    max_error: float | None = 0.05
    confidence_level: float = 0.95
    budget: int | None = None
    seed: int = 0
    ignore: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    text_model: str | None = None
    image_model: str | None = None
    embeddings: str | None = None  #: A path from the folder that holds the data.
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    last_row: int | None = None
    json_key: str | None = None
    verbatim: bool = False

    def __post_init__(self) -> None:
        if self.descriptions and self.prior_column:
            raise FewlabelError("A job takes one prior: give --describe or --prior-column, not both.")
        if len(self.prior_score) > len(self.prior_column):
            raise FewlabelError("Each --prior-score needs a --prior-column, whose guesses it scores.")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Options:
        """Return stored options, or raise a TypeError for one of another type than its field's."""
        for name, hint in get_type_hints(cls).items():
            kind = hint if isinstance(hint, UnionType) else get_origin(hint) or hint
            if name in stored and kind is not Any and not isinstance(stored[name], kind):
                raise TypeError(f"{name} is {stored[name]!r}")
        return cls(**stored)

    @property
    def reading(self) -> ReadOptions:
        """How to read the data."""
        return ReadOptions(**{name: getattr(self, name) for name in _READING})

    @property
    def declared(self) -> list[str]:
        """The classes that the user listed. Where there are any, another label is a mistake."""
        return list(dict.fromkeys([*self.classes, *self.descriptions]))

    def descriptions_of(self, classes: Classes) -> dict[Any, str]:
        """Return the words on each of a job's classes that has any: those given since, or else these options'."""
        described = {classes.current(name): text for name, text in self.descriptions.items()} | classes.descriptions
        return {name: described[name] for name in classes.names if described.get(name)}

    def with_columns_renamed(self, names: Mapping[str, str]) -> Options:
        """Return these options with new names for the columns that they mention."""
        roles = {role: getattr(self, role) for role in ("label_column", "predictions", "score")}
        changes: dict[str, Any] = {role: names.get(name, name) for role, name in roles.items()}
        for role in ("ignore", "prior_column", "prior_score"):
            changes[role] = [names.get(name, name) for name in getattr(self, role)]
        changes["kinds"] = {names.get(name, name): kind for name, kind in self.kinds.items()}
        return replace(self, **changes)

    def resumed(self, given: Mapping[str, Any], folder: Path | None, classes: list[str]) -> Options:
        """Return these stored options with a later command's, or refuse those that conflict.

        `classes` are the job's classes by now, which a later command may list in place of the first ones.
        """
        for name, value in given.items():
            stored = getattr(self, name)
            if name not in _FREE and not _same(value, stored) and not (name == "classes" and _same(value, classes)):
                flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
                had = f"with {flag} {_shown(stored)}" if stored or stored == 0 else f"without {flag}"
                way = "Change classes with `fewlabel classes`" if name == "classes" else "Leave the flag out"
                raise FewlabelError(
                    f"The job in {folder} was started {had}, and cannot take {_shown(value)}. "
                    f"{way}, or start another job with --job DIR."
                )
        budget = given.get("budget")
        if budget is not None and self.budget is not None and budget < self.budget:
            raise FewlabelError(f"The job's --budget is {self.budget}. It can be raised, but not lowered to {budget}.")
        return replace(self, **{name: value for name, value in given.items() if name in _FREE})


def stored_options(store: Store, state: State) -> Options | None:
    """Return a job's options with the limits that are in force, or None for a new job."""
    if not state.seen:
        return None
    with store.decoding("its entry 'options'"):
        options = Options.from_json(store.get("options", "label_column"))
    limits = {name: getattr(state.limits, name) for name in LIMITS}
    return replace(options, **limits, seed=state.seed, confidence_level=state.confidence_level)


def repeated_limits(given: Mapping[str, Any], store: Store) -> dict[str, Any]:
    """Return the given limits that are just what a command last gave."""
    last = store.get("limits given")
    return {name: given[name] for name in LIMITS if name in given and name in last and given[name] == last[name]}


def resolve_options(path: Path, given: Mapping[str, Any], store: Store, state: State) -> Options:
    """Return the options of a new job on the file `path`, or the stored ones with what `given` may change."""
    given = {name: value for name, value in given.items() if name != "key"}  # The job keeps it with its rows.
    for role in ("prior_column", "prior_score"):
        if isinstance(given.get(role), str):
            given[role] = [given[role]]
    if given.get("embeddings") is not None:  # Relative, so that the two files can move together.
        given["embeddings"] = os.path.relpath(given["embeddings"], path.absolute().parent)
    for model in ("text_model", "image_model"):
        if given.get(model) and Path(given[model]).is_dir():  # A later command may run from another folder.
            given[model] = str(Path(given[model]).resolve())
    if (options := stored_options(store, state)) is None:
        return Options(**given)
    folder = store.path and store.path.parent
    if passed := store.get("python").get("passed"):
        if "method" not in given:
            raise FewlabelError(
                f"The job in {folder} was last opened in Python with a {passed[0]} that it cannot store. To go on "
                "here without it, give --method graph."
            )
        options = replace(options, method=given["method"])
    if not store.get("rows").get("from_file"):  # A job that began in Python takes the options of its first file.
        options = replace(options, **{name: value for name, value in given.items() if name != "budget"})
    return options.resumed(given, folder, list(map(str, state.classes.names)))


def _same(one: Any, other: Any) -> bool:
    return set(one) == set(other) if isinstance(one, list) else one == other


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    return ",".join(value[:8]) + ",..." * (len(value) > 8) if isinstance(value, list) else str(value)
