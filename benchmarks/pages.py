"""The waits that a visitor feels, in Chromium: `python -m benchmarks.pages [checkout]`.

With the folder of another checkout, that one is served, so that two can be compared. Its kernels
must be compiled already, as after `make run`.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.leaderboard import customers
from benchmarks.text import REVIEWS, reviews
from tests.browser import driving

Waits = dict[str, float]
RUNS = 3
_PATIENCE = 1000 * driving.PATIENCE_SECONDS


def picture(page: Page, url: str, run: int) -> Waits:
    start = time.perf_counter()
    page.goto(url)
    page.locator(".k-now", has_text="K =").wait_for()
    return {"to its picture": time.perf_counter() - start}


def leaderboard(table: pd.DataFrame | None, page: Page, url: str, run: int) -> Waits:
    """Of California, without a table. A seed for each run keeps its results out of the cache."""
    data = "&data=california" if table is None else ""
    driving.visit(page, f"{url}/choose-k?seed={run}&metrics.part=leaderboard{data}")
    if table is not None:
        _upload(page, table, run)
    start = _click(page, "Metrics")
    page.locator('[data-testid="stDataFrame"]').first.wait_for()
    first = time.perf_counter() - start
    return {"first rows": first, "all": _settled(page) - start}


def first_page(table: pd.DataFrame, page: Page, url: str, run: int) -> Waits:
    driving.visit(page, url)
    waits = {"upload to a whole page": _upload(page, table, run)}
    if not page.title().startswith("Explore"):
        start = _click(page, "Explore")
        page.locator(".k-now", has_text="K =").wait_for()
        waits["then Explore's picture"] = time.perf_counter() - start
    return waits


def tune(table: pd.DataFrame, page: Page, url: str, run: int) -> Waits:
    driving.visit(page, f"{url}/data")
    _upload(page, table, run)
    start = _click(page, "Tune")
    return {"whole": _settled(page) - start}


def shops(rows: int = 100_000) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 5)).round(4)).add_prefix("x")
    table["kind"] = [f"kind {level}" for level in random.integers(5_000, size=rows)]
    return table.assign(target=(table.x0 + table.x1**2 + random.normal(size=rows)).round(3))


def _upload(page: Page, table: pd.DataFrame, run: int) -> float:
    """Each run drops another row, so that the file is new to the server."""
    with TemporaryDirectory() as folder:
        table.drop(index=run).to_csv(path := Path(folder, "table.csv"), index=False)
        picker = page.locator('[data-testid="stSidebar"] input[type="file"]').first
        used, start = picker.element_handle(), time.perf_counter()
        picker.set_input_files(path)
        page.wait_for_function("used => !used.isConnected", arg=used)
        return _settled(page) - start


def _click(page: Page, title: str) -> float:
    start = time.perf_counter()
    page.get_by_role("link", name=title, exact=True).click()
    return start


def _settled(page: Page) -> float:
    driving.settle(page)
    return time.perf_counter() - driving.QUIET_SECONDS


def _runs(browser: Browser, url: str, case: Callable[..., Waits], count: int) -> Iterator[Waits]:
    """Each as a new visitor, with nothing in the browser's cache."""
    for run in range(1, count + 1):
        with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
            context.set_default_timeout(_PATIENCE)
            yield case(page := context.new_page(), url, run)
            driving.settle(page)


def main(checkout: str = str(driving.ROOT)) -> None:
    X, y = customers()
    cases: dict[str, Callable[..., Waits]] = {
        "Explore, later": picture,
        "The leaderboard, California": partial(leaderboard, None),
        "The leaderboard, 7,000 mixed rows": partial(leaderboard, X.assign(churn=y)),
        f"{REVIEWS:,} reviews": partial(first_page, reviews(REVIEWS)),
        "Opening Tune on 100,000 rows": partial(tune, shops().drop(columns="kind")),
        "The same with a category of 5,000 values": partial(tune, shops()),
    }
    with (
        sync_playwright() as playwright,
        driving.serving(cwd=checkout, env={"PYTHONPATH": checkout}) as (url, _),
    ):
        browser = playwright.chromium.launch(
            executable_path=driving.chromium_path(), args=driving.CHROMIUM_FLAGS
        )
        for name, case in {"Explore, on a new server": picture, **cases}.items():
            runs = list(_runs(browser, url, case, RUNS if name in cases else 1))
            said = (f"{n} {statistics.median(run[n] for run in runs):.1f} s" for n in runs[0])
            print(f"{name}: {', '.join(said)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
