"""How the automatic validation does on simulated tables, with hidden dependence and without.

python -m benchmarks.dependence [TABLES]
"""

import sys
from collections import Counter
from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator

from knncore import Dataset, KNNClassifier, KNNRegressor, Validation, sweep_k
from knncore.data import generated
from knncore.evaluation.dependence import find_dependence

TRAPS = ("copies", "near-copies", "groups", "drift")
MIXES = [
    (tuple(trap for trap, is_in in zip(TRAPS, mix, strict=True) if is_in), is_named)
    for *mix, is_named in product([True, False], repeat=len(TRAPS) + 1)
    if any(mix)
]
"""Every mix of the traps, with and without columns that name the groups and the dates."""


def without_signal(seed: int, traps: tuple[str, ...], is_named: bool) -> Dataset:
    """The target has nothing to do with the features. Odd seeds give classes."""
    random = np.random.default_rng([seed, len(traps), is_named])
    rows, width = random.choice([300, 600, 1_200]), random.integers(4, 9)
    values = random.normal(size=(rows, width + 1))
    names: dict[str, np.ndarray] = {}
    if "groups" in traps or "drift" in traps:
        values *= random.choice([0.03, 0.1])
    if "groups" in traps:
        who = random.integers(rows // random.choice([6, 12, 25]), size=rows)
        # Under drift, people who are interleaved and unnamed leave no trace to find.
        who = np.sort(who) if "drift" in traps and not is_named else who
        values += random.normal(size=(rows, width + 1))[who]
        names["patient_id"] = who
    if "drift" in traps:
        walks = random.normal(size=values.shape).cumsum(axis=0)
        values += walks / walks.std(axis=0) * (0.5 if "groups" in traps else 1)
        names["date"] = pd.date_range("2020-01-01", periods=rows).strftime("%Y-%m-%d").to_numpy()
    table = pd.DataFrame(values[:, 1:]).add_prefix("x")
    features, target = list(table.columns), values[:, 0]
    table = table.assign(**names if is_named else {})
    table["target"] = np.where(target > np.median(target), "yes", "no") if seed % 2 else target

    near = random.choice([0.001, 0.005, 0.02, 0.1])
    for trap, jitter in (("near-copies", near), ("copies", 0)):
        if trap in traps:
            more = table.sample(frac=random.choice([0.3, 1, 2]), replace=True, random_state=random)
            more[features] += random.normal(0, jitter, (len(more), width))
            table = pd.concat([table, more])
    # With no dates, drift shows only in the order. Copies then follow their rows, or come last.
    if "drift" not in traps or is_named:
        table = table.sample(frac=1, random_state=random)
    elif random.random() < 0.5:
        table = table.sort_index(kind="stable")
    return Dataset.from_table(table.reset_index(drop=True), "target")


def beats_baseline(data: Dataset, validation: Validation) -> bool:
    model = KNNClassifier() if data.task == "classification" else KNNRegressor()
    return sweep_k(model, data.X, data.y, cv=validation.cv(data)).beats_baseline


def _shape(random: Generator, rows: int) -> pd.DataFrame:
    make = random.choice([generated.toy, generated.moons, generated.spirals, generated.wave])  # type: ignore[arg-type]
    X, y = make(random.uniform(0.05, 0.5)).draw(rows, random.integers(10**6))
    return X.assign(target=y)


def _correlated(random: Generator, rows: int) -> pd.DataFrame:
    width, factors = random.integers(1, 16), random.normal(size=(rows, random.integers(1, 4)))
    values = factors @ random.normal(size=(factors.shape[1], width))
    values += random.normal(0, random.choice([0.1, 0.5, 1]), values.shape)
    target = np.sin(2 * factors[:, 0]) if random.random() < 0.5 else factors.sum(axis=1)
    target = target + random.normal(0, random.choice([0.05, 0.3, 1]), rows)
    return pd.DataFrame(values).add_prefix("x").assign(target=target)


def _blobs(random: Generator, rows: int) -> pd.DataFrame:
    labels, width = random.integers(random.choice([3, 8, 20]), size=rows), random.integers(2, 10)
    values = random.normal(0, random.choice([1, 3, 10]), (20, width))[labels]
    table = pd.DataFrame(values + random.normal(size=values.shape)).add_prefix("x")
    return table.assign(target=[f"kind {label}" for label in labels])


def _mixed(random: Generator, rows: int) -> pd.DataFrame:
    town, size = (
        random.integers(random.choice([4, 9, 30]), size=rows),
        random.integers(3, size=rows),
    )
    table = pd.DataFrame(
        {
            "town": [f"town {chr(65 + at // 6)}{chr(65 + at % 6)}" for at in town],
            "size": size,
            "is_new": random.random(rows) < 0.3,
            "age": random.integers(18, 80, rows),
            "income": random.lognormal(10, 0.6, rows).round(-2),
        }
    )
    target = random.normal(size=30)[town] + size / 2 + table.age / 40 + random.normal(0, 0.5, rows)
    return table.iloc[:, : random.integers(3, 6)].assign(target=target)


_KINDS: list[Callable[[Generator, int], pd.DataFrame]] = [_shape, _correlated, _blobs, _mixed]
ORDERS = ("no order", "the target", "one column", "two columns", "target, column", "an ID")


def clean(seed: int) -> tuple[str, Dataset]:
    """Independent rows with a signal, and what they are sorted by."""
    random = np.random.default_rng(seed)
    table = _KINDS[seed % len(_KINDS)](random, random.choice([80, 200, 500, 1_500]))
    if table.target.dtype.kind == "f" and random.random() < 0.4:
        table["target"] = np.where(table.target > table.target.median(), "high", "low")
    order = ORDERS[seed // len(_KINDS) % len(ORDERS)]
    columns = list(random.permutation(table.columns[:-1]))
    keys = {"the target": ["target"], "one column": columns[:1], "two columns": columns[:2]}
    keys |= {"target, column": ["target", columns[0]], "an ID": columns[:1]}
    table = table.sort_values(keys.get(order, []), ascending=bool(random.integers(2)))
    if order == "an ID":
        table = table.assign(id=np.arange(len(table))).sample(frac=1, random_state=random)
    return order, Dataset.from_table(table.reset_index(drop=True), "target")


def departs(data: Dataset) -> bool:
    return not find_dependence(data).rows.are_independent


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 480
    departed = Counter(order for order, data in map(clean, range(count)) if departs(data))
    print(f"Clean tables without shuffled folds: {departed.total()} of {count}", dict(departed))
    seeds = range(max(1, count // len(MIXES)))
    tables = [without_signal(seed, *mix) for mix in MIXES for seed in seeds]
    for method in ("folds", "auto"):
        above = sum(beats_baseline(data, Validation(method)) for data in tables)
        print(f"No signal, and clearly above the baseline by {method}: {above} of {len(tables)}")
