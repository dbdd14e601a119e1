"""A caller's (train, test) pairs, checked. They count the rows of X, dropped ones included."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from knncore.arrays import Ints
from knncore.errors import KNNError
from knncore.predict.examples import Examples


def given_splits(examples: Examples, pairs: Iterable[Any]) -> list[tuple[Ints, Ints]]:
    """As positions in the examples."""
    place, splits = places(examples), []
    for pair in pairs:
        try:
            train, test = (place[np.asarray(rows)] for rows in pair)
        except IndexError as error:
            raise KNNError(
                f"A fold names no rows, or rows that X lacks ({error}). Mend it."
            ) from error
        splits.append((train[train >= 0], test[test >= 0]))
        if np.isin(splits[-1][1], train, kind="table").any():
            raise KNNError("A fold tests rows that it trains on, which flatters. Keep them apart.")
    if not splits:
        raise KNNError("cv gives no folds. Pass a list, since a generator can be read only once.")
    return splits


def places(examples: Examples) -> Ints:
    """For each row of X, its position in the examples, or -1."""
    place = np.full(examples.given_rows, -1, dtype=np.int32)
    place[examples.rows] = np.arange(len(examples))
    return place
