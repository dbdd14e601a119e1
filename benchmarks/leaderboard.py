"""How soon the leaderboard has its first row, its fixed metrics, and those that learn."""

from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.timing import Row, best_of, print_table
from knncore import KNNClassifier, KNNRegressor, load_dataset
from knncore.space.learned.cache import clear_learned_maps
from knncore.studies.metrics.leaderboard import growing_leaderboard

FIRST_ROW_SECONDS = 1.0


def customers(count: int = 7_000) -> tuple[pd.DataFrame, pd.Series]:
    """Like a table of churn: 16 small categories and 3 numbers."""
    random = np.random.default_rng(0)
    levels = {f"c{at}": list("abcd")[: 2 + at % 3] for at in range(16)}
    X = pd.DataFrame({n: pd.Categorical(random.choice(of, count)) for n, of in levels.items()})
    X["tenure"] = random.integers(0, 73, count).astype(float)
    X["monthly"] = random.uniform(18, 119, count).round(2)
    X["total"] = X.tenure * X.monthly
    return X, (X.c0 == "a") * 1 + (X.c2 == "b") - X.tenure / 40 + random.normal(size=count) > 0.5


def rows() -> Iterator[Row]:
    california, series = load_dataset("california"), load_dataset("cbf", rows=1_000)
    cases = {
        "7,000 rows of 19 mixed columns": (KNNClassifier(), *customers()),
        "California": (KNNRegressor(), california.X, california.y),
        "1,000 series": (KNNClassifier(), series.X, series.y),
    }
    for name, terms in cases.items():
        yield _row(name, partial(growing_leaderboard, *terms))


def _row(name: str, boards: partial) -> Row:
    def afresh() -> deque:
        clear_learned_maps()
        return deque(boards())

    first, fixed = (
        best_of(lambda: next(boards()), 3),
        best_of(lambda: deque(boards(supervised=False)), 2),
    )
    whole = best_of(afresh, 2)
    target, met = f"under {FIRST_ROW_SECONDS:g} s", first.seconds < FIRST_ROW_SECONDS
    detail = f"the {len(fixed.result)} fixed rows {fixed}; all {len(whole.result)} {whole}"
    return Row(f"The leaderboard's first row, {name}", target, str(first), met, detail)


if __name__ == "__main__":
    print_table(rows())
