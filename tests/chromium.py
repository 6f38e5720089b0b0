"""A real browser, for tests to import as a fixture."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


# Not for a whole session: Playwright allows a thread only one instance, and each importing module gets its own.
@pytest.fixture(scope="module")
def browser():
    """Yield the system's Chromium, or skip the test."""
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
