"""Small made-up files in the shapes that other tools export. Each holds the same twelve messages."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

N = 12
TOPICS = ["billing", "delivery", "login"]
TEXTS = [f"My {TOPICS[row % 3]} went wrong again, case {row * 37 % 101}" for row in range(N)]
SCORES = [row * 7 % 11 for row in range(N)]
DAYS = [f"2024-03-{row + 10} 10:00:00" for row in range(N)]
ROWS = [list(row) for row in zip(DAYS, SCORES, TEXTS, strict=True)]
RECORDS = [{"score": score, "text": text} for score, text in zip(SCORES, TEXTS, strict=True)]


def lines(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def workbook(rows, merged=(), **cells):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    for span in merged:
        book.active.merge_cells(span)
    book.save(content)
    return content.getvalue()


def parquet(columns, **features):
    content = io.BytesIO()
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    pq.write_table(pa.table(columns, metadata=metadata), content)
    return content.getvalue()


def picture(row):
    """Return a red, green or blue PPM file, whose bytes depend on no library."""
    return b"P6 4 4 255\n" + bytes(200 + row if channel == row % 3 else 0 for channel in range(3)) * 16


def save(path, content):
    """Write a file, or a folder from the contents of its files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        for name, part in content.items():
            save(path / name, part)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


QUALTRICS = [
    ["StartDate", "Q1", "Q2"],
    ["Start Date", "How likely are you to recommend us?", "What went wrong?"],
    [json.dumps({"ImportId": name}) for name in ("startDate", "QID1", "QID2_TEXT")],
]
NOTES = [["Staff list"], ["kept by", None, "the office"], ["ask", None, "first"], ["day", "score", "text"]]
CLASS_LABEL = {"_type": "ClassLabel", "names": TOPICS}

#: Files that release 0.1.0 took too, but for other rows, columns or labels.
READ_OTHERWISE_ONCE = {
    "qualtrics.csv": lines(QUALTRICS + ROWS),
    "footnotes.csv": lines([["day", "score", "text"], *ROWS, [""] * 3, ["Source: our own survey", "", ""]]),
    "savedrecs.txt": "PY\tTC\tTI\r\n" + lines([[*row, ""] for row in ROWS], "\t"),
    "endnote.txt": "".join(f"TY  - JOUR\nTI  - {text}\nER  - \n\n" for text in TEXTS),
    "notes.xlsx": workbook(NOTES + ROWS),
    "merged.xlsx": workbook([["score", "text", "label"], *(row[1:] for row in ROWS)], ["C2:C4"], C2="a", A9="#N/A"),
    "formulas.xlsx": workbook([["day", "score", "text"], *ROWS], B5="=B4+1"),
    "doccano.jsonl": json_lines(one | {"label": TOPICS[row : row + 1]} for row, one in enumerate(RECORDS)),
    "nested.jsonl": json_lines({"ticket": record, "tags": ["new"]} for record in RECORDS),
    "urls.csv": lines([["image"], *([f"s3://bucket/{row}.jpg"] for row in range(N))]),
    "hub.parquet": parquet(
        {"image": [{"bytes": picture(row), "path": None} for row in range(N)], "label": [0, 1, 2] + [None] * 9},
        label=CLASS_LABEL,
    ),
    "delta": {
        "zip=00501/part-0.parquet": parquet({"text": TEXTS}),
        "_delta_log/0.checkpoint.parquet": parquet({"add": ["part-0.parquet"]}),
    },
}
