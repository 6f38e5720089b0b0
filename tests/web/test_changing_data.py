"""A page that is open while its file changes."""

import pandas as pd
from playwright.sync_api import expect

from fewlabel import Job
from tests.web.jobs import table_job


def test_the_page_follows_a_change_that_a_command_has_taken_in(tmp_path, serve, visit, connect):
    job, truth = table_job(tmp_path, predictions="guess", budget=None)
    first = job.labeler.run(lambda rows: [truth[row] for row in rows])
    edited, removed = list(job.labeler.answers)[:2]
    person, tab = visit(link := serve(job)), connect(link)
    shown = tab.call("row", row=(unasked := first.source.tolist().index("certified")))

    frame = pd.read_csv(job.path, dtype=str)
    added = frame[:80].assign(ring="n" + frame.ring[:80])
    frame.loc[[edited, unasked], "wing"] = "77.7"
    pd.concat([frame.drop(index=removed), added]).to_csv(job.path, index=False)
    Job.open(job.path)
    tab.call("answer", row=unasked, label="owl", seen=shown["seen"], confirmed=True)
    assert job.labeler.status().to_check == [edited, unasked]
    assert [row["row"] for row in tab.call("search", query="77.7", count=9)["rows"]] == sorted([edited, unasked])
    assert "removed" in tab.call("row", row=removed)["cells"][0]["text"]

    expect(person.page.locator("#batches")).to_contain_text("Batch 2, 80 rows")
    person.page.get_by_text("2 edited rows to check").click()
    person.page.get_by_text(f"row {edited}", exact=True).click()
    expect(person.page.locator("#row-name")).to_contain_text(str(edited))
    person.answer(truth[edited])
    expect(person.page.locator("#edited")).to_have_text("1 edited row to check")
