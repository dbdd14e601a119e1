"""One row's answer with its grounds, and the same answer at other Ks and metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.data import Dataset, naming_columns
from knncore.data.table import unique_names
from knncore.predict.estimators import KNNRegressor
from knncore.predict.explanation import Explanation, explain
from knncore.predict.intervals import TooFewRowsError
from knncore.predict.predictions import Predictions
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.metrics import METRICS, get_metric, why_unsuited
from knncore.studies.prediction.fitted import Fitted
from knncore.studies.prediction.flags import flag_rows
from knncore.studies.prediction.new_rows import NewRows

Query = int | NewRows
"""A training row's position, which is then left out of its own neighbours, or one new row."""

_STRIP_KS = (1, 3, 5, 7, 10, 15, 20, 30, 50)
_FIRM_AGREEMENT = 0.8
_FIRM_SPREAD = 0.25
_REMOTE_FLAGS = {"nothing", "out_of_range"}


@dataclass(frozen=True, eq=False)
class Grounds:
    k: int
    explanation: Explanation
    flags: dict[str, str]
    """The phrase of each flag that the row raises."""
    is_remote: bool
    """No training row is as near as is usual, so agreement among the neighbours means little."""
    interval: tuple[float, float] | None = None
    """At `LEVEL`, for a regression that has enough rows."""
    notes: tuple[str, ...] = ()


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


def grounds(fitted: Fitted, query: Query, k: int, progress: Progress | None = None) -> Grounds:
    model = fitted.at(k)
    trained, own_row = _without(fitted, query, part(progress, 0, 2))
    explanation = explain(trained, _features(fitted, query), model.n_neighbors, own_row)
    typed = None if isinstance(query, int) else query
    flags = flag_rows(fitted, _features(fitted, query), explanation.distances[:1], typed)
    raised = {flag: phrase for flag, phrase in flags.iloc[0].items() if phrase}
    # The bar is lower than the flag's, which a bounded distance such as cosine may never reach.
    is_remote = explanation.distances[0] > fitted.usual_distance or _REMOTE_FLAGS & raised.keys()
    found = Grounds(model.n_neighbors, explanation, raised, bool(is_remote))
    if not isinstance(model, KNNRegressor):
        return found
    row = np.array([query]) if isinstance(query, int) else _features(fitted, query)
    try:
        answer = np.array([explanation.prediction])
        ((low, high),) = model.intervals_.around(
            answer, row, found.k, progress=part(progress, 1, 2)
        )
    except TooFewRowsError as error:
        return replace(found, notes=(str(error),))
    return replace(found, interval=(low, high))


def neighbours_table(
    explanation: Explanation,
    data: Dataset,
    most: int | None = None,
    kilometres: Floats | None = None,
) -> pd.DataFrame:
    """The nearest rows as the table has them, each led by its name or ID. Rows count from 1."""
    some = slice(most)
    labels, name = data.X.index[explanation.rows[some]], naming_columns(data)[:1]
    others = [column for column in (*data.X.columns, *data.left_out) if column not in name]
    own = data.table.frame.loc[labels].reset_index(drop=True)
    measures = {
        **({} if kilometres is None else {"km away": kilometres}),
        "Distance": explanation.distances[some],
        "Votes": explanation.seats[some],
        "Weight": explanation.weights[some],
    }
    ours = pd.DataFrame({"Row": labels + 1, **measures})
    targets = pd.Series(explanation.targets[some], name=data.y.name)
    # Our columns are named first, so that they keep their names beside a user's "Weight".
    table = pd.concat([ours, own[name], targets, own[others]], axis=1)
    table.columns = columns = pd.Index(unique_names(table.columns))
    leading = [columns[0], *columns[ours.shape[1] :][: len(name) + 1]]
    return table[[*leading, *columns.drop(leading)]]


def strip_metrics(fitted: Fitted) -> list[str]:
    """The model's own metric, and those that suit its table with no parameter or training."""
    trained = fitted.model.trained_
    return [
        name
        for name, metric in METRICS.items()
        if name == trained.params.metric
        or not (metric.uses_p or metric.supervised or why_unsuited(name, trained.training.features))
    ]


def strip_ks(rows: int, own: int) -> list[int]:
    """Ks up to a third of the rows, past which any answer drifts to the overall one."""
    return sorted({1, own, *(k for k in _STRIP_KS if k <= rows / 3)})


def answers_across_k(fitted: Fitted, query: Query, ks: list[int]) -> Predictions:
    trained, own_row = _without(fitted, query)
    if own_row >= 0:
        return trained.predict_left_out(np.array([own_row]), ks, shares=True)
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


def _without(fitted: Fitted, query: Query, progress: Progress | None = None) -> tuple[Trained, int]:
    """The fit that answers, and its row to leave out, or -1.

    A metric that has learned from a row's target is fitted again without that row.
    """
    trained = fitted.model.trained_
    if not isinstance(query, int):
        return trained, -1
    if not get_metric(trained.params.metric).supervised:
        return trained, query
    others = np.delete(np.arange(len(trained.training)), query)
    return Trained(trained.params, trained.training.take(others), progress), -1


def _features(fitted: Fitted, query: Query) -> Features:
    if isinstance(query, int):
        return fitted.model.trained_.training.features.take(np.array([query]))
    return fitted.model.features(query.X)
