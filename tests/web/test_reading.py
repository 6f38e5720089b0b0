"""Rows that are hard to read, in Chromium."""

import io

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from fewlabel.job.job import Job
from tests.web.jobs import image_job, teach

# The names and values of a record that take more than a line, though they have no place to break at.
BROKEN = """() => [...document.querySelectorAll(".record dt .name, .record dd")].flatMap(cell => [...cell.childNodes])
  .filter(text => { const range = new Range(); range.selectNode(text); return range.getClientRects().length > 1; })
  .map(text => text.textContent)"""


def test_dark_and_light_ink_show_on_a_transparent_scan_which_zooms(tmp_path, serve, visit):
    job, _ = image_job(tmp_path, n_rows=3, max_error=None)
    scan = Image.new("RGBA", (1240, 1754))
    for row in range(3):
        scan.save(tmp_path / f"{row}.png")
    person = visit(serve(job), color_scheme="dark")
    picture = person.page.locator("#row img")
    ground = np.median(Image.open(io.BytesIO(picture.screenshot())).convert("L"))
    assert 128 < ground < 200
    person.press("Alt+z")
    assert picture.bounding_box()["width"] > 950
    expect(person.page.locator("#more")).to_be_visible()
    person.answer("red")
    assert picture.bounding_box()["width"] > 950
    picture.click()
    expect(person.page.locator("#more")).to_be_hidden()


def test_a_wide_table_says_that_there_is_more_scrolls_by_key_and_breaks_no_word(tmp_path, serve, visit):
    columns = [f"quarterly_reimbursements_{number}" for number in range(60)]
    pd.DataFrame(np.random.default_rng(0).normal(size=(20, 60)), columns=columns).to_csv(tmp_path / "wide.csv")
    person = visit(serve(Job.open(tmp_path / "wide.csv", classes=["up", "down"], max_error=None)))
    for width in (1100, 360):
        person.page.set_viewport_size({"width": width, "height": 700})
        assert person.page.evaluate(BROKEN) == []
    expect(person.page.locator("#more")).to_be_visible()
    person.press(*["ArrowDown"] * 20)
    expect(person.page.locator(".record dd").last).to_be_in_viewport()
    expect(person.page.locator("#more")).to_be_hidden()


def test_the_columns_that_the_guesses_rest_on_come_first_outside_audits(tmp_path, serve, visit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 30)).round(2)).add_prefix("noise ")
    truth = rng.choice(["up", "down"], 400)
    frame["trend"] = (10 * (truth == "up") + rng.normal(size=400)).round(2)
    frame.to_csv(tmp_path / "wide.csv", index=False)
    job = Job.open(tmp_path / "wide.csv", classes=["up", "down"], max_error=0.2, budget=300)
    teach(job, truth.tolist(), 30)
    person = visit(serve(job))
    names = person.page.locator(".record dt")
    assert "trend" in names.all_inner_texts()[:9]
    person.press("Alt+a")
    person.confirm()
    person.sees("#row-kind", "Audit")
    assert names.all_inner_texts() == list(frame.columns)
