"""A real Label Studio server on loopback. The variable LABEL_STUDIO names its program."""

import os
import signal
import socket
import subprocess
import time

import httpx
import pytest

from tests.chromium import browser  # noqa: F401

LEGACY_TOKEN = "legacy0token0for0these0tests"
# Access tokens last 5 seconds instead of 300, so that every test outlives some.
SETTINGS = """
from datetime import timedelta
from core.settings.base import *  # The next module reads these while it loads.
from core.settings.label_studio import *
SIMPLE_JWT = {"ACCESS_TOKEN_LIFETIME": timedelta(seconds=5)}
"""


class LabelStudio:
    user, password = "person@example.com", "a-password-for-tests"

    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        (folder / "short_tokens.py").write_text(SETTINGS)

    def start(self):
        offline = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "FEATURE_FLAGS_OFFLINE": "true"}
        offline |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
        settings = {"PYTHONPATH": str(self.folder), "DJANGO_SETTINGS_MODULE": "short_tokens"}
        options = {"internal-host": "127.0.0.1", "port": self.port, "data-dir": self.folder, "username": self.user}
        options |= {"password": self.password, "user-token": LEGACY_TOKEN}
        command = [self.program, "start", "--no-browser", "--enable-legacy-api-token"]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                command + [f"--{name}={value}" for name, value in options.items()],
                env=os.environ | offline | settings,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.until(self.is_up, seconds=900)

    def is_up(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()[-2000:]
        try:
            return httpx.get(f"{self.url}/health").is_success
        except httpx.TransportError:
            return False

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @staticmethod
    def until(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "It never happened."
            time.sleep(0.5)
        return result

    def api(self, method, path, **body):
        headers = {"Authorization": f"Token {LEGACY_TOKEN}"}
        response = httpx.request(method, f"{self.url}/api/{path}", json=body or None, headers=headers, timeout=120)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def new_token(self):
        """Revoke the user's personal access token and make another."""
        self.revoke()
        self.token = self.api("POST", "token/")["token"]
        return self.token

    def revoke(self):
        if token := self.__dict__.pop("token", None):
            self.api("POST", "token/blacklist/", refresh=token)

    def projects(self, title):
        return [project for project in self.api("GET", "projects/")["results"] if title in project["title"]]

    def tasks(self, project):
        return self.api("GET", f"tasks/?project={project}&fields=all&page_size=1000")["tasks"]

    def open_tasks(self, project):
        unanswered = '{"filter": "filter:tasks:completed_at", "operator": "empty", "type": "Datetime", "value": true}'
        query = f'{{"filters": {{"conjunction": "and", "items": [{unanswered}]}}}}'
        found = self.api("GET", f"tasks/?project={project}&fields=all&query={query}")["tasks"]
        return [task for task in found if not task["annotations"]]

    def answer(self, task, *labels, skip=False):
        return self.api("POST", f"tasks/{task['id']}/annotations/", result=self.result(*labels), was_cancelled=skip)

    def predict(self, task, label):
        return self.api("POST", "predictions/", task=task["id"], result=self.result(label), model_version="a model")

    @staticmethod
    def result(*labels):
        chosen = {"from_name": "label", "to_name": "place", "type": "choices", "value": {"choices": labels}}
        return [chosen] if labels else []


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    assert "LABEL_STUDIO" in os.environ, "Run `make test-label-studio`, or set LABEL_STUDIO to the server's program."
    server = LabelStudio(os.environ["LABEL_STUDIO"], tmp_path_factory.mktemp("label-studio"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def token(server, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", server.new_token())
    return server.token


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:The `parse_obj` method is deprecated")  # The SDK's own call.
