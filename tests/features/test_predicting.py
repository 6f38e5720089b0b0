import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from fewlabel import Encoder, FewlabelError
from fewlabel.features import parallel
from fewlabel.files import parquet
from fewlabel.job import predicting
from fewlabel.job.job import Job
from fewlabel.job.predicting import predict_file


def rows(count, seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(0, 3, count)
    frame = pd.DataFrame(
        {
            "id": np.arange(count),
            "size": (kind + rng.normal(0, 0.2, count)) * 1_000,
            "code": np.where(rng.random(count) < 0.9, np.array(["007", "12", "A"])[kind], "12"),
        }
    )
    return frame, np.array(["low", "mid", "top"])[kind]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "pool.csv"
    frame, truth = rows(300, 0)
    frame.assign(label=[*truth[:60], *[None] * 240]).to_csv(path, index=False)
    return Job.open(path)


@pytest.fixture
def data_set(tmp_path, monkeypatch):
    """Three Parquet files that stay on disk and make 60 pieces, as large data would."""
    monkeypatch.setattr(parquet, "_LOADED_CELLS", 0)
    monkeypatch.setattr(predicting, "_NUMBER_ROWS", 100)
    frame, truth = rows(6_000, 1)
    (tmp_path / "new").mkdir()
    for part in range(3):
        frame[2_000 * part : 2_000 * (part + 1)].to_parquet(tmp_path / f"new/{part}.parquet", row_group_size=500)
    return tmp_path / "new", frame, truth


def test_a_data_set_streams_through_with_the_labelers_own_guesses(job, data_set, tmp_path):
    source, frame, truth = data_set
    assert predict_file(job, source, tmp_path / "out.parquet") == 6_000
    out = pd.read_parquet(tmp_path / "out.parquet")
    labels, confidence = job.labeler.predictor()(frame)
    pd.testing.assert_frame_equal(out[frame.columns], frame)
    assert out.label.tolist() == labels.tolist() and np.mean(out.label == truth) > 0.95
    np.testing.assert_allclose(out.label_confidence, confidence, atol=2e-4)
    assert set(out.label_source) == {"guess"}
    assert pq.ParquetFile(tmp_path / "out.parquet").num_row_groups == 12


def test_a_persons_labels_stay_and_earlier_guesses_do_not(job, tmp_path):
    (tmp_path / "new.csv").write_text(
        "Code;SIZE;label;label_source\n007;0,5;top;person\n007;0,5;top;certified\n12;1000,5;;none\n"
    )
    predict_file(job, tmp_path / "new.csv", tmp_path / "out.jsonl")
    out = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(row["label"], row["label_source"]) for row in out] == [
        ("top", "person"),
        ("low", "guess"),
        ("mid", "guess"),
    ]


def test_an_interrupted_run_goes_on_where_it_stopped(job, data_set, tmp_path, monkeypatch):
    source, frame, _ = data_set
    guess, started = predicting._guess, []

    def interrupted_once(predictor, piece):
        started.append(piece.first_row)
        if len(started) == 41:
            raise KeyboardInterrupt
        return guess(predictor, piece)

    monkeypatch.setattr(predicting, "_guess", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        predict_file(job, source, tmp_path / "out.parquet")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new"]
    predict_file(job, source, tmp_path / "out.parquet")
    assert started[41:] == list(range(4_000, 6_000, 100))
    assert pd.read_parquet(tmp_path / "out.parquet").label.tolist() == job.labeler.predict(frame).tolist()
    assert not list(job.folder.glob("cache/.predict-*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="size"), "no column 'size'"),
        (lambda frame: frame.assign(size=frame["size"].mask(frame.id == 250, np.inf)), "Row 250 .*'size'"),
    ],
)
def test_bad_new_rows_are_named_and_nothing_is_written(job, data_set, tmp_path, change, message):
    change(data_set[1]).to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(FewlabelError, match=message):
        predict_file(job, tmp_path / "bad.csv", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_own_embeddings_of_new_rows_lie_beside_them(tmp_path):
    vectors = np.repeat(np.eye(2, 8), 20, axis=0) + np.random.default_rng(0).normal(0, 0.05, (40, 8))
    np.save(tmp_path / "own.npy", vectors)
    frame = pd.DataFrame({"text": [f"this is the text of row {row}" for row in range(40)]})
    frame.assign(label=["a", "a", *[None] * 36, "b", "b"]).to_csv(tmp_path / "pool.csv", index=False)
    frame[:2].to_csv(tmp_path / "new.csv", index=False)
    job = Job.open(tmp_path / "pool.csv", embeddings=tmp_path / "own.npy")
    with pytest.raises(FewlabelError, match=r"new\.npy"):
        predict_file(job, tmp_path / "new.csv", tmp_path / "out.csv")
    np.save(tmp_path / "new.npy", vectors[[30, 10]])
    predict_file(job, tmp_path / "new.csv", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").label.tolist() == ["b", "a"]


@pytest.fixture
def cluster(tmp_path_factory):
    """A real scheduler and two worker processes on loopback: a client that is not the active one, and the workers."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("dask")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", str(folder / "scheduler.json")]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            process = subprocess.Popen(command, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"})
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "2", "--no-nanny", "--local-directory", str(folder)) for _ in range(2)]
        client = distributed.Client(scheduler_file=common[-1], set_as_default=False, timeout=120)
        stack.enter_context(client).wait_for_workers(2, timeout=120)
        yield client, workers


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def check_that_embedding_is_spread(client):
    texts = [f"row {row}" for row in range(600)]
    local = Encoder().fit_transform(texts)
    before = sum(tasks_done(client).values())
    with parallel.connected(client.scheduler.address):
        np.testing.assert_allclose(Encoder().fit_transform(texts), local, atol=1e-6)
    assert sum(tasks_done(client).values()) >= before + 3


def check_that_every_worker_gets_work(client):
    """Dask may keep tasks of a few milliseconds on one worker, so these take longer."""
    before = tasks_done(client)
    with parallel.connected(client.scheduler.address):
        list(parallel.parallel_map(time.sleep, [0.1] * 40))
    assert all(count > before[worker] + 1 for worker, count in tasks_done(client).items())


def test_workers_give_the_local_labels_even_when_one_is_killed(job, data_set, tmp_path, cluster, monkeypatch):
    (client, workers), source = cluster, data_set[0]
    check_that_embedding_is_spread(client)  # Here, as a cluster is slow to start and this test ends it.
    check_that_every_worker_gets_work(client)
    predict_file(job, source, tmp_path / "local.parquet")
    before = tasks_done(client)
    predict_file(job, source, tmp_path / "spread.parquet", scheduler=client.scheduler.address)
    assert sum(tasks_done(client).values()) > sum(before.values()) + 20

    write = predicting.write_array

    def kill_midway(path, guesses):
        if path.stem == "20":
            workers[0].kill()
        write(path, guesses)

    monkeypatch.setattr(predicting, "write_array", kill_midway)
    predict_file(job, source, tmp_path / "killed.parquet", scheduler=client.scheduler.address)
    assert len(client.nthreads()) == 1
    for name in ("spread", "killed"):
        assert pq.read_table(tmp_path / f"{name}.parquet") == pq.read_table(tmp_path / "local.parquet")

    workers[1].kill()
    monkeypatch.setattr(parallel, "_WORKER_SECONDS", 0.2)
    with pytest.raises(FewlabelError, match="cluster failed"):
        predict_file(job, source, tmp_path / "none.parquet", scheduler=client.scheduler.address)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(FewlabelError, match="No Dask scheduler answers"), parallel.connected(address):
            pass


def test_new_rows_are_parsed_as_the_jobs_own(tmp_path):
    days = [f"{day}/{month:02}/2024" for month in (1, 12) for day in range(10, 28)]
    pd.DataFrame({"day": days, "label": ["early"] * 18 + ["late"] * 17 + [None]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    (tmp_path / "new.csv").write_text("day\n12/01/2024\n11/12/2024\n")
    predict_file(Job.open(tmp_path / "a.csv"), tmp_path / "new.csv", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").label.tolist() == ["early", "late"]
