"""Predict 10,000,000 made-up rows here and on two Dask workers of 2 GB each, then audit the output.

A job learns on a sample, as the recipe for large pools has it. Known labels stand in for the person.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from distributed import Client

from benchmarks.common import print_table
from benchmarks.speed_inputs import as_table, fill_in, made_up_pool
from benchmarks.timing import Cost, fewlabel
from fewlabel.job.job import Job

COLUMNS, FILE_ROWS, SAMPLE_ROWS, ANSWERS = 16, 1_000_000, 2_000, 300


def make_data(folder: Path, n_rows: int) -> np.ndarray:
    """Write the data set and a job on a sample of it, and return every row's class."""
    X, truth = made_up_pool(n_rows, COLUMNS)
    (folder / "pool").mkdir()
    for start in range(0, n_rows, FILE_ROWS):
        as_table(X[start : start + FILE_ROWS]).to_parquet(folder / "pool" / f"{start:010}.parquet")
    as_table(X[:SAMPLE_ROWS]).to_parquet(folder / "sample.parquet")
    job = Job.open(folder / "sample.parquet", max_error=None, budget=ANSWERS)
    job.labeler.run(lambda rows: truth[rows].astype(str).tolist(), batch_size=30)
    return truth


@contextmanager
def cluster(folder: Path) -> Iterator[Client]:
    """Start a scheduler and two workers on loopback. Their nannies kill any that passes its 2 GB."""
    address = folder / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        address,
    ]
    workers = ["worker", "--nworkers", "2", "--nthreads", "1", "--memory-limit", "2GB", "--local-directory", folder]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
    with ExitStack() as stack:
        for arguments in (["scheduler", "--port", "0"], workers):
            command = [sys.executable, "-m", "dask", *map(str, [*arguments, *common])]
            process = stack.enter_context(subprocess.Popen(command, env=one_thread, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        client = stack.enter_context(Client(scheduler_file=str(address), timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield client


def row(step: str, cost: Cost) -> list[str]:
    return [step, f"{cost.seconds:.0f} s", f"{cost.gigabytes:.2f} GB"]


def steps(folder: Path, truth: np.ndarray, notes: list[str]) -> Iterator[list[str]]:
    predict = ["predict", folder / "sample.parquet", folder / "pool", "-o"]
    local, out, todo = folder / "local.parquet", folder / "out.parquet", folder / "todo.csv"
    yield row("`predict`, in one process", fewlabel(*predict, local))
    with cluster(folder) as client:
        workers = set(client.nthreads())
        yield row("`predict --scheduler`", fewlabel(*predict, out, "--scheduler", client.scheduler.address))
        # The kernel's own record of the peak: no sampling can miss it.
        status = lambda: Path("/proc/self/status").read_text()  # noqa: E731
        for name, texts in (
            ("scheduler", [client.run_on_scheduler(status)]),
            ("larger worker", client.run(status).values()),
        ):
            peak = max(int(text.partition("VmHWM:")[2].split()[0]) for text in texts)
            yield [f"... its {name}", "", f"{peak * 1024 / 1e9:.2f} GB"]
        notes.append(f"Workers restarted: {len(workers - set(client.nthreads()))}.")
    labels, local_labels = (pq.read_table(path, columns=["label"])[0].cast("int8").to_numpy() for path in (out, local))
    notes.append(f"Labels that differ between the two runs: {(labels != local_labels).sum():,}.")
    notes.append(f"Guesses that are right: {np.mean(labels == truth):.1%}.")

    yield row(
        "`audit`", fewlabel("audit", out, "--predictions", "label", "--score", "label_confidence", "--budget", 1_000)
    )
    costs: dict[str, list[Cost]] = {"ask": [], "answer": []}
    while not (state := json.loads(fewlabel("status", out, "--json").output))["certificate"] and not state["done"]:
        costs["ask"].append(fewlabel("ask", out, "-n", 1_000, "-o", todo))
        fill_in(todo, truth)
        costs["answer"].append(fewlabel("answer", out, todo))
        todo.unlink()
    for command, runs in costs.items():
        yield row(f"`{command}`, slowest of {len(runs)}", max(runs))
    notes.append(f"Certified at 5% error: {state['certified']:,} rows, by {state['answers']} answers.")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, default=10_000_000)
    notes: list[str] = []
    with tempfile.TemporaryDirectory() as name:
        truth = make_data(Path(name), arguments.parse_args().rows)
        print_table(["Step", "Time", "Peak memory"], steps(Path(name), truth, notes))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
