"""Files in the shapes that other tools export give their table, or a message that names the cause and the flag."""

import io
import json
import pickle
import re
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fewlabel.errors import FewlabelError
from fewlabel.files import parquet as parquet_files
from fewlabel.files.options import AmbiguousFileError
from fewlabel.files.pictures import SpooledPicture, bytes_of
from fewlabel.files.reading import read_table
from fewlabel.files.writing import write_table
from fewlabel.schema.inference import infer_and_read
from tests.files.samples import (
    CLASS_LABEL,
    NOTES,
    QUALTRICS,
    READ_OTHERWISE_ONCE,
    RECORDS,
    ROWS,
    TEXTS,
    TOPICS,
    N,
    json_lines,
    lines,
    parquet,
    picture,
    save,
    workbook,
)

NAMES = ["day", "score", "text"]
TABLE = lines([NAMES, *ROWS])
FRAME = pd.DataFrame(RECORDS)
MONKEY = [
    ["Respondent ID", "Start Date", "Which do you use?", "", "Why?"],
    ["", "", "App", "Web", "Open-Ended Response"],
]
ANALYTICS = "# ------\n# All Web Site Data\n# Pages, by title\n# ------\n\n" + TABLE

#: Each file, and the columns that it has. The last of them holds the messages.
EXPORTS = {
    "qualtrics.csv": (lines(QUALTRICS + ROWS), QUALTRICS[0]),
    "qualtrics.xlsx": (workbook(QUALTRICS[:2] + ROWS), QUALTRICS[0]),
    "surveymonkey.csv": (
        lines(MONKEY + [[100 + row, day, "App" * (row % 2), "Web", text] for row, (day, _, text) in enumerate(ROWS)]),
        ["Respondent ID", "Start Date", "Which do you use?: App", "Which do you use?: Web", "Why?"],
    ),
    "two_levels.xlsx": (
        workbook([["day", "Review"], [None, "score", "text"], *ROWS], ["A1:A2", "B1:C1"]),
        ["day", "Review: score", "Review: text"],
    ),
    "hxl.csv": (lines([NAMES, ["#date", "#affected", "#description"], *ROWS]), NAMES),
    "analytics.csv": (ANALYTICS + f",{FRAME.score.sum()},\n", NAMES),
    "bank.csv": (
        "Konto:;DE02 1203\nVon:;01.03.2024\nSaldo:;1.204,50 EUR\n\n" + lines([NAMES, *ROWS], ";"),
        NAMES,
    ),
    "bank_summary.csv": ("Description,,Amount\nOpening balance,,12.50\nClosing balance,,80.00\n\n" + TABLE, NAMES),
    "salesforce.csv": (TABLE + '\n\n"Open cases"\n"Copyright (c) 2024, all rights reserved."\n"Acme"\n', NAMES),
    "psql.csv": (lines([NAMES, *ROWS], "|") + "(12 rows)\n", NAMES),
    "sqlcmd.csv": (lines([NAMES, ["---", "-----", "----"], *ROWS]) + "\r\n(12 rows affected)\r\n", NAMES),
    "markdown.csv": (lines([["", *row, ""] for row in [NAMES, ["---", "--:", ":--"], *ROWS]], "|"), NAMES),
    "google_ads.csv": ("Campaign report\n" + TABLE + f"Total: Account,{FRAME.score.sum()}, --\n", NAMES),
    "linkedin.csv": ('Notes:\n"When you export your data, some addresses may be missing."\n\n' + TABLE, NAMES),
    "powershell.csv": ("#TYPE System.Management.Automation.PSCustomObject\r\n" + TABLE, NAMES),
    "mongoexport.json": (
        json_lines({"_id": {"$oid": f"{row:024x}"}} | one for row, one in enumerate(RECORDS)),
        ["_id.$oid", "score", "text"],
    ),
    "worldbank.csv": (TABLE + ",,\n,,\nData from database: Indicators,,\nLast Updated: 03/28/2024,,\n", NAMES),
    "powerbi.xlsx": (workbook([NAMES, *ROWS, [], ["Applied filters:\nYear is 2024"]]), NAMES),
    "notes.xlsx": (workbook(NOTES + ROWS), NAMES),
    "stray.xlsx": (workbook([NAMES, *ROWS], Z900="x"), NAMES),
    "savedrecs.txt": (READ_OTHERWISE_ONCE["savedrecs.txt"], ["PY", "TC", "TI"]),
    "titled.txt": ("Cases of March\n" + lines([NAMES, *ROWS], "\t"), NAMES),
    "header_ends_in_comma.csv": (lines([[*NAMES, ""], *ROWS]), NAMES),
    "zendesk.json": (json.dumps({"tickets": RECORDS, "count": N, "next_page": None}, indent=2), ["score", "text"]),
    "elastic.json": (
        json.dumps({"took": 3, "hits": {"total": {"value": N}, "hits": [{"_source": one} for one in RECORDS]}}),
        ["_source.score", "_source.text"],
    ),
    "firebase.json": (
        json.dumps({"cases": {f"-N{row}x": one for row, one in enumerate(RECORDS)}}),
        ["index", "score", "text"],
    ),
    "sheets.json": (json.dumps({"range": "A1:C13", "values": [NAMES, *ROWS]}), NAMES),
    "lists.json": (json.dumps(FRAME.to_dict("list")), ["score", "text"]),
    "series.json": (FRAME["text"].to_json(), ["text"]),
    "table.json": (FRAME.to_json(orient="table"), ["index", "score", "text"]),
    **{
        f"{way}.json": (FRAME.to_json(orient=way), ["score", "text"])
        for way in ("columns", "index", "split", "records")
    },
    "named_index.json": (FRAME.rename(index="r{}".format).to_json(), ["index", "score", "text"]),
    "endnote.txt": (READ_OTHERWISE_ONCE["endnote.txt"], ["type_of_reference", "title"]),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_of_another_tool_gives_its_table_and_reads_back(read, tmp_path, name):
    content, columns = EXPORTS[name]
    table = read(content, name)
    assert (sorted(table.columns), table.text(columns[-1])) == (sorted(columns), TEXTS)
    for suffix in ("csv", "xlsx", "jsonl", "parquet"):
        write_table(table, tmp_path / f"out.{suffix}", {"label": ["a"] * N})
        again = read_table(tmp_path / f"out.{suffix}")
        assert again.row_hashes(table.columns).tolist() == table.row_hashes(table.columns).tolist()


@pytest.mark.parametrize(
    "rows",
    [
        [["text", "label"], *([text, "a"] for text in TEXTS), ["", ""], ["One that nobody has labeled", ""]],
        [["text", "label"], *([text, "a"] for text in TEXTS), ["Note: the box was open", "b"]],
        [["title", "abstract", "year"], *([text, text, 2020] for text in TEXTS), ["A paper with no abstract", "", ""]],
        [NAMES, ["-", "-", "-"], *ROWS],
        [NAMES, *ROWS, ["Total: nonsense", 3, "A review"]],
        [NAMES, ["unknown", "n/a", "No idea when"], *ROWS],
        [NAMES, ["", "refused", "Would not say"], *ROWS],
        [NAMES, *ROWS, ["2024-04-01 10:00:00", "", ""]],
        [["text", "n", ""], ["First", 1, "see me"], *([text, 2, ""] for text in TEXTS)],
        [["text", "tag"], ["#sale now on", "#ad"], *([text, "x"] for text in TEXTS)],
    ],
)
def test_a_row_that_may_be_data_stays(read, rows):
    assert len(read(lines(rows))) == sum(map(any, rows)) - 1


def test_verbatim_keeps_the_rows_that_are_left_out(read):
    content = lines(QUALTRICS + ROWS + [["Source: us", "", ""]])
    assert [len(read(content, verbatim=verbatim)) for verbatim in (False, True)] == [N, N + 3]
    assert ["--verbatim" in read(content).notes[0], "--last-row" in read(content).notes[1]] == [True, True]
    assert len(read(content, last_row=N + 4)) == N + 1


def test_a_second_table_is_refused_with_the_flag_that_works(read):
    content = ANALYTICS + "\nDay Index,Users\n" + "".join(f"3/{day}/24,5\n" for day in range(1, 40))
    with pytest.raises(FewlabelError, match=r"Line 20 .* --last-row 19"):
        read(content)
    assert read(content, last_row=19).text("text") == TEXTS


def test_a_file_that_is_cut_off_is_still_refused(read):
    with pytest.raises(FewlabelError, match="Line 14"):
        read(TABLE + "2024-03-2")


def test_merged_cells_and_error_values(read):
    table = read(READ_OTHERWISE_ONCE["merged.xlsx"], "a.xlsx")
    assert (table.text("label")[:4], table.text("score")[7]) == (["a", "a", "a", None], "#N/A")
    assert "#N/A: 1" in table.notes[0]
    assert (
        read(workbook([["x", "y"], [1.234, "a"], [950, "b"], ["#N/A", "c"]]), "a.xlsx").values(["x"])["x"][0] == 1.234
    )


def test_merged_cells_of_an_opendocument_sheet(read):
    def row(*cells, repeated=1):
        return f'<table:table-row table:number-rows-repeated="{repeated}">{"".join(cells)}</table:table-row>'

    def cell(text, height=1):
        spanned = f'table:number-rows-spanned="{height}"'
        return f'<table:table-cell office:value-type="string" {spanned}><text:p>{text}</text:p></table:table-cell>'

    gap, covered = '<table:table-cell table:number-columns-repeated="2"/>', "<table:covered-table-cell/>"
    rows = [row(gap, repeated=2), row(gap, cell("text"), cell("label")), row(gap, cell(TEXTS[0]), cell("a", 2))]
    rows += [row(gap, cell(TEXTS[1]), covered), row(gap, cell(TEXTS[2]))]
    sheets = {"Cover": row(gap, gap, cell("x", 9)), "Data": "".join(rows)}
    tables = "".join(f'<table:table table:name="{name}">{rows}</table:table>' for name, rows in sheets.items())
    spaces = " ".join(
        f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"' for one in ("office", "table", "text")
    )
    content = zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{tables}</office:document-content>",
        }
    )
    assert read(content, "a.ods").text("label") == ["a", "a", None]
    assert read(content, "a.ods", verbatim=True).text("label") == ["a", None, None]


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def as_dot_net_writes(content):
    """Return a workbook with a prefix on each tag of its sheet."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(members | {sheet: re.sub(rb"(</?)(?=\w)", rb"\1x:", members[sheet]).replace(b"xmlns=", b"xmlns:x=")})


@pytest.mark.parametrize("content", [TABLE, "<html><table><tr><td>day</td></tr></table></html>"])
def test_text_under_a_workbooks_name_is_called_so(read, content):
    with pytest.raises(FewlabelError, match=r"not a workbook.*save it as \.xlsx"):
        read(content, "report.xls")


def test_a_formula_without_a_saved_value_is_refused(read):
    def by_xlsxwriter(*value):
        with xlsxwriter.Workbook(content := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["n", "twice"])
            sheet.write(1, 0, 4)
            sheet.write_formula(1, 1, "=A2*2", None, *value)
        return content.getvalue()

    by_openpyxl = READ_OTHERWISE_ONCE["formulas.xlsx"]
    for content, cell in ((by_openpyxl, "B5"), (as_dot_net_writes(by_openpyxl), "B5"), (by_xlsxwriter(), "B2")):
        with pytest.raises(FewlabelError, match=f"Cell {cell} .* no saved value"):
            read(content, "a.xlsx")
    for content in (by_xlsxwriter(8), as_dot_net_writes(by_xlsxwriter(8))):
        assert read(content, "a.xlsx").text("twice") == ["8"]


@pytest.mark.parametrize("cell", ["Z1000000", "XFD5000", "XFD1048576"])
def test_a_stray_cell_far_out_is_named(read, cell):
    with pytest.raises(FewlabelError, match=f"reaches out to {cell}"):
        read(workbook([NAMES, *ROWS], **{cell: "x"}), "a.xlsx")


def test_several_lists_in_json_need_a_key(read):
    content = json.dumps({"data": RECORDS, "includes": {"users": [{"name": "a"}] * 5}})
    with pytest.raises(AmbiguousFileError, match=r"'data' \(12 items\), 'includes.users'.*--json-key") as refusal:
        read(content, "a.json")
    assert [len(read(content, "a.json", **choice)) for choice in refusal.value.choices] == [N, 5]
    with pytest.raises(FewlabelError, match="under 'data'"):
        read(content, "a.json", json_key="rows")
    assert len(read(f"{content}\n{content}\n", "pages.jsonl", json_key="data")) == 2 * N


NESTED = [
    {"user": {"name": "a", "place": {"city": "Oslo"}}, "tags": ["x"], "label": ["billing"]},
    {"user": {"name": "b", "place": None}, "tags": ["x", "y"], "label": []},
    {"user": None, "tags": [], "label": []},
]


def load(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_objects_and_lists_go_out_as_they_came(read, tmp_path, suffix):
    table = read(json_lines(NESTED) if suffix == "jsonl" else parquet(pa.Table.from_pylist(NESTED)), f"a.{suffix}")
    assert table.record(0) == {"user.name": "a", "user.place.city": "Oslo", "tags": "x", "label": "billing"}
    out = tmp_path / f"out.{suffix}"
    write_table(table, out, {"label": ["billing", "login", None]})
    assert load(out) == [NESTED[0], NESTED[1] | {"label": ["login"]}, NESTED[2]]
    write_table(table.take([0]), out, {"user.name": ["c"]}, columns=["user.name"])
    assert load(out) == [{"user": {"name": "c"}}]  # A to-do file must not give a hidden field away.


def test_label_studios_export_gives_its_data_and_choices_but_no_prediction(read):
    chosen = [{"result": [{"from_name": "topic", "value": {"choices": ["login"]}}]}]
    tasks = [{"id": 1, "data": RECORDS[0], "annotations": chosen}, {"id": 2, "data": RECORDS[1], "annotations": []}]
    table = read(json.dumps([task | {"predictions": chosen} for task in tasks]), "a.json")
    assert (table.columns, table.text("topic")) == (["id", "data.score", "data.text", "topic"], ["login", None])


@pytest.mark.parametrize(
    "reference",
    [
        "TY  - JOUR\r\nAU  - Ng, A\r\nAU  - Li, B\r\nTI  - A title\r\nAB  - One\r\ntwo\r\nLB  - Ng1\r\nER  - \r\n\r\n",
        "1.\nTY  - JOUR\nT1  - A title\nN2  - One\nN2  - two\nA1  - Ng, A\nA1  - Li, B\nXY  - z\nER  -\nLink: x\n\n",
        "\ufeffTY  - JOUR\nTI  - A title\nAB  - One two\nAU  - Ng, A\nAU  - Li, B\n",
        "TY - JOUR\nTI - A title\nAB\xa0\xa0- One two\nAU - Ng, A\nAU - Li, B\nER\n",
        "PMID- 1\nTI  - A title\nAB  - One\n      two\nAU  - Ng, A\nAU  - Li, B\n\n",
        "FN Clarivate\nVR 1.0\nPT J\nAU Ng, A\n   Li, B\nTI A\n   title\nAB One two\nER\n\n",
    ],
)
@pytest.mark.parametrize("name", ["a.ris", "a.txt"])
def test_references(read, reference, name):
    table = read(reference * 3, name)
    assert (len(table), table.columns[:2], table.find("label")) == (3, ["title", "abstract"], None)
    assert list(table.select(["title", "abstract", "authors"]).record(2).values()) == [
        "A title",
        "One two",
        "Ng, A; Li, B",
    ]


@pytest.mark.parametrize(
    "stored", [lambda row: {"bytes": picture(row), "path": "a.ppm"}, picture, lambda row: [picture(row)]]
)
def test_pictures_and_class_names_in_parquet(read, tmp_path, stored):
    columns = {"scan": [{"image": stored(row)} for row in range(N)], "label": [0, 2] + [-1] * (N - 2)}
    table = read(parquet(columns, label=CLASS_LABEL), "a.parquet")
    assert (table.text("label")[:3], table.class_names("label")) == (["billing", "login", None], TOPICS)
    assert infer_and_read(table)[0].kinds["scan.image"] == "image"
    assert len(set(table.text("scan.image"))) == N and max(map(len, table.text("scan.image"))) < 20
    for labels, expected in ((TOPICS * 4, [0, 1, 2] * 4), (["login", "other"] * 6,) * 2):
        write_table(table, tmp_path / "out.parquet", {"label": labels})
        assert pq.read_table(tmp_path / "out.parquet").to_pydict() == columns | {"label": expected}
        assert read_table(tmp_path / "out.parquet").text("label") == labels


def test_the_pictures_of_a_large_file_stay_on_disk(read, monkeypatch):
    content, rows = parquet({"image": [*map(picture, range(N)), None]}), [7, N, 2, 7, 0]
    hashes = read(content, "a.parquet").row_hashes(["image"])
    monkeypatch.setattr(parquet_files, "_LOADED_CELLS", 0)
    monkeypatch.setattr(parquet_files, "_SCAN_BYTES", 200)
    table = read(content, "a.parquet")
    assert max(map(len, table.batches())) < 5
    assert table.take(rows).row_hashes(["image"]).tolist() == hashes[rows].tolist()
    cells = infer_and_read(table.take(rows))[1]["image"].tolist()
    expected = [None if row == N else picture(row) for row in rows]
    assert isinstance(cells[0], SpooledPicture) and [cell and bytes_of(cell) for cell in cells] == expected
    assert pickle.loads(pickle.dumps(cells)) == expected  # As a Dask worker gets them.


def test_a_parquet_folder_has_only_its_live_parts(tmp_path):
    files = READ_OTHERWISE_ONCE["delta"] | {
        "zip=10001/old part.parquet": parquet({"text": ["dropped"]}),
        "_delta_log/1.json": json_lines([{"commitInfo": {}}, {"remove": {"path": "zip=10001/old%20part.parquet"}}]),
        "_SUCCESS": "",
        "more.csv": "text\nx\n",
    }
    table = read_table(save(tmp_path / "data", files))
    assert (table.text("text"), set(table.text("zip")), table.columns) == (TEXTS, {"00501"}, ["text", "zip"])
    assert table.notes == ["Files left out, as they are not Parquet: 1 ('more.csv')."]


def test_files_that_a_folder_of_images_leaves_out_are_counted(tmp_path):
    files = dict.fromkeys(["_DSC1.HEIC", "z.cr2", ".DS_Store", *(f"{row}.xmp" for row in range(9))], "")
    table = read_table(save(tmp_path / "data", files))
    assert table.text("image") == ["_DSC1.HEIC"] and ": 10 (" in table.notes[0] and "'z.cr2'" in table.notes[0]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("https://example.org/{}.jpg?w=2", "not downloaded"), ("[0.{} 0.2 0.3 ... 0.4 0.5 0.6]", "cut short")],
)
def test_a_column_that_only_stands_for_pictures_or_vectors_is_not_learned_as_text(read, caplog, cell, cause):
    frame = pd.DataFrame({"x": [cell.format(row) for row in range(N)]})
    with pytest.raises(FewlabelError, match=cause):
        infer_and_read(frame)[0]
    assert infer_and_read(frame.assign(text=TEXTS))[0].kinds == {"x": "ignore", "text": "text"} and cause in caplog.text
    assert infer_and_read(frame, None, {"x": "text"})[0].kinds == {"x": "text"}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "-20"], [1, None, -20]),
        (["1.50", "2.25"], [1.5, 2.25]),
        (["3", "0.30000000000000004", "1e-05"], [3, 0.1 + 0.2, 1e-5]),
        (["1,5", "2"], [1.5, 2]),
        (["007", "8"], None),
        (["1.10", "1.2"], None),
        (["1", "NA"], None),
        (["+49", "+33"], None),
        (["12345678901234567890", "1"], None),
        (["0.12345678901234567890123", "1"], None),
    ],
)
def test_a_csv_files_numbers_go_out_as_numbers_where_nothing_is_lost(read, tmp_path, suffix, cells, expected):
    write_table(read(lines([["x", "y"], *([cell, "a"] for cell in cells)], ";")), tmp_path / f"out.{suffix}")
    assert [row["x"] for row in load(tmp_path / f"out.{suffix}")] == (expected or cells)


@pytest.mark.parametrize(
    ("name", "n_rows", "kinds"),
    [
        ("savedrecs.txt", 40, {"TI": "text"}),
        ("survey.csv", 60, {"Q1": "number", "StartDate": "date"}),
        ("notes.xlsx", 20, {"Age": "number"}),
        ("tickets.json", 60, {"description": "text"}),
        ("refs.ris", 30, {"abstract": "text"}),
        ("doccano.jsonl", 60, {"label": "category"}),
        ("pictures.parquet", 60, {"image": "image"}),
    ],
)
def test_public_cases(shared, name, n_rows, kinds):
    table = read_table(shared(f"cases/{name}"))
    assert len(table) == n_rows and kinds.items() <= infer_and_read(table)[0].kinds.items()


def test_the_public_case_of_addresses(shared):
    table = read_table(shared("cases/urls.csv"))
    with pytest.raises(FewlabelError, match="not downloaded"):
        infer_and_read(table, table.columns[:1])[0]
