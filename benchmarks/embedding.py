"""Text embedding beside sentence-transformers, with the same model on the CPU.

Needs the benchmark extra. Both sides use every core, or as many as OMP_NUM_THREADS allows.
"""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer

from benchmarks.common import parser, print_table
from fewlabel import Encoder

ROUNDS = 2


def compare(name: str, texts: list[str], peer: SentenceTransformer, clock: Callable[[], float]) -> list[str]:
    """Return a row of the table: the best of each side's runs, taken in turns."""
    sides = [lambda: Encoder().fit_transform(texts), lambda: peer.encode(texts)]
    seconds, vectors = np.full(2, np.inf), []
    for side in [0, 1] * ROUNDS:
        start = clock()
        vectors.append(sides[side]())
        seconds[side] = min(seconds[side], clock() - start)
    rates = [f"{len(texts) / spent:,.0f}" for spent in seconds]
    return [name, *rates, f"{seconds[1] / seconds[0]:.2f}x", f"{np.abs(vectors[0] - vectors[1]).max():.0e}"]


def rows(messages: list[str], clock: Callable[[], float]) -> Iterator[list[str]]:
    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    peer.encode(messages[:32])
    Encoder().fit_transform(messages[:32])
    yield compare("1,500 messages", messages[:1_500], peer, clock)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    options = arguments.parse_args()
    # Without repeats, which fewlabel would embed only once.
    messages = pd.read_csv(options.data / "data" / "banking77.csv").text.str.strip().drop_duplicates()
    print_table(
        ["Texts", "fewlabel, per second", "sentence-transformers", "Ratio", "Largest difference"],
        rows(
            messages.sample(frac=1, random_state=0).tolist(),
            time.process_time if options.cpu_time else time.perf_counter,
        ),
    )


if __name__ == "__main__":
    main()
