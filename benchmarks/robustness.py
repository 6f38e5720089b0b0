"""How does a method fare with imperfect people and data? Known labels stand in for a person.

noise   the accuracy lost when 5% of the training answers are wrong
rare    the answers it takes to meet a class that is 1% of the pool, against random picking
plain   the lead over random picking with the best plain classifier
prior   banking77 with its class names as the prior, with a useless prior and with a misleading one
"""

import argparse
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.common import answer, chosen_sections, load_pool, parser, pool_names, print_table
from benchmarks.curves import learning_curve, plain_classifiers, plain_guess, schedule, share_right
from fewlabel import Labeler
from fewlabel.job.simulation import slipping

WRONG_SHARE = 0.05
RARE_SHARE = 0.01
RARE_TRIALS = 3  # For each seed: one wait is a noisy figure, and a cheap one.
PRIOR_ANSWERS = [50, 100, 200]
PRIOR_BATCH = 25


def with_mistakes(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the answers of a person who names another class, at random, for 5% of the rows."""
    n_classes = y.max() + 1
    return np.where(rng.random(len(y)) < WRONG_SHARE, (y + rng.integers(1, n_classes, len(y))) % n_classes, y)


def with_rare_class(y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Return the rows that remain when a random class is thinned out to 1% of the pool, and that class."""
    sizes = np.bincount(y)
    keep = np.round((len(y) - sizes) * RARE_SHARE / (1 - RARE_SHARE)).astype(int)
    rare = rng.choice(np.flatnonzero(sizes >= keep))
    few = rng.choice(np.flatnonzero(y == rare), keep[rare], replace=False)
    return rng.permutation(np.append(np.flatnonzero(y != rare), few)), rare


@cache
def percent_right(data: Path, pool: str, method: str, seeds: int, person: str = "right") -> np.ndarray:
    """Return the method's accuracy at the pool's five budgets. A wrong answer that stands counts as a wrong row.

    A "slipping" person errs afresh on each answer, and gets second looks. A "mistaken" one would only repeat the error.
    """
    X, y = load_pool(data, pool)
    budgets, batch = schedule(y)
    runs = []
    for seed in range(seeds):
        labeler = Labeler(X, method=method, max_error=None, second_look=person == "slipping", random_state=seed)
        people = {
            "slipping": slipping(y, WRONG_SHARE, seed),
            "mistaken": with_mistakes(y, np.random.default_rng([seed, 1])).__getitem__,
        }
        runs.append(np.interp(budgets, *learning_curve(labeler, y, budgets[-1], batch, people.get(person))))
    return 100 * np.mean(runs, axis=0)


def noise(options: argparse.Namespace) -> None:
    """Print the accuracy at the last budget, and the points that 5% wrong answers cost there."""

    def rows() -> Iterator[list[str]]:
        losses = []
        for pool in options.pools:
            clean, *noisy = (
                percent_right(options.data, pool, options.method, options.seeds, person)[-1]
                for person in ("right", "slipping", "mistaken")
            )
            losses.append(clean - np.array(noisy))
            yield [pool, f"{clean:.1f}", *(f"{loss:.2f}" for loss in losses[-1])]
        yield ["**Mean**", "", *(f"**{loss:.2f}**" for loss in np.mean(losses, axis=0))]

    print_table(["Pool", "% right", "Points lost to slips", "To lasting mistakes"], rows())


def rare(options: argparse.Namespace) -> None:
    """Print the mean number of answers up to the first of a rare class."""

    def waits(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[int, float]:
        labeler = Labeler(X, method=options.method, max_error=None, random_state=seed)
        asked: list[int] = []
        while not np.any(y[asked] == -1):
            asked += answer(labeler, y, schedule(y)[1]).tolist()
        by_chance = (len(y) + 1) / (np.sum(y == -1) + 1)  # The exact mean for draws without replacement.
        return int(np.argmax(y[asked] == -1)) + 1, by_chance

    def rows() -> Iterator[list[str]]:
        ratios = []
        for pool in options.pools:
            X, y = load_pool(options.data, pool)
            trials = []
            for seed in range(RARE_TRIALS * options.seeds):
                kept, rare_class = with_rare_class(y, np.random.default_rng([seed, 2]))
                trials.append(waits(X[kept], np.where(y[kept] == rare_class, -1, y[kept]), seed))
            ours, by_chance = np.mean(trials, axis=0)
            ratios.append(by_chance / ours)
            yield [pool, f"{ours:.0f}", f"{by_chance:.0f}", f"{ratios[-1]:.1f}"]
        yield ["**Geometric mean**", "", "", f"**{gmean(ratios):.1f}**"]

    print_table(["Pool", "Answers to meet a 1% class", "By random picking", "Times as soon"], rows())


def plain(options: argparse.Namespace) -> None:
    """Print the lead over random picking, with whichever of three classifiers is best at each budget."""

    def rows() -> Iterator[list[str]]:
        for pool in options.pools:
            X, y = load_pool(options.data, pool)
            orders = [np.random.default_rng(seed).permutation(len(y)) for seed in range(options.seeds)]
            samples = [[order[:budget] for order in orders] for budget in schedule(y)[0]]
            scores = [
                [[share_right(plain_guess(model, X, rows, y[rows]), y, rows) for rows in runs] for runs in samples]
                for model in plain_classifiers(X).values()
            ]
            best = 100 * np.mean(scores, axis=2).max(axis=0)
            leads = percent_right(options.data, pool, options.method, options.seeds, "right") - best
            yield [pool, *(f"{lead:+.1f}" for lead in leads)]

    print_table(["Points ahead of random picking", "1st budget", "2nd", "3rd", "4th", "5th"], rows())


def prior(options: argparse.Namespace) -> None:
    """Print the accuracy on the banking77 messages under each kind of prior."""
    table = pd.read_csv(options.data / "data" / "banking77.csv")
    texts, truth = table["text"].tolist(), table["label"].to_numpy(dtype=object)
    rng = np.random.default_rng(0)
    names = rng.permutation(np.unique(truth)).tolist()
    priors = {
        "None": {},
        "Class names": {"classes": names},
        "Useless: a number for each class": {"prior": {name: f"class {i}" for i, name in enumerate(names)}},
        "Useless: a random guess for each row": {"prior": rng.choice(names, len(truth)).tolist()},
        "Misleading: another class's name": {"prior": dict(zip(names, [*names[1:], names[0]], strict=True))},
    }

    def rows(cache_dir: Path) -> Iterator[list[str]]:
        for name, settings in priors.items():
            runs = []
            for seed in range(options.seeds):
                labeler = Labeler(
                    texts, method=options.method, max_error=None, random_state=seed, cache_dir=cache_dir, **settings
                )
                runs.append(np.interp(PRIOR_ANSWERS, *learning_curve(labeler, truth, PRIOR_ANSWERS[-1], PRIOR_BATCH)))
            yield [name, *(f"{100 * share:.1f}" for share in np.mean(runs, axis=0))]

    with tempfile.TemporaryDirectory() as folder:  # The messages are embedded once.
        print_table(["Prior", *(f"% right at {count} answers" for count in PRIOR_ANSWERS)], rows(Path(folder)))


def main() -> None:
    """Run the sections that the command line names."""
    arguments = parser(__doc__)
    arguments.add_argument("--pools", nargs="+", metavar="NAME", help="only these pools")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--method", default="graph")
    options, sections = chosen_sections(arguments, [noise, rare, plain, prior])
    options.pools = options.pools or pool_names(options.data)
    for section in sections:
        section(options)


if __name__ == "__main__":
    main()
