"""One project on a Label Studio server, reached through the official SDK."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from fewlabel.errors import FewlabelError
from fewlabel.label_studio.replies import Task, parse_task

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"
_TITLE_LENGTH = 50
_PAGE_SIZE = 500
# The server holds the fields of annotations to the same list as those of tasks.
_FIELDS = "id,meta,annotations,result,was_cancelled,completed_by,created_at,updated_at,predictions,parent_prediction"


class UnreachableError(FewlabelError):
    """The server is down or busy. A request that ends so may or may not have been carried out."""


class Server:
    """The calls that a job needs. They raise only FewlabelError, and no message holds the token."""

    def __init__(self, url: str) -> None:
        parts = re.fullmatch(r"(https?://[^\s/@?#]+[^\s?#]*?)(/projects(/(\d+))?(/[^?#]*)?)?/?([?#].*)?", url.strip())
        if not parts or "@" in parts[1]:
            raise FewlabelError(
                f"Give Label Studio's address like http://localhost:8080, and the token in {TOKEN_VARIABLE}."
            )
        self.url = parts[1]
        self._wanted = int(parts[4]) if parts[4] else None
        self._project = 0
        self._client: LabelStudio | None = None
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise FewlabelError(f"Set {TOKEN_VARIABLE} to a token from Label Studio's page Account & Settings.")
        # A redirect could carry the token to another host.
        self._http = httpx.Client(timeout=60, follow_redirects=False)

    @property
    def project_url(self) -> str:
        """Where people go to answer."""
        return f"{self.url}/projects/{self._project}"

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def open_project(self, mark: str, title: str, interface: str) -> None:
        """Find the project that has `mark`, or else take the empty one in the address, or else make one.

        The mark tells, not a stored number: that may be lost in a crash, or mean another project on a new server.
        """
        settings: dict[str, Any] = {
            "label_config": interface,
            "description": f"Questions chosen by fewlabel ({mark})",
            "skip_queue": "IGNORE_SKIPPED",
            "show_skip_button": True,
            "show_collab_predictions": False,  # In case someone connects a model.
            "enable_empty_annotation": False,
        }

        def find(client: LabelStudio) -> Any:
            projects: Any = client.projects.list(include="id,description,label_config", page_size=100)
            for project in projects:
                if mark in f"{project.description} {project.label_config}":
                    if self._wanted not in (None, project.id):
                        raise FewlabelError(f"This job already has project {project.id}. Give just {self.url}.")
                    client.projects.update(project.id, label_config=interface)
                    return project.id
            if self._wanted is None:
                return client.projects.create(title=title[:_TITLE_LENGTH], **settings).id
            if client.projects.get(self._wanted).task_number:
                raise FewlabelError(
                    f"Project {self._wanted} has tasks that are not this job's. Name an empty one, or just {self.url}."
                )
            client.projects.update(self._wanted, **settings)
            return self._wanted

        self._project = self._call(find)

    def set_interface(self, interface: str) -> None:
        """Replace the project's labeling configuration."""
        self._call(lambda client: client.projects.update(self._project, label_config=interface))

    def send(self, tasks: list[dict[str, Any]]) -> None:
        """Add tasks."""
        self._call(lambda client: client.projects.import_tasks(self._project, request=tasks))  # type: ignore[arg-type]

    def has_model(self) -> bool:
        """Say whether an ML backend is connected to the project."""
        return bool(self._call(lambda client: client.ml.list(project=self._project)))

    def tasks(self, first: int) -> list[Task]:
        """Return the tasks from the id `first` on, without their data."""
        since = {"filter": "filter:tasks:id", "operator": "greater_or_equal", "type": "Number", "value": first}
        query = json.dumps({"filters": {"conjunction": "and", "items": [since]}, "ordering": ["tasks:id"]})

        def fetch(client: LabelStudio) -> list[Task]:
            pages: Any = client.tasks.list(project=self._project, query=query, include=_FIELDS, page_size=_PAGE_SIZE)
            found = pages.items or []
            # The pager would always ask for one more page, and fill the server's log with the 404 that it gets.
            return [parse_task(task.dict()) for task in (found if len(found) < _PAGE_SIZE else pages)]

        return self._call(fetch)

    def _call[T](self, request: Callable[[LabelStudio], T]) -> T:
        """Make a request. The SDK's own errors go no further, as they may quote headers."""
        had_client = self._client is not None
        try:
            # The SDK's retries could import tasks twice. It does renew the short-lived access token by itself.
            self._client = self._client or LabelStudio(
                base_url=self.url, api_key=self._token, httpx_client=self._http, max_retries=0, timeout=60
            )
            return request(self._client)
        except ApiError as error:
            status, body = error.status_code or 0, error.body
        except (httpx.HTTPError, httpx.InvalidURL, json.JSONDecodeError) as error:
            raise UnreachableError(f"Cannot reach Label Studio at {self.url} ({type(error).__name__}).") from None
        if status == 401 and had_client:  # The server may hold an access token expired that our clock does not.
            self._client = None
            return self._call(request)
        raise self._refusal(status, body)

    def _refusal(self, status: int, body: Any) -> FewlabelError:
        if status >= 500 or status in (408, 429):
            return UnreachableError(f"Label Studio at {self.url} is not working (HTTP {status}).")
        if status == 401:
            return FewlabelError(
                f"Label Studio refused the token: it is wrong, revoked or expired. Put a new personal access token in "
                f"{TOKEN_VARIABLE} and run the command again. No answer is lost."
            )
        if status == 404 and (self._project or self._wanted):
            return FewlabelError(
                f"Project {self._project or self._wanted} is gone. Give {self.url} to start a new one."
            )
        if status < 400 or status == 404:
            return FewlabelError(f"{self.url} is not Label Studio's own address (HTTP {status}). Should it be https?")
        detail = " ".join(
            str(body.get("validation_errors") or body.get("detail") if isinstance(body, dict) else "").split()
        )
        return FewlabelError(f"Label Studio refused a request (HTTP {status}): {detail.replace(self._token, '')[:300]}")
