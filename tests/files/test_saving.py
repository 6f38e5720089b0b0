import os
import stat
import subprocess
import sys

import pytest

from fewlabel.errors import FewlabelError
from fewlabel.files.saving import replacing, restrict
from fewlabel.files.writing import write_table

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no permission bits")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def made(path, mode):
    path.write_text("old")
    path.chmod(mode)
    return path


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("sources", "old", "expected"),
    [
        ([], None, 0o644),
        ([0o644], None, 0o644),
        ([0o444], None, 0o644),
        ([0o640], None, 0o640),
        ([0o600], None, 0o600),
        ([0o604], None, 0o600),
        ([0o644, 0o600, 0o640], None, 0o600),
        ([0o600], 0o666, 0o600),
        ([0o660], 0o666, 0o660),
        ([0o644], 0o664, 0o664),
        ([0o644], 0o600, 0o600),
    ],
)
def test_draft_and_result_are_no_more_readable_than_their_sources(tmp_path, sources, old, expected):
    like = [made(tmp_path / f"source{number}", mode) for number, mode in enumerate(sources)]
    path = tmp_path / "out" if old is None else made(tmp_path / "out", old)
    with replacing(path, like) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == expected
        file.write(b"new")
    assert (path.read_text(), mode_of(path)) == ("new", expected)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("source", "expected"), [(0o640, 0o600), (0o644, 0o644)])
def test_another_group_reads_only_what_everyone_may(tmp_path, source, expected):
    like, path = made(tmp_path / "source", source), made(tmp_path / "out", 0o644)
    groups = {1, 2} if os.geteuid() == 0 else set(os.getgroups())
    if not (others := groups - {like.stat().st_gid}):
        pytest.skip("this user has only one group")
    os.chown(like, -1, min(others))
    restrict(path, like)
    assert mode_of(path) == expected


def test_a_folder_is_as_private_as_its_data(tmp_path):
    data, job = tmp_path / "data", tmp_path / "job"
    (data / "part").mkdir(parents=True)
    job.mkdir()
    made(data / ".hidden", 0o600)
    (data / "broken.png").symlink_to("nowhere")
    restrict(job, data)
    assert mode_of(job) == 0o755
    made(data / "part" / "0.parquet", 0o640)
    restrict(job, data)
    assert mode_of(job) == 0o750
    restrict(job, tmp_path / "gone")
    assert mode_of(job) == 0o700


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    path = made(tmp_path / "out", 0o644)
    with pytest.raises(FewlabelError, match="No space left"), replacing(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet", "out.jsonl"])
def test_an_export_follows_its_table_and_further_sources(read, tmp_path, name):
    table = read("text\na\n")
    table.path.chmod(0o640)
    write_table(table, tmp_path / name)
    assert mode_of(tmp_path / name) == 0o640
    write_table(table, tmp_path / name, like=made(tmp_path / "model", 0o600))
    assert mode_of(tmp_path / name) == 0o600


def test_saving_imports_neither_numpy_nor_arrow():
    code = "import sys, fewlabel.files.saving; print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
