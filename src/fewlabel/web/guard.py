"""Who may reach the page."""

import hashlib
import secrets
import time
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewlabel.web.tokens import new_token

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ONE_TIME_SECONDS = 120  # Long enough for a browser to start.


class Guard:
    """Middleware that keeps out other sites, and everyone without the token.

    Parameters
    ----------
    app
        The application behind it.
    token
        The secret in the link. A request shows it in its address, or in the cookie that the page sets.
    loopback
        The loopback address that the server listens on, or None on a network. On loopback, a request has to name this
        machine as its host, which stops a site that points its own domain name at the loopback address.

    Notes
    -----
    Each reply names the job and this run of the server, and the page sends both back. A page of an earlier run has to
    load again. A page of another job is turned away until that job has the port again.
    """

    def __init__(self, app: ASGIApp, token: str, loopback: str | None) -> None:
        self._app, self._token, self._loopback = app, token, loopback
        self._job = hashlib.sha256(token.encode()).hexdigest()[:16]
        self._run = f"{self._job}-{secrets.token_hex(8)}"
        self._cookie = f"fewlabel-{self._job}"  # Cookies ignore ports, so each job needs a name of its own.
        self._one_time, self._one_time_until = "", 0.0

    def one_time_token(self) -> str:
        """Return a token that leads to the real link once, if it is used soon."""
        self._one_time, self._one_time_until = new_token(), time.monotonic() + _ONE_TIME_SECONDS
        return self._one_time

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({**_HEADERS, "Fewlabel-Run": self._run})
                headers.setdefault("Cache-Control", "no-store")
                if refusal is None and scope["path"] == "/":
                    headers.append("Set-Cookie", f"{self._cookie}={self._token}; HttpOnly; Path=/; SameSite=Lax")
            await send(message)

        refusal = self._intercept(Request(scope))
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if self._loopback and _name_of(host) not in ("localhost", "127.0.0.1", "::1", self._loopback):
            return PlainTextResponse("This page only answers to localhost.", 403)
        # Any site may link to the page itself: it cannot read what opens.
        is_link = request.method == "GET" and request.scope["path"] == "/"
        own_origin = request.headers.get("origin", f"http://{host}") in (f"http://{host}", f"https://{host}")
        own_site = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not (is_link or (own_origin and own_site)):
            return PlainTextResponse("Other sites may not use this page.", 403)
        run = request.headers.get("fewlabel-run", self._run)
        if not run.startswith(self._job):
            return PlainTextResponse(
                "Another job has taken this port, or the link was revoked. Start this job again, and use its link.", 409
            )
        # The address comes first, so that one job's bookmark never opens another job by its cookie.
        token = request.query_params.get("token", request.cookies.get(self._cookie, ""))
        if is_link and time.monotonic() < self._one_time_until and _same(token, self._one_time):
            self._one_time_until = 0.0
            return RedirectResponse(f"./?token={self._token}", 303)
        if not _same(token, self._token):
            return PlainTextResponse("Open the whole link that fewlabel printed, with its token.", 401)
        if run != self._run:
            return PlainTextResponse("fewlabel was restarted, so this page has to load again.", 410)
        return None


def _same(text: str, secret: str) -> bool:
    return secrets.compare_digest(text.encode(), secret.encode())


def _name_of(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
