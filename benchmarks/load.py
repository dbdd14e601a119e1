"""The hosted app under load, on loopback. Run as `python -m benchmarks.load [part ...]`.

Each part starts its own server, makes a fixed number of requests, and stops it. With CHECKOUT set
to the folder of another checkout, that one is served, so that two can be compared.
"""

import gzip
import io
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import numpy as np
import pandas as pd
import psutil
import requests

from benchmarks.client import Client
from benchmarks.timing import Row, print_table
from tests.browser.driving import ROOT, serving

MB = 2**20
PAGES = [
    "",
    "data",
    "choose-k",
    "metrics",
    "tune",
    "evaluate",
    "predict",
    "similar",
    "bias-variance",
    "dimensions",
    "speed",
]
VISITORS = 15
TEAM, TUNERS, ACTIONS, PAUSE_SECONDS = 50, 5, 12, 5
ORDINARY_PAGES = ["", "data", "choose-k", "evaluate", "predict", "similar"]


class Server:
    """A running app, and the most memory that it has held. Past `cap` it is killed."""

    def __init__(self, url: str, process: psutil.Process, cap: int) -> None:
        self.url, self.process, self.peak = url, process, 0
        threading.Thread(target=self._watch, args=(cap,), daemon=True).start()

    @property
    def memory(self) -> int:
        """With its workers. A page that several of them share counts once."""
        total = 0
        for each in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += each.memory_full_info().pss
        return total

    def _watch(self, cap: int) -> None:
        try:
            while (memory := self.memory) < cap:
                self.peak = max(self.peak, memory)
                time.sleep(1)
            self.process.kill()
        except psutil.Error:
            pass


@contextmanager
def server(**options: str) -> Iterator[Server]:
    """With the image's allocator setting, and the memory limit of the team recipe."""
    checkout = os.environ.get("CHECKOUT", str(ROOT))
    env = {"MALLOC_ARENA_MAX": "2", "PYTHONPATH": checkout, **options}
    with serving(env=env, cwd=checkout) as (url, process):
        with closing(Client(url)) as first:
            first.visit("")
        time.sleep(10)
        yield Server(url, psutil.Process(process.pid), 4096 * MB)


def table(rows: int, columns: int, seed: int) -> bytes:
    """Classes from an even seed and numbers from an odd one. Its names carry the seed."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, columns)).round(4))
    signal = frame[0] + frame[1] ** 2 + random.normal(size=rows)
    frame = frame.add_prefix(f"{marker(seed)}_")
    frame["target"] = signal.round(3) if seed % 2 else np.where(signal > 0.8, marker(seed), "other")
    return frame.to_csv(index=False).encode()


def marker(seed: int) -> str:
    return f"visitor{seed:03}"


def crowd() -> Iterator[Row]:
    tables = [table(2_000 * (1 + number), 4 + number % 8, number) for number in range(VISITORS)]
    with server() as app:

        def browse(number: int) -> tuple[list[float], list[str], int]:
            with closing(Client(app.url)) as client:
                client.visit("")
                client.upload(f"{marker(number)}.csv", tables[number])
                seconds, errors = [], client.errors
                for page in np.roll(PAGES, number):
                    seconds.append(client.visit(page))
                    errors += client.errors
            seen = [n for n in range(VISITORS) if marker(n).encode() in client.heard]
            assert number in seen, "the check for others' data would not have found it"
            return seconds, errors, len(seen) - 1

        with ThreadPoolExecutor(VISITORS) as pool:
            seconds, errors, leaks = zip(*pool.map(browse, range(VISITORS)), strict=True)
    failed, waits = [error for each in errors for error in each], np.concatenate(seconds)
    yield Row(
        f"{VISITORS} visitors at once, all pages, uploads of 2,000 to 30,000 rows",
        "no error, no leak, under 2 GB",
        f"{len(failed)} errors, {sum(leaks)} leaks, {app.peak / MB:,.0f} MB",
        not failed and not any(leaks) and app.peak < 2048 * MB,
        f"median page {np.median(waits):.1f} s, slowest {waits.max():.0f} s, "
        f"{waits.max() / np.median(waits):.0f} times that {failed or ''}",
    )


@contextmanager
def tuning(url: str, count: int) -> Iterator[list[str]]:
    """Visitors who tune California over and over, each on folds of their own. Yields the errors."""
    errors, is_over, have_begun = list[str](), threading.Event(), threading.Barrier(count + 1)

    def tune(seed: int) -> None:
        with closing(Client(url)) as client:
            client.visit("tune", f"data=california&seed={seed}&tune.budget=500")
            have_begun.wait()
            while not is_over.is_set():
                client.press("Search again", "Find the best model")
                errors.extend(client.errors)

    with ThreadPoolExecutor(count) as pool:
        tuners = [pool.submit(tune, 1_000 + number) for number in range(count)]
        have_begun.wait()
        time.sleep(1)
        try:
            yield errors
        finally:
            is_over.set()
    for each in tuners:
        each.result()


def neighbour() -> Iterator[Row]:
    def choose_k(seed: int) -> float:
        # A seed of its own each time, so that nothing comes from the cache.
        with closing(Client(app.url)) as client:
            query = f"data=california&metric=learned&validation=repeated&seed={seed}"
            seconds = client.visit("choose-k", query)
            assert "is best" in client.words and not client.errors
            return seconds

    with server() as app:
        idle = [choose_k(seed) for seed in range(1, 4)]
        with tuning(app.url, 4) as errors:
            busy = [choose_k(seed) for seed in range(4, 7)]
    ratio = statistics.median(busy) / statistics.median(idle)
    yield Row(
        "Choose K on California, with the learned metric and repeated folds, while four tune",
        "at most 2× idle",
        f"{ratio:.1f}×",
        ratio <= 2 and not errors,
        f"median of 3: {statistics.median(busy):.1f} s, slowest {max(busy):.1f} s; "
        f"idle {statistics.median(idle):.1f} s {errors or ''}",
    )


def team(size: int = TEAM, tuners: int = TUNERS) -> Iterator[Row]:
    """Each visitor has a table of their own, and turns pages, moves K and changes the metric."""

    def arrive(url: str, number: int) -> Client:
        client = Client(url)
        client.visit("")
        client.upload(f"{marker(number)}.csv", table(500 + 100 * number, 4 + number % 8, number))
        return client

    def act(client: Client, number: int, pause: float) -> list[float]:
        random, waits = np.random.default_rng(number), []
        with closing(client):
            for step in range(ACTIONS):
                # The first pause spreads the visitors out.
                time.sleep(pause * (1 if step else random.random()))
                kind = random.choice(["page", "page", "k", "metric"])
                if kind == "metric":
                    metrics = ["Euclidean", "Manhattan", "Chebyshev", "Cosine"]
                    waits.append(client.choose("Metric", str(random.choice(metrics))))
                elif kind == "k" and client.page:
                    waits.append(client.slide("K", str(random.integers(1, 21))))
                else:
                    waits.append(client.visit(str(random.choice(ORDINARY_PAGES))))
                errors.extend(client.errors)
        return waits

    numbers, errors = range(size - tuners), list[str]()
    with server() as app:
        idle = np.concatenate([act(arrive(app.url, number), number, 0) for number in numbers])
    with server() as app, ThreadPoolExecutor(size) as pool:
        clients = [arrive(app.url, number) for number in numbers]
        with tuning(app.url, tuners) as of_tuners:
            busy = np.concatenate([*pool.map(act, clients, numbers, [PAUSE_SECONDS] * size)])
    errors += of_tuners
    (slow_idle, slow, own) = np.percentile([idle, busy, busy / idle], 95, axis=1)
    yield Row(
        f"{size} visitors who pause {PAUSE_SECONDS} s between actions, {tuners} of them tuning",
        "95th percentile at most 5× idle, under 4 GB, no error",
        f"{slow / slow_idle:.1f}×, {app.peak / MB:,.0f} MB, {len(errors)} errors",
        slow <= 5 * slow_idle and app.peak < 4096 * MB and not errors,
        f"{len(busy)} actions: 95th percentile {slow:.2f} s, idle {slow_idle:.2f} s; median "
        f"{np.median(busy):.2f} s, idle {np.median(idle):.2f} s; 95% within {own:.1f} times "
        f"their own idle time {errors[:3] or ''}",
    )


def small_team() -> Iterator[Row]:
    return team(25)


def alone() -> Iterator[Row]:
    """The seconds to compare between checkouts. `benchmarks.pages` has those of a browser."""
    with server() as app:
        for name, data in (("the toy set", "toy"), ("California", "california")):
            runs = []
            for seed in range(1, 6):
                with closing(Client(app.url)) as client:
                    client.visit("dimensions", f"data={data}&seed={seed}&dimensions.part=cube")
                    runs.append([client.visit(page) for page in PAGES])
                    assert not client.errors
            waits = dict(zip(PAGES, np.median(runs, axis=0), strict=True))
            each = ", ".join(f"{page or 'explore'} {wait:.2f}" for page, wait in waits.items())
            total = f"{sum(waits.values()):.1f} s"
            yield Row(f"One visitor opens each page on {name}", "", total, True, each)


def turnover() -> Iterator[Row]:
    content, memory, cookies, tables, cache = table(50_000, 8, 0), [], [], 64, 16
    with server(KNN_UPLOAD_MEMORY_MB=str(tables), KNN_CACHE_MB=str(cache)) as app:
        for number in range(101):
            with closing(Client(app.url)) as client:
                client.visit("")
                client.upload("table.csv", content.replace(b"visitor000", marker(number).encode()))
                assert not client.errors, client.words
                cookies.append(client.cookie)
            # The visitor before the hundred loads the code that an upload needs.
            if number % 25 == 0:
                time.sleep(6)
                memory.append(app.memory / MB)
        with closing(Client(app.url, cookies[1])) as first:
            first.visit("data")
    is_kept = marker(1).encode() in first.heard
    growth, late_growth = memory[-1] - memory[0], memory[-1] - memory[2]
    yield Row(
        f"100 uploads of {len(content) / MB:.1f} MB by visitors who leave, with {tables} MB for "
        f"tables and {cache} MB for results",
        f"at most {tables + cache} MB more, and levels off",
        f"{growth:+.0f} MB, {late_growth:+.0f} MB over the last 50",
        growth <= tables + cache and late_growth < 5 * len(content) / MB and is_kept,
        f"before, and after each 25: {', '.join(f'{each:.0f}' for each in memory)} MB"
        + ("; on return, the first has their table" if is_kept else ""),
    )


def sizes() -> Iterator[Row]:
    for work, most, content in (
        ("California, every page", 1024, None),
        ("200,000 rows by 20 columns, to an elbow curve", 2048, table(200_000, 19, 0)),
        ("1,000,000 rows by 10 columns, to an elbow curve", 4096, table(1_000_000, 10, 1)),
    ):
        with server() as app, closing(Client(app.url)) as client:
            seconds = client.visit("choose-k", "" if content else "data=california")
            if content:
                seconds = client.upload("big.csv", content) + client.visit("choose-k")
            is_whole = "is best" in client.words and not client.errors
            for page in [] if content else PAGES:
                seconds += client.visit(page)
        detail = f"{seconds:.0f} s"
        met = is_whole and app.peak < most * MB
        yield Row(work, f"under {most // 1024} GB", f"{app.peak / MB:,.0f} MB", met, detail)


def limits() -> Iterator[Row]:
    wide = io.BytesIO()
    pd.DataFrame(np.zeros((1_000_000, 51), np.int8)).add_prefix("c").to_parquet(wide)
    labels = "".join(f"{row % 7},kind {row % 101}\n" for row in range(1_010))
    files = {
        "200 MB": ("big.csv", b"1,2\n" * (51 * MB)),
        "200 MB, once unpacked": ("big.csv.gz", gzip.compress(b"1,2\n" * MB, 1) * 1_000),
        "2,000,000": ("long.csv", b"a,b\n" + b"1,2\n" * 45_000_000),
        "5,000": ("wide.csv", (b"1," * 100_000 + b"1\n") * 500),
        "50,000,000": ("cells.csv", (b"1," * 50 + b"1\n") * 1_900_000),
        "50,000,000, as Parquet": ("cells.parquet", wide.getvalue()),
        "100": ("classes.csv", f"x,class\n{labels}".encode()),
    }
    with server() as app, closing(Client(app.url)) as client:
        client.visit("choose-k", "k=501")
        unnamed, slowest = [] if "not a valid k" in client.words else ["K"], 0.0
        for limit, (name, content) in files.items():
            start = time.perf_counter()
            try:
                client.upload(name, content)
                client.visit("choose-k")
                refused = any(limit.split(", ")[0] in said for said in client.alerts)
            except requests.RequestException:
                refused = len(content) > 200 * MB
            slowest = max(slowest, time.perf_counter() - start)
            unnamed += (
                [] if refused and "is best" in client.words else [f"{limit}: {client.errors}"]
            )
    yield Row(
        "Past each limit: bytes, unpacked bytes, rows, columns, cells, classes, K",
        "refused, under 4 GB",
        f"{8 - len(unnamed)} of 8 refused, {app.peak / MB:,.0f} MB",
        not unnamed,
        f"the slowest took {slowest:.1f} s, upload included {unnamed or ''}",
    )


PARTS: dict[str, Callable[[], Iterator[Row]]] = {
    part.__name__: part
    for part in (crowd, neighbour, team, small_team, alone, turnover, sizes, limits)
}

if __name__ == "__main__":
    print_table(row for name in sys.argv[1:] or PARTS for row in PARTS[name]())
