import pytest

from fewlabel import FewlabelError
from fewlabel.job.spelling import settle, settle_guesses


@pytest.mark.parametrize(
    ("typed", "classes", "meant"),
    [
        ([" Top  up", "top up"], [], ["Top  up", "Top  up"]),
        (["cafe\u0301", "TRUE", "1.0", "'=a"], ["café", "true", "1", "=a"], ["café", "true", "1", "=a"]),
        (["a", "A "], ["a", "A"], ["a", "A"]),
        (["007", "7", "1.1", "1.10"], [], ["007", "7", "1.1", "1.10"]),
        (["007", "7"], ["007"], ["007", "7"]),
        (["\u200bｓｐａｍ", "can’t"], ["spam", "can't"], ["spam", "can't"]),
        (["1"], ["1.0"], ["1.0"]),
    ],
)
def test_labels_find_their_classes(typed, classes, meant):
    assert list(settle(typed, classes).values()) == meant


def test_a_number_that_a_spreadsheet_respelled_finds_a_declared_class():
    assert settle(["7", "0,5"], ["007", "0.50"], declared=True) == {"7": "007", "0,5": "0.50"}


@pytest.mark.parametrize(
    ("label", "classes", "declared"),
    [("SPAM", ["Spam", "spam"], True), ("7", ["007"], False), ("7", ["007", "07"], True)],
)
def test_a_doubt_names_every_reading(label, classes, declared):
    with pytest.raises(FewlabelError) as refusal:
        settle([label], classes, declared=declared)
    assert all(repr(name) in str(refusal.value) for name in [label, *classes])


def test_guesses_are_respelled_and_never_refused():
    guesses = settle_guesses(["SPAM ", None, "Junk", "junk", " "], ["spam"])
    assert guesses.astype(object).fillna("-").tolist() == ["spam", "-", "Junk", "Junk", "-"]
