"""A saved model, as its user sees it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from fewlabel.audit.certificate import Certificate, percent
from fewlabel.audit.estimates import Estimates
from fewlabel.errors import FewlabelError
from fewlabel.files.options import AUTOMATIC, ReadOptions
from fewlabel.loop.classes import as_labels, label_array
from fewlabel.loop.predictor import Predictor
from fewlabel.saved import pretrained
from fewlabel.saved.archive import damaged, read_archive
from fewlabel.saved.parts import PARTS

_LEAST_LEAD = 1e-6  # The share of its lead over equal odds that the likeliest class keeps, at any confidence.


@dataclass(frozen=True)
class Reading:
    """How a job has read its file, and so how files of new rows are read."""

    label_column: str = "label"
    unlabeled: str | None = None  #: What stands for no answer in that column.
    declared: list[str] = field(default_factory=list)  #: The classes that the user listed.
    columns: list[str] | None = None  #: Those that the job learns from; None for a job that has no file.
    options: ReadOptions = AUTOMATIC
    code_page: str | None = None  #: The encoding of the job's file.


@dataclass(frozen=True)
class Contents:
    """All that a model's file holds. `SavedModel` explains the fields that it shows."""

    predictor: Predictor
    reading: Reading
    probes: dict[str, np.ndarray]  #: See `fewlabel.saved.pretrained`.
    threshold: float | None
    certificate: Certificate | None
    estimates: Estimates | None
    stand_in_agreement: float | None


def load_model(
    path: str | Path,
    *,
    text_model: str | Path | None = None,
    image_model: str | Path | None = None,
    image_folder: str | Path | None = None,
) -> SavedModel:
    """Read the file that `Labeler.save_model` or ``fewlabel save`` wrote. No code in it is run, as it holds none.

    Parameters
    ----------
    path : str or Path
    text_model, image_model : str or Path, optional
        Where the job's pretrained model is on this machine, if not under the name or in the folder that the job used.
    image_folder : str or Path, optional
        Where relative image paths start. The default is the working folder.

    Returns
    -------
    SavedModel

    Raises
    ------
    FewlabelError
        If the file is not a model, is damaged, or has a later format.
    """
    contents, parts = read_archive(path := Path(path))
    try:
        _try_on_one_row(contents.predictor)
    except Exception as error:  # Parts that do not fit each other fail in any way.
        raise damaged(path) from error
    pretrained.relocate(contents.predictor.encoder, {"text": text_model, "image": image_model}, image_folder)
    return SavedModel(path, path.stat().st_mtime_ns, contents, parts)


def _try_on_one_row(predictor: Predictor) -> None:
    """Beside testing the model, this builds its indexes, so that the first real row is no slower than the next."""
    features, blank, texts = predictor.encoder.empty_rows(1)
    chances = predictor.rule.predict_rows(features, texts)
    predictor.confidence(chances.reshape(1, len(predictor.names)), features, blank)


class SavedModel:
    """A classifier of raw rows, from `load_model`. It can end a scikit-learn Pipeline, in which it is never refitted.

    Attributes
    ----------
    classes_ : ndarray
        Sorted where they can be, as scikit-learn expects.
    columns : list
        The columns that new rows must have. Empty for an array.
    threshold : float or None
        New rows with at least this confidence are about as safe as the job's certified ones, if they are like the
        job's rows. None where the job shows no such level.
    certificate : Certificate or None
        The job's. It does not cover new rows.
    estimates : Estimates or None
        Of the labels that the machine gave to the job's own rows.
    stand_in_agreement : float or None
        None where this is the job's own classifier. Otherwise that could not be stored without code, and a stand-in
        has learned from the job's labels: then the share of them that it gives, on rows that it has not seen.
    holds : list of str
        What the file gives away of the job's data.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from fewlabel import Labeler
    >>> labeler = Labeler({"size": [1.0, 1.2, 1.4, 8.0, 8.5, 9.0]}, ["small", "small", None, None, "large", "large"])
    >>> with TemporaryDirectory() as folder:
    ...     saved = labeler.save_model(Path(folder, "sizes.fewlabel"))
    ...     model = load_model(Path(folder, "sizes.fewlabel"))
    >>> model.predict({"size": [0.9, 8.8]}).tolist()
    ['small', 'large']
    """

    def __init__(self, path: Path, stamp: int, contents: Contents, parts: list[str]) -> None:
        self.path, self._contents, self._parts = path, contents, parts
        self.stamp = stamp  # When the file was written, which tells it from the next model of that name.
        self.reading, self.columns = contents.reading, contents.predictor.encoder.columns_
        self.threshold, self.certificate, self.estimates = contents.threshold, contents.certificate, contents.estimates
        self.stand_in_agreement = contents.stand_in_agreement

    @property
    def classes_(self) -> np.ndarray:
        return label_array(self._contents.predictor.names, self._order)

    @property
    def holds(self) -> list[str]:
        return list(dict.fromkeys(PARTS[name].holds for name in self._parts if PARTS[name].holds))

    @cached_property
    def predictor(self) -> Predictor:
        """The function from rows to labels, once the pretrained models have proved to be the job's."""
        pretrained.check_same_models(self._contents.predictor.encoder, self._contents.probes)
        return self._contents.predictor

    @cached_property
    def _order(self) -> np.ndarray:
        """The code of each of `classes_`."""
        names = self._contents.predictor.names
        with suppress(TypeError):  # Words and numbers have no order among each other.
            return np.array(sorted(range(len(names)), key=names.__getitem__))
        return np.arange(len(names))

    def predict(self, X: Any, embeddings: Any = None) -> np.ndarray:
        """Return each row's class. See `predict_with_confidence` for the parameters."""
        return self.predictor(X, embeddings)[0]

    def predict_with_confidence(self, X: Any, embeddings: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's class, and the estimated chance that it is right.

        Parameters
        ----------
        X : array, sparse matrix, pandas or polars frame, dict of columns, or list of str
            Rows of the kind that the job had. Columns are found by name, and further ones do no harm.
        embeddings : array, optional
            The rows' vectors, if the job had your own.

        Returns
        -------
        labels, confidence : ndarray of shape (rows,)
        """
        return self.predictor(X, embeddings)

    def predict_proba(self, X: Any, embeddings: Any = None) -> np.ndarray:
        """Return probabilities in the order of `classes_`. A row's largest is its confidence, or else equal odds."""
        _, confidence, chances = self.predictor.guesses(X, embeddings)
        return _with_largest(chances, confidence)[:, self._order]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows whose predicted class is the one in `y`."""
        labels = self.predict(X).tolist()
        right = [label == truth for label, truth in zip(labels, as_labels(y, "y", len(labels)), strict=True)]
        return float(np.average(right, weights=sample_weight))

    def describe(self) -> list[str]:
        """Return sentences on what the model needs, how far it can be trusted, and what it holds."""
        predictor, lines = self._contents.predictor, []
        for name, model in pretrained.named_models(predictor.encoder).items():
            lines.append(f"It needs the {name} model {model.location}.")
        if self.stand_in_agreement is not None:
            lines.append(stand_in_sentence(self.stand_in_agreement))
        if self.estimates:
            lines.append(f"In its job: {self.estimates}")
        if self.threshold is not None and self.certificate and self.certificate.max_error:
            lines.append(
                f"Among new rows like the job's, those with a confidence of {self.threshold:g} or more should be at "
                f"most {percent(self.certificate.max_error)} wrong. Give the others to a person."
            )
        else:
            lines.append("Its job shows no confidence above which new rows are as safe as certified ones.")
        if len(predictor.hidden):
            lines.append("It was saved during an audit, and gives no label to the rows which that may yet ask about.")
        return [*lines, f"Of the job's data, it holds {'; '.join(self.holds)}."]

    def __repr__(self) -> str:
        return f"<SavedModel {self.path.name} of {len(self.classes_):,} classes>"

    # What scikit-learn asks of an estimator. Its base classes would take a second to import.

    def fit(self, X: Any = None, y: Any = None, **parameters: Any) -> Self:
        """Do nothing: the model stays as it was saved."""
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return no parameters, as none can be changed."""
        return {}

    def set_params(self, **parameters: Any) -> Self:
        """Refuse any parameter."""
        if parameters:
            raise FewlabelError(f"A saved model has no parameter {next(iter(parameters))!r}.")
        return self

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, string=True, categorical=True, allow_nan=True)
        return Tags("classifier", TargetTags(required=False), classifier_tags=ClassifierTags(), input_tags=inputs)


def stand_in_sentence(agreement: float) -> str:
    """Say that a stand-in was saved, and how like the job's classifier it is."""
    return (
        "The job's classifier cannot be stored without code, so this is a stand-in that has learned from the job's "
        f"labels. It gives {agreement:.1%} of them on rows that it has not seen."
    )


def _with_largest(chances: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Move each row's probabilities toward certainty or toward equal odds, until the largest is its `confidence`."""
    chances = chances / chances.sum(axis=1, keepdims=True, dtype=np.float64)
    largest, equal = chances.max(axis=1), 1 / chances.shape[1]
    certain = np.arange(chances.shape[1]) == chances.argmax(axis=1)[:, None]
    up = ((confidence - largest) / np.maximum(1 - largest, 1e-300)).clip(0, 1)
    down = ((largest - confidence) / np.maximum(largest - equal, 1e-300)).clip(0, 1 - _LEAST_LEAD)
    down[confidence == 0] = 1  # The row is an audit's, and gets no guess.
    return chances + up[:, None] * (certain - chances) + down[:, None] * (equal - chances)
