"""Faults that users report against similar tools."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from fewlabel import FewlabelError, Labeler

every_method = pytest.mark.parametrize("method", ["graph", "tcm", "bands", LogisticRegression()], ids=str)


def choices(X, y, **options):
    labeler = Labeler(X, max_error=None, **options)
    for _ in range(3):
        rows = labeler.ask(8)
        labeler.tell(rows, y[rows])
    return list(labeler.answers)


def test_the_marker_among_words_is_no_class(blobs):
    X = blobs[0][:4]
    assert Labeler(X, ["a", -1, "b", -1]).answers == {0: "a", 2: "b"}
    with pytest.raises(FewlabelError, match="mix words with '-1'"):
        Labeler(X, np.array(["a", -1, "b", -1]))
    assert Labeler(X, ["a", "-1", "b", None], classes=["-1"]).answers == {0: "a", 1: "-1", 2: "b"}


def test_minus_one_among_numbers_is_a_class_and_types_are_kept(blobs):
    X = blobs[0][:4]
    assert Labeler(X, [1, -1, None, np.nan]).answers == {0: 1, 1: -1}
    assert Labeler(X, pd.Series([1, -1, pd.NA, 1], dtype="Int64")).result().labels.dtype == np.int64
    assert Labeler(X, [True, False, None, None]).result().labels.dtype == bool
    assert Labeler(X, ["1", 1, "NA", None]).classes == ["1", 1, "NA"]


@every_method
@pytest.mark.parametrize("answers", [0, 1, 12])
@pytest.mark.parametrize("classes", [None, ["a", "never seen"]])
def test_one_class_or_none_claims_no_certainty(blobs, method, answers, classes):
    labeler = Labeler(blobs[0], method=method, classes=classes)
    labeler.tell(range(answers), ["a"] * answers)
    result = labeler.result()
    assert result.confidence[answers:].max() <= 0.75
    assert set(result.labels) == ({"a"} if answers else {None})
    assert set(result.source[answers:]) == ({"guess"} if answers else {"none"})
    assert len(labeler.ask(10)) == 10


def test_a_pool_of_one_class_still_ends(blobs):
    result = Labeler(blobs[0]).run(lambda rows: ["a"] * len(rows), batch_size=25)
    assert result.certificate.n_rows > 300


@every_method
def test_a_late_class_leaves_earlier_answers_their_meaning(blobs, method):
    X, y = blobs
    names = np.array(["m", "z", "a"])[y]
    labeler = Labeler(X, method=method)
    for rows in (np.flatnonzero(y < 2)[:30], np.flatnonzero(y == 2)[:15]):
        labeler.tell(rows, names[rows])
        labels = labeler.result().labels
    assert np.mean(labels == names) > 0.95


def test_a_lone_answer_is_kept_and_only_flagged(blobs):
    X, y = blobs
    labeler = Labeler(X, [*y[:90], *[None] * 810])
    odd = (y[0] + 1) % 3
    labeler.tell(0, odd)
    assert labeler.result().labels[0] == odd
    doubt = labeler.doubtful(1)[0]
    assert (doubt.row, doubt.label, doubt.guess) == (0, odd, y[0])


def test_containers_and_units_do_not_change_the_choices(blobs):
    X, y = blobs
    plain = choices(X, y)
    frame = pd.DataFrame(X, index=[f"r{i % 7}" for i in range(len(X))])
    for same in (frame, sparse.csr_matrix(X), X * 2.0**40, X * 2.0**-40):
        assert choices(same, y) == plain
    assert Labeler(frame).result().to_frame().index.equals(frame.index)
    assert sparse.issparse(Labeler(sparse.csr_matrix(X)).features)


@every_method
def test_empty_cells_and_columns_spread_no_nan_and_empty_rows_are_never_confident(blobs, method):
    X, y = blobs
    X = np.column_stack([X, np.full(len(X), np.nan), np.ones(len(X))])
    X[-1], X[::9, 0] = np.nan, np.nan
    result = Labeler(X, [*y[:60], *[None] * 840], method=method).result()
    assert np.isfinite(result.confidence).all()
    assert result.confidence[-1] <= 0.5 < np.median(result.confidence)


def test_infinity_names_its_row_and_column(blobs):
    X = blobs[0].copy()
    X[17, 3] = np.inf
    with pytest.raises(FewlabelError, match=r"(?i)row 17.*column 3|column 3.*row 17"):
        Labeler(X)


@every_method
def test_identical_rows_give_no_batch_of_copies(blobs, method):
    X, y = (np.repeat(part[:30], 30, axis=0) for part in blobs)
    first = np.array(choices(X, y, method=method)[:8])
    assert len(set(first // 30)) == 8


@every_method
def test_a_cluster_that_no_answer_reaches_is_asked_about(blobs, method):
    X, y = blobs
    X = np.vstack([X, X[:60] / 10 + 60])
    labeler = Labeler(X, [*y[:40], *[None] * 920], method=method, max_error=None)
    assert labeler.ask(20).max() >= 900
    assert labeler.strange(5).min() >= 900


def test_three_rows_left_then_a_clear_end(blobs):
    X, y = blobs
    labeler = Labeler(X[:20], [*y[:17], None, None, None])
    rows = labeler.ask(10)
    assert sorted(rows) == [17, 18, 19]
    labeler.tell(rows, [None, y[rows[1]], None])
    assert labeler.done
    assert labeler.ask(10).shape == (0,)
    assert labeler.ask(10).dtype.kind == "i"
