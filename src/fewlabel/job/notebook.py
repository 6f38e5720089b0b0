"""A labeler that keeps its events on disk, for data that lives in Python."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.arrays import is_sparse
from fewlabel.features.inputs import as_frame, as_matrix
from fewlabel.job.place import job_folder
from fewlabel.job.store import JobExistsError, Store
from fewlabel.labeler import Labeler
from fewlabel.loop.state import State

_TOLERANCE = 1e-4  # Embeddings or principal components computed again differ in their last digits.
_BATCH_ROWS = 4_096
_UNSTORABLE = ("method", "prior", "encoder")
_UNKNOWN_ORIGIN = Path(os.devnull, "unknown")  # Data from no known file counts as private.


def open_job(path: str | Path, X: Any = None, y: Any = None, **options: Any) -> Labeler:
    """Start or resume a job in the folder `path`, so that a notebook's restart loses nothing.

    Parameters
    ----------
    path : str or Path
    X : array, sparse matrix, pandas or polars frame, or list of str
        The same rows in the same order each time; more may follow them. Other data is refused.
    y : sequence, optional
        Answers known already. They count for the rows that the job has no record of.
    **options
        Those of `Labeler`. Left out, `max_error`, `confidence_level`, `budget`, `random_state` and a named `method`
        stay as they were. A classifier, a prior or an encoder cannot be stored, and must be passed each time.
        To audit labels made elsewhere, give ``predictions=`` and perhaps ``score=`` in place of `X`.

    Returns
    -------
    Labeler
        Each answer is on disk when `tell` returns.
    """
    if (X is None) == ("predictions" not in options):
        raise FewlabelError("open_job takes either X or predictions.")
    folder = job_folder(Path(path), Path(path))
    store = Store.find(folder) or Store()
    if store.get("options"):
        raise FewlabelError(f"The job in {folder} belongs to a file. Use it from the command line.")
    state, known = State(store.read(0)), store.get("rows", "prints")
    audited = {name: list(options[name]) for name in ("predictions", "score") if options.get(name) is not None}
    prints = _fingerprints(audited if X is None else X)
    settings = dict(options)
    if state.seen:
        _check_same(known["prints"][: state.n_rows], prints, folder)
        stored = {name: getattr(state, name) for name in ("max_error", "confidence_level", "budget")}
        model = store.get("method")
        if missing := [name for name in model.pop("passed", ()) if name not in options]:
            raise FewlabelError(
                f"The job in {folder} was last opened with a {missing[0]} of yours, which it cannot store. Pass it "
                f"again, or go on without it: {missing[0]}={'graph' if missing[0] == 'method' else None!r}."
            )
        settings = stored | {"random_state": state.seed} | model | options
        prints[: state.n_rows] = known["prints"][: state.n_rows]  # Or small differences could add up.
    store.set("rows", {"prints": prints})  # It binds only the rows that the log then takes in.

    if X is None:
        labeler = Labeler.from_predictions(y=y, log=store, **settings)
    else:
        settings.setdefault("cache_dir", folder / "cache")
        labeler = Labeler(X, y, log=store, **settings)
        named = {"method": settings["method"]} if isinstance(settings.get("method"), str) else {}
        passed = [name for name in _UNSTORABLE if settings.get(name) is not None and name not in named]
        store.set("method", named | {"passed": passed})
    try:
        store.keep(folder, like=_UNKNOWN_ORIGIN)
    except JobExistsError:
        return open_job(path, X, y, **options)
    return labeler


def _fingerprints(X: Any) -> np.ndarray:
    """Return a number for each row: a random projection of a matrix's, a hash of a table's."""
    if (matrix := as_matrix(X)) is None:
        import pyarrow as pa

        from fewlabel.files.cells import from_objects
        from fewlabel.files.identity import hash_rows

        columns = [
            column.to_numpy(np.float64, na_value=np.nan)
            if column.dtype.kind == "f"
            else from_objects(column.astype(object).where(column.notna(), None).tolist())
            for _, column in as_frame(X).items()
        ]
        return hash_rows(pa.table(columns, names=[str(position) for position in range(len(columns))]))
    # A formula, since a random generator's stream may change with NumPy.
    weights = np.sin(np.arange(1, matrix.shape[1] + 1, dtype=np.float64) ** 2)
    if is_sparse(matrix):
        matrix = matrix.tocsr().astype(np.float64)
        matrix.data[~np.isfinite(matrix.data)] = 0
        return np.asarray(matrix @ weights)
    parts = np.split(matrix, range(_BATCH_ROWS, len(matrix), _BATCH_ROWS))
    return np.concatenate([np.nan_to_num(part, posinf=0, neginf=0) @ weights for part in parts])


def _check_same(known: np.ndarray, found: np.ndarray, folder: Path) -> None:
    way = "Pass the same rows in the same order, or give a new job another path."
    if len(found) < len(known):
        raise FewlabelError(f"The job in {folder} has {len(known):,} rows, and this data only {len(found):,}. {way}")
    found = found[: len(known)]
    if known.dtype.kind == found.dtype.kind == "f":
        # The median deviation, so that one huge row cannot hide changes to all the others.
        spread = np.median(np.abs(np.unique(known) - np.median(known)))
        differs = ~np.isclose(found, known, rtol=1e-12, atol=_TOLERANCE * spread)
    else:
        differs = found != known
    if differs.any():
        raise FewlabelError(f"This is not the data of the job in {folder}: row {differs.argmax()} differs. {way}")
