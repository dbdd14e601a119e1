"""How often 90% intervals hold the target of held-out rows: of all, and of the hardest quarter.

python -m benchmarks.intervals [FILE TARGET]
"""

import sys
from pathlib import Path

import numpy as np

from knncore import Dataset, KNNRegressor, Validation, load_dataset, read_table


def coverage(data: Dataset) -> tuple[float, float]:
    inside, is_hard = [], []
    for train, test in Validation().cv(data):
        model = KNNRegressor().fit(data.X.iloc[train], data.y.iloc[train])
        X, y = data.X.iloc[test], data.y.iloc[test].to_numpy()
        low, high = model.predict_interval(X).T
        reach = high - model.predict(X)
        inside.append((low <= y) & (y <= high))
        is_hard.append(reach >= np.quantile(reach, 0.75))
    every = np.concatenate(inside)
    return every.mean(), every[np.concatenate(is_hard)].mean()


if __name__ == "__main__":
    if len(sys.argv) == 3:
        path = Path(sys.argv[1])
        table = read_table(path.read_bytes(), name=path.name)
        tables = {path.name: Dataset.from_table(table, target=sys.argv[2], task="regression")}
    else:
        tables = {name: load_dataset(name) for name in ("california", "diabetes")}
    for name, data in tables.items():
        print("{}: {:.1%} of all rows, {:.1%} of the hardest quarter".format(name, *coverage(data)))
