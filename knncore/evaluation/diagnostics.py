"""Where held-out predictions go wrong: by row, by part of a column, and by probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import beta

from knncore.arrays import Floats, Ints
from knncore.data import date_columns
from knncore.data.wording import cell_number, number
from knncore.evaluation.context import make_context
from knncore.evaluation.estimates import CONFIDENCE, compare_rows, error_of_sum
from knncore.evaluation.held_out import folds_to_fit
from knncore.evaluation.report import Report
from knncore.evaluation.scores import PROBABILITY_DECIMALS
from knncore.predict.estimators import KNNModel
from knncore.predict.explanation import Explanation, explain
from knncore.predict.fitted import FittedState
from knncore.progress import Progress, silent

FEWEST_ROWS = 10
RARER, MISSING = "(rarer values)", "(missing)"
_MOST_LEVELS = 10
_BINS = 5
# A bin this near its rate is calibrated. Otherwise one exception would refute 0% or 100%.
_NEAR = 0.02


def confidence(report: Report) -> Floats:
    """Each row's probability of the class that was predicted."""
    assert report.probabilities is not None
    return report.probabilities[np.arange(len(report.probabilities)), report.predicted]


def worst_first(report: Report, cell: tuple[int, int] | None = None) -> Ints:
    """Places in the report: the mistakes, or an (actual, predicted) cell's rows, the most confident
    first. For regression, all rows from the largest error down."""
    if report.classes is None:
        return np.argsort(-np.abs(report.residuals), kind="stable")
    is_listed = report.actual != report.predicted
    if cell is not None:
        is_listed = (report.actual == cell[0]) & (report.predicted == cell[1])
    places = np.flatnonzero(is_listed)
    return places[np.argsort(-confidence(report)[places].round(9), kind="stable")]


def confused_pairs(report: Report, most: int) -> pd.DataFrame:
    """The commonest mistakes: `actual` and `predicted` positions, `rows`, and their `share` of
    the actual class."""
    counts = report.confusion
    wrong = counts - np.diag(np.diag(counts))
    order = np.argsort(-wrong, axis=None, kind="stable")[: min(most, np.count_nonzero(wrong))]
    actual, predicted = np.unravel_index(order, counts.shape)
    rows = counts[actual, predicted]
    share = rows / counts.sum(axis=1)[actual]
    return pd.DataFrame({"actual": actual, "predicted": predicted, "rows": rows, "share": share})


def explain_held_out(
    model: KNNModel, X: Any, y: Any, cv: Any, position: int, seed: int = 0
) -> Explanation:
    """The neighbours that X's row at `position` had in the first fold that held it out."""
    context, params = make_context(model, X, y, cv, seed=seed), model.params()
    training_data = context.training_data
    row = np.searchsorted(training_data.rows, [position])
    fitted = (each for fold in context.folds for each in folds_to_fit(training_data, fold, params))
    fold = next(each for each in fitted if row[0] in each.test)
    training = training_data if fold.train is None else training_data.take(fold.train)
    state = FittedState(params, training)
    own_row = int(row[0]) if fold.train is None else -1
    return explain(state, training_data.features.take(row), model.n_neighbors, own_row)


def calibration(report: Report, positive: int | None = None) -> pd.DataFrame:
    """The reliability table: held-out rows, binned at the nearest 10% by their probability of the
    class at `positive`, or else of their likeliest class.

    A line has a bin's mean probability as `share`, the `rate` at which it came true, its `rows`,
    and an exact binomial interval from `low` to `high`. The intervals hold all together, by
    Bonferroni's rule. `is_off` says that the mean lies outside, and over two points from the rate.
    """
    assert report.probabilities is not None
    count = len(report.probabilities)
    classes = report.probabilities.argmax(axis=1) if positive is None else np.full(count, positive)
    probabilities = report.probabilities[np.arange(count), classes].round(PROBABILITY_DECIMALS)
    # A person's rows err together, so they count as one.
    units = np.arange(count) if report.groups is None else report.groups
    rows = pd.DataFrame({"share": probabilities, "rate": report.actual == classes, "unit": units})
    bins = rows.groupby(np.floor(10 * probabilities + 0.5)).agg(
        share=("share", "mean"),
        rate=("rate", "mean"),
        rows=("rate", "size"),
        units=("unit", "nunique"),
    )
    tail = (1 - CONFIDENCE) / 2 / len(bins)
    hits, misses = bins.rate * bins.units, (1 - bins.rate) * bins.units
    bins["low"] = np.nan_to_num(beta.ppf(tail, hits, misses + 1), nan=0)
    bins["high"] = np.nan_to_num(beta.isf(tail, hits + 1, misses), nan=1)
    is_far = (bins.share - bins.rate).abs() > _NEAR
    bins["is_off"] = is_far & ~bins.share.between(bins.low, bins.high)
    return bins.drop(columns="units").reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Subgroups:
    """The mean loss in each part of each column."""

    measure: str
    """What the mean loss is called, such as "error rate"."""
    overall: float
    table: pd.DataFrame
    """A line for each part: its `column`, its name as `part`, its `rows`, their mean `loss` and its
    standard `error`, the mean loss of the `rest`, and `excess`, the difference of the two in
    margins. Above 1, the part is clearly worse."""
    compared: int
    """How many parts had enough rows to be compared. The margins allow for that number."""
    part_of_row: dict[Any, np.ndarray]
    """For each column, each row's place among that column's lines."""

    @property
    def worst(self) -> pd.Series | None:
        """The part that is most clearly worse than the rest, if any is."""
        clear = self.table[self.table.excess > 1]
        return clear.iloc[clear.excess.argmax()] if len(clear) else None

    @property
    def as_percent(self) -> bool:
        return self.measure in ("error rate", "percentage error")

    def text(self, loss: float) -> str:
        return f"{loss:.1%}" if self.as_percent else number(loss)


def subgroups(report: Report, columns: pd.DataFrame, progress: Progress | None = None) -> Subgroups:
    """Compare each part of each of `columns`, whose rows are the report's, with the rest."""
    measure, losses = _losses(report)
    columns = columns.assign(**date_columns(columns))
    parts = {name: found for name, column in columns.items() if (found := _parts(column))}
    sizes = {name: np.bincount(codes) for name, (codes, _) in parts.items()}
    is_compared = {n: np.minimum(s, len(losses) - s) >= FEWEST_ROWS for n, s in sizes.items()}
    compared, lines = int(sum(each.sum() for each in is_compared.values())), []
    for step, (name, (codes, labels)) in enumerate(parts.items()):
        (progress or silent)(step / len(parts))
        for code, label in enumerate(labels):
            own, excess = losses[is_inside := codes == code], 0.0
            if is_compared[name][code]:
                difference = compare_rows(losses, is_inside, report.groups, compared)
                excess = -difference.size / difference.margin if difference.margin else 0.0
            error = error_of_sum(own - own.mean()) / len(own)
            rest = losses[~is_inside].mean()
            lines.append((name, label, len(own), own.mean(), error, rest, excess))
    table = pd.DataFrame(
        lines, columns=["column", "part", "rows", "loss", "error", "rest", "excess"]
    )
    part_of_row = {name: codes.astype(np.int8) for name, (codes, _) in parts.items()}
    return Subgroups(measure, float(losses.mean()), table, compared, part_of_row)


def _losses(report: Report) -> tuple[str, Floats]:
    if report.costs is not None:
        return "cost per row", report.costs[report.actual, report.predicted]
    if report.classes is not None:
        return "error rate", (report.actual != report.predicted).astype(float)
    if report.score.is_relative:
        return "percentage error", np.abs(report.residuals / report.actual)
    return "mean absolute error", np.abs(report.residuals)


def _parts(column: pd.Series) -> tuple[Ints, list[str]] | None:
    """Each row's part and the parts' names, unless the column doesn't divide the rows."""
    present = column.dropna()
    if column.dtype.kind in "iufM" and present.nunique() > _MOST_LEVELS:
        # Equal values share a rank, and so a part.
        bins = (present.rank(method="min") - 1) * _BINS // len(present)
        codes = np.unique(bins, return_inverse=True)[1]
        labels = _range_names(present.groupby(codes).agg(["min", "max"]), column.dtype.kind == "M")
    else:
        counts = present.value_counts()
        is_few = np.count_nonzero(counts) <= _MOST_LEVELS
        kept = counts.index[counts >= (1 if is_few else FEWEST_ROWS)][:_MOST_LEVELS]
        kept = kept.sort_values() if column.dtype.kind in "iufM" else kept
        codes, labels = kept.get_indexer(present), list(map(_written, kept))
        if (codes < 0).any():
            codes, labels = np.where(codes < 0, len(labels), codes), [*labels, RARER]
    if len(labels) + column.hasnans < 2:
        return None
    every = np.full(len(column), len(labels))
    every[column.notna()] = codes
    return every, [*labels, MISSING] if column.hasnans else labels


def _range_names(ranges: pd.DataFrame, are_dates: bool) -> list[str]:
    """The outer ranges are left open, since a column's least and greatest are single rows'."""
    ends = [(_written(low), _written(high)) for low, high in ranges.itertuples(index=False)]
    names = [" to ".join(dict.fromkeys(each)) for each in ends]
    below, above = ("earlier", "later") if are_dates else ("less", "more")
    if ends[0][0] != ends[0][1]:
        names[0] = f"{ends[0][1]} or {below}"
    if ends[-1][0] != ends[-1][1]:
        names[-1] = f"{ends[-1][0]} or {above}" if len(ends) > 1 else "(present)"
    return names


def _written(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float):
        return cell_number(value, 4)
    return str(value)
