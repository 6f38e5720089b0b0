"""Several people on one job, by to-do files and exports."""

import shutil

import pytest

from fewlabel import Job


def certified_job(user):
    """Finish a job, and return the rows of its audit."""
    user.write("data.csv", user.rows(900))
    user("status", "data.csv", "--budget", 200)
    audited = []
    while rows := user.asked(n=100):
        audited += rows if "Auditing" in user("status", "data.csv") else []
        user.answer(rows)
    assert user.status()["certified"] > 500
    return audited


def test_each_file_gets_rows_of_its_own_and_status_says_who_has_what(user):
    user("ask", "data.csv", "--budget", 10, "--max-error", "none", "-n", 6, "-o", "ann.csv")
    user("ask", "data.csv", "-n", 6, "-o", "bo.csv")
    ann, bo = ({row["row"] for row in user.read(name)} for name in ("ann.csv", "bo.csv"))
    assert (len(ann), len(bo), ann & bo) == (6, 4, set())
    out = user("ask", "data.csv", "--others")
    assert "6 rows with ann.csv, 4 rows with bo.csv" in out
    assert "No questions are left" not in out
    assert "ann.csv, bo.csv" in user.refused("release", "data.csv", "cy.csv")
    assert "Took back 4 questions" in user("release", "data.csv", "bo.csv")
    assert {row["row"] for row in user.asked()} == bo


def test_rows_left_unanswered_in_a_file_go_out_again_when_nothing_else_is_left(user):
    rows = user.asked("--budget", 6, "--max-error", "none")
    user.answer(rows[:4])
    user("ask", "data.csv", "-o", "next.csv")
    assert {row["row"] for row in user.read("next.csv")} == {row["row"] for row in rows[4:]}


@pytest.mark.parametrize("columns", [None, ["row", "label"]])
def test_a_file_that_comes_second_collides_and_the_first_answer_stands(user, columns):
    rows = user.asked()
    row = int(rows[0]["row"])
    Job.open("data.csv").answer([row], ["toast"], by="Ann")
    out = user.answer([{name: line[name] for name in columns or line} for line in rows])
    assert "5 new answers" in out
    assert f"row {row}: 'toast' from Ann stands against {rows[0]['label']!r} from todo.csv" in out
    assert "nothing new" in user("answer", "data.csv", "todo.csv")
    assert (user.answers()[rows[0]["id"]], len(Job.open("data.csv").labeler.collisions)) == ("toast", 1)
    assert "1 correction" in user("answer", "data.csv", "todo.csv", "--replace")
    assert Job.open("data.csv").labeler.collisions == []


def test_two_copies_of_one_file_collide_and_an_edit_of_the_same_file_corrects(user):
    rows = user.asked()
    user.answer(rows, "ann.csv")
    rows[0]["label"] = "toast"
    assert "their answers stand" in user.answer(rows, "bo.csv")
    rows[0]["label"] = "bacon"
    assert "1 correction" in user.answer(rows, "ann.csv")


@pytest.mark.parametrize("typed", [False, True])
def test_a_fresh_copy_of_an_old_file_undoes_no_correction(user, typed):
    rows = user.asked()
    user.answer([{"row": line["row"], "label": line["label"]} for line in rows] if typed else rows)
    Job.open("data.csv").answer([int(rows[0]["row"])], ["toast"])
    shutil.copy("todo.csv", "copy.csv")
    assert "Kept the later corrections" in user("answer", "data.csv", "copy.csv")
    assert user.answers()[rows[0]["id"]] == "toast"


def test_a_label_cell_and_an_old_export_do_not_overwrite_an_answer_unseen(user):
    user.tell({0: "ham", 1: "spam"})
    export = user.exported()
    user.tell({7: "spam", 8: "eggs"})
    export[7]["label"] = "toast"
    assert "their answers stand: 7" in user.answer(export, "old.csv")
    user.write("data.csv", [row | {"label": "toast" * (row["id"] == "0008")} for row in user.rows()])
    assert "their answers stand: 8" in user("status", "data.csv")
    assert "toast" not in Job.open("data.csv").labeler.answers.values()


def test_what_would_cost_the_certificate_says_so_first(user):
    audited = certified_job(user)
    certified, wrong = user.status()["certified"], [row | {"label": "toast"} for row in audited[:12]]
    user.answer(wrong, "another copy.csv")
    assert user.status()["certified"] == certified
    user.write("fix.csv", [{"row": row["row"], "label": "bacon"} for row in wrong])
    assert f"from {certified} certified rows to 0" in user.refused("answer", "data.csv", "fix.csv")
    assert user.status()["certified"] == certified
    assert "12 corrections" in user("answer", "data.csv", "fix.csv", "--yes")
    assert user.status()["certified"] == 0


def test_a_split_says_its_cost(user, caplog):
    certified_job(user)
    user("classes", "data.csv", "--split", "ham", "bacon")
    assert "certified rows to 0" in caplog.text


def test_no_output_shows_a_guess_for_a_row_that_the_audit_may_ask_about(user):
    user.write("data.csv", user.rows(900))
    user.answer(user.asked(n=12))
    user("certify", "data.csv")
    user("predict", "data.csv", "data.csv", "-o", "predicted.csv")
    outputs = [user.exported(), user.read("predicted.csv")]
    asked = []
    while "Auditing" in user("status", "data.csv"):
        asked += (rows := user.asked(n=50))
        user.answer(rows)
    for output in outputs:
        assert {(output[int(row["row"])]["label"], output[int(row["row"])]["label_source"]) for row in asked} == {
            ("", "none")
        }
        assert sum(row["label_source"] == "guess" for row in output) > 300
