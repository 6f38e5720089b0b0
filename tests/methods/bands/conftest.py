import numpy as np
import pytest
from sklearn.datasets import load_digits


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


@pytest.fixture(scope="session")
def blobs():
    """Return a function that draws overlapping classes, which take turns."""

    def draw(n, features=3, classes=2, seed=0, gap=2.0):
        rng = np.random.default_rng(seed)
        centers = rng.normal(size=(classes, features))
        y = np.arange(n) % classes
        return gap * centers[y] / np.linalg.norm(centers[y], axis=1, keepdims=True) + rng.normal(size=(n, features)), y

    return draw
