"""Who may reach the page."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware that keeps out other sites, and on a network everyone without the token.

    Parameters
    ----------
    app
        The application behind it.
    address
        The address that the server listens on.
    token
        The secret in the link, or None on loopback. There, a request has to name this machine as its host, which
        stops a site that points its own domain name at the loopback address.

    Notes
    -----
    Each reply names this run of the server, and a page that names another run is turned away: the same port may now
    serve another job, and the page's answers would land on that job's rows.
    """

    def __init__(self, app: ASGIApp, address: str, token: str | None) -> None:
        self._app = app
        self._token = token
        self._hosts = {"localhost", "127.0.0.1", "::1", address}
        self._run = secrets.token_hex(8)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({**_HEADERS, "Fewlabel-Run": self._run})
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        reply = self._intercept(Request(scope))
        await (reply or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if self._token is None and _name_of(host) not in self._hosts:
            return PlainTextResponse("This page only answers to localhost.", 403)
        # Any site may link to the page itself: it cannot read what opens.
        is_link = request.method == "GET" and request.scope["path"] == "/"
        own_origin = request.headers.get("origin", f"http://{host}") in (f"http://{host}", f"https://{host}")
        own_site = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not (is_link or (own_origin and own_site)):
            return PlainTextResponse("Other sites may not use this page.", 403)
        if self._token is not None:
            # Cookies ignore ports, so two servers on one machine need two names.
            cookie = f"fewlabel-{request.scope['server'][1]}"
            if is_link and self._is_token(request.query_params.get("token", "")):
                redirect = RedirectResponse("./", 303)
                redirect.set_cookie(cookie, self._token, httponly=True, samesite="lax")
                return redirect
            if not self._is_token(request.cookies.get(cookie, "")):
                return PlainTextResponse("Open the whole link that fewlabel printed, with its token.", 401)
        if request.headers.get("fewlabel-run", self._run) != self._run:
            return PlainTextResponse("fewlabel was restarted, so this page has to load again.", 410)
        return None

    def _is_token(self, text: str) -> bool:
        return self._token is not None and secrets.compare_digest(text.encode(), self._token.encode())


def _name_of(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
