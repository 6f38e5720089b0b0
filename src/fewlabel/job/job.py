"""A data file, its stored options and its labeler."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from fewlabel.errors import FewlabelError
from fewlabel.files.pictures import IMAGE_SUFFIXES, Picture, picture_in
from fewlabel.files.saving import restrict
from fewlabel.files.table import Table
from fewlabel.files.writing import write_table
from fewlabel.job.columns import output_columns
from fewlabel.job.data import Data, read_data
from fewlabel.job.folders import check_writable, holds_only_a_job, job_folder
from fewlabel.job.intake import AnswerFile, Intake, classes_meant, column_answers, file_answers
from fewlabel.job.model_inputs import ModelInputs
from fewlabel.job.options import Options, repeated_limits, resolve_options
from fewlabel.job.store import JobExistsError, Store
from fewlabel.job.written import note_written
from fewlabel.labeler import Labeler
from fewlabel.loop.checks import LIMITS, changed_limits
from fewlabel.loop.classes import as_text
from fewlabel.loop.events import Configured
from fewlabel.loop.journal import IfCostly
from fewlabel.loop.result import Result
from fewlabel.loop.state import State
from fewlabel.loop.twins import Twins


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
        The fields of `Options` that the user gave this time.
    """

    def __init__(self, data: Data, store: Store, folder: Path | None, given: Mapping[str, Any]) -> None:
        self.data, self.store, self._folder, self._given = data, store, folder, given
        self.path, self.options = data.path, data.options
        self.label_column, self.shown_columns = data.columns.label, data.columns.shown
        self.is_new = False  #: Whether this object started the job.
        self.appended = 0  #: The rows that joined when it took in changes.
        self.overruled: list[str] = []  #: The given limits that a change made elsewhere has outdated.
        self.intake = Intake()  #: What the label column added then.

    @classmethod
    def open(cls, data_path: str | Path, folder: str | Path | None = None, **options: Any) -> Self:
        """Start or resume the job of a file.

        Parameters
        ----------
        data_path : str or Path
        folder : str or Path, optional
            The job's folder; by default ``<file>.fewlabel``.
        **options
            Fields of `Options`. Those left out take the stored value, or the default.
        """
        job = cls.read(data_path, folder, options)
        job.take_in_changes()
        try:
            job.keep()
        except JobExistsError:
            return cls.open(data_path, folder, **options)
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
    def in_memory(cls, path: Path, given: Mapping[str, Any], cache: Path | None, truth: str | None = None) -> Self:
        """Start a job that is never kept. `truth` is the column of true labels in a simulation."""
        job = cls._read(path, given, Store(), cache, truth)
        job.take_in_changes()
        return job

    @classmethod
    def _read(cls, path: Path, given: Mapping[str, Any], store: Store, folder: Path | None, truth: str | None) -> Self:
        state = State(store.read(0))
        data = read_data(path, resolve_options(path, given, store, state), store, state.n_rows, truth)
        job = cls(data, store, folder, given)
        job.table  # noqa: B018  It refuses a file that lacks some of the job's rows.
        return job

    def take_in_changes(self, if_costly: IfCostly = "warn") -> None:
        """Log what is new in the file and the options: the start of the job, rows, label cells and limits."""
        data, options, labeler, store = self.data, self.options, self.labeler, self.store
        if data.recoding:
            with labeler.writing():
                data.recoding.apply(labeler, store, data.former_cells)
        with labeler.reading() as state:
            self.is_new, known_rows, classes = not state.seen, state.n_rows, state.classes.names
            changed = data.changed_answers()
            if self.is_new:
                data.check_markers()
            meant = classes_meant(changed.values(), state.classes, options.declared, self.path.name)
            labeler.check_room(list(meant.values()))
        self._inputs.spellings = list(map(as_text, meant.values()))
        self.appended = 0 if self.is_new else len(self.table) - known_rows
        # New rows join only once the model has accepted them.
        brought = labeler.model.prepare()[1] if len(self.table) > known_rows else []
        if self._given.get("learn"):
            labeler.model.mender().prepare()  # It refuses rows that nothing can be learned from.
        schema = self._inputs.schema_to_store()
        sought = self._class_to_find([*meant.values(), *brought])

        with nullcontext() if len(self.table) > known_rows else suppress(FewlabelError):  # A copy may be read-only.
            store.set("rows", data.rows_fact)  # It binds only the rows that the log then takes in.
        labels = {row: meant[cell] for row, cell in changed.items()}
        with labeler.writing() if labels or self.is_new else nullcontext(), labeler.looking() as state:
            limits = state.limits if state.seen else Configured(0, options.max_error, None)
            given = {name: self._given[name] for name in LIMITS if name in self._given}
            limits = changed_limits(replace(limits, n_rows=len(self.table)), given | sought)
            labeler.begin(limits, options.confidence_level, options.seed, [*options.declared, *brought])
            answers = column_answers(labels, changed.keys() & data.former_cells.keys(), data.seen, self.path)
            self.intake = Intake.of(labeler.submit(answers, if_costly), meant, classes or options.declared)
        cells = data.answers()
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
        """All columns, in the job's order of rows."""
        return self.data.in_job_order()

    @cached_property
    def labeler(self) -> Labeler:
        """The job's loop."""
        labeler = Labeler.over(self.store, self._inputs.model())
        labeler.classes_by_text = True
        if self.shown_columns:  # Without any, a person must know the rows from elsewhere.
            labeler.twins = Twins(lambda: self.data.rows_fact.get("hashes"))
        return labeler

    @cached_property
    def _inputs(self) -> ModelInputs:
        return ModelInputs(self.data, self.table, self.store, self._folder / "cache" if self._folder else None)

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

    def record(self, row: int) -> dict[str, str]:
        """Return a row's shown cells."""
        return self.table.select(self.shown_columns).record(row) if self.shown_columns else {}

    def picture(self, row: int, column: str) -> Picture | None:
        """Return the bytes of the picture that a cell holds, or the file that it names, or None."""
        if self.kinds.get(column) != "image":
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
            receipt = self.labeler.submit(file_answers(file, meant, state, replace=replace), if_costly)
            return Intake.of(receipt, meant, classes)

    def lacks_answers_of(self, file: AnswerFile) -> bool:
        """Say whether taking a file would add anything to the job."""
        with self.labeler.reading() as state:
            meant = self.classes_meant(list(file.cells.values()), file.path.name)
            receipt = self.labeler.trial(file_answers(file, meant, state))
            return bool(receipt.changes or receipt.collisions)

    def result(self) -> Result:
        """Return every row's label. See `Labeler.result`."""
        return self.labeler.result()

    def export(self, path: str | Path, *, listed: bool = True) -> Result:
        """Write the data in its own order, with the label column filled in. A passing file need not be `listed`."""
        from fewlabel.job.snapshots import Snapshot

        seen = len(self.store)
        result, ordered = self.result(), self.data.in_file_order
        details = {"source": result.source, "confidence": result.confidence} | result.columns
        details = {name: ordered(values) for name, values in details.items()}
        new, order = output_columns(self.data.file.columns, self.label_column, ordered(result.labels), details)
        snapshot = Snapshot.of(seen, self.label_column, result.labels, result.source, result.confidence)
        with suppress(FewlabelError):  # A copy of a job may be read-only.
            snapshot.keep_in(self.store)  # First, so that no export lacks its snapshot.
        write_table(self.data.file, path, new, columns=order, like=self.origins)
        if listed:
            # The answers of a job in memory came from its data, so no job needs to keep them.
            keeper = {"job": str(self.folder.resolve()), "job id": self.store.identity(), "log": seen}
            details = snapshot.with_row_hashes(self.table, self.shown_columns)
            note_written(Path(path), details | (keeper if self.store.path else {}))
        return result
