"""A job that an earlier fewlabel stored must open whole. Release 0.1.0 made the .sql files: never regenerate them."""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fewlabel import Certificate, FewlabelError, Job, open_job
from fewlabel.job.intake import AnswerFile
from fewlabel.job.store import Store
from fewlabel.loop.events import Asked

SIZES = ["small", "médium", "large"]


def write_data(path, rows):
    lines = [f"{row:03},{10 * (row % 3) + row / 200},{'xyz'[row % 3]}é,{SIZES[row] if row < 3 else ''}" for row in rows]
    path.write_text("\n".join(["id,weight,shelf,size", *lines]), encoding="utf-8")


def restore(folder, dump):
    folder.mkdir()
    with closing(sqlite3.connect(folder / "job.sqlite")) as database:
        database.executescript(Path(__file__).with_name(dump).read_text(encoding="utf-8"))
    return folder / "job.sqlite"


def test_an_audit_of_format_1_goes_on_where_it_stood(tmp_path):
    write_data(tmp_path / "data.csv", range(200))
    restore(tmp_path / "data.csv.fewlabel", "format1_auditing.sql")
    job = Job.open(tmp_path / "data.csv")
    status = job.labeler.status()
    assert (status.stage, status.answers, status.waiting_for, status.answers_needed) == ("auditing", 22, 58, 35)
    with job.labeler.reading() as state:
        assert state.random_rows().tolist() == [35, 64, 67, 77, 99, 141, 170, 192]
    assert job.labeler.ask(12).tolist() == [58, 85, 131, 90, 178, 37, 120, 151, 110, 128, 179, 88]

    # The to-do file that was out comes back, after one of its earlier answers has been corrected.
    job.answer([0, 67], ["large", "small"])
    (tmp_path / "todo.csv").touch()
    late = job.take_file(AnswerFile(tmp_path / "todo.csv", "todo", {row: SIZES[row % 3] for row in (67, 58, 85)}))
    assert (list(late.receipt.new), late.receipt.outdated) == ([58, 85], [67])
    assert job.labeler.run(lambda rows: [SIZES[row % 3] for row in rows]).certificate.n_errors == 1
    assert Job.open(job.path).labeler.status() == job.labeler.status()


def test_a_notebooks_job_of_format_1_opens_whole(tmp_path):
    restore(tmp_path / "job", "format1_notebook.sql")
    X = np.arange(60.0)[:, None] % np.array([3, 7])
    with pytest.raises(FewlabelError, match="not the data"):
        open_job(tmp_path / "job", X[::-1])
    labeler = open_job(tmp_path / "job", X)
    assert (labeler.answers, labeler.status().budget) == ({0: 0, 1: 1, 2: None}, 20)
    assert "credibility" in labeler.result().columns  # Its method is still "tcm".


def test_a_read_only_job_of_format_1_is_read_and_left_as_it_is(tmp_path, monkeypatch):
    write_data(tmp_path / "data.csv", range(200))
    path = restore(tmp_path / "data.csv.fewlabel", "format1.sql")
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda *arguments: False)  # Root could write whatever the modes say.
    assert Job.open(tmp_path / "data.csv").export(tmp_path / "out.csv").certificate.n_rows == 169
    with pytest.raises(FewlabelError, match="readonly"):
        Job.open(tmp_path / "data.csv").answer([7], ["huge"])
    assert path.read_bytes() == before


def test_a_migration_that_fails_changes_nothing(tmp_path):
    path = restore(tmp_path / "job", "format1.sql")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE events SET kind = 'Unknown' WHERE position = 40")
    before = path.read_bytes()
    with pytest.raises(FewlabelError, match="damaged"):
        Store.find(path.parent)
    assert path.read_bytes() == before


def test_a_job_of_format_1_opens_whole(tmp_path):
    write_data(tmp_path / "data.csv", reversed(range(200)))
    restore(tmp_path / "data.csv.fewlabel", "format1.sql")
    job = Job.open(tmp_path / "data.csv")

    assert Counter(type(event).__name__ for event in job.labeler.events) == {
        "Started": 1,
        "Configured": 2,
        "ClassAdded": 4,
        "Answered": 32,
        "Planned": 3,
        "Retracted": 1,
        "AuditStarted": 1,
        "ClassRenamed": 1,
        "RandomRowsDrawn": 1,
        "Asked": 1,
    }
    assert (job.label_column, job.options.seed, job.options.budget, bool(job.changes)) == ("size", 7, 80, False)
    assert job.labeler.classes == ["small", "médium", "big", "huge"]
    assert job.labeler.answers[199] is None
    assert [event.rows for event in job.labeler.events if isinstance(event, Asked)] == [[198]]
    assert job.record(5)["id"] == "005"
    result = job.result()
    assert result.certificate == Certificate(
        n_rows=169, max_error=0.25, confidence_level=0.95, n_audited=21, n_errors=0
    )
    settled = [row for row in range(200) if result.source[row] in ("person", "certified")]
    assert len(settled) == 199
    assert all(result.labels[row] == ["small", "médium", "big"][row % 3] for row in settled)


@pytest.mark.parametrize("stored_by", ["0.1.0", "format 2 before keys"])
def test_an_earlier_job_gains_a_key(tmp_path, stored_by):
    write_data(path := tmp_path / "data.csv", range(200))
    restore(tmp_path / "data.csv.fewlabel", "format1.sql")
    if stored_by != "0.1.0":
        store = Job.open(path).store
        later = "key", "counters", "keys", "content"
        store.set("rows", {name: value for name, value in store.get("rows").items() if name not in later})
    write_data(path, range(199, 0, -1))
    job = Job.open(path)
    assert (job.key, job.changes.removed) == ("id", [0])
    path.write_text(path.read_text(encoding="utf-8").replace("\n001,10.005", "\n001,10.5"), encoding="utf-8")
    status = Job.open(path).labeler.status()
    assert (status.to_check, status.certified) == ([1], 169)


def test_a_row_that_was_edited_before_the_job_had_a_key_can_be_restored_and_edited_again(tmp_path):
    write_data(path := tmp_path / "data.csv", range(200))
    restore(tmp_path / "data.csv.fewlabel", "format1.sql")
    original = path.read_bytes()
    for content in (edited := original.replace(b"\n001,10.005", b"\n001,10.5"), original, edited):
        path.write_bytes(content)
        job = Job.open(path)
    assert (job.changes.edited, job.labeler.status().to_check) == ([1], [1])


def test_a_job_that_misread_its_file_finds_its_rows_in_the_right_reading(tmp_path):
    """Release 0.1.0 read any such file as Windows-1252, and kept no record of that."""
    path, towns = tmp_path / "data.csv", ["Москва", "Нижний Новгород", "Санкт-Петербург", "Великие Луки"]
    lines = [f"{row / 7},{towns[row % 4]},{'столица' * (row == 0)}" for row in range(40)]
    path.write_text("\n".join(["вес,город,label", *lines]), encoding="cp1251")
    store = Job.open(path, encoding="cp1252").store
    store.set("options", store.get("options") | {"encoding": None})
    store.set("rows", {name: value for name, value in store.get("rows").items() if name != "encoding"})
    job = Job.open(path)
    assert (job.labeler.answers, job.record(1)["город"], bool(job.changes)) == ({0: "столица"}, towns[1], False)
