"""No command loses a person's work, or shows the data to those who cannot read it."""

import os
import resource
import shutil
import signal
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

JOB = Path("data.csv.fewlabel")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs permissions and file size limits")


def corrected_export(user, path="out.csv"):
    """Export, change two of the machine's labels and one answer, and return the rows and those changes by id."""
    user.answer(user.asked())
    rows = user.exported()
    machine = [row for row in rows if row["label_source"] == "guess"]
    changed = [*machine[:2], next(row for row in rows if row["label_source"] == "person")]
    for row in changed:
        row["label"] = "toast"
    user.write(path, rows)
    return rows, {row["id"]: "toast" for row in changed}


def as_a_spreadsheet_saves(rows):
    shown = [
        row | {"id": int(row["id"]), "day": "3/25/2024", "label_confidence": f"{float(row['label_confidence']):.2f}"}
        for row in rows
    ]
    return sorted(shown, key=lambda row: row["y"])


@pytest.mark.parametrize("save", [list, as_a_spreadsheet_saves, lambda rows: [r for r in rows if r["label"] != "ham"]])
def test_labels_corrected_in_an_export_are_answers_and_are_never_overwritten(user, save):
    user.write("data.csv", [row | {"day": "2024-03-25"} for row in user.rows()])
    rows, corrections = corrected_export(user)
    before = {row["id"]: row["label"] for row in rows if row["label_source"] == "person"}
    user.write("out.csv", save(rows))
    typed = Path("out.csv").read_bytes()
    for command in ("export", "ask"):
        assert "corrections that are not in this job" in user.refused(command, "data.csv", "-o", "out.csv")
    assert Path("out.csv").read_bytes() == typed
    user.tell({59: "eggs", 58: "spam"})  # The model moves on, which changes nothing in that file.
    user("export", "data.csv", "-o", "later.csv")
    assert "2 new answers, 1 correction" in user("answer", "data.csv", "out.csv")
    assert user.answers() == before | corrections | {"0059": "eggs", "0058": "spam"}


def test_a_workbook_is_corrected_too(user):
    user.tell({0: "007", 1: "1-2", 2: "TRUE"})
    user("export", "data.csv", "-o", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    book.active["D5"], book.active["D6"], book.active["D7"], book.active["D8"] = 7, "1-2", True, "toast"
    book.save("mended.xlsx")
    assert "1 new answer" in user("answer", "data.csv", "mended.xlsx")
    assert user.answers()["0006"] == "toast"


@pytest.mark.parametrize("name", ["out.csv", "saved as.csv", "data.csv"])
def test_a_corrected_export_read_as_data_keeps_its_corrections(user, name):
    rows, corrections = corrected_export(user, name)
    answers = {row["id"]: row["label"] for row in rows if row["label_source"] == "person"} | corrections
    for output in ("first.csv", "second.csv"):
        user("export", name, "-o", output)
        assert {row["id"]: row["label"] for row in user.read(output) if row["label_source"] == "person"} == answers


@pytest.mark.parametrize("command", [["fill", "data.csv"], ["predict", "data.csv", "new.csv"]])
def test_corrections_in_the_output_of_fill_and_predict_are_kept(user, command):
    user.write("data.csv", [row | {"label": user.truth(row) if row["id"] < "0009" else ""} for row in user.rows()])
    user.write("new.csv", user.rows(start=100))
    for _ in range(2):
        user(*command, "-o", "filled.csv")
    rows = user.read("filled.csv")
    rows[30]["label"] = "toast"
    user.write("filled.csv", rows)
    assert "was changed" in user.refused(*command, "-o", "filled.csv")
    assert user.answers("filled.csv")[rows[30]["id"]] == "toast"


def test_an_export_without_a_record_gives_no_answers_and_is_kept_aside(user, monkeypatch, caplog):
    user.tell({0: "ham", 1: "spam"})
    user("export", "data.csv", "-o", "old.csv")
    with closing(sqlite3.connect(JOB / "job.sqlite")) as database, database:
        database.execute("DELETE FROM facts WHERE name LIKE 'export %'")
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("elsewhere").absolute()))
    old = Path("old.csv").read_bytes()
    user.tell({2: "eggs"})
    user("export", "data.csv", "-o", "new.csv")
    assert "no record" in user.refused("answer", "data.csv", "old.csv")
    user("export", "data.csv", "-o", "old.csv")
    assert Path("old.earlier.csv").read_bytes() == old != Path("old.csv").read_bytes()
    assert "old.earlier.csv" in caplog.text


def without(rows, name):
    return [{key: cell for key, cell in row.items() if key != name} for row in rows]


@pytest.mark.parametrize("named", [[], ["-o", "todo.csv"]])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: [row | {"label": "", "my answer": row["label"]} for row in rows],
        lambda rows: without(rows, "row"),
        lambda rows: without(without(rows, "row"), "skip"),
        lambda rows: without([row | {"kind": row["label"]} for row in rows], "label"),
    ],
)
def test_ask_keeps_a_todo_file_with_answers_anywhere_in_it(user, spoil, named):
    user.write("todo.csv", spoil(user.asked()))
    typed = Path("todo.csv").read_bytes()
    assert "todo.csv" in user.refused("ask", "data.csv", *named)
    assert Path("todo.csv").read_bytes() == typed


@pytest.mark.parametrize(("command", "name"), [("ask", "todo.csv"), ("report", "report.html")])
def test_a_users_own_file_is_replaced_only_if_they_name_it(user, command, name):
    Path(name).write_text("task,done\nbuy milk,no\n")
    assert "did not write" in user.refused(command, "data.csv")
    assert "milk" in Path(name).read_text()
    user(command, "data.csv", "-o", name)
    user(command, "data.csv")
    assert "milk" not in Path(name).read_text()


def test_a_lost_job_does_not_replace_its_export(user):
    user.answer(user.asked())
    good = user.exported()
    (JOB / "job.sqlite").write_bytes(b"")
    assert "damaged" in user.refused("export", "data.csv", "-o", "out.csv")
    shutil.rmtree(JOB)
    assert "not in this job" in user.refused("export", "data.csv", "-o", "out.csv")
    assert user.read("out.csv") == good


@pytest.mark.parametrize("content", ["{", "[]", "{}", '{"columns": 5, "rows": 5, "cells": 5, "seed": "x"}'])
@pytest.mark.parametrize("fact", ["options", "rows", "labels"])
def test_a_damaged_entry_gets_one_line(user, fact, content):
    user.tell({0: "ham"})
    with closing(sqlite3.connect(JOB / "job.sqlite")) as database, database:
        database.execute("UPDATE facts SET fields = ?, arrays = NULL WHERE name = ?", (content, fact))
    assert "damaged" in user.refused("ask", "data.csv")


@posix
def test_a_full_disk_leaves_the_old_report(user):
    user.tell({0: "ham"})
    user("report", "data.csv")
    old, before = Path("report.html").read_bytes(), set(Path().iterdir())
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        assert "Cannot write" in user.refused("report", "data.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (Path("report.html").read_bytes(), set(Path().iterdir())) == (old, before)


@posix
@pytest.mark.parametrize("from_the_start", [True, False])
def test_nothing_is_more_readable_than_the_data(user, from_the_start):
    if not from_the_start:
        user.answer(user.asked())
    Path("data.csv").chmod(0o600)
    user.answer(user.asked())
    user("export", "data.csv", "-o", "out.xlsx")
    user("export", "data.csv", "--answers-only", "-o", "answers.csv")
    user("predict", "data.csv", "data.csv", "-o", "new.parquet")
    user("report", "data.csv")
    for path in [*Path().rglob("*"), *Path(os.environ["XDG_STATE_HOME"]).rglob("written/*")]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path


def test_a_label_column_of_ids_is_refused(user):
    Path("ids.csv").write_text("x,label\n" + "".join(f"{row % 7},id{row}\n" for row in range(60_000)))
    assert "Are these ids?" in user.refused("ask", "ids.csv")


@pytest.mark.parametrize("first", ["cp1252", "latin-1"])
def test_the_right_encoding_can_be_given_in_mid_job(user, first):
    kinds = ["ветчина", "спам", "яйца"]
    rows = [row | {"город": "Москва", "label": kinds[at] if at < 3 else ""} for at, row in enumerate(user.rows())]
    user.write("data.csv", rows, "cp1251")
    user("ask", "data.csv", "--encoding", first, "--ignore", "город".encode("cp1251").decode(first))
    user.tell({3: "toast"})
    user("status", "data.csv", "--encoding", "cp1251")
    exported = user.exported()
    assert [row["label"] for row in exported[:4]] == [*kinds, "toast"]
    assert {row["город"] for row in exported} == {"Москва"}
    assert len(user("classes", "data.csv").splitlines()) == 4
