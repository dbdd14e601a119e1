"""How much each feature says of the target by itself. It only proposes; evaluations decide."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from knncore.arrays import Bools, Floats, Ints
from knncore.predict.examples import Examples
from knncore.space.cycles import varying_cycles

_FALSE_DISCOVERIES = 0.05
_MOST_BINS = 10


@dataclass(frozen=True, eq=False)
class Relevance:
    """An entry for each feature."""

    strength: Floats
    """From 0 to 1 for the strongest. Text can't be binned, and gets 1."""
    is_significant: Bools
    varies: Bools


def relevance(examples: Examples) -> Relevance:
    """Chi-squared tests of the target over each feature's bins, so a curve counts as a slope."""
    features, rows = examples.features, len(examples)
    bins = int(np.clip(np.sqrt(rows) / 3, 2, _MOST_BINS))
    is_classification = examples.classes is not None
    target, test = examples.targets, _against_classes if is_classification else _against_values
    tests = [
        max((test(codes, target) for codes in _binnings(column, kind, bins)), key=_excess)
        for column, kind in zip(features.values.T, features.schema.kinds, strict=True)
    ]
    statistic, freedom = np.array(tests).T
    p_values = np.where(freedom > 0, stats.chi2.sf(statistic, np.maximum(freedom, 1)), 1.0)
    is_significant = stats.false_discovery_control(p_values) < _FALSE_DISCOVERIES
    excess = np.maximum(statistic - freedom, 0)
    is_text = np.isin(np.arange(len(tests)), list(features.blocks))
    strength = np.where(is_text, 1.0, excess / (excess.max() or 1.0))
    varies = np.fmax.reduce(features.values) > np.fmin.reduce(features.values)
    return Relevance(strength, is_significant | is_text, varies | is_text)


def _excess(test: tuple[float, int]) -> float:
    return test[0] - test[1]


def _binnings(column: Floats, kind: str, bins: int) -> list[Ints]:
    """A date may matter by its trend or by any one of its cycles."""
    cycles = varying_cycles(column) if kind == "date" else []
    parts = [column, *(cycle(column) for cycle in cycles)]
    return [_binned(part, bins if kind in ("number", "date") else None) for part in parts]


def _binned(column: Floats, bins: int | None) -> Ints:
    """Codes from 0 up, none unused. Numbers fall into even bins, and missing ones into one more."""
    values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    if bins is None or len(values) <= bins:
        return codes
    middles = (np.cumsum(counts) - counts / 2) / len(column)
    places = np.where(np.isnan(values), bins, (middles * bins).astype(int))
    return np.unique(places, return_inverse=True)[1][codes]


def _against_classes(codes: Ints, labels: Ints) -> tuple[float, int]:
    found = stats.chi2_contingency(stats.contingency.crosstab(codes, labels).count, False)
    return float(found.statistic), int(found.dof)


def _against_values(codes: Ints, values: Floats) -> tuple[float, int]:
    if not codes.any() or not np.ptp(values):
        return 0.0, 0
    bins = np.split(values[np.argsort(codes)], np.cumsum(np.bincount(codes))[:-1])
    return float(stats.kruskal(*bins).statistic), len(bins) - 1
