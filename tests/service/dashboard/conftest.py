from uuid import uuid4

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import program
from tests.service.dashboard.streams import Stream
from tests.service.running import PATIENCE, Running

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 1000 * PATIENCE

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """It opens no incidents, which would appear on a page at a moment of their own."""
    with Running(tmp_path_factory.mktemp("dashboard") / "data", check_share=0) as running:
        yield running
        assert running.log == ""


@pytest.fixture(scope="module")  # no wider: Playwright holds the thread's event loop, which other tests need
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A page on which any script error, breach of the content policy or call to another host fails the test."""
    context = browser.new_context(viewport={"width": 1200, "height": 800}, locale="en-US")
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda said: said.text.startswith("Failed to load resource") or faults.append(said.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def stream(service, page):
    """A stream that does not exist yet."""
    return Stream(service, page, uuid4().hex)
