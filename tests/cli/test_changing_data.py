"""Rows are edited, removed, added and sorted in mid-job. No answer may be lost, or move to another row."""

import json
import shutil
from pathlib import Path

import pytest

from fewlabel import Job

ANSWERS = {"0003": "ham", "0004": "spam", "0005": "eggs", "0057": "ham"}


def begin(user, rows=None):
    """Start a job with four answers, and return its rows."""
    user.write("data.csv", rows := rows or user.rows())
    user.tell({int(key): label for key, label in ANSWERS.items()})
    return rows


def numbered(rows):
    return [row | {"id": number} for number, row in enumerate(rows, 1)]


def answers_by_x(user):
    return {row["x"]: row["label"] for row in user.exported() if row["label_source"] == "person"}


def expected_by_x(user, keys=ANSWERS):
    return {row["x"]: ANSWERS[row["id"]] for row in user.rows() if row["id"] in keys}


def test_an_edited_row_keeps_its_answer_and_a_removed_one_gets_it_back(user):
    rows = begin(user)
    rows[4]["x"] = "8.5"
    user.write("data.csv", [*user.rows(5, start=60), *reversed(rows[4:]), *rows[:3]])
    told = user("status", "data.csv")
    for words in ("1 row edited (row 4)", "1 row removed", "5 new rows joined", "64 rows: 3 answered", ": row 4."):
        assert words in told
    assert "row edited" not in user("status", "data.csv")
    assert (user.status()["removed"], user.status()["to_check"]) == (1, [4])
    assert user.answers() == {key: label for key, label in ANSWERS.items() if key != "0003"}
    assert [row["id"] for row in user.read("out.csv")] == [row["id"] for row in user.read("data.csv")]
    assert "3 answers" in user("export", "data.csv", "--answers-only", "-o", "answers.csv")
    assert {row["id"]: row["label"] for row in user.read("answers.csv") if row["label"]} == user.answers()

    user.write("data.csv", rows + user.rows(5, start=60))
    outcome = user.run("status", "data.csv", "--json")
    assert (json.loads(outcome.out)["answers"], "1 row restored" in outcome.err) == (4, True)
    assert user.answers() == ANSWERS


@pytest.mark.parametrize("label", ["spam", "ham"])
@pytest.mark.parametrize("way", ["to-do file", "typed file"])
def test_a_new_answer_clears_the_mark_and_an_old_file_does_not(user, way, label):
    rows = begin(user)
    rows[4]["x"] = "8.5"
    user.write("data.csv", rows)
    user("answer", "data.csv", "fix.csv")
    assert user.status()["to_check"] == [4]
    if way == "to-do file":
        user.write("todo.csv", [row | {"label": label} for row in user.asked("--to-check")])
        assert "not in this job" in user.refused("ask", "data.csv")
        assert f"Took 1 {'confirmation' if label == 'spam' else 'correction'} " in user(
            "answer", "data.csv", "todo.csv"
        )
    else:
        user.tell({4: label})
    assert (user.status()["to_check"], user.answers()["0004"]) == ([], label)


def test_without_a_key_an_edited_row_is_a_new_one(user):
    rows = begin(user, [{"x": row["x"], "y": row["y"]} for row in user.rows()])
    rows[4]["y"] = "8.5"
    user.write("data.csv", rows[::-1])
    assert "Without a key" in user("status", "data.csv")
    assert answers_by_x(user) == expected_by_x(user, ["0003", "0005", "0057"])


def test_a_key_can_be_named_at_any_time_even_in_an_added_column(user):
    rows = begin(user, [{"x": row["x"], "y": row["y"]} for row in user.rows()])
    user.write("data.csv", rows := [row | {"name": f"n{row['x']}{row['y']}"} for row in rows])
    assert "known by column 'name'" in user("status", "data.csv", "--key", "name")
    rows[4]["y"] = "8.5"
    user.write("data.csv", rows)
    assert user.status()["to_check"] == [4]


@pytest.mark.parametrize(("cell", "cause"), [("0001", "'0001' in both row 1 and row 7"), ("", "empty in row 7")])
def test_a_named_key_must_tell_the_rows_apart(user, cell, cause):
    user.write("data.csv", [{"name": cell if at == 7 else row.pop("id"), **row} for at, row in enumerate(user.rows())])
    assert cause in user.refused("ask", "data.csv", "--key", "name")


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: sorted(rows, key=lambda row: row["y"]),
        lambda rows: rows[:56] + rows[57:],
        lambda rows: rows[:56] + rows[57:] + [{"x": f"1.{at}", "y": "2"} for at in range(12)],
        lambda rows: [{"x": "1", "y": "2"}, *rows],
    ],
    ids=["sorted", "one removed near the end", "that, and more added", "one put first"],
)
def test_a_running_number_that_is_written_anew_is_no_key(user, change):
    rows = begin(user, numbered(user.rows()))
    todo = [row | {"label": "toast"} for row in user.asked() if row["row"] != "56"]
    user.write("data.csv", rows := numbered(change(rows)))
    assert "numbered anew" in user("status", "data.csv")
    assert answers_by_x(user) == expected_by_x(user)
    user.write("data.csv", numbered(rows[::-1]))
    user.answer(todo)
    assert answers_by_x(user) == expected_by_x(user) | {row["x"]: "toast" for row in todo}
    assert user.status()["to_check"] == []


def test_a_counter_beside_the_key_edits_no_row(user):
    def with_index(rows):
        return [{"index": at} | row for at, row in enumerate(rows)]

    rows = [row | {"id": f"k{row['id'][::-1]}"} for row in user.rows()]
    begin(user, with_index(rows))
    rows[4]["y"] = "8.5"
    user.write("data.csv", with_index(rows[::-1]))
    assert (user.status()["to_check"], answers_by_x(user)) == ([4], expected_by_x(user))


@pytest.mark.parametrize("rewrite", [int, "T-{}".format, lambda key: "1.23E+15", lambda key: ""])
def test_keys_that_are_written_another_way_lose_no_answer(user, rewrite):
    user.write("data.csv", [row | {"id": rewrite(row["id"])} for row in begin(user)][::-1])
    assert (user.status()["removed"], answers_by_x(user)) == (0, expected_by_x(user))


def test_keys_that_have_moved_between_rows_are_in_doubt(user):
    rows = [row | {"id": f"k{row['id']}"} for row in user.rows()]
    begin(user, rows)
    rows[3]["id"], rows[4]["id"] = rows[4]["id"], rows[3]["id"]
    user.write("data.csv", rows)
    assert "each other's keys in column 'id'" in user.refused("status", "data.csv")
    shutil.copytree("data.csv.fewlabel", "copy")
    assert "2 rows edited" in user("status", "data.csv", "--job", "copy", "--yes")
    user("status", "data.csv", "--key", "none")
    assert answers_by_x(user) == expected_by_x(user)


def test_a_repeated_key_is_told_of_and_its_edit_is_in_doubt(user):
    rows = [*begin(user), {"id": "0004", "x": "1", "y": "2"}]
    user.write("data.csv", rows)
    assert "empty or repeated in 1 new row" in user("status", "data.csv")
    rows[4]["y"] = "8.5"
    user.write("data.csv", rows)
    assert "the key '0004'" in user.refused("status", "data.csv")


def test_a_removed_rows_key_on_other_cells_is_a_new_row(user):
    rows = begin(user)
    user.write("data.csv", rows[:4] + rows[5:])
    user.status()
    user.write("data.csv", [*rows[:4], *rows[5:], {"id": "0004", "x": "1", "y": "2"}])
    assert "0004" not in user.answers()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda user, rows: rows[:48], "cut short"),
        (lambda user, rows: rows[::2], "filtered"),
        (lambda user, rows: user.rows(start=100), "lacks 60 of the job's 60 rows"),
        (lambda user, rows: [row | {"y": row["y"][:-1]} for row in rows], "rewritten a column"),
    ],
)
def test_a_change_that_looks_like_an_accident_needs_consent(user, change, cause):
    rows = begin(user)
    before = len(user.events())
    user.write("data.csv", change(user, rows))
    assert cause in user.refused("export", "data.csv", "-o", "out.csv")
    assert len(user.events()) == before
    user("status", "data.csv", "--yes")
    user.write("data.csv", rows)
    user("status", "data.csv", "--yes")
    assert user.answers() == ANSWERS


def test_a_file_that_is_cut_short_after_a_sort_is_noticed(user):
    user.write("data.csv", rows := sorted(begin(user), key=lambda row: row["y"]))
    user.status()
    user.write("data.csv", rows[:48])
    assert "cut short" in user.refused("status", "data.csv")


def test_of_identical_rows_the_answered_one_stays(user):
    rows = [{"x": row["x"], "y": row["y"]} for row in user.rows()]
    user.write("data.csv", [*rows, rows[0], rows[0]])
    user.tell({61: "ham", 1: "spam"})
    user.write("data.csv", rows)
    assert answers_by_x(user) == {rows[0]["x"]: "ham", rows[1]["x"]: "spam"}


@pytest.mark.parametrize("keyed", [True, False])
def test_a_to_do_file_that_was_out_during_a_change_is_taken(user, keyed):
    todo, rows = user.asked(*["--key", "none"] * (not keyed)), user.rows()
    edited, removed = (int(row["row"]) for row in todo[:2])
    rows[edited]["y"] += "1"
    user.write("data.csv", rows[:removed] + rows[removed + 1 :])
    user.status()
    swapped = [todo[0] | {"row": todo[1]["row"]}, todo[1] | {"row": todo[0]["row"]}]
    if keyed:
        user.write("swapped.csv", swapped)
        assert "row numbers were changed" in user.refused("answer", "data.csv", "swapped.csv")
    user.answer(todo)
    assert user.status()["to_check"] == [edited] * keyed
    assert user.answers() == {row["id"]: row["label"] for row in todo[:1] * keyed + todo[2:]}
    user.write("data.csv", user.rows())
    assert user.answers() == {row["id"]: row["label"] for row in todo}


@pytest.mark.parametrize("flags", [[], ["--key", "none"]])
def test_corrections_in_an_export_from_before_a_change_are_taken(user, flags):
    user("status", "data.csv", "--seed", 0, *flags)
    rows = begin(user)
    exported = user.exported()
    for at in (10, 11, 30):
        exported[at]["label"] = "toast"
    user.write("out.csv", exported)
    rows[10]["y"] = "8.5"
    user.write("data.csv", (rows[:11] + rows[20:])[::-1])
    assert "corrections that are not in this job" in user.refused("export", "data.csv", "-o", "out.csv")
    user("answer", "data.csv", "out.csv")
    assert user.status()["to_check"] == ([] if flags else [10])
    assert user.answers() == ANSWERS | {"0030": "toast"} | ({} if flags else {"0010": "toast"})


def test_changed_rows_leave_the_certificate_and_new_ones_get_their_own(user):
    user.write("data.csv", rows := user.rows(600))
    user.finish()
    edited, removed, *certified = (at for at, row in enumerate(user.exported()) if row["label_source"] == "certified")
    rows[edited]["y"] += "1"
    user.write("data.csv", rows[:removed] + rows[removed + 1 :] + user.rows(300, start=600))
    assert f"certified rows to {len(certified)}." in user("status", "data.csv")
    assert user.exported()[edited]["label_source"] == "guess"
    user.finish()
    first, second = user.status()["batches"]
    assert (first["rows"], second["rows"], second["certificate"]["n_rows"] > 50) == (599, 300, True)
    assert "Batch 2, 300 rows" in user("status", "data.csv")


@pytest.mark.parametrize("keyed", [True, False])
def test_a_changed_prediction_leaves_the_certificate_but_keeps_its_answer(user, keyed):
    rows = [row | {"llm": user.truth(row)} for row in user.rows(300)]
    user.write("data.csv", rows)
    user("audit", "data.csv", "--predictions", "llm", *["--key", "none"] * (not keyed))
    user.finish()
    before, sources = user.status(), [row["label_source"] for row in user.exported()]
    for at in map(sources.index, ("person", "certified")):
        rows[at]["llm"] = "toast"
    user.write("data.csv", rows)
    assert "2 rows with another prediction" in user("status", "data.csv")
    after = user.status()
    assert (after["answers"], after["certified"], after["to_check"]) == (before["answers"], before["certified"] - 1, [])
    user.write("data.csv", [row | {"llm": "ham"} for row in rows])
    assert "another prediction" in user.refused("status", "data.csv")


def test_rows_of_a_new_class_are_pointed_out(user):
    user.write("data.csv", rows := user.rows(300))
    user.tell({0: "ham"})
    user.write("data.csv", rows := rows + user.rows(60, start=300))
    assert "resemble" not in user("status", "data.csv")
    user.write("data.csv", rows + [row | {"y": float(row["y"]) + 40} for row in user.rows(45, start=360)[::3]])
    assert "resemble each other more than any earlier row (rows 360, " in user("status", "data.csv")


def test_removed_rows_weigh_on_no_feature(user):
    rows = begin(user, [*user.rows(), {"id": "0060", "x": "1000", "y": "n/a"}])
    user.write("data.csv", rows[1:60])
    shutil.copy("data.csv", "fresh.csv")
    job = Job.open("data.csv")
    assert job.labeler.features[1:60].tolist() == Job.open("fresh.csv").labeler.features.tolist()
    assert job.record(0) == {"id": "", "x": "", "y": ""}


def test_two_commands_take_one_change_in_once(user):
    rows = begin(user)
    rows[4]["y"] = "8.5"
    user.write("data.csv", rows)
    slow = Job.read("data.csv", None, {})
    user.tell({4: "spam"})
    with pytest.raises(ValueError, match="Another command"):
        slow.take_in_changes()
    with pytest.raises(ValueError, match="Open the job again"):
        slow.export(Path("out.csv"))


def test_the_cache_keeps_only_the_graph_of_the_present_rows(user):
    def graphs():
        return {folder.name for folder in Path("data.csv.fewlabel/cache/graph").iterdir()}

    user.answer(user.asked())
    first = graphs()
    user.write("data.csv", user.rows()[::-1])
    user("status", "data.csv")
    assert graphs() == first
    user.write("data.csv", user.rows() + user.rows(5, 60))
    user.exported()
    assert graphs() and not graphs() & first
