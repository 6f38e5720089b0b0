"""A new job's first screen."""

import numpy as np
import pytest
from playwright.sync_api import expect

from fewlabel.job.job import Job
from tests.web.jobs import QUICK, SPECIES, pixels, table_job, teach
from tests.web.people import address


def test_the_goal_the_classes_and_a_column_are_set_with_no_flag(tmp_path, serve, visit):
    job, truth = table_job(tmp_path, declare=False, kinds={"beak": "number"})
    person = visit(serve(job, first_screen=True), True, color_scheme="dark", viewport={"width": 360, "height": 700})
    page = person.page
    expect(page.get_by_label("wing")).to_have_value("number")
    page.get_by_label("All the classes").fill("finch\n owl\n\nswan\nFinch\n<b>emu</b>")
    page.get_by_label("Goal").select_option("find")
    person.sees("#purpose", "the rarer the class")
    page.get_by_label("Class to find").select_option("owl")
    page.get_by_label("wing").select_option("ignore")
    person.check_looks()
    page.get_by_label("Goal").focus()
    person.start()

    person.sees("#limits", "Find 95% of “owl”, budget 50")
    assert list(person.hot_keys()) == [*SPECIES, "<b>emu</b>"]
    row = person.answer(truth[person.row])
    with job.path.open("a") as file:
        file.write("00300,1.5,2.5\n")
    resumed = Job.open(job.path, **QUICK, kinds={"beak": "number"})
    assert (resumed.labeler.answers, resumed.labeler.status().find) == ({row: truth[row]}, "owl")
    assert resumed.options.declared == [*SPECIES, "<b>emu</b>"]
    assert (resumed.kinds["wing"], resumed.labeler.features.shape) == ("ignore", (301, 1))


def test_no_audit_is_spent_before_the_goal_is_chosen_and_only_one_tab_starts(tmp_path, serve, visit):
    job, _ = table_job(tmp_path, declare=False, predictions="llm", score="sure")
    link = serve(job, first_screen=True)
    person, late = visit(link, True), visit(link, True)
    expect(person.page.locator("#known li")).to_have_count(3)
    person.sees("#other-columns", "llm (predictions)")
    person.page.get_by_label("Goal").select_option("measure")
    person.start()
    with job.labeler.reading() as state:
        assert (state.limits.goal, state.alphas) == ("measure", [])
    late.page.click("#start")
    late.sees("#failure", "started in another tab")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kinds": {"wing": "ignore", "beak": "ignore"}}, "column"),
        ({"kinds": {"wing": "image"}}, "wing"),
        ({"kinds": {"tail": "text"}}, "tail"),
        ({"goal": "find", "find": "emu"}, "emu"),
        ({"goal": "all", "max_error": 1}, "percent"),
        ({"classes": ["finch, owl"]}, "line of its own"),
    ],
)
def test_refused_settings_change_nothing(tmp_path, serve, connect, settings, cause):
    job, _ = table_job(tmp_path, declare=False)
    tab = connect(serve(job, first_screen=True))
    before = tab.call("defaults")
    response = tab.send("start", **{"classes": SPECIES, "budget": 70} | settings)
    assert response.status_code == 400
    assert cause in response.text
    assert "--" not in response.text
    assert tab.call("defaults") == before


def test_an_array_has_no_columns_to_set(tmp_path, serve, connect):
    np.save(tmp_path / "pixels.npy", pixels(40)[0])
    tab = connect(serve(Job.open(tmp_path / "pixels.npy"), first_screen=True))
    defaults = tab.call("defaults")
    assert defaults["columns"] == defaults["other_columns"] == []
    tab.call("start")
    assert tab.question()


def test_a_job_that_has_begun_opens_on_its_questions(tmp_path, serve, http):
    job, truth = table_job(tmp_path)
    teach(job, truth, 1)
    assert 'id="question"' in http.get(address(serve(job, first_screen=True), "")).text
