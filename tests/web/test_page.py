"""What a person can do on the page, in Chromium."""

import re

import pandas as pd
from playwright.sync_api import expect

from fewlabel.job.job import Job
from fewlabel.loop.events import Answered
from tests.web.jobs import table_job, teach, text_job


def test_skip_undo_and_correction_by_keyboard(tmp_path, serve, visit):
    job, _ = table_job(tmp_path)
    person = visit(serve(job))
    person.sees("#row", f"{person.row:05}")  # an id keeps its zeros
    first, second = person.answer("owl"), person.row
    person.press("ArrowRight")
    third = person.moved_on()
    assert job.labeler.answers == {first: "owl", second: None}
    person.sees("#answers", "1 answer, 1 skipped")
    person.sees(".entry:last-child", f"ring: {first:05} · wing: ")

    person.press("ArrowLeft")
    assert person.moved_on() == second
    assert job.labeler.answers == {first: "owl"}
    person.answer("swan")
    person.sees("#answers", "2 answers")

    asked = person.row
    person.press("Alt+h")
    expect(person.page.locator(".entry:focus")).to_contain_text("swan")
    person.press("1", "ArrowRight", "ArrowLeft")  # In a list, these neither answer, skip nor undo.
    person.sees("#notice", "The keyboard is in the list")
    person.press("ArrowDown", "Enter")
    assert person.moved_on() == first
    person.sees("#row-kind", "owl")
    person.answer("finch")
    assert person.row == asked
    assert job.labeler.answers == {first: "finch", second: "swan"}
    person.press("Control+z")
    person.sees("#notice", "earlier answer")
    assert job.labeler.answers == {first: "owl", second: "swan"}
    assert third not in job.labeler.answers


def test_search_examples_review_and_names(tmp_path, serve, visit):
    job, truth = text_job(tmp_path, budget=200)
    taught = teach(job, truth, 15)
    wrong = next(label for label in job.labeler.classes if label != truth[taught[0]])
    job.answer(taught[:1], [wrong])
    person = visit(serve(job))
    person.page.click("#person")
    person.type("night shift")
    person.confirm()

    sought = next(row for row in range(200, 300) if row not in taught and row != person.row)
    person.press("/")
    person.type("ticket")
    person.page.get_by_role("button", name="Show more rows").click()
    person.sees("#listing", "The first 120 rows")
    person.page.locator("#query").select_text()
    person.type(f"TICKET {sought})")
    person.press("Enter")
    expect(person.page.locator(".entry:focus")).to_contain_text(f"(ticket {sought})")
    person.press("Enter")
    assert person.moved_on() == sought
    person.answer(truth[sought])
    last = [event for event in job.labeler.events if isinstance(event, Answered)][-1]
    assert (last.row, last.label, last.by) == (sought, truth[sought], "night shift")

    person.press("Alt+e")
    expect(person.page.locator(".choice", has_text=truth[sought])).to_contain_text(f"(ticket {sought})")
    person.press("Alt+r")
    expect(person.page.locator(".entry:focus")).to_contain_text(re.compile(f"{wrong}or{truth[taught[0]]}"))
    person.sees("#listing", "Rows that resemble no class")
    person.press("Enter")
    assert person.moved_on() == taught[0]


def test_keys_stay_put_when_classes_are_renamed_merged_or_deleted(tmp_path, serve, visit):
    job, _ = table_job(tmp_path)
    person = visit(serve(job))
    row = person.answer("owl")

    def rename(old, new):
        person.press("Alt+c")
        person.type(old)
        person.press("Enter")
        expect(person.page.locator("summary:focus")).to_contain_text(old)
        person.page.locator("details:has(summary:focus)").evaluate("details => (details.open = false)")
        person.press("Enter", "ArrowDown", "Enter")
        person.sees("dialog", f"Rename “{old}”")
        person.type(new)
        person.press("Enter")

    rename("owl", "barn owl")
    person.sees("#choices", "barn owl")
    assert person.hot_keys() == {"finch": "1", "barn owl": "2", "swan": "3"}
    rename("barn owl", "Swan ")
    person.sees("dialog", "Every “barn owl” becomes “swan”")
    person.page.keyboard.down("Enter")  # Neither one more Enter nor a held one agrees.
    person.page.keyboard.down("Enter")
    person.page.keyboard.up("Enter")
    expect(person.page.locator("dialog")).to_have_count(0)
    assert job.labeler.answers == {row: "barn owl"}
    rename("barn owl", "swan")
    person.page.get_by_role("button", name="Merge", exact=True).click()
    expect(person.page.locator(".choice")).to_have_count(2)
    assert (job.labeler.classes, job.labeler.answers) == (["finch", "swan"], {row: "swan"})
    assert person.hot_keys() == {"finch": "1", "swan": "3"}

    person.page.reload()
    expect(person.page.locator(".choice")).to_have_count(2)
    assert person.hot_keys() == {"finch": "1", "swan": "3"}
    person.press("Alt+c")
    for name in ("swan", "finch"):
        person.page.locator(".class summary", has_text=name).click()
    person.page.get_by_role("button", name="Delete").click()  # Only the class without answers has one.
    person.confirm()
    expect(person.page.locator(".choice")).to_have_count(1)
    assert (job.labeler.classes, person.hot_keys()) == (["swan"], {"swan": "3"})


def test_in_an_audit_undo_warns_and_a_new_class_may_split(tmp_path, serve, visit):
    job, truth = table_job(tmp_path, budget=120)
    teach(job, truth, 12)
    person = visit(serve(job))
    person.press("Alt+a")
    person.confirm()
    person.moved_on()
    person.sees("#stages [aria-current]", "Audit")
    row = person.answer(truth[person.row])
    person.press("ArrowLeft")
    assert person.moved_on() == row
    person.sees("#notice", "never removes one")

    person.answer(truth[row])
    while not job.labeler.status().certificate:
        person.answer(truth[person.row])
    expect(person.page.locator("#certificate")).to_be_visible()
    person.press("Alt+c")
    person.page.get_by_role("button", name="Add a class").click()
    person.page.locator("dialog input").fill("barn owl")
    person.press("Enter")  # refused: the question needs an answer
    person.page.locator("dialog select").select_option(label="Yes: it splits owl")
    person.confirm()
    expect(person.page.locator("#certificate")).to_be_hidden()
    assert job.labeler.classes == ["finch", "owl", "swan", "barn owl"]
    assert job.labeler.status().certificate is None


def test_a_finished_job_goes_on_with_a_larger_budget(tmp_path, serve, visit):
    job, truth = table_job(tmp_path, budget=3, max_error=1 / 3)
    teach(job, truth, 3)
    person = visit(serve(job))
    person.sees("#finished", "budget is spent")
    expect(person.page.locator(".seal")).to_be_hidden()
    expect(person.page.locator("#certify")).to_be_disabled()
    person.press("Alt+a")
    person.sees("#notice", "An audit cannot certify more now")
    person.page.click("#go-on")
    person.page.get_by_label("Most rows to ask about").fill("2")
    person.press("Enter")
    person.sees("dialog [role=alert]", "The budget is 3 rows. It can be raised, but not lowered.")
    person.page.get_by_label("Most rows to ask about").fill("60")
    person.confirm()
    expect(person.page.locator("#question")).to_be_visible()
    status = job.labeler.status()
    assert (status.budget, status.max_error) == (60, 1 / 3)


def test_rows_with_no_label_and_rows_that_an_export_leaves_out_are_told(tmp_path, serve, visit):
    pd.DataFrame({"ring": range(2000), "llm": ["owl", "owl", "swan", None] * 500}).to_csv(tmp_path / "gaps.csv")
    job = Job.open(tmp_path / "gaps.csv", predictions="llm", budget=2)
    teach(job, ["owl"] * 2000, 2)
    person = visit(serve(job))
    none = job.labeler.status().unlabeled
    assert none > 490
    person.sees("#legend", f"{none} with no label")
    in_mid_audit = {"name": job.name, "stage": "auditing", "certified": 1200}
    person.page.evaluate("async state => void (await import('./static/dialogs.js')).exportLabels(state)", in_mid_audit)
    person.sees("dialog", "may have fewer than the 1,200 in the header")


def test_type_ahead_forgives(tmp_path, serve, visit):
    page = visit(serve(table_job(tmp_path)[0])).page
    names = ["top_up_failed", "pending_top_up", "lostCard", "Café", "<=50K", ">50K", "++", "+", "Spam", "spam", "猫"]
    best = "async ([names, typed]) => (await import('./static/match.js')).matches(names, typed)[0]"
    for typed in ["top up", "topup", "failed top", "tuf", "top up fialed", "TOP-UP f", "faild"]:
        assert page.evaluate(best, [names, typed]) == "top_up_failed", typed
    for typed, name in {"lost c": "lostCard", "cafe": "Café", "zzz": None, **{name: name for name in names}}.items():
        assert page.evaluate(best, [names, typed]) == name
