"""Each command's own work, its options and its refusals."""

import json
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewlabel import Job
from fewlabel.files import parquet
from fewlabel.job import store
from fewlabel.loop.events import Planned

KEYS = {
    "rows",
    "answers",
    "certified",
    "guesses",
    "done",
    "certificate",
    "estimates",
    "people",
    "removed",
    "to_check",
    "batches",
}


def test_a_whole_job_by_the_commands_that_it_suggests(user):
    user.write("data.csv", user.rows(900))
    out = user("ask", "data.csv", "--max-error", "10%")
    assert re.search(r"number.*x, y", out)
    assert "Next: fewlabel answer data.csv todo.csv" in out
    user.finish()
    status = user.status()
    assert set(status) == KEYS
    assert status["done"]
    assert set(status["certificate"]) == {"n_rows", "max_error", "confidence_level", "n_audited", "n_errors"}
    assert user.read("todo.csv") == []
    next_command = re.search(r"Next: fewlabel (.*)", user("status", "data.csv"))[1]
    assert "at most 10% of them are wrong" in user(*shlex.split(next_command))
    labeled = user.read("labeled.csv")
    assert sum(row["label_source"] == "certified" for row in labeled) == status["certified"] > 600
    assert np.mean([row["label"] == user.truth(row) for row in labeled]) > 0.99

    user("report", "data.csv")
    assert "at most 10% of them are wrong" in Path("report.html").read_text()
    user.write("new.csv", user.rows(30, start=900))
    assert "30 rows" in user("predict", "data.csv", "new.csv", "-o", "new_labeled.csv")
    assert all(
        (row["label"], row["label_source"]) == (user.truth(row), "guess") for row in user.read("new_labeled.csv")
    )

    user.write("data.csv", user.rows(900) + user.rows(30, start=900))
    assert user.status()["certificate"] == status["certificate"]
    user.finish()  # So small a batch is too small for an audit.
    assert {row["label_source"] for row in user.exported()[900:]} == {"person"}
    user("classes", "data.csv", "--rename", "ham", "bacon")
    user("classes", "data.csv", "--merge", "eggs", "bacon")
    assert user.status()["certified"] == status["certified"]
    assert {row["label"] for row in user.exported()} == {"bacon", "spam"}
    assert "Check the answers of 'spam'" in user("classes", "data.csv", "--split", "spam", "scam")
    assert user.status()["certificate"] is None


def test_certify_starts_an_audit_whose_open_questions_get_no_guess(user):
    user.write("data.csv", user.rows(900))
    user.answer(user.asked(n=9))
    out = user("certify", "data.csv")
    rows = user.asked()
    assert "Auditing" in out and "waiting for row" not in out
    user.answer(rows[1:])
    assert f"waiting for row {rows[0]['row']}:" in user("status", "data.csv")
    waiting = user.exported()[int(rows[0]["row"])]
    assert (waiting["label"], waiting["label_source"]) == ("", "none")


def test_options_are_stored_and_conflicts_refused(user):
    flags = ["--seed", 3, "--classes", "ham,spam,eggs", "--budget", 4, "--ignore", "id", "--label-column", "kind"]
    user("ask", "data.csv", *flags)
    first = user.read("todo.csv")
    for again in ([], flags, ["--classes", "eggs, ham,spam"]):
        user("ask", "data.csv", *again)
        assert user.read("todo.csv") == first
    conflicts = {
        "--seed": 4,
        "--classes": "ham,spam",
        "--budget": 3,
        "--ignore": "x",
        "--label-column": "label",
        "--method": "tcm",
        "--confidence-level": 0.9,
        "--prior-column": "x",
        "--kind": "x=category",
    }
    for flag, value in conflicts.items():
        assert flag in user.refused("ask", "data.csv", flag, value)
    user("status", "data.csv", "--budget", 7, "--max-error", "none")
    user("ask", "data.csv")
    assert (len(first), len(user.read("todo.csv"))) == (4, 7)
    assert "no audit" in user("status", "data.csv")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("ask missing.csv", "no file or folder missing.csv"),
        ("status missing.csv --json", "no file or folder missing.csv"),
        ("status data.csv.fewlabel", "Name the data"),
        ("ask data.csv -o nowhere/todo.csv", "no folder nowhere"),
        ("ask data.csv -o todo.doc", ".xlsx"),
        ("ask data.csv --job data.csv", "needs a folder"),
        ("ask data.csv --job data.csv/job", "needs a folder"),
        ("ask data.csv -n 0", "-n"),
        ("ask data.csv --max-error 5", "0.05 or 5%"),
        ("ask data.csv --confidence-level nan", "--confidence-level"),
        ("ask data.csv --budget -1", "--budget"),
        ("ask data.csv --method magic", "graph, tcm, bands"),
        ("ask data.csv --ignore z", "no column 'z'"),
        ("ask data.csv --ignore id,x,y", "no column to learn from"),
        ("ask data.csv --kind x", "COLUMN=KIND"),
        ("ask data.csv --label-column skip", "another --label-column"),
        ("ask data.csv --encoding klingon", "klingon"),
        ("ask data.csv --embeddings data.csv", ".npy"),
        ("ask data.csv --frobnicate", "--frobnicate"),
        ("answer data.csv missing.csv", "no file missing.csv"),
        ("answer data.csv data.csv --seed 9", "no column 'row'"),
        ("export data.csv", "--output"),
        ("report data.csv -o data.csv", ".html"),
        ("predict data.csv data.csv -o out.csv", "no answers"),
        ("fill data.csv -o out.csv", "--label-column"),
        ("simulate data.csv --truth kind", "no column 'kind'"),
        ("audit data.csv --predictions id --score z", "no column 'z'"),
        ("classes data.csv --rename a b", "no class 'a'"),
        ("frobnicate", "frobnicate"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_job(user, arguments, words):
    assert words in user.refused(*arguments.split())
    assert store.Store.find(Path("data.csv.fewlabel")) is None
    assert {path.name for path in Path().iterdir()} <= {"data.csv", "data.csv.fewlabel"}


def test_a_locked_damaged_or_newer_job_gets_one_line(user, monkeypatch):
    monkeypatch.setattr(store, "_PATIENCE", 0.01)
    user.write("todo.csv", user.asked())
    path = Path("data.csv.fewlabel/job.sqlite")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in user.refused("answer", "data.csv", "todo.csv")
        other.execute("PRAGMA user_version = 3")
        other.execute("COMMIT")
    assert "upgrade fewlabel" in user.refused("status", "data.csv")
    path.write_text("not a job " * 100)
    assert "job.sqlite" in user.refused("ask", "data.csv")


def test_users_text_is_neither_markup_nor_an_escape(user):
    name = "[red]\x1b[2J[/bold]"
    user.write("data.csv", [row | {name: row["x"]} for row in user.rows()])
    printed = user.tell({0: name}) + user("classes", "data.csv") + user.refused("ask", "data.csv", "--ignore", "\x1b")
    assert printed.count(r"[red]\x1b[2J[/bold]") >= 3
    assert "\x1b" not in printed


def test_status_keeps_no_job_and_outlives_the_data(user):
    assert "no job yet" in user("status", "data.csv")
    assert not Path("data.csv.fewlabel").exists()
    user.tell({0: "ham"})
    Path("data.csv").unlink()
    assert user.status()["answers"] == 1


def test_an_added_class_is_accepted_and_a_former_name_finds_its_class(user):
    user.answer(user.asked("--classes", "ham,spam,eggs"))
    user("classes", "data.csv", "--add", "toast")
    assert "--merge" in user.refused("classes", "data.csv", "--rename", "ham", "spam")
    user("classes", "data.csv", "--rename", "ham", "bacon")
    user.tell({0: "Ham", 1: "toast"})
    assert [row["label"] for row in user.exported()[:2]] == ["bacon", "toast"]
    assert re.findall(r"(\w+): ", user("classes", "data.csv")) == ["bacon", "spam", "eggs", "toast"]


@pytest.mark.parametrize("method", ["graph", "tcm", "bands"])
def test_fill_keeps_answers_and_no_job_and_its_columns_stay_hidden(user, method):
    rows = [row | {"label": user.truth(row) if int(row["id"]) < 21 else ""} for row in user.rows()]
    user.write("data.csv", rows)
    user("fill", "data.csv", "-o", "filled.csv", "--method", method)
    assert not Path("data.csv.fewlabel").exists()
    filled = user.read("filled.csv")
    assert [row["label"] for row in filled] == [user.truth(row) for row in rows]
    assert [row["label_source"] for row in filled] == ["person"] * 21 + ["guess"] * 39
    user("ask", "filled.csv")
    assert list(user.read("todo.csv")[0]) == ["row", "id", "x", "y", "label", "skip"]


def test_simulate_prints_one_object_and_a_report_with_both_curves(user):
    rows = [row | {"label": user.truth(row)} for row in user.rows(900)]
    rows[5]["label"] = ""
    user.write("data.csv", rows)
    outcome = user.run("simulate", "data.csv", "--truth", "label", "--budget", 150, "--json", "--report", "r.html")
    figures = json.loads(outcome.out)
    assert outcome.err == ""
    assert set(figures) == KEYS | {"accuracy", "certified_error", "recall"}
    assert figures["answers"] <= 150
    assert figures["accuracy"] > 0.99
    assert figures["certified_error"] < 0.01
    assert "Random picking" in Path("r.html").read_text()
    assert not Path("data.csv.fewlabel").exists()


def test_simulate_learns_from_neither_the_truth_nor_a_copy_in_the_label_column(user):
    truth = np.random.default_rng(1).choice(["a", "b"], 400)
    user.write("data.csv", [row | {"truth": t, "label": t} for row, t in zip(user.rows(400), truth, strict=True)])
    figures = json.loads(user("simulate", "data.csv", "--truth", "truth", "--budget", 20, "--json"))
    assert (figures["answers"], figures["certified_error"]) == (20, None)
    assert figures["accuracy"] < 0.65


def test_an_array_is_labeled_by_row_numbers(user):
    np.save("data.npy", np.array([[row["x"], row["y"]] for row in user.rows()], dtype=float))
    user("ask", "data.npy", "-n", 9)
    user.write("todo.csv", [row | {"label": int(row["row"]) % 3} for row in user.read("todo.csv")])
    user("answer", "data.npy", "todo.csv")
    assert [row["label"] for row in user.exported("data.npy")] == list("012") * 20
    np.save("truth.npy", np.arange(60) % 3)
    assert json.loads(user("simulate", "data.npy", "--truth", "truth.npy", "--budget", 9, "--json"))["accuracy"] == 1


def test_audit_certifies_the_safer_predictions_and_shows_none(user):
    rows = user.rows(3000)
    right = [{"llm": user.truth(row).title(), "p": 0.9} for row in rows[:2400]]
    user.write(
        "data.csv", [row | guess for row, guess in zip(rows, right + [{"llm": "Ham", "p": 0.2}] * 600, strict=True)]
    )
    user("audit", "data.csv", "--predictions", "llm", "--score", "p")
    assert list(user.asked()[0]) == ["row", "id", "x", "y", "label", "skip"]
    user.finish()
    certified = [row for row in user.exported() if row["label_source"] == "certified"]
    assert len(certified) > 1000
    assert np.mean([row["label"] != user.truth(row).title() for row in certified]) <= 0.05


def test_audit_of_a_large_parquet_file_loads_only_its_labels_and_the_asked_rows(user, monkeypatch):
    frame = pd.DataFrame(user.rows(2000))
    labels = [user.truth(row) for row in user.rows(2000)]
    frame.assign(label=labels, label_source="guess", label_confidence=0.9).to_parquet("big.parquet")
    whole, stream = set(), parquet.ParquetSource.stream

    def watched(self, columns, rows, size):
        whole.update(columns if rows is None else ())
        return stream(self, columns, rows, size)

    monkeypatch.setattr(parquet, "_LOADED_CELLS", 0)
    monkeypatch.setattr(parquet.ParquetSource, "stream", watched)
    user("audit", "big.parquet", "--predictions", "label", "--score", "label_confidence")
    while user("ask", "big.parquet", "-n", 200) and (rows := user.read("todo.csv")):
        assert {row["label"] for row in rows} == {""}
        user.write("todo.csv", [row | {"label": user.truth(row)} for row in rows])
        user("answer", "big.parquet", "todo.csv")
    assert whole == {"label", "label_source", "label_confidence"}
    Path("big.parquet").touch()
    assert user.status("big.parquet")["certified"] > 1000
    pd.read_parquet("big.parquet").sort_values("y").to_parquet("big.parquet")
    assert "has changed" in user.refused("ask", "big.parquet")


def test_demo_ends_with_a_certificate_and_leaves_nothing(user):
    assert "With 95% confidence, at most 5% of them are wrong." in user("demo")
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_a_class_without_answers_can_be_removed_for_good(user):
    flags = ["--classes", "ham,spam,eggs,2"]
    user.answer(user.asked(*flags))
    assert "has answers" in user.refused("classes", "data.csv", "--remove", "ham")
    user("classes", "data.csv", "--remove", "2")
    assert re.findall(r"(\w+): ", user("classes", "data.csv", *flags)) == ["ham", "spam", "eggs"]
    assert "not one of" in (
        user.write("fix.csv", [{"row": 0, "label": 2}]) or user.refused("answer", "data.csv", "fix.csv")
    )


def test_the_starting_command_does_not_undo_a_change_made_elsewhere(user):
    command = ["ask", "data.csv", "--budget", 10, "--max-error", "5%"]
    user(*command)
    labeler = Job.open("data.csv").labeler
    labeler.configure(budget=30, max_error=0.1)
    assert "--budget has been changed to 30 since" in user(*command)
    assert (labeler.status().budget, labeler.status().max_error) == (30, 0.1)
    user("status", "data.csv", "--max-error", "5%", "--yes")
    assert labeler.status().max_error == 0.05


def test_rows_without_a_label_are_no_guesses_and_an_audit_is_offered_only_where_one_could_pass(user):
    user.write("data.csv", [row | {"llm": user.truth(row) * (row["id"] > "0009")} for row in user.rows()])
    assert "50 guessed, 10 without a label" in user("audit", "data.csv", "--predictions", "llm")
    assert not Job.open("data.csv").labeler.status().can_certify
    user.write("many.csv", user.rows(900))
    labeler = Job.open("many.csv", classes=["ham", "spam"]).labeler
    assert (labeler.status().guesses, labeler.status().can_certify) == (0, False)
    labeler.tell([0, 1], ["ham", "spam"])
    assert (labeler.status().guesses, labeler.status().can_certify) == (898, True)


def test_no_model_is_fitted_only_to_renew_the_forecast(user):
    user.write("data.csv", rows := user.rows(900))
    user.answer(user.asked(n=6))
    todo = user.asked(n=8)

    def plans():
        return [event for event in user.events() if isinstance(event, Planned)]

    before = plans()
    assert before[-1].known and before[-1].learn > len(todo)
    user.answer(todo)
    user.write("data.csv", [rows[0] | {"x": "1"}, *rows[:0:-1]])
    assert "1 row edited" in user("status", "data.csv")
    user("classes", "data.csv", "--description", "ham", "Not spam")
    assert "ham: " in user("classes", "data.csv").partition(". Not spam")[0]
    assert plans() == before
    user.asked()
    assert plans()[-1].known == 14


def test_a_file_answered_in_full_is_not_said_to_lack_a_certificate(user):
    user.tell({0: "ham", 1: "spam"})
    assert "No label is certified" in user("export", "data.csv", "-o", "out.csv")
    user.finish()
    assert user("export", "data.csv", "-o", "out.csv") == "Wrote 60 rows to out.csv: 60 by a person.\n"


def test_another_level_or_goal_needs_no_yes_and_can_be_taken_back(user):
    user.write("data.csv", [row | {"guess": user.truth(row)} for row in user.rows(900)])
    user("audit", "data.csv", "--predictions", "guess")
    user.finish()
    assert (certified := user.status()["certified"])
    for there, back in (("--max-error=1%", "--max-error=5%"), ("--goal=each", "--goal=most")):
        user("status", "data.csv", there)
        assert user.status()["certified"] == 0
        user("status", "data.csv", back)
        assert user.status()["certified"] == certified
