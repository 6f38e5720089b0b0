"""The methods by name. Each loads only when it is used."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.methods.base import Method, Pool

METHODS = {"graph": "GraphMethod", "tcm": "TCMMethod", "bands": "BandsMethod"}
#: Common classifiers, each as its module in scikit-learn, its class and its parameters.
CLASSIFIERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "logistic": ("linear_model", "LogisticRegression", {"alpha": 0.1, "max_iter": 300}),
    "forest": ("ensemble", "RandomForestClassifier", {}),
    # Without the ridge, boosting diverges where there are dozens of classes.
    "boosting": (
        "ensemble",
        "HistGradientBoostingClassifier",
        {"max_depth": 3, "min_samples_leaf": 3, "l2_regularization": 0.1},
    ),
    "svm": ("svm", "SVC", {"C": 10}),
    "knn": ("neighbors", "KNeighborsClassifier", {"weights": "distance"}),
}
#: Every name that `method` takes.
METHOD_NAMES = (*METHODS, *CLASSIFIERS)


def named_classifier(name: str) -> Any:
    """Return one of the `CLASSIFIERS`, not yet fitted."""
    module, class_name, parameters = CLASSIFIERS[name]
    return getattr(import_module(f"sklearn.{module}"), class_name)(**parameters)


def find_method(method: Any) -> Callable[[Pool], Method]:
    """Return what builds the method with this name, or one around this scikit-learn classifier."""
    if isinstance(method, str) and method in METHODS:
        return getattr(import_module(f"fewlabel.methods.{method}.method"), METHODS[method])
    from sklearn.base import is_classifier

    from fewlabel.methods.classifier import ClassifierMethod

    if isinstance(method, str) and method in CLASSIFIERS:
        method = named_classifier(method)
    if isinstance(method, type) or not hasattr(method, "__sklearn_tags__") or not is_classifier(method):
        raise FewlabelError(f"method must be {', '.join(METHOD_NAMES)} or a scikit-learn classifier, not {method!r}.")
    return partial(ClassifierMethod, estimator=method)
