"""Every exported name loads, and every estimator among them passes scikit-learn's own checks."""

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import check_estimator

import fewlabel


@pytest.mark.parametrize("name", fewlabel.__all__)
def test_public_name(name):
    exported = getattr(fewlabel, name)
    assert exported.__name__ == name
    if not (isinstance(exported, type) and issubclass(exported, BaseEstimator)):
        return
    estimator = exported()
    if "unlabeled" in estimator.get_params():
        # The checks use -1 as an ordinary class.
        estimator.set_params(unlabeled=None)
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert any(result["status"] == "passed" for result in results)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}
