"""A job on disk, for data that lives in Python."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.features.inputs import as_frame, as_matrix
from fewlabel.job import fingerprints
from fewlabel.job.folders import NO_FILE, job_folder
from fewlabel.job.options import Options, stored_options
from fewlabel.job.spelling import settle_guesses
from fewlabel.job.store import JobExistsError, Store
from fewlabel.labeler import Labeler
from fewlabel.loop.checks import LIMITS, changed_limits
from fewlabel.loop.classes import as_labels, as_text
from fewlabel.loop.events import Configured
from fewlabel.loop.state import State

_UNSTORABLE = ("method", "prior", "encoder")


def open_job(path: str | Path, X: Any = None, y: Any = None, **options: Any) -> Labeler:
    """Start or resume a job in the folder `path`, so that a notebook's restart loses nothing.

    It is the same kind of job as the command line's, so the page and to-do files can share the folder.

    Parameters
    ----------
    path : str or Path
    X : array, sparse matrix, pandas or polars frame, or list of str
        The same rows in the same order each time; more may follow them. Other data is refused.
    y : sequence, optional
        Answers known already. They count for the rows that the job has no record of.
    **options
        Those of `Labeler`. Left out, the goal, `max_error`, `confidence_level`, `budget`, `random_state` and a named
        `method` stay as they were. A classifier, a prior or an encoder cannot be stored, and must be passed each time.
        To audit labels made elsewhere, give ``predictions=`` and perhaps ``score=`` in place of `X`, or beside it.

    Returns
    -------
    Labeler
        Each answer is on disk when `tell` returns.
    """
    if X is None and "predictions" not in options:
        raise FewlabelError("open_job takes X or predictions.")
    if "predictions" in options:  # The rows only serve to mend them.
        options, X = {"X": X} | options, None
    folder = job_folder(Path(path), Path(path))
    store = Store.find(folder) or Store()
    state, known = State(store.read(0)), store.get("rows")
    stored = stored_options(store, state) or Options()
    from_file, passed_before = known.get("from_file", False), store.get("python").get("passed", [])
    rows = _checked_rows(known, X, options, state.n_rows, folder)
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
    if X is not None:
        settings = {"method": stored.method, "cache_dir": folder / "cache"} | settings
        if from_file:
            settings = _model_of_file_job(stored, known, X, settings["cache_dir"], state) | settings
    if from_file:
        y, [settings["find"]] = _spelled(y, state), _spelled([limits.find], state)
        settings |= {name: _spelled(settings[name], state) for name in ("classes", "predictions") if name in settings}

    store.set("rows", rows)  # It binds only the rows that the log then takes in.
    labeler = (
        Labeler.from_predictions(y=y, log=store, **settings) if X is None else Labeler(X, y, log=store, **settings)
    )
    labeler.classes_by_text = from_file
    named = isinstance(method := settings.get("method", stored.method), str)
    passed = [name for name in _UNSTORABLE if options.get(name) is not None and not (name == "method" and named)]
    store.set("python", {"passed": passed})
    store.set("options", asdict(replace(stored, method=method) if named else stored))
    try:
        store.keep(folder, like=NO_FILE)
    except JobExistsError:
        return open_job(path, y=y, **({"X": X} | options))
    return labeler


def _checked_rows(known: dict[str, Any], X: Any, options: dict[str, Any], n_rows: int, folder: Path) -> dict[str, Any]:
    """Refuse data that is not the job's, and return the fact "rows" with this data's fingerprints in it."""
    names: dict[str, list[str]] = {}
    if X is None:
        audited = {name: list(options[name]) for name in ("predictions", "score") if options.get(name) is not None}
        found = {"predictions": fingerprints.frame_hashes(as_frame(audited))}
    elif (matrix := as_matrix(X)) is not None:
        found = {"projections": fingerprints.projections(matrix)}
    else:
        frame = as_frame(X).rename(columns=str)
        if known.get("from_file") and set(known["columns"]) <= set(frame.columns):
            frame = frame[known["columns"]]
        found, names = {"hashes": fingerprints.frame_hashes(frame)}, {"columns": list(frame.columns)}
    if n_rows:
        way = "Pass the same rows in the same order, or give a new job another path."
        [count] = map(len, found.values())
        if count < n_rows:
            raise FewlabelError(f"The job in {folder} has {n_rows:,} rows, and this data only {count:,}. {way}")
        differing = fingerprints.differing_rows(known, found, n_rows)
        if differing is None or len(differing):
            reason = "it has them in another form" if differing is None else f"row {differing[0]} differs"
            raise FewlabelError(f"This is not the data of the job in {folder}: {reason}. {way}")
    return names | known | fingerprints.extended(known, found, n_rows)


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
