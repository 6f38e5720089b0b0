"""Serving a job's page."""

import getpass
import ipaddress
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import urljoin

import uvicorn
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.job.rows import Rows
from fewlabel.web.api import PageApi
from fewlabel.web.app import make_app, make_first_screen_app
from fewlabel.web.first_screen import FirstScreen, has_begun
from fewlabel.web.guard import Guard
from fewlabel.web.lists import Lists
from fewlabel.web.model_process import ModelProcess
from fewlabel.web.picks import Picks
from fewlabel.web.tokens import job_token

DEFAULT_PORT = 8642
_FEW_ROWS = 5000


def serve(job: Job, *, host: str = "127.0.0.1", port: int | None = None, open_browser: bool = True) -> None:
    """Print the link to a job's page, and serve it until Ctrl-C.

    A job that has not begun opens on a screen for its goal, its classes and its columns.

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
    with _serving(job, host, port, first_screen=True) as (link, guard), suppress(KeyboardInterrupt):
        print(f"Label {job.name} at {link}\nEvery answer is saved as it is given. Ctrl-C stops.", flush=True)
        if open_browser:
            # Other accounts can read a browser's command line in the list of processes.
            webbrowser.open(urljoin(link, f"?token={guard.one_time_token()}"))
        while not threading.Event().wait(1):  # Windows delivers no Ctrl-C to an endless wait
            pass


@contextmanager
def running(job: Job, *, host: str = "127.0.0.1", port: int | None = None, first_screen: bool = False) -> Iterator[str]:
    """Serve a job's page from a thread, and yield its link.

    The parameters are those of `serve`. Only with `first_screen` does a job that has not begun ask for its settings.
    """
    with _serving(job, host, port, first_screen=first_screen) as (link, _):
        yield link


@contextmanager
def _serving(job: Job, host: str, port: int | None, *, first_screen: bool) -> Iterator[tuple[str, Guard]]:
    job.keep()  # The model's process reads it from the disk.
    with _listen(host, port) as listener, ExitStack() as stack:
        name, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(name)
        token = job_token(job.folder)
        site = stack.enter_context(closing(_Site(user=_login() if address.is_loopback else None)))
        if first_screen and not has_begun(job):
            site.ask_for_settings(job)
        else:
            site.begin(job)
        guard = Guard(site, token, loopback=name if address.is_loopback else None)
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


class _Site:
    """What is behind the guard: a new job's first screen, and then its questions."""

    _app: ASGIApp

    def __init__(self, user: str | None) -> None:
        self._user = user
        self._model: ModelProcess | None = None
        self._api: PageApi | None = None
        self._job: Job | None = None  # Once it has begun.
        self._one_reading = threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await run_in_threadpool(self._follow_the_data)
        await self._app(scope, receive, send)

    def _follow_the_data(self) -> None:
        """Serve the new rows once a command has taken in a change. Where that fails, `PageApi` refuses the old ones."""
        with self._one_reading, suppress(FewlabelError):
            if self._job and self._job.is_outdated:
                self.begin(Job.read_taken_in(self._job.path, self._job.folder))

    def ask_for_settings(self, job: Job) -> None:
        self._app = make_first_screen_app(FirstScreen(job, self.begin))

    def begin(self, job: Job) -> None:
        job.labeler.expect_people()
        if self._model:  # It has other settings or other rows, and may be busy with them for minutes.
            self._model.close()
        model = self._model = ModelProcess(job.path, job.folder)
        rows, picks = Rows(job), Picks(job.labeler, model)
        if _is_large(job):
            picks.start_first_fit(has_begun=has_begun(job))
        else:
            picks.fit_first()
        self._api = PageApi(job, rows, model, picks, self._user)
        self._app, self._job = make_app(self._api, Lists(job, rows, model, picks)), job

    def close(self) -> None:
        if self._api:
            self._api.close()
        if self._model:
            self._model.close()


def _is_large(job: Job) -> bool:
    """Say whether a job's first fit may take more than a few seconds: it has many rows, or runs a pretrained model."""
    options, kinds = job.options, job.kinds.values()
    embeds = "image" in kinds or ("text" in kinds and options.text_model != "tfidf")
    return len(job.table) > _FEW_ROWS or (embeds and options.embeddings is None)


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
    except KeyError, OSError:  # a container's user may have no name
        return None
