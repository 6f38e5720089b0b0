import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fewlabel.methods.base import Evidence, Pool
from fewlabel.methods.classifier import ClassifierMethod
from fewlabel.methods.registry import named_classifier


def test_boosting_does_not_diverge_with_many_classes():
    X, y = make_blobs(1_200, 4, centers=80, cluster_std=1.5, random_state=0)
    model = named_classifier("boosting").set_params(max_iter=20).fit(X[:600], y[:600])
    assert np.mean(model.predict(X[600:]) == y[600:]) > 0.5


@pytest.mark.parametrize("n_classes", [3, 4])
def test_an_svm_that_scores_pairs_of_classes_gives_the_same_probabilities(n_classes):
    X, y = make_blobs(60, centers=n_classes, random_state=0)
    evidence = Evidence(np.arange(40), y[:40], np.zeros(40, bool), n_classes)
    by_pair, by_class = (
        ClassifierMethod(Pool(X, 0), make_pipeline(SVC(decision_function_shape=shape))).fit(evidence)
        for shape in ("ovo", "ovr")
    )
    np.testing.assert_array_equal(by_pair.predict(X), by_class.predict(X))


def test_held_out_answers_get_the_prior_as_other_rows_do():
    X, y = np.zeros((10, 1)), np.arange(10) % 2  # The features say nothing, and the prior says all.
    evidence = Evidence(np.arange(8), y[:8], np.zeros(8, bool), 2, prior=np.eye(2)[y])
    fit = ClassifierMethod(Pool(X, 0), named_classifier("logistic")).fit(evidence)
    np.testing.assert_allclose(fit.held_out()[:2], fit.probabilities(np.array([8, 9])), atol=0.02)


@pytest.mark.parametrize(
    ("parameters", "stored"),
    [
        ({}, True),
        ({"metric": "l2"}, True),
        ({"p": 1}, False),
        ({"metric": "cosine"}, False),
        ({"weights": np.exp}, False),
    ],
)
def test_only_euclidean_neighbors_are_stored_even_where_others_agree_on_the_answers(parameters, stored):
    X, y = make_blobs(40, centers=[[9, 0], [0, 9]], cluster_std=0.1, random_state=0)
    evidence = Evidence(np.arange(40), y, np.zeros(40, bool), 2)
    fit = ClassifierMethod(Pool(X, 0), KNeighborsClassifier(**parameters)).fit(evidence)
    assert (fit.storable_rule() is not None) == stored
