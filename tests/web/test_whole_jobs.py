"""Whole jobs in Chromium by keyboard alone, and how the page looks to axe-core on the way."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from fewlabel.job.job import Job
from fewlabel.loop.events import SecondLook
from tests.web.jobs import QUICK, image_job, pixels, table_job, teach, text_job


def audit_job(folder):
    return table_job(folder, declare=False, predictions="llm", score="sure")


@pytest.mark.parametrize(
    ("make", "shown"), [(text_job, ".text"), (image_job, "img"), (table_job, ".record"), (audit_job, ".record")]
)
def test_a_job_ends_with_a_certificate_and_an_export(tmp_path, serve, visit, make, shown):
    job, truth = make(tmp_path)
    person = visit(serve(job))
    expect(person.page.locator(f"#row {shown}")).to_be_visible()
    keys, answered = person.hot_keys(), []
    while person.row is not None:
        assert person.hot_keys() == keys
        answered.append(person.answer(truth[person.row]))

    status = job.labeler.status()
    assert len(set(answered)) == status.answers
    looks = sum(isinstance(event, SecondLook) for event in job.labeler.events)  # Only these may repeat a row.
    assert len(answered) == status.answers + looks <= QUICK["budget"]
    assert status.certified > 150
    person.sees("#certificate", str(status.certificate))
    person.sees("#stages [aria-current]", "Done")
    with person.page.expect_download() as download:
        person.press("Enter")
        person.confirm()
    assert download.value.suggested_filename == f"{job.path.stem}-labeled.csv"
    exported = pd.read_csv(download.value.path())
    assert sorted(exported.index[exported.label_source == "person"]) == sorted(set(answered))
    certified = exported.label_source == "certified"
    assert certified.sum() == status.certified
    assert (exported.label != truth)[certified].mean() <= QUICK["max_error"]


def test_an_array_job_with_no_classes_starts_by_typing_them(tmp_path, serve, visit):
    values, truth = pixels(100)
    np.save(tmp_path / "pixels.npy", values)
    job = Job.open(tmp_path / "pixels.npy")
    person = visit(serve(job))
    assert person.page.locator("#row img").evaluate("image => [image.naturalWidth, image.naturalHeight]") == [12, 8]
    assert person.hot_keys() == {}
    given = {}
    while len(person.hot_keys()) < 3:
        label = given[person.row] = truth[person.row]
        if label in person.hot_keys():
            person.answer(label)
        else:
            person.type(label)
            person.press("Enter")
            person.confirm()
            person.moved_on()
    assert job.labeler.answers == given
    assert person.hot_keys() == dict(zip(dict.fromkeys(given.values()), "123", strict=True))


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 360)])
def test_axe_finds_nothing_serious_and_nothing_overflows(tmp_path, serve, visit, scheme, width):
    topics = {f"a_rather_long_name_of_class_{letter}": f"{letter * 5} " * 4 for letter in "abcdefghijkl"}
    job, truth = text_job(tmp_path, topics, budget=80)
    teach(job, truth, 20)
    person = visit(serve(job), color_scheme=scheme, viewport={"width": width, "height": 700}, reduced_motion="reduce")
    page = person.page

    def check():
        person.check_looks()
        page.evaluate("scrollTo(0, 1e4)")
        for always in ("#stages [aria-current]", "#answers"):
            expect(page.locator(always)).to_be_in_viewport()
        page.evaluate("scrollTo(0, 0)")

    person.press("Alt+e")
    expect(page.locator(".choice .examples")).to_have_count(9)
    expect(page.locator(".entry")).to_have_count(20)
    check()
    person.press("Alt+a")
    person.confirm()
    person.sees("#row-kind", "Audit")
    person.press("Alt+c")
    expect(page.locator(".class")).to_have_count(12)
    person.press("Escape")
    person.type("long")
    check()
    while not job.labeler.done:
        job.labeler.release()
        teach(job, truth, 20)
    page.reload()
    person.sees("#finished", "certified")
    check()
    person.press("Alt+x")
    check()
