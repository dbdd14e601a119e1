import os

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.driving import (
    CHROMIUM_FLAGS,
    PATIENCE_SECONDS,
    SCREEN,
    WATCH_SOCKET,
    chromium_path,
    serving,
)


@pytest.fixture(scope="session")
def browser():
    if chromium_path() is None:
        advice = "No Chromium: install it (apt install chromium), or set CHROMIUM to its path."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=CHROMIUM_FLAGS)


@pytest.fixture(scope="session")
def url(browser):
    with serving() as (address, _):
        yield address


@pytest.fixture
def new_page(browser):
    """Each call gives a new visitor. None of them may ask anything of another host."""
    contexts, requests = [], []

    def open_page(**options):
        contexts.append(browser.new_context(viewport=SCREEN, **options))
        contexts[-1].set_default_timeout(1000 * PATIENCE_SECONDS / 3)
        contexts[-1].add_init_script(WATCH_SOCKET)
        contexts[-1].on("request", lambda request: requests.append(request.url))
        return contexts[-1].new_page()

    yield open_page
    for context in contexts:
        context.close()
    local = (
        "http://127.0.0.1",
        "https://127.0.0.1",
        "https://localhost",
        "data:",
        "blob:",
        "file:",
    )
    assert [address for address in requests if not address.startswith(local)] == []


@pytest.fixture
def page(new_page):
    return new_page()
