"""A job's model, or a saved one, on rows that came later, a piece at a time, here or on Dask workers."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabel.errors import FewlabelError
from fewlabel.features.cache import cache_root, digest, read_array, write_array
from fewlabel.features.encoder import Encoder
from fewlabel.features.inputs import EMBEDDINGS_COLUMN, as_frame, read_embeddings, with_embeddings
from fewlabel.features.parallel import connected, parallel_map
from fewlabel.files.cells import is_text
from fewlabel.files.limits import XLSX_ROWS
from fewlabel.files.pictures import picture_in
from fewlabel.files.reading import read_table
from fewlabel.files.sources import ArraySource
from fewlabel.files.table import Table
from fewlabel.files.writers import check_fits
from fewlabel.files.writing import check_destination, for_destination, with_columns, write_batches
from fewlabel.job.columns import output_columns
from fewlabel.job.folders import stamp
from fewlabel.job.job import Job
from fewlabel.job.snapshots import Snapshot
from fewlabel.job.written import note_written
from fewlabel.loop.predictor import Predictor
from fewlabel.progress import progress
from fewlabel.saved.model import Reading, SavedModel
from fewlabel.schema.errors import CellError
from fewlabel.schema.roles import Roles, find_roles, typed_labels

#: Rows in a piece: a few seconds' work each, so that workers share evenly and an interruption costs little.
_NUMBER_ROWS, _TEXT_ROWS, _IMAGE_ROWS = 32_768, 512, 32
_PIECE_VALUES = 2_000_000
_GUESS = np.dtype([("code", np.int32), ("confidence", np.float32)])


def predict_file(
    job: Job | SavedModel, source: str | Path, destination: str | Path, scheduler: str | None = None
) -> int:
    """Write the rows of `source` to `destination` with the model's guess for each, and return how many there are.

    Parquet data is never held whole. A run that is interrupted goes on where it stopped, if neither the model nor
    the source has changed. A row that a person has labeled keeps that label.

    Parameters
    ----------
    job : Job or SavedModel
    source : str or Path
        A file or folder with the columns that the job learns from.
    destination : str or Path
    scheduler : str, optional
        The address of a Dask scheduler whose workers embed and predict. An active Dask client serves as well.
    """
    with connected(scheduler):
        return write_predictions(job, Path(source), check_destination(destination))[0]


def reading_of(job: Job) -> Reading:
    """Return how files of new rows are read for a job."""
    file, options = job.data.file, job.options
    how = replace(file.options, encoding=None, last_row=None)
    return Reading(job.label_column, options.unlabeled, options.declared, job.data.columns.features, how, file.encoding)


def write_predictions(model: Job | SavedModel, source: Path, destination: Path) -> tuple[int, int]:
    """Do what `predict_file` does. Return the number of rows, and of those under a saved model's threshold."""
    reading = reading_of(model) if isinstance(model, Job) else model.reading
    table = read_table(source, reading.options, code_page=reading.code_page)
    check_fits(destination, len(table), len(table.columns))
    roles = find_roles(table, reading.label_column)
    if isinstance(model, Job):
        # The log only grows, so its length tells the model.
        predictor, identity, threshold = model.labeler.predictor(), repr((len(model.store), model.options)), None
        caches, origins = cache_root(model.folder / "cache"), model.origins
    else:
        predictor, identity, threshold = (
            model.predictor,
            repr((model.path.resolve(), model.stamp, reading)),
            model.threshold,
        )
        caches, origins = destination.parent, [source]
    pieces = _pieces(predictor.encoder, table, reading.columns or roles.features)
    key = (identity, source.resolve(), stamp(source), _embeddings_stamp(source))
    cache, n_unsure = caches / f".predict-{digest(repr(key)).hex()}", 0
    written: list[list[np.ndarray]] = []

    def remember(batch: Table) -> Table:
        """Count the unsure rows, and keep the labels of a file that is short enough to correct in a spreadsheet."""
        nonlocal n_unsure
        confidence = batch.select([f"{roles.label}_confidence"]).cells()[0].to_numpy()
        n_unsure += int(np.sum(confidence < (threshold or 0)))
        if len(table) <= XLSX_ROWS:
            labels, sources = (np.array(batch.text(roles.label + end), dtype=object) for end in ("", "_source"))
            written.append([labels, sources, confidence])
        return batch

    guesses = _guesses(predictor, pieces, cache)
    labeled = _labeled(for_destination(table, destination), roles, reading, predictor.names, guesses)
    try:
        write_batches(map(remember, labeled), destination, like=origins)
    except CellError:  # The source must be mended, and then the guesses so far are of no use.
        shutil.rmtree(cache, ignore_errors=True)
        raise
    details = {}
    if written:
        snapshot = Snapshot.of(0, roles.label, *(np.concatenate(column) for column in zip(*written, strict=True)))
        details = snapshot.with_row_hashes(table, roles.shown)
    note_written(destination, details)
    shutil.rmtree(cache, ignore_errors=True)
    return len(table), n_unsure


@dataclass(frozen=True)
class _Piece:
    """Rows as the encoder takes them."""

    first_row: int
    inputs: Any
    image_folder: Path | None


def _embeddings_stamp(source: Path) -> list[int] | None:
    return stamp(beside) if (beside := source.resolve().with_suffix(".npy")).exists() else None


def _pieces(encoder: Encoder, table: Table, features: list[str]) -> Iterator[_Piece]:
    """Cut the columns that the model learned from into pieces, always at the same rows.

    A model of an array knows no names, and takes the columns `features`.
    """
    kinds: dict[Any, str] = {name: encoder.kinds_[name] for name in encoder.columns_ if name != EMBEDDINGS_COLUMN}
    embeddings = None
    if EMBEDDINGS_COLUMN in encoder.columns_:
        if not (beside := table.path.resolve().with_suffix(".npy")).exists():
            raise FewlabelError(f"The model uses your own embeddings. Save those of the new rows as {beside}.")
        embeddings = read_embeddings(beside, len(table))
    names = list(kinds) if encoder.columns_ else features
    # An array's columns have no names, so one of another width is for the encoder to refuse.
    unnamed = isinstance(table.source, ArraySource)
    schema = None if unnamed else encoder.schema_
    inputs = table if unnamed else table.select(list(map(str, names)) or table.columns[:1])
    images = [name for name, kind in kinds.items() if kind == "image"]
    size = _IMAGE_ROWS if images else _TEXT_ROWS if encoder.has_text_ else _NUMBER_ROWS
    size = max(1, min(size, _PIECE_VALUES // encoder.no_features_.shape[1]))
    folder, first_row = table.folder.absolute(), 0
    # Another decimal mark or date order than the job's shows only in a whole column, so a file in memory is read whole.
    for batch in inputs.batches() if table.source.on_disk else [inputs]:
        with _counting_rows_from(first_row):
            values = batch.values(batch.columns) if schema is None else schema.read(batch, names, strict=True)
        if isinstance(values, pd.DataFrame):
            for name in images:
                values[name] = pd.Series([picture_in(cell, folder) for cell in values[name]], dtype=object)
        for start in range(0, len(batch), size):
            rows = values[start : start + size]
            if embeddings is not None:
                rows = with_embeddings(as_frame(rows), np.array(embeddings[first_row : first_row + len(rows)]))
            from_files = any(isinstance(cell, Path) for name in images for cell in rows[name])
            yield _Piece(first_row, rows, folder if from_files else None)
            first_row += len(rows)


@contextmanager
def _counting_rows_from(first_row: int) -> Iterator[None]:
    """Make an error about a cell of some rows name its row in the whole file."""
    try:
        yield
    except CellError as error:
        raise CellError(first_row + error.args[0], *error.args[1:]) from None


def _guess(predictor: Predictor, piece: _Piece) -> np.ndarray:
    """Return each row's class, as a position among the predictor's names, and its confidence."""
    if piece.image_folder and not piece.image_folder.is_dir():
        raise FewlabelError(f"A Dask worker cannot see the images: it needs the folder {piece.image_folder}.")
    with _counting_rows_from(piece.first_row):
        labels, confidence = predictor(piece.inputs)
    guesses = np.empty(len(labels), dtype=_GUESS)
    guesses["code"], guesses["confidence"] = pd.Index(predictor.names).get_indexer(labels), confidence
    return guesses


def _guesses(predictor: Predictor, pieces: Iterator[_Piece], cache: Path) -> Iterator[np.ndarray]:
    """Yield the guesses for each piece: first those that an interrupted run has left, then new ones."""
    done = 0
    while (saved := read_array(cache / f"{done}.npy")) is not None:
        yield saved
        done += 1
    for number, guesses in enumerate(parallel_map(partial(_guess, predictor), islice(pieces, done, None)), done):
        write_array(cache / f"{number}.npy", guesses)
        yield guesses


def _labeled(
    table: Table, roles: Roles, reading: Reading, names: list[str], guesses: Iterator[np.ndarray]
) -> Iterator[Table]:
    """Yield the table in batches with the output columns set. The guesses come in pieces of another size."""
    classes = np.array([*names, None], dtype=object)  # An audit's next rows get no guess.
    # A column of numbers stays one only if every class fits it; were each batch to decide, their types could differ.
    sample = with_columns(table.take([0] * len(names)), {roles.label: classes[:-1]}, [roles.label])
    in_place = roles.label in table.keys or roles.label in table.lists
    retyped = is_text(sample.stored(roles.label).type) and not in_place
    kept = [column for column in table.columns if not (retyped and column == roles.label)]
    ready = np.empty(0, dtype=_GUESS)
    with progress("Predicting", len(table)) as advance:
        for batch in table.batches():
            while len(ready) < len(batch):
                ready = np.concatenate([ready, piece := next(guesses)])
                advance(len(piece))
            current, ready = np.split(ready, [len(batch)])
            labels, confidence = classes[current["code"]], current["confidence"].copy()
            source = np.where(current["code"] < 0, "none", "guess").astype(object)
            for row, cell in typed_labels(batch, roles, reading.unlabeled, reading.declared).items():
                labels[row], source[row], confidence[row] = cell, "person", 1
            details = {"source": source, "confidence": confidence}
            yield with_columns(batch.select(kept), *output_columns(table.columns, roles.label, labels, details))
