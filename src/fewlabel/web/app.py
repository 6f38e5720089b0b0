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

from fewlabel.errors import FewlabelError
from fewlabel.web import messages
from fewlabel.web.desk import Desk

_STATIC = Path(__file__).parent / "static"


def make_app(desk: Desk) -> FastAPI:
    """Return the application, to be served behind a `Guard`. A refusal is one line of plain text."""
    app = FastAPI(openapi_url=None)  # FastAPI's own documentation pages load scripts from the internet.
    mimetypes.add_type("text/javascript", ".js")  # Windows may know it as plain text, which browsers will not run.
    app.mount("/static", StaticFiles(directory=_STATIC))
    requests: dict[str, Callable[..., Any]] = {
        "state": desk.state,
        "next": desk.next,
        "upcoming": desk.upcoming,
        "leave": desk.leave,
        "answer": desk.answer,
        "undo": desk.undo,
        "row": desk.row,
        "history": desk.history,
        "search": desk.search,
        "review": desk.review,
        "examples": desk.examples,
        "classes": desk.classes,
        "classes/add": desk.add_class,
        "classes/rename": desk.rename_class,
        "certify": desk.certify,
        "limits": desk.limits,
    }
    for name, method in requests.items():
        app.post(f"/api/{name}")(method)

    @app.get("/")
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/pictures/{row}/{place}")
    def picture(row: Annotated[int, fastapi.Path(ge=0, lt=2**63)], place: int) -> Response:
        found = desk.rows.picture(row, place)
        if found is None:
            return PlainTextResponse("The row has no such picture.", 404)
        return Response(found[0], media_type=found[1], headers={"Cache-Control": "private, max-age=600"})

    @app.post("/api/export")
    def export(request: messages.Export) -> Response:
        with ExitStack() as stack:
            path = desk.export(request, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            cleanup = BackgroundTask(stack.pop_all().close)  # once the reply is sent
        return FileResponse(path, filename=path.name, headers={"Fewlabel-File": quote(path.name)}, background=cleanup)

    @app.exception_handler(FewlabelError)
    def refuse(request: Request, error: FewlabelError) -> Response:
        return PlainTextResponse(str(error), 400)

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return PlainTextResponse(f"The {first['loc'][-1]} is not valid: {first['msg']}.", 400)

    return app
