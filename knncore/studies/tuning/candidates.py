"""The changes that the search tries, in batches, and the relevance that proposes them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import stats

from knncore.arrays import Bools, Floats, Ints
from knncore.errors import KNNError
from knncore.predict.fitted import FittedState
from knncore.predict.training import TrainingData
from knncore.predict.weighting import KERNELS
from knncore.space.encoders import varying_cycles
from knncore.space.metrics import METRICS, get_metric, why_unsuited
from knncore.space.scaling import SCALINGS
from knncore.space.text.meaning import measures_meaning
from knncore.studies.metrics.options import texts_to_try, windows_to_try
from knncore.studies.tuning.objective import Choice, Objective

_FALSE_DISCOVERIES = 0.05
_MOST_BINS = 10
_LINEAR = [name for name, scaling in SCALINGS.items() if scaling.is_linear]
# A wide table spends its budget before its round ends, so only this many come before the rest.
_LEADING_FEATURES = 20
_LEAST_FACTOR, _GREATEST_FACTOR = 1e-6, 1e6


@dataclass(frozen=True, eq=False)
class Relevance:
    """An entry for each feature."""

    strength: Floats
    """From 0 to 1 for the strongest. Text can't be binned, and gets 1."""
    is_significant: Bools
    varies: Bools


def relevance(training_data: TrainingData) -> Relevance:
    """Chi-squared tests of the target over each feature's bins, which find curved effects too."""
    features, rows = training_data.features, len(training_data)
    bins = int(np.clip(np.sqrt(rows) / 3, 2, _MOST_BINS))
    is_classification = training_data.classes is not None
    target, test = training_data.targets, _against_classes if is_classification else _against_values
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


@dataclass(frozen=True)
class CandidateStep:
    """A change to try. If it is kept, it becomes a `Step` of this `kind`."""

    kind: str
    choice: Choice


Batch = Callable[[Choice], list[CandidateStep]]


def other_aggregate(objective: Objective, now: Choice) -> list[Choice]:
    """The adjusted mean for the mean, where it is defined, and the reverse. A median stays."""
    if now.aggregate not in ("mean", "adjusted"):
        return []
    other = replace(now, aggregate="adjusted" if now.aggregate == "mean" else "mean")
    return [other] if objective.where_defined(other) == other else []


class CandidateSteps:
    """The batches of one round, in the order in which they tend to pay.

    `notes` says what is left untried.
    """

    def __init__(self, objective: Objective, start: Choice) -> None:
        features, self._start = objective.context.training_data.features, start
        self._texts, self.notes = texts_to_try(features, start.text)
        if objective.params.algorithm not in ("auto", "brute"):
            # An index that the model names takes either sparse counts or dense vectors.
            is_dense = start.text == "meaning"
            self._texts, self.notes = [t for t in self._texts if (t == "meaning") == is_dense], ()
        self._relevance = relevance(objective.context.training_data)
        self._kinds = np.array(objective.context.training_data.features.schema.kinds)
        self._metrics = [
            n for n, m in METRICS.items() if not m.uses_window and _suits(objective, n)
        ]
        self._windows: list[float] = []
        if start.metric == "dtw" or _suits(objective, "dtw"):
            self._windows, notes = windows_to_try(objective.context)
            self.notes += notes

    def round(self) -> Iterator[Batch]:
        ranked = np.argsort(-self._relevance.strength, kind="stable").tolist()
        features = [partial(self.one_feature, at) for at in ranked if self._relevance.varies[at]]
        # Warping comes before any feature is dropped, which would cut a step out of the series.
        yield from (self.texts, self.warpings, self.by_relevance, self.metrics, self.weightings)
        yield from (partial(self.scalings, _LINEAR), self.categories)
        yield from features[:_LEADING_FEATURES]
        # Weights can't undo a nonlinear scaling. Tried before them, it could win by doing their
        # job, and then stay for good.
        yield from (self.lightest, partial(self.scalings, list(SCALINGS)))
        yield from features[_LEADING_FEATURES:]

    def texts(self, now: Choice) -> list[CandidateStep]:
        others = (replace(now, text=text) for text in self._texts if text != now.text)
        choices = (c if _measures_texts(c) else replace(c, metric="cosine") for c in others)
        return [CandidateStep("text", choice) for choice in choices]

    def warpings(self, now: Choice) -> list[CandidateStep]:
        """Every window at once, the narrowest first, so that it wins among equals."""
        if now.metric == "dtw":
            return [CandidateStep("window", replace(now, window=each)) for each in self._windows]
        whole = replace(now, metric="dtw", factors=self._start.factors)
        return [
            CandidateStep("metric", replace(whole, scaling=scaling, window=window))
            for window in self._windows
            for scaling in METRICS["dtw"].tried_scalings
        ]

    def metrics(self, now: Choice) -> list[CandidateStep]:
        choices = (replace(now, metric=name) for name in self._metrics)
        return [CandidateStep("metric", choice) for choice in choices if _measures_texts(choice)]

    def weightings(self, now: Choice) -> list[CandidateStep]:
        return [CandidateStep("weights", replace(now, weights=name)) for name in KERNELS]

    def scalings(self, names: list[str], now: Choice) -> list[CandidateStep]:
        has_numbers = ((self._kinds == "number") & (np.array(now.factors) > 0)).any()
        distinct = filter(None, map(get_metric(now.metric).equivalent_scaling, names))
        if not has_numbers:
            return []
        return [CandidateStep("scaling", replace(now, scaling=name)) for name in distinct]

    def by_relevance(self, now: Choice) -> list[CandidateStep]:
        """Drops or reweights features together, since one of many irrelevant ones gains little."""
        strength, keep = self._relevance.strength, self._relevance.is_significant
        factors = np.array(now.factors)
        if not keep.any():
            return []
        steps = self._reweighted(now, "drop", factors * keep)
        ranked = np.sort(strength[keep])[::-1]
        for count in sorted({len(ranked) // divisor for divisor in (2, 4, 16)} - {0}, reverse=True):
            steps += self._reweighted(now, "drop", factors * keep * (strength >= ranked[count - 1]))
        if np.isin(factors, (0, 1)).all():
            for power in (0.25, 0.5):
                graded = np.round(factors * keep * strength**power, 2)
                steps += self._reweighted(now, "relevance", graded)
        return steps

    def categories(self, now: Choice) -> list[CandidateStep]:
        """Reweights all categories, since a mismatch counts as one unit only by convention."""
        factors, is_category = np.array(now.factors), self._kinds == "category"
        if not factors[is_category].any() or not factors[~is_category].any():
            return []
        scaled = (np.where(is_category, factors * by, factors) for by in (0.5, 2))
        return [step for each in scaled for step in self._reweighted(now, "categories", each)]

    def one_feature(self, position: int, now: Choice) -> list[CandidateStep]:
        factors, own = np.array(now.factors), now.factors[position]
        others = np.delete(factors * self._relevance.varies, position)
        if not others.any():
            return []
        steps = []
        for value in (own * 3, own / 2, 0) if own else (others[others > 0].min(),):
            if value == 0 or _LEAST_FACTOR <= value <= _GREATEST_FACTOR:
                factors[position] = value
                steps += self._reweighted(now, "weight" if value else "drop", factors)
        return steps

    def lightest(self, now: Choice) -> list[CandidateStep]:
        """Drops the lightest features. Those that matter only together have risen above them."""
        factors = np.array(now.factors)
        levels = np.unique(factors[factors > 0])[:-1][:2]
        cuts = (factors * (factors > level) for level in levels)
        return [step for cut in cuts for step in self._reweighted(now, "drop", cut)]

    def _reweighted(self, now: Choice, kind: str, factors: np.ndarray) -> list[CandidateStep]:
        """The step, unless it leaves nothing to measure. A constant feature is left as it is."""
        if (metric := get_metric(now.metric)).own_axes or metric.uses_window:
            # It reads a place or a series as a whole, and weights don't stretch that.
            return []
        varies = self._relevance.varies
        choice = now.with_factors(np.where(varies, factors, now.factors).tolist())
        return [CandidateStep(kind, choice)] if factors[varies].any() else []


def _measures_texts(choice: Choice) -> bool:
    return choice.text != "meaning" or measures_meaning(choice.metric)


def _suits(objective: Objective, metric: str) -> bool:
    """Worth trying, and accepted by both these features and the model's index."""
    context = objective.context
    if not get_metric(metric).worth_tuning or why_unsuited(metric, context.training_data.features):
        return False
    params = replace(objective.params, metric=metric, scaling="none", feature_weights=None)
    params = replace(params, aggregate="mean")
    if params.algorithm == "auto":
        params = replace(params, text="words")
    try:
        FittedState(params, context.trial_rows)
    except KNNError:
        return False
    return True
