"""Time the confidence machine's p-values beside plain kNN and online-cp, and measure its memory."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from online_cp import ConformalNearestNeighboursClassifier
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.common import load_pool, parser, print_table
from fewlabel import TransductiveKNNClassifier

Problem = tuple[np.ndarray, np.ndarray, np.ndarray]


def blobs(rows: int, features: int, classes: int, spread: float, queries: int) -> Problem:
    """Return training rows, their classes, and queries: unit Gaussians whose centers lie about `spread` apart."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows + queries)
    centers = rng.normal(scale=spread / np.sqrt(2 * features), size=(classes, features))
    X = centers[y] + rng.normal(size=(len(y), features))
    return X[:rows], y[:rows], X[rows:]


def problems(data: Path) -> Iterator[tuple[str, Problem]]:
    """Yield each size with overlapping and with separate classes, which stress different loops, then real pools."""
    for rows, features, classes in product((2_000, 20_000), (50, 384), (10, 77)):
        for name, spread in (("overlapping", 2), ("separate", 12)):
            yield name, blobs(rows, features, classes, spread, queries=max(1_024, 2**29 // (rows * features)))
    for name in ("letter", "mnist", "banking77"):
        X, y = load_pool(data, name)
        order = np.random.default_rng(0).permutation(len(y))
        yield name, (X[order[:2_000]], y[order[:2_000]], X[order[2_000:]])


def seconds(work: Callable[[], object], clock: Callable[[], float], repeats: int) -> float:
    """Return the shortest of some runs."""
    times = []
    for _ in range(repeats):
        time.sleep(0.1)  # The last library's idle threads spin for a while, and would slow this one's.
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def speed_rows(data: Path, clock: Callable[[], float], repeats: int) -> Iterator[list[str]]:
    """Yield a table row for each problem."""
    for name, (X, y, queries) in problems(data):
        plain = KNeighborsClassifier(algorithm="brute").fit(X, y)
        model = TransductiveKNNClassifier().fit(X, y)
        knn, ours = (
            seconds(partial(predict, queries), clock, repeats) / len(queries)
            for predict in (plain.predict_proba, model.predict_p)
        )
        row = [f"{len(X):,} x {X.shape[1]}", str(len(model.classes_)), name]
        row += [f"{knn * 1e6:.1f}", f"{ours * 1e6:.1f}", f"{ours / knn:.2f}"]
        if len(X) == 2_000 and name == "overlapping":
            peer = ConformalNearestNeighboursClassifier(k=5, label_space=model.classes_, rnd_state=0)
            peer.learn_initial_training_set(X, y)
            theirs = seconds(partial(peer.predict, queries[0], return_p_values=True), clock, repeats)
            yield [*row, f"{theirs * 1e3:,.0f}", f"{theirs / ours:,.0f}"]
        else:
            yield [*row, "", ""]


def memory_rows() -> Iterator[list[str]]:
    """Yield the peak memory of a fit, and of predictions beyond their output."""
    X, y, _ = blobs(20_000, 50, 10, 2, 0)
    tracemalloc.start()
    model = TransductiveKNNClassifier().fit(X, y)
    yield ["`fit`, 20,000 x 50", f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}"]
    tracemalloc.stop()
    model.fit(X[:2_000], y[:2_000])
    for count in (2_000, 200_000):
        queries = np.resize(X, (count, 50))
        tracemalloc.start()
        output = model.predict_p(queries).nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [f"`predict_p`, {count:,} rows against 2,000 x 50", f"{(peak - output) / 1e6:.1f}"]


def main() -> None:
    """Print the tables."""
    options = parser(__doc__)
    options.add_argument("--cpu-time", action="store_true", help="count CPU time, for one thread on a busy machine")
    options.add_argument("--repeats", type=int, default=3)
    args = options.parse_args()
    header = ["Training rows", "Classes", "Data", "kNN, µs a row", "`predict_p`, µs a row", "Times kNN's"]
    clock = time.process_time if args.cpu_time else time.perf_counter
    print_table([*header, "online-cp, ms a row", "Times faster"], speed_rows(args.data, clock, args.repeats))
    print_table(["Call", "Peak beyond input and output, MB"], memory_rows())


if __name__ == "__main__":
    main()
