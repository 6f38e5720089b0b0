import csv
import io
import subprocess
import sys
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.reading import ReadOptions, read_table

ROWS = [
    ["id", "note", "price", "label"],
    ["007", "café, “crème”", "1.5", "NA"],
    ["12345678901234567890", "two\nlines", "-5", "None"],
    ["010", 'a "quote"; more', "20.25", "yes"],
    ["011", "plain", "3", ""],
]


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_rows(table):
    return [table.columns, *(list(table.record(row).values()) for row in range(len(table)))]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_text_stays_text(read):
    table = read(saved())
    assert as_rows(table) == ROWS
    assert table.text("label") == ["NA", "None", "yes", None]
    values = table.values(table.columns)
    assert values["id"].tolist() == ["007", "12345678901234567890", "010", "011"]
    assert values["label"].tolist()[:3] == ["NA", "None", "yes"]
    assert values["price"].tolist() == [1.5, -5, 20.25, 3]


SAVED_AS = {
    "semicolons and decimal commas": saved([[c.replace(".", ",") for c in row] for row in ROWS], delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "pipes": saved(delimiter="|"),
    "byte-order mark": saved().encode("utf-8-sig"),
    "Windows-1252": saved().encode("cp1252"),
    "UTF-16": saved(delimiter="\t").encode("utf-16"),
    "Windows line ends": saved().replace("\n", "\r\n"),
    "old Mac line ends": saved().replace("\n", "\r"),
    "no last line end": saved().rstrip(),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "title": "Prices, 2024\n\n" + saved(),
    "padded title": "Prices,,,\n,,,\n" + saved(),
    "comments": "# Exported: today\n# By: me\n" + saved(),
    "group names": "Item,,Values,\n" + saved(),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "blank rows": "\n" + saved(ROWS[:2]) + "\n,,,\n   \n" + saved(ROWS[2:]) + ",,,\n\n",
    "empty last column": saved([[*row, ""] for row in ROWS]),
    "delimiter after data rows": saved(ROWS[:1] + [[*row, ""] for row in ROWS[1:]]),
    "spaces around names": saved([["id ", " note", "price", "label "], *ROWS[1:]]),
    "spaces after delimiters": "\n".join(", ".join(saved([[c]]).strip() for c in row) for row in ROWS),
    "units": saved([ROWS[0], ["", "", "EUR", ""], *ROWS[1:]]),
    "pasted together": saved(ROWS[:3]) + "\ufeff" + saved([ROWS[0], *ROWS[3:]]),
    "code fence": f"```csv\n{saved()}```\n",
    "totals": saved([*ROWS, ["Total", "", "19.75", ""]]),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, way):
    clean, table = read(saved()), read(SAVED_AS[way])
    assert table.columns == clean.columns
    pd.testing.assert_frame_equal(table.values(table.columns), clean.values(clean.columns))
    assert table.row_hashes(table.columns).tolist() == clean.row_hashes(clean.columns).tolist()


@given(
    st.lists(st.lists(st.text('ab,;" \r\n\té', max_size=6).map("x{}".format), min_size=3, max_size=3), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from(["", " \r\n"]),
)
def test_both_parsers_agree_with_the_csv_module(tmp_path_factory, rows, delimiter, untidy_end):
    path = tmp_path_factory.mktemp("csv") / "data.csv"
    rows = [["one", "two", "three"], *rows]
    path.write_bytes((saved(rows, delimiter=delimiter, lineterminator="\r\n") + untidy_end).encode())
    assert as_rows(read_table(path)) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\nx,y\nx,"open\nx,z\nx,w\n', "Line 3 .* quote"),
        ('a,b\n"two\nlines",y\n"open,y\n"x, y",z\n', "Line 4 .* quote"),
        ('a,"b\nx,y\nx,z\n', "Line 1 .* quote"),
        ("a,b\nx,y\nx,y,z\nx,w\n", "Line 3 .* 3 cells"),
        ("Title\n\na,b,c\nx,y,z\nx,y\nx,y,w\n", "Line 5 .* 2 cells"),
        ("a,b\nx,y,z\nq,r,s\nt,u,v\n", "Line 2 .* 3 cells"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "--header-row 0"),
        ("ham,See you at the station\nspam,Win now\nham,Fine\n", "--header-row 0"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ("\n \n", "empty"),
        (b"PK\x03\x04rest", "renamed workbook"),
        (b"a,b\n\x81\x8d,x\n", "--encoding"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(FewlabelError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.npy", "a.jsonl", "a.pdf"])
def test_a_file_that_is_not_what_its_name_says_is_refused(read, name):
    with pytest.raises(FewlabelError, match=name) as refusal:
        read("something else", name)
    assert "\n" not in str(refusal.value)


def test_a_missing_file_and_a_missing_column(read, tmp_path):
    with pytest.raises(FewlabelError, match="no file or folder"):
        read_table(tmp_path / "gone.csv")
    table = read("Text,True Label\nhello,a\n")
    assert (table.find("text"), table.find("true_label"), table.find("x")) == ("Text", "True Label", None)
    with pytest.raises(FewlabelError, match=r"no column 'x'\. It has 'Text'"):
        table.text("x")


def test_options_settle_what_a_file_leaves_open(read):
    assert as_rows(read("1.5,2\n3,4\n", header_row=0)) == [["column_1", "column_2"], ["1.5", "2"], ["3", "4"]]
    assert read("a,b\nc,d\ne,f\n", header_row=2).columns == ["c", "d"]
    assert read("a:b\nc:d\n", delimiter=":").columns == ["a", "b"]
    assert read("text\nПривет\n".encode("cp1251"), encoding="cp1251").text("text") == ["Привет"]
    with pytest.raises(FewlabelError, match="--encoding"):
        read("a\nb\n", encoding="nonsense")
    with pytest.raises(FewlabelError, match="--delimiter"):
        ReadOptions(delimiter="ab")


def test_odd_looking_utf8_is_still_utf8(read):
    assert read("text\nmorning? 蔡烘懂咕 \x1b[0m\x01\n").text("text") == ["morning? 蔡烘懂咕 \x1b[0m\x01"]


@pytest.mark.parametrize(
    ("content", "columns", "n_rows"),
    [
        ("text\nHello, world\nNo comma\nOne, two, three\n", ["text"], 3),
        ("text\nHello, world\nYes, please\n", ["text"], 2),
        ("text\nHi, there\nbad,typo\nWell, yes\n", ["text"], 3),
        ("text,spam\nWin now,spam\nHello,ham\n", ["text", "spam"], 2),
        ('Title\ntext,label\n"Hi, you",a\n"Well, yes",b\n"No, no",b\n', ["text", "label"], 3),
        (",text\n0,hello\n1,there\n", ["column_1", "text"], 2),
        ("text,label\nhello,\nthere,\n", ["text", "label"], 2),
        ("My list,\ntext,label\nhello,\nthere,\n", ["text", "label"], 2),
        ("text,\nhello,a\nthere,a\n", ["text", "column_2"], 2),
        ("Exported:,today\n\ntext,label\nhello,a\n", ["text", "label"], 1),
        ("0,1,2\n5,3,9\n1,1,1\n", ["0", "1", "2"], 2),
        ("a,a,\nx,y,z\nx,y,z\n", ["a", "a_2", "column_3"], 2),
        ("word,n\none,1\ntwo,2\nsix,6\nten,10\ntotal,4\n", ["word", "n"], 5),
        ("x,y\nNA,NA\n1,2\n3,4\n5,6\n", ["x", "y"], 4),
    ],
)
def test_no_row_of_data_is_taken_for_something_else(read, content, columns, n_rows):
    table = read(content)
    assert (table.columns, len(table)) == (columns, n_rows)


def test_tsv_without_quoting(read):
    assert read('text\tlabel\n"Hi" he said\ta\n"open\tb\n', "a.tsv").text("text") == ['"Hi" he said', '"open']


def test_text_file_has_a_row_a_line(read):
    assert as_rows(read('one, two\r\n\r\n"three\r\n007', "a.txt")) == [["text"], ["one, two"], ['"three'], ["007"]]
    assert read("a\tb\r\nc\td\r\n".encode("utf-16"), "a.txt").columns == ["a", "b"]


def test_json(read):
    table = read('{"a": 1, "b": "x\u2028y"}\n\n{"a": "007", "c": {"d": [1]}}\n', "a.jsonl")
    assert as_rows(table) == [["a", "b", "c.d"], ["1", "x\u2028y", ""], ["007", "", "1"]]
    assert read('[\n{"a": 1},\n{"a": 2}]', "a.json").text("a") == ["1", "2"]
    for line, message in [('{"a": ', "Line 2 .* not JSON"), ("5", "Line 2 .* object"), ('{"a": "\\ud83d"}', "Row 1")]:
        with pytest.raises(FewlabelError, match=message):
            read('{"a": "x"}\n' + line, "a.jsonl")


def test_workbook(tmp_path):
    data = [
        ["Report"],
        [],
        [None, "id", "when", "n"],
        *[[None, "007", date(2024, 1, 2), 3]] * 30,
        [],
        [None, 8, None, 1.5],
    ]
    path = workbook(tmp_path / "a.xlsx", Cover=[["Read me"], ["Thanks"]], Data=data)
    table = read_table(path)
    assert (len(table), table.record(0)) == (31, {"id": "007", "when": "2024-01-02", "n": "3"})
    assert table.record(30) == {"id": "8", "when": "", "n": "1.5"}
    assert "--sheet" in table.notes[0]
    assert read_table(path, ReadOptions(sheet="Cover")).text("Read me") == ["Thanks"]
    with pytest.raises(FewlabelError, match="'Cover', 'Data'"):
        read_table(path, ReadOptions(sheet="Other"))


def test_array(tmp_path):
    array = np.arange(24, dtype=">f4").reshape(4, 2, 3)
    np.save(tmp_path / "a.npy", array)
    table = read_table(tmp_path / "a.npy")
    assert table.values(table.columns).tolist() == array.reshape(4, 6).tolist()
    assert table.take([3, 1]).values(["x5", "x0"]).tolist() == [[23, 18], [11, 6]]
    np.save(tmp_path / "a.npy", np.array([{}], dtype=object))
    with pytest.raises(FewlabelError, match="not an array of numbers"):
        read_table(tmp_path / "a.npy")


def test_folder_of_images(tmp_path):
    (tmp_path / "cats").mkdir()
    with pytest.raises(FewlabelError, match="neither images"):
        read_table(tmp_path)
    for name in ["10.png", "9.JPG", "cats/what?#.jpeg", "._9.JPG", "notes.txt"]:
        (tmp_path / name).touch()
    table = read_table(tmp_path)
    assert (table.folder, table.text("image")) == (tmp_path, ["9.JPG", "10.png", "cats/what?#.jpeg"])


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELL_LENGTH", "MAX_FILE_BYTES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(FewlabelError, match="the limit is 3"):
        read(saved())


def test_a_long_cell_within_the_limit_is_read(read):
    assert len(read("a,b\n" + "é" * limits.MAX_CELL_LENGTH + ",x\n").text("a")[0]) == limits.MAX_CELL_LENGTH


def test_reading_csv_does_not_wait_for_pandas(read):
    path = read(saved()).path
    code = "import sys; from fewlabel.files.reading import *; read_table(sys.argv[1]); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "False"


@pytest.mark.parametrize("name", ["penguins.csv", "adult.csv", "banking77.csv"])
def test_public_files_read_as_in_pandas(shared, name):
    table, expected = read_table(shared(f"data/{name}")), pd.read_csv(shared(f"data/{name}"))
    values = table.values(table.columns)
    numbers = list(expected.select_dtypes("number"))
    assert (values.shape, list(values.select_dtypes("number"))) == (expected.shape, numbers)
    np.testing.assert_allclose(values[numbers], expected[numbers])


def test_a_lone_column_does_not_lose_a_cell_after_blank_lines(read):
    with pytest.raises(FewlabelError, match=r"Line 6 .* has 2 cells"):
        read("text\n\n\na\n\nb,c\n", delimiter=",", header_row=1)


@pytest.mark.parametrize("form", ["${},{}00", "{} {}00", "{}.{}00,00 €", "{}'{}00"])
def test_a_row_of_formatted_totals_is_left_out(read, form):
    amounts = {"Ann": "12", "Bob": "21", "Cy": "13", "Di": "14", "Total": "60"}
    content = "name;amount\n" + "".join(f"{name};{form.format(*digits)}\n" for name, digits in amounts.items())
    assert read(content).text("name") == ["Ann", "Bob", "Cy", "Di"]
    assert len(read(content, verbatim=True)) == 5


def test_an_xlsx_workbook_may_be_named_xls(tmp_path):
    assert as_rows(read_table(workbook(tmp_path / "data.xls", data=ROWS))) == ROWS
