"""Peak memory of one case. It runs as a process of its own, whose peak is its own."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.workloads import normal
from knncore import KNNError, NearestNeighbors
from knncore.search import build_index


def _megabytes(field: str) -> float:
    found = re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) / 1024


def _million_points() -> Callable[[], object]:
    work = normal(1_000_000, 3, 100_000)
    return lambda: build_index(work.points).query(work.queries, work.k)


def _spearman(levels: int) -> Callable[[], object]:
    random = np.random.default_rng(0)
    categories = {name: pd.Categorical(random.integers(levels, size=20_000)) for name in "ab"}
    X = pd.DataFrame(random.normal(size=(20_000, 5))).add_prefix("x").assign(**categories)
    return lambda: NearestNeighbors(metric="spearman").fit(X).kneighbors(X[:2_000])


def main(case: str = "points") -> None:
    """Print the megabytes above the data, the loading of the kernels included. Linux only.

    `case` is "points", or the number of levels for Spearman. A refusal is printed too.
    """
    work, outcome = _million_points() if case == "points" else _spearman(int(case)), ""
    before = _megabytes("VmRSS")
    try:
        work()
    except KNNError as error:
        outcome = f"Refused: {error}"
    print(_megabytes("VmHWM") - before, outcome)


if __name__ == "__main__":
    main(*sys.argv[1:])
