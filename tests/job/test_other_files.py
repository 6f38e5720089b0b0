"""Whole jobs on files from other tools: those of today, and those that release 0.1.0 stored."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from fewlabel import FewlabelError, Job
from fewlabel.files.reading import ReadOptions, read_table
from fewlabel.job.exports import answers_in_file
from fewlabel.job.predicting import predict_file
from fewlabel.job.rows import Rows
from fewlabel.job.todo import ask_in_file, read_answer_table, todo_columns
from fewlabel.label_studio.tasks import Tasks
from tests.files.samples import (
    READ_OTHERWISE_ONCE,
    RECORDS,
    TEXTS,
    TOPICS,
    N,
    json_lines,
    lines,
    parquet,
    picture,
    save,
)

#: The rows and the classes of the jobs in format1_files/. Release 0.1.0 made those: never regenerate them.
STORED = {
    "qualtrics.csv": (14, []),
    "footnotes.csv": (13, []),
    "savedrecs.txt": (13, []),
    "endnote.txt": (36, []),
    "notes.xlsx": (14, []),
    "merged.xlsx": (12, ["a"]),
    "formulas.xlsx": (12, []),
    "doccano.jsonl": (12, ['["billing"]', '["delivery"]', '["login"]', "[]"]),
    "nested.jsonl": (12, []),
    "urls.csv": (12, []),
    "hub.parquet": (12, ["0", "1", "2"]),
    "delta": (13, []),
}


@pytest.mark.parametrize("name", READ_OTHERWISE_ONCE)
def test_a_job_of_the_first_release_keeps_its_rows_and_answers(tmp_path, name):
    data = save(tmp_path / name, READ_OTHERWISE_ONCE[name])
    (tmp_path / f"{name}.fewlabel").mkdir()
    with closing(sqlite3.connect(tmp_path / f"{name}.fewlabel" / "job.sqlite")) as database:
        database.executescript((Path(__file__).parent / "format1_files" / f"{name}.sql").read_text("utf-8"))
    n_rows, classes = STORED[name]
    for job in (Job.open(data), Job.open(data)):
        assert (len(job.table), bool(job.changes), job.intake.receipt.changes) == (n_rows, False, 0)
        assert (sorted(job.labeler.classes), job.labeler.answers[5]) == (sorted([*classes, "x", "y"]), "x")
    job.export(tmp_path / "out.jsonl")
    export = read_answer_table(job, tmp_path / "out.jsonl")
    assert (export.text("label")[5:7], answers_in_file(job, export).cells) == (["x", "y"], {})


def test_labels_as_lists_come_in_and_go_out_as_lists(tmp_path):
    job = Job.open(save(tmp_path / "a.jsonl", READ_OTHERWISE_ONCE["doccano.jsonl"]), text_model="tfidf")
    assert job.labeler.answers == dict(enumerate(TOPICS))
    job.export(tmp_path / "out.jsonl")
    predict_file(job, job.path, tmp_path / "new.jsonl")
    for name in ("out.jsonl", "new.jsonl"):
        labels = [json.loads(line)["label"] for line in (tmp_path / name).read_text().splitlines()]
        assert labels[:3] == [[topic] for topic in TOPICS] and all(label[0] in TOPICS for label in labels)
    (tmp_path / "out.jsonl").write_text((tmp_path / "out.jsonl").read_text().replace('["billing"]', '["login"]', 1))
    assert answers_in_file(job, read_table(tmp_path / "out.jsonl")).cells == {0: "login"}


def test_printed_lists_are_labels_and_two_labels_are_refused(tmp_path):
    cells = ["['billing']", "[]", '{"choices": ["login"]}', "[spam]"]
    job = Job.open(
        save(tmp_path / "a.csv", lines([["text", "label"], *zip(TEXTS, cells, strict=False)])), text_model="tfidf"
    )
    assert job.labeler.answers == {0: "billing", 2: "login", 3: "[spam]"}
    with pytest.raises(FewlabelError, match=r"Row 1 of b\.jsonl has 2 labels"):
        Job.open(save(tmp_path / "b.jsonl", json_lines([RECORDS[0], RECORDS[1] | {"label": ["a", "b"]}])))


def test_stored_pictures_are_shown_and_stay_out_of_a_to_do_file(tmp_path, caplog):
    np.save(tmp_path / "vectors.npy", np.eye(3)[np.arange(N) % 3])
    data = save(tmp_path / "a.parquet", READ_OTHERWISE_ONCE["hub.parquet"])
    job = Job.open(data, embeddings=tmp_path / "vectors.npy")
    assert (job.labeler.answers, job.options.classes) == (dict(enumerate(TOPICS)), TOPICS)
    assert Image.open(io.BytesIO(Rows(job).picture(4, 0)[0])).getpixel((0, 0)) == (0, 204, 0)
    assert Tasks(job).of([4])[0]["data"]["image_0"].startswith("data:image/png")
    ask_in_file(job, tmp_path / "todo.csv", 3)
    assert (tmp_path / "todo.csv").stat().st_size < 100 and "only the names" in caplog.text
    job.export(tmp_path / "out.parquet")
    assert Job.open(tmp_path / "out.parquet", embeddings=tmp_path / "vectors.npy").picture(4, "image") == picture(4)


def test_heic_is_shown_in_a_format_that_browsers_know(tmp_path):
    save(tmp_path / "a.heic", Path(__file__).with_name("red.heic").read_bytes())
    data = save(tmp_path / "a.jsonl", json_lines([{"data": {"image": "a.heic"}, "guess": "a"}] * 3))
    content, kind = Rows(Job.open(data, predictions="guess")).picture(0, 0)
    assert (kind, Image.open(io.BytesIO(content)).getpixel((9, 9))) == ("image/png", pytest.approx((255, 0, 0), abs=8))


def test_html_is_shown_as_its_text(tmp_path):
    cells = [[f"<html><style>p {{margin: 0}}</style><p>{text}</p></html>"] for text in TEXTS]
    rows = Rows(Job.open(save(tmp_path / "a.csv", lines([["body"], *cells])), text_model="tfidf"))
    assert (rows.full(1)["cells"][0]["text"], rows.describe(1)) == (TEXTS[1], TEXTS[1])


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_nested_label_column(tmp_path, suffix):
    records = [
        {"text": text, "user": {"age": row, "town": "Oslo"}, "meta": {"topic": TOPICS[row] if row < 3 else None}}
        for row, text in enumerate(TEXTS)
    ]
    content = json_lines(records) if suffix == "jsonl" else parquet(pa.Table.from_pylist(records))
    data, out = save(tmp_path / f"a.{suffix}", content), tmp_path / f"out.{suffix}"
    with pytest.raises(FewlabelError, match=r"such as 'meta\.topic'"):
        Job.open(data, label_column="meta")
    job = Job.open(data, label_column="meta.topic", ignore=["user"], text_model="tfidf")
    assert job.data.columns.features == ["text"]
    for write in (job.export, lambda path: predict_file(job, data, path)):
        write(out)
        stored = read_table(out, ReadOptions(verbatim=True))
        assert stored.columns == ["text", "user", "meta", "meta.topic_source", "meta.topic_confidence"]
        assert json.loads(stored.text("meta")[-1])["topic"] in TOPICS
    ask_in_file(job, todo := tmp_path / f"todo.{suffix}", 2)
    assert read_table(todo).columns == todo_columns(job)
