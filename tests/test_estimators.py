"""scikit-learn's own checks, on every estimator that the package exports."""

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import check_estimator

import fewlabel


def public_estimators():
    exported = (getattr(fewlabel, name) for name in fewlabel.__all__)
    return [item for item in exported if isinstance(item, type) and issubclass(item, BaseEstimator)]


def test_the_search_finds_estimators():
    assert fewlabel.TransductiveKNNClassifier in public_estimators()


@pytest.mark.parametrize("kind", public_estimators(), ids=lambda kind: kind.__name__)
def test_estimator_checks(kind):
    estimator = kind()
    if "unlabeled" in estimator.get_params():
        # The checks use -1 as an ordinary class.
        estimator.set_params(unlabeled=None)
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert any(result["status"] == "passed" for result in results)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}
