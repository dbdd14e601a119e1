"""Reasons to doubt an answer, a row at a time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from knncore.arrays import Bools, Floats
from knncore.data.schema import TypedRows
from knncore.data.wording import listed
from knncore.predict.fitted import FittedState
from knncore.space.features import Features
from knncore.space.metrics import get_metric

FLAGS = {
    "unreadable": "no number could be read in {}",
    "unreadable_date": "no date could be read in {}",
    "ambiguous_date": "a date that could be day first is read month first in {}",
    "nothing": "rests on nothing: every feature is missing or unknown",
    "far": "far from all training rows",
    "out_of_range": "far outside the training range in {}",
    "unseen": "a category never seen in training in {}",
    "filled": "rests on a missing value in {}",
    "no_words": "no word known from training in {}",
}
_TIMES_THE_USUAL = 1.5


def is_far(state: FittedState, nearest: Floats) -> Bools:
    """Whether rows whose nearest training rows are at these distances lie far from them all."""
    return nearest > _TIMES_THE_USUAL * state.usual_distance


def flag_rows(
    state: FittedState, rows: Features, nearest: Floats, typed: TypedRows | None = None
) -> pd.DataFrame:
    """A column for each of `FLAGS`, holding its phrase for the rows that raise it, or "".

    `typed` is what new rows were read as. Training rows have none.
    """
    space = state.space
    schema = space.schema if typed is None else typed.schema
    names, kinds = np.fromiter(schema.names, object), np.array(schema.kinds)

    def cells(by_column: Mapping[int, Bools]) -> Bools:
        found = np.zeros(rows.values.shape, bool)
        for at, raised in by_column.items():
            found[:, at] = raised
        return found

    # A feature that is constant or has no weight can't affect the answer.
    counts = np.isin(np.arange(len(names)), space.used)
    missing = space.missing(rows) & counts
    unread, unseen = cells(typed.unreadable if typed else {}), cells(typed.unseen if typed else {})
    is_date = np.array([schema.format[name].time == "date" for name in schema.names])
    is_empty = missing[:, counts].all(axis=1, keepdims=True)
    # Outside the range widened by half of itself on each side. Under warping a step has no range
    # of its own, since it may be matched to any other.
    ranges = {} if get_metric(state.params.metric).uses_window else space.schema.ranges
    outside = {
        at: np.abs(rows.values[:, at] - (low + high) / 2) > high - low
        for at, (low, high) in ranges.items()
    }
    raised = {
        "unreadable": unread & ~is_date,
        "unreadable_date": unread & is_date,
        "ambiguous_date": cells(typed.ambiguous if typed else {}) & counts,
        "nothing": is_empty,
        "far": is_far(state, nearest)[:, None],
        "out_of_range": cells(outside) & counts,
        "unseen": unseen & counts,
        "filled": missing & ~unread & ~unseen & ~is_empty & (kinds != "text"),
        "no_words": missing & ~is_empty & (kinds == "text"),
    }
    return pd.DataFrame({flag: _phrases(FLAGS[flag], raised[flag], names) for flag in FLAGS})


def _phrases(template: str, raised: Bools, names: np.ndarray) -> np.ndarray:
    """Worded once for each pattern of features, since rows are many and patterns few."""
    phrases = np.full(len(raised), "", dtype=object)
    rows = np.flatnonzero(raised.any(axis=1))
    if len(rows):
        packed = np.ascontiguousarray(np.packbits(raised[rows], axis=1))
        patterns = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, places = np.unique(patterns, return_index=True, return_inverse=True)
        worded = [
            template.format(listed(names[np.flatnonzero(raised[r])], 3)) for r in rows[firsts]
        ]
        phrases[rows] = np.array(worded, dtype=object)[places]
    return phrases
