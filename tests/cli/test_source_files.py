"""The data file: as people save it, as it changes in mid-job, and as it comes back from an export."""

import shutil
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest


def partly_labeled(user):
    return [row | {"label": user.truth(row) if int(row["id"]) < 9 else ""} for row in user.rows()]


def test_a_messy_file_gives_the_labels_of_the_clean_one(user):
    rows = [row | {"place": "Café\nNord" if int(row["id"]) % 2 else "Süd"} for row in partly_labeled(user)]
    user.write("data.csv", rows)
    commas = [row | {name: row[name].replace(".", ",") for name in "xy"} for row in rows]
    user.write("messy.csv", commas, "cp1252", delimiter=";")
    Path("messy.csv").write_bytes(b"Survey 2024;;;;\r\n\r\n" + Path("messy.csv").read_bytes() + b";;;;\r\n")
    user.write("marked.csv", rows, "utf-8-sig")
    pd.DataFrame(rows).astype({"x": float, "y": float}).to_excel("book.xlsx", index=False)
    outputs = []
    for name in ("data.csv", "messy.csv", "marked.csv", "book.xlsx"):
        user("fill", name, "-o", "out.parquet")
        outputs.append(pd.read_parquet("out.parquet")[["id", "place", "label", "label_source", "label_confidence"]])
        pd.testing.assert_frame_equal(outputs[-1], outputs[0])
    assert outputs[0]["label"].tolist() == [user.truth(row) for row in rows]


@pytest.mark.parametrize("line", ['0060,"1.5,2', "0060,1,2,3"])
def test_a_broken_line_is_named_and_starts_no_job(user, line):
    with Path("data.csv").open("a") as file:
        file.write(f"{line}\n0061,1,2\n")
    assert "Line 62" in user.refused("ask", "data.csv")
    assert not Path("data.csv.fewlabel").exists()


def test_an_ambiguous_file_names_the_flag_that_settles_it_for_good(user):
    user.write("data.csv", [row | {"day": f"0{int(row['id']) % 9 + 1}/10/2024"} for row in user.rows()])
    assert "--date-order" in user.refused("ask", "data.csv")
    user.answer(user.asked("--date-order", "dmy"))
    assert user.status()["answers"] == 6


def test_text_stays_text_in_a_spreadsheet_and_numbers_are_untouched(user):
    cells = ["=1+1", "@x", "-5", "a\x07b", "12345678901234567890", "NA"]
    user.write("data.csv", [row | {"note": cells[int(row["id"]) % 6]} for row in user.rows()])
    user.answer(user.asked("--ignore", "note", n=60))
    assert [row["note"] for row in user.exported()[:6]] == ["'=1+1", "'@x", *cells[2:]]
    user("export", "data.csv", "-o", "out.xlsx")
    notes = [line[3] for line in openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2, max_row=4)]
    assert [(cell.value, cell.data_type) for cell in notes] == [("=1+1", "s"), ("@x", "s"), (-5, "n")]


def test_answers_follow_their_rows_through_sorting_and_appending(user):
    rows = user.asked()
    user.answer(rows[:3])
    changed = sorted(user.rows() + user.rows(10, start=60), key=lambda row: row["y"])
    user.write("data.csv", [dict(reversed(row.items())) for row in changed])
    assert "10 new rows joined" in user.answer(rows)
    user.write("data.csv", changed[::-1])
    assert user.status()["rows"] == 70
    assert user.answers() == {row["id"]: row["label"] for row in rows}
    assert [row["id"] for row in user.exported()] == [row["id"] for row in changed[::-1]]


def test_identical_rows_keep_their_own_label_cells_when_sorted(user):
    twin = user.rows()[0]
    rows = [twin | {"label": "ham"}, twin | {"label": ""}, twin | {"label": "spam"}, *user.rows()[1:]]
    user.write("data.csv", rows)
    user.tell({1: "eggs"})
    for order in ([2, 0, 1], [1, 2, 0]):
        user.write("data.csv", [rows[at] for at in order] + rows[3:])
        assert [row["label"] for row in user.exported()[:3]] == [["ham", "eggs", "spam"][at] for at in order]
        assert user.status()["answers"] == 3


def test_an_appended_row_that_was_refused_can_be_mended(user):
    user.tell({0: "ham"})
    user.write("data.csv", [*user.rows(), {"id": "0060", "x": "inf", "y": "1"}])
    assert "'x'" in user.refused("ask", "data.csv")
    user.write("data.csv", [*user.rows(), {"id": "0060", "x": "1", "y": "1"}])
    assert user.status()["rows"] == 61


def test_label_cells_filled_later_are_answers_but_undo_no_correction(user):
    rows = partly_labeled(user)
    user.write("data.csv", rows)
    user.tell({0: "bacon"})
    rows[1]["label"], rows[20]["label"] = "toast", "Eggs"
    user.write("data.csv", rows)
    assert user.status()["answers"] == 10
    answers = user.answers()
    assert (answers["0000"], answers["0001"], answers["0020"]) == ("bacon", "toast", "eggs")


def test_machine_labels_never_come_back_as_a_persons(user):
    rows = user.asked()
    user.answer(rows[:4])
    assert [row["id"] for row in user.exported()] == [row["id"] for row in user.rows()]
    shutil.copy("out.csv", "again.csv")
    assert user.answers("again.csv") == {row["id"]: row["label"] for row in rows[:4]}
    assert list(user.read("out.csv")[0]) == ["id", "x", "y", "label", "label_source", "label_confidence"]
    assert "nothing new" in user("answer", "data.csv", "again.csv")
    shutil.copy("again.csv", "data.csv")
    assert user.status()["answers"] == 4
    pd.read_csv("again.csv").drop(columns="label_source").to_csv("cut.csv", index=False)
    assert "label_source" in user.refused("ask", "cut.csv")


def test_no_guess_is_shown_or_learned_from(user):
    exported = {"topic": "a", "topic_source": "guess", "topic_confidence": "0.5"}
    rows = [row | exported | {"llm": user.truth(row).upper(), "label": ""} for row in user.rows()]
    user.write("data.csv", rows)
    out = user("ask", "data.csv", "--prior-column", "llm", "--classes", "ham,spam,eggs")
    assert "llm: prior" in out
    user.write("data.csv", [row | {"later": user.truth(row)} for row in rows])
    assert list(user.asked()[0]) == ["row", "id", "x", "y", "label", "skip"]
    assert user.status()["answers"] == 0
    assert [row["label"] for row in user.exported()] == [user.truth(row) for row in rows]


def test_a_prior_in_another_spelling_is_the_persons_class(user):
    user.write("data.csv", [row | {"llm": user.truth(row).upper()} for row in partly_labeled(user)])
    user("ask", "data.csv", "--prior-column", "llm")
    user("classes", "data.csv", "--rename", "ham", "bacon")
    assert {row["label"] for row in user.exported()} == {"bacon", "spam", "eggs"}
    assert len(user("classes", "data.csv").splitlines()) == 3


def test_na_in_a_full_label_column_is_a_class_or_a_marker_as_the_user_says(user):
    user.write("data.csv", [row | {"label": row["label"] or "NA"} for row in partly_labeled(user)])
    assert "--unlabeled=NA" in user.refused("ask", "data.csv")
    assert "60 by a person" in user("fill", "data.csv", "-o", "out.csv", "--classes", "ham,spam,eggs,NA")
    assert "9 by a person" in user("fill", "data.csv", "-o", "out.csv", "--unlabeled=NA")


def test_own_embeddings_must_be_sorted_with_their_rows(user):
    rows = [{"id": row["id"], "label": row["label"]} for row in partly_labeled(user)]
    vectors = np.array([[row["x"], row["y"]] for row in user.rows()], dtype=float)
    user.write("data.csv", rows)
    np.save("vectors.npy", vectors)
    user("ask", "data.csv", "--embeddings", "vectors.npy")
    user.write("data.csv", rows[::-1])
    assert "embedding" in user.refused("ask", "data.csv")
    np.save("vectors.npy", vectors[::-1])
    assert all(row["label"] == user.truth(row) for row in user.exported())


def test_a_folder_of_pictures_lists_bad_files_and_loads_the_rest(user, caplog):
    pytest.importorskip("transformers")
    from PIL import Image

    Path("photos").mkdir()
    for name, color in {"a?.jpg": "red", "b#1.jpg": "blue", "cut.jpg": "green"}.items():
        Image.new("RGB", (64, 48), color).save(f"photos/{name}")
    Path("photos/cut.jpg").write_bytes(Path("photos/cut.jpg").read_bytes()[:300])
    user("ask", "photos")
    assert "cut.jpg" in caplog.text
    assert "a?.jpg" not in caplog.text
    assert {"a?.jpg", "b#1.jpg"} <= {row["image"] for row in user.read("todo.csv")}


def test_the_flags_for_what_stands_around_a_table_are_stored(user):
    with Path("data.csv").open("a") as file:
        file.write("Source: our own count,,\n")
    assert "61 rows" in user("ask", "data.csv", "--verbatim") and user.status()["rows"] == 61
    assert "50 rows" in user("ask", "data.csv", "--last-row", 51, "--job", "other", "-o", "other.csv")


def test_a_printed_command_is_quoted_for_windows(monkeypatch):
    from fewlabel.cli import words

    monkeypatch.setattr("fewlabel.report.commands.sys", SimpleNamespace(platform="win32"))
    line = words.command(
        "ask", PureWindowsPath(r"C:\My data\it's.csv"), PureWindowsPath(r"jobs\R&D"), "-o", r"to\do.csv"
    )
    assert line == r'''fewlabel ask "C:\My data\it's.csv" -o to\do.csv --job "jobs\R&D"'''
