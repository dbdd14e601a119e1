"""Rows that follow each other: whether neighbours lie close in some order, and blocks of it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.stats import rankdata

from knncore.arrays import Floats, Ints, Points
from knncore.evaluation.estimates import t_statistic
from knncore.evaluation.folds import Rows
from knncore.evaluation.optimism import FOLDS, Survey, bias_by_groups, bias_by_time
from knncore.predict.training import TrainingData
from knncore.sampling import FINE_ESTIMATE_ROWS, sample
from knncore.space.globe import named_coordinates

# A neighbour is adjacent within so many places, and near within this share of the rows.
_FEWEST_PLACES, _MOST_PLACES, _NEAR = 3, 10, 0.05
_MOSTLY_ADJACENT, _NEARLY_ALL = 0.5, 0.9
_TIMES_CHANCE, _TIMES_CHANCE_FOR_CERTAIN = 2, 5
# Rows that are only near each other, as places listed by region are, must lose most of their gain.
_MOST_OF_THE_GAIN, _MOST_AT_A_GLANCE = 0.7, 0.45
_FEWEST_ROWS = 30
_IN_ORDER = 0.95
_ROWS_OF_A_RUN = 10
# Across the borders of California's counties, neighbours differ 1.5 times as much as within them.
# Where a random walk crosses its own path, they differ ten times as much.
_MOST_ACROSS_BORDERS, _NEIGHBOURS_AT_BORDERS, _FEWEST_AT_BORDERS = 2, 10, 100
_STANDARD_ERRORS = 3
# In a stretch that is in order, most steps are among the shortest between any two rows.
_SHORTEST, _MOSTLY_SHORT, _LEAST_STRETCH = 0.1, 0.6, 0.1

_BLOCKS = 20
# A step this many times the usual one ends a recording, in rows whose usual step is short.
_BREAK, _SHORT = 2.5, 0.7
_STEPS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class Series:
    """Rows in an order, to be cut into consecutive blocks."""

    places: Floats
    """Each row's place in the order. Rows that share one stay together."""
    breaks: Floats
    """The step up to each row over the usual one. All are 0 if rows don't follow each other."""
    strata: Ints
    """Rows with different numbers are cut apart, so that every fold has some of each."""
    _by_folds: dict[int, tuple[Ints, Floats]] = field(default_factory=dict)

    @classmethod
    def of(cls, points: Points, places: Floats, strata: Ints | None = None) -> "Series":
        order = np.argsort(places, kind="stable")
        steps, breaks = _steps(points, order), np.zeros(len(order))
        usual, mixed = np.median(steps), np.random.default_rng(0).permutation(order)
        if usual < _SHORT * np.median(_steps(points, mixed[:_STEPS_AT_ONCE])):
            breaks[order[1:]] = steps / max(usual, 1e-9)
        return cls(places, breaks, np.zeros(len(places), np.int64) if strata is None else strata)

    def take(self, rows: Ints) -> "Series":
        return Series(self.places[rows], self.breaks[rows], self.strata[rows])

    def at(self, places: Floats) -> "Series":
        return Series(places, self.breaks, self.strata)

    def in_blocks(self, rows: Rows, folds: int) -> Rows:
        """The same rows, with consecutive blocks as their groups. In a file that is sorted by
        class, each class is cut by itself."""
        if folds not in self._by_folds:
            blocks, along = self._blocks(self.strata, folds)
            labels, fold_of_row = rows.labels, (along * folds).astype(int)
            if labels is not None and _is_by_class(labels, self.places, fold_of_row):
                blocks, along = self._blocks(_crossed(self.strata, labels), folds)
            self._by_folds[folds] = blocks, along
        blocks, along = self._by_folds[folds]
        return replace(rows, groups=blocks, along=along)

    def _blocks(self, strata: Ints, folds: int) -> tuple[Ints, Floats]:
        _, firsts, of_row = np.unique(self.places, True, True)
        blocks, along = np.empty(len(strata), np.int64), np.empty(len(strata))
        for stratum, rows in pd.Series(along).groupby(strata[firsts][of_row]).indices.items():
            own, along[rows] = self._cut(rows, folds)
            blocks[rows] = own + stratum * len(blocks)
        if np.ptp((along * folds).astype(int)) == 0 and strata.any():
            # Every stratum is too small to cut.
            return self._blocks(np.zeros_like(strata), folds)
        return np.unique(blocks, return_inverse=True)[1], along

    def _cut(self, rows: Ints, folds: int) -> tuple[Ints, Floats]:
        """At the clearest breaks, and then about evenly in any stretch too long for a fold."""
        count = folds * -(-_BLOCKS * len(rows) // (folds * len(self.places)))
        ranks, size = rankdata(self.places[rows], "min").astype(int) - 1, len(rows) / count
        is_cut = np.zeros(len(rows) + 1, bool)
        is_cut[[0, -1]] = True
        breaks = np.zeros(len(rows))
        np.maximum.at(breaks, ranks, self.breaks[rows])
        clearest = np.argsort(-breaks, kind="stable")[: _BLOCKS * count]
        for at in clearest[breaks[clearest] > _BREAK]:
            is_cut[at] |= not is_cut[max(0, at - int(size / 2)) : at + int(size / 2) + 1].any()
        cuts, reach = np.flatnonzero(is_cut), int(size / 3)
        for start, length in zip(cuts, np.diff(cuts), strict=False):
            pieces = round(length / size) if length > len(rows) / folds else 1
            for at in start + np.arange(1, pieces) * length // pieces:
                nearby = breaks[max(0, at - reach) : at + reach + 1]
                is_cut[max(0, at - reach) + nearby.argmax() if nearby.any() else at] = True
        cuts = np.flatnonzero(is_cut)
        blocks = np.searchsorted(cuts, ranks, "right") - 1
        return blocks, ((cuts[:-1] + cuts[1:]) / 2 / len(rows))[blocks]


def find_series(
    survey: Survey, places: Floats, groups: Ints | None, runs_forward: bool = False
) -> Series | None:
    """The rows in this order, if they follow each other in it, and ignoring that flatters.

    Any `groups` stay whole either way. The honest folds are blocks, unless they `runs_forward`.
    """
    training_data = survey.training_data
    nearness = _Nearness(survey, places, groups)
    if not (nearness.is_certain or (nearness.is_near and nearness.looks_flattered())):
        return None
    if _are_listed_by_region(survey, places):
        return None
    order = np.argsort(places, kind="stable")
    # Classes can each be cut into blocks, but later rows can't be tested on classes never seen.
    is_classes, targets = training_data.classes is not None, training_data.targets[order]
    if (runs_forward and _are_in_runs(targets)) if is_classes else is_sorted(targets):
        return None
    keys, strata = _sort_keys(training_data, order)
    # One column beside a key is as likely a curve over it as a series.
    if keys and len({*survey.space.used} - {*keys}) < 2:
        return None
    # Rows that are sorted by a column lie near each other in it. A series does so in the others.
    if (
        keys
        and not (
            nearness := _Nearness(Survey.of(training_data, keys), places, groups, strata)
        ).is_near
    ):
        return None
    training_data = replace(training_data, groups=groups)
    series = Series.of(survey.space.points, places, strata)
    if nearness.is_certain:
        # Two series that happen to drift alike keep their score in blocks, but not their lead
        # over the baseline there.
        return series
    if runs_forward:
        bias = bias_by_time(training_data, rankdata(places, "dense").astype(np.int64))
    else:
        along = np.asarray(series.in_blocks(Rows.of(training_data), FOLDS).along)
        bias = bias_by_groups(training_data, (along * FOLDS).astype(np.int64))
    matters = nearness.is_adjacent or bias.share_of_gain >= _MOST_OF_THE_GAIN
    return series if bias and matters else None


def find_partial_series(survey: Survey, groups: Ints | None) -> Series | None:
    """A series in a stretch of the file, as where jittered or resampled rows were added after it.

    Every other row takes the place of its nearest row in that stretch.
    """
    training_data, points = survey.training_data, survey.space.points
    if (count := len(training_data)) < 2 * _FEWEST_ROWS:
        return None
    mixed = np.random.default_rng(0).permutation(count)[:_STEPS_AT_ONCE]
    steps, by_chance = _steps(points, np.arange(count)), _steps(points, mixed)
    is_short = (steps < np.quantile(by_chance, _SHORTEST)).astype(float)
    is_in_order = uniform_filter1d(is_short, _FEWEST_ROWS) > _MOSTLY_SHORT
    rows = np.flatnonzero(is_in_order)
    if not max(_FEWEST_ROWS, _LEAST_STRETCH * count) <= len(rows) <= _IN_ORDER * count:
        return None
    if np.median(steps[~is_in_order]) < _SHORT * np.median(by_chance):
        # The other rows follow each other too, only in longer steps.
        return None
    within = Survey.of(training_data.take(rows))
    if series := find_series(within, rows.astype(float), None if groups is None else groups[rows]):
        nearest = within.index.query(within.space.transform(training_data.features), 1)[1][:, 0]
        nearest[rows] = np.arange(len(rows))
        return series.take(nearest)
    return None


def lie_near(survey: Survey, places: Floats, groups: Ints | None) -> bool:
    """Whether rows' nearest lie near in this order far more often than by chance.

    Only the rows that `survey.nearest_outside` gives need a place. The others may be NaN.
    """
    return _Nearness(survey, places, groups).is_near


def is_sorted(values: Floats) -> bool:
    """Whether nearly every change is in the same direction, up or down."""
    return _are_one_way(np.diff(values[~np.isnan(values)]))


class _Nearness:
    """How far along an order rows' nearest lie. Each class and stratum is taken by itself, or a
    file that is sorted by them would pass for a series."""

    def __init__(
        self, survey: Survey, places: Floats, groups: Ints | None, strata: Ints | None = None
    ) -> None:
        self._survey, self._places, self._groups = survey, places, groups
        self._cells = np.zeros(len(places), np.int64) if strata is None else strata
        if survey.training_data.classes is not None:
            self._cells = _crossed(self._cells, survey.training_data.targets)
        by_cell = pd.Series(places).groupby(self._cells)
        self._ranks = by_cell.rank().to_numpy()
        self._sizes = np.bincount(self._cells, ~np.isnan(places))[self._cells]

        rows, nearest = survey.nearest_outside(groups)
        is_alike = self._cells[rows] == self._cells[nearest]
        lags = np.abs(self._ranks[rows] - self._ranks[nearest])[is_alike]
        sizes = self._sizes[rows[is_alike]]
        near, adjacent = np.ceil(_NEAR * sizes), np.clip(sizes // 100, _FEWEST_PLACES, _MOST_PLACES)
        # In a file sorted by something like its target, rows further off are nearly as alike.
        further = ((near < lags) & (lags <= 3 * near)).sum() / 2
        by_chance = max(further, np.minimum(1, 2 * near / (sizes - 1)).sum())
        count = (lags <= near).sum() if len(lags) >= _FEWEST_ROWS else -1
        self.is_near = count >= _TIMES_CHANCE * by_chance
        self.is_adjacent = (lags <= adjacent).sum() >= _MOSTLY_ADJACENT * len(rows)
        self.is_certain = count >= _TIMES_CHANCE_FOR_CERTAIN * by_chance and (
            self.is_adjacent or count >= _NEARLY_ALL * len(lags)
        )

    def looks_flattered(self) -> bool:
        """A quick test of effect, which needs no further search."""
        rows, neighbours = self._survey.rows[:, None], self._survey.neighbours
        ranks = rankdata(self._places)
        lags = np.where(
            self._cells[rows] == self._cells[neighbours],
            np.abs(self._ranks[rows] - self._ranks[neighbours]) / self._sizes[rows],
            np.abs(ranks[rows] - ranks[neighbours]) / len(ranks),
        )
        bias = self._survey.bias(lags <= 1 / (2 * FOLDS), self._groups)
        return bool(bias) and (self.is_adjacent or bias.share_of_gain >= _MOST_AT_A_GLANCE)


def _are_listed_by_region(survey: Survey, places: Floats) -> bool:
    """Whether these are places on a map, whose targets follow the map and not the order.

    That shows in the rows that have neighbours both near and far in the order, as at a border.
    """
    training_data = survey.training_data
    if named_coordinates(training_data.features.schema) is None:
        return False
    order = np.argsort(places, kind="stable")
    rows, ranks = sample(len(places), FINE_ESTIMATE_ROWS), np.argsort(order)
    neighbours = survey.nearest(rows, _NEIGHBOURS_AT_BORDERS)[1]
    lags = np.abs(ranks[neighbours] - ranks[rows, None])
    is_far = lags > _NEAR * len(order)
    is_at_border = is_far.any(axis=1) & ~is_far.all(axis=1)
    if is_at_border.sum() < _FEWEST_AT_BORDERS:
        return False
    rows, neighbours, lags, is_far = (a[is_at_border] for a in (rows, neighbours, lags, is_far))
    is_classes = training_data.classes is not None
    targets = training_data.targets if is_classes else rankdata(training_data.targets)

    def losses(first: Ints, second: Ints) -> Floats:
        gaps = targets[first] - targets[second]
        return np.square(gaps != 0 if is_classes else gaps, dtype=float)

    of_neighbours = losses(rows[:, None], neighbours)
    across, within = (of_neighbours.mean(axis=1, where=each) for each in (is_far, ~is_far))
    # Any two rows that lie as far apart in the order show what the order alone explains.
    starts = np.random.default_rng(0).integers(len(order) - lags)
    by_order = losses(order[starts], order[starts + lags]).mean(axis=1, where=is_far)
    stretches = ranks[rows] * _BLOCKS // len(order)
    halfway = (by_order + within) / 2
    is_clear = t_statistic(halfway, across, stretches) >= _STANDARD_ERRORS
    return is_clear and across.mean() <= _MOST_ACROSS_BORDERS * within.mean()


def _sort_keys(training_data: TrainingData, order: Ints) -> tuple[tuple[int, ...], Ints | None]:
    """The features by which the rows are sorted, and the long runs of the coarsest, if any."""
    features, keys = training_data.features, dict[int, Ints]()
    is_step = np.ones(len(order) - 1, bool)
    if training_data.classes is not None:
        is_step = np.diff(training_data.targets[order]) == 0
    # A second key starts again wherever the first changes.
    for _ in range(2):
        for at in sorted({*range(len(features.schema.kinds))} - {*features.blocks, *keys}):
            values = features.values[order, at]
            if features.schema.kinds[at] == "category":
                values = pd.factorize(values, use_na_sentinel=False)[0].astype(float)
            if (steps := np.diff(values)[is_step]).any() and _are_one_way(steps):
                keys[at] = pd.factorize(features.values[:, at], use_na_sentinel=False)[0]
        long = [
            each
            for each in keys.values()
            if np.count_nonzero(np.diff(each[order])) < len(order) / _ROWS_OF_A_RUN
        ]
        if (strata := min(long, key=np.max, default=None)) is None:
            break
        is_step &= np.diff(strata[order]) == 0
    return tuple(keys), strata


def _are_one_way(steps: Floats) -> bool:
    up, down = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(up, down) >= _IN_ORDER * (up + down))


def _is_by_class(labels: Ints, places: Floats, folds: Ints) -> bool:
    """Whether the rows are sorted by class, or some fold would hold all of one."""
    counts = sparse.coo_array((np.ones(len(labels)), (folds, labels))).toarray()
    has_all = (counts == counts.sum(axis=0)) & (counts > 1)
    return bool(has_all.any()) or _are_in_runs(labels[np.argsort(places, kind="stable")])


def _are_in_runs(labels: Ints) -> bool:
    """Whether the classes have under two runs each, as in a sorted file."""
    return bool(np.count_nonzero(np.diff(labels)) + 1 < 2 * len(np.unique(labels)))


def _crossed(first: Ints, second: Ints) -> Ints:
    return first * (int(second.max()) + 1) + second


def _steps(points: Points, order: Ints) -> Floats:
    """The distance from each row to the next."""
    steps = []
    for start in range(0, len(order) - 1, _STEPS_AT_ONCE):
        rows = order[start : start + _STEPS_AT_ONCE + 1]
        change = points[rows[1:]] - points[rows[:-1]]
        steps.append(np.sqrt((change * change).sum(axis=1)))
    return np.concatenate(steps)
