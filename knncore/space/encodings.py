"""The ways to turn a table into columns of numbers. Each metric names the one that it needs.

Each takes the training rows, the features' weights and the name of a scaling, and fits encoders.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.space.encoders import (
    Codes,
    Dates,
    Encoder,
    Numbers,
    OneHot,
    Presence,
    Words,
    YesOrNo,
    yes_codes,
)
from knncore.space.features import Features

Encoding: TypeAlias = Callable[[Features, Floats, str], list[Encoder]]


def with_codes(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """A category is one column of codes."""
    numbers, categories = _positions(training, weights)
    codes = Codes(training, categories)
    return [Numbers(training, numbers, scaling), codes, *_dates_and_words(training, weights)]


def with_one_hot(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """A category has a column for each of its values."""
    numbers, categories = _positions(training, weights)
    one_hot = [OneHot(training, position) for position in categories.tolist()]
    return [Numbers(training, numbers, scaling), *one_hot, *_dates_and_words(training, weights)]


def with_indicators(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """For metrics to which 0 means none: yes and no are 1 and 0, and other categories one-hot."""
    numbers, categories = _positions(training, weights)
    indicators = _indicators(training, categories)
    return [Numbers(training, numbers, scaling), *indicators, *_dates_and_words(training, weights)]


def as_sets(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """As `with_indicators`, but a missing number is absent, where the mean would be present."""
    numbers, categories = _positions(training, weights)
    present = np.union1d(numbers, _dates(training, weights))
    indicators = _indicators(training, categories)
    return [Presence(training, present), *indicators, *_words(training, weights)]


def every_number(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """For a function that reads columns by position: no number is dropped, and they come first."""
    numbers, _ = _positions(training, np.ones_like(weights))
    indicators = _indicators(training, _positions(training, weights)[1])
    kept = Numbers(training, numbers, scaling, keep_constant=True)
    return [kept, *indicators, *_dates_and_words(training, weights)]


def _positions(training: Features, weights: Floats) -> tuple[Ints, Ints]:
    """Of the numbers, and of the categories, that have any weight."""
    kinds = np.where(weights > 0, training.schema.kinds, "")
    return np.flatnonzero(kinds == "number"), np.flatnonzero(kinds == "category")


def _indicators(training: Features, categories: Ints) -> list[Encoder]:
    codes = {position: yes_codes(training.schema, position) for position in categories.tolist()}
    binary = {position: yes for position, yes in codes.items() if yes is not None}
    one_hot = [OneHot(training, position) for position in codes if position not in binary]
    return [YesOrNo(training, binary), *one_hot]


def _dates(training: Features, weights: Floats) -> Ints:
    return np.flatnonzero((np.array(training.schema.kinds) == "date") & (weights > 0))


def _dates_and_words(training: Features, weights: Floats) -> list[Encoder]:
    dates = [Dates(training, position) for position in _dates(training, weights).tolist()]
    return [*dates, *_words(training, weights)]


def _words(training: Features, weights: Floats) -> list[Encoder]:
    return [Words(training, position) for position in training.blocks if weights[position] > 0]
