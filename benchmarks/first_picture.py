"""The wait for Explore's picture on a new server, against a later visit's.

Run with `python -m benchmarks.first_picture`, after `make run` has compiled once.
"""

import statistics
import time
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

from benchmarks.timing import Row, print_table
from tests.browser import driving

MOST_TIMES_LATER = 3


def _visit(browser: Browser, url: str) -> float:
    """Seconds for a new visitor, with nothing in the browser's cache."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(url)
        page.locator(".k-now", has_text="K =").wait_for(timeout=180_000)
        seconds = time.perf_counter() - start
        driving.settle(page)
    return seconds


def rows() -> Iterator[Row]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=driving.chromium_path(), args=driving.CHROMIUM_FLAGS
        )
        with driving.serving() as (url, _):
            first, *others = (_visit(browser, url) for _ in range(4))
    later = statistics.median(others)
    yield Row(
        "The first picture on a new server",
        f"at most {MOST_TIMES_LATER}× a later visit's time",
        f"{first / later:.1f}×",
        first <= MOST_TIMES_LATER * later,
        f"{first:.1f} s; later {later:.1f} s",
    )


if __name__ == "__main__":
    print_table(rows())
