import weakref

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fewlabel import FewlabelError, open_job
from fewlabel.job.job import Job


@pytest.fixture
def data(tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "a.png")
    lines = [f"{row},{'ab'[row % 2]}.png,{'xy'[row % 2]},0.{row}," for row in range(20)]
    (tmp_path / "data.csv").write_text("\n".join(["size,photo,llm,p,label", *lines]))
    return tmp_path / "data.csv"


def test_an_audit_shows_rows_as_what_they_are_and_no_guess(data):
    job = Job.open(data, predictions="llm", score="p")
    assert job.record(2) == {"size": "2", "photo": "a.png"}
    assert list(job.kinds) == job.shown_columns == ["size", "photo"]
    assert job.picture(2, "photo") == data.with_name("a.png")
    assert job.picture(1, "photo") is job.picture(2, "size") is None


def test_open_questions_and_answers_are_shared_by_all_who_open_the_job(data):
    one, other = Job.open(data, predictions="llm"), Job.open(data)
    rows = one.labeler.ask(3).tolist()
    assert other.answer(rows[:2], ["X ", None], by="Ann") == ["x", None]
    assert one.labeler.status().open_questions == {"Python": rows[2:]}
    assert one.labeler.events[-1].by == "Ann"


def test_a_job_moves_with_its_data(data, tmp_path_factory):
    Job.open(data, predictions="llm").answer([4], ["y"])
    moved = data.parent.rename(tmp_path_factory.mktemp("elsewhere") / "moved")
    assert Job.open(moved / data.name).labeler.answers == {4: "y"}


def test_a_models_folder_is_found_from_anywhere(data, monkeypatch):
    data.with_name("model").mkdir()
    monkeypatch.chdir(data.parent)
    Job.open(data, ignore=["photo"], text_model="model")
    monkeypatch.chdir("model")
    assert Job.open(data, text_model=".").options.text_model == str(data.with_name("model").resolve())


def table(folder):
    """Write a file that pandas reads with other types and with gaps, and return its path."""
    lines = [
        f"{row:03},{row % 3 * 10 + row / 100:.2f},{'NA' if row == 5 else row % 7},{'ab'[row % 2]}" for row in range(60)
    ]
    (folder / "table.csv").write_text("\n".join(["id,x,count,shelf", *lines]))
    return folder / "table.csv"


@pytest.mark.parametrize("first", ["file", "frame"])
def test_a_notebook_and_a_file_share_one_job(tmp_path, first):
    path, folder = table(tmp_path), tmp_path / "job"
    openers = {"file": lambda: Job.open(path, folder), "frame": lambda: open_job(folder, pd.read_csv(path))}
    openers[first]()
    notebook, job = openers["frame"](), openers["file"]()
    notebook.tell([0, 1], [0, 1])
    job.answer([2, 3], ["2", "0"])
    notebook = openers["frame"]()
    notebook.tell([4, 5], ["1", 2])
    assert job.labeler.answers == notebook.answers == {row: row % 3 for row in range(6)}
    assert not set(job.labeler.ask(5, by="Ann")) & set(notebook.ask(5))
    assert open_job(folder, pd.read_csv(path)[::-1]).answers == {59 - row: row % 3 for row in range(6)}
    frame = pd.read_csv(path)
    frame.loc[5, "x"] = 99
    assert open_job(folder, frame.drop(index=0)).status().to_check == [4]
    changes = openers["file"]().changes
    assert (changes.edited, changes.restored, changes.removed, changes.added) == ([5], [0], [], [])


def test_a_frames_label_column_is_no_feature_of_a_files_job(tmp_path):
    frame = pd.read_csv(table(tmp_path)).assign(label=["low", "mid", *[None] * 58])
    frame.to_csv(tmp_path / "table.csv", index=False)
    folder = Job.open(tmp_path / "table.csv", ignore=["shelf"]).folder
    assert open_job(folder, frame).encoder.columns_ == ["x", "count"]


@pytest.mark.parametrize("first", ["file", "array"])
def test_an_array_in_a_notebook_is_the_embeddings_of_a_file(tmp_path, first):
    path, X = table(tmp_path), np.random.default_rng(0).normal(size=(60, 4))
    np.save(tmp_path / "X.npy", X)
    if first == "array":
        open_job(tmp_path / "job", X)
        with pytest.raises(FewlabelError, match="--embeddings"):
            Job.open(path, tmp_path / "job")
    Job.open(path, tmp_path / "job", embeddings=tmp_path / "X.npy").answer([3], ["a"])
    assert open_job(tmp_path / "job", X).answers == {3: "a"}
    with pytest.raises(FewlabelError, match="not the data"):
        open_job(tmp_path / "job", X + 1)


def test_an_audit_is_shared_by_its_predictions(data):
    open_job(data.with_name("job"), predictions=["x", "y"] * 10).tell([0], ["y"])
    with pytest.raises(FewlabelError, match="fewlabel audit"):
        Job.open(data, data.with_name("job"), predictions="p")
    assert Job.open(data, data.with_name("job"), predictions="llm").labeler.answers == {0: "y"}


def test_reading_a_job_writes_nothing_and_computes_no_features(tmp_path, monkeypatch):
    path = table(tmp_path)
    stored = Job.open(path).store.path
    before = stored.read_bytes()
    with path.open("a") as file:
        file.write("\n060,1,1,a")
    assert Job.read(path, None, {"budget": 9}).labeler.status().rows == 60
    assert stored.read_bytes() == before
    assert Job.open(path).changes.added == [60]
    monkeypatch.setattr("fewlabel.Encoder.fit_transform", None)
    assert Job.open(path).answer([60], ["a"]) == ["a"]


def test_a_column_keeps_its_kind_when_rows_are_added(tmp_path):
    path = table(tmp_path)
    assert Job.open(path).kinds["x"] == "number"
    with path.open("a") as file:
        file.writelines(f"\n{row:03},about {row} or so,1,a" for row in range(60, 80))
    assert Job.open(path).kinds["x"] == "number"


def test_dropped_features_are_freed_at_once_and_come_back_when_needed(data):
    job = Job.open(data, ignore=["photo"])
    features = weakref.ref(job.labeler.features)
    before = features().copy()
    job.drop_features()
    assert features() is None
    assert np.array_equal(job.labeler.features, before)
