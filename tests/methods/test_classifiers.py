import numpy as np
from sklearn.datasets import make_blobs

from fewlabel.methods.registry import named_classifier


def test_boosting_does_not_diverge_with_many_classes():
    X, y = make_blobs(1_200, 4, centers=80, cluster_std=1.5, random_state=0)
    model = named_classifier("boosting").set_params(max_iter=20).fit(X[:600], y[:600])
    assert np.mean(model.predict(X[600:]) == y[600:]) > 0.5
