"""The methods by name. Each loads only when it is used."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.methods.base import Method, Pool

METHODS = {"graph": "GraphMethod", "tcm": "TCMMethod", "bands": "BandsMethod"}


def find_method(method: Any) -> Callable[[Pool], Method]:
    """Return what builds the method with this name, or one around this scikit-learn classifier."""
    if isinstance(method, str) and method in METHODS:
        return getattr(import_module(f"fewlabel.methods.{method}.method"), METHODS[method])
    from sklearn.base import is_classifier

    from fewlabel.methods.classifier import ClassifierMethod

    if isinstance(method, type) or not hasattr(method, "__sklearn_tags__") or not is_classifier(method):
        raise FewlabelError(f"method must be {', '.join(METHODS)} or a scikit-learn classifier, not {method!r}.")
    return partial(ClassifierMethod, estimator=method)
