"""Second looks through to-do files."""

import json
import shutil

import pytest

from fewlabel import Job
from fewlabel.loop.events import SecondLook


@pytest.fixture
def slipped(user):
    """An audit of faultless labels whose first to-do file came back with one slip. Return that row's line."""
    user.write("data.csv", [row | {"guess": user.truth(row)} for row in user.rows(1500)])
    user("audit", "data.csv", "--predictions", "guess")
    rows = user.asked(n=20)
    rows[0]["label"] = "spam" if rows[0]["label"] == "ham" else "ham"
    user.answer(rows)
    shutil.copy("todo.csv", "first.csv")
    return rows[0]


def looks_at(user, line):
    return [event.label for event in user.events() if isinstance(event, SecondLook) and event.row == int(line["row"])]


def test_a_slip_is_asked_again_and_outvoted(user, slipped):
    user.finish()
    status = user.status()
    assert looks_at(user, slipped) == [user.truth(slipped)] * 2
    assert (status["certificate"]["n_errors"], status["people"]["slip_rate"]["value"] > 0) == (0, True)
    assert "People slip on" in user("status", "data.csv")
    assert "nothing new" in user("answer", "data.csv", "first.csv")
    assert user.answers()[slipped["id"]] == user.truth(slipped)


def test_the_budget_says_what_second_looks_took(user, slipped):
    user("status", "data.csv", "--budget", 400)
    user.finish()
    taken = sum(isinstance(event, SecondLook) for event in user.events())
    assert f"The budget is 400, of which second looks took {taken}." in user("status", "data.csv")


def test_no_file_counts_as_two_looks(user, slipped):
    rows = user.asked(n=20)
    assert "nothing new" in user("answer", "data.csv", "first.csv")
    assert "second look" in user.answer(rows)
    shutil.copy("todo.csv", "second.csv")
    assert slipped["row"] in [row["row"] for row in user.asked(n=200)]
    shutil.copy("second.csv", "copy.csv")
    for name in ("second.csv", "copy.csv"):
        assert "nothing new" in user("answer", "data.csv", name)
    assert len(looks_at(user, slipped)) == 1


def test_a_second_look_counts_in_a_file_of_mostly_older_questions(user):
    user.write("data.csv", [row | {"guess": user.truth(row)} for row in user.rows(1500)])
    user("audit", "data.csv", "--predictions", "guess")
    rows = user.asked(n=60)
    slipped = rows[0]
    slipped["label"] = "spam" if slipped["label"] == "ham" else "ham"
    user.answer(rows[:15])
    later = user.asked(n=60)
    assert slipped["row"] in [row["row"] for row in later]
    user.answer(rows[:30])  # The earlier file was still open in a spreadsheet.
    assert looks_at(user, slipped) == []
    user.answer(later)
    assert looks_at(user, slipped) == [user.truth(slipped)]


def test_a_late_second_look_counts_once_although_the_row_has_gone_to_someone_else(user, slipped):
    late = user.asked(n=20)
    Job.open("data.csv").labeler.release([int(slipped["row"])])
    user("ask", "data.csv", "-n", 20, "-o", "ben.csv")
    ben = [row | {"label": user.truth(row)} for row in user.read("ben.csv")]
    assert slipped["row"] in [row["row"] for row in ben]
    user.answer(late)
    assert looks_at(user, slipped) == [user.truth(slipped)]
    assert "nothing new" in user.answer(late, "copy.csv")
    user.answer(ben, "ben.csv")
    assert "nothing new" in user.answer(ben, "copy.csv")
    assert looks_at(user, slipped) == [user.truth(slipped)] * 2


def test_they_can_be_turned_off(user):
    user.write("data.csv", [row | {"guess": user.truth(row)} for row in user.rows(1500)])
    user("audit", "data.csv", "--predictions", "guess", "--no-second-look")
    user.finish()
    assert not any(isinstance(event, SecondLook) for event in user.events())


def test_simulate_slips(user):
    user.write("data.csv", [row | {"kind": user.truth(row)} for row in user.rows(900)])
    outcome = json.loads(user("simulate", "data.csv", "--truth", "kind", "--slips", "6%", "--json"))
    assert outcome["certified"] > 450
    assert outcome["people"]["slip_rate"]["low"] < 0.06 < outcome["people"]["slip_rate"]["high"]
    assert "not a share" in user.refused("simulate", "data.csv", "--truth", "kind", "--slips", "4")


def test_a_class_can_be_described(user):
    user.write("data.csv", user.rows())
    user("classes", "data.csv", "--add", "ham")
    assert "ham: 0 answers. Wanted mail" in user("classes", "data.csv", "--description", "ham", "Wanted mail")
