"""Enter stores only a class that the person clearly chose. In Chromium."""

from playwright.sync_api import expect

from tests.web.jobs import table_job

CLEAR = "async arguments_ => (await import('./static/match.js')).clearChoice(...arguments_)"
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
