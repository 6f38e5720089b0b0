"""Serving a job's page."""

import getpass
import ipaddress
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from urllib.parse import urljoin

import uvicorn

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.job.rows import Rows
from fewlabel.web.api import PageApi
from fewlabel.web.app import make_app
from fewlabel.web.guard import Guard
from fewlabel.web.lists import Lists
from fewlabel.web.model_process import ModelProcess
from fewlabel.web.picks import Picks
from fewlabel.web.tokens import job_token

DEFAULT_PORT = 8642


def serve(job: Job, *, host: str = "127.0.0.1", port: int | None = None, open_browser: bool = True) -> None:
    """Print the link to a job's page, and serve it until Ctrl-C.

    Parameters
    ----------
    job
        The job to label.
    host
        The address to listen on. On any address, the link carries a token without which all is refused.
    port
        The port to listen on. By default 8642, or a free one if that is taken.
    open_browser
        Whether to open the link.
    """
    with _serving(job, host, port) as (link, guard), suppress(KeyboardInterrupt):
        print(f"Label {job.name} at {link}\nEvery answer is saved as it is given. Ctrl-C stops.", flush=True)
        if open_browser:
            # Other accounts can read a browser's command line in the list of processes.
            webbrowser.open(urljoin(link, f"?token={guard.one_time_token()}"))
        while not threading.Event().wait(1):  # Windows delivers no Ctrl-C to an endless wait
            pass


@contextmanager
def running(job: Job, *, host: str = "127.0.0.1", port: int | None = None) -> Iterator[str]:
    """Serve a job's page from a thread, and yield its link. The parameters are those of `serve`."""
    with _serving(job, host, port) as (link, _):
        yield link


@contextmanager
def _serving(job: Job, host: str, port: int | None) -> Iterator[tuple[str, Guard]]:
    job.keep()  # The model's process reads it from the disk.
    if "distributed" in sys.modules:
        job.labeler.model.prepare()  # A Dask client can embed only for this process. The cache passes the work on.
    with _listen(host, port) as listener, closing(ModelProcess(job.path, job.folder)) as model:
        rows, picks = Rows(job), Picks(job.labeler, model)
        picks.fit_first()
        name, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(name)
        token = job_token(job.folder)
        api = PageApi(job, rows, model, picks, user=_login() if address.is_loopback else None)
        app = make_app(api, Lists(job, rows, model))
        guard = Guard(app, token, loopback=name if address.is_loopback else None)
        config = uvicorn.Config(guard, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=3)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="fewlabel-page", daemon=True)
        thread.start()
        try:
            name = socket.gethostname() if address.is_unspecified else f"[{name}]" if address.version == 6 else name
            yield f"http://{name}:{port}/?token={token}", guard
        finally:
            server.should_exit = True
            thread.join()
            api.close()


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(FewlabelError):
            return _listen(host, DEFAULT_PORT)
    try:
        listener = socket.create_server((host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise FewlabelError(
            f"Cannot listen on {host}, port {port or 0}: {error}. Try another --port or --host."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _login() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
