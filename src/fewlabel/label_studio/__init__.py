"""Ask a job's questions in Label Studio, or take answers from its JSON export."""

from importlib.util import find_spec

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.label_studio.exports import answers_in_export, read_export, take_export

__all__ = ["answers_in_export", "read_export", "run", "take_export"]


def run(job: Job, url: str) -> None:
    """Keep a Label Studio project supplied with the job's questions and collect the answers, until the job is done.

    Parameters
    ----------
    job : Job
    url : str
        The server's address, or that of an empty project to use. The token is read from ``LABEL_STUDIO_API_KEY``.
    """
    if find_spec("label_studio_sdk") is None:
        raise FewlabelError(
            'Label Studio needs an extra. In the folder of fewlabel, run: pip install ".[label-studio]"'
        )
    from fewlabel.label_studio.relay import Relay

    Relay(job, url).run()
