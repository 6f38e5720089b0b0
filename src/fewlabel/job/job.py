"""A data file, its stored options and its labeler."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.files.reading import IMAGE_SUFFIXES
from fewlabel.files.saving import restrict
from fewlabel.files.table import Table
from fewlabel.files.writing import write_table
from fewlabel.job.columns import output_columns
from fewlabel.job.data import Data
from fewlabel.job.intake import Intake, former_names, recall, remember, review
from fewlabel.job.options import Options
from fewlabel.job.place import check_writable, holds_only_a_job, job_folder
from fewlabel.job.snapshots import Snapshot
from fewlabel.job.spelling import settle, settle_guesses
from fewlabel.job.store import JobExistsError, Store
from fewlabel.job.written import note_written
from fewlabel.labeler import Labeler
from fewlabel.loop.result import Result
from fewlabel.loop.state import State

if TYPE_CHECKING:
    from fewlabel.schema.schema import Schema


class Job:
    """A labeling job on a file. Rows count from 0 in the order in which the job first met them.

    `Job.open` starts or resumes one on disk. The constructor makes one in memory, or resumes that of `store`.

    Parameters
    ----------
    path : Path
        The data.
    given : mapping
        Fields of `Options`. Those left out take the stored value, or the default.
    folder : Path, optional
        Where `keep` puts the job, and where slow work is cached.
    store : Store, optional
    truth : str, optional
        The column of true labels in a simulation.
    """

    def __init__(
        self,
        path: Path,
        given: Mapping[str, Any],
        *,
        folder: Path | None = None,
        store: Store | None = None,
        truth: str | None = None,
    ) -> None:
        self.path, self._folder, self.store = path, folder, store or Store()
        events = self.store.read(0)
        state = State(events)
        self.is_new = not events  #: Whether this object started the job.
        self.options = resolve_options(path, given, self.store, state)
        self.data = Data(path, self.options, self.store, state.n_rows, truth)
        events, self.options = self.store.read(0), self.data.options
        state = State(events)
        self.table: Table = self.data.in_job_order()  #: All columns, in the job's order of rows.
        self.appended = 0 if self.is_new else len(self.table) - state.n_rows  #: Rows that have just joined.
        self.label_column = self.data.columns.label
        self.shown_columns = self.data.columns.shown
        self._shown = self.table.select(self.shown_columns)

        cells, seen = self.data.answers(), recall(self.store, "labels")
        if self.is_new:
            self.data.check_markers()
        changed = {row: cell for row, cell in cells.items() if seen.get(row) != cell}
        classes = state.classes.names or self.options.declared
        #: What the label column has added since the last command.
        self.intake = review(path, changed, events, classes=classes, declared=bool(self.options.declared))
        y = [self.intake.new.get(row) for row in range(len(self.table))] if self.intake.new else None
        self.data.save_rows()
        self.labeler = self._start(y, [*classes, *former_names(events), *self.intake.classes])
        if news := self.intake.news:  # `y` counts only for rows that the log has never seen.
            answers = self.labeler.answers
            self._tell({row: label for row, label in news.items() if answers.get(row) != label}, path)
        remember(self.store, "labels", cells)
        self.store.set("options", asdict(self.options))
        self.data.save_stamp()

    @classmethod
    def prepare(cls, data_path: str | Path, folder: str | Path | None = None, **options: Any) -> Self:
        """Resume a job, or start one that stays in memory until `keep`, so that a failure leaves nothing behind."""
        place = job_folder(Path(data_path), None if folder is None else Path(folder))
        if (store := Store.find(place)) is None:
            check_writable(place)
        return cls(Path(data_path), options, folder=place, store=store)

    @classmethod
    def open(cls, data_path: str | Path, folder: str | Path | None = None, **options: Any) -> Self:
        """Start or resume the job of a file, by default in the folder ``<file>.fewlabel``."""
        job = cls.prepare(data_path, folder, **options)
        try:
            job.keep()
        except JobExistsError:
            return cls.prepare(data_path, folder, **options)
        return job

    def keep(self) -> None:
        """Put a new job on disk, and keep any job no more readable than its data."""
        self.store.keep(self.folder, self.origins)
        # The data may have been made private since, and the cache may have made the folder.
        ours = [path for path in (self.store.path, self.folder / "cache") if path and path.exists()]
        for path in [*ours, self.folder] if holds_only_a_job(self.folder) else ours:
            restrict(path, self.origins)

    @property
    def origins(self) -> list[Path]:
        """The files that the job is made from. Nothing that it writes is more readable than they are."""
        return [self.path, *filter(None, [self.data.embeddings_path])]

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
        kinds: dict[Any, str] = dict(self.labeler.encoder.kinds_) if self.labeler.encoder else {}
        if rest := [column for column in self.shown_columns if column not in kinds]:
            from fewlabel.schema.inference import preview_kinds

            kinds |= preview_kinds(self.table, rest)
            kinds |= {name: kind for name, kind in self._given_kinds().items() if name in rest}
        return {column: kinds[column] for column in self.shown_columns}

    def record(self, row: int) -> dict[str, str]:
        """Return a row's shown cells."""
        return self._shown.record(row) if self.shown_columns else {}

    def image_path(self, row: int, column: str) -> Path | None:
        """Return the picture that a cell names, or None where it names none."""
        if self.kinds.get(column) != "image":
            return None
        from fewlabel.features.images import image_path

        path = image_path(self.table.folder, self.record(row)[column].strip())
        return path if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file() else None

    def hand_out(self, rows: Iterable[int]) -> None:
        """Note that a person has been asked about the rows."""
        self.store.hand_out(rows)

    def open_rows(self) -> list[int]:
        """Return the rows that were handed out and are neither answered nor skipped."""
        answers = self.labeler.answers
        return [row for row in self.store.handed_out() if row not in answers]

    def answer(self, rows: Sequence[int], labels: Sequence[str | None], by: str | None = None) -> list[str | None]:
        """Record typed labels (None skips), all or none, and return the classes that they were taken for."""
        typed = [label if label and label.strip() else None for label in labels]
        declared, renamed = bool(self.options.declared), former_names(self.labeler.events)
        meant = settle(filter(None, typed), self.labeler.classes, declared=declared, renamed=renamed)
        classes = [meant.get(label or "") for label in typed]
        self.labeler.tell(rows, classes, by=by)
        return classes

    def review_file(self, path: Path, cells: Mapping[int, str], skips: Iterable[int] = ()) -> Intake:
        """Say what the labels and skips read from a file would add to the job."""
        seen = recall(self.store, f"cells of {path.name}")
        unchanged = {row for row, cell in cells.items() if seen.get(row) == cell}
        events, classes, declared = self.labeler.events, self.labeler.classes, bool(self.options.declared)
        return review(path, cells, events, classes=classes, declared=declared, skips=skips, unchanged=unchanged)

    def answer_file(self, path: Path, cells: Mapping[int, str], skips: Iterable[int] = ()) -> Intake:
        """Record the labels and skips read from a file, all or none."""
        intake = self.review_file(path, cells, skips)
        self._tell(intake.news, path)
        remember(self.store, f"cells of {path.name}", cells)
        return intake

    def result(self) -> Result:
        """Return every row's label, with no guess for a row that an audit is asking someone about."""
        return self.labeler.result(withhold=self.open_rows())

    def export(self, path: str | Path, *, listed: bool = True) -> Result:
        """Write the data in its own order, with the label column filled in. A passing file need not be `listed`."""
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
            note_written(Path(path), snapshot.with_row_hashes(self.table, self.shown_columns) | self._keeper(seen))
        return result

    def _keeper(self, seen: int) -> dict[str, Any]:
        """Say which job has the answers of an export. Those of a job in memory came from its data."""
        if self.store.path is None:
            return {}
        return {"job": str(self.folder.resolve()), "job id": self.store.identity(), "log": seen}

    def _tell(self, news: Mapping[int, str | None], path: Path) -> None:
        if news:
            self.labeler.tell(list(news), list(news.values()), by=path.name)

    def _given_kinds(self) -> dict[str, str]:
        return {self.table.require(name): kind for name, kind in self.options.kinds.items() if kind != "ignore"}

    def _inputs(self) -> tuple["Schema | None", Any]:
        """Return the schema of the columns to learn from, and those columns as the encoder takes them."""
        if not (features := self.data.columns.features):  # The embeddings are all there is.
            return None, np.empty((len(self.table), 0))
        from fewlabel.schema.inference import infer_and_read

        given = {name: kind for name, kind in self._given_kinds().items() if name in features}
        return infer_and_read(self.table, features, given, has_embeddings=self.options.embeddings is not None)

    def _start(self, y: list[Any] | None, classes: list[str]) -> Labeler:
        options = self.options
        column = options.predictions or options.prior_column
        guesses = None if column is None else settle_guesses(self.table.text(column), classes)
        common: dict[str, Any] = {
            "y": y,
            "classes": options.declared or None,
            "max_error": options.max_error,
            "confidence_level": options.confidence_level,
            "budget": options.budget,
            "random_state": options.seed,
            "log": self.store,
        }
        if options.predictions:
            return Labeler.from_predictions(guesses, self._score(), **common)
        if not self.data.columns.features and options.embeddings is None:
            raise FewlabelError(f"{self.name} has no column to learn from.")
        cache = self._folder / "cache" if self._folder else None
        schema, inputs = self._inputs()
        encoder = Encoder(
            schema=schema,
            text_model=options.text_model,
            image_model=options.image_model,
            embeddings=self.data.embeddings,
            image_folder=self.table.folder,
            cache_dir=cache,
        )
        prior = options.descriptions or guesses
        return Labeler(inputs, method=options.method, prior=prior, encoder=encoder, cache_dir=cache, **common)

    def _score(self) -> np.ndarray | None:
        if self.options.score is None:
            return None
        score = np.asarray(self.table.values([self.options.score]))[:, 0]
        if score.dtype.kind not in "fiub":
            raise FewlabelError(f"--score takes a column of numbers, and {self.options.score!r} holds something else.")
        return score


def resolve_options(path: Path, given: Mapping[str, Any], store: Store, state: State) -> Options:
    """Return the options of a new job, or the stored ones with what `given` may change."""
    given = dict(given)
    if given.get("embeddings") is not None:  # Relative, so that the two files can move together.
        given["embeddings"] = os.path.relpath(given["embeddings"], path.absolute().parent)
    for model in ("text_model", "image_model"):
        if given.get(model) and Path(given[model]).is_dir():  # A later command may run from another folder.
            given[model] = str(Path(given[model]).resolve())
    if not state.seen:
        return Options(**given)
    folder = store.path and store.path.parent
    if not (stored := store.get("options", "label_column")):
        raise FewlabelError(f"The job in {folder} was made by open_job, not from a file. Open it from Python.")
    with store.decoding("its entry 'options'"):
        options = replace(Options.from_json(stored), max_error=state.max_error, budget=state.budget)
    return options.resumed(given, folder, state.classes.names)
