"""A data file, its stored options and its labeler."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fewlabel.errors import FewlabelError
from fewlabel.files.pictures import IMAGE_SUFFIXES, Picture, picture_in
from fewlabel.files.saving import restrict
from fewlabel.files.table import Table
from fewlabel.job.changes import LastChange, take_in
from fewlabel.job.data import Data, read_data
from fewlabel.job.folders import check_writable, holds_only_a_job, job_folder
from fewlabel.job.intake import AnswerFile, Intake, classes_meant, column_answers, file_answers
from fewlabel.job.keys import Keying, key_option
from fewlabel.job.model_inputs import ModelInputs
from fewlabel.job.options import Options, repeated_limits, resolve_options
from fewlabel.job.output import write_export
from fewlabel.job.store import OvertakenError, Store
from fewlabel.labeler import Labeler
from fewlabel.loop.checks import LIMITS, changed_limits
from fewlabel.loop.classes import as_text
from fewlabel.loop.events import Configured
from fewlabel.loop.journal import IfCostly
from fewlabel.loop.result import Result
from fewlabel.loop.state import State
from fewlabel.loop.twins import Twins

if TYPE_CHECKING:
    from fewlabel.saved.model import SavedModel


class Job:
    """A labeling job on a file. Rows count from 0 in the order in which the job first met them.

    `Job.open` starts or resumes one on disk. It takes three steps: `read` looks at the job and the file,
    `take_in_changes` logs what the file and the options add, and `keep` puts a new job on disk. Features are computed
    only when a model needs them.

    Parameters
    ----------
    data : Data
    store : Store
    folder : Path or None
        Where `keep` puts the job, and where slow work is cached.
    given : mapping
        The fields of `Options` that the user gave this time, and perhaps ``key``.
    last_change : LastChange
        The job's, from before the data was matched to it.
    """

    def __init__(
        self, data: Data, store: Store, folder: Path | None, given: Mapping[str, Any], last_change: LastChange
    ) -> None:
        self.data, self.store, self._folder, self._given = data, store, folder, given
        self.last_change = last_change
        self._lags = bool(data.match.changes)
        self.changes = data.match.changes  #: How the file differs from what the job had taken in when it was read.
        self.path, self.options = data.path, data.options
        self.label_column, self.shown_columns = data.columns.label, data.columns.shown
        self.is_new = False  #: Whether this object started the job.
        self.overruled: list[str] = []  #: The given limits that a change made elsewhere has outdated.
        self.intake = Intake()  #: What `take_in_changes` found in the label column.

    @classmethod
    def open(
        cls, data_path: str | Path, folder: str | Path | None = None, *, accept_changes: bool = False, **options: Any
    ) -> Self:
        """Start or resume the job of a file.

        Parameters
        ----------
        data_path : str or Path
        folder : str or Path, optional
            The job's folder; by default ``<file>.fewlabel``.
        accept_changes : bool
            Whether to take in a change to the file that looks like an accident. See `Changes.doubt`.
        **options
            Fields of `Options`, and ``key``, the column that names each row. Those left out take the stored value,
            or the default.
        """
        job = cls.read(data_path, folder, options)
        try:
            job.take_in_changes(accept_changes=accept_changes)
            job.keep()
        except OvertakenError:
            return cls.open(data_path, folder, accept_changes=accept_changes, **options)
        return job

    @classmethod
    def read(
        cls, data_path: str | Path, folder: str | Path | None, given: Mapping[str, Any], *, insist: bool = False
    ) -> Self:
        """Read a file and its job, and write nothing. A new job stays in memory until `keep`.

        A limit that is `given` just as it last was does not undo a change made elsewhere since, unless you `insist`.
        """
        place = job_folder(Path(data_path), None if folder is None else Path(folder))
        if (store := Store.find(place)) is None:
            check_writable(place)
        repeated = {} if store is None or insist else repeated_limits(given, store)
        new = {name: value for name, value in given.items() if name not in repeated}
        job = cls._read(Path(data_path), new, store or Store(), place, None)
        job.overruled = [name for name, value in repeated.items() if getattr(job.options, name) != value]
        return job

    @classmethod
    def read_taken_in(cls, data_path: str | Path, folder: str | Path) -> Self:
        """Read a job for a process that runs beside the user's commands, and so must leave changes to those."""
        if (job := cls.read(data_path, folder, {})).changes:
            raise FewlabelError(
                f"The rows of {job.name} are not those that the job has. `fewlabel status` takes the change in."
            )
        return job

    @classmethod
    def in_memory(cls, path: Path, given: Mapping[str, Any], cache: Path | None, truth: str | None = None) -> Self:
        """Start a job that is never kept. `truth` is the column of true labels in a simulation."""
        job = cls._read(path, given, Store(), cache, truth)
        job.take_in_changes()
        return job

    @classmethod
    def _read(cls, path: Path, given: Mapping[str, Any], store: Store, folder: Path | None, truth: str | None) -> Self:
        last_change, state = LastChange.of(store), State(store.read(0))
        options, key = resolve_options(path, given, store, state), key_option(given.get("key"))
        return cls(read_data(path, options, store, state, key, truth), store, folder, given, last_change)

    def take_in_changes(self, if_costly: IfCostly = "warn", *, accept_changes: bool = False) -> None:
        """Log what is new in the file and the options: the start of the job, rows, label cells and limits."""
        data, options, labeler, store, changes = self.data, self.options, self.labeler, self.store, self.changes
        changes.check_meant(accept_changes)
        if data.recoding:
            with labeler.writing():
                data.recoding.apply(labeler, store, data.former_cells)
        with labeler.reading() as state:
            self.is_new, classes = not state.seen, state.classes.names
            changed = data.changed_answers()
            if self.is_new:
                data.check_markers()
            meant = classes_meant(changed.values(), state.classes, options.declared, self.path.name)
            labeler.check_room(list(meant.values()))
        self._inputs.spellings = list(map(as_text, meant.values()))
        # New cells join only once the model has accepted them.
        brought = labeler.model.check()[1] if self.is_new or changes.brings_cells else []
        if self._given.get("learn"):
            labeler.model.mender().check()  # It refuses rows that nothing can be learned from.
        schema = self._inputs.schema_to_store()
        sought = self._class_to_find([*meant.values(), *brought])

        labels = {row: meant[cell] for row, cell in changed.items()}
        last_change = self.last_change
        with labeler.writing() if labels or changes or self.is_new else nullcontext(), labeler.looking() as state:
            if not data.match.is_stored:
                last_change = take_in(labeler, store, changes, data.match.fact, last_change)
            limits = state.limits if state.seen else Configured(0, options.max_error, None)
            given = {name: self._given[name] for name in LIMITS if name in self._given}
            limits = changed_limits(replace(limits, n_rows=len(self.table)), given | sought)
            labeler.begin(limits, options.confidence_level, options.seed, [*options.declared, *brought])
            answers = column_answers(labels, changed.keys() & data.former_cells.keys(), data.seen, self.path)
            self.intake = Intake.of(labeler.submit(answers, if_costly), meant, classes or options.declared)
        self.last_change, self._lags, self.changes = last_change, False, changes.with_novelty(labeler)
        # A removed row's cell is remembered, so that it is no new answer when the row comes back.
        cells = {row: cell for row, cell in data.former_cells.items() if self.is_removed(row)} | data.answers()
        store.set("labels", {"rows": list(cells), "cells": list(cells.values())})
        if self.is_new or options != Options.from_json(store.get("options")):
            store.set("options", asdict(options))
        if given:
            store.set("limits given", store.get("limits given") | given)
        if "method" in self._given and store.get("python"):
            store.set("python", {"passed": []})
        with suppress(FewlabelError):  # These only save time, and a copy of a job may be read-only.
            store.set("schema", schema)
            store.set("stamp", {"stamp": data.stamp})

    def _class_to_find(self, joining: list[Any]) -> dict[str, Any]:
        """Return the option `find`, if it was given, spelled as one of the job's classes or of those `joining` it."""
        if (typed := self._given.get("find")) is None:
            return {}
        with self.labeler.reading() as state:
            classes = state.classes.copy()
        for name in filter(None, [*self.options.declared, *joining]):
            classes.number(name)
        # Labels made elsewhere have all their classes from the start.
        closed = self.options.declared or (list(map(as_text, classes.names)) if self.options.predictions else [])
        return {"find": classes_meant([as_text(typed)], classes, closed, "--find")[as_text(typed)]}

    def keep(self) -> None:
        """Put a new job on disk, and keep any job no more readable than its data."""
        self.store.keep(self.folder, self.origins)
        # The data may have been made private since, and the cache may have made the folder.
        ours = [path for path in (self.store.path, self.folder / "cache") if path and path.exists()]
        for path in [*ours, self.folder] if holds_only_a_job(self.folder) else ours:
            restrict(path, self.origins)

    @cached_property
    def table(self) -> Table:
        """All columns, by the job's rows. Another row's cells stand in for a removed one's: see `is_removed`."""
        return self.data.file.take(self.data.match.stand_ins)

    def has_row(self, row: int) -> bool:
        """Say whether a number is that of a row which is in the file."""
        return 0 <= row < len(self.table) and not self.is_removed(row)

    def is_removed(self, row: int) -> bool:
        """Say whether a row has left the file."""
        return bool(self.data.match.positions[row] < 0)

    @property
    def key(self) -> str | None:
        """The column by which rows are known when they are edited, if there is one."""
        return self.data.match.fact.get("key")

    @property
    def lasting_columns(self) -> list[str]:
        """The shown columns that files written earlier still agree with: all but ids that were handed out anew."""
        keying = Keying.stored(self.data.match.fact, self.data.file)
        return keying.content(self.shown_columns) if keying and self.last_change.renumbered else self.shown_columns

    @property
    def is_outdated(self) -> bool:
        """Whether the log is about other rows than these: it lacks a change, or another process took in a later one."""
        return self._lags or LastChange.of(self.store).number != self.last_change.number

    @cached_property
    def labeler(self) -> Labeler:
        """The job's loop."""
        labeler = Labeler.over(self.store, self._inputs.model())
        labeler.classes_by_text = True
        if self.shown_columns:  # Without any, a person must know the rows from elsewhere.
            labeler.twins = Twins(lambda: self.data.match.fact.get("hashes"))
        return labeler

    @cached_property
    def _inputs(self) -> ModelInputs:
        return ModelInputs(self.data, self.table, self.store, self._folder / "cache" if self._folder else None)

    def drop_features(self) -> None:
        """Free the memory of the features. A later use of `labeler` makes a new one, which reads them if it must."""
        for name in ("labeler", "_inputs"):
            vars(self).pop(name, None)

    @property
    def origins(self) -> list[Path]:
        """The files that the job is made from. Nothing that it writes is more readable than they are."""
        return [self.path, *([self.data.vectors.path] if self.data.vectors else [])]

    @property
    def folder(self) -> Path:
        """The job's folder."""
        return job_folder(self.path, self._folder)

    @property
    def name(self) -> str:
        """The name of the data."""
        return self.path.name or self.path.resolve().name

    @cached_property
    def kinds(self) -> dict[str, str]:
        """What each shown column holds: "number", "category", "date", "text", "image", "id", ..."""
        return self._inputs.shown_kinds()

    @property
    def descriptions(self) -> dict[Any, str]:
        """The words that explain each class, where it has any."""
        with self.labeler.reading() as state:
            return self.options.descriptions_of(state.classes)

    def record(self, row: int) -> dict[str, str]:
        """Return a row's shown cells. Those of a removed row are empty."""
        record = self.table.select(self.shown_columns).record(row) if self.shown_columns else {}
        return dict.fromkeys(record, "") if record and self.is_removed(row) else record

    def picture(self, row: int, column: str) -> Picture | None:
        """Return the bytes of the picture that a cell holds, or the file that it names, or None."""
        if self.kinds.get(column) != "image" or not self.has_row(row):
            return None
        cells = self.table.take([row])
        stored = cells.stored(column)[0].as_py() if cells.holds_pictures(column) else cells.text(column)[0]
        found = picture_in(stored, self.table.folder)
        missing = isinstance(found, Path) and not (found.suffix.lower() in IMAGE_SUFFIXES and found.is_file())
        return None if missing else found

    def classes_meant(self, typed: Sequence[str], origin: str = "") -> dict[str, Any]:
        """Return the class that each typed label means, or refuse one that is unclear. `origin` names their file."""
        with self.labeler.reading() as state:
            return classes_meant(typed, state.classes, self.options.declared, origin)

    def answer(self, rows: Sequence[int], labels: Sequence[str | None], by: str | None = None) -> list[Any]:
        """Record typed labels (None skips) as `Labeler.tell` does, and return the classes that they were taken for."""
        meant = self.classes_meant([label for label in labels if label and label.strip()])
        classes = [meant.get(label or "") for label in labels]
        self.labeler.tell(rows, classes, by=by)
        return classes

    def take_file(self, file: AnswerFile, if_costly: IfCostly = "refuse", *, replace: bool = False) -> Intake:
        """Record the labels and skips of a file, all or none. With `replace`, they correct whatever the job has."""
        with self.labeler.writing() as state:
            meant, classes = self.classes_meant(list(file.cells.values()), file.path.name), state.classes.names
            marked = set(state.to_check)
            receipt = self.labeler.submit(file_answers(file, meant, state, replace=replace), if_costly)
            confirmed = marked - state.to_check.keys() - receipt.corrected.keys()
            return Intake.of(receipt, meant, classes, confirmed=len(confirmed))

    def lacks_answers_of(self, file: AnswerFile) -> bool:
        """Say whether taking a file would add anything to the job."""
        with self.labeler.reading() as state:
            meant = self.classes_meant(list(file.cells.values()), file.path.name)
            checks = any(file.checks(row, state) for row in file.cells)
            receipt = self.labeler.trial(file_answers(file, meant, state))
            return bool(receipt.changes or receipt.collisions or checks)

    def result(self) -> Result:
        """Return every row's label, by the job's rows. See `Labeler.result`."""
        return self.labeler.result()

    def save_model(self, path: str | Path) -> "SavedModel":
        """Write the model to one file, no more readable than the data. See `Labeler.save_model`."""
        from fewlabel.job.predicting import reading_of

        return self.labeler.save_model(path, reading=reading_of(self), like=self.origins)

    def export(self, path: str | Path, *, listed: bool = True, with_hidden: bool = True) -> Result:
        """Write the data in its own order, with the label column filled in, and return the result in that order.

        A passing file need not be `listed`. Columns that people are never shown are kept only `with_hidden`.
        """
        return write_export(self, path, listed=listed, with_hidden=with_hidden)
