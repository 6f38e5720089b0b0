"""Which rows go to whom, and what is sent with them, on a real server."""

import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.loop.events import Answered, AuditStarted
from fewlabel.web import dealer
from tests.web.jobs import table_job, teach

MANY = [f"kind_{letter}" for letter in "lkjihgfedcba"]


def test_people_at_once_never_share_a_row_nor_overrun_the_budget(tmp_path, serve, connect):
    job, truth = table_job(tmp_path)
    link = serve(job)

    def work(name):
        tab, rows = connect(link, name), []
        while question := tab.question():
            rows.append(question["row"])
            assert tab.call("answer", row=rows[-1], label=truth[rows[-1]], by=name)["saved"]
        return [(row, name) for row in rows]

    with ThreadPoolExecutor() as pool:
        done = [pair for pairs in pool.map(work, ["tab-1", "tab-2", "tab-3"]) for pair in pairs]
    assert len({row for row, _ in done}) == len(done) <= 50
    assert sorted(done) == sorted((one.row, one.by) for one in job.labeler.events if isinstance(one, Answered))
    assert job.labeler.status().certificate


def test_a_silent_tab_loses_its_row_and_the_first_answer_stands(tmp_path, serve, connect, monkeypatch):
    job, _ = table_job(tmp_path, n_rows=3, max_error=None)
    job.answer([0, 1], ["owl", "owl"])
    link = serve(job)
    one, other = connect(link, "tab-1"), connect(link, "tab-2")
    assert one.question()["row"] == one.question()["row"] == 2
    assert other.call("answer", row=0, label="owl")["question"] is None
    monkeypatch.setattr(dealer, "ABANDONED_AFTER", 0)
    one.call("state", active=True)
    monkeypatch.undo()
    assert other.question()["row"] == 2

    assert other.call("answer", row=2, label="swan")["saved"]
    again, late = other.call("answer", row=2, label="swan"), one.call("answer", row=2, label="finch")
    assert (again["saved"], again["notice"], late["saved"]) == (False, None, False)
    assert "answered “swan”" in late["notice"]
    assert [event.label for event in job.labeler.events if isinstance(event, Answered)] == ["owl", "owl", "swan"]


def test_answers_do_not_wait_for_the_model(tmp_path, serve, connect, monkeypatch):
    job, truth = table_job(tmp_path, budget=None)
    tab = connect(serve(job))
    ask, go_on = job.labeler.ask, threading.Event()
    monkeypatch.setattr(job.labeler, "ask", lambda *args, **options: go_on.wait(60) and ask(*args, **options))
    try:
        assert len({tab.answer(truth) for _ in range(6)}) == 6
        assert len(tab.call("history", count=20)["rows"]) == 6
    finally:
        go_on.set()


def test_a_failing_model_is_reported_and_loses_nothing(tmp_path, serve, connect, monkeypatch):
    job, truth = table_job(tmp_path)
    tab = connect(serve(job))

    def fail(*args, **options):
        raise FewlabelError("Out of luck.")

    monkeypatch.setattr(job.labeler, "ask", fail)
    row = tab.answer(truth)
    tab.call("review")  # waits for the background thread
    assert "Out of luck." in tab.call("state")["trouble"]
    assert job.labeler.answers == {row: truth[row]}


@pytest.mark.parametrize("options", [{"prior_column": "llm"}, {"predictions": "llm", "score": "sure"}])
def test_nothing_sent_in_an_audit_hints_at_a_guess(tmp_path, serve, connect, options):
    job, truth = table_job(tmp_path, MANY, declare=False, budget=150, **options)
    tab = connect(serve(job))
    if "prior_column" in options:
        teach(job, truth, 24)
        seen = tab.question()
        assert len(seen["suggestions"]) == 9
        tab.call("certify")
        [audit] = [event for event in job.labeler.events if isinstance(event, AuditStarted)]
        assert seen["row"] not in audit.order

    for _ in range(3):
        state = tab.call("next")
        row = state["question"]["row"]
        assert state["stage"] == "auditing"
        assert state.pop("classes") == sorted(MANY)
        sent = json.dumps([state, tab.call("row", row=row), tab.call("search", query=f"{row:05}"), tab.call("review")])
        assert f'"row": {row}' in sent
        assert not [word for word in ("kind_", "llm", "sure") if word in sent]
        assert tab.call("search", query=truth[row])["rows"] == []
        examples = tab.call("examples", classes=MANY, count=99)
        listed = [*tab.call("history", count=99)["rows"], *(one for rows in examples for one in rows)]
        assert {one["row"] for one in listed} == job.labeler.answers.keys()
        exported = pd.read_csv(io.BytesIO(tab.send("export", format="csv").content))
        assert exported.label_source[row] == "none"
        assert row in Job.open(job.path).open_rows()
        assert tab.call("answer", row=row, label=truth[row])["question"]["suggestions"] == []
    assert tab.call("undo", row=row)["question"]["suggestions"] == []


def test_rows_dealt_while_an_audit_is_frozen_stay_out_of_it(tmp_path, serve, connect, monkeypatch):
    job, truth = table_job(tmp_path, MANY, n_rows=400, budget=None)
    teach(job, truth, 30)
    tab = connect(serve(job))
    labeler, dealt, freezing = job.labeler, threading.Event(), threading.Event()

    def audit_slowly(exclude):
        freezing.set()
        dealt.wait(60)
        labeler.certify_now(exclude)

    monkeypatch.setattr(labeler, "advance", audit_slowly)
    tab.answer(truth)
    freezing.wait(60)
    seen = [tab.answer(truth) for _ in range(3)] + [tab.question()["row"]]
    dealt.set()
    tab.call("review")  # waits for the background thread
    [audit] = [event for event in labeler.events if isinstance(event, AuditStarted)]
    assert (audit.tiers[seen] == len(audit.allowed)).all()
    assert tab.question()["suggestions"] == []
    tab.answer(truth)
    assert tab.question()["row"] == labeler.status().waiting_for


def test_a_wide_array_shows_its_first_numbers(tmp_path, serve, connect):
    np.save(tmp_path / "wide.npy", np.arange(20 * 100).reshape(20, 100) % 97)
    tab = connect(serve(Job.open(tmp_path / "wide.npy")))
    row = tab.call("row", row=0)
    assert ([cell["text"] for cell in row["cells"]], row["more"]) == ([str(number) for number in range(64)], 36)
    assert [found["row"] for found in tab.call("search", query="7")["rows"]] == [7]


def test_every_format_and_the_report_download(tmp_path, serve, connect):
    job, truth = table_job(tmp_path)
    teach(job, truth, 10)
    tab = connect(serve(job))
    readers = {
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "parquet": pd.read_parquet,
        "jsonl": partial(pd.read_json, lines=True),
    }
    for suffix, read in readers.items():
        exported = read(io.BytesIO(tab.send("export", format=suffix).content))
        assert (len(exported), (exported.label_source == "person").sum()) == (300, 10)
    report = tab.send("export", format="html")
    assert report.headers["content-disposition"] == 'attachment; filename="birds-report.html"'
    assert "birds.csv" in report.text


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("answer", {"row": 300, "label": "owl"}, "300"),
        ("answer", {"row": -1, "label": "owl"}, "row"),
        ("answer", {"row": 1, "label": "emu"}, "emu"),
        ("row", {"row": 300}, "300"),
        ("classes/add", {"name": " "}, "name"),
        ("classes/rename", {"old": "emu", "new": "rhea"}, "emu"),
        ("limits", {"max_error": 5, "budget": 50}, "max_error"),
    ],
)
def test_a_bad_request_gets_one_line_and_changes_nothing(tmp_path, serve, connect, path, body, cause):
    job, _ = table_job(tmp_path)
    tab = connect(serve(job))
    before = len(job.labeler.events)
    response = tab.send(path, **body)
    assert (response.status_code, cause in response.text, "\n" in response.text) == (400, True, False)
    assert len(job.labeler.events) == before
    assert tab.question()
