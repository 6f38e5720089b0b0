import pytest

from fewlabel.files.reading import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Return a function that saves text or bytes under a name and reads the file."""

    def save_and_read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return save_and_read
