"""One row's answer with its explanation, under other warping windows, and on a map."""

from collections.abc import Collection, Sequence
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
from knncore.progress import Progress, part
from knncore.sampling import MOST_FITTED_ROWS, ROUGH_ESTIMATE_ROWS, sample
from knncore.space.features import Features
from knncore.space.globe import EARTH_RADIUS, named_coordinates, why_not_degrees
from knncore.space.metrics import get_metric
from knncore.studies.series import Warping, warpings

Query = int | FormRow
"""A training row's position, which is then left out of its own neighbours, or one new row."""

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
class Warped:
    """A series' answer under one window."""

    window: float
    explanation: Explanation
    warpings: list[Warping]
    """To the first of its neighbours."""


def explain_row(
    model: KNNModel,
    query: Query,
    k: int,
    without: Collection[int] = (),
    refitted: FittedState | None = None,
    progress: Progress | None = None,
) -> ExplainedRow:
    """The fitted model's answer at K, which stops one short of its rows.

    With some neighbours struck out it has no interval, since no held-out error is of such answers.
    `refitted` is `fit_without` the query, if that is needed and at hand.
    """
    k = min(k, len(model.trained_.training) - 1)
    state, own_row = model.trained_, query if isinstance(query, int) else -1
    if own_row >= 0 and get_metric(state.params.metric).supervised:
        state, own_row = refitted or fit_without(model, own_row, part(progress, 0, 2)), -1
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
    as_written: bool = False,
) -> pd.DataFrame:
    """The nearest rows as the table has them, each led by its name or ID. Rows count from 1.

    `as_written` is for a download, which gives each cell as the file had it.
    """
    some = slice(most)
    labels, name = data.X.index[explanation.rows[some]], naming_columns(data)[:1]
    others = [column for column in (*data.X.columns, *data.left_out) if column not in name]
    own = (data.table.written if as_written else data.table.frame).loc[labels]
    own = own.reset_index(drop=True)
    measures = {
        **({} if kilometres is None else {"km away": kilometres}),
        "Distance": explanation.distances[some],
        "Votes": explanation.seats[some],
        "Weight": explanation.weights[some],
    }
    ours = pd.DataFrame({"Row": labels + 1, **measures})
    targets = pd.Series(explanation.targets[some], name=data.y.name)
    if as_written:
        targets = own[data.target]
    # Our columns are named first, so that they keep their names beside a user's "Weight".
    table = pd.concat([ours, own[name], targets, own[others]], axis=1)
    table.columns = columns = pd.Index(unique_names(table.columns))
    leading = [columns[0], *columns[ours.shape[1] :][: len(name) + 1]]
    return table[[*leading, *columns.drop(leading)]]


def fit_without(model: KNNModel, row: int, progress: Progress | None = None) -> FittedState:
    """A metric that has learned from a row's target can answer for it only if fitted again."""
    state = model.trained_
    others = np.delete(np.arange(len(state.training)), row)
    return FittedState(state.params, state.training.take(others), progress)


def across_windows(
    model: KNNModel,
    query: Query,
    windows: Sequence[float],
    most_warped: int,
    progress: Progress | None = None,
) -> list[Warped]:
    """What a DTW model would answer under each window, and from which neighbours."""
    params, training = model.trained_.params, model.trained_.training
    features, own_row = _features(model, query)[0], query if isinstance(query, int) else -1
    asked, k = (
        query if isinstance(query, int) else query.X,
        min(model.n_neighbors, len(training) - 1),
    )
    found = []
    for step, window in enumerate(windows, 1):
        state = FittedState(replace(params, window=window), training)
        explanation = explain(state, features, k, own_row)
        paths = warpings(model, asked, explanation.rows[:most_warped], [window])
        found.append(Warped(window, explanation, [path for (path,) in paths]))
        if progress is not None:
            progress(step / len(windows))
    return found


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
