"""Second looks and class descriptions on the page."""

import numpy as np
from playwright.sync_api import expect

from fewlabel.loop.events import SecondLook
from tests.web.jobs import SPECIES
from tests.web.test_goals import checking_job

TRUTH = [SPECIES[row % 3] for row in range(900)]


def slip_until_asked_again(person):
    """Answer the first row wrongly and the others rightly until it comes again, and return it."""
    first = person.answer(TRUTH[person.row - 1])
    while person.row != first:
        person.answer(TRUTH[person.row])
    return first


def test_a_slip_comes_again_like_any_row_and_shows_in_review(tmp_path, serve, visit):
    job = checking_job(tmp_path, TRUTH, TRUTH, np.ones(900))
    person = visit(serve(job))
    caption = person.page.locator("#row-kind").inner_text()
    row = slip_until_asked_again(person)
    assert person.page.locator("#row-kind").inner_text() == caption
    person.answer(TRUTH[row])
    person.press("Alt+r")
    person.sees("#listing", "never show here")
    assert f"row {row}" not in person.page.locator("#listing").inner_text()
    person.press("Escape")
    while person.row != row:
        person.answer(TRUTH[person.row])
    person.answer(TRUTH[row])
    person.sees("#listing", "Answers that were outvoted")
    person.sees("#listing .about", f"{TRUTH[row - 1]} from")
    assert person.page.locator("#listing .about").inner_text().startswith(TRUTH[row - 1])
    person.check_looks()
    assert job.labeler.answers[row] == TRUTH[row]


def test_undo_takes_back_only_the_second_look(tmp_path, serve, visit):
    job = checking_job(tmp_path, TRUTH, TRUTH, np.ones(900))
    person = visit(serve(job))
    row = slip_until_asked_again(person)
    person.answer(TRUTH[row])
    person.press("Control+z")
    assert person.moved_on() == row
    with job.labeler.reading() as state:
        assert (state.looks.taken, state.label_of(row)) == (0, TRUTH[row - 1])
    person.answer(TRUTH[row])
    with job.labeler.reading() as state:
        assert [type(vote.event) for vote in state.history.votes(row)][1:] == [SecondLook]
        assert state.rows_due().count(row) == 1


def test_a_description_shows_under_its_class(tmp_path, serve, visit):
    job = checking_job(tmp_path, TRUTH, TRUTH, np.ones(900))
    person = visit(serve(job))
    person.press("Alt+c")
    person.page.locator("details.class summary").first.click()
    person.page.get_by_role("button", name="Describe").first.click()
    person.type("<b>White</b> ring around the eye, and a short bill")
    person.confirm()
    person.sees("#choices", "<b>White</b> ring around the eye")
    person.check_looks()


def test_a_second_look_that_is_sent_twice_counts_once(tmp_path, serve, connect):
    job = checking_job(tmp_path, TRUTH, TRUTH, np.ones(900))
    tab = connect(serve(job))
    row = tab.answer(TRUTH[1:] + TRUTH[:1])
    while (question := tab.question())["row"] != row:
        tab.answer(TRUTH)
    for _ in range(2):
        assert tab.call("answer", row=row, seen=question["seen"], label=TRUTH[row])["saved"]
    with job.labeler.reading() as state:
        assert (len(state.history.votes(row)), state.label_of(row)) == (2, TRUTH[(row + 1) % 3])


def test_a_row_that_comes_again_at_once_says_that_its_answer_was_saved(tmp_path, serve, visit):
    job = checking_job(tmp_path, TRUTH, TRUTH, np.ones(900), max_error=0.15)
    person = visit(serve(job))

    def is_the_audits_last_row():
        with job.labeler.reading() as state:
            return state.running_audit.questions(2).tolist() == [person.row] and not state.rows_due()

    while not is_the_audits_last_row():
        person.answer(TRUTH[person.row])
        assert person.page.locator("#repeat").is_hidden()
    row = person.answer(TRUTH[person.row - 1])
    for words in ["Saved. Look again", "Saved. Last look"]:
        assert (person.row, person.page.locator("#repeat").inner_text()) == (row, words)
        person.check_looks()
        person.answer(TRUTH[row])
    assert person.row is None
    assert job.labeler.answers[row] == TRUTH[row]


def test_no_list_or_example_tells_the_earlier_answer_of_a_row_that_is_asked_again(tmp_path, serve, visit):
    job = checking_job(tmp_path, TRUTH, TRUTH, np.ones(900))
    person = visit(serve(job))
    row = person.answer(TRUTH[person.row - 1])
    in_history = person.page.locator("#listing").get_by_text(f"r{row}", exact=True)
    expect(in_history).to_be_visible()
    while person.row != row:  # No other row gets that class, so this one stays among its latest examples.
        person.answer(TRUTH[row])
    expect(in_history).to_be_hidden()
    person.press("Alt+e")
    as_example = person.page.locator("#choices").get_by_text(f"r{row}", exact=True)
    expect(as_example).to_have_count(1)
    expect(as_example).to_be_hidden()
    person.answer(TRUTH[row - 1])
    expect(in_history).to_be_visible()
