"""How often the true score lies within two errors of the headline.

python -m benchmarks.error_bars [DRAWS]

Each draw is a new table. Its true score is that of the model, fitted on all its rows, on 6,000
fresh rows from the same distribution.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

from knncore import Dataset, KNNClassifier, KNNRegressor, Validation, headline
from knncore.data import Table, generated
from knncore.evaluation.headline import headline_sweep
from knncore.evaluation.sweep import Sweep
from knncore.predict.estimators import KNNModel

SIZES = (60, 150, 400, 1_500)
_FRESH_ROWS = 6_000
_ROWS_OF_A_PERSON = 3

Draw = Callable[[int, int], tuple[pd.DataFrame, pd.Series]]


def _interacting(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 6))).add_prefix("x")
    return X, (X.x0 + X.x1 * X.x2 / 2 + 0.7 * random.standard_t(5, rows)).rename("y")


def _rare_class(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    X, y = _interacting(rows, seed)
    return X, y > 1.3


def _people(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    X, y = _interacting(rows // _ROWS_OF_A_PERSON, seed)
    who = X.index.repeat(_ROWS_OF_A_PERSON)
    jitter = np.random.default_rng(seed + 1).normal(0, 0.2, (len(who), X.shape[1]))
    visits = (X.loc[who] + jitter).assign(person=who)
    return visits.reset_index(drop=True), y[who].reset_index(drop=True)


CASES: dict[str, tuple[Draw, KNNModel, str]] = {
    "toy": (generated.toy(0.4).draw, KNNClassifier(), "accuracy"),
    "moons": (generated.moons(0.4).draw, KNNClassifier(), "accuracy"),
    "easy moons": (generated.moons(0.2).draw, KNNClassifier(), "accuracy"),
    "a rare class": (_rare_class, KNNClassifier(class_weight="balanced"), "balanced_accuracy"),
    "wave": (generated.wave(0.4).draw, KNNRegressor(), "rmse"),
    "heavy tails": (_interacting, KNNRegressor(), "rmse"),
    "people": (_people, KNNRegressor(), "mae"),
}


def coverage(name: str, rows: int, draws: int) -> tuple[float, float]:
    """The share of draws whose headline holds: at the best K, and at K=5."""
    draw, model, scoring = CASES[name]
    task = "classification" if isinstance(model, KNNClassifier) else "regression"
    fresh, truth = draw(_FRESH_ROWS, 10**6)
    validation = Validation("groups", column="person") if "person" in fresh else Validation("folds")
    holds = []
    for seed in range(draws):
        X, y = draw(rows, seed)
        data = Dataset(X.drop(columns="person", errors="ignore"), y, task, Table(X))  # type: ignore[arg-type]
        sweep = headline_sweep(model, data, validation, scoring)
        assert isinstance(sweep, Sweep)
        fitted, ks = model.fit(data.X, y), sorted({sweep.best_k, 5})
        predictions = fitted.trained_.predict(fitted.features(fresh[data.X.columns]), ks)
        coded = np.unique(truth, return_inverse=True)[1] if task == "classification" else truth
        true = dict(zip(ks, sweep.score.measure(np.asarray(coded), predictions), strict=True))
        for k in (sweep.best_k, 5):
            quoted = headline(fitted.at_k(k), data, validation, scoring, sweep=sweep).expected
            assert quoted is not None
            holds.append(abs(quoted.value - true[k]) <= 2 * quoted.error)
    return float(np.mean(holds[::2])), float(np.mean(holds[1::2]))


if __name__ == "__main__":
    draws = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    found = np.array([[coverage(name, rows, draws) for rows in SIZES] for name in CASES])
    for at, title in enumerate(("At the best K", "At K=5")):
        table = pd.DataFrame(100 * found[..., at], list(CASES), [f"{n:,} rows" for n in SIZES])
        table.loc["all"] = table.mean()
        print(f"{title}, in percent\n{table.round(1)}\n")
