"""Rows that are the same in every cell are asked about once."""

import numpy as np

WORDS = ["ham", "spam", "eggs"]


def repeated_rows(n_rows, n_distinct):
    kinds = np.random.default_rng(0).integers(n_distinct, size=n_rows)
    return [{"x": 100 * (kind % 3) + kind / n_distinct, "y": kind * 7 % 11} for kind in kinds]


def truth(row):
    return WORDS[int(float(row["x"])) // 100]


def work(user, *flags):
    """Answer to-do files to the end, and return the rows that they held."""
    asked = []
    while user("ask", "data.csv", "-n", 25, *flags) and (rows := user.read("todo.csv")):
        user.answer([row | {"label": truth(row)} for row in rows])
        asked += rows
    assert user.status()["done"]
    assert len({(row["x"], row["y"]) for row in asked}) == len({row["row"] for row in asked})  # Some get a second look.
    return asked


def test_few_distinct_rows_take_as_few_questions(user):
    user.write("data.csv", repeated_rows(3000, 40))
    assert len(work(user)) <= 40
    assert all(row["label"] == truth(row) for row in user.exported())


def test_copies_cost_no_budget_and_count_in_the_audit(user):
    user.write("data.csv", repeated_rows(3000, 400))
    asked, status = work(user, "--budget", 200), user.status()
    assert len(asked) <= 200
    assert status["answers"] > len(asked)
    assert status["certified"] > 2000


def test_a_correction_reaches_the_copies(user):
    user.write("data.csv", repeated_rows(300, 10))
    first = work(user, "--max-error", "none")[0]
    user.tell({first["row"]: "bacon"})
    for row in user.exported():
        assert row["label"] == ("bacon" if row["x"] == first["x"] else truth(row))


def test_equal_rows_that_people_tell_apart_are_asked_about_each(user):
    user.write("data.csv", [{"x": 1 + (row > 5), "label": ["ham", "spam", *[""] * 8][row]} for row in range(10)])
    user("ask", "data.csv")
    assert sorted(int(row["row"]) for row in user.read("todo.csv")) == [2, 3, 4, 5, 6]
