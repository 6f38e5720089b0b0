"""A job that an earlier fewlabel stored must open whole. Never regenerate format1.sql: migrate from it."""

import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from fewlabel import Certificate
from fewlabel.job.job import Job

SIZES = ["small", "médium", "large"]


def write_data(path, rows):
    lines = [f"{row:03},{10 * (row % 3) + row / 200},{'xyz'[row % 3]}é,{SIZES[row] if row < 3 else ''}" for row in rows]
    path.write_text("\n".join(["id,weight,shelf,size", *lines]), encoding="utf-8")


def test_a_job_of_format_1_opens_whole(tmp_path):
    write_data(tmp_path / "data.csv", reversed(range(200)))
    (tmp_path / "data.csv.fewlabel").mkdir()
    with closing(sqlite3.connect(tmp_path / "data.csv.fewlabel" / "job.sqlite")) as database:
        database.executescript(Path(__file__).with_name("format1.sql").read_text(encoding="utf-8"))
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
    }
    assert (job.label_column, job.options.seed, job.options.budget, job.appended) == ("size", 7, 80, 0)
    assert job.labeler.classes == ["small", "médium", "big", "huge"]
    assert job.labeler.answers[199] is None
    assert job.open_rows() == [198]
    assert job.record(5)["id"] == "005"
    result = job.result()
    assert result.certificate == Certificate(
        n_rows=169, max_error=0.25, confidence_level=0.95, n_audited=21, n_errors=0
    )
    settled = [row for row in range(200) if result.source[row] in ("person", "certified")]
    assert len(settled) == 199
    assert all(result.labels[row] == ["small", "médium", "big"][row % 3] for row in settled)


def test_a_job_that_misread_its_file_finds_its_rows_in_the_right_reading(tmp_path):
    """Release 0.1.0 read any such file as Windows-1252, and kept no record of that."""
    path, towns = tmp_path / "data.csv", ["Москва", "Нижний Новгород", "Санкт-Петербург", "Великие Луки"]
    lines = [f"{row / 7},{towns[row % 4]},{'столица' * (row == 0)}" for row in range(40)]
    path.write_text("\n".join(["вес,город,label", *lines]), encoding="cp1251")
    store = Job.open(path, encoding="cp1252").store
    store.set("options", store.get("options") | {"encoding": None})
    store.set("rows", {name: value for name, value in store.get("rows").items() if name != "encoding"})
    job = Job.open(path)
    assert (job.labeler.answers, job.record(1)["город"], job.appended) == ({0: "столица"}, towns[1], 0)
