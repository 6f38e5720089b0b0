"""Files and machines that once gave a crash or a wrong label."""

import os
import stat
import subprocess
import sys
import tempfile
from dataclasses import replace

import pyarrow as pa
import pytest

from fewlabel.errors import FewlabelError
from fewlabel.files import cells, limits, sources
from fewlabel.files.reading import read_table
from fewlabel.files.sources import MemorySource
from fewlabel.files.writing import write_batches, write_table

FORMATS = ["csv", "xlsx", "parquet", "jsonl"]

FULL_DISK = """
import resource, sys
from fewlabel.errors import FewlabelError
from fewlabel.files.reading import read_table
from fewlabel.files.writing import write_table
table = read_table(sys.argv[1])
for rows, room in [(1, 100), (400, 1000), (3000, 3000)]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        write_table(table.take(range(rows)), sys.argv[2])
    except FewlabelError as error:
        print(error)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_full_disk_gives_a_message_and_leaves_nothing(read, tmp_path, suffix):
    table = read("text\n" + "".join(f"{row**3}\n" for row in range(3000)))
    (scratch := tmp_path / "scratch").mkdir()
    (out := tmp_path / f"out.{suffix}").write_text("old")
    command = [sys.executable, "-B", "-c", FULL_DISK, table.path, out]
    run = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "TMPDIR": str(scratch)})
    assert (run.stderr, run.stdout.count("Cannot write"), out.read_text()) == ("", 3, "old")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data.csv", out.name, "scratch"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no permission bits")
def test_a_workbooks_temporary_files_are_private(read, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    table, modes = read("text\na\n"), []

    def batches():
        yield table
        modes.extend(stat.S_IMODE(path.stat().st_mode) for path in scratch.iterdir())

    write_batches(batches(), tmp_path / "out.xlsx")
    assert (modes, list(scratch.iterdir())) == ([0o700], [])


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_deep_json_is_exported_or_refused(read, tmp_path, opening, closing):
    def nested(depth):
        return '{"text": "a", "deep": ' + opening * depth + "1" + closing * depth + "}\n"

    for depth in (limits.MAX_JSON_DEPTH, 900, 1_000, 100_000):
        with pytest.raises(FewlabelError, match=r"line 2 .* nested too deeply"):
            read(nested(1) + nested(depth), "a.jsonl")
    table = read(nested(limits.MAX_JSON_DEPTH - 1), "a.jsonl")
    for suffix in FORMATS:
        write_table(table, tmp_path / f"out.{suffix}")
        assert read_table(tmp_path / f"out.{suffix}").record(0) == table.record(0)


def test_a_json_number_of_thousands_of_digits_is_refused(read):
    with pytest.raises(FewlabelError, match="line 1"):
        read('{"a": ' + "9" * 5_000 + "}", "a.jsonl")


def test_rows_are_picked_from_over_two_gigabytes_of_text(read):
    chunk = pa.array(["a" * 999_999, "b" * 999_999] * 5)
    column = pa.chunked_array([chunk] * 220)
    table = replace(read("text\na\n"), source=MemorySource(pa.table({"text": column})))
    assert column.nbytes > 2**31
    assert [text[0] for text in table.take([2_199, 0]).text("text")] == ["b", "a"]
    assert max(batch.cells().nbytes for batch in table.batches()) < 2**28


@pytest.mark.parametrize("suffix", FORMATS)
def test_very_large_columns_behave_as_small_ones(read, tmp_path, monkeypatch, suffix):
    content = 'text,price,day\n"é, ""so""",$1.5,02/25/2024\n=1,$2,03/01/2024\n,$3,\n'
    small = read(content)
    values, hashes = small.values(small.columns), small.row_hashes(small.columns)
    monkeypatch.setattr(cells, "_WIDE_BYTES", 1)
    monkeypatch.setattr(sources, "_PART_BYTES", 1)
    large = read(content)
    assert large.cells()["text"].type == pa.large_string()
    assert large.values(large.columns).equals(values)
    write_table(large.take([2, 0, 1]), tmp_path / f"out.{suffix}")
    assert read_table(tmp_path / f"out.{suffix}").row_hashes(small.columns).tolist() == hashes[[2, 0, 1]].tolist()
