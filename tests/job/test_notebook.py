from inspect import signature

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from fewlabel import Encoder, FewlabelError, Labeler, open_job
from fewlabel.job.frame_order import AS_THEY_ARE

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


@pytest.mark.parametrize("form", [FORMS["array"], FORMS["sparse"]], ids=["array", "sparse"])
def test_another_array_is_refused_and_appended_rows_join(tmp_path, form):
    open_job(tmp_path, form(np.arange(50))).tell([3], ["a"])
    for rows in (np.arange(49), np.arange(50)[::-1], np.r_[:49, 99]):
        with pytest.raises(FewlabelError, match="same rows in the same order"):
            open_job(tmp_path, form(rows))
    labeler = open_job(tmp_path, form(np.arange(60)))
    assert (labeler.status().rows, labeler.answers) == (60, {3: "a"})


@pytest.mark.parametrize("form", [FORMS["pandas"], FORMS["polars"]], ids=["pandas", "polars"])
def test_answers_follow_the_rows_of_a_frame(tmp_path, form):
    open_job(tmp_path, form(np.arange(50))).tell([3, 4], ["a", "b"])
    assert open_job(tmp_path, form(np.r_[55:4:-1, 3, 1])).answers == {51: "a"}
    with pytest.raises(FewlabelError, match=r"other data.*accept_changes=True"):
        open_job(tmp_path, form(np.arange(100, 150)))
    assert open_job(tmp_path, form(np.arange(56))).answers == {3: "a", 4: "b"}


def keyed_frame(rows):
    return pd.DataFrame({"id": 7 * rows, "a": X[rows, 0], "b": X[rows, 1]}, index=[f"r{row}" for row in rows])


def test_every_call_speaks_of_the_frames_own_positions(tmp_path, caplog):
    open_job(tmp_path, keyed_frame(np.arange(300))).tell(range(12), Y[:12])
    rows = np.random.default_rng(0).permutation(np.arange(2, 330))
    frame, place = keyed_frame(rows), dict(zip(rows, range(len(rows)), strict=True))
    frame.loc["r5", "a"] += 0.1
    y = [Y[row] if row == 320 else None for row in rows]
    labeler = open_job(tmp_path, frame, y, prior=pd.Series(Y[rows], index=frame.index))
    assert f"1 row edited (row {place[5]})" in caplog.text
    assert labeler.answers == {place[row]: Y[row] for row in [*range(2, 12), 320]}
    assert labeler.status().to_check == [place[5]]
    np.testing.assert_allclose(labeler.features, Encoder().fit_transform(frame), atol=1e-5)

    asked = labeler.ask(3)
    assert labeler.status().open_questions == {"Python": asked.tolist()}
    assert labeler.release(asked[:1]) == [asked[0]]
    assert labeler.tell(asked, Y[rows[asked]]).new == {at: Y[rows[at]] for at in asked}
    assert labeler.retract(asked[0]).retracted == [asked[0]]
    labeler.tell(place[5], Y[5])
    assert labeler.status().to_check == []
    result = labeler.run(lambda places: Y[rows[places]]).to_frame()
    assert result.index.equals(frame.index)
    assert (result.label == Y[rows]).mean() > 0.97
    assert result.source.iloc[list(labeler.answers)].eq("person").all()
    assert result.equals(labeler.result().to_frame())


def test_no_call_takes_the_frames_positions_for_the_jobs_numbers(tmp_path):
    """A new call of `Labeler` fails here until it is translated, passed on, or named as one for interfaces."""
    for_interfaces = {"reading", "writing", "looking", "begin", "over", "model", "twins", "check_room", "likeliest"}
    for_interfaces |= {"hand_out", "next_batch", "picks", "questions_for", "hold", "held_by", "note_hints"}
    for_interfaces |= {
        "submit",
        "trial",
        "set_aside",
        "change_rows",
        "classes_by_text",
        "for_caller",
        "from_predictions",
    }
    plain = open_job(tmp_path, keyed_frame(np.arange(50)))
    reordered = open_job(tmp_path, keyed_frame(np.arange(50)[::-1]))
    public, translated = ({name for name in dir(one) if not name.startswith("_")} for one in (plain, reordered))
    assert public == translated | AS_THEY_ARE | for_interfaces
    assert not any(hasattr(reordered, name) for name in for_interfaces)
    for name in AS_THEY_ARE:
        if callable(call := getattr(Labeler, name)):
            assert not {"row", "rows", "exclude", "withhold"} & signature(call).parameters.keys()


def test_a_warning_names_the_frames_position(tmp_path, caplog):
    first = open_job(tmp_path, keyed_frame(np.arange(50)))
    reordered = open_job(tmp_path, keyed_frame(np.arange(50)[::-1]))
    first.tell(0, "a")
    assert reordered.tell(49, "b").collisions[0].row == 49
    assert "Two answers to row 49" in caplog.text


def test_a_row_that_came_back_elsewhere_is_not_asked_as_another(tmp_path):
    open_job(tmp_path, keyed_frame(np.arange(50)))
    lacking = open_job(tmp_path, keyed_frame(np.arange(1, 50)), max_error=None)
    open_job(tmp_path, keyed_frame(np.arange(50)))
    with pytest.raises(FewlabelError, match="added to the job elsewhere"):
        lacking.ask(50)


@pytest.mark.parametrize("key", ["a column", "the index"])
def test_a_key_can_be_named(tmp_path, key):
    frame = keyed_frame(np.arange(40)).drop(columns="id").rename_axis("name")
    frame = frame.reset_index() if key == "a column" else frame
    open_job(tmp_path, frame, key="name").tell([3], ["x"])
    frame.iloc[3, -1] = 0.5
    assert open_job(tmp_path, frame[::-1]).status().to_check == [36]


def test_an_answer_to_a_row_that_was_edited_while_it_was_out_is_marked(tmp_path):
    frame = keyed_frame(np.arange(40))
    earlier = open_job(tmp_path, frame)
    [row] = earlier.ask(1)
    frame.iloc[row, 1] = 0.5
    open_job(tmp_path, frame)
    earlier.tell(row, "x")
    assert open_job(tmp_path, frame).status().to_check == [row]


def test_an_audit_follows_the_rows_that_come_with_its_predictions(tmp_path):
    frame, guesses = keyed_frame(np.arange(300)), Y[:300].copy()
    first = open_job(tmp_path, frame, predictions=guesses).run(lambda rows: Y[rows])
    row = np.flatnonzero(first.source == "certified")[0]
    guesses[row] = (guesses[row] + 1) % 3
    later = open_job(tmp_path, frame[::-1], predictions=guesses[::-1]).result()
    assert (later.source[299 - row], later.certificate.n_rows) == ("guess", first.certificate.n_rows - 1)
    assert later.labels.tolist() == guesses[::-1].tolist()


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
