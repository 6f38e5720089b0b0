"""The two data sets, and their random splits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Images:
    """Rows of pixels with two classes, 0 and 1."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray  #: Rows of one group show the same object, and stay on one side of a split.

    def split(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the training rows in random order, and the test rows: a random 30% of the groups."""
        groups = rng.permutation(np.unique(self.groups))
        test = np.isin(self.groups, groups[: round(0.3 * len(groups))])
        return rng.permutation(np.flatnonzero(~test)), np.flatnonzero(test)


def eights_and_nines(data: Path) -> tuple[Images, int]:
    """Return MNIST's eights and nines, and how many of them, the first, make up the official training set."""
    with np.load(data / "data" / "mnist.npz") as digits:
        X, y = np.concatenate([digits["X"], digits["X_test"]]), np.concatenate([digits["y"], digits["y_test"]])
    rows = np.flatnonzero(y >= 8)
    images = Images(X[rows].reshape(len(rows), -1).astype(np.float32), (y[rows] == 9).astype(int), rows)
    return images, int((rows < 60_000).sum())


def signs(data: Path, side: int = 17) -> Images:
    """Return the central `side` x `side` pixels of the speed signs, each with its contrast normalized.

    The official test images are left out, as they do not say which physical sign they show.
    """
    with np.load(data / "data" / "gtsrb_60_80.npz") as file:
        X, y, track = file["X"].astype(float), (file["y"] == 80).astype(int), file["track"]
    edge = (17 - side) // 2
    X = X.reshape(-1, 17, 17)[:, edge : edge + side, edge : edge + side].reshape(len(X), -1)
    return Images((X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True), y, track)


def hide_labels(y: np.ndarray, count: int) -> np.ndarray:
    """Return `y` with all but the first `count` labels replaced by -1."""
    return np.where(np.arange(len(y)) < count, y, -1)
