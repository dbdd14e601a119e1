"""Rows in time order, where shuffled folds let a model see the future."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from knncore.arrays import Ints
from knncore.data import date_columns
from knncore.data.exclusions import words_of
from knncore.data.wording import quoted
from knncore.evaluation.folds import make_folds
from knncore.studies.health.checkup import MOST_SCORED, Checkup
from knncore.studies.health.results import Clear, Finding, Remedy

_CLOCK_NAME = re.compile(r"year|yr|month|week|day|hour|date|time|timestamp|period|t")
_IN_ORDER = 0.95
_FEWEST_TIMES = 5
_FEWEST_ROWS = 30
# Dates in no order are often birthdays, so they count only with a large, well-measured effect.
_MATERIAL = 0.25
_ROWS_TO_TRUST_AN_EFFECT = 300
_MOST_TRIED = 3
_TITLE = "Time order is no trap"


def time_order(checkup: Checkup) -> Finding | Clear:
    validation = checkup.validation
    if validation.method in ("time", "ordered_split"):
        return Clear(_TITLE, "Each model is tested on rows that come after those it trains on.")
    if len(checkup.rows) < _FEWEST_ROWS:
        return Clear(_TITLE, "There are too few rows to hold the later ones out.")
    clocks = _clocks(checkup)
    for name in sorted(clocks, key=lambda name: not _is_sorted(clocks[name]))[:_MOST_TRIED]:
        is_sorted = _is_sorted(clocks[name])
        if not is_sorted and len(checkup.rows) < _ROWS_TO_TRUST_AN_EFFECT:
            break
        order = clocks[name].reset_index(drop=True).sort_values(kind="stable").index.to_numpy()
        honest = _forward_score(checkup, order)
        shuffled = _forward_score(checkup, np.random.default_rng(0).permutation(len(order)))
        if is_sorted or checkup.flatters(shuffled, honest, _MATERIAL):
            is_harmless = not checkup.flatters(shuffled, honest, 0.02)
            return Finding(
                "The rows are in time order" if is_sorted else "The data drifts with time",
                f"The rows {'follow' if is_sorted else 'change with'} {quoted(name)}, so shuffled "
                f"folds train on the future. The {checkup.score.label} is "
                f"{checkup.written(shuffled)} on shuffled rows, and {checkup.written(honest)} when "
                f"as many earlier rows predict later ones{': no loss so far' * is_harmless}.",
                Remedy(
                    "Validate in time order",
                    validation=replace(validation, method="time", column=name),
                ),
                {"with": shuffled, "without": honest},
            )
    if clocks:
        return Clear(_TITLE, "The table has dates, but the rows don't follow them.")
    return Clear(_TITLE, "No column holds dates, or a year or time that the rows follow.")


def _clocks(checkup: Checkup) -> dict[str, pd.Series]:
    """Columns of dates, and sorted numbers with the name of a time. Left-out ones count too."""
    data = checkup.data
    frame = data.table.frame.loc[data.X.index[checkup.rows]].drop(columns=data.y.name)
    counters = {
        name: frame[name]
        for name in frame.select_dtypes("number").columns
        if any(map(_CLOCK_NAME.fullmatch, words_of(name))) and _is_sorted(frame[name])
    }
    clocks = date_columns(frame) | counters
    return {
        name: clock
        for name, clock in clocks.items()
        if clock.nunique() >= _FEWEST_TIMES and clock.notna().mean() > 0.5
    }


def _is_sorted(clock: pd.Series) -> bool:
    """Whether nearly every change is in the same direction, oldest first or newest first."""
    steps = np.sign(np.diff(clock.rank().dropna()))
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= _IN_ORDER * np.abs(steps).sum())


def _forward_score(checkup: Checkup, order: Ints) -> float:
    """Each stretch of `order` predicted from all before it, and all scored together."""
    examples, score = checkup.examples, checkup.score
    splits = TimeSeriesSplit(checkup.validation.folds).split(order)
    pairs = [(order[train], order[test]) for train, test in splits]
    folds = make_folds(pairs, examples, max_scored_rows=MOST_SCORED)
    k = [min(checkup.k, folds.smallest_training)]
    answers = [
        fold.predict(fold.fit(checkup.params, examples), examples, k, True, checkup.still_working)
        for fold in folds.folds
    ]
    pooled = replace(
        answers[0],
        values=np.concatenate([each.values for each in answers]),
        shares=np.concatenate([each.shares for each in answers]) if score.needs_shares else None,
    )
    truth = np.concatenate([examples.targets[fold.test] for fold in folds.folds])
    return float(score.measure(truth, pooled)[0])
