"""Near-copies that no column names: tight clumps, beyond which the distances jump.

Among evenly scattered rows, j · log(d[j+1] / d[j]) is exponentially distributed, with the same
mean at every place j in a row's sorted distances. A jump is a value far above that mean.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from knncore.arrays import Bools, Floats, Ints
from knncore.evaluation.folds import linked
from knncore.evaluation.optimism import Survey
from knncore.predict.training import TrainingData
from knncore.sampling import ESTIMATE_ROWS, sample

_TIMES_THE_MEAN = 8
_LEAST_RATIO = 1.5
_LEAST_SHARE, _LEAST_SHARE_OF_A_SAMPLE = 0.03, 0.5
_TIMES_CHANCE = 2
# With fewer, the clumps are the table's shape or its classes, which new rows will share.
_FEWEST_CLUMPS, _FEWEST_OF_A_CLASS = 10, 3
# A column with so few values labels rows, and sets them apart for good reason.
_MOST_LABELS = 10
_FARTHEST = 1.25
_LEVELS = 3
_THINNED_ROWS = 500
_ROWS_AT_ONCE = 50_000


def find_clumps(survey: Survey, groups: Ints | None) -> Ints | None:
    """Each row's clump, if there are any beyond chance, and splitting them flatters even while any
    `groups` stay whole."""
    training_data, clumps = survey.training_data, None
    for _ in range(_LEVELS):
        if (found := _clumps(survey, groups, _LEAST_SHARE)) is None:
            break
        # Clumps may themselves come in clumps, as repeated readings do in one person's visits.
        clumps, firsts = found if clumps is None else found[clumps], np.unique(found, True)[1]
        survey = Survey.of(survey.training_data.take(firsts))
        groups = None if groups is None else groups[firsts]
    if len(survey.training_data) <= 2 * _THINNED_ROWS:
        return clumps
    # A clump with more rows than the survey's lists shows in a thinner sample.
    rows = sample(len(survey.training_data), _THINNED_ROWS, seed=1)
    thin = Survey.of(survey.training_data.take(rows), most=_THINNED_ROWS // 5)
    if (
        found := _clumps(thin, None if groups is None else groups[rows], _LEAST_SHARE_OF_A_SAMPLE)
    ) is None:
        return clumps
    return found[thin.index.query(thin.space.transform(training_data.features), 1)[1][:, 0]]


def _clumps(survey: Survey, groups: Ints | None, least_share: float) -> Ints | None:
    if len(survey.training_data) < 2 * _FEWEST_CLUMPS:
        return None
    least = _least_jump(survey)
    sizes = _before_jump(survey, survey.rows, survey.distances, least)
    is_mate = _are_mates(survey.distances, sizes)
    if (is_mate & ~survey.in_own(groups)).any(axis=1).mean() < least_share:
        return None
    # Among more votes, one near-copy changes little of the loss, but it can still decide the class.
    if not survey.bias(is_mate, groups, largest_k=1):
        return None
    chance = _sizes_by_chance(survey.training_data, least)
    are_commoner = (sizes > 0).mean() >= _TIMES_CHANCE * (chance > 0).mean()
    if not are_commoner and sizes.mean() < _TIMES_CHANCE**2 * chance.mean():
        return None
    return _linked(survey, sizes, least)


def _linked(survey: Survey, sizes: Ints, least: float) -> Ints | None:
    """Every row is joined to those before its jump. Where two clumps lie close neither has a
    jump, so rows as close as those of the others are joined too, unless that chains them all."""
    reach = _FARTHEST * np.quantile(survey.distances[sizes > 0, 0], 0.9)
    count, largest = len(survey.training_data), int(np.quantile(sizes[sizes > 0], 0.98))
    pairs, lengths = [], []
    for rows in np.array_split(np.arange(count), 1 + count // _ROWS_AT_ONCE):
        distances, neighbours = survey.nearest(rows, largest + 1)
        distances[_are_mates(distances, _before_jump(survey, rows, distances, least))] = 0
        is_close = distances <= reach
        pairs.append([rows.repeat(is_close.sum(axis=1)), neighbours[is_close]])
        lengths.append(distances[is_close])
    ends, length = np.hstack(pairs), np.concatenate(lengths)
    tried = (linked(count, *ends[:, length <= share * reach]) for share in (1, 0.7, 0))
    return next((c for c in tried if np.bincount(c).max() <= 2 * count / _FEWEST_CLUMPS), None)


def _jumps(distances: Floats) -> Floats:
    """The log of each distance over the one before. After exact copies it is vast."""
    return np.diff(np.log(np.maximum(distances, 1e-9)), axis=1)


def _least_jump(survey: Survey) -> float:
    jumps = _jumps(survey.distances)
    mean = np.median(jumps * np.arange(1, jumps.shape[1] + 1)) / np.log(2)
    return float(_TIMES_THE_MEAN * mean)


def _before_jump(survey: Survey, rows: Ints, distances: Floats, least: float) -> Ints:
    """How many neighbours each row has before its strongest jump, or 0 if it has none."""
    training_data, jumps = survey.training_data, _jumps(distances)
    places = np.arange(1, jumps.shape[1] + 1)
    most = np.full((len(rows), 1), len(training_data) / _FEWEST_CLUMPS)
    if training_data.classes is not None:
        of_class = np.bincount(training_data.targets)[training_data.targets[rows], None]
        most = np.minimum(most, of_class / _FEWEST_OF_A_CLASS)
    is_jump = (jumps >= np.log(_LEAST_RATIO)) & (jumps * places >= least) & (places < most)
    return np.where(is_jump.any(axis=1), (jumps * places * is_jump).argmax(axis=1) + 1, 0)


def _are_mates(distances: Floats, sizes: Ints) -> Bools:
    return np.arange(distances.shape[1]) < sizes[:, None]


def _sizes_by_chance(training_data: TrainingData, least: float) -> Ints:
    """`_before_jump`, once each measurement is shuffled by itself. Clumps that are only the cells
    of some categories, or the levels of one column, are then still there."""
    features, random = training_data.features, np.random.default_rng(0)
    if features.blocks:
        return np.zeros(1, np.int64)
    values, rows = features.values.copy(order="F"), sample(len(features), ESTIMATE_ROWS)
    for at, kind in enumerate(features.schema.kinds):
        if kind != "category" and len(pd.unique(values[rows, at])) > _MOST_LABELS:
            random.shuffle(values[:, at])
    survey = Survey.of(replace(training_data, features=replace(features, values=values)))
    return _before_jump(survey, survey.rows, survey.distances, least)
