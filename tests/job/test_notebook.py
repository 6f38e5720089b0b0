import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from fewlabel import Encoder, FewlabelError, Labeler, open_job

X, Y = make_blobs(900, n_features=4, centers=3, cluster_std=1.0, random_state=0)
FORMS = {
    "array": lambda rows: X[rows],
    "sparse": lambda rows: sparse.csr_array(X[rows]),
    "pandas": lambda rows: pd.DataFrame({"a": X[rows, 0], "b": np.where(rows % 7, "x", None), "c": rows % 5}),
    "polars": lambda rows: pl.DataFrame({"a": X[rows, 0], "b": X[rows, 1]}),
}


def test_a_job_reopened_before_every_batch_is_the_job_that_never_stopped(tmp_path):
    steady, stages = Labeler(X, budget=200, random_state=3), []
    open_job(tmp_path, X, budget=200, random_state=3)
    while len(rows := steady.ask(25)):
        resumed = open_job(tmp_path, X)
        assert resumed.ask(25).tolist() == rows.tolist()
        stages.append(resumed.status().stage)
        for labeler in (steady, resumed):
            labeler.tell(rows[::-1], [None if len(stages) == 1 and row == rows[0] else Y[row] for row in rows[::-1]])
    assert stages.count("auditing") > 1
    expected, result = steady.result(), open_job(tmp_path, X).result()
    assert result.certificate == expected.certificate is not None
    pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame(), atol=1e-4)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_other_data_is_refused_and_appended_rows_join(tmp_path, form):
    open_job(tmp_path, form(np.arange(50))).tell([3], ["a"])
    for rows in (np.arange(49), np.arange(50)[::-1], np.r_[:49, 99]):
        with pytest.raises(FewlabelError, match="same rows in the same order"):
            open_job(tmp_path, form(rows))
    labeler = open_job(tmp_path, form(np.arange(60)))
    assert (labeler.status().rows, labeler.answers) == (60, {3: "a"})


def test_features_computed_again_with_other_rounding_are_the_same_data(tmp_path):
    open_job(tmp_path, X).tell([0], [1])
    assert open_job(tmp_path, X.astype(np.float32)).answers == {0: 1}


def test_running_the_first_cell_again_undoes_no_correction(tmp_path):
    y = ["a"] + [None] * 899
    open_job(tmp_path, X, y).tell([0], ["b"])
    assert open_job(tmp_path, X, y).answers == {0: "b"}


def test_a_failed_start_blocks_nothing_and_a_promise_cannot_change(tmp_path):
    with pytest.raises(FewlabelError):
        open_job(tmp_path, X[:10], confidence_level=0.9, budget=-1)
    open_job(tmp_path, X)
    with pytest.raises(FewlabelError, match="confidence_level"):
        open_job(tmp_path, X, confidence_level=0.9)


def test_an_audit_of_predictions_is_kept_too(tmp_path):
    certificate = open_job(tmp_path, predictions=Y).run(lambda rows: Y[rows], batch_size=100).certificate
    assert open_job(tmp_path, predictions=list(Y)).result().certificate == certificate is not None
    with pytest.raises(FewlabelError, match="not the data"):
        open_job(tmp_path, predictions=Y[::-1])


@pytest.mark.parametrize(
    ("name", "own", "without"), [("method", GaussianNB(), "graph"), ("prior", Y, None), ("encoder", Encoder(), None)]
)
def test_what_cannot_be_stored_must_be_passed_again_or_given_up(tmp_path, name, own, without):
    open_job(tmp_path, X, **{name: own})
    with pytest.raises(FewlabelError, match=f"{name}={without!r}"):
        open_job(tmp_path, X)
    open_job(tmp_path, X, **{name: own})
    open_job(tmp_path, X, **{name: without})
    assert open_job(tmp_path, X).status().rows == len(X)
