"""A job on disk, for data that lives in Python."""

import logging
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.features.inputs import as_frame, as_matrix
from fewlabel.job.changes import LastChange, take_in
from fewlabel.job.folders import NO_FILE, job_folder
from fewlabel.job.frame_order import InFrameOrder
from fewlabel.job.frames import in_job_order, match_rows, without_added_columns
from fewlabel.job.keys import key_option
from fewlabel.job.options import Options, stored_options
from fewlabel.job.spelling import settle_guesses
from fewlabel.job.store import OvertakenError, Store
from fewlabel.labeler import Labeler
from fewlabel.loop.checks import LIMITS, changed_limits
from fewlabel.loop.classes import as_labels, as_text
from fewlabel.loop.events import Configured
from fewlabel.loop.journal import Journal
from fewlabel.loop.state import State

_UNSTORABLE = ("method", "prior", "encoder")


def open_job(
    path: str | Path, X: Any = None, y: Any = None, *, key: Any = None, accept_changes: bool = False, **options: Any
) -> Labeler:
    """Start or resume a job in the folder `path`, so that a notebook's restart loses nothing.

    It is the same kind of job as the command line's, so the page and to-do files can share the folder.

    Parameters
    ----------
    path : str or Path
    X : array, sparse matrix, pandas or polars frame, or list of str
        The rows of a frame or a list may be sorted, edited, removed and added from one call to the next, and a logged
        warning says what has changed. An array must hold the same rows in the same order; more may follow them.
    y : sequence, optional
        Answers known already. They count for the rows that the job has no record of.
    key : str or False, optional
        The column, or the index, by which a row is known when it is edited. By default this is the frame's id column
        if it has one. False means none: an edited row is then a removed row and a new one.
    accept_changes : bool
        Whether to take in a change that looks like an accident, such as most rows missing. By default it is refused.
    **options
        Those of `Labeler`. Left out, the goal, `max_error`, `confidence_level`, `budget`, `random_state` and a named
        `method` stay as they were. A classifier, a prior or an encoder cannot be stored, and must be passed each time.
        To audit labels made elsewhere, give ``predictions=`` and perhaps ``score=`` in place of `X`, or beside it.

    Returns
    -------
    Labeler
        Each answer is on disk when `tell` returns. Its rows are positions in this `X`, and its results follow `X`.
    """
    if X is None and "predictions" not in options:
        raise FewlabelError("open_job takes X or predictions.")
    folder = job_folder(Path(path), Path(path))
    while True:
        with suppress(OvertakenError):  # Another process was quicker, and its work is read on the next turn.
            return _open(folder, X, y, key_option(key), accept_changes, options)


def _open(folder: Path, X: Any, y: Any, key: str | None, accept_changes: bool, options: dict[str, Any]) -> Labeler:
    store = Store.find(folder) or Store()
    last_change, state, known = LastChange.of(store), State(store.read(0)), store.get("rows")
    stored = stored_options(store, state) or Options()
    from_file, passed_before = known.get("from_file", False), store.get("python").get("passed", [])
    audited = {name: options[name] for name in ("predictions", "score") if options.get(name) is not None}
    match = match_rows(X, audited, key, known, stored, state, folder)
    match.changes.check_meant(accept_changes)
    if missing := [name for name in passed_before if name not in options]:
        raise FewlabelError(
            f"The job in {folder} was last opened with a {missing[0]} of yours, which it cannot store. Pass it "
            f"again, or go on without it: {missing[0]}={'graph' if missing[0] == 'method' else None!r}."
        )
    limits = changed_limits(
        Configured(0, *(getattr(stored, name) for name in LIMITS)),
        {name: options[name] for name in LIMITS if name in options},
    )
    settings: dict[str, Any] = {"confidence_level": stored.confidence_level, "random_state": stored.seed} | options
    settings |= {name: getattr(limits, name) for name in LIMITS if name != "learn"}
    if "predictions" not in options:  # Otherwise the rows only serve to mend them.
        settings = {"method": stored.method, "cache_dir": folder / "cache"} | settings
        if from_file:
            settings = _model_of_file_job(stored, known, X, settings["cache_dir"], state) | settings
    if from_file:
        y, [settings["find"]] = _spelled(y, state), _spelled([limits.find], state)
        settings |= {name: _spelled(settings[name], state) for name in ("classes", "predictions") if name in settings}

    settings |= {"X": X if from_file else without_added_columns(X, match.fact.get("columns", [])), "y": y}
    if not match.is_in_order:
        settings = in_job_order(settings, match)

    if not match.is_stored:
        take_in(Journal(store), store, match.changes, match.fact, last_change)
    if match.changes and from_file:
        store.set("stamp", {"stamp": []})  # The file may no longer hold the job's rows.
    labeler = (Labeler.from_predictions if "predictions" in options else Labeler)(log=store, **settings)
    labeler.classes_by_text = from_file
    named = isinstance(method := settings.get("method", stored.method), str)
    passed = [name for name in _UNSTORABLE if options.get(name) is not None and not (name == "method" and named)]
    store.set("python", {"passed": passed})
    store.set("options", asdict(replace(stored, method=method) if named else stored))
    store.keep(folder, like=NO_FILE)
    if told := str(match.changes.with_novelty(labeler).at(match.positions)):
        logging.getLogger("fewlabel").warning("%s", told)
    if match.is_in_order:
        return labeler
    indexed = options.get("predictions", X)
    return cast(Labeler, InFrameOrder(labeler, match, indexed.index if hasattr(indexed, "iloc") else None))


def _model_of_file_job(stored: Options, known: dict[str, Any], X: Any, cache: Any, state: State) -> dict[str, Any]:
    """Return the encoder and the prior that the options of a job on a file stand for."""
    if as_matrix(X) is not None:
        return {}
    frame = as_frame(X)
    # Its label column and other columns of guesses are no features.
    unused = [name for name in frame.columns if str(name) not in known["columns"] or str(name) in stored.ignore]
    kinds = {name: kind for name, kind in stored.kinds.items() if name in frame.columns}
    kinds |= dict.fromkeys(unused if len(unused) < len(frame.columns) else (), "ignore")
    encoder = Encoder(kinds=kinds, text_model=stored.text_model, image_model=stored.image_model, cache_dir=cache)
    model = {"encoder": encoder, "prior": stored.descriptions or None, "classes": stored.declared or None}
    if stored.prior_column and {*stored.prior_column, *stored.prior_score} <= set(frame.columns):
        model["prior"] = [_spelled(frame[name], state).rename(name) for name in stored.prior_column]
        model["prior_score"] = [frame[name] for name in stored.prior_score] or None
    return model


def _spelled(labels: Any, state: State) -> Any:
    """Return labels as the job's classes where their text is that of one, since a file has only text."""
    if labels is None:
        return None
    names, given = state.classes.by_text(), as_labels(labels, "The labels")
    texts = settle_guesses([None if label is None else as_text(label) for label in given], list(names))
    spelled = [names.get(text, label) for text, label in zip(texts, given, strict=True)]
    return type(labels)(spelled, index=labels.index) if hasattr(labels, "iloc") else np.array(spelled, dtype=object)
