from contextlib import ExitStack

import httpx
import pytest

from fewlabel.web.model_process import ModelProcess
from fewlabel.web.server import running
from tests.chromium import browser  # noqa: F401
from tests.web.people import Client, Person


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    """Return a function that serves a job until the test ends, and returns its link."""
    return lambda job, **options: stack.enter_context(running(job, port=0, **options))


@pytest.fixture
def model_processes(monkeypatch):
    """Return a list that gains the `ModelProcess` of each server."""
    made, start = [], ModelProcess.__init__
    monkeypatch.setattr(ModelProcess, "__init__", lambda self, *given: (made.append(self), start(self, *given))[1])
    return made


@pytest.fixture
def http(stack):
    return stack.enter_context(httpx.Client(trust_env=False, verify=False, timeout=60))


@pytest.fixture
def connect(http):
    """Return a function that opens a tab without a browser."""
    return lambda link, tab="one": Client(http, link, tab)


@pytest.fixture
def visit(browser, stack):  # noqa: F811
    """Return a function that opens a link in Chromium. No script may fail, and no request may leave the server."""
    people = []

    def visit(link, first_screen=False, **options):
        context = browser.new_context(**{"viewport": {"width": 1100, "height": 700}, **options})
        stack.callback(context.close)
        people.append(Person(context.new_page(), link, first_screen))
        return people[-1]

    yield visit
    assert [fault for person in people for fault in person.faults] == []
