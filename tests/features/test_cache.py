"""The cache never changes a result, never fails a command, and is private."""

import os
import stat
from contextlib import contextmanager

import numpy as np
import pytest

from fewlabel import Labeler
from fewlabel.features.cache import cache_folder, cached_vectors, digest, read_array, write_array

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs file modes")
ARRAY = np.arange(1.0, 7).reshape(2, 3)
NOBODY = 65534


def squares(folder):
    keys = [digest(str(number)) for number in range(4)]
    return cached_vectors(range(4), keys, lambda chunk: np.square(chunk)[:, None], folder, "Squaring").ravel().tolist()


@contextmanager
def without_root():
    """Root may read and write anything."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_any_changed_byte_cut_or_swap_is_noticed(tmp_path):
    write_array(path := tmp_path / "0.npy", ARRAY)
    np.testing.assert_array_equal(read_array(path), ARRAY)
    whole = path.read_bytes()
    assert read_array(path.rename(tmp_path / "1.npy")) is None
    for at in range(len(whole)):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], bytes(at):
            path.write_bytes(damaged)
            assert read_array(path) is None
    assert not list(tmp_path.iterdir())


def test_a_zeroed_body_of_any_array_changes_no_label(tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = np.where(np.arange(100) < 20, X[:, 0] > 0, np.nan)
    first = Labeler(X, y, cache_dir=tmp_path).result()
    paths = list(tmp_path.rglob("*.npy"))
    assert len(paths) > 10
    for path in paths:
        whole = path.read_bytes()
        path.write_bytes(whole[:128].ljust(len(whole), b"\0"))
        np.testing.assert_array_equal(Labeler(X, y, cache_dir=tmp_path).result().confidence, first.confidence)
        assert path.read_bytes() == whole


@posix_only
def test_the_cache_is_private_but_not_the_job_around_it(tmp_path):
    usual = os.umask(0)
    try:
        squares(cache_folder(tmp_path / "job" / "cache", "maker"))
    finally:
        os.umask(usual)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in sorted(tmp_path.rglob("*"))]
    assert modes == [0o777, 0o700, 0o700, 0o700, 0o600]


@posix_only
@pytest.mark.parametrize("mode", [0o000, 0o555], ids=["another account's", "read-only"])
def test_a_closed_folder_is_done_without(tmp_path, mode):
    squares(tmp_path / "old")
    tmp_path.chmod(mode)
    with without_root():
        found = squares(tmp_path / "old"), squares(tmp_path / "new")
    tmp_path.chmod(0o700)
    assert found == ([0, 1, 4, 9],) * 2
    assert not (tmp_path / "new").exists()


def test_a_full_disk_leaves_no_file_and_no_error(tmp_path):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (150, usual[1]))
    try:
        found = squares(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert found == [0, 1, 4, 9]
    assert not list(tmp_path.iterdir())
