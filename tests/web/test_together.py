"""What a person sees in Chromium when others work on the job too, or when they step away."""

from playwright.sync_api import expect

from fewlabel.job.todo import ask_in_file
from fewlabel.web import tabs
from tests.web.jobs import table_job

HANG_ONCE = """path => {
  const [send, timeout] = [window.fetch, AbortSignal.timeout];
  AbortSignal.timeout = () => timeout.call(AbortSignal, 2500);
  window.fetch = (address, options) => {
    if (!address.endsWith(path)) return send(address, options);
    window.fetch = send;
    return new Promise((_, fail) => options.signal.addEventListener("abort", fail));
  };
}"""
ROW = "Number(document.getElementById('row-name').textContent.slice(4))"
LOSE_ONE_REPLY = """() => {
  const send = window.fetch;
  window.fetch = async (address, options) => {
    const reply = await send(address, options);
    if (!address.endsWith("answer")) return reply;
    window.fetch = send;
    throw new TypeError("The reply got lost.");
  };
}"""


def test_a_collision_is_told_to_both_and_settled_in_review(tmp_path, serve, visit):
    job, _ = table_job(tmp_path)
    person = visit(serve(job))
    late = type(job).open(job.path)
    row = person.answer("owl")
    assert late.labeler.tell(row, "swan", by="Bo").collisions
    person.sees("#notice", f"“owl” for row {row}, and Bo “swan”")
    person.page.get_by_role("button", name="1 answer to settle").click()
    expect(person.page.locator(".entry:focus")).to_contain_text("from Bo")
    person.press("Enter")
    assert person.moved_on() == row
    person.sees("#row-kind", "swan")
    person.answer("swan")
    expect(person.page.locator("#collisions")).to_be_hidden()
    assert job.labeler.answers == {row: "swan"}


def test_a_dialog_keeps_the_row_and_a_break_clears_the_screen(tmp_path, serve, visit, monkeypatch):
    monkeypatch.setattr(tabs, "HOLD_SECONDS", 4.5)
    job, _ = table_job(tmp_path, n_rows=2, max_error=None)
    job.answer([0], ["owl"])
    person = visit(serve(job))
    person.press("?")
    person.page.wait_for_timeout(5000)
    assert job.labeler.ask(1).tolist() == []
    person.confirm()

    person.page.evaluate("() => { const now = Date.now; Date.now = () => now() + 130000; }")
    person.sees("#paused", "Paused while you were away")
    expect(person.page.locator("#question")).to_be_hidden()
    person.press("1", "ArrowRight")
    expect(person.page.locator("#paused")).to_be_visible()
    assert job.labeler.answers == {0: "owl"}
    person.press("Enter")
    expect(person.page.locator("#question")).to_be_visible()


def test_rows_are_taken_over_from_a_file_and_a_row_that_goes_to_others_leaves_the_screen(tmp_path, serve, visit):
    job, _ = table_job(tmp_path, n_rows=5, max_error=None)
    person = visit(serve(job))
    job.labeler.release()
    assert person.row in ask_in_file(job, tmp_path / "todo.csv", 5)
    person.sees("#paused", f"Row {person.row} has gone to someone else")
    person.press("Enter")
    person.sees("#waiting", "Waiting for 5 rows with todo.csv")
    person.page.click("#take-over")
    person.confirm()
    expect(person.page.locator("#question")).to_be_visible()


def test_undo_after_a_lost_reply_takes_back_that_answer_and_no_other(tmp_path, serve, visit):
    job, _ = table_job(tmp_path)
    person = visit(serve(job))
    first = person.answer("owl")
    person.page.evaluate(LOSE_ONE_REPLY)
    person.press("3")
    expect(person.page.locator("#failure:visible, #paused:visible")).to_have_count(1)
    assert job.labeler.answers == {first: "owl", person.row: "swan"}
    person.press("ArrowLeft")
    person.sees("#notice", f"Took back the answer to row {person.row}")
    assert job.labeler.answers == {first: "owl"}

    person.page.locator(".entry", has_text=f"row {first} ").click()
    person.sees("#row-kind", "owl")
    person.page.evaluate(LOSE_ONE_REPLY)
    person.press("3")
    person.sees("#paused", f"Your answer to row {first} was saved after all")
    expect(person.page.locator("#failure")).to_be_hidden()
    assert job.labeler.answers == {first: "swan"}


def test_a_hung_request_is_told_and_the_page_goes_on(tmp_path, serve, visit):
    job, _ = table_job(tmp_path)
    person = visit(serve(job))
    person.page.evaluate(HANG_ONCE, "state")
    person.sees("#failure", "does not respond")
    expect(person.page.locator("#failure")).to_be_hidden()
    person.page.evaluate(HANG_ONCE, "answer")
    person.press("1")
    person.sees("#failure", "Not saved")
    row = person.answer("owl")
    assert job.labeler.answers == {row: "owl"}


def test_a_change_that_would_cost_the_certificate_asks_first(tmp_path, serve, visit):
    job, truth = table_job(tmp_path)
    certificate = job.labeler.run(lambda rows: [truth[row] for row in rows]).certificate
    person = visit(serve(job))
    person.page.click("#go-on")
    person.page.get_by_label("Most wrong labels").fill("1")
    person.press("Enter")
    question = person.page.get_by_role("dialog", name="Give up certified rows?")
    expect(question).to_contain_text(f"from {certificate.n_rows} certified rows to 0")
    person.press("Enter")
    expect(person.page.locator("dialog")).to_have_count(0)
    assert job.labeler.status().certificate == certificate

    for entry in range(20):
        person.page.locator(".entry").nth(entry).click()
        expect(person.page.locator("#question")).to_be_visible()
        person.press(person.hot_keys()["owl" if truth[person.page.evaluate(ROW)] != "owl" else "swan"])
        expect(person.page.locator("dialog, #finished:visible, #waiting:visible")).to_have_count(1)
        if question.count():
            break
    assert job.labeler.status().certified == certificate.n_rows
    question.get_by_role("button", name="Go ahead").click()
    expect(question).to_have_count(0)
    assert job.labeler.status().certified < certificate.n_rows
