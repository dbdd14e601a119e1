"""Counts rows that were entered twice, against how many chance would give."""

import numpy as np
import pandas as pd

from knncore.arrays import Ints
from knncore.predict.examples import Examples
from knncore.search import group_rows

# Fewer repeats than this share of the rows, or than two, can't move a score.
_LEAST_SHARE = 0.01
_TIMES_CHANCE = 2


def excess_repeats(examples: Examples) -> tuple[Ints, int, float] | None:
    """None, unless more rows agree in the target and every feature than chance explains.

    Gives one number for all rows with the same features, the count of repeats, and that by chance.
    """
    rows = len(examples)
    fewest = max(2, _LEAST_SHARE * rows)
    # The classes are taken one by one, because their rows are alike for good reason.
    strata = np.zeros(rows, np.int64) if examples.classes is None else examples.targets
    in_stratum = np.bincount(strata)[strata]
    groups: Ints = np.zeros(rows, np.int64)
    log_twins = np.log(in_stratum)
    for column in _columns(examples):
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
    return by_features, count, float(by_chance)


def same_rows(examples: Examples) -> Ints:
    """The same number for rows that agree in every feature and the target."""
    groups: Ints = np.zeros(len(examples), np.int64)
    for column in _columns(examples):
        groups = _crossed(groups, pd.factorize(column, use_na_sentinel=False)[0])
    return groups


def _columns(examples: Examples) -> list[np.ndarray]:
    """The features, and last the target."""
    texts = (group_rows(block).of_row for block in examples.features.blocks.values())
    return [*examples.features.values.T, *texts, examples.targets]


def _crossed(first: Ints, second: Ints) -> Ints:
    """A number for each pair of codes, from 0 in order of appearance."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]
