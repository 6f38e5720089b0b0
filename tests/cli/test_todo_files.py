"""To-do files, as people and spreadsheets hand them back."""

import os
import shutil
from pathlib import Path

import openpyxl
import pytest


def by_id(rows):
    return {row["id"]: row["label"] for row in rows}


def test_a_todo_file_has_the_row_the_data_and_empty_answers(user):
    user("ask", "data.csv", "-n", 5)
    todo, data = user.read("todo.csv"), user.read("data.csv")
    assert list(todo[0]) == ["row", "id", "x", "y", "label", "skip"]
    assert todo == [{"row": line["row"], **data[int(line["row"])], "label": "", "skip": ""} for line in todo]
    assert len(todo) == 5


def test_asking_again_gives_the_same_rows_and_another_person_gets_others(user):
    first = user.asked()
    assert user.asked() == first
    assert not by_id(user.asked("--others")).keys() & by_id(first).keys()


def test_empty_cells_stay_open_and_marks_skip(user):
    rows = user.asked()
    rows[0]["label"] = " "
    rows[1] |= {"label": "", "skip": "x"}
    rows[2]["skip"] = "FALSE"
    assert "4 new answers, 1 skip" in user.answer(rows)
    assert user.answers() == by_id(rows[2:])
    assert rows[1]["id"] not in by_id(user.asked(n=60))


@pytest.mark.parametrize(
    "saving", [{}, {"delimiter": ";", "encoding": "cp1252"}, {"delimiter": "\t", "encoding": "utf-16"}]
)
def test_a_sorted_filtered_and_resaved_file_reaches_the_right_rows(user, saving):
    extra = {"when": "2024-03-25", "order": "12345678901234567", "place": "Café =1"}
    user.write("data.csv", [row | extra for row in user.rows()])
    rows = sorted(user.asked(), key=lambda row: row["label"])[1:]
    mark = "," if saving else "."
    shown = {"when": "3/25/2024", "order": f"1{mark}23457E+16", "note": "mine"}
    saved = [row | shown | {"id": int(row["id"]), "x": f"{float(row['x']):g}".replace(".", mark)} for row in rows]
    user.write("todo.csv", [dict(reversed(row.items())) for row in saved], **saving)
    out = user("answer", "data.csv", "todo.csv")
    assert user.answers() == by_id(rows)
    assert ("give --todo-encoding" in out) == (saving.get("encoding") == "cp1252")


def test_a_workbook_is_answered_with_numbers_as_classes(user):
    user("ask", "data.csv", "-n", 4, "-o", "todo.xlsx", "--classes", "007,-1,1")
    book = openpyxl.load_workbook("todo.xlsx")
    lines = list(book.active.iter_rows(min_row=2))
    for line, typed in zip(lines, [7, -1, 1.0, "007"], strict=True):
        line[4].value = typed
    book.save("todo.xlsx")
    user("answer", "data.csv", "todo.xlsx")
    assert user.answers() == dict(zip((line[1].value for line in lines), ["007", "-1", "1", "007"], strict=True))


def test_spellings_of_a_class_are_one_and_odd_names_stay_text(user):
    out = user.tell(dict(enumerate(["Spam", "spam ", "NA", "None", "yes", "007", "-1", "1", "1.0", "=SUM(A1)"])))
    assert "'spam ' as 'Spam'" in out
    assert list(user.answers().values()) == ["Spam", "Spam", "NA", "None", "yes", "007", "-1", "1", "1", "'=SUM(A1)"]
    assert user.status("out.csv")["answers"] == 10


def shift_numbers(rows):
    for row, number in zip(rows, sorted(row["row"] for row in rows), strict=True):
        row["row"] = number


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (shift_numbers, "row numbers were changed"),
        (lambda rows: rows[-1].update(row=600), "rows run from 0 to 59"),
        (lambda rows: rows[-1].update(row=""), "in column 'row'"),
        (lambda rows: rows[-1].update(row="1.5"), "'1.5'"),
        (lambda rows: rows[-1].update(label="spma"), "Did you mean 'spam'?"),
        (lambda rows: rows[-1].update(skip="x"), "both the label"),
        (lambda rows: rows.append(rows[0] | {"label": "", "skip": "x"}), "two different answers"),
        (lambda rows: [row.pop("row") for row in rows], "no column 'row'"),
        (lambda rows: [row.pop("label") for row in rows], "no column 'label'"),
    ],
)
def test_a_refused_file_changes_nothing(user, spoil, words):
    rows = user.asked("--classes", "ham,spam,eggs")
    before = len(user.events())
    spoil(rows)
    user.write("todo.csv", rows)
    assert words in user.refused("answer", "data.csv", "todo.csv")
    assert len(user.events()) == before


def test_another_jobs_file_is_refused(user):
    user.write("other.csv", user.rows(start=100))
    user.write("words.csv", [{"size": row, "color": "rgb"[row % 3]} for row in range(9)])
    user("ask", "data.csv", "-n", 2)
    for other in (["other.csv"], ["words.csv"], ["data.csv", "--job", "second", "--seed", 5]):
        user("ask", *other, "-o", "theirs.csv")
        user.write("filled.csv", [row | {"label": "ham"} for row in user.read("theirs.csv")])
        assert "another job's" in user.refused("answer", "data.csv", "filled.csv")
    assert user.status()["answers"] == 0


def test_the_same_file_again_or_an_older_one_loses_nothing(user):
    rows = user.asked()
    user.answer(rows)
    shutil.copy2("todo.csv", "old.csv")
    assert "nothing new" in user("answer", "data.csv", "todo.csv")
    row, key = int(rows[0]["row"]), rows[0]["id"]
    assert "1 correction" in user.tell({row: "bacon"})
    os.utime("todo.csv")  # opened and saved again
    for old in ("todo.csv", "old.csv"):
        assert f"later corrections of these rows: {row}" in user("answer", "data.csv", old)
    user.answer([rows[1] | {"label": "", "skip": "x"}], "skips.csv")
    assert user.answers() == by_id(rows) | {key: "bacon"}
    user.tell({row: rows[0]["label"]})
    assert user.answers() == by_id(rows)


def test_unsaved_answers_and_the_data_are_never_overwritten(user):
    user.tell({0: "ham"})
    user.write("todo.csv", user.asked())
    typed, data = Path("todo.csv").read_bytes(), Path("data.csv").read_bytes()
    Path("link.csv").symlink_to("data.csv")
    for command in (["ask"], ["export"], ["fill"], ["export", "--answers-only"], ["predict", "data.csv"]):
        arguments = [command[0], "data.csv", *command[1:], "-o"]
        assert "not in this job" in user.refused(*arguments, "todo.csv")
        assert "the data itself" in user.refused(*arguments, "link.csv")
    assert (Path("todo.csv").read_bytes(), Path("data.csv").read_bytes()) == (typed, data)
    Path("todo.csv").write_bytes(typed + b'3,"unclosed')
    assert "may hold answers" in user.refused("ask", "data.csv")
    Path("todo.csv").write_bytes(typed)
    user("answer", "data.csv", "todo.csv")
    user("ask", "data.csv")


def test_columns_named_row_and_skip_are_not_taken_for_ours(user):
    user.write("data.csv", [row | {"row": 59 - int(row["id"]), "Skip": "x"} for row in user.rows()])
    rows = user.asked()
    assert list(rows[0])[-4:] == ["row (data)", "Skip (data)", "label", "skip"]
    user.answer(rows)
    assert user.answers() == by_id(rows)


def test_advice_on_a_todo_file_names_its_own_flags(user):
    Path("todo.csv").write_text("row,label\n1,ham\n2,spam,eggs\n3,ham\n")
    assert "Line 3" in (line := user.refused("answer", "data.csv", "todo.csv"))
    assert "--todo-delimiter" in line
    Path("todo.csv").write_text("row:label\n1:ham\n")
    user("answer", "data.csv", "todo.csv", "--todo-delimiter", ":")
    assert user.answers() == {"0001": "ham"}


def test_a_failed_lookup_is_no_answer(user):
    assert "1 new answer" in user.tell({0: "ham", 1: "#N/A", 2: "#REF!"})
