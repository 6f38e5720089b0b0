import csv
import json
import stat
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from fewlabel.errors import FewlabelError
from fewlabel.files import limits
from fewlabel.files.reading import read_table
from fewlabel.files.writing import write_table

FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "{=1}", '=HYPERLINK("x","y")', "-5 apples", "a;=1"]
TRICKY = [*FORMULAS, "-5", "-5.5", "007", "1.50", "1e5", "NA", "true", "a\x01b", " a ", '"', "a\r\nb", "<r><f/></r>"]
TEXT = st.sampled_from(TRICKY) | st.text(st.characters(codec="utf-8", exclude_characters="\ufffe\uffff"), min_size=1)
TYPED = {
    "text": TEXT,
    "whole": st.integers(-(10**14), 10**14),
    "real": st.floats(allow_nan=False, allow_infinity=False),
    "flag": st.booleans(),
}
RECORDS = st.lists(
    st.fixed_dictionaries({name: st.none() | cell for name, cell in TYPED.items()}), min_size=1, max_size=5
)


def load(path):
    """Read rows with libraries that share nothing with fewlabel's readers."""
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    if path.suffix == ".xlsx":
        cells = list(openpyxl.load_workbook(path).active.iter_rows())
        assert not [cell for row in cells for cell in row if cell.data_type == "f"]
        header, *rows = [[unescape(c.value) if isinstance(c.value, str) else c.value for c in row] for row in cells]
    else:
        with path.open(newline="", encoding="utf-8-sig") as file:
            header, *rows = csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ",", strict=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


def save(path, records):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    elif path.suffix == ".xlsx":
        save(path.with_suffix(".jsonl"), records)  # openpyxl refuses control characters.
        write_table(read_table(path.with_suffix(".jsonl")), path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, records[0], delimiter="\t" if path.suffix == ".tsv" else ",")
            writer.writeheader()
            writer.writerows(records)


def is_plain_number(text):
    try:
        float(text.replace(",", "").rstrip("%"))
    except ValueError:
        return False
    return text[0] not in "\t\r"


def check_cell(before, after, source, target):
    if source in ("csv", "tsv") and before is not None:
        before = str(before)
    if before is None:
        assert after in (None, "")
    elif isinstance(before, str) and target in ("csv", "tsv"):
        assert after == ("'" + before if before[0] in "=+-@\t\r" and not is_plain_number(before) else before)
    elif target in ("csv", "tsv"):
        assert json.loads(after) == before or float(after) == before
    elif source in ("csv", "tsv"):
        assert after == before or float(before) == after
    else:
        assert after == before
        assert type(after) is type(before) or ("xlsx" in (source, target) and isinstance(before, float))


@pytest.mark.parametrize("source", FORMATS)
@settings(max_examples=15, phases=[Phase.explicit, Phase.generate])  # Shrinking takes minutes.
@given(RECORDS)
@example([{"text": text, "whole": -5, "real": 0.1 + 0.2, "flag": True} for text in TRICKY])
def test_export_leaves_every_other_cell_as_it_was(tmp_path_factory, source, records):
    folder = tmp_path_factory.mktemp("export")
    records = [
        {"id": f"row {position}", **{name: record[name] for name in TYPED}} for position, record in enumerate(records)
    ]
    save(folder / f"in.{source}", records)
    table = read_table(folder / f"in.{source}")
    labels = [FORMULAS[row % len(FORMULAS)] for row in range(len(table))]
    for target in FORMATS:
        path = folder / f"out.{target}"
        write_table(table, path, {"label": labels})
        for before, after in zip(records, load(path), strict=True):
            assert list(after) == [*before, "label"]
            for name in before:
                check_cell(before[name], after[name], source, target)
        again = read_table(path)
        assert again.text("label") == labels
        assert again.row_hashes(table.columns).tolist() == table.row_hashes(table.columns).tolist()


ARROW_TYPES = pa.table(
    {
        "small": pa.array([1, None], pa.int8()),
        "long": pa.array([2**63 + 1, 5], pa.uint64()),
        "single": pa.array([0.1, 123456789.0], pa.float32()),
        "price": [Decimal("1.50"), Decimal("-2.00")],
        "day": [date(2024, 1, 2), date(1850, 1, 1)],
        "time": [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5)],
        "zoned": pa.array([1, 10**18], pa.timestamp("ns", "Europe/Paris")),
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "view": pa.array(["a", "=b"], pa.string_view()),
        "nested": [{"a": [1]}, None],
        "bytes": [b"\xff", None],
        "nothing": [None, None],
    }
)


def test_parquet_keeps_its_types(tmp_path):
    pq.write_table(ARROW_TYPES, tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet").take([1, 0]).take([1, 0]), tmp_path / "out.parquet", {"x": [1, 2]})
    assert pq.read_table(tmp_path / "out.parquet").drop_columns("x").equals(pq.read_table(tmp_path / "in.parquet"))


@pytest.mark.parametrize("target", FORMATS)
def test_typed_rows_are_recognized_in_every_format(tmp_path, target):
    pq.write_table(ARROW_TYPES, tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet").take([1, 0])
    write_table(table, tmp_path / f"out.{target}")
    again = read_table(tmp_path / f"out.{target}")
    assert [name for name in table.columns if (again.row_hashes([name]) != table.row_hashes([name])).any()] == []


def test_json_keeps_mixed_types_and_missing_keys(tmp_path):
    records = [{"a": 1, "b": {"x": 1}, "c": None}, {"a": 2.5, "b": {"y": [2]}}, {"a": "3", "b": 10**30, "c": True}]
    save(tmp_path / "in.jsonl", records)
    write_table(read_table(tmp_path / "in.jsonl").take([2, 0, 1]), tmp_path / "out.jsonl", {"p": [0.5, np.nan, None]})
    expected = [{**records[2], "p": 0.5}, {**records[0], "p": None}, {**records[1], "p": None}]
    assert repr(load(tmp_path / "out.jsonl")) == repr(expected)


def test_workbook_keeps_mixed_types(tmp_path):
    book = openpyxl.Workbook()
    for cell in ["mixed", "007", 7, 1.5, True, datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 2)]:
        book.active.append([cell])
    book.save(tmp_path / "in.xlsx")
    write_table(read_table(tmp_path / "in.xlsx"), tmp_path / "out.xlsx")
    assert repr(load(tmp_path / "out.xlsx")) == repr(load(tmp_path / "in.xlsx"))


def test_columns_are_replaced_placed_and_dropped(read, tmp_path):
    table = read(",=name ,label,old\n0,a,x,1\n1,b,,2\n")
    new = {"label": np.array(["x", None], dtype=object), "row": np.array([4, 5])}
    write_table(table, tmp_path / "out.csv", new, columns=["row", *table.columns[:3]])
    assert (tmp_path / "out.csv").read_text() == "row,,'=name ,label\n4,0,a,x\n5,1,b,\n"
    assert read_table(tmp_path / "out.csv").columns[2] == "=name"


def test_a_label_column_keeps_its_type_where_the_labels_fit_it(tmp_path):
    frame = pd.DataFrame({"x": [1, 2], "label": pd.array([3, None], "Int64")}, index=["a", "b"])
    frame.to_parquet(tmp_path / "in.parquet")
    for labels, expected in [(["3", "4"], [3, 4]), (["3", "04"], ["3", "04"]), (["3", "cat"], ["3", "cat"])]:
        write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet", {"label": labels})
        assert pd.read_parquet(tmp_path / "out.parquet")["label"].to_dict() == dict(zip("ab", expected, strict=True))


def test_a_spreadsheet_users_csv_stays_in_their_dialect(read, tmp_path):
    write_table(read("name;price\ncafé;-1,5\n".encode("cp1252")), tmp_path / "out.csv", {"confidence": [0.25]})
    assert (tmp_path / "out.csv").read_bytes() == "name;price;confidence\ncafé;-1,5;0,25\n".encode("utf-8-sig")


def test_a_column_to_fill_in_is_formatted_as_text(read, tmp_path):
    write_table(read("x\n1\n"), tmp_path / "todo.xlsx", {"label": [None]})
    assert openpyxl.load_workbook(tmp_path / "todo.xlsx").active.column_dimensions["B"].number_format == "@"


def test_a_failed_export_leaves_the_old_file(read, tmp_path):
    table = read("text\n" + "a" * 40_000 + "\n")
    (tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(FewlabelError, match="Row 0 has 40,000 characters in column 'text'"):
        write_table(table, tmp_path / "out.xlsx")
    assert (tmp_path / "out.xlsx").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "out.xlsx"]


def test_a_private_file_stays_private(read):
    table = read("text\na\n")
    table.path.chmod(0o600)
    write_table(table, table.path, {"label": ["x"]})
    assert (table.path.read_text(), stat.S_IMODE(table.path.stat().st_mode)) == ("text,label\na,x\n", 0o600)


@pytest.mark.parametrize(
    ("name", "message"), [("a.pdf", "end its name"), ("no/a.csv", "no folder"), ("a.xlsx", "1 rows")]
)
def test_a_destination_that_cannot_work_is_refused(read, tmp_path, monkeypatch, name, message):
    monkeypatch.setattr(limits, "XLSX_ROWS", 1)
    with pytest.raises(FewlabelError, match=message):
        write_table(read("text\na\nb\n"), tmp_path / name)


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx"])
def test_infinity_is_text_where_the_format_has_no_such_number(tmp_path, suffix):
    pq.write_table(pa.table({"ratio": [np.inf, -np.inf, 1.5], "name": ["a", "b", "c"]}), tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet"), out := tmp_path / f"out.{suffix}")
    assert list(read_table(out).originals("ratio")) == ["inf", "-inf", 1.5]


@pytest.mark.parametrize("seed", range(3))
def test_a_decimal_becomes_a_number_only_if_no_digit_is_lost(seed, tmp_path):
    rng = np.random.default_rng(seed)
    cells = [f"9.{''.join(map(str, rng.integers(1, 10, count)))}" for count in [*range(11, 19)] * 5]
    lines = [[f"x{number}" for number in range(len(cells))], ["1.5"] * len(cells), cells, [""] * len(cells)]
    (tmp_path / "in.csv").write_text(
        "".join(f"{','.join([name, *line])}\n" for name, line in zip("nabc", lines, strict=True))
    )
    write_table(read_table(tmp_path / "in.csv"), tmp_path / "out.parquet")
    _, *written = pq.read_table(tmp_path / "out.parquet").to_pylist()[1].values()
    assert written == [float(cell) if repr(float(cell)) == cell else cell for cell in cells]
    assert set(map(type, written)) == {float, str}
