from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewlabel.errors import FewlabelError
from fewlabel.files.reading import read_table
from fewlabel.files.resaving import same_cell


@pytest.fixture
def column(read):
    def values(cells, delimiter=";", **options):
        table = read(f"name{delimiter}x\n" + "".join(f'a{delimiter}"{cell}"\n' for cell in cells), **options)
        return table.values(["x"])["x"]

    return values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.234,5", "-2"], [1.5, 1234.5, -2]),
        (["1.5", "1,234.5", "1e3"], [1.5, 1234.5, 1000]),
        (["1\u00a0234,5", "7"], [1234.5, 7]),
        (["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567]),
        (["$1,200.50", "-$3", "($4.25)"], [1200.5, -3, -4.25]),
        (["1.234,50-", "7,25", "3,00-"], [-1234.5, 7.25, -3]),
        (["39.1 mm", "40mm", " ４１ "], [39.1, 40, 41]),
        (["5%", "12.5 %", "−3%"], [5, 12.5, -3]),
        (["1.5", "NA", "", "#DIV/0!", "?", "inf"], [1.5, np.nan, np.nan, np.nan, np.nan, np.inf]),
    ],
)
def test_numbers_as_people_write_them(column, cells, expected):
    np.testing.assert_array_equal(column(cells), expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["9007199254740993", "1"],
        ["5 kg", "5 g"],
        ["NA", "None"],
        ["1", "2", "many"],
        ["1.2.3", "1.10.2"],
    ],
)
def test_text_that_looks_like_numbers_stays_text(column, cells):
    assert column(cells).tolist() == cells


def test_an_ambiguous_number_is_settled_by_the_file_or_by_the_user(column, read):
    with pytest.raises(FewlabelError, match=r"Row 1 of column 'x' has '1.234'.*--decimal"):
        column(["950", "1.234"])
    assert column(["950", "1.234"], decimal=",").tolist() == [950, 1234]
    assert column(["950", "1.234"], decimal=".").tolist() == [950, 1.234]
    assert column(["950", "1,234"], delimiter=",").tolist() == [950, 1234]
    assert read("x;y\n950;1,5\n1.234;2\n").values(["x", "y"])["x"].tolist() == [950, 1234]


def test_a_slip_among_numbers_counts_as_empty_and_is_named(read):
    table = read("x,y\n" + "1.5,a\n" * 30 + "about 2,b\n")
    assert table.values(["x"])["x"].isna().tolist() == [False] * 30 + [True]
    assert "'about 2' in row 30" in table.notes[0]
    assert table.values(["x"], keep_text=["x"])["x"].tolist()[-2:] == ["1.5", "about 2"]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-03-25"],
        ["2024/2/1", "2024/3/25"],
        ["2024-02-01T01:00:00+01:00", "2024-03-25 00:00:00"],
        ["01/02/2024", "25/03/2024"],
        ["2/1/24", "3/25/24 12:00 AM"],
        ["1.2.2024", "25.3.2024"],
        ["1 Feb 2024", "March 25, 2024"],
    ],
)
def test_dates_as_people_write_them(column, cells):
    assert column(cells).tolist() == [datetime(2024, 2, 1), datetime(2024, 3, 25)]


def test_an_ambiguous_date_is_settled_by_the_user(column):
    with pytest.raises(FewlabelError, match=r"'01/02/2024'.*--date-order"):
        column(["01/02/2024"])
    assert [column(["01/02/2024"], date_order=order)[0].month for order in ("dmy", "mdy")] == [2, 1]


def test_typed_columns(tmp_path):
    cells = {
        "price": [Decimal("1.50"), None],
        "day": [date(2024, 1, 2), None],
        "time": [datetime(2024, 1, 2, 3, tzinfo=UTC), None],
        "flag": [True, None],
        "kind": pa.array(["a", None]).dictionary_encode(),
        "embedding": [[0.5, 1.0], [0.0, 2.0]],
    }
    pq.write_table(pa.table(cells), tmp_path / "a.parquet")
    values = read_table(tmp_path / "a.parquet").values(list(cells))
    assert values.iloc[0, :5].tolist() == [1.5, datetime(2024, 1, 2), datetime(2024, 1, 2, 3), "true", "a"]
    assert values.iloc[1, :5].isna().all()
    assert np.stack(values["embedding"]).tolist() == cells["embedding"]


def test_row_hashes_never_change(read):
    """Jobs on disk hold them."""
    assert read("a,b\n1.5,x\n,é\n").row_hashes(["a", "b"]).tolist() == [1325035080492517221, 1534328564546404]


def test_row_hashes_tell_rows_apart(read):
    cells = ["a,b", "b,a", "ab,", ",ab", "A,b", "1,x", "1.01,x", "-1,x", "NA,x", ",x", "65535.01,x", "65535.02,x"]
    cells += ["1700000000.123,x", "1700000000.124,x", "12345678901234567890,x", "12345678901234567891,x"]
    assert len(set(read("p,q\n" + "\n".join(cells)).row_hashes(["p", "q"]).tolist())) == len(cells)


def test_row_hashes_survive_saving_and_do_not_depend_on_other_rows(read):
    before = read("a,b,c,d\n1.50,true,=1+1,0.30000000000000004\n")
    after = read("a;b;c;d\n1,5;TRUE;'=1+1;0,3\nword;word;word;word\n")
    assert before.row_hashes(before.columns)[0] == after.row_hashes(after.columns)[0]


@pytest.mark.parametrize(
    ("original", "saved", "same"),
    [
        ("007", "7", True),
        ("", "", True),
        ("12345678901234567890", "1.23457E+19", True),
        ("12345678901234567890", "12345678901234500000", True),
        ("3.14159265358979", "3,141592654", True),
        ("2024-03-25", "3/25/2024", True),
        ("Łódź", "?ód?", True),
        ("café", "cafÃ©", True),
        ("It's so", "it’s so", True),
        ("3700", "3.700", True),
        ("11431", "$11,431.00", True),
        ("0.5", "50%", True),
        ("2024-05-17", "17-May-24", True),
        ("2024-05-17", "May 17, 2024", True),
        ("2024-05-17", "45429", True),
        ("1-2", "02-Jan", True),
        ("NaN", "nan", True),
        ("2024-05-17", "45430", False),
        ("-5", "5", False),
        ("1.5", "15", False),
        ("👍", "👎", False),
        ("12345678901234567890", "1.23458E+19", False),
        ("3.4", "3", False),
        ("2024-03-25", "3/26/2024", False),
        ("猫", "犬", False),
        ("spam", "", False),
    ],
)
def test_same_cell_forgives_only_what_a_spreadsheet_does(original, saved, same):
    assert same_cell(original, saved) is same
