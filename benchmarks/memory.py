"""Peak memory for the million points. It runs as a process of its own, whose peak is its own."""

import re
from pathlib import Path

from benchmarks.workloads import normal
from knncore.search import build_index


def _megabytes(field: str) -> float:
    found = re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) / 1024


def main() -> None:
    """Print the megabytes above the data, the loading of the kernels included. Linux only."""
    work = normal(1_000_000, 3, 100_000)
    before = _megabytes("VmRSS")
    build_index(work.points).query(work.queries, work.k)
    print(_megabytes("VmHWM") - before)


if __name__ == "__main__":
    main()
