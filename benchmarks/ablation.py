"""What does each part of the default method contribute? Known labels stand in for a person.

Each line takes one part out. The label ratio is against the best peer in hindsight. The safe share is the largest
share of the pool, most confident rows first, with at most 2.8% wrong labels at the fourth budget: about what a short
audit at 5% can certify. Batches grow with the answers, to save time.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from scipy.stats import gmean

from benchmarks.common import load_pool, parser, pool_names, print_table
from benchmarks.curves import label_ratio, schedule, share_right
from benchmarks.labels import recorded_peers
from fewlabel.features.views import array_views
from fewlabel.methods.base import Evidence, Fit, Pool
from fewlabel.methods.graph.method import GraphMethod
from fewlabel.methods.graph.settings import GraphSettings

SAFE_ERROR = 0.028
VARIANTS = {
    "All parts": GraphSettings(),
    "No views, and so no second opinions": GraphSettings(use_views=False),
    "No graph kernels": GraphSettings(kernel_shifts=()),
    "No learned metric": GraphSettings(learn_metric=False),
    "No Gaussian model": GraphSettings(use_gaussians=False),
    "No exploring first": GraphSettings(exploring_answers=0),
    "No vote": GraphSettings(use_vote=False),
    "No band: ask by closeness alone": GraphSettings(reduce_variance=False),
    "Long tails left as they are": GraphSettings(compress_tails=False),
}


def safe_share(fit: Fit, right: np.ndarray, unanswered: np.ndarray) -> float:
    """Return the largest share of the pool, most confident first, whose error is within `SAFE_ERROR`."""
    ranked = unanswered[np.argsort(-fit.confidence[unanswered], kind="stable")]
    sizes = np.arange(1, len(ranked) + 1)
    return float(sizes[np.cumsum(~right[ranked]) <= SAFE_ERROR * sizes].max(initial=0) / len(right))


def run(method: GraphMethod, y: np.ndarray, counts: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the accuracy and the safe share after each of these numbers of answers."""
    rng, rows, figures = np.random.default_rng(seed), np.empty(0, np.int64), []
    fit, unanswered = method.fit(Evidence(rows, rows, rows < 0, 0)), np.arange(len(y))
    for count in counts:
        rows = np.append(rows, fit.pick(count - len(rows), unanswered, rows[:0], rng))
        classes, codes = np.unique(y[rows], return_inverse=True)
        fit, unanswered = method.fit(Evidence(rows, codes, rows < 0, len(classes))), np.setdiff1d(unanswered, rows)
        guess = classes[fit.guess]
        figures.append((share_right(guess, y, rows), safe_share(fit, guess == y, unanswered)))
    accuracy, safe = np.transpose(figures)
    return accuracy, safe


def measure(options: argparse.Namespace, pool: str, settings: GraphSettings) -> tuple[float, float]:
    """Return one variant's label ratio and safe share on one pool."""
    X, y = load_pool(options.data, pool)
    budgets, peers = recorded_peers(options.data, pool)
    batch = schedule(y)[1]
    counts = np.unique([batch, 2 * batch, *budgets, *(budget * 7 // 5 for budget in budgets)])
    method = GraphMethod(Pool(X, 0, views=tuple(array_views(X))), settings)
    accuracy, safe = np.mean([run(method, y, counts, seed) for seed in range(options.seeds)], axis=0)
    return label_ratio(counts, accuracy, budgets, np.max(list(peers.values()), axis=0)), safe[
        counts == budgets[3]
    ].item()


def main() -> None:
    """Print the table."""
    arguments = parser(__doc__)
    arguments.add_argument("--pools", nargs="+", metavar="NAME", help="only these pools")
    arguments.add_argument("--seeds", type=int, default=1)
    options = arguments.parse_args()
    pools = options.pools or pool_names(options.data)

    def rows() -> Iterator[list[str]]:
        for name, settings in VARIANTS.items():
            ratios, shares = zip(*(measure(options, pool, settings) for pool in pools), strict=True)
            yield [name, *(f"{ratio:.2f}" for ratio in ratios), f"**{gmean(ratios):.2f}**", f"{np.mean(shares):.0%}"]

    print_table(["Label ratio", *pools, "Mean", "Safe share"], rows())


if __name__ == "__main__":
    main()
