"""From an upload's bytes to its first score: reading, the folds, the sweep and the health check.

python -m benchmarks.first_score [FILE TARGET]...

It uses only what release 0.2 has, so `PYTHONPATH=<checkout> python <this file>` times another.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from knncore import Dataset, KNNClassifier, KNNRegressor, Validation, read_table, sweep_k
from knncore.studies.health import check_health

_SHAPES = ((300, 8), (3_000, 12), (2_000, 150), (30_000, 10), (200_000, 8))
_SECONDS_EACH = 1.5


def first_score(content: bytes, name: str, target: str) -> float:
    data = Dataset.from_table(read_table(content, name=name), target)
    model = KNNClassifier() if data.task == "classification" else KNNRegressor()
    cv = Validation().cv(data)
    sweep = sweep_k(model, data.X, data.y, cv=cv, training_scores=True, max_scored_rows=25_000)
    check_health(model, data)
    return sweep.expected_score


def generated() -> Iterator[tuple[str, bytes, str]]:
    random = np.random.default_rng(0)
    for at, (rows, width) in enumerate(_SHAPES):
        table = pd.DataFrame(random.normal(size=(rows, width)).round(4)).add_prefix("x")
        y = table.x0 + table.x1 + random.normal(size=rows)
        table = table.assign(kind=random.choice(list("pqr"), rows), y=y if at % 2 else y > 0)
        yield f"{rows:,} by {width}.csv", table.to_csv(index_label="id").encode(), "y"


def best_time(content: bytes, name: str, target: str) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < _SECONDS_EACH:
        start = time.perf_counter()
        first_score(content, name, target)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    given = zip(map(Path, sys.argv[1::2]), sys.argv[2::2], strict=True)
    files = [(path.name, path.read_bytes(), target) for path, target in given]
    for name, content, target in files or generated():
        print(f"{name}: {1e3 * best_time(content, name, target):.0f} ms", flush=True)
