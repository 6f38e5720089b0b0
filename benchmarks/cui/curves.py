"""Section 5: self-training with the paper's settings."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import Akima1DInterpolator
from sklearn.base import clone

from benchmarks.cui.data import Images, hide_labels
from fewlabel import BandSelfTrainingClassifier, PolynomialClassifier, PrincipalComponents, SVRClassifier

MEMBERS = [PolynomialClassifier(alpha=0), SVRClassifier(alpha=0, tol=0.05)]
NAMES = ["Polynomial", "SVR"]


@dataclass(frozen=True)
class Run:
    """One run of the loop."""

    sizes: np.ndarray  #: (cycles,) Training rows.
    accuracy: np.ndarray  #: (cycles, members) On the test rows, in percent.
    ideal: np.ndarray  #: (members,) The same with every training row labeled.
    support: int  #: The SVR's support vectors at the end.
    wrong: int  #: Added labels that are wrong.


def self_train(images: Images, labels: int, reconstruction_error: float, seed: int, bands: bool = True) -> Run:
    """Run the published loop from this many `labels`, on a random split."""
    train, test = images.split(np.random.default_rng(seed))
    Z = PrincipalComponents(reconstruction_error).fit(images.X[train[:labels]]).transform(images.X)
    y, accuracy = images.y[train], []

    def scores(members: list) -> list[float]:
        return [100 * member.score(Z[test], images.y[test]) for member in members]

    model = BandSelfTrainingClassifier(
        MEMBERS,
        view=None,
        window=(0.9, 3.0) if bands else (0, np.inf),
        max_share=None,
        added_weight=1,
        max_iter=None,
        random_state=seed,
    ).fit(Z[train], hide_labels(y, labels), monitor=lambda model: accuracy.append(scores(model.members_)))
    return Run(
        sizes=np.array([cycle.n_rows for cycle in model.history_]),
        accuracy=np.array(accuracy),
        # The ridge of an SVR shapes only its band, which is not needed here and is quicker with one.
        ideal=np.array(scores([clone(MEMBERS[0]).fit(Z[train], y), SVRClassifier(tol=0.05).fit(Z[train], y)])),
        support=len(model.members_[1].support_),
        wrong=int(((model.transduction_ != y) & (model.labeled_iter_ > 0)).sum()),
    )


def interpolate(runs: list[Run]) -> tuple[np.ndarray, np.ndarray]:
    """Return equally spaced sizes, and the (runs, sizes, members) accuracy there by Akima's method.

    A run that has stopped keeps its last accuracy.
    """
    sizes = np.linspace(runs[0].sizes[0], max(run.sizes[-1] for run in runs), 200)

    def curve(run: Run) -> np.ndarray:
        if len(run.sizes) == 1:
            return np.repeat(run.accuracy, len(sizes), axis=0)
        return Akima1DInterpolator(run.sizes, run.accuracy)(np.minimum(sizes, run.sizes[-1]))

    return sizes, np.array([curve(run) for run in runs])


def table_row(name: str, runs: list[Run]) -> list[str]:
    """Return the means over the runs."""
    accuracy = np.mean([[run.accuracy[0], run.accuracy[-1], run.ideal] for run in runs], axis=0)
    added = np.mean([run.sizes[-1] - run.sizes[0] for run in runs])
    return [
        name,
        *(" / ".join(f"{value:.1f}" for value in member) for member in accuracy.T),
        f"{added:,.0f}",
        f"{100 * np.mean([run.wrong for run in runs]) / max(added, 1):.1f}",
        f"{np.mean([run.support for run in runs]):,.0f}",
    ]
