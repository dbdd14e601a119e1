"""Why do more features hurt? Concentration, locality, noise, hubs and intrinsic dimension."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse, stats

from knncore.arrays import Bools, Floats, Ints, Points
from knncore.data import load_dataset
from knncore.errors import KNNError
from knncore.evaluation.context import make_context
from knncore.evaluation.estimates import Difference, compare
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep, sweep
from knncore.predict.estimators import KNNClassifier, KNNModel, NeighborsBase
from knncore.predict.fitted import fit_space
from knncore.predict.params import Params
from knncore.predict.training import TrainingData, read_training_data
from knncore.progress import Progress, part, silent
from knncore.sampling import (
    ESTIMATE_ROWS,
    FINE_ESTIMATE_ROWS,
    MOST_REFITTED_ROWS,
    affordable,
    cells_per_row,
    sample,
)
from knncore.search import build_index, group_rows, index_points
from knncore.space.features import Features, read_features
from knncore.space.geometry import TIE_TOLERANCE, Geometry
from knncore.space.metrics import get_metric
from knncore.space.space import Space

# Concentration.
DIMENSIONS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
BINS = np.linspace(0, 2.5, 101)
"""Of a distance over the mean distance."""
_CONCENTRATION_ROWS = 500
_QUERIES = 60
_METRICS_SHOWN = ("manhattan", "euclidean", "chebyshev", "cosine")

# Locality.
ROWS_ALONG_A_FEATURE = 10
_MEASURED_AT = (1, 2, 3, 5, 10, 20, 50, 100)
_RANDOM_ROWS = 20_000

# Noise columns and hubs.
COUNTS = (0, 1, 2, 5, 10, 20, 50, 100, 200)
_STRANGERS_ROWS = 400
_MOST_FOLLOWED_NEIGHBOURS = 20
_NEIGHBOURHOOD_SHARE = 0.1
HUB_DIMENSIONS = (1, 2, 5, 10, 20, 50, 100)
# The usual mark of a strongly skewed distribution.
_SKEW_OF_HUBS = 1.0

# The intrinsic dimension.
_QUOTED_K = 10
_LARGEST_K = 100
_FEWEST_ROWS = 6
# Only a clear shortfall counts as a thinner shape.
_THINNER = 0.75


def space_of(params: Params, features: Features) -> Space:
    """The space of these rows. With no target, a metric that learns gives way to its stand-in."""
    entry = get_metric(params.metric)
    metric = entry.stand_in if entry.supervised and entry.stand_in else params.metric
    options = params.scaling, params.feature_weights, params.text, params.window
    return Space(features, metric, params.p, *options)


def table_dimensions(model: NeighborsBase, X: Any) -> int:
    """The features that count, where a text column counts once for each of its coordinates.

    Every study quotes this count, since its own smaller sample would have fewer words.
    """
    space = space_of(model.params(), _sampled_features(X, MOST_REFITTED_ROWS, 0))
    kinds = space.schema.kinds
    widths = (int((space.sources == at).sum()) if kinds[at] == "text" else 1 for at in space.used)
    return max(1, sum(widths))


def _sampled_features(X: Any, most: int, seed: int) -> Features:
    features = read_features(X)
    return features.take(sample(len(features), affordable(most, cells_per_row(features)), seed))


@dataclass(frozen=True, eq=False)
class Distances:
    """From some rows to all the others, identical rows aside."""

    histogram: Floats
    """The fraction of the distances in each of `BINS`."""
    contrast: float
    """The nearest distance over the farthest, for the median row."""


@dataclass(frozen=True, eq=False)
class Concentration:
    random: dict[str, tuple[Distances, ...]]
    """For each metric, at each of `DIMENSIONS`: uniform random rows, as many as of the data."""
    metric: str
    """The one of `random` that the data is compared with."""
    p: float
    own: Distances
    own_dimensions: int
    rows: int

    def contrasts(self, metric: str) -> Floats:
        contrasts = np.array([each.contrast for each in self.random[metric]])
        if metric == "cosine":
            # One dimension has only two directions, and so only one distance.
            contrasts[0] = np.nan
        return contrasts

    def random_at(self, dimensions: int) -> Distances:
        return self.random[self.metric][DIMENSIONS.index(dimensions)]

    @property
    def like_dimensions(self) -> float:
        """Where random rows have the data's contrast; infinity if beyond the last dimension."""
        rising = np.maximum.accumulate(np.nan_to_num(self.contrasts(self.metric)))
        return float(np.exp(np.interp(self.own.contrast, rising, np.log(DIMENSIONS), right=np.inf)))


def concentration(
    model: NeighborsBase, X: Any, seed: int = 0, progress: Progress | None = None
) -> Concentration:
    """The spread of the table's distances, beside that of random rows in each dimension."""
    params, random = model.params(), np.random.default_rng(seed)
    space = space_of(params, _sampled_features(X, _CONCENTRATION_ROWS, seed))
    rows = space.points.shape[0]
    queries = space.points[random.permutation(rows)[:_QUERIES]]
    own = summarised(index_points(space.points, space.geometry).query(queries, rows)[0])

    metric = get_metric(params.metric).stand_in or params.metric
    cube = random.uniform(-1, 1, (rows, DIMENSIONS[-1]))
    curves: dict[str, list[Distances]] = {name: [] for name in (*_METRICS_SHOWN, metric)}
    for width in DIMENSIONS:
        for name, curve in curves.items():
            index = build_index(cube[:, :width], name, "brute", params.p)
            curve.append(summarised(index.query(cube[:_QUERIES, :width], rows)[0]))
        (progress or silent)(width / DIMENSIONS[-1])
    random_rows = {name: tuple(curve) for name, curve in curves.items()}
    return Concentration(random_rows, metric, params.p, own, table_dimensions(model, X), rows)


def summarised(distances: Floats) -> Distances:
    """`distances` is queries by rows. Zeros are a query's own row and its copies."""
    if not distances.any():
        raise KNNError("These rows are all alike, so there are no distances. Add a feature.")
    apart = distances[distances > 0]
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    histogram = np.histogram(apart / apart.mean(), BINS)[0] / len(apart)
    return Distances(histogram, float(np.median(nearest / distances.max(axis=1))))


@dataclass(frozen=True, eq=False)
class Locality:
    share: float
    dimensions: Ints
    measured: dict[int, float]
    """The edge in some dimensions, found by counting random rows rather than by the formula."""
    own_dimensions: int
    own_rows: int

    def edge(self, dimensions: Ints | int) -> Floats:
        """As a fraction of each feature's range: share^(1/d)."""
        return np.power(self.share, 1 / dimensions)

    def query_cost(self, dimensions: Ints | int) -> Ints:
        """The differences that one brute-force query takes over this table's rows."""
        return np.multiply(self.own_rows, dimensions)


def locality(share: float, own_dimensions: int, own_rows: int, seed: int = 0) -> Locality:
    """The edge of a cube that holds a fraction, `share`, of uniform rows, in each dimension."""
    rows = np.random.default_rng(seed).random((_RANDOM_ROWS, _MEASURED_AT[-1]))
    # The edge of the smallest central cube that holds a row, in its first 1, 2, ... dimensions.
    edges = np.maximum.accumulate(2 * np.abs(rows - 0.5), axis=1)
    measured = {d: float(np.quantile(edges[:, d - 1], share)) for d in _MEASURED_AT}
    steps = np.geomspace(1, max(_MEASURED_AT[-1], own_dimensions), 120).round().astype(int)
    return Locality(share, np.unique(steps), measured, own_dimensions, own_rows)


def rows_needed(dimensions: Ints | int) -> Floats:
    """To keep `ROWS_ALONG_A_FEATURE` rows along every feature."""
    return np.power(float(ROWS_ALONG_A_FEATURE), dimensions)


@dataclass(frozen=True, eq=False)
class NoiseColumns:
    sweeps: dict[int, Sweep]
    """By the number of noise columns, as far as the study has got."""
    losses: dict[int, Difference]
    """How much better the table's own features are than each."""
    dropped: Sweep | None
    """With all the noise columns there, but weighted 0. It comes last."""


def noise_columns(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Iterator[NoiseColumns]:
    """The curve after each count. K is picked afresh at each, on the same folds."""
    params, ks = model.params(), list(ks)
    context = make_context(model, X, y, cv, scoring, seed=seed)
    context = context.affordable(FINE_ESTIMATE_ROWS, ESTIMATE_ROWS, added_columns=COUNTS[-1])
    noise, steps = _noise(context.training_data.features, params, seed), len(COUNTS) + 1
    weight = noise_weight(_widened(context.training_data, noise[:, :1]).features, params)
    sweeps: dict[int, Sweep] = {}
    losses: dict[int, Difference] = {}
    for step, count in enumerate(COUNTS):
        widened = replace(context, training_data=_widened(context.training_data, noise[:, :count]))
        sweeps[count] = sweep(
            widened, _weighted(params, count, weight), ks, part(progress, step, steps)
        )
        losses[count] = compare(sweeps[0].expected, sweeps[count].expected)
        yield NoiseColumns(dict(sweeps), dict(losses), None)
    without = _weighted(params, COUNTS[-1], 0.0)
    yield NoiseColumns(
        sweeps, losses, sweep(widened, without, ks, part(progress, steps - 1, steps))
    )


@dataclass(frozen=True, eq=False)
class Strangers:
    """Who is nearest to each of n sampled rows, as noise columns are added.

    A stranger is a row that lay outside the other's neighbourhood before there was any noise.
    """

    rows: Ints
    """Their positions in X. All other row numbers are positions in this."""
    neighbourhood: int
    """How many rows that has: the nearest tenth, and at least K."""
    ranks: Floats
    """Of shape (n, n): each row's place among another's nearest, from 1, with no noise. Tied rows
    share their mean place, but one that ties with the K-th is within the neighbourhood."""
    plane: Floats
    """Of shape (n, 2): the rows with no noise, by classical multidimensional scaling."""
    nearest: Ints
    """Of shape (counts, n, K), for each of `COUNTS`."""

    @property
    def is_stranger(self) -> Bools:
        """As `nearest`."""
        return self.ranks[np.arange(len(self.rows))[:, None], self.nearest] > self.neighbourhood

    @property
    def shares(self) -> Floats:
        """The fraction of all neighbours that are strangers, for each of `COUNTS`."""
        return self.is_stranger.mean(axis=(1, 2))

    def typical_rows(self) -> Ints:
        """First those whose share of strangers follows the mean most closely."""
        misfits = np.square(self.is_stranger.mean(axis=2).T - self.shares).sum(axis=1)
        return np.argsort(misfits, kind="stable")


def strangers(
    model: KNNModel, X: Any, y: Any, seed: int = 0, progress: Progress | None = None
) -> Strangers:
    """Each row's nearest under the model's own distance, with each count of noise columns."""
    params = model.params()
    training = read_training_data(X, y, isinstance(model, KNNClassifier))
    training = training.take(sample(len(training), _STRANGERS_ROWS, seed))
    size, noise = len(training), _noise(training.features, params, seed)
    k = min(model.n_neighbors, _MOST_FOLLOWED_NEIGHBOURS, size - 1)
    weight = noise_weight(_widened(training, noise[:, :1]).features, params)
    own, nearest = np.arange(size)[:, None], []
    distances = np.empty((size, size))
    for step, count in enumerate(COUNTS):
        widened = _widened(training, noise[:, :count])
        space = fit_space(
            _weighted(params, count, weight), widened, part(progress, step, len(COUNTS))
        )
        index = index_points(space.points, space.geometry)
        found, rows = index.query(space.points, k + 1 if count else size)
        if not count:
            distances[own, rows] = found
        # A row's copies may come before it, so it is dropped by its number.
        nearest.append(rows[own, np.argsort(rows == own, axis=1, kind="stable")[:, :k]])
    neighbourhood = max(k, round(_NEIGHBOURHOOD_SHARE * size))
    others = np.where(own == own.T, -1.0, distances)
    ranks = stats.rankdata(others, axis=1) - 1
    is_among_k = others <= others[own, nearest[0][:, -1:]] * (1 + TIE_TOLERANCE)
    ranks[is_among_k] = np.minimum(ranks[is_among_k], neighbourhood)
    return Strangers(training.rows, neighbourhood, ranks, _plane(distances), np.array(nearest))


def _plane(distances: Floats) -> Floats:
    squares = np.square(distances / (distances.max() or 1))
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    return vectors[:, -2:] * np.sqrt(np.maximum(values[-2:], 0))


def noise_weight(features: Features, params: Params) -> float:
    """The weight of the last feature, a noise column: 1, unless all the others are text.

    There it makes the column as wide as a typical word, and not as wide as a whole text.
    """
    if set(features.schema.kinds[:-1]) != {"text"}:
        return 1.0
    space = space_of(params, features)
    columns = sparse.csr_array(space.columns(features))
    variances = columns.power(2).mean(axis=0) - columns.mean(axis=0) ** 2
    is_noise = space.sources == len(features.schema.names) - 1
    if is_noise.all():
        return 1.0
    return float(np.sqrt(variances[~is_noise].mean() / variances[is_noise].mean()))


def _weighted(params: Params, count: int, weight: float) -> Params:
    weights: dict[Any, float] = dict.fromkeys(_names(count), weight)
    weights.update(params.feature_weights or {})
    return replace(params, feature_weights=weights or None)


def _noise(features: Features, params: Params, seed: int) -> Floats:
    """Gaussian, as wide as the median numeric feature, which matters where nothing is scaled."""
    # A stream of its own, or it would repeat the draws of a set generated from the same seed.
    random = np.random.default_rng([seed, 1])
    noise = random.standard_normal((len(features), COUNTS[-1]))
    if get_metric(params.metric).is_discrete:
        # Measurements always differ, which would add the same to every distance.
        return (noise > 0).astype(float)
    numbers = features.values.T[np.array(features.schema.kinds) == "number"]
    spreads = [np.nanstd(column) for column in numbers if not np.isnan(column).all()]
    return noise * np.median([spread for spread in spreads if spread > 0] or [1.0])


def _names(count: int) -> tuple[tuple[str, int], ...]:
    # Pairs, so that no name of a table's own can clash with them.
    return tuple(("noise", at) for at in range(count))


def _widened(training: TrainingData, noise: Floats) -> TrainingData:
    own, count = training.features, noise.shape[1]
    names, kinds = own.schema.names + _names(count), own.schema.kinds + ("number",) * count
    values = np.asfortranarray(np.hstack([own.values, noise]))
    features = replace(own, schema=replace(own.schema, names=names, kinds=kinds), values=values)
    return replace(training, features=features)


@dataclass(frozen=True, eq=False)
class Hubs:
    """Each array has, for every row, how many of the other rows have it among their K."""

    k: int
    own: Floats
    own_dimensions: int
    random: dict[int, Floats]
    """For as many Gaussian random rows under the Euclidean metric, by their dimension."""

    @property
    def has_hubs(self) -> bool:
        return skew(self.own) > _SKEW_OF_HUBS


def hubs(model: NeighborsBase, X: Any, seed: int = 0, progress: Progress | None = None) -> Hubs:
    """How unevenly rows are chosen as neighbours, in the table and among random rows."""
    space = space_of(model.params(), _sampled_features(X, ESTIMATE_ROWS, seed))
    rows = space.points.shape[0]
    k = min(model.n_neighbors, rows - 1)
    cloud, random = np.random.default_rng(seed).standard_normal((rows, HUB_DIMENSIONS[-1])), {}
    for step, width in enumerate(HUB_DIMENSIONS):
        (progress or silent)(step / len(HUB_DIMENSIONS))
        random[width] = times_chosen(np.ascontiguousarray(cloud[:, :width]), Geometry(), k)
    own = times_chosen(space.points, space.geometry, k)
    return Hubs(k, own, table_dimensions(model, X), random)


def skew(chosen: Floats) -> float:
    """The third standardised moment, and 0 where every row is chosen equally often."""
    return float(stats.skew(chosen)) if np.ptp(chosen) > 1e-9 else 0.0


def never_chosen(chosen: Floats) -> float:
    return float((chosen < 1e-9).mean())


def times_chosen(points: Points, geometry: Geometry, k: int) -> Floats:
    """How many other rows have each row among their K nearest.

    Rows tied at the K-th distance get tie weights, or the first of many copies would seem a hub.
    """
    index = index_points(points, geometry)
    counts, group_of_row = index.groups.counts, index.groups.of_row
    of_group, own_weight = np.zeros(len(counts)), np.zeros(len(group_of_row))
    for block in index.search(points, k + 1):
        starts, sizes = block.starts[:-1], np.diff(block.starts)
        entries = slice(block.starts[-1])
        groups, distances = block.groups[entries], block.distances[entries]
        query = np.repeat(block.queries, sizes)
        is_own = groups == group_of_row[query]
        others = counts[groups] - is_own
        passed = np.concatenate([[0], np.cumsum(others)])
        kth = np.repeat(distances[np.searchsorted(passed, passed[starts] + k) - 1], sizes)
        inside = distances < kth * (1 - TIE_TOLERANCE)
        tied = ~inside & (distances <= kth * (1 + TIE_TOLERANCE))
        left = k - np.add.reduceat(others * inside, starts)
        tie_weights = inside + tied * np.repeat(
            left / np.add.reduceat(others * tied, starts), sizes
        )
        of_group += np.bincount(groups, tie_weights, len(counts))
        own_weight[query[is_own]] = tie_weights[is_own]
    return np.maximum(of_group[group_of_row] - own_weight, 0)


@dataclass(frozen=True, eq=False)
class Estimates:
    """The estimate from each row's K nearest, for each K: a small K sees the finest scale."""

    ks: Ints
    values: Floats

    @property
    def quoted_k(self) -> int:
        return int(self.ks[np.abs(self.ks - _QUOTED_K).argmin()])

    @property
    def quoted(self) -> float:
        return float(self.values[self.ks == self.quoted_k][0])


@dataclass(frozen=True, eq=False)
class Intrinsic:
    own: Estimates
    shuffled: Estimates | None
    """With each column shuffled alone, which keeps its values and makes it independent."""
    dimensions: int
    rows: int

    @property
    def verdict(self) -> Literal["fewer", "as many", "unknown"]:
        """How many dimensions the rows fill, against independent columns. The estimate runs low,
        so it is never compared with `dimensions`."""
        if self.shuffled is None:
            return "unknown"
        return "fewer" if self.own.quoted < _THINNER * self.shuffled.quoted else "as many"


def intrinsic_dimension(
    model: NeighborsBase, X: Any, seed: int = 0, progress: Progress | None = None
) -> Intrinsic:
    """How many dimensions the rows fill locally, and how many with the columns shuffled."""
    features, params = _sampled_features(X, FINE_ESTIMATE_ROWS, seed), model.params()
    if get_metric(params.metric).is_discrete and not features.blocks:
        params = replace(params, metric="gower")
    space = space_of(params, features)
    if all(space.schema.kinds[at] == "category" for at in space.used):
        raise KNNError(
            "An intrinsic dimension doesn't apply to categories alone: it is read from how the "
            "distance grows between near neighbours, and theirs only jumps. Add a numeric feature."
        )
    own, shuffled = _estimates(space, part(progress, 0, 2)), None
    if own is None:
        raise KNNError(
            "An intrinsic dimension doesn't apply here: too few of these rows lie at distinct "
            "distances. Add rows, or a feature with more values."
        )
    if len(space.used) > 1 and not features.blocks:
        values = np.random.default_rng(seed).permuted(features.values, axis=0)
        independent = space_of(params, replace(features, values=values))
        shuffled = _estimates(independent, part(progress, 1, 2))
    return Intrinsic(own, shuffled, table_dimensions(model, X), len(features))


def digits_dimension() -> Intrinsic:
    """Of the handwritten digits, on which KNN works well though they have 64 pixels."""
    return intrinsic_dimension(KNNClassifier(), load_dataset("digits").X)


def _estimates(space: Space, progress: Progress) -> Estimates | None:
    """Levina and Bickel's likelihood estimate, pooled over rows as MacKay and Ghahramani do."""
    # Copies lie at distance 0, which has no logarithm, so each distinct row counts once.
    points = space.points[group_rows(space.points).first_rows]
    if points.shape[0] < _FEWEST_ROWS:
        return None
    largest = min(_LARGEST_K, points.shape[0] // 2)
    distances = index_points(points, space.geometry).query(points, largest + 1, progress)[0][:, 1:]
    distances = distances[distances[:, 0] > 0]
    if not len(distances):
        return None
    # A cosine distance is a squared length.
    logs = np.log(distances).mean(axis=0) / (2 if space.geometry.cosine else 1)
    ks = np.arange(2, largest + 1)
    inverses = logs[1:] - np.cumsum(logs)[:-1] / (ks - 1)
    grows = inverses > 1e-9
    return Estimates(ks[grows], 1 / inverses[grows]) if grows.any() else None
