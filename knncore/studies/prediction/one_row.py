"""One row's answer with its grounds, and the same answer at other Ks and metrics."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.data.table import unique_names
from knncore.predict.explanation import Explanation
from knncore.predict.predictions import Predictions
from knncore.space.features import Features
from knncore.space.metrics import METRICS, why_unsuited
from knncore.studies.prediction.fitted import Fitted
from knncore.studies.prediction.flags import flag_rows
from knncore.studies.prediction.new_rows import NewRows

Query = int | NewRows
"""A training row's position, which is then left out of its own neighbours, or one new row."""

_STRIP_KS = (1, 3, 5, 7, 10, 15, 20, 30, 50)
_FIRM_AGREEMENT = 0.8
_FIRM_SPREAD = 0.25


@dataclass(frozen=True, eq=False)
class Grounds:
    k: int
    explanation: Explanation
    flags: dict[str, str]
    """The phrase of each flag that the row raises."""


@dataclass(frozen=True, eq=False)
class Strip:
    """`values` is metrics by Ks: numbers, or positions in `classes`."""

    metrics: tuple[str, ...]
    ks: Ints
    values: np.ndarray
    shares: Floats | None
    """The winning class's share of each vote."""
    classes: np.ndarray | None
    own: tuple[int, int]
    """Where the model's own metric and K are."""
    target_deviation: float

    @property
    def agreeing(self) -> int:
        return int((self.values == self.values[self.own]).sum())

    @property
    def is_fragile(self) -> bool:
        if self.classes is None:
            spread = max(self.values.std() / _FIRM_SPREAD, np.ptp(self.values))
            return bool(spread > self.target_deviation)
        return self.agreeing < _FIRM_AGREEMENT * self.values.size


def grounds(fitted: Fitted, query: Query, k: int) -> Grounds:
    model = fitted.at(k)
    explanation = model.explain(row=query) if isinstance(query, int) else model.explain(query.X)
    unreadable = None if isinstance(query, int) else query.unreadable
    flags = flag_rows(fitted, _features(fitted, query), explanation.distances[:1], unreadable)
    raised = {flag: phrase for flag, phrase in flags.iloc[0].items() if phrase}
    return Grounds(model.n_neighbors, explanation, raised)


def neighbours_table(
    explanation: Explanation, data: Dataset, most: int | None = None
) -> pd.DataFrame:
    """The nearest rows as the table has them, left-out columns last. Rows count from 1."""
    some = slice(most)
    labels = data.X.index[explanation.rows[some]]
    own = data.table.frame.loc[labels, [*data.X.columns, *data.left_out]].reset_index(drop=True)
    seated = {
        "Row": labels + 1,
        "Distance": explanation.distances[some],
        "Votes": explanation.seats[some],
        "Weight": explanation.weights[some],
    }
    targets = pd.Series(explanation.targets[some], name=data.y.name)
    table = pd.concat([pd.DataFrame(seated), targets, own], axis=1)
    return table.set_axis(unique_names(table.columns), axis="columns")


def strip_metrics(fitted: Fitted) -> list[str]:
    """The model's own metric, and those that suit its table and need no parameter."""
    trained = fitted.model.trained_
    return [
        name
        for name, metric in METRICS.items()
        if name == trained.params.metric
        or not (metric.uses_p or why_unsuited(name, trained.training.features))
    ]


def strip_ks(rows: int, own: int) -> list[int]:
    """Ks up to a third of the rows, past which any answer drifts to the overall one."""
    return sorted({1, own, *(k for k in _STRIP_KS if k <= rows / 3)})


def answers_across_k(fitted: Fitted, query: Query, ks: list[int]) -> Predictions:
    trained = fitted.model.trained_
    if isinstance(query, int):
        return trained.predict_left_out(np.array([query]), ks, shares=True)
    return trained.predict(_features(fitted, query), ks, shares=True)


def strip(fitted: Fitted, k: int, ks: list[int], by_metric: Mapping[str, Predictions]) -> Strip:
    """`by_metric` has each metric's `answers_across_k`, that of `fitted` among them."""
    trained, metrics = fitted.model.trained_, tuple(by_metric)
    voted = [
        (each.shares[0], each.values[0]) for each in by_metric.values() if each.shares is not None
    ]
    shares = [of_class[np.arange(len(ks)), winners] for of_class, winners in voted]
    return Strip(
        metrics=metrics,
        ks=np.array(ks),
        values=np.vstack([each.values for each in by_metric.values()]),
        shares=np.array(shares) if shares else None,
        classes=trained.training.classes,
        own=(metrics.index(trained.params.metric), ks.index(k)),
        target_deviation=float(trained.training.targets.std()),
    )


def _features(fitted: Fitted, query: Query) -> Features:
    if isinstance(query, int):
        return fitted.model.trained_.training.features.take(np.array([query]))
    return fitted.model.features(query.X)
