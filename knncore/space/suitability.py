"""Whether a metric is meant for a table. Each rule gives the reason why not, or None.

The rules read the schema and at most a thousand rows, so a page may call them on every run.
"""

import numpy as np

from knncore.arrays import Floats
from knncore.space.features import Features

_SAMPLED_ROWS = 1_000
# A number with more values than this is a measurement, which two rows seldom share.
_MOST_REPEATING_VALUES = 20
# Past this many columns, a covariance costs more to fit than it tends to give.
_WIDEST_MAHALANOBIS = 100


def any_table(features: Features) -> str | None:
    return None


def chebyshev(features: Features) -> str | None:
    if set(features.schema.kinds) == {"category"}:
        return "Chebyshev takes the largest difference, and all categories differ by the same."
    return None


def cosine(features: Features) -> str | None:
    if features.schema.kinds == ("number",):
        return "Cosine compares directions, and one number has only two."
    return None


def mahalanobis(features: Features) -> str | None:
    schema = features.schema
    width = schema.kinds.count("number") + sum(map(len, schema.levels.values()))
    if width > _WIDEST_MAHALANOBIS:
        return (
            f"Mahalanobis estimates a covariance, which is slow and unsteady on {width:,} columns, "
            f"counting one for each category value. It is meant for up to {_WIDEST_MAHALANOBIS}."
        )
    return None


def hamming(features: Features) -> str | None:
    numbers = _sampled_numbers(features)
    distinct = 1 + (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0)
    is_measurement = distinct > min(_MOST_REPEATING_VALUES, len(numbers) / 2)
    if is_measurement.sum() > len(features.schema.kinds) / 2:
        return (
            "Hamming only asks whether two values are equal, and most of these features are "
            "measurements that seldom are."
        )
    return None


def _sampled_numbers(features: Features) -> Floats:
    """The numeric features of evenly spaced rows."""
    step = -(-len(features) // _SAMPLED_ROWS)
    return features.values[::step, np.array(features.schema.kinds) == "number"]
