"""Simulated people: one at a keyboard, and one who sends the page's requests directly."""

from urllib.parse import urljoin, urlsplit

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

expect.set_options(timeout=30_000)

# Resolves once the page shows a row other than `last`, says that it asks that one again, or shows the end.
# Playwright's own waits poll too slowly for a job.
_NEXT = """last => new Promise(resolve => {
  const $ = id => document.getElementById(id);
  const look = () => {
    const row = Number($("row-name").textContent.slice(4));
    const again = $("repeat").textContent && $("row").firstChild !== window.lastCard;
    if (!$("finished").hidden) resolve(null);
    else if (!$("question").hidden && (row !== last || again)) {
      window.lastCard = $("row").firstChild;
      resolve(row);
    } else if (Date.now() > until) resolve("stuck at: " + document.body.innerText);
    else setTimeout(look, 10);
  };
  const until = Date.now() + 30000;
  look();
})"""
_KEYS = """() => [...document.querySelectorAll(".choice")].map(
  choice => [(choice.querySelector(".name") ?? choice.firstChild).textContent, choice.ariaKeyShortcuts])"""


def address(link, path):
    """Return the address of a path on the page's server, with the link's token."""
    return urlsplit(link)._replace(path=f"/{path}").geturl()


class Person:
    """Someone who uses the page in Chromium."""

    def __init__(self, page, link, first_screen=False):
        self.page, self.faults, self.row = page, [], -1
        home = urljoin(link, "/")
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: home in request.url or self.faults.append(request.url))
        page.goto(link)
        if not first_screen:
            self.moved_on()

    def start(self):
        """Leave the first screen by the keyboard, and wait for the first row."""
        expect(self.page.locator("#start")).to_be_visible()
        with self.page.expect_event("load", timeout=90_000):
            self.press("Enter")
        self.moved_on()

    def moved_on(self):
        """Wait for the next question and return its row; None at the end."""
        self.row = self.page.evaluate(_NEXT, self.row)
        assert not isinstance(self.row, str), self.row
        return self.row

    def hot_keys(self):
        """Return the key that the page shows for each class that has one."""
        return dict(self.page.evaluate(_KEYS))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.type(text)

    def answer(self, label):
        """Answer by the class's key, or else by typing its name, and return the row answered."""
        row = self.row
        if key := self.hot_keys().get(label):
            self.press(key)
        else:
            self.type(label)
            self.press("Enter")
        self.moved_on()
        return row

    def confirm(self):
        """Press Enter in the open dialog, and wait for it to go."""
        expect(self.page.locator("dialog")).to_be_visible()
        self.press("Enter")
        expect(self.page.locator("dialog")).to_have_count(0)

    def check_looks(self):
        """Check that axe-core finds nothing serious, and that nothing is wider than the window."""
        found = Axe().run(self.page).response["violations"]
        assert [(one["id"], one["nodes"][0]) for one in found if one["impact"] in ("serious", "critical")] == []
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"]

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, use_inner_text=True)


class Client:
    """A tab, as the server sees it."""

    def __init__(self, http, link, tab):
        self.http, self.link, self.tab = http, link, tab

    def send(self, path, **body):
        return self.http.post(address(self.link, f"api/{path}"), json={"tab": self.tab, "seen": 0, **body})

    def call(self, path, **body):
        response = self.send(path, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def question(self):
        """Wait for a question; None at the end."""
        for _ in range(60):
            state = self.call("next")
            assert state["trouble"] is None
            if state["question"] or state["stage"] == "done":
                return state["question"]
        raise AssertionError("No question came.")

    def answer(self, truth):
        """Answer the next question rightly, and return its row; None at the end."""
        if question := self.question():
            assert self.call("answer", row=question["row"], seen=question["seen"], label=truth[question["row"]])[
                "saved"
            ]
        return question and question["row"]
