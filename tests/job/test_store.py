import dataclasses
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pytest

from fewlabel import FewlabelError
from fewlabel.job.store import FILE_NAME, OvertakenError, Store
from fewlabel.loop.events import Answered, ClassAdded, Started


@pytest.fixture
def store(tmp_path):
    store = Store()
    store.append([Started(0, 0.95)])
    store.keep(tmp_path)
    return store


def test_classes_keep_their_type(store, tmp_path):
    labels = ["1", 1, 1.5, True, -1, 2**70, "a\x00'; --\ud800", None]
    store.append([Answered(row, label) for row, label in enumerate(labels)])
    assert [repr(event.label) for event in Store.find(tmp_path).read(1)] == list(map(repr, labels))


@pytest.mark.parametrize("label", [(1, 2), date(2024, 1, 1), b"x"])
def test_a_class_that_would_come_back_changed_is_refused_with_its_whole_batch(store, label):
    with pytest.raises(FewlabelError, match="text, numbers and booleans"):
        store.append([Answered(0, "a"), Answered(1, label)])
    assert store.read(1) == []


def test_a_transaction_that_fails_leaves_nothing_even_inside_another(store, tmp_path):
    with store.transaction():
        store.append([ClassAdded("kept")])
        with pytest.raises(KeyError), store.transaction():
            store.append([ClassAdded("dropped")])
            raise KeyError
        assert Store.find(tmp_path).read(1) == []
    assert Store.find(tmp_path).read(1) == [ClassAdded("kept")]


def test_facts_hold_arrays(store, tmp_path):
    store.set("rows", {"names": ["a"], "hashes": np.array([2**64 - 1], dtype=np.uint64)})
    fact = Store.find(tmp_path).get("rows")
    assert (fact["names"], fact["hashes"].tolist()) == (["a"], [2**64 - 1])
    assert store.get("other") == {}


def test_the_first_of_two_new_jobs_stands(store, tmp_path):
    late = Store()
    late.append([Started(1, 0.9)])
    with pytest.raises(OvertakenError):
        late.keep(tmp_path)
    assert [dataclasses.astuple(event) for event in Store.find(tmp_path).read(0)] == [(0, 0.95)]


def test_an_emptied_file_is_a_damaged_job_and_not_a_new_one(tmp_path):
    (tmp_path / FILE_NAME).touch()
    with pytest.raises(FewlabelError, match="damaged"):
        Store.find(tmp_path)


def test_writes_go_through_the_drives_own_cache(store):
    assert store._query("PRAGMA fullfsync") == [(1,)]


def test_threads_and_connections_lose_nothing(store, tmp_path):
    stores = [store, store, Store.find(tmp_path)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda row: stores[row % 3].append([Answered(row, "a")]), range(60)))
    assert sorted(event.row for event in store.read(1)) == list(range(60))
