from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.monitor.browser import chromium
from tests.monitor.scripted import ScriptedRun

DEADLINE_MS = 60_000


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """Quick to notice a change, and too patient for a busy machine to matter."""
    monkeypatch.setattr("ramanlive.monitor.run.watch._POLL_S", 0.05)
    monkeypatch.setattr("ramanlive.monitor.run.watch.DEAD_AFTER_S", 30.0)
    monkeypatch.setattr("ramanlive.monitor.run.alerts._HOLD_S", 3600.0)
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(ScriptedRun(tmp_path, **options))


@pytest.fixture
def run(scripted):
    return scripted()


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=DEADLINE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    """Opens a page, and fails the test if it logs an error or asks anything of another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(DEADLINE_MS)
    faults = []

    def opened(url, may_disconnect=False):
        def check_host(request):
            if urlsplit(request.url).netloc != urlsplit(url).netloc:
                faults.append(f"request to {request.url}")

        def check_message(message):
            if not (may_disconnect and message.text.startswith("WebSocket")):
                faults.append(message.text)

        page = context.new_page()
        page.on("request", check_host)
        page.on("websocket", check_host)
        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.goto(url)
        return page

    yield opened
    found = list(faults)
    context.close()
    assert found == []
