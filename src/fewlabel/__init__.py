"""Label many rows with few human answers, and certify how many of the labels can be wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewlabel.audit.certificate import Certificate as Certificate
    from fewlabel.errors import FewlabelError as FewlabelError
    from fewlabel.features.encoder import Encoder as Encoder
    from fewlabel.job.notebook import open_job as open_job
    from fewlabel.labeler import Labeler as Labeler
    from fewlabel.loop.result import Result as Result
    from fewlabel.loop.status import Status as Status
    from fewlabel.models.components import PrincipalComponents as PrincipalComponents
    from fewlabel.models.graph_classifier import GraphKernelClassifier as GraphKernelClassifier
    from fewlabel.models.network import NetworkClassifier as NetworkClassifier
    from fewlabel.models.polynomial import PolynomialClassifier as PolynomialClassifier
    from fewlabel.models.self_training import BandSelfTrainingClassifier as BandSelfTrainingClassifier
    from fewlabel.models.svr import SVRClassifier as SVRClassifier
    from fewlabel.models.tcm import TransductiveKNNClassifier as TransductiveKNNClassifier
    from fewlabel.selection.hybrid import ActiveSelection as ActiveSelection
    from fewlabel.selection.hybrid import HybridSelection as HybridSelection
    from fewlabel.selection.hybrid import RandomSelection as RandomSelection
    from fewlabel.selection.hybrid import Selected as Selected

# Names load on first use, so that the command line starts without scikit-learn.
_MODULES = {
    "ActiveSelection": "selection.hybrid",
    "BandSelfTrainingClassifier": "models.self_training",
    "Certificate": "audit.certificate",
    "Encoder": "features.encoder",
    "FewlabelError": "errors",
    "GraphKernelClassifier": "models.graph_classifier",
    "HybridSelection": "selection.hybrid",
    "Labeler": "labeler",
    "NetworkClassifier": "models.network",
    "PolynomialClassifier": "models.polynomial",
    "PrincipalComponents": "models.components",
    "RandomSelection": "selection.hybrid",
    "Result": "loop.result",
    "SVRClassifier": "models.svr",
    "Selected": "selection.hybrid",
    "Status": "loop.status",
    "TransductiveKNNClassifier": "models.tcm",
    "open_job": "job.notebook",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fewlabel' has no attribute {name!r}")
    return getattr(import_module(f"fewlabel.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
