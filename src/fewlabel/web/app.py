"""The page's addresses."""

import mimetypes
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import fastapi
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.background import BackgroundTask

from fewlabel.errors import CertificateCostError, FewlabelError
from fewlabel.web import messages
from fewlabel.web.api import PageApi
from fewlabel.web.first_screen import STARTED_ELSEWHERE, FirstScreen
from fewlabel.web.lists import Lists

_STATIC = Path(__file__).parent / "static"


def make_app(api: PageApi, lists: Lists) -> FastAPI:
    """Return the application, to be served behind a `Guard`. A refusal is one line of plain text."""
    app = _app_with("index.html")
    requests: dict[str, Callable[..., Any]] = {
        "state": api.state,
        "saved": api.saved,
        "next": api.next,
        "upcoming": api.upcoming,
        "leave": api.leave,
        "take-over": api.take_over,
        "answer": api.answer,
        "undo": api.undo,
        "row": lists.row,
        "history": lists.history,
        "search": lists.search,
        "review": lists.review,
        "examples": lists.examples,
        "classes": lists.classes,
        "classes/add": api.add_class,
        "classes/rename": api.rename_class,
        "classes/describe": api.describe_class,
        "classes/remove": api.remove_class,
        "certify": api.certify,
        "limits": api.limits,
        "next-step": api.next_step,
    }
    for name, method in requests.items():
        app.post(f"/api/{name}")(method)

    @app.post("/api/defaults")
    @app.post("/api/start")
    def started_already() -> Response:
        return PlainTextResponse(STARTED_ELSEWHERE, 400)

    @app.get("/pictures/{row}/{place}")
    def picture(row: Annotated[int, fastapi.Path(ge=0, lt=2**63)], place: int) -> Response:
        found = api.rows.picture(row, place)
        if found is None:
            return PlainTextResponse("The row has no such picture.", 404)
        return Response(found[0], media_type=found[1], headers={"Cache-Control": "private, max-age=600"})

    @app.post("/api/export")
    def export(request: messages.Export) -> Response:
        with ExitStack() as stack:
            path = api.export(request, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            cleanup = BackgroundTask(stack.pop_all().close)  # once the reply is sent
        return FileResponse(path, filename=path.name, headers={"Fewlabel-File": quote(path.name)}, background=cleanup)

    return app


def make_first_screen_app(screen: FirstScreen) -> FastAPI:
    """Return the application that a new job has until it is started."""
    app = _app_with("start.html")
    app.post("/api/defaults")(screen.defaults)
    app.post("/api/start")(screen.start)
    return app


def _app_with(html: str) -> FastAPI:
    app = FastAPI(openapi_url=None)  # FastAPI's own documentation pages load scripts from the internet.
    mimetypes.add_type("text/javascript", ".js")  # Windows may know it as plain text, which browsers will not run.
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/")
    def page() -> Response:
        return FileResponse(_STATIC / html)

    @app.exception_handler(FewlabelError)
    def refuse(request: Request, error: FewlabelError) -> Response:
        return PlainTextResponse(str(error), 400)

    @app.exception_handler(CertificateCostError)
    def ask_first(request: Request, error: CertificateCostError) -> Response:
        return PlainTextResponse(str(error), 428)  # The page asks the person, and sends the request again.

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return PlainTextResponse(f"The {first['loc'][-1]} is not valid: {first['msg']}.", 400)

    return app
