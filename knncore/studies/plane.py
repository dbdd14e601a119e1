"""A flat view of a table: where each row lies on it, and which row each point stands for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA

from knncore.arrays import Floats, Ints
from knncore.data import Dataset, column_kinds
from knncore.data.schema import Schema
from knncore.errors import KNNError
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import NeighborsBase
from knncore.sampling import FINE_ESTIMATE_ROWS, MOST_REFITTED_ROWS, sample
from knncore.space.features import read_features
from knncore.space.metrics import MetricLike, get_metric, why_unsuited
from knncore.space.space import Space
from knncore.space.transforms import stretched

RowsAt: TypeAlias = Callable[[Floats], pd.DataFrame]
"""From coordinates on a plane to the rows that they stand for."""
Model = TypeVar("Model", bound=NeighborsBase)

_COMPONENTS = ["first component", "second component"]
_MAX_AXIS_LEVELS = 12
_MARGIN = 0.05
_JITTER = 0.32


@dataclass(frozen=True)
class Axis:
    """A number, or a category with its values at 0, 1, 2 and so on. None is a missing value."""

    label: str
    low: float
    high: float
    levels: tuple[object, ...] | None = None
    is_date: bool = False
    """Its numbers count days since 1970."""

    def steps(self, count: int) -> Floats:
        """The centres of `count` equal cells."""
        return self.low + (np.arange(count) + 0.5) / count * (self.high - self.low)


@dataclass(frozen=True, eq=False)
class Plane:
    """Fit `adapted(model)` on `X`, and ask it about `rows_at(coordinates)`.

    In a slice, `X` is all the features, and a point is a row that is typical in the others.
    Otherwise `X` is the two axes alone.
    """

    x: Axis
    y: Axis
    coordinates: Floats
    """Rows by 2. Along a category they are jittered within their band, to be seen apart."""
    X: pd.DataFrame
    rows_at: RowsAt
    is_slice: bool
    is_components: bool
    is_whole: bool
    """The axes are all the features, so a slice and the two alone are the same thing."""

    def adapted(self, model: Model) -> Model:
        """The model, for the columns of `X`. Where its metric means nothing there, Euclidean."""
        if self.is_slice:
            return model
        axes = () if self.is_components else tuple(self.X.columns)
        if not self.is_whole and not suits_axes(model.params().metric, self.X, axes):
            model = clone(model).set_params(metric="euclidean")
        if self.is_components:
            # The scaling and the weights have gone into the components already.
            return clone(model).set_params(scaling="none", feature_weights=None)
        given = model.params().feature_weights or {}
        weights = {name: given[name] for name in self.X.columns if name in given}
        usable = len(weights) < self.X.shape[1] or any(weights.values())
        return clone(model).set_params(feature_weights=weights if weights and usable else None)

    def grid(self, cells: int) -> Floats:
        """The coordinates of a square picture, row by row from the bottom left."""
        across, up = np.meshgrid(self.x.steps(cells), self.y.steps(cells))
        return np.column_stack([across.ravel(), up.ravel()])


def axis_choices(data: Dataset) -> list[str]:
    """The features that can be an axis: numbers, dates, and categories with few values."""
    return [
        name
        for name, kind in data.kinds.items()
        if kind in ("number", "date")
        or (
            kind in ("category", "ordered")
            and data.X[name].nunique(dropna=False) <= _MAX_AXIS_LEVELS
        )
    ]


def first_axes(data: Dataset, validation: Validation) -> tuple[str, ...]:
    """The axes to open on: the two features that say most of the target alone, numbers first.

    With no target, they are the two with the most values. Wide tables and text get none, which
    means the principal components. The pick sees only rows that train at any test share up to a
    half, so that it can't inflate the picture's test score.
    """
    choices, kinds = axis_choices(data), data.kinds
    if len(choices) == len(kinds) <= 2:
        return tuple(choices)
    if len(choices) < 2 or len(kinds) > 40 or "text" in kinds.values():
        return ()
    if not data.has_target:
        return tuple(sorted(choices, key=lambda name: -data.X[name].nunique())[:2])
    train, _ = replace(validation, test_share=0.5).one_split(data)
    rows = train[sample(len(train), FINE_ESTIMATE_ROWS)]
    y = data.y.iloc[rows]
    targets = pd.get_dummies(y, dtype=float) if data.task == "classification" else y.to_frame()

    def explained(name: str) -> tuple[bool, float]:
        column = data.X[name].iloc[rows]
        is_smooth = column.dtype.kind == "f" and column.nunique() > _MAX_AXIS_LEVELS
        bins = pd.qcut(column, 8, duplicates="drop") if is_smooth else column
        means = targets.groupby(pd.factorize(bins)[0]).transform("mean")
        return is_smooth, float(means.var().sum())

    return tuple(sorted(choices, key=explained, reverse=True)[:2])


def own_axes(metric: MetricLike, data: Dataset) -> tuple[str, ...] | None:
    """The only two features that the metric reads, such as a longitude and a latitude."""
    find, names = get_metric(metric).own_axes, tuple(data.kinds)
    positions = find(Schema(names, tuple(data.kinds.values()))) if find else None
    return tuple(names[at] for at in positions) if positions else None


def suits_axes(metric: MetricLike, X: pd.DataFrame, axes: tuple[str, ...]) -> bool:
    """Whether the metric means anything on these axes alone. No axes stand for the components."""
    if not get_metric(metric).is_specialised:
        return True
    return bool(axes) and not why_unsuited(metric, read_features(X[list(axes)]))


def make_plane(
    model: NeighborsBase,
    data: Dataset,
    axes: tuple[str, ...],
    as_slice: bool = False,
    train: Ints | None = None,
) -> Plane:
    """The plane of two features, or with no `axes` of the first two principal components.

    Components and typical values are learned from the `train` rows. No slice runs through
    components of text, since no point on them stands for a sentence.
    """
    training = data.X if train is None else data.X.iloc[train]
    if not axes:
        coordinates = _principal_components(model, training, data.X)
        x, y = (
            _number_axis(name, along)
            for name, along in zip(_COMPONENTS, coordinates.T, strict=True)
        )
        if as_slice and "text" not in data.kinds.values():
            rows_at = _rows_on_components(
                training, coordinates if train is None else coordinates[train]
            )
            rows_at = _with_binary_rounded(rows_at, model.params().metric, data.X)
            return Plane(x, y, coordinates, data.X, rows_at, True, True, False)
        rows_at = partial(pd.DataFrame, columns=_COMPONENTS)
        return Plane(x, y, coordinates, rows_at(coordinates), rows_at, False, True, False)

    choices = axis_choices(data)
    if len(set(axes)) < len(axes) or not set(axes) <= set(choices):
        raise KNNError(
            f"The axes are {' and '.join(map(repr, axes))}. Choose two different features that "
            f"are numbers, or categories of at most {_MAX_AXIS_LEVELS} values."
        )
    random = np.random.default_rng(0)
    placed = [_axis_of(data.X[name], random) for name in axes]
    if len(axes) == 1:
        placed.append((Axis("", -0.5, 0.5, ("",)), random.uniform(-0.4, 0.4, len(data.X))))
    (x, across), (y, up) = placed
    is_whole = len(axes) == data.X.shape[1]
    is_slice = as_slice and not is_whole
    X = data.X if is_slice else data.X[list(axes)]
    rows_at = partial(_rows_at, axes=(x, y)[: len(axes)], typical=_typical(training[X.columns]))
    rows_at = _with_binary_rounded(rows_at, model.params().metric, X)
    return Plane(x, y, np.column_stack([across, up]), X, rows_at, is_slice, False, is_whole)


def _axis_of(column: pd.Series, random: np.random.Generator) -> tuple[Axis, Floats]:
    name = str(column.name)
    if column.dtype.kind == "f":
        along = column.fillna(column.mean()).fillna(0).to_numpy()
        is_date = column_kinds(column.to_frame())[name] == "date"
        return replace(_number_axis(name, along), is_date=is_date), along
    codes, seen = pd.factorize(column, sort=True, use_na_sentinel=False)
    levels = tuple(None if pd.isna(level) else level for level in seen)
    along = codes + random.uniform(-_JITTER, _JITTER, len(codes))
    return Axis(name, -0.5, len(levels) - 0.5, levels), along


def _number_axis(label: str, along: Floats) -> Axis:
    """The whole range, unless a few far-off rows would squeeze the rest into a corner."""
    least, low, high, most = np.quantile(along, [0, 0.01, 0.99, 1])
    reach = (high - low) or np.inf
    low = least if low - least <= reach else low
    high = most if most - high <= reach else high
    margin = _MARGIN * (high - low) or 1.0
    return Axis(label, float(low - margin), float(high + margin))


def _typical(training: pd.DataFrame) -> pd.DataFrame:
    """One row: the median of each number, the commonest value of each category, and no text."""
    typical = training.iloc[:1].reset_index(drop=True)
    for name, column in training.items():
        if column.dtype.kind == "f":
            typical[name] = column.median()
        elif isinstance(column.dtype, pd.CategoricalDtype):
            typical[name] = column.mode(dropna=False).iloc[:1]
        else:
            typical[name] = ""
    return typical


def _rows_at(coordinates: Floats, axes: tuple[Axis, ...], typical: pd.DataFrame) -> pd.DataFrame:
    rows = typical.iloc[np.zeros(len(coordinates), dtype=int)].reset_index(drop=True)
    for axis, along in zip(axes, coordinates.T, strict=False):
        if axis.levels is None:
            rows[axis.label] = along
        else:
            levels = pd.Series(axis.levels, dtype=object).astype(typical[axis.label].dtype)
            rows[axis.label] = levels.array[along.round().clip(0, len(levels) - 1).astype(int)]
    return rows


def _principal_components(model: NeighborsBase, training: pd.DataFrame, X: pd.DataFrame) -> Floats:
    """X on the components of `training`, scaled and weighted as the model does it."""
    params = model.params()
    features = read_features(training.iloc[sample(len(training), MOST_REFITTED_ROWS)])
    # Cosine's columns have categories one-hot, and take text.
    space = Space(features, "cosine", 2, params.scaling, params.feature_weights, params.text)
    given = params.feature_weights or {}
    weights = np.array([given.get(name, 1.0) for name in features.schema.names])[space.sources]
    columns = stretched(space.columns(features), None, weights)
    if min(columns.shape) < 2 + sparse.issparse(columns):
        raise KNNError("There are too few features or rows for two components. Choose the axes.")
    fitted = PCA(2, random_state=0).fit(columns)
    return fitted.transform(stretched(space.columns(features.read(X)), None, weights))


def _rows_on_components(training: pd.DataFrame, coordinates: Floats) -> RowsAt:
    """The row that a point stands for: each column's least-squares fit on the components.

    For numbers under a linear scaling, that is the inverse of the projection.
    """
    solver = np.linalg.pinv(np.column_stack([coordinates, np.ones(len(coordinates))]))
    fits: dict[str, tuple[Floats, pd.Index | None]] = {}
    for name, column in training.items():
        if column.dtype.kind == "f":
            fits[name] = (solver @ column.fillna(column.mean()).to_numpy(), None)
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            commonest = np.argsort(-np.bincount(codes), kind="stable")[:50]
            sums = np.array([np.bincount(codes, weights=row) for row in solver], dtype=float)
            fits[name] = (sums[:, commonest], levels[commonest])
    return partial(_rebuilt, fits=fits)


def _rebuilt(coordinates: Floats, fits: dict[str, tuple[Floats, pd.Index | None]]) -> pd.DataFrame:
    terms = np.column_stack([coordinates, np.ones(len(coordinates))])
    return pd.DataFrame(
        {
            name: terms @ fit if levels is None else levels[(terms @ fit).argmax(axis=1)]
            for name, (fit, levels) in fits.items()
        }
    )


def _with_binary_rounded(rows_at: RowsAt, metric: MetricLike, X: pd.DataFrame) -> RowsAt:
    """For a discrete metric, a point stands for the nearer of 0 and 1 in columns that hold only
    those. Otherwise no point would equal any row."""
    if not get_metric(metric).is_discrete:
        return rows_at
    numbers = X.select_dtypes("number")
    is_binary = (numbers.isin([0, 1]) | numbers.isna()).all()
    return partial(_rounded, rows_at, list(numbers.columns[is_binary]))


def _rounded(rows_at: RowsAt, columns: list[str], coordinates: Floats) -> pd.DataFrame:
    rows = rows_at(coordinates)
    rows[columns] = rows[columns].clip(0, 1).round()
    return rows
