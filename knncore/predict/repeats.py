"""Rows that were entered twice. A model that has seen one copy is flattered by the other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from knncore.arrays import Ints
from knncore.predict.training import TrainingData
from knncore.search import group_rows

# Fewer repeats than this share of the rows, or than two, can't move a score.
_LEAST_SHARE = 0.01
_TIMES_CHANCE = 2
_TIMES_CHANCE_FOR_CERTAIN = 100


@dataclass(frozen=True, eq=False)
class Repeats:
    count: int
    """How many rows repeat an earlier one."""
    groups: Ints
    """The same number for rows with the same features. Grouping by the target too would show a
    held-out row just those of its twins that disagree with it."""
    are_certain: bool
    """False where features with few values, if they go together, could repeat this often."""


def find_repeats(training_data: TrainingData) -> Repeats | None:
    """None, unless more rows agree in the target and every feature than chance explains."""
    rows = len(training_data)
    fewest = max(2, _LEAST_SHARE * rows)
    # The classes are taken one by one, because their rows are alike for good reason.
    strata = np.zeros(rows, np.int64) if training_data.classes is None else training_data.targets
    in_stratum = np.bincount(strata)[strata]
    groups: Ints = np.zeros(rows, np.int64)
    log_twins = np.log(in_stratum)
    for column in _columns(training_data):
        by_features, codes = groups, pd.factorize(column, use_na_sentinel=False)[0]
        groups = _crossed(groups, codes)
        if (count := rows - 1 - int(groups.max())) < fewest:
            return None
        cells = _crossed(codes, strata)
        log_twins += np.log(np.bincount(cells)[cells] / in_stratum)
    # Had the columns been independent, a row would have a Poisson number of twins.
    twins = np.maximum(np.exp(log_twins), 1e-300)
    by_chance = (1 + np.expm1(-twins) / twins).sum()
    if count <= _TIMES_CHANCE * by_chance or not by_features.any():
        return None
    return Repeats(count, by_features, bool(count > _TIMES_CHANCE_FOR_CERTAIN * by_chance))


def same_rows(training_data: TrainingData) -> tuple[Ints, Ints]:
    """The same number for rows that agree in every feature, and for those that also agree in the
    target."""
    groups: Ints = np.zeros(len(training_data), np.int64)
    for column in _columns(training_data):
        by_features, codes = groups, pd.factorize(column, use_na_sentinel=False)[0]
        groups = _crossed(groups, codes)
    return by_features, groups


def _columns(training_data: TrainingData) -> list[np.ndarray]:
    """The features, and last the target."""
    texts = (group_rows(block).of_row for block in training_data.features.blocks.values())
    return [*training_data.features.values.T, *texts, training_data.targets]


def _crossed(first: Ints, second: Ints) -> Ints:
    """A number for each pair of codes, from 0 in order of appearance."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]
