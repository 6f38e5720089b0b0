import pytest
from sklearn.datasets import make_blobs


@pytest.fixture(scope="session")
def blobs():
    return make_blobs(900, n_features=5, centers=3, cluster_std=1.5, random_state=1)
