"""Firefox, driven by WebDriver BiDi. The browser speaks that protocol itself, so it needs no driver program."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

from websockets.sync.client import connect

_KEY_CODES = {"Enter": "\ue007", "ArrowLeft": "\ue012"}


@contextmanager
def firefox_page(program, folder):
    """Start Firefox with a new profile in a folder, which gets its downloads too, and yield its tab."""
    settings = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    (profile := folder / "profile").mkdir()
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in settings.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield Page(socket)
        finally:
            process.terminate()


class Page:
    """As much of Playwright's page as a `Person` needs to answer rows."""

    def __init__(self, socket):
        self._socket, self._ids, self._listeners = socket, count(), {}
        self.keyboard = SimpleNamespace(press=lambda key: self._press([key]), type=self._press)
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def on(self, event, listener):
        """Listen for an event. Only "pageerror" ever comes."""
        self._listeners[event] = listener

    def goto(self, link):
        self._call("browsingContext.navigate", context=self._tab, url=link, wait="complete")

    def evaluate(self, function, argument=None):
        """Return the JSON value that a JavaScript function resolves to."""
        script = f"(async () => JSON.stringify(await ({function})({json.dumps(argument)})))()"
        outcome = self._call("script.evaluate", expression=script, target={"context": self._tab}, awaitPromise=True)
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def _press(self, keys):
        moves = [{"type": move, "value": _KEY_CODES.get(key, key)} for key in keys for move in ("keyDown", "keyUp")]
        self._call("input.performActions", context=self._tab, actions=[{"type": "key", "id": "keys", "actions": moves}])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(timeout=60)))["type"] == "event":
            if message["params"]["type"] == "javascript":
                self._listeners["pageerror"](SimpleNamespace(stack=message["params"]["text"]))
        assert message["type"] == "success", message
        return message["result"]
