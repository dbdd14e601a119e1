"""Reasons to doubt an answer, a row at a time."""

import numpy as np
import pandas as pd

from knncore.arrays import Bools, Floats
from knncore.data.wording import listed
from knncore.space.features import UNSEEN_CATEGORY, Features
from knncore.studies.prediction.fitted import Fitted
from knncore.studies.prediction.new_rows import NewRows

FLAGS = {
    "unreadable": "no number could be read in {}",
    "nothing": "rests on nothing: every feature is missing or unknown",
    "far": "far from all training rows",
    "out_of_range": "far outside the training range in {}",
    "unseen": "a category never seen in training in {}",
    "filled": "rests on a missing value in {}",
    "no_words": "no word known from training in {}",
}


def flag_rows(
    fitted: Fitted, rows: Features, nearest: Floats, typed: NewRows | None = None
) -> pd.DataFrame:
    """A column for each of `FLAGS`, holding its phrase for the rows that raise it, or ""."""
    space = fitted.model.trained_.space
    names, kinds = np.array(space.schema.names, dtype=object), np.array(space.schema.kinds)
    # A feature that is constant or has no weight can't affect the answer.
    counts = np.isin(np.arange(len(names)), space.used)
    missing = space.missing(rows) & counts
    unread = np.zeros_like(missing)
    unseen = (rows.values == UNSEEN_CATEGORY) & counts & (kinds == "category")
    if typed is not None:
        unread[:, pd.Index(names).get_indexer(typed.unreadable.columns)] = typed.unreadable
        # A label with no place in its column's order is measured as missing.
        for at in space.schema.orders:
            unseen[:, at] = missing[:, at] & typed.X[names[at]].notna()
    is_empty = missing[:, counts].all(axis=1, keepdims=True)
    is_outside = (rows.values < fitted.lows) | (rows.values > fitted.highs)
    cells = {
        "unreadable": unread,
        "nothing": is_empty,
        "far": nearest[:, None] > fitted.reach,
        "out_of_range": is_outside & counts & np.isin(kinds, ("number", "date")),
        "unseen": unseen,
        "filled": missing & ~unread & ~unseen & ~is_empty & (kinds != "text"),
        "no_words": missing & ~is_empty & (kinds == "text"),
    }
    return pd.DataFrame({flag: _phrases(FLAGS[flag], cells[flag], names) for flag in FLAGS})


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
