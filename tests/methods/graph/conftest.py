import numpy as np
import pytest

from fewlabel.features.views import array_views
from fewlabel.methods.base import Evidence, Pool
from fewlabel.methods.graph.method import GraphMethod


class Study:
    """A method on a pool with known classes, driven as the loop drives it."""

    def __init__(self, X, y, *, seed=0, prior=None, settings=None, cache_dir=None):
        self.method = GraphMethod(Pool(X.astype(np.float32), seed, cache_dir, tuple(array_views(X))), settings)
        self.y, self.prior, self.rng = y, prior, np.random.default_rng(seed)
        self.rows = np.empty(0, np.int64)

    @property
    def rest(self):
        return np.setdiff1d(np.arange(len(self.y)), self.rows)

    def fit(self, rows=None):
        if rows is not None:
            self.rows = np.asarray(rows, np.int64)
        drawn = np.zeros(len(self.rows), bool)
        return self.method.fit(Evidence(self.rows, self.y[self.rows], drawn, int(self.y.max()) + 1, self.prior))

    def learn(self, *batches):
        for count in batches:
            self.rows = np.append(self.rows, self.fit().pick(count, self.rest, self.rows[:0], self.rng))
        return self.fit()

    def accuracy(self, fit):
        return np.mean((fit.guess == self.y)[self.rest])


@pytest.fixture
def study():
    return Study


@pytest.fixture
def blobs():
    """Return a function that makes round clusters of the given sizes, each `apart` along its own axis."""

    def make(sizes, apart=3.0, width=6, seed=0):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        return rng.standard_normal((len(y), width)) + apart * np.eye(width)[y], y

    return make


@pytest.fixture(scope="session")
def digits():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X[:1000], y[:1000]
