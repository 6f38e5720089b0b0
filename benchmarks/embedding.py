"""Text embedding beside sentence-transformers with the same model on the CPU, and what its 8-bit weights cost.

Needs the benchmark extra. Both sides use every core, or as many as OMP_NUM_THREADS allows.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import chosen_sections, parser, print_table
from fewlabel import Encoder, Labeler
from fewlabel.features.sentences import DEFAULT_TEXT_MODEL

ROUNDS, ANSWERS, MAX_ROWS = 2, 300, 4_000
FILES = {"banking77": "label", "trec": "label", "sms": "label", "stance": "truth"}


def rate(options: argparse.Namespace) -> None:
    """Texts a second: the best of each side's runs, taken in turns."""
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    clock = time.process_time if options.cpu_time else time.perf_counter
    sides = [peer.encode, Encoder().fit_transform, Encoder(text_model=DEFAULT_TEXT_MODEL).fit_transform]

    def compare(file: str, column: str, count: int, name: str) -> list[str]:
        # Without repeats, which fewlabel would embed only once.
        distinct = pd.read_csv(options.data / "data" / file)[column].dropna().str.strip().drop_duplicates()
        texts, seconds = distinct.sample(count, random_state=0).tolist(), np.full(len(sides), np.inf)
        for embed in sides:
            embed(texts[:8])
        for side in [*range(len(sides))] * ROUNDS:
            start = clock()
            sides[side](texts)
            seconds[side] = min(seconds[side], clock() - start)
        ours = (f"{count / spent:,.0f} ({seconds[0] / spent:.1f}x)" for spent in seconds[1:])
        return [f"{count:,} {name}", f"{count / seconds[0]:,.0f}", *ours]

    samples = [("banking77.csv", "text", 1_500, "messages"), ("screening.csv", "abstract", 100, "abstracts")]
    print_table(["Texts", "sentence-transformers", "The default", "32 bits"], (compare(*one) for one in samples))


def accuracy(options: argparse.Namespace) -> None:
    """The share of the other rows that is right, when both precisions learn from the same random answers."""

    def rows() -> Iterator[list[str]]:
        for name, column in FILES.items():
            table = pd.read_csv(options.data / "data" / f"{name}.csv")
            table = table.sample(min(len(table), MAX_ROWS), random_state=0)
            texts, truth = table.text.tolist(), table[column].astype(str).to_numpy(object)
            right = np.empty((options.seeds, 2))
            for seed, side in np.ndindex(right.shape):
                known = np.random.default_rng(seed).permutation(len(truth)) < ANSWERS
                encoder = Encoder(text_model=[DEFAULT_TEXT_MODEL, None][side], cache_dir=options.cache / f"{name}.csv")
                labels = Labeler(texts, np.where(known, truth, None), max_error=None, encoder=encoder).result().labels
                right[seed, side] = 100 * np.mean((np.asarray(labels) == truth)[~known])
            change = right[:, 1] - right[:, 0]
            error = change.std(ddof=1) / np.sqrt(len(change))
            yield [name, *(f"{mean:.1f}%" for mean in right.mean(axis=0)), f"{change.mean():+.2f} ± {error:.2f}"]

    print_table(["File", "32 bits", "The default", "Change in points, ± its standard error"], rows())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--cache", type=Path, metavar="FOLDER", help="keeps embeddings between runs")
    options, sections = chosen_sections(arguments, [rate, accuracy])
    with TemporaryDirectory() as folder:
        options.cache = options.cache or Path(folder)
        for section in sections:
            section(options)


if __name__ == "__main__":
    main()
