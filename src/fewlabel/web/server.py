"""Serving a job's page."""

import getpass
import ipaddress
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.web.app import make_app
from fewlabel.web.dealer import Dealer
from fewlabel.web.desk import Desk
from fewlabel.web.guard import Guard

DEFAULT_PORT = 8642
# A request gives up the interpreter lock at each of its many reads and writes. While the model refits, each of them
# would cost Python's usual 5 ms.
_SWITCH_INTERVAL = 0.0002


def serve(job: Job, *, host: str = "127.0.0.1", port: int | None = None, open_browser: bool = True) -> None:
    """Print the link to a job's page, and serve it until Ctrl-C.

    Parameters
    ----------
    job
        The job to label.
    host
        The address to listen on. On any but a loopback address, the link carries a token without which all is refused.
    port
        The port to listen on. By default 8642, or a free one if that is taken.
    open_browser
        Whether to open the link.
    """
    with running(job, host=host, port=port) as link, suppress(KeyboardInterrupt):
        print(f"Label {job.name} at {link}\nEvery answer is saved as it is given. Ctrl-C stops.", flush=True)
        if open_browser:
            webbrowser.open(link)
        while not threading.Event().wait(1):  # Windows delivers no Ctrl-C to an endless wait
            pass


@contextmanager
def running(job: Job, *, host: str = "127.0.0.1", port: int | None = None) -> Iterator[str]:
    """Serve a job's page from a thread, and yield its link. The parameters are those of `serve`."""
    with _listen(host, port) as listener, closing(Dealer(job)) as dealer:
        name, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(name)
        token = None if address.is_loopback else secrets.token_urlsafe(24)
        app = Guard(make_app(Desk(job, dealer, user=None if token else _login())), name, token)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=3)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="fewlabel-page", daemon=True)
        usual_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        thread.start()
        try:
            name = socket.gethostname() if address.is_unspecified else f"[{name}]" if address.version == 6 else name
            yield f"http://{name}:{port}/{f'?token={token}' if token else ''}"
        finally:
            server.should_exit = True
            thread.join()
            sys.setswitchinterval(usual_interval)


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
