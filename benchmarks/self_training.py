"""Self-training with its defaults: against scikit-learn's on MNIST 8 against 9, and its gain or loss on other data.

Times are CPU seconds on one thread.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.common import load_pool, parser, pool_names, print_table
from benchmarks.cui.data import Images, eights_and_nines, hide_labels, signs
from fewlabel import BandSelfTrainingClassifier, PrincipalComponents


def timed_fit(model: Any, X: np.ndarray, y: np.ndarray) -> tuple[Any, float]:
    """Return the fitted model and the seconds that it took."""
    start = time.process_time()
    model.fit(X, y)
    return model, time.process_time() - start


def against_scikit_learn(digits: Images, seeds: int) -> Iterator[list[str]]:
    """Give both the same principal components, and test on a random 30%."""
    for share in (0.01, 0.02, 0.05):
        runs = []
        for seed in range(seeds):
            train, test = digits.split(np.random.default_rng(seed))
            count = round(share * len(train))
            Z = PrincipalComponents(0.3).fit(digits.X[train[:count]]).transform(digits.X)
            X, y, held = Z[train], hide_labels(digits.y[train], count), (Z[test], digits.y[test])
            first = BandSelfTrainingClassifier(max_iter=0).fit(X, y)
            ours, our_time = timed_fit(BandSelfTrainingClassifier(), X, y)
            peer, peer_time = timed_fit(SelfTrainingClassifier(CalibratedClassifierCV(SVC(), ensemble=False)), X, y)
            runs.append([*(100 * model.score(*held) for model in (first, ours, peer)), our_time, peer_time])
        means = np.mean(runs, axis=0)
        yield [f"{share:.0%}", *(f"{value:.2f}" for value in means), f"{means[3] / means[4]:.2f}"]


def gain(name: str, rows: Images, share: float, seeds: int) -> list[str]:
    """Compare the accuracy before and after self-training, on a random 30% that it never sees."""
    runs = []
    for seed in range(seeds):
        train, test = rows.split(np.random.default_rng(seed))
        y, scores = hide_labels(rows.y[train], round(share * len(train))), []

        def score_first(model: BandSelfTrainingClassifier, scores: list = scores, test: np.ndarray = test) -> None:
            if not scores:
                scores.append(100 * model.score(rows.X[test], rows.y[test]))

        model = BandSelfTrainingClassifier().fit(rows.X[train], y, monitor=score_first)
        last = 100 * model.score(rows.X[test], rows.y[test])
        runs.append([scores[0], last, last - scores[0], (model.labeled_iter_ > 0).sum()])
    first, last, change, added = np.mean(runs, axis=0)
    worst = np.min(runs, axis=0)[2]
    return [name, f"{share:.0%}", f"{first:.1f}", f"{last:.1f}", f"{change:+.1f}", f"{worst:+.1f}", f"{added:,.0f}"]


def gains(data: Path, digits: Images, seeds: int) -> Iterator[list[str]]:
    """Yield a row for the raw digits, the whole signs and each pool."""
    yield gain("MNIST 8 against 9, raw pixels", digits, 0.01, seeds)
    yield gain("signs, whole images", signs(data), 0.02, seeds)
    for name in pool_names(data):
        X, y = load_pool(data, name)
        yield gain(name, Images(X, y, np.arange(len(y))), 0.02, seeds)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=5)
    options.add_argument("--only", choices=["speed", "safety"])
    arguments = options.parse_args()
    digits, _ = eights_and_nines(arguments.data)
    BandSelfTrainingClassifier().fit(digits.X[:50], digits.y[:50])  # loads the compiled solver
    with threadpool_limits(1):
        if arguments.only != "safety":
            header = ["Labels", "Before (%)", "After (%)", "scikit-learn (%)", "Ours (s)", "scikit-learn (s)", "Ratio"]
            print_table(header, against_scikit_learn(digits, arguments.seeds))
        if arguments.only != "speed":
            header = ["Data", "Labels", "Before (%)", "After (%)", "Change", "Worst seed", "Rows added"]
            print_table(header, gains(arguments.data, digits, arguments.seeds))


if __name__ == "__main__":
    main()
