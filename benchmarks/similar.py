"""Neighbours, outlier factors and near-duplicates on a mixed table: python -m benchmarks.similar"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

from knncore import NearestNeighbors


def mixed_table(rows: int) -> pd.DataFrame:
    """Eight numbers, and categories of 3, 12 and 500 values. A twentieth of the rows are copies."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 8))).add_prefix("number ")
    for levels in (3, 12, 500):
        table[f"one of {levels}"] = pd.Categorical(random.integers(levels, size=rows))
    return table.iloc[np.arange(rows) % (rows - rows // 20)]


def main(rows: int = 100_000) -> None:
    NearestNeighbors(10).fit(mixed_table(20_000)).outlier_scores()
    finder = NearestNeighbors(10).fit(mixed_table(rows))
    for call in (finder.kneighbors, finder.outlier_scores, finder.near_duplicates):
        tracemalloc.start()
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(f"{call.__name__}: {wall:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB at most")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
