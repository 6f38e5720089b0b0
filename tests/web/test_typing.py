"""Typing stores only a class that the person clearly chose. In Chromium."""

from playwright.sync_api import expect

from tests.web.jobs import table_job

CLEAR = "async arguments_ => (await import('./static/match.js')).clearChoice(...arguments_)"
HOLD_ONE_SAVE = """() => {
  const send = window.fetch;
  window.fetch = async (address, options) => {
    if (address.endsWith("answer")) {
      window.fetch = send;
      await new Promise(resume => (window.resume = resume));
    }
    return send(address, options);
  };
}"""
BANK = ["top_up_failed", "top_up_reverted", "top_up_by_card", "top_up_by_cash", "card_not_working", "lostCard"]
UNCLEAR = [
    ("urgent", ["not urgent"]),
    ("spam", ["not_spam", "spam-free"]),
    ("happy", ["unhappy"]),
    ("unhappy", ["happy"]),
    ("card working", BANK),
    (">50", ["<=50K", ">50K"]),
    (">50K", ["<=50K"]),
    ("-1", ["1"]),
    ("1", ["-1", "+1"]),
    ("1.5", ["15", "1-5"]),
    ("1 2", ["12"]),
    ("C", ["C++"]),
    ("C#", ["C", "C++"]),
    ("A-", ["A"]),
    ("cat", ["cattle"]),
    ("black cat", ["black cattle"]),
    ("grade 2", ["grade 3"]),
    ("school year grade 1", ["school year grade 10"]),
    ("blood of type a", ["blood of type ab"]),
    ("man bites dog", ["dog bites man"]),
    ("ano", ["año"]),
    ("かき", ["かぎ"]),
    ("कम", ["काम"]),
    ("SPAM", ["Spam", "spam"]),
    ("top up", ["top_up", "top-up"]),
    ("top up by", BANK[:3]),
    ("top up by ca", BANK),
    ("tuf", BANK),
    ("_", ["__"]),
]


def test_only_a_whole_name_or_a_plain_abbreviation_is_clear(tmp_path, serve, visit):
    page = visit(serve(table_job(tmp_path)[0])).page
    for typed, names in UNCLEAR:
        assert page.evaluate(CLEAR, [names, typed, True]) is None, typed
        assert [page.evaluate(CLEAR, [[*names, typed], name, True]) for name in [*names, typed]] == [*names, typed]
    for typed in ("top up failed", "Top-Up Failed", "topupfailed", "top up fa"):
        assert page.evaluate(CLEAR, [BANK, typed, True]) == "top_up_failed", typed
    assert page.evaluate(CLEAR, [BANK, "lost card", False]) == "lostCard"
    assert page.evaluate(CLEAR, [BANK, "top up fa", False]) is None  # It may be a new class.


def test_enter_on_a_loose_match_stores_nothing_and_says_what_to_do(tmp_path, serve, visit):
    job, _ = table_job(tmp_path, classes=["not urgent", "<=50K", ">50K", "cattle"])
    person = visit(serve(job))
    for typed, first in [("urgent", "not urgent"), ("cat", "cattle"), (">50", ">50K")]:
        person.press("Escape")
        person.type(typed)
        person.press("Enter", "Enter")
        person.sees("#matches li:first-child", first)
        expect(person.page.locator("#matches [aria-selected=true]")).to_have_count(0)
        person.sees("#notice", "No class is chosen yet")
    picked = person.row
    person.press("ArrowDown", "Enter")
    added = person.moved_on()
    person.type("urgent")
    person.press("ArrowUp", "Enter")
    person.confirm()
    typed = person.moved_on()
    person.type("Urgent")
    person.press("Enter")
    person.moved_on()
    assert job.labeler.answers == {picked: ">50K", added: "urgent", typed: "urgent"}


def add_class(person, name):
    """Type a new class for the row on screen, and return that row."""
    row = person.row
    person.type(name)
    person.sees("#matches", f"Add the class “{name}”")
    person.page.locator("#matches li").last.click()
    expect(person.page.locator("dialog")).to_be_visible()
    person.press("2")  # meant for the next row
    person.confirm()
    person.moved_on()
    return row


def test_a_name_that_starts_with_a_key_never_answers_with_that_key(tmp_path, serve, visit):
    job, _ = table_job(tmp_path, classes=["C", "Java", "Rust", "Zig"], max_error=None)
    person = visit(serve(job))
    assert person.hot_keys() == {"C": "c", "Java": "1", "Rust": "2", "Zig": "3"}
    given = {person.answer("C"): "C"}
    given[add_class(person, "C++")] = "C++"
    person.sees("#notice", "“C” is now on the key 4")
    for name in ("3d secure", "2fa", "wrong amount"):
        given[add_class(person, name)] = name
    assert job.labeler.answers == given
    assert person.hot_keys()["Java"] == "1"
    assert all(key is None or key.isdigit() for key in person.hot_keys().values())


def test_typing_that_runs_on_from_an_answer_is_kept_whole(tmp_path, serve, visit):
    job, _ = table_job(tmp_path, classes=[f"kind {letter}" for letter in "abcdefghi"], max_error=None)
    person = visit(serve(job))
    first = person.row
    person.page.evaluate(HOLD_ONE_SAVE)
    person.type("kind a\nkin")
    person.sees("#failure", "Waiting for fewlabel")
    person.page.evaluate("resume()")
    second = person.moved_on()
    person.type("d b\n")
    third = person.moved_on()

    person.type("2fa")  # These classes were known from the start, so the key answers at once.
    person.moved_on()
    person.press("Enter")
    person.sees("#notice", "No class is chosen yet")
    person.sees("#matches li:first-child", "“2fa”, and give it to the last row instead")
    person.press("ArrowDown", "Enter")
    person.confirm()
    person.sees(".entry:first-child", "2fa")
    assert job.labeler.answers == {first: "kind a", second: "kind b", third: "2fa"}

    keys = person.hot_keys()
    job.labeler.add_class("eleventh")
    person.sees("#choices", "eleventh")
    assert person.hot_keys() == keys | {"eleventh": None}
    while "From here on" not in person.page.inner_text("#notice"):
        assert person.hot_keys()["kind a"] == "1"
        person.answer("kind a")
    assert len(person.hot_keys()) == 9
