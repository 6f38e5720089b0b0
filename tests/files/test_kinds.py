"""Time stamps, amounts, durations, vectors and hashes, as other tools write them."""

import hashlib
import string

import numpy as np
import pandas as pd
import pytest

from fewlabel.files.reading import read_table
from fewlabel.schema.inference import infer_and_read
from fewlabel.schema.schema import Schema
from fewlabel.schema.values import as_vectors

rng = np.random.default_rng(0)
TIMES = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 500_000, 60), unit="min")


@pytest.fixture
def typed(read):
    """Return the kind and the values of a CSV column, after checking that its stored schema gives them again."""

    def kind_and_values(cells, name="x"):
        table = read(pd.DataFrame({name: list(cells), "n": rng.random(len(cells))}).to_csv(index=False), header_row=1)
        schema, values = infer_and_read(table)
        pd.testing.assert_frame_equal(Schema.from_json(schema.to_json()).read(table), values)
        return schema.kinds[name], values[name]

    return kind_and_values


@pytest.mark.parametrize(
    ("form", "hours_ahead"),
    [
        ("%d/%b/%y %I:%M %p", 0),  # Jira
        ("%a, %d %b %Y %H:%M:%S +0530", 5.5),  # Mail
        ("%a, %d %b %Y %H:%M:%S -0700 (PDT)", -7),
        ("%a, %d %b %Y %H:%M:%S GMT", 0),
        ("%a %b %d %H:%M:%S +0000 %Y", 0),  # Twitter
        ("%a %b %d %H:%M:%S %Y -0500", -5),  # git
        ("%a %b %d %H:%M:%S CET %Y", 1),  # Java
        ("%a %b %d %Y %H:%M:%S GMT-0400 (Eastern Daylight Time)", -4),  # JavaScript
        ("%Y/%m/%d %I:%M:%S %p GMT+1", 1),  # Google Forms
        ("%Y/%m/%d %I:%M:%S %p EST", -5),
        ("%d/%b/%Y:%H:%M:%S -0700", -7),  # Apache
        ("%B %d, %Y at %I:%M%p", 0),  # IFTTT
        ("%A, %B %d, %Y %I:%M %p", 0),  # Outlook
        ("%b %d, %Y, %I:%M:%S %p PST", -8),
        ("%d-%b-%y %I.%M.%S.000000 %p", 0),  # Oracle
        ("%Y:%m:%d %H:%M:%S", 0),  # Exif
        ("%Y-%m-%d %H:%M:%S UTC", 0),  # BigQuery
        ("%Y-%m-%d %H:%M:%S.000 +0100 CET", 1),  # Go
        ("%Y-%m-%dT%H:%M:%S+01:00[Europe/Paris]", 1),
        ("%Y-%m-%d %H:%M:%S+02", 2),  # PostgreSQL
        ("%Y%m%dT%H%M%SZ", 0),  # iCalendar
        ("%d%b%Y:%H:%M:%S", 0),  # SAS
        ("%a %m/%d/%Y %I:%M %p", 0),
        ("%d.%m.%Y %H.%M", 0),
    ],
)
def test_time_stamps_are_dates_in_utc(typed, form, hours_ahead):
    kind, values = typed((TIMES + pd.Timedelta(hours=hours_ahead)).strftime(form))
    assert (kind, values.tolist()) == ("date", TIMES.tolist())


@pytest.mark.parametrize("unit", ["s", "ms", "us"])
def test_unix_times_are_dates_if_their_column_says_so(typed, unit):
    counts = TIMES.as_unit(unit).astype("int64")
    kind, values = typed(counts, "createdAt")
    assert (kind, values.tolist()) == ("date", TIMES.tolist())
    assert typed(counts, "account")[0] == "id"
    assert typed(rng.integers(1, 900, 60), "time")[0] == "number"


def test_serial_days_are_dates_if_their_column_says_so(typed):
    assert typed([45361, 45362.5], "Order date")[1].tolist() == [
        pd.Timestamp("2024-03-10"),
        pd.Timestamp("2024-03-11 12:00"),
    ]
    assert typed([45361, 45362.5], "load_time")[0] == "number"


def test_words_among_dates_count_as_empty(typed):
    words = [f"ask {name}" for name in string.ascii_lowercase[:20]]
    kind, values = typed([*TIMES.strftime("%m/%d/%y"), *words])
    assert (kind, values.isna().sum()) == ("date", 20)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$56.7M", "$900K", "$1.2B", "$950", "-$3m"], [56.7e6, 900e3, 1.2e9, 950, -3e6]),
        (["1.2k", "15K", "3M", "870"], [1200, 15e3, 3e6, 870]),
        (["€1.5 million", "€2 bn"], [1.5e6, 2e9]),
        (["1,5M €", "20 €"], [1.5e6, 20]),
        (["USD 12.50", "USD 3"], [12.5, 3]),
        (["US$ 1,200.00", "US$ 3.10"], [1200, 3.1]),
        (["512 KB", "1.5 MB", "2GiB", "20 B"], [512e3, 1.5e6, 2**31, 20]),
        (["5m", "7.5m"], [5, 7.5]),
        (["5 min", "7 min"], [5, 7]),
        (["1:02:03", "4:13", "27:00:00.5", "75:30"], [3723, 253, 97200.5, 4530]),
        (["PT4M13S", "PT1H", "P1DT2H", "P0D"], [253, 3600, 93600, 0]),
        (["0 days 01:00:00", "2 days 00:00:01.500000", "1 day, 2:00:00"], [3600, 172801.5, 93600]),
        (["1h 30m", "45m", "2 hrs 5 mins", "1w 2d", "20s"], [5400, 2700, 7500, 777600, 20]),
        (["12:30 AM", "9:15 am", "12:00 PM", "1:00:30 PM"], [1800, 33300, 43200, 46830]),
    ],
)
def test_amounts_and_durations_are_numbers(typed, cells, expected):
    kind, values = typed(cells)
    assert (kind, values.tolist()) == ("number", pytest.approx(expected))


@pytest.mark.parametrize(
    "printed",
    [
        str,
        repr,
        lambda row: str(row[None]),
        lambda row: str(list(row)),
        lambda row: str(tuple(row.tolist())),
        lambda row: "{" + ",".join(map(str, row)) + "}",
        lambda row: f"tensor({row.tolist()}, device='cuda:0')",
    ],
)
def test_printed_vectors_are_vectors(typed, printed):
    matrix = rng.normal(size=(20, 30)).astype(np.float32)
    kind, values = typed([printed(row) for row in matrix])
    assert kind == "vector"
    np.testing.assert_allclose(as_vectors(values), matrix, atol=1e-6)


def test_numbers_in_parentheses_are_no_vectors(typed):
    assert typed(["(1,200)", "(3,400)"])[1].tolist() == [-1200, -3400]
    for cells in (["(0, 10]", "(10, 20]"], ["[0, 10)", "[10, 20)"], ["(020) 7946 0958", "(020) 7946 0111"]):
        assert typed(cells * 3)[0] == "category"


def test_hashes_are_ids(typed):
    digests = [hashlib.sha1(bytes([row])).hexdigest() for row in range(200)]
    tokens = ["".join(rng.choice(list(string.ascii_letters + string.digits), 11)) for _ in range(200)]
    addresses = [":".join(digest[at : at + 2] for at in range(0, 12, 2)) for digest in digests]
    signed = rng.integers(-(2**63), 2**63 - 1, 200)
    for cells in (digests, [digest[:7] for digest in digests], tokens, addresses, signed):
        assert typed(cells)[0] == "id"
    assert infer_and_read(pd.DataFrame({"x": signed, "n": 1.5}), has_embeddings=True)[0].kinds["x"] == "id"


@pytest.mark.parametrize(
    "form", ["{}.{}oz", "{}-okt-19{:02}", "{}'{}\"", "${}-${}", "20{:02}-W{:02}", "day{}@10:{:02}"]
)
def test_a_measurement_that_cannot_be_parsed_is_no_id(typed, form):
    assert typed([form.format(first, second) for first in range(1, 9) for second in range(1, 9)])[0] == "text"


def test_public_cases(shared):
    def kinds(name):
        return infer_and_read(read_table(shared(f"cases/{name}")))[0].kinds

    assert list(kinds("stamps.csv").values()) == ["text", *["date"] * 9]
    assert (kinds("staff.csv")["end_date"], kinds("vectors.csv")["embedding"]) == ("date", "vector")
