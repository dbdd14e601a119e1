"""What ties a table's rows together (copies, groups, time, order), where that biases a score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.data.exclusions import looks_like_codes
from knncore.evaluation.clumps import find_clumps
from knncore.evaluation.columns import MOST_TRIED, Clock, Columns, Grouping, natural_places
from knncore.evaluation.folds import Fold, Rows, linked, splits_groups, trains_on_future
from knncore.evaluation.optimism import (
    FOLDS,
    Survey,
    bias_by_groups,
    bias_by_time,
    most_rows,
    sample_groups,
)
from knncore.evaluation.series import Series, find_partial_series, find_series, is_sorted, lie_near
from knncore.predict.repeats import Repeats, find_repeats
from knncore.predict.training import TrainingData, read_training_data
from knncore.sampling import ESTIMATE_ROWS

# A column of labels counts as an identifier only if nearly every row's nearest is of its own.
_NEAREST_IN_GROUP, _NEAREST_IN_GROUP_OF_CODES = 0.9, 0.75
# Folds respect an order if they part no more than this share of the rows that follow each other.
_MOST_STEPS_PARTED = 0.1


@dataclass(frozen=True, eq=False)
class Dependence:
    """Only what would clearly flatter a score on shuffled folds. A clean table has none."""

    kept: Rows
    """With the groups that must stay whole, copies included, and the times."""
    copies: Repeats | None = None
    clumps: Ints | None = None
    """The same number for near-copies."""
    group_column: str | None = None
    column_groups: Ints | None = None
    time_columns: tuple[str, ...] = ()
    """Those that give the times. With none, any times are places in the order."""
    series: Series | None = None
    """The order in which rows follow each other, where blocks of it must stay whole."""
    order_column: str | None = None
    """The column that gives that order, or None for the file's."""

    @property
    def rows(self) -> Rows:
        return self.rows_for(FOLDS)

    def rows_for(self, folds: int) -> Rows:
        """With any series cut into blocks that suit this many folds."""
        return self.kept if self.series is None else self.series.in_blocks(self.kept, folds)

    def ignored_by(self, folds: Sequence[Fold]) -> list[str]:
        """Which of "copies", "near-copies", "groups", "time" and "order" these folds ignore."""
        by_time = "time" if self.time_columns else "order"
        tests = {
            "copies": (splits_groups, self.copies.groups if self.copies else None),
            "near-copies": (splits_groups, self.clumps),
            "groups": (splits_groups, self.column_groups),
            by_time: (trains_on_future, self.kept.times),
        }
        ignored = [
            name
            for name, (breaks, codes) in tests.items()
            if codes is not None and any(breaks(fold, codes) for fold in folds)
        ]
        if self.series is not None and any(_parts_steps(f, self.series.places) for f in folds):
            ignored.append("order")
        return ignored


def find_copies(training_data: TrainingData) -> Repeats | None:
    """The repeated rows, if they are surely copies or else are seen to flatter."""
    repeats = find_repeats(training_data)
    if repeats is None or repeats.are_certain or bias_by_groups(training_data, repeats.groups):
        return repeats
    return None


def find_dependence(data: Dataset) -> Dependence:
    """Measured once for each Dataset, with a plain model, so every model gets the same folds."""
    if "dependence" not in data.measured:
        data.measured["dependence"] = _measured(data)
    found: Dependence = data.measured["dependence"]
    return found


def _measured(data: Dataset) -> Dependence:
    training_data = read_training_data(data.X, data.y, data.task == "classification")
    rows, copies, columns = Rows.of(training_data), find_copies(training_data), Columns(data)
    # Copies agree in every column, so among them any column would seem to matter.
    firsts = of_row = np.arange(rows.count)
    if copies is not None:
        _, firsts, of_row = np.unique(copies.groups, True, True)
    survey = Survey.of(training_data if copies is None else training_data.take(firsts))

    named = _named_groups(columns, survey, firsts)
    column, own = (None, None) if named is None else (named.column, named.groups)
    groups = _joined(own, None if copies is None else copies.groups)
    plain = Dependence(replace(rows, groups=groups), copies, None, column, own)
    found = plain
    if (clumps := find_clumps(survey, None if own is None else own[firsts])) is not None:
        kept = replace(rows, groups=_joined(own, clumps[of_row]))
        found = replace(plain, kept=kept, clumps=clumps[of_row])

    if dated := _with_time(data, columns, survey, firsts, plain, found):
        return dated
    if (series := find_partial_series(survey, None if own is None else own[firsts])) is not None:
        series = series.take(of_row)
        if groups is not None:
            series = series.at(_least_in_group(series.places, groups))
        partly = replace(plain, series=series)
        return partly if found is plain else _with_clumps_of(found, partly, survey, firsts)
    # Clumps may be mere stretches of a series, which would hide it.
    for tried in dict.fromkeys([plain, found]):
        if ordered := _with_order(tried, columns, survey, firsts, of_row):
            return ordered if tried is found else _with_clumps_of(found, ordered, survey, firsts)
    return found


def _named_groups(columns: Columns, survey: Survey, rows: Ints) -> Grouping | None:
    """Identifiers are tried first, then columns that act as one, and then any that are coarser."""
    training_data, found = survey.training_data, None

    def can_group(each: Grouping) -> bool:
        return each.is_identifier or _acts_as_identifier(each, columns, survey, rows)

    for are_identifiers in (True, False):
        tried = [each for each in columns.groupings if each.is_identifier == are_identifiers]
        biases = {
            each: bias_by_groups(training_data, each.groups[rows])
            for each in filter(can_group, tried[:MOST_TRIED])
        }
        if any(biases.values()):
            found = max(biases, key=biases.__getitem__)
            break
    if found is None:
        return None
    coarser = (each for each in columns.groupings if _holds(each.groups, found.groups))
    for each in [*coarser][-MOST_TRIED:]:
        within = replace(training_data, groups=found.groups[rows])
        if _holds(each.groups, found.groups) and can_group(each):
            groups = np.asarray(_joined(each.groups, found.groups))
            found = replace(each, groups=groups) if bias_by_groups(within, groups[rows]) else found
    return found


def _holds(coarse: Ints, fine: Ints) -> bool:
    """Whether the fine groups lie within the coarse ones, but for a few, such as a patient who
    changes hospital."""
    counts = [len(np.unique(each)) for each in (coarse, fine, coarse * (fine.max() + 1) + fine)]
    return counts[0] < counts[1] and counts[2] <= 1.05 * counts[1]


def _acts_as_identifier(each: Grouping, columns: Columns, survey: Survey, rows: Ints) -> bool:
    groups, names = each.groups[rows], survey.training_data.features.schema.names
    if names == (each.column,) or survey.in_own(groups)[:, 0].mean() < 0.5:
        return False
    kept = sample_groups(groups, most_rows(survey.training_data, ESTIMATE_ROWS))
    without = (names.index(each.column),) if each.column in names else ()
    others = Survey.of(survey.training_data.take(kept), without)
    groups, nearest = groups[kept], others.nearest(others.rows, 1)[1][:, 0]
    share = (groups[nearest] == groups[others.rows]).mean()
    is_code = looks_like_codes(columns.frame[each.column])
    return bool(share >= (_NEAREST_IN_GROUP_OF_CODES if is_code else _NEAREST_IN_GROUP))


def _with_time(
    data: Dataset,
    columns: Columns,
    survey: Survey,
    rows: Ints,
    plain: Dependence,
    clumped: Dependence,
) -> Dependence | None:
    """With the time that flatters most, if any does. `clumped` is `plain` with any near-copies."""
    clocks = columns.clocks(clumped.kept.groups is not None)

    def dated(found: Dependence, clock: Clock) -> Dependence:
        kept = replace(found.kept, times=clock.times)
        return replace(found, kept=kept, time_columns=clock.columns)

    if "date" in data.kinds.values() and all(data.format[name].time for name in data.X):
        # With nothing but time to go on, the job is a forecast, whatever shuffling would claim.
        return next((dated(plain, each) for each in clocks if each.columns[0] in data.X), None)
    # Near-copies may be mere moments, which hide the time; or lie at other times, and hide it so.
    for found in dict.fromkeys([plain, clumped]):
        within = replace(survey.training_data, groups=found.kept.take(rows).groups)
        biases = {each: bias_by_time(within, each.times[rows]) for each in clocks}
        if any(biases.values()):
            clock = max(biases, key=biases.__getitem__)
            if found is not clumped:
                within, groups = replace(within, times=clock.times[rows]), clumped.kept.groups
                found = clumped if bias_by_groups(within, np.asarray(groups)[rows]) else found
            return dated(found, clock)
    return None


def _with_order(
    found: Dependence, columns: Columns, survey: Survey, firsts: Ints, of_row: Ints
) -> Dependence | None:
    """With the first order that flatters: the file's, or that of a column which is left out."""
    kept = found.kept
    groups = None if kept.groups is None else kept.groups[firsts]
    orders = [None, *(each for each in columns.orders() if each.name != found.group_column)]
    for column in orders:
        if column is None:
            places = np.arange(kept.count, dtype=float)
        elif _may_order(column.iloc[firsts], survey, groups):
            places = natural_places(column)
        else:
            continue
        found_in = replace(found, order_column=None if column is None else str(column.name))
        starts = places if kept.groups is None else _least_in_group(places, kept.groups)
        if series := find_series(survey, starts[firsts], groups):
            return replace(found_in, series=series.take(of_row))
        # Groups that run side by side can't be cut into blocks, so the folds run forward.
        if found.group_column and find_series(survey, places[firsts], groups, runs_forward=True):
            times = np.unique(places, return_inverse=True)[1]
            return replace(found_in, kept=replace(kept, times=times))
    return None


def _with_clumps_of(
    clumped: Dependence, ordered: Dependence, survey: Survey, rows: Ints
) -> Dependence:
    """With the clumps whole too, if they flatter across blocks. Otherwise moving their rows would
    only break up the series."""
    groups, series = np.asarray(clumped.kept.groups), ordered.series
    if series is not None:
        blocks = ordered.rows.take(rows).groups
        if not survey.bias(survey.in_own(groups[rows]), blocks, largest_k=1):
            return ordered
        series = series.at(_least_in_group(series.places, groups))
    kept = replace(ordered.kept, groups=groups)
    return replace(ordered, kept=kept, clumps=clumped.clumps, series=series)


def _may_order(column: pd.Series, survey: Survey, groups: Ints | None) -> bool:
    """A quick test on the surveyed rows alone, since sorting a long column of words is slow."""
    rows = np.union1d(*survey.nearest_outside(groups))
    places = np.full(len(column), np.nan)
    places[rows] = natural_places(column.iloc[rows])
    # Rows that share a value, or have none, are in no order.
    is_fine = len(rows) and np.unique(places[rows], return_counts=True)[1].max() <= len(rows) / 20
    return bool(is_fine) and not is_sorted(places) and lie_near(survey, places, groups)


def _least_in_group(values: Floats, groups: Ints) -> Floats:
    least = np.full(groups.max() + 1, np.inf)
    np.minimum.at(least, groups, values)
    return least[groups]


def _parts_steps(fold: Fold, places: Floats) -> bool:
    """Whether many test rows come just before a training row."""
    if fold.train is None:
        return True
    sides = np.zeros(len(places), np.int8)
    sides[fold.train], sides[fold.test] = 1, 2
    sides = sides[np.argsort(places, kind="stable")]
    return bool((sides[1:][sides[:-1] == 2] == 1).sum() > _MOST_STEPS_PARTED * len(fold.test) + 1)


def _joined(groups: Ints | None, others: Ints | None) -> Ints | None:
    """The smallest groups that split neither."""
    if groups is None or others is None:
        return others if groups is None else groups
    joined = linked(groups.max() + others.max() + 2, groups, others + groups.max() + 1)[groups]
    # Links across groups can chain most of the table into one, which leaves nothing to split.
    return joined if np.bincount(joined).max() <= len(joined) / 2 else groups
