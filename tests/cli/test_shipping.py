import shutil
from pathlib import Path

import numpy as np

from fewlabel import Labeler, load_model, predict_file


def test_a_saved_model_needs_neither_its_job_nor_its_data(user):
    user.write("data.csv", user.rows(900))
    user.write("new.csv", user.rows(30, 900))
    user.finish()
    Path("data.csv").chmod(0o600)
    user("predict", "data.csv", "new.csv", "-o", "by_job.csv")
    said = user("save", "data.csv")
    assert "at most 5% wrong" in said and "it holds" in said and Path("model.fewlabel").stat().st_mode & 0o77 == 0
    shutil.rmtree("data.csv.fewlabel")
    Path("data.csv").unlink()
    said = user("predict", "model.fewlabel", "new.csv", "-o", "by_model.csv")
    rows, threshold = user.read("by_model.csv"), load_model("model.fewlabel").threshold
    assert rows == user.read("by_job.csv") and [row["label"] for row in rows] == list(map(user.truth, rows))
    unsure = sum(float(row["label_confidence"]) < threshold for row in rows)
    assert f"\n{unsure} row" in said and f"label_confidence under {threshold:g}" in said
    assert not list(Path().glob(".*"))


def test_new_files_are_read_as_the_jobs_was_unless_flags_say_otherwise(user):
    Path("days.csv").write_text(
        "day,season\n" + "".join(f"0{day}/01/2024,winter\n0{day}/07/2024,summer\n" for day in range(1, 9))
    )
    user("save", "days.csv", "--label-column", "season", "--date-order", "dmy", "-o", "seasons.bin")
    Path("new.csv").write_text("day\n07/01/2024\n")
    user("predict", "seasons.bin", "new.csv", "-o", "a.csv")
    user("predict", "seasons.bin", "new.csv", "-o", "b.csv", "--date-order", "mdy", "--label-column", "guess")
    assert (user.read("a.csv")[0]["season"], user.read("b.csv")[0]["guess"]) == ("winter", "summer")


def test_a_model_of_an_array_takes_a_file(user):
    X = np.repeat([[0.0, 1.0], [5.0, 2.0]], 10, axis=0) + np.random.default_rng(0).normal(0, 0.1, (20, 2))
    model = Labeler(X, [0] * 10 + [1] * 10).save_model("model.fewlabel")
    np.save("new.npy", X[[15, 2]])
    Path("new.csv").write_text("a,b\n5.1,2.0\n0.2,1.1\n")
    for name in ("npy", "csv"):
        predict_file(model, f"new.{name}", f"{name}.csv")
        assert [row["label"] for row in user.read(f"{name}.csv")] == ["1", "0"]


def test_mistakes_are_named(user):
    assert "no answers" in user.refused("save", "data.csv")
    user.answer(user.asked())
    assert "is the data itself" in user.refused("save", "data.csv", "-o", "data.csv")
    assert "not a model, so it stays" in user.refused("save", "data.csv", "-o", "todo.csv")
    predict = ["predict", "model.fewlabel", "data.csv", "-o", "out.csv"]
    assert "no model file" in user.refused(*predict)
    user("save", "data.csv")
    assert "is a saved model" in user.refused("status", "model.fewlabel")
    assert "--budget is for a job" in user.refused(*predict, "--budget", "5")
    user.write("data.csv", [{"x": 1}, {"x": 2}])
    assert "no column 'y'" in user.refused(*predict)
