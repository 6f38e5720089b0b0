import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewlabel.errors import FewlabelError
from fewlabel.files import parquet
from fewlabel.files.reading import read_table
from fewlabel.files.writing import with_columns, write_batches, write_table

N = 1_200
CELLS = pa.table({"id": np.arange(N), "guess": [f"class {row % 3}" for row in range(N)]})


@pytest.fixture(params=["file", "folder"])
def on_disk(request, tmp_path, monkeypatch):
    """Parquet data that is treated as too large to load."""
    monkeypatch.setattr(parquet, "_LOADED_CELLS", 0)
    monkeypatch.setattr(parquet, "_SCAN_ROWS", 16)
    path = tmp_path / "data.parquet"
    if request.param == "file":
        pq.write_table(CELLS, path, row_group_size=100)
    else:
        path.mkdir()
        (path / "_SUCCESS").touch()
        for part in range(13):  # The last part is empty.
            pq.write_table(CELLS.slice(100 * part, 100), path / f"part.{part}.parquet")
    return path


def test_any_rows_are_read_as_from_memory(on_disk):
    table = read_table(on_disk)
    assert table.cells().equals(CELLS)
    for rows in [[], [N - 1], [99, 100], [5, 5, 0], np.random.default_rng(0).permutation(N)]:
        assert table.take(rows).cells().to_pylist() == [CELLS.slice(row, 1).to_pylist()[0] for row in rows]
        assert [int(cell) for batch in table.take(rows).batches(500) for cell in batch.text("id")] == list(rows)
    assert table.record(701) == {"id": "701", "guess": "class 2"}
    with pytest.raises(FewlabelError, match="no row 1200"):
        table.record(N)


def test_other_columns_and_row_groups_are_not_touched(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_LOADED_CELLS", 0)
    path = tmp_path / "data.parquet"
    pq.write_table(CELLS, path, row_group_size=100)
    with path.open("r+b") as file:
        file.seek(pq.read_metadata(path).row_group(3).column(0).data_page_offset)
        file.write(b"\xff" * 20)
    table = read_table(path)
    assert table.text("guess") == CELLS["guess"].to_pylist()
    assert table.record(400)["id"] == "400"
    with pytest.raises(FewlabelError, match="Cannot read data"):
        table.record(300)


def test_export_streams(on_disk, tmp_path):
    write_table(read_table(on_disk), tmp_path / "out.parquet", {"label": [None] * 500 + ["a"] * (N - 500)})
    assert pq.read_table(tmp_path / "out.parquet").equals(CELLS.append_column("label", [[None] * 500 + ["a"] * 700]))


def test_batches_are_written_as_they_come(on_disk, tmp_path):
    parts = read_table(on_disk, columns=["id"]).batches()
    batches = (with_columns(batch, {"twice": 2 * batch.values(["id"])["id"]}) for batch in parts)
    write_batches(batches, tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv").text("twice") == [str(2 * row) for row in range(N)]


def test_a_file_that_changes_while_in_use_is_refused(on_disk):
    table = read_table(on_disk)
    pq.write_table(CELLS.slice(7), on_disk / "part.0.parquet" if on_disk.is_dir() else on_disk)
    with pytest.raises(FewlabelError, match="changed while"):
        table.record(0)


def test_folder_names_become_columns(tmp_path):
    pq.write_to_dataset(pa.table({"x": [1, 2], "land": ["de", "fr"]}), tmp_path, partition_cols=["land"])
    assert read_table(tmp_path).cells().to_pydict() == {"x": [1, 2], "land": ["de", "fr"]}
