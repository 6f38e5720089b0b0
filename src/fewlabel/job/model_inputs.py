"""What a job's model gets of its file: typed columns, a prior, or the labels to audit."""

from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.features.inputs import RowsAt
from fewlabel.files.table import Table
from fewlabel.job.data import Data
from fewlabel.job.spelling import settle_guesses
from fewlabel.job.store import Store
from fewlabel.loop.model import FixedModel, Inputs, LearningModel, Model
from fewlabel.loop.state import State

if TYPE_CHECKING:
    from fewlabel.schema.schema import Schema

_MAY_FILL_UP = ("constant", "empty")  # Kinds that later rows may prove wrong.


class ModelInputs:
    """Reads a job's columns for its model, when that first needs them.

    Parameters
    ----------
    data : Data
    table : Table
        Its rows, in the job's order.
    store : Store
    cache : Path or None
    """

    def __init__(self, data: Data, table: Table, store: Store, cache: Path | None) -> None:
        self._data, self._table, self._store, self._cache, self._options = data, table, store, cache, data.options
        self.spellings: list[str] = []  #: Classes that are about to join the job. Guesses are spelled as they are.
        self._parsed: Any = None  # The columns, where finding their types has parsed them already.

    def model(self) -> Model:
        """Return the job's model, which has not read anything yet."""
        options = self._options
        learner = LearningModel(self._inputs, options.method, options.declared, self._cache)
        if not (column := options.predictions):
            return learner
        mender = learner if self._data.columns.features else None
        return FixedModel(lambda: (self._guesses(column), options.score and self._scores(options.score)), mender)

    def schema_to_store(self) -> dict[str, Any]:
        """Return the fact "schema": the columns' types, and the file and the options that they were found for."""
        stored, source = (
            self._store.get("schema"),
            {"stamp": self._data.stamp, "reading": asdict(self._options.reading)},
        )
        if source.items() <= stored.items() and ("columns" in stored or not self._learns):
            return stored
        return source | (self._schema.to_json() if self._learns and self._schema else {})

    def shown_kinds(self) -> dict[str, str]:
        """Return the kind of each shown column, including those that the model does not use."""
        shown = self._data.columns.shown
        kinds: dict[Any, str] = dict(self._schema.kinds) if self._learns and self._schema else {}
        if rest := [column for column in shown if column not in kinds]:
            from fewlabel.schema.inference import preview_kinds

            kinds |= preview_kinds(self._table, rest)
            kinds |= {name: kind for name, kind in self._given_kinds().items() if name in rest}
        return {column: kinds[column] for column in shown}

    @cached_property
    def _present(self) -> Table:
        """The rows that the columns' types and scales come from: all but the stand-ins for removed ones."""
        return self._data.present(self._data.file)

    @property
    def _learns(self) -> bool:
        return self._options.learn or not self._options.predictions

    @cached_property
    def _schema(self) -> Schema | None:
        """The types of the columns to learn from. A column keeps the kind that the job first found for it."""
        if not (features := self._data.columns.features):
            return None
        from fewlabel.schema.inference import infer_and_read
        from fewlabel.schema.schema import Schema

        stored = self._store.get("schema")
        former = Schema.from_json(stored) if "columns" in stored else Schema({}, {})
        source = self._data.stamp, asdict(self._options.reading)
        if "columns" in stored and (stored.get("stamp"), stored.get("reading")) == source:
            return former
        # The file has been saved since, perhaps with another spelling of its numbers.
        given = {name: kind for name, kind in self._given_kinds().items() if name in features}
        found, parsed = infer_and_read(self._present, features, given, has_embeddings=self._data.vectors is not None)
        kept = [name for name, kind in found.kinds.items() if former.kinds.get(name, kind) not in (kind, *_MAY_FILL_UP)]
        if not kept:
            self._parsed = parsed
        kinds, formats = {name: former.kinds[name] for name in kept}, {name: former.formats[name] for name in kept}
        return replace(found, kinds=found.kinds | kinds, formats=found.formats | formats)

    def _inputs(self) -> Inputs:
        options, schema = self._options, self._schema
        if schema is None and options.embeddings is None:
            raise FewlabelError(f"{self._data.path.name} has no column to learn from.")
        X, self._parsed = self._parsed, None
        if X is None:
            X = schema.read(self._present) if schema else np.empty((len(self._present), 0))
        if len(self._present) < len(self._table):
            match = self._data.match
            X = RowsAt(X, np.searchsorted(np.sort(match.rows), match.rows[match.stand_ins]))
        encoder = Encoder(
            schema=schema,
            text_model=options.text_model,
            image_model=options.image_model,
            embeddings=self._data.embeddings,
            image_folder=self._table.folder,
            cache_dir=self._cache,
        )
        priors = [options.predictions] if options.predictions else options.prior_column
        scores = [options.score] if options.score else options.prior_score
        guesses = [self._guesses(column).rename(column) for column in priors]
        return Inputs(X, encoder, options.descriptions or guesses or None, list(map(self._scores, scores)) or None)

    def _guesses(self, column: str) -> Any:
        """Return a column of a machine's labels, spelled as the job's classes."""
        names = State(self._store.read(0)).classes.by_text()
        guesses = settle_guesses(self._table.text(column), [*(names or self._options.declared), *self.spellings])
        # A job that began in Python may have numbers as classes.
        numbers = {text: name for text, name in names.items() if not isinstance(name, str)}
        return guesses.astype(object).map(lambda text: numbers.get(text, text)) if numbers else guesses

    def _scores(self, column: str) -> np.ndarray:
        scores = np.asarray(self._table.values([column]))[:, 0]
        if scores.dtype.kind not in "fiub":
            flag = "--score" if column == self._options.score else "--prior-score"
            raise FewlabelError(f"{flag} takes a column of numbers, and {column!r} holds something else.")
        return scores

    def _given_kinds(self) -> dict[str, str]:
        return {self._table.require(name): kind for name, kind in self._options.kinds.items() if kind != "ignore"}
