"""What every benchmark shares: the clock, the row of results and the printed table."""

import math
import platform
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from knncore.threads import thread_count

Result = TypeVar("Result")

# OpenMP and BLAS threads spin for a while after their work, on the cores that the next run needs.
_SETTLE_SECONDS = 0.25


@dataclass(frozen=True)
class Timed(Generic[Result]):
    seconds: float
    result: Result

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{self.seconds * 1e3:.1f} ms"


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    measured: str
    met: bool
    detail: str = ""


def best_of(work: Callable[[], Result], runs: int = 7, budget: float = 2.0) -> Timed[Result]:
    """The best of several runs after a warm-up. Slow work stops once it has used the budget."""
    time.sleep(_SETTLE_SECONDS)
    result = work()
    best, deadline = math.inf, time.perf_counter() + budget
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            break
    return Timed(best, result)


def ratio_row(work: str, target: float, ours: Timed, peer: Timed, peer_name: str) -> Row:
    """A row that is met when ours is at least `target` times as fast as the peer."""
    ratio = peer.seconds / ours.seconds
    detail = f"{ours}; {peer_name} {peer}"
    return Row(work, f"{target:g}×", f"{ratio:.2f}×", ratio >= target, detail)


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def print_table(rows: Iterable[Row]) -> None:
    """A Markdown table, each line as soon as it is measured."""
    print(f"{cpu_name()}, {thread_count()} threads\n")
    print("| Work | Target | Measured | Met | Detail |\n|---|---|---|---|---|")
    for row in rows:
        cells = (row.work, row.target, row.measured, "yes" if row.met else "NO", row.detail)
        print(f"| {' | '.join(cells)} |", flush=True)
