"""Every exported name loads, and every estimator among them passes scikit-learn's own checks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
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


def test_compiled_methods_load_where_no_folder_can_be_written_to(tmp_path):
    package = shutil.copytree(
        Path(fewlabel.__file__).parent, tmp_path / "fewlabel", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place stops even root.
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__" / "home"))
    code = (
        "from fewlabel import SVRClassifier, TransductiveKNNClassifier\n"
        "print(SVRClassifier().fit([[0], [1]], [0, 1]).predict([[1]]))"
    )
    environment = os.environ | nowhere | {"PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "[1]\n"


@pytest.mark.parametrize("name", ["GraphKernelClassifier", "BandSelfTrainingClassifier"])
def test_nan_in_a_list_of_text_is_no_class(name):
    model = getattr(fewlabel, name)().fit(np.arange(6.0)[:, None], ["a", "a", np.nan, -1, "b", "b"])
    assert model.classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("method", "cause"), [(LogisticRegression(alpha=-1), "'alpha'"), (MultinomialNB(), "Negative")]
)
def test_a_classifier_that_can_never_fit_says_so_at_the_first_answers(method, cause):
    with pytest.raises(fewlabel.FewlabelError, match=cause):
        fewlabel.Labeler(np.arange(-5.0, 5)[:, None], [0, 1, *[None] * 8], method=method).result()
