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
    assert job.image_path(2, "photo") == data.with_name("a.png")
    assert job.image_path(1, "photo") is job.image_path(2, "size") is None


def test_open_questions_and_answers_are_shared_by_all_who_open_the_job(data):
    one, other = Job.open(data, predictions="llm"), Job.open(data)
    one.hand_out([1, 2, 3])
    assert other.answer([1, 2], ["X ", None], by="Ann") == ["x", None]
    assert one.open_rows() == [3]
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


def test_a_files_job_and_a_notebooks_are_not_mixed_up(data):
    folder = Job.open(data, predictions="llm").folder
    with pytest.raises(FewlabelError, match="belongs to a file"):
        open_job(folder, predictions=["x"] * 20)
    open_job(data.with_name("mine"), predictions=["x"] * 20)
    with pytest.raises(FewlabelError, match="made by open_job"):
        Job.open(data, data.with_name("mine"))
