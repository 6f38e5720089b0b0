"""Finding rows by their words or their number."""

import pandas as pd
import pytest

from fewlabel import read_table
from fewlabel.web.search import search

TEXTS = ["I can\u2019t top up", "up to the top, I can't", "TOP\u00a0\nUP (a+b) [c] \\d", "Café 1", 'say "hi"']


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("Row 3", [3]),
        ("row #3", [3]),
        ("1", [1, 3]),
        ("row 5", []),
        ("can't", [0, 1]),
        ("CAN\u2019T", [0, 1]),
        ("top up", [0, 1, 2]),
        ('"top up"', [0, 2]),
        ("\u201ctop up\u201d can", [0]),
        ('"top up', [0, 2]),
        ("(a+b) [c] \\d", [2]),
        ("CAFÉ", [3]),
        ('"hi"', [4]),
        ('""', []),
        (".", []),
    ],
)
def test_a_query_finds_its_rows(tmp_path, query, rows):
    pd.DataFrame({"text": TEXTS, "hidden": "top up 1"}).to_csv(tmp_path / "texts.csv", index=False)
    table = read_table(tmp_path / "texts.csv")
    assert search(table, ["text"], query, 10) == rows
    assert search(table, ["text"], query, 1) == rows[:1]
