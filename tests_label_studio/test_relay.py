import json

import httpx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.label_studio import answers_in_export, run
from fewlabel.label_studio import relay as relay_module
from fewlabel.label_studio.relay import Relay
from fewlabel.label_studio.tasks import row_keys
from fewlabel.loop.events import Answered


@pytest.fixture
def job(tmp_path):
    rows = pd.DataFrame({"x": np.arange(3_000) / 7, "guess": ["cat", "dog"] * 1_500})
    rows.to_csv(tmp_path / "pets.csv", index=False)
    return Job.open(tmp_path / "pets.csv", predictions="guess", classes=["cat", "dog", "hen"])


@pytest.fixture
def connect(server, token, monkeypatch, request):
    """Return a function that starts a relay and gives it with its project's id."""
    monkeypatch.setattr(relay_module, "REVIEW_EVERY", 0)

    def start(job, url=server.url):
        relay = Relay(job, url)
        request.addfinalizer(relay.server.close)
        relay.step()
        return relay, int(relay.server.project_url.split("/")[-1])

    return start


def row_of(task):
    return task["meta"]["fewlabel"]["row"]


def answers_logged(job):
    return sum(isinstance(event, Answered) for event in job.labeler.events)


def test_an_audit_shows_no_guess_and_asks_again_after_a_bad_answer(server, connect, job, capsys):
    relay, project = connect(job)
    assert job.labeler.status().stage == "auditing"
    tasks = server.tasks(project)
    assert not any(task["predictions"] or "cat" in str(task["data"]) or "dog" in str(task["data"]) for task in tasks)
    assert {row_of(task) for task in tasks} == set(job.labeler.status().open_questions["Label Studio"])
    empty, unknown, double, deleted, skipped = tasks[:5]
    server.answer(empty)
    server.answer(unknown, "cow")
    server.answer(double, "cat", "dog")
    server.api("DELETE", f"tasks/{deleted['id']}/")
    relay.step()
    assert job.labeler.answers == {}
    assert "'cow' is not one of the job's classes" in capsys.readouterr().out
    assert sorted(map(row_of, server.open_tasks(project))) == sorted(map(row_of, tasks))
    server.answer(skipped, skip=True)
    relay.step()
    assert job.labeler.answers == {row_of(skipped): None}


def test_predictions_stop_the_relay_until_their_tasks_are_gone(server, connect, job, tmp_path):
    relay, project = connect(job)
    blind, earlier, swayed, waiting, copied = server.tasks(project)[:5]
    server.answer(blind, "cat")
    server.answer(earlier, "cat")
    made = [server.predict(task, "dog") for task in (earlier, swayed, waiting)]
    server.answer(swayed, "dog")
    server.api(
        "POST", f"tasks/{copied['id']}/annotations/", result=[server.result("dog")[0] | {"origin": "prediction"}]
    )
    refusal = f"delete tasks {swayed['id']}, {waiting['id']}, {copied['id']} "
    with pytest.raises(FewlabelError, match=refusal):
        relay.step()
    taken = {row_of(blind): "cat", row_of(earlier): "cat"}
    assert job.labeler.answers == taken

    server.answer(waiting, "dog")
    for prediction in made[1:]:  # People have seen them all the same.
        server.api("DELETE", f"predictions/{prediction['id']}/")
    with pytest.raises(FewlabelError, match=refusal):
        connect(job)
    export = tmp_path / "export.json"
    export.write_text(json.dumps(server.api("GET", f"projects/{project}/export?exportType=JSON")))
    with pytest.raises(FewlabelError, match=refusal.removeprefix("delete ")):
        answers_in_export(job, export)

    for task in (swayed, waiting, copied):
        server.api("DELETE", f"tasks/{task['id']}/")
    connect(job)
    assert job.labeler.answers == taken
    assert {row_of(task) for task in (swayed, waiting, copied)} <= set(map(row_of, server.open_tasks(project)))


def test_a_job_without_audits_takes_answers_that_follow_predictions(server, connect, tmp_path):
    (tmp_path / "sizes.csv").write_text("size\n1.5\n2.5\n4.5\n")
    job = Job.open(tmp_path / "sizes.csv", classes=["cat", "dog"], max_error=None)
    relay, project = connect(job)
    task = server.tasks(project)[0]
    server.predict(task, "dog")
    server.answer(task, "dog")
    relay.step()
    assert job.labeler.answers == {row_of(task): "dog"}


def test_a_connected_model_stops_the_relay(server, connect, job, monkeypatch):
    """Label Studio connects to no backend on loopback, so its list of backends is stood in for."""
    relay, project = connect(job)
    task, send = server.tasks(project)[0], httpx.Client.send

    def with_a_model(client, request, **options):
        if request.url.path.rstrip("/") == "/api/ml" and request.url.params["project"] == str(project):
            return httpx.Response(200, json=[{"id": 1, "project": project, "url": server.url}], request=request)
        return send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", with_a_model)
    server.answer(task, "cat")
    sent = len(server.tasks(project))
    for attempt in (relay.step, lambda: connect(job)):
        with pytest.raises(FewlabelError, match="disconnect the model"):
            attempt()
    assert (job.labeler.answers, len(server.tasks(project))) == ({row_of(task): "cat"}, sent)


def test_corrections_from_either_side_stand(server, connect, job):
    relay, project = connect(job)
    task = server.tasks(project)[0]
    annotation = server.answer(task, "cat")
    relay.step()
    server.api("PATCH", f"annotations/{annotation['id']}/", result=server.result("dog"))
    relay.step()
    assert job.labeler.answers == {row_of(task): "dog"}
    job.answer([row_of(task)], ["hen"])
    assert connect(job)[1] == project
    assert (job.labeler.answers, answers_logged(job)) == ({row_of(task): "hen"}, 3)


def test_the_relay_follows_changed_data_and_marks_an_answer_to_former_cells(server, connect, tmp_path):
    rows = pd.DataFrame({"id": 7 * np.arange(3_000), "x": np.arange(3_000) / 8, "guess": ["cat", "dog"] * 1_500})
    rows.to_csv(path := tmp_path / "keyed.csv", index=False)
    relay, project = connect(Job.open(path, predictions="guess"))
    edited, removed, kept = server.tasks(project)[:3]
    rows.loc[row_of(edited), "x"] = -1.5
    rows.drop(row_of(removed))[::-1].to_csv(path, index=False)
    job = Job.open(path)
    for task in (edited, removed, kept):
        server.answer(task, "cat")
    relay.step()
    assert job.labeler.answers == {row_of(edited): "cat", row_of(kept): "cat"}
    assert job.labeler.status().to_check == [row_of(edited)]
    tasks = server.open_tasks(project)
    assert [task["meta"]["fewlabel"]["key"] for task in tasks] == row_keys(job, list(map(row_of, tasks)))

    rows.to_csv(path, index=False)
    job = Job.open(path)
    assert (job.labeler.answers[row_of(removed)], job.labeler.status().to_check) == ("cat", [row_of(edited)])
    rows.loc[0, "x"] = -2.5
    rows.to_csv(path, index=False)
    with pytest.raises(FewlabelError, match="takes the change in"):
        relay.step()


def test_a_task_that_an_absent_person_has_locked_is_sent_again(server, connect, job, monkeypatch):
    relay, project = connect(job)
    locked = server.api("GET", f"projects/{project}/next/")
    for task in server.open_tasks(project):
        if task["id"] != locked["id"]:
            server.answer(task, "cat" if row_of(task) % 2 == 0 else "dog")
    relay.step()
    assert job.labeler.status().waiting_for == row_of(locked)
    monkeypatch.setattr(relay_module, "RESEND_AFTER", 0)
    for _ in range(3):
        relay.step()
    [again] = [
        task for task in server.open_tasks(project) if row_of(task) == row_of(locked) and task["id"] != locked["id"]
    ]
    monkeypatch.setattr(relay_module, "RESEND_AFTER", 600)
    server.answer(again, "hen")
    relay.step()
    assert job.labeler.status().waiting_for != row_of(locked)
    assert len(server.open_tasks(project)) == len({row_of(task) for task in server.open_tasks(project)})


def test_a_renamed_class_keeps_its_answers(server, connect, job):
    relay, project = connect(job)
    before, after = server.tasks(project)[:2]
    server.answer(before, "cat")
    relay.step()
    job.labeler.rename_class("cat", "kitten")
    server.answer(after, "cat")
    relay.step()
    assert list(job.labeler.answers.values()) == ["kitten", "kitten"]
    interface = server.api("GET", f"projects/{project}/")["label_config"]
    assert '"kitten"' in interface
    assert '"cat"' not in interface


def test_a_job_can_start_without_classes_and_with_blank_text(server, connect, tmp_path):
    (tmp_path / "notes.csv").write_text("note,size\n,1\nsome words here,2\nmore words there,5\n")
    job = Job.open(tmp_path / "notes.csv", kinds={"note": "text"}, text_model="tfidf")
    relay, project = connect(job)
    for task in server.tasks(project):
        server.answer(task, "first")
    assert relay.step()
    assert job.labeler.answers == dict.fromkeys(range(3), "first")


def test_only_an_empty_project_is_taken_over(server, connect, job):
    used, empty = (server.api("POST", "projects/", title=title)["id"] for title in ("In use", "Empty"))
    server.api("POST", f"projects/{used}/tasks/", data={"text": "theirs"})
    with pytest.raises(FewlabelError, match="tasks that are not this job's"):
        connect(job, f"{server.url}/projects/{used}/data?tab=1")
    assert connect(job, f"{server.url}/projects/{empty}")[1] == connect(job)[1] == empty


def test_a_wrong_token_is_refused_without_being_shown(server, job, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "not0the0token")
    with pytest.raises(FewlabelError, match="refused the token") as refusal:
        run(job, server.url)
    assert "not0the0token" not in str(refusal.getrepr(style="native"))


def test_text_record_and_picture_show_and_a_typed_class_arrives(server, connect, browser, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (300, 1500, 3), np.uint8)).save(tmp_path / "a #1.png")
    text = "<b>Is it $5 for one of these, or for all of them?"
    rows = pd.DataFrame({"photo": "a #1.png", "the $text": text, "price": np.arange(3_000) + 0.25, "guess": "<i>$cat"})
    rows.to_csv(tmp_path / "mixed.csv", index=False)
    job = Job.open(tmp_path / "mixed.csv", predictions="guess", kinds={"photo": "image", "the $text": "text"})
    relay, project = connect(job)
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    page.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
    page.set_default_timeout(120_000)
    page.goto(f"{server.url}/user/login/?next=/projects/{project}/data%3Flabeling%3D1")
    page.fill("#email", server.user)
    page.fill("#password", server.password)
    page.keyboard.press("Enter")
    page.get_by_text(text).wait_for()
    page.wait_for_function("[...document.images].some(image => image.naturalWidth == 1280)")
    expect(page.get_by_role("row", name="price")).to_contain_text(".25")
    expect(page.get_by_role("radio")).not_to_be_checked()
    page.get_by_placeholder("new class").fill("bird")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Submit current").click()
    server.until(lambda: relay.step() or job.labeler.answers)
    assert list(job.labeler.answers.values()) == ["bird"]
    assert '"bird"' in server.api("GET", f"projects/{project}/")["label_config"]


def test_a_slip_gets_two_more_tasks_and_is_outvoted(server, connect, job):
    job.labeler.describe_class("cat", "Costs $5, and <b>purrs</b>")
    relay, project = connect(job)
    slipped = row_of(server.tasks(project)[0])
    done = set()
    while not relay.step():
        for task in server.tasks(project):
            if task["id"] not in done:
                server.answer(task, ["cat", "dog"][row_of(task) % 2] if done else "hen")
                done.add(task["id"])
    assert [row_of(task) for task in server.tasks(project)].count(slipped) == 3
    assert (job.labeler.answers[slipped], job.labeler.status().certificate.n_errors) == (["cat", "dog"][slipped % 2], 0)
    assert "purrs" in server.api("GET", f"projects/{project}/")["label_config"]
