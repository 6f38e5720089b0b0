"""Questions that go out while the model is far from ready. A stopped process stands in for minutes of work."""

import signal
import threading
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from fewlabel import FewlabelError
from fewlabel.features.sentences import SentenceModel
from fewlabel.job.job import Job
from fewlabel.loop.events import Planned
from fewlabel.loop.questions import random_order
from fewlabel.web import picks, server
from tests.web.jobs import image_job, table_job, teach, text_job


@pytest.fixture
def large(monkeypatch):
    """Make every job count as large."""
    monkeypatch.setattr(server, "_FEW_ROWS", 0)


def stop_at_first_step(models):
    while not models or models[0].step is None:
        time.sleep(0.005)
    models[0].process.send_signal(signal.SIGSTOP)


def test_a_person_answers_while_the_texts_are_embedded(tmp_path, serve, visit, model_processes):
    pytest.importorskip("distributed")  # Without a client, its import must not move the embedding to the server.
    job, truth = text_job(tmp_path, n_rows=1500, text_model=None, budget=None)
    stopper = threading.Thread(target=stop_at_first_step, args=[model_processes], daemon=True)
    stopper.start()  # Ahead of the server, which may take longer to start than the texts to embed.
    link = serve(job)
    stopper.join(timeout=60)
    [model] = model_processes

    person = visit(link)
    person.sees("#preparing", f"Embedding text: {model.step.done:,} of 1,500")
    person.check_looks()
    early = [person.answer(truth[person.row]) for _ in range(8)]
    person.press("ArrowLeft")
    assert person.moved_on() == early[-1]
    person.answer(truth[person.row])
    person.press("Alt+R")
    person.sees("#listing", "once it is ready")
    person.press("Escape")
    assert early == random_order(0, 1500)[:8].tolist()

    on_screen = person.row
    model.process.send_signal(signal.SIGCONT)
    expect(person.page.locator("#preparing")).to_be_hidden(timeout=90_000)
    person.sees("#listing", "Answers that the model doubts")
    person.sees("#row-name", f"Row {on_screen}")
    person.answer(truth[on_screen])
    assert job.labeler.answers == {row: truth[row] for row in [*early, on_screen]}
    with job.labeler.reading() as state:
        assert state.uniform_rows().tolist() == [*early, on_screen]
        assert state.plans[0].known == 8


def test_random_rows_take_a_quarter_of_a_budget_at_most(tmp_path, serve, connect, visit, model_processes, large):
    job, truth = table_job(tmp_path, budget=48)
    link = serve(job)
    model_processes[0].process.send_signal(signal.SIGSTOP)
    one, other = connect(link, "a"), connect(link, "b")
    rows = []
    for _ in range(6):
        rows += [one.question()["row"], other.question()["row"]]
        one.answer(truth), other.answer(truth)
    assert (len(set(rows)), one.call("next")["question"]) == (12, None)
    person = visit(link, first_screen=True)
    person.sees("#waiting", "The rest of the budget waits for the model")

    person.page.close()
    model_processes[0].process.send_signal(signal.SIGCONT)
    while one.answer(truth) is not None:
        pass
    assert job.labeler.status().certificate


def test_a_later_fit_that_takes_long_keeps_no_one_waiting(tmp_path, serve, connect, model_processes, monkeypatch):
    monkeypatch.setattr(picks, "_PATIENCE", 0.1)
    job, truth = table_job(tmp_path, budget=None)
    tab = connect(serve(job))
    model_processes[0].process.send_signal(signal.SIGSTOP)
    assert len({tab.answer(truth) for _ in range(30)}) == 30
    assert tab.call("state")["preparing"]


def test_no_random_row_goes_out_once_labels_are_frozen_or_where_none_are_learned(
    tmp_path, serve, connect, model_processes, large
):
    job, truth = table_job(tmp_path, budget=None)
    teach(job, truth, 20)
    job.labeler.certify_now()
    job.labeler.configure(max_error=0.1)
    assert not job.labeler.next_batch(1, None).reasons

    (tmp_path / "other").mkdir()
    tab = connect(serve(table_job(tmp_path / "other", predictions="llm")[0]))
    model_processes[0].process.send_signal(signal.SIGSTOP)
    assert tab.call("next")["question"] is None


def test_a_new_job_embeds_no_more_than_shows_that_its_model_works(tmp_path, monkeypatch):
    embedded, embed = [], SentenceModel.embed
    monkeypatch.setattr(SentenceModel, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    job, _ = text_job(tmp_path, n_rows=40, text_model=None)
    assert (job.labeler.model.describe(), len(embedded)) == (["text: message"], 1)
    np.testing.assert_allclose(np.linalg.norm(job.labeler.features, axis=1), np.ones(40), atol=1e-5)
    assert len(embedded) == 40


def test_a_model_or_pictures_that_cannot_be_used_start_no_job(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(FewlabelError, match="has no weights"):
        text_job(tmp_path, text_model=str(tmp_path))
    with pytest.raises(FewlabelError, match="has no weights"):
        image_job(tmp_path, n_rows=9, embeddings=None, image_model=str(tmp_path))
    for picture in tmp_path.glob("*.png"):
        picture.write_text("not a picture")
    with pytest.raises(FewlabelError, match="No image in column"):
        Job.open(tmp_path / "photos.csv")
    assert not list(tmp_path.rglob("job.sqlite"))


def test_the_model_keeps_up_during_an_audit_and_decides_nothing(tmp_path, serve, connect, model_processes, monkeypatch):
    job, truth = table_job(tmp_path, n_rows=1000, max_error=0.05, budget=200)
    teach(job, truth, 20)
    tab, [model], returned = connect(serve(job)), model_processes, []
    call = model.call
    monkeypatch.setattr(model, "call", lambda name, *given: (call(name, *given), returned.append(name))[0])
    while job.labeler.status().stage == "learning":
        tab.answer(truth)
    plans = sum(isinstance(event, Planned) for event in job.labeler.events)
    while "fit" not in returned and job.labeler.status().stage == "auditing":
        tab.answer(truth)
        time.sleep(0.05)
    assert "fit" in returned
    assert sum(isinstance(event, Planned) for event in job.labeler.events) == plans
