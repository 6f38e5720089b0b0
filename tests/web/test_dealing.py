"""Which rows go to whom, and what is sent with them, on a real server."""

import io
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest

from fewlabel import read_table
from fewlabel.job.exports import answers_in_file
from fewlabel.job.job import Job
from fewlabel.job.todo import ask_in_file
from fewlabel.loop.events import Answered, AuditStarted
from fewlabel.web import tabs
from tests.web.jobs import table_job, teach

MANY = [f"kind_{letter}" for letter in "lkjihgfedcba"]


def test_people_at_once_never_share_a_row_nor_overrun_the_budget(tmp_path, serve, connect):
    job, truth = table_job(tmp_path, second_look=False)  # A second look shares a row on purpose.
    link = serve(job)

    def work(name):
        tab, rows = connect(link, name), []
        while question := tab.question():
            rows.append(question["row"])
            assert tab.call("answer", row=rows[-1], seen=question["seen"], label=truth[rows[-1]], by=name)["saved"]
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
    monkeypatch.setattr(tabs, "HOLD_SECONDS", 0)
    first = one.question()
    monkeypatch.undo()
    second = other.question()
    assert (first["row"], second["row"], one.call("state", row=2)["kept"]) == (2, 2, False)

    assert other.call("answer", row=2, seen=second["seen"], label="swan", by="Bo")["saved"]
    assert other.call("answer", row=2, seen=second["seen"], label="swan", by="Bo")["notice"] is None
    late = one.call("answer", row=2, seen=first["seen"], label="finch", by="Ann")
    assert not late["saved"]
    assert "Bo answered “swan” for row 2, and Ann “finch”" in late["notice"]
    assert other.call("state", by="Bo")["own_collisions"] == [late["notice"]]
    assert [event.label for event in job.labeler.events if isinstance(event, Answered)] == ["owl", "owl", "swan"]
    [shown] = one.call("review")["disagreements"]
    assert (shown["row"], [label for _, label in shown["answers"]]) == (2, ["swan", "finch"])
    assert one.call("answer", row=2, seen=one.call("row", row=2)["seen"], label="swan")["collisions"] == 0


@pytest.mark.parametrize("order", [[None, "owl"], ["owl", None]])
def test_a_skip_never_beats_an_answer(tmp_path, serve, connect, order):
    job, _ = table_job(tmp_path, n_rows=9, max_error=None)
    link = serve(job)
    for name, label in zip("ab", order, strict=True):
        connect(link, name).call("answer", row=4, label=label)
    assert job.labeler.answers == {4: "owl"}


def test_two_servers_and_a_todo_file_never_share_a_row_nor_overrun_the_budget(tmp_path, serve, connect):
    job, truth = table_job(tmp_path, budget=30, max_error=None)
    in_file = ask_in_file(job, tmp_path / "todo.csv", 20)
    one, other = (connect(serve(Job.open(job.path)), name) for name in "ab")
    dealt = []
    for _ in range(5):
        dealt += [one.question()["row"], other.question()["row"]]
        one.answer(truth), other.answer(truth)
    assert len({*dealt, *in_file}) == 30
    waiting = one.call("next")
    assert (waiting["question"], waiting["others"]) == (None, [["todo.csv", 20]])
    assert one.call("take-over")["question"]["row"] in in_file


def test_undo_spares_a_colleagues_correction_and_can_be_sent_twice(tmp_path, serve, connect):
    job, truth = table_job(tmp_path)
    tab = connect(serve(job))
    first = tab.question()
    tab.answer(truth)
    second = tab.question()
    tab.answer(truth)
    assert job.labeler.answers[first["row"]] == truth[first["row"]]
    wrong = next(name for name in job.labeler.classes if name != truth[first["row"]])
    job.answer([first["row"]], [wrong], by="Bo")
    for _ in range(2):
        assert tab.call("undo", row=second["row"], seen=second["seen"])["question"]["row"] == second["row"]
    assert "Bo has answered" in tab.call("undo", row=first["row"], seen=first["seen"])["notice"]
    assert job.labeler.answers == {first["row"]: wrong}


def test_answers_do_not_wait_for_the_model(tmp_path, serve, connect, model_processes):
    job, truth = table_job(tmp_path, budget=None)
    tab = connect(serve(job))
    model_processes[0].process.send_signal(signal.SIGSTOP)
    assert len({tab.answer(truth) for _ in range(6)}) == 6
    assert len(tab.call("history", count=20)["rows"]) == 6


def test_a_model_that_dies_is_started_again_and_its_failure_is_reported(tmp_path, serve, connect, model_processes):
    job, truth = table_job(tmp_path)
    tab, data = connect(serve(job)), job.path.read_bytes()
    job.path.unlink()
    model_processes[0].process.kill()
    row = tab.answer(truth)
    tab.call("upcoming")  # waits for the fit
    assert "Your answers are safe" in tab.call("state")["trouble"]
    assert job.labeler.answers == {row: truth[row]}
    job.path.write_bytes(data)
    question = tab.call("next")["question"]
    tab.call("answer", row=question["row"], label=truth[question["row"]])
    assert tab.call("review")["disagreements"] == []
    tab.call("upcoming")
    assert tab.call("state")["trouble"] is None


@pytest.mark.parametrize("options", [{"prior_column": "llm"}, {"predictions": "llm", "score": "sure"}])
def test_nothing_sent_in_an_audit_hints_at_a_guess(tmp_path, serve, connect, options):
    job, truth = table_job(tmp_path, MANY, declare=False, budget=150, **options)
    tab = connect(serve(job))
    if "prior_column" in options:
        teach(job, truth, 24)
        seen = tab.question()
        assert len(seen["suggestions"]) == 9
        tab.call("certify")
        [audit] = [event.claims[0] for event in job.labeler.events if isinstance(event, AuditStarted)]
        assert seen["row"] not in audit.order

    for _ in range(3):
        state = tab.call("next")
        row = state["question"]["row"]
        assert state["stage"] == "auditing"
        assert state.pop("classes") == sorted(MANY)
        assert [name for name, _ in state.pop("keys")] == sorted(MANY)[:10]
        sent = json.dumps([state, tab.call("row", row=row), tab.call("search", query=f"{row:05}"), tab.call("review")])
        assert f'"row": {row}' in sent
        assert not [word for word in ("kind_", "llm", "sure") if word in sent]
        assert tab.call("search", query=truth[row])["rows"] == []
        examples = tab.call("examples", classes=MANY, count=99)
        listed = [*tab.call("history", count=99)["rows"], *(one for rows in examples for one in rows)]
        assert {one["row"] for one in listed} == job.labeler.answers.keys()
        exported = pd.read_csv(io.BytesIO(tab.send("export", format="csv").content))
        assert exported.label_source[row] == "none"
        assert list(exported) == ["ring", "wing", "beak", "label", "label_source", "label_confidence"]
        assert tab.call("answer", row=row, label=truth[row])["question"]["suggestions"] == []
    assert tab.call("undo", row=row)["question"]["suggestions"] == []


def test_an_export_from_mid_audit_can_be_corrected_and_a_later_one_has_every_column(tmp_path, serve, connect):
    job, truth = table_job(tmp_path, predictions="llm")
    tab = connect(serve(job))
    row = tab.answer(truth)
    exported = pd.read_csv(io.BytesIO(tab.send("export", format="csv").content), dtype=str)
    exported.loc[row, "label"] = other = "owl" if truth[row] != "owl" else "swan"
    exported.to_csv(tmp_path / "corrected.csv", index=False)
    job.take_file(answers_in_file(job, read_table(tmp_path / "corrected.csv")))
    assert job.labeler.answers == {row: other}
    while tab.answer(truth) is not None:
        pass
    assert pd.read_csv(io.BytesIO(tab.send("export", format="csv").content)).llm.tolist() == truth


def test_review_never_shows_the_labels_that_a_job_checks(tmp_path, serve, connect):
    job, truth = table_job(tmp_path, predictions="llm", budget=12)
    teach(job, truth, 12)
    job.answer(range(12), ["owl" if label != "owl" else "swan" for label in truth[:12]])
    assert job.labeler.doubtful()
    assert connect(serve(job)).call("review")["doubtful"] == []


def test_rows_that_were_shown_with_suggestions_stay_out_of_an_audit_started_elsewhere(tmp_path, serve, connect):
    job, truth = table_job(tmp_path, MANY, n_rows=400, budget=None)
    teach(job, truth, 30)
    link = serve(job)
    staying, leaving = connect(link, "a"), connect(link, "b")
    shown = [staying.question(), leaving.question()]
    assert all(question["suggestions"] for question in shown)
    leaving.call("leave")
    Job.open(job.path).labeler.certify_now()
    [claim] = [event.claims[0] for event in job.labeler.events if isinstance(event, AuditStarted)]
    assert (claim.tiers[[question["row"] for question in shown]] == len(claim.allowed)).all()
    staying.answer(truth)
    question = staying.question()
    assert (question["row"], question["suggestions"]) == (job.labeler.status().waiting_for, [])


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
        ("limits", {"max_error": 5, "budget": 50}, "percent"),
        ("limits", {"goal": "find", "find": "emu"}, "emu"),
        ("limits", {"goal": "some"}, "goal"),
        ("next-step", {"text": "Certify everything."}, "no longer offers"),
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
