"""Label many rows with few human answers, and certify how many of the labels can be wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewlabel.audit.certificate import Certificate as Certificate
    from fewlabel.audit.estimates import Estimates as Estimates
    from fewlabel.errors import FewlabelError as FewlabelError
    from fewlabel.features.encoder import Encoder as Encoder
    from fewlabel.files.reading import read_table as read_table
    from fewlabel.files.writing import write_table as write_table
    from fewlabel.job.job import Job as Job
    from fewlabel.job.notebook import open_job as open_job
    from fewlabel.job.predicting import predict_file as predict_file
    from fewlabel.labeler import Labeler as Labeler
    from fewlabel.loop.result import Result as Result
    from fewlabel.loop.status import Status as Status
    from fewlabel.methods.bands.components import PrincipalComponents as PrincipalComponents
    from fewlabel.methods.bands.network import NetworkClassifier as NetworkClassifier
    from fewlabel.methods.bands.polynomial import PolynomialClassifier as PolynomialClassifier
    from fewlabel.methods.bands.self_training import BandSelfTrainingClassifier as BandSelfTrainingClassifier
    from fewlabel.methods.bands.svr import SVRClassifier as SVRClassifier
    from fewlabel.methods.graph.estimator import GraphKernelClassifier as GraphKernelClassifier
    from fewlabel.methods.tcm.estimator import TransductiveKNNClassifier as TransductiveKNNClassifier
    from fewlabel.methods.tcm.selection import ActiveSelection as ActiveSelection
    from fewlabel.methods.tcm.selection import HybridSelection as HybridSelection
    from fewlabel.methods.tcm.selection import RandomSelection as RandomSelection
    from fewlabel.methods.tcm.selection import Selected as Selected
    from fewlabel.report.html import write_report as write_report
    from fewlabel.saved.model import SavedModel as SavedModel
    from fewlabel.saved.model import load_model as load_model
    from fewlabel.web.server import running as running
    from fewlabel.web.server import serve as serve

# Names load on first use, so that the command line starts without scikit-learn.
_MODULES = {
    "ActiveSelection": "methods.tcm.selection",
    "BandSelfTrainingClassifier": "methods.bands.self_training",
    "Certificate": "audit.certificate",
    "Encoder": "features.encoder",
    "Estimates": "audit.estimates",
    "FewlabelError": "errors",
    "GraphKernelClassifier": "methods.graph.estimator",
    "HybridSelection": "methods.tcm.selection",
    "Job": "job.job",
    "Labeler": "labeler",
    "NetworkClassifier": "methods.bands.network",
    "PolynomialClassifier": "methods.bands.polynomial",
    "PrincipalComponents": "methods.bands.components",
    "RandomSelection": "methods.tcm.selection",
    "Result": "loop.result",
    "SVRClassifier": "methods.bands.svr",
    "SavedModel": "saved.model",
    "Selected": "methods.tcm.selection",
    "Status": "loop.status",
    "TransductiveKNNClassifier": "methods.tcm.estimator",
    "load_model": "saved.model",
    "open_job": "job.notebook",
    "predict_file": "job.predicting",
    "read_table": "files.reading",
    "running": "web.server",
    "serve": "web.server",
    "write_report": "report.html",
    "write_table": "files.writing",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fewlabel' has no attribute {name!r}")
    return getattr(import_module(f"fewlabel.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
