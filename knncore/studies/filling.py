"""What would the missing cells be, and how well can they be filled?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.arrays import Bools, Floats
from knncore.data import Dataset
from knncore.data.dates import as_moments
from knncore.data.schema import MISSING_CATEGORY, TypedRows, read_training_rows
from knncore.data.table import as_strings
from knncore.evaluation.estimates import t_statistic
from knncore.predict.imputer import Filler, KNNImputer, gaps
from knncore.predict.params import Params
from knncore.progress import Progress, part, silent
from knncore.sampling import ESTIMATE_ROWS

_HIDDEN_SHARE = 0.1
_FEWEST_HIDDEN = 10
_CLEAR_T = 2.0
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class ColumnFilling:
    """How one column's gaps are filled. Errors are on known cells that were hidden for the purpose:
    the mean absolute error in the column's units, days for a date, or the share of wrong labels."""

    name: str
    is_category: bool
    filled: int
    hidden: int
    error: float | None
    """None where the column has too few values to hide any."""
    baseline_error: float | None
    """Of the mean, or of the commonest label."""
    beats_baseline: bool
    """By over two standard errors."""


@dataclass(frozen=True, eq=False)
class Filling:
    table: pd.DataFrame
    """Every row and column of the data's table as written, with the features' gaps filled."""
    is_filled: pd.DataFrame
    """The same rows, and the columns that had a gap filled."""
    columns: tuple[ColumnFilling, ...]


def fill_table(data: Dataset, seed: int = 0, progress: Progress | None = None) -> Filling:
    """Fill the features' missing cells as `KNNImputer` does. The target is neither used nor filled,
    so that a score on the filled table gains nothing from it."""
    typed = read_training_rows(data.schema.read(data.table, strict=False).frame())
    imputer, is_gap = KNNImputer(), gaps(typed)
    filler = Filler(typed, params := Params(metric=imputer.metric, weights=imputer.weights))
    columns = [at for at in np.flatnonzero(is_gap.any(axis=0)).tolist() if filler.can_fill(at)]
    values = filler.fill(typed, part(progress, 0, 2))
    table, marks = data.table.written.copy(deep=False), {}
    for at in columns:
        name, cells = typed.schema.names[at], _written(typed, at, values[is_gap[:, at], at])
        table.loc[is_gap[:, at], name], marks[name] = cells.to_numpy(), is_gap[:, at]

    is_hidden = _cells_to_hide(typed, is_gap, columns, seed)
    hidden = _without(typed, is_hidden)
    guesses = Filler(hidden, params).fill(hidden, part(progress, 1, 2), is_hidden)
    found = [_scored(typed, at, is_gap[:, at], is_hidden[:, at], guesses[:, at]) for at in columns]
    (progress or silent)(1.0)
    return Filling(table, pd.DataFrame(marks, table.index), tuple(found))


def _written(typed: TypedRows, at: int, values: Floats) -> pd.Series:
    """Filled values as cells, with no more digits than the column's own have."""
    schema, own = typed.schema, typed.values[:, at]
    spelling, own = schema.format[schema.names[at]], own[~np.isnan(own)][:ESTIMATE_ROWS]
    if at in schema.categories:
        cells = pd.Series(schema.levels.get(at, schema.categories[at])[values.astype(int)])
    elif spelling.time == "date":
        moments = as_moments(values if (own % 1).any() else values.round()).round("s")
        if spelling.zone is not None:
            moments = moments.tz_localize("UTC").tz_convert(spelling.zone)
        cells = pd.Series(moments)
    elif spelling.time == "clock":
        cells = pd.Series(as_moments(values / 24).strftime("%H:%M:%S"))
    else:
        exact = (d for d in range(_MOST_DECIMALS) if np.array_equal(own.round(d), own))
        digits = next(exact, None)
        cells = pd.Series(
            [float(f"{v:.7g}") for v in values] if digits is None else values.round(digits)
        )
    written = pd.Series(as_strings(cells, schema.format.decimal), dtype="str")
    return written if spelling.unit is None else written + f" {spelling.unit}"


def _cells_to_hide(typed: TypedRows, is_gap: Bools, columns: list[int], seed: int) -> Bools:
    """A row's copies hide the same cells, or they would give the answer away."""
    copies = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(typed.values), index=False))[0]
    random, is_hidden = np.random.default_rng(seed), np.zeros_like(is_gap)
    for at in columns:
        known = np.unique(copies[~is_gap[:, at]])
        count = min(max(round(_HIDDEN_SHARE * len(known)), _FEWEST_HIDDEN), ESTIMATE_ROWS)
        if 2 * count <= len(known):
            is_hidden[:, at] = np.isin(copies, random.choice(known, count, replace=False))
    return is_hidden


def _without(typed: TypedRows, is_hidden: Bools) -> TypedRows:
    is_category = np.isin(np.arange(is_hidden.shape[1]), list(typed.schema.levels))
    blank = np.where(is_category, MISSING_CATEGORY, np.nan)
    labels = {
        at: (np.where(is_hidden[:, at], MISSING_CATEGORY, places), unseen)
        for at, (places, unseen) in typed.labels.items()
    }
    return replace(typed, values=np.where(is_hidden, blank, typed.values), labels=labels)


def _scored(
    typed: TypedRows, at: int, is_gap: Bools, is_hidden: Bools, guesses: Floats
) -> ColumnFilling:
    name, is_category = str(typed.schema.names[at]), at in typed.schema.categories
    counts = int(is_gap.sum()), int(is_hidden.sum())
    if not is_hidden.any():
        return ColumnFilling(name, is_category, *counts, None, None, False)
    truth, known = typed.values[is_hidden, at], typed.values[~is_gap & ~is_hidden, at]
    if is_category:
        commonest = np.bincount(known.astype(int)).argmax()
        ours, plain = ((each != truth).astype(float) for each in (guesses[is_hidden], commonest))
    else:
        ours, plain = (np.abs(each - truth) for each in (guesses[is_hidden], known.mean()))
    is_better = bool(t_statistic(plain, ours) > _CLEAR_T)
    return ColumnFilling(
        name, is_category, *counts, float(ours.mean()), float(plain.mean()), is_better
    )
