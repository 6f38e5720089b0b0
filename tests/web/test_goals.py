"""Goals on the page: their words, their endings, a change of goal and the next steps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from fewlabel.job.job import Job
from tests.web.jobs import SPECIES, table_job

RARE = "<b>rare</b> & co"


def finish(job, truth):
    job.labeler.run(lambda rows: [truth[row] for row in rows])
    return job.labeler.status()


def checking_job(folder, truth, guesses, scores, **options):
    """Return a job that checks labels made elsewhere, which needs no fit."""
    frame = pd.DataFrame({"ring": [f"r{row}" for row in range(len(truth))], "llm": guesses, "sure": scores})
    frame.to_csv(folder / "guesses.csv", index=False)
    return Job.open(folder / "guesses.csv", predictions="llm", score="sure", classes=sorted(set(truth)), **options)


def doubtful_job(folder, **options):
    """Return a job in which a quarter of the labels are wrong and have low scores, and the true labels."""
    truth = [SPECIES[row % 3] for row in range(160)]
    guesses = [SPECIES[(row + (row < 40)) % 3] for row in range(160)]
    return checking_job(folder, truth, guesses, np.linspace(0, 1, 160), **options), truth


def answer_to_the_end(person, truth):
    """Return the stages and the rows' captions that showed on the way."""
    seen = set()
    while person.row is not None:
        seen.add(tuple(person.page.locator("#stages [aria-current], #row-kind").all_text_contents()))
        person.answer(truth[person.row])
    return seen


def test_a_whole_file_is_finished_by_answering_the_doubtful_rest(tmp_path, serve, visit):
    job, truth = doubtful_job(tmp_path, goal="all", max_error=0.15)
    person = visit(serve(job))
    person.sees("#limits", "Whole file at 15% error")
    assert ("Finish", "Too doubtful for the machine") in answer_to_the_end(person, truth)
    person.sees("#finished h2", "The whole file is certified")
    person.sees("#certificate", "at most 15% of all 160 labels are wrong")
    expect(person.page.locator(".seal")).to_be_visible()


def test_a_measuring_job_ends_with_its_estimates_and_no_sign_of_a_certificate(tmp_path, serve, visit):
    job, truth = table_job(tmp_path, goal="measure", budget=60)
    person = visit(serve(job))
    page = person.page
    person.sees("#certify", "Measure now")
    seen = answer_to_the_end(person, truth)
    assert ("Measure", "Random row: no hints, and a skip widens the intervals") in seen
    assert "Audit" not in str(seen)
    estimates = job.labeler.status().estimates
    person.sees("#finished h2", "Measured, not certified")
    person.sees("#accuracy", str(estimates))
    for name in SPECIES:
        figures = [str(figure[name]) for figure in (estimates.shares, estimates.precision, estimates.recall)]
        expect(page.locator("#by-class tr", has_text=name).locator("td")).to_have_text(figures)
    expect(page.locator(".seal")).to_be_hidden()
    color = "name => getComputedStyle(document.body).getPropertyValue(name)"
    assert page.evaluate(color, "--stage") != page.evaluate(color, "--good")


def test_a_change_of_goal_says_its_cost_first_and_keeps_the_answers(tmp_path, serve, visit):
    job, truth = table_job(tmp_path, n_rows=150)
    before, answers = finish(job, truth), job.labeler.answers
    person = visit(serve(job))
    page = person.page
    page.click("#go-on")
    page.get_by_label("Goal").last.select_option("find")
    expect(page.get_by_label("Most wrong labels")).to_be_hidden()
    page.get_by_label("Class to find").select_option("owl")
    page.get_by_label("Most rows to ask about").fill("")
    page.get_by_label("Least share").fill("100")
    person.press("Enter")
    person.sees("dialog [role=alert]", "The share to find must be above 0 and below 100 percent.")
    page.get_by_label("Least share").fill("70")
    person.check_looks()
    person.press("Enter")
    question = page.get_by_role("dialog", name="Give up certified rows?")
    expect(question).to_contain_text(f"from {before.certified} certified rows to 0")
    assert job.labeler.status().certificate == before.certificate
    question.get_by_role("button", name="Go ahead").click()
    person.sees("#limits", "Find 70% of “owl”, no budget")
    assert job.labeler.answers == answers

    person.moved_on()
    assert ("Audit", "Audit: no hints, and a skip counts as a miss") in answer_to_the_end(person, truth)
    person.sees("#finished h2", "At least 70% of “owl” found")
    person.sees("#certificate", str(job.labeler.status().certificate))


def test_a_next_step_is_taken_by_keyboard_and_polls_leave_the_keyboard_on_it(tmp_path, serve, visit):
    job, truth = doubtful_job(tmp_path, max_error=0.1, budget=12)
    steps = finish(job, truth).next_steps
    person = visit(serve(job))
    person.sees("#finished h2", "Ended with no certificate")
    expect(person.page.locator(".seal")).to_be_hidden()
    expect(person.page.locator("#steps button")).to_contain_text([step.text for step in steps])
    person.page.focus("#go-on")
    person.press("Tab")
    for _ in range(2):
        person.page.wait_for_event("requestfinished")
    person.press("Enter")
    expect(person.page.locator("#question")).to_be_visible()
    status = job.labeler.status()
    assert {name: getattr(status, name) for name in steps[0].changes} == steps[0].changes
    row = person.moved_on()
    person.answer(truth[row])
    assert job.labeler.answers[row] == truth[row]


def test_labels_that_fail_their_audit_are_mended_with_one_click(tmp_path, serve, visit):
    birds, truth = table_job(tmp_path, n_rows=800)
    guesses = [label if row % 2 else "owl" for row, label in enumerate(truth)]
    pd.read_csv(birds.path).assign(llm=guesses).to_csv(tmp_path / "guessed.csv", index=False)
    job = Job.open(tmp_path / "guessed.csv", predictions="llm", classes=SPECIES, max_error=0.15)
    [step] = [step for step in finish(job, truth).next_steps if step.changes.get("learn")]
    answers = job.labeler.answers
    person = visit(serve(job))
    person.sees("#finished h2", "Ended with no certificate")
    person.page.get_by_role("button", name=step.text).click()
    expect(person.page.locator("#question")).to_be_visible()
    person.moved_on()
    assert "llm" not in person.page.inner_text("#row")
    answer_to_the_end(person, truth)
    person.sees("#certificate", "at most 15%")
    resumed = Job.open(job.path)
    assert answers.items() <= resumed.labeler.answers.items()
    assert np.mean(np.array(resumed.result().labels) == truth) > 0.95


def test_a_class_too_small_for_the_certificate_is_one_click_from_being_sought(tmp_path, serve, visit):
    truth = [RARE if row % 20 == 0 else "common" for row in range(300)]
    job = checking_job(tmp_path, truth, truth, np.linspace(0, 1, 300), max_error=0.2, budget=60)
    finish(job, truth)
    person = visit(serve(job))
    person.sees("#outcome", f"“{RARE}” is so rare")
    person.sees("#by-class tr:last-child th", RARE)
    offer = person.page.get_by_role("button", name=f"Find nearly all “{RARE}”")
    expect(offer).to_contain_text("Lifts the budget.")
    offer.click()
    person.page.get_by_role("button", name="Go ahead").click()
    person.sees("#limits", f"Find 95% of “{RARE}”, no budget")
    expect(person.page.locator("#question")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 360)])
def test_an_ending_with_200_classes_can_be_read(tmp_path, serve, visit, scheme, width):
    truth = [f"a_rather_long_name_of_class_{row % 200}" for row in range(600)]
    job = checking_job(tmp_path, truth, truth, np.linspace(0, 1, 600), goal="measure", budget=40)
    finish(job, truth)
    with job.labeler.reading() as state:
        plan = replace(state.plan, reliance={"<i>wing</i>": 0.75, "beak": 0.25})
    job.store.append([plan])
    person = visit(serve(job), color_scheme=scheme, viewport={"width": width, "height": 700})
    expect(person.page.locator("#reliance li")).to_have_text(["<i>wing</i> 75%", "beak 25%"])
    expect(person.page.locator("#by-class tr")).to_have_count(200)
    person.check_looks()
    table = person.page.get_by_role("group", name="Estimates for the 200 classes")
    assert table.evaluate("node => node.scrollWidth <= node.clientWidth")
    table.press("End")
    expect(person.page.locator("#by-class tr").last).to_be_in_viewport()
    expect(person.page.get_by_role("columnheader", name="Recall")).to_be_in_viewport()


def test_a_class_to_find_keeps_its_type_and_a_new_budget_keeps_the_goal(tmp_path, serve, connect):
    job, _ = table_job(tmp_path)
    job.labeler.add_class(0)
    tab = connect(serve(job))
    tab.call("limits", goal="find", find="0", min_recall=0.8)
    state = tab.call("limits", budget=70)
    assert [state[name] for name in ("goal", "find", "min_recall", "budget", "ending")] == ["find", "0", 0.8, 70, None]
    assert (job.labeler.status().find, job.labeler.classes) == (0, [*SPECIES, 0])
    assert tab.call("limits", goal="each")["find"] is None
