"""One row's answer with its explanation, at other Ks and metrics, and on a map."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import cosdg, sindg

from knncore.arrays import Floats, Ints
from knncore.data import Dataset, naming_columns
from knncore.data.new_rows import FormRow
from knncore.data.schema import Schema, TypedRows
from knncore.data.table import unique_names
from knncore.predict.estimators import KNNModel, KNNRegressor
from knncore.predict.explanation import Explanation, explain
from knncore.predict.fitted import FittedState
from knncore.predict.flags import flag_rows
from knncore.predict.intervals import TooFewRowsError
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part
from knncore.sampling import MOST_FITTED_ROWS, ROUGH_ESTIMATE_ROWS, sample
from knncore.space.features import Features
from knncore.space.globe import EARTH_RADIUS, named_coordinates, why_not_degrees
from knncore.space.metrics import METRICS, get_metric, why_unsuited

Query = int | FormRow
"""A training row's position, which is then left out of its own neighbours, or one new row."""

_STRIP_KS = (1, 3, 5, 7, 10, 15, 20, 30, 50)
_FIRM_AGREEMENT = 0.8
_FIRM_SPREAD = 0.25
_REMOTE_FLAGS = {"nothing", "out_of_range"}

_MARGIN = 2.5


@dataclass(frozen=True, eq=False)
class ExplainedRow:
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


def explain_row(
    model: KNNModel,
    query: Query,
    k: int,
    without: Collection[int] = (),
    progress: Progress | None = None,
) -> ExplainedRow:
    """The fitted model's answer at K, which stops one short of its rows.

    With some neighbours struck out it has no interval, since no held-out error is of such answers.
    """
    k = min(k, len(model.trained_.training) - 1)
    state, own_row = _without(model, query, part(progress, 0, 2))
    features, typed = _features(model, query)
    explanation = explain(state, features, k, own_row, without)
    flags = flag_rows(model.trained_, features, explanation.distances[:1], typed)
    raised = {flag: phrase for flag, phrase in flags.iloc[0].items() if phrase}
    # The bar is lower than the flag's, which a bounded distance such as cosine may never reach.
    usual = model.trained_.usual_distance
    is_remote = explanation.distances[0] > usual or _REMOTE_FLAGS & raised.keys()
    found = ExplainedRow(k, explanation, raised, bool(is_remote))
    if without or not isinstance(model, KNNRegressor):
        return found
    row = np.array([query]) if isinstance(query, int) else features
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


def strip_metrics(model: KNNModel) -> list[str]:
    """The model's own metric, and those that suit its table with no parameter or training."""
    state = model.trained_
    return [
        name
        for name, metric in METRICS.items()
        if name == state.params.metric
        or not (metric.uses_p or metric.supervised or why_unsuited(name, state.training.features))
        if metric.can_adjust or state.params.aggregate != "adjusted"
    ]


def strip_ks(rows: int, own: int) -> list[int]:
    """Ks up to a third of the rows, past which any answer drifts to the overall one."""
    return sorted({1, own, *(k for k in _STRIP_KS if k <= rows / 3)})


def answers_across_k(model: KNNModel, query: Query, ks: list[int]) -> Predictions:
    state, own_row = _without(model, query)
    if own_row >= 0:
        return state.predict_left_out(np.array([own_row]), ks, probabilities=True)
    return state.predict(_features(model, query)[0], ks, probabilities=True)


def strip(model: KNNModel, k: int, ks: list[int], by_metric: Mapping[str, Predictions]) -> Strip:
    """`by_metric` has each metric's `answers_across_k`, that of `model` among them."""
    state, metrics = model.trained_, tuple(by_metric)
    voted = [
        (each.weighted_probabilities[0], each.values[0])
        for each in by_metric.values()
        if each.weighted_probabilities is not None
    ]
    shares = [of_class[np.arange(len(ks)), winners] for of_class, winners in voted]
    return Strip(
        metrics=metrics,
        ks=np.array(ks),
        values=np.vstack([each.values for each in by_metric.values()]),
        shares=np.array(shares) if shares else None,
        classes=state.training.classes,
        own=(metrics.index(state.params.metric), ks.index(k)),
        target_deviation=float(state.training.targets.std()),
    )


def _without(
    model: KNNModel, query: Query, progress: Progress | None = None
) -> tuple[FittedState, int]:
    """The fit that answers, and its row to leave out, or -1.

    A metric that has learned from a row's target is fitted again without that row.
    """
    state = model.trained_
    if not isinstance(query, int):
        return state, -1
    if not get_metric(state.params.metric).supervised:
        return state, query
    others = np.delete(np.arange(len(state.training)), query)
    return FittedState(state.params, state.training.take(others), progress), -1


def _features(model: KNNModel, query: Query) -> tuple[Features, TypedRows | None]:
    if isinstance(query, int):
        return model.trained_.training.features.take(np.array([query])), None
    typed = model.trained_.space.schema.read(query.cells, strict=False)
    return model.features(typed), typed


@dataclass(frozen=True, eq=False)
class Places:
    """Kilometres east and north of the row, so that distances and bearings from it are true."""

    neighbours: Floats
    """NaN for one that has no place."""
    others: Floats
    """A sample of the table's rows around them."""

    @property
    def kilometres(self) -> Floats:
        return np.hypot(*self.neighbours.T)


def find_places(data: Dataset, query: Query, neighbours: Ints) -> Places | None:
    """None unless the row and at least one of its neighbours have a place."""
    frame = data.table.frame
    left_out = [name for name in data.left_out if frame[name].dtype.kind in "iuf"]
    kinds = {name: data.kinds[name] for name in data.X} | dict.fromkeys(left_out, "number")
    if (found := named_coordinates(Schema(tuple(kinds), tuple(kinds.values())))) is None:
        return None
    names = [list(kinds)[at] for at in found]
    columns = [data.X[n] if n in data.X else frame[n].reindex(data.X.index) for n in names]
    degrees = pd.concat(columns, axis=1).to_numpy(float, na_value=np.nan)
    origin = (
        degrees[query]
        if isinstance(query, int)
        else query.X.reindex(columns=names).to_numpy(float)[0]
    )
    near = offsets(origin, degrees[neighbours])
    if np.isnan(near).all() or why_not_degrees(np.vstack([origin, degrees[neighbours]])):
        return None
    others = offsets(origin, degrees[sample(len(degrees), MOST_FITTED_ROWS)])
    others = others[np.hypot(*others.T) <= _MARGIN * np.nanmax(np.hypot(*near.T))]
    return Places(near, others[sample(len(others), ROUGH_ESTIMATE_ROWS)])


def offsets(origin: Floats, places: Floats) -> Floats:
    """The azimuthal equidistant projection about `origin`, of latitudes and longitudes."""
    latitudes, turns = places[:, 0], places[:, 1] - origin[1]
    east, across = cosdg(latitudes) * sindg(turns), cosdg(latitudes) * cosdg(turns)
    north = cosdg(origin[0]) * sindg(latitudes) - sindg(origin[0]) * across
    up = sindg(origin[0]) * sindg(latitudes) + cosdg(origin[0]) * across
    kilometres, bearings = (
        EARTH_RADIUS * np.arctan2(np.hypot(east, north), up),
        np.arctan2(east, north),
    )
    return kilometres[:, None] * np.column_stack([np.sin(bearings), np.cos(bearings)])
