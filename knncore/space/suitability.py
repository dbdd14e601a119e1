"""Whether a metric is meant for a table. Each rule gives the reason why not, or None.

The rules read the schema, a column or two, and at most a thousand rows, so they are cheap.
"""

import numpy as np

from knncore.arrays import Floats
from knncore.data.series import FEWEST_STEPS, find_steps, sampled_rows
from knncore.data.wording import listed
from knncore.sampling import ROUGH_ESTIMATE_ROWS
from knncore.space import globe
from knncore.space.encoders import yes_codes
from knncore.space.features import Features
from knncore.space.series import step_positions

# A number with more values than this is a measurement, which two rows seldom share.
_MOST_REPEATING_VALUES = 20
# Past this many columns, a covariance costs more to fit than it tends to give.
_WIDEST_MAHALANOBIS = 100
_WIDEST_LEARNED = 1_000
_SHORTEST_PROFILE = 5
# Features in one unit have like ranges: the upper quartile is within this factor of the lower.
_LIKE_RANGES = 2
_FEWEST_COUNTS = 2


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


def learned(features: Features, used: list[int] | None = None) -> str | None:
    """`used` are the positions of the features that count, if not all do."""
    positions = range(len(features.schema.kinds)) if used is None else used
    if any(position in features.blocks for position in positions):
        return (
            "A learned metric doesn't suit text or sparse data. Use cosine, or leave the text out."
        )
    if len(positions) > _WIDEST_LEARNED:
        return (
            f"A learned metric takes up to {_WIDEST_LEARNED:,} features, and there are "
            f"{len(positions):,}. Choose another metric, or leave columns out."
        )
    return None


def hamming(features: Features) -> str | None:
    numbers = _sampled_numbers(features)
    distinct = 1 + (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0)
    is_measurement = distinct > min(_MOST_REPEATING_VALUES, len(numbers) / 2)
    if is_measurement.sum() + features.schema.kinds.count("date") > len(features.schema.kinds) / 2:
        return (
            "Hamming only asks whether two values are equal, and most of these features are "
            "measurements that seldom are."
        )
    return None


def profiles(features: Features) -> str | None:
    if _is_plain_numbers(features):
        numbers = _sampled_numbers(features)
        ranges = np.fmax.reduce(numbers) - np.fmin.reduce(numbers)
        if (ranges > 0).sum() >= _SHORTEST_PROFILE:
            lower, upper = np.quantile(ranges[ranges > 0], [0.25, 0.75])
            if upper <= _LIKE_RANGES * lower:
                return None
    return (
        f"Correlation and Spearman compare profiles: {_SHORTEST_PROFILE} or more numbers in one "
        "unit, such as a spectrum or a set of ratings."
    )


def counts(features: Features) -> str | None:
    schema = features.schema
    if _is_plain_numbers(features) and not schema.orders and len(schema.kinds) >= _FEWEST_COUNTS:
        values = np.nan_to_num(_sampled_numbers(features))
        if values.min() >= 0 and values.max() > 1 and (values == np.floor(values)).all():
            return None
    return (
        f"Canberra and Bray-Curtis are for counts: {_FEWEST_COUNTS} or more features, all of whole "
        "numbers from 0 up."
    )


def sets(features: Features) -> str | None:
    schema, numbers = features.schema, np.nan_to_num(_sampled_numbers(features))
    is_binary = ((numbers == 0) | (numbers == 1)).all(axis=0)
    yes_or_no = is_binary.sum() + sum(yes_codes(schema, at) is not None for at in schema.levels)
    # Other categories are sets of one value, but a measurement would be reduced to being non-zero.
    is_mostly_sets = yes_or_no + len(features.blocks) > len(schema.kinds) / 2
    has_measurements = not is_binary.all() or "date" in schema.kinds
    if not has_measurements and is_mostly_sets and (features.blocks or yes_or_no > 1):
        return None
    return "Jaccard is for word sets and tables of yes/no columns, with no measurements."


def places(features: Features) -> str | None:
    # Two unnamed numbers could be anything, so they suit only when the caller says so.
    if named := globe.named_coordinates(features.schema):
        return globe.why_not_degrees(features.values[:, named])
    return "Haversine is for places, and no two features are named latitude and longitude."


def series(features: Features) -> str | None:
    positions = step_positions(features.schema)
    names = [features.schema.names[at] for at in positions]
    some = features.values[sampled_rows(len(features), len(names))]
    if (steps := find_steps(some[:, positions], names)) is None:
        return (
            f"DTW is for series: {FEWEST_STEPS} or more numbers in a row, each of which follows "
            "the one before, such as a recording or a spectrum."
        )
    if others := names[: steps.start] + names[steps.stop :]:
        return (
            f"DTW reads every number as a step of the series, and {listed(others)} can't be. "
            f"Leave {'it' if len(others) == 1 else 'them'} out."
        )
    return None


def _is_plain_numbers(features: Features) -> bool:
    """Only numbers, and no coordinates, which are neither counts nor part of a profile."""
    return set(features.schema.kinds) == {"number"} and not globe.named_coordinates(features.schema)


def _sampled_numbers(features: Features) -> Floats:
    """The numeric features of evenly spaced rows."""
    step = -(-len(features) // ROUGH_ESTIMATE_ROWS)
    return features.values[::step, np.array(features.schema.kinds) == "number"]
