"""A regression's answer as a valuer's grid, rounded so that it adds up as it is shown."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.explanation import Explanation

WHOLE_WEIGHT = 10_000
"""Weights are counted in hundredths of a percent."""
_DIGITS_OF_THE_SPREAD = 4
_MOST_EXTRA_DIGITS = 3


@dataclass(frozen=True, eq=False)
class Grid:
    """A line for each comparable that is listed, and then one for the weighted mean of the `rest`,
    if there are any. Amounts are whole multiples of `unit`."""

    unit: float
    rows: Ints
    """Those that are listed, nearest first."""
    rest: int
    features: tuple[Hashable, ...]
    """Those with a column, in the table's order."""
    others: int
    """How many more features count. Their adjustments share one last column."""
    targets: Floats
    adjustments: Floats | None
    """Lines by columns. A line's target and adjustments add up to its `adjusted`."""
    adjusted: Floats
    weights: Floats
    """They add up to `WHOLE_WEIGHT`."""
    parts: Floats | None
    """Each line's `adjusted` times its weight. They add up to `answer`. None for a median."""
    answer: float


def display_unit(targets: Floats) -> float:
    """The power of ten to round to: fine beside the targets' spread, and where a few more digits
    show every target exactly, those."""
    spread = float(np.std(targets)) or float(np.abs(targets).max()) or 1.0
    coarsest = int(np.floor(np.log10(spread))) + 1 - _DIGITS_OF_THE_SPREAD
    for power in range(coarsest, coarsest - _MOST_EXTRA_DIGITS - 1, -1):
        counts = targets / 10.0**power
        if np.abs(counts - counts.round()).max() < 1e-3:
            return 10.0**power
    return 10.0**coarsest


def valuers_grid(
    explanation: Explanation, unit: float, most_rows: int, most_columns: int, is_median: bool
) -> Grid:
    """The features that adjust most get the columns, or else those that differ most.

    No last line or column stands for only one.
    """
    weights, corrections = explanation.weights, explanation.corrections
    listed = len(weights) if len(weights) <= most_rows + 1 else most_rows
    if not weights[listed:].any():
        # Beside an exact match, the others have no weight to take a mean by.
        weights = weights[:listed]
    names = list(explanation.feature_shares.index)
    cells, sizes = np.zeros((len(weights), len(names))), explanation.feature_shares.abs().to_numpy()
    if corrections is not None:
        cells = corrections[names].to_numpy()[: len(weights)] / unit
        sizes = weights @ np.abs(cells)
    count = len(names) if len(names) <= most_columns else most_columns - 1
    own = np.sort(np.argsort(-sizes, kind="stable")[:count])
    columns = cells[:, own]
    if count < len(names):
        columns = np.column_stack([columns, np.delete(cells, own, axis=1).sum(axis=1)])

    lines = np.column_stack([explanation.targets[: len(weights)] / unit, columns])
    if len(weights) > listed:
        lines = np.vstack([lines[:listed], np.average(lines[listed:], 0, weights[listed:])])
        weights = np.append(weights[:listed], weights[listed:].sum())
    targets, adjusted = lines[:, 0].round(), lines.sum(axis=1)
    answer, gaps = round(explanation.prediction / unit), adjusted.round() - targets
    adjustments = [_apportioned(*each) for each in zip(lines[:, 1:], gaps, strict=True)]
    return Grid(
        unit=unit,
        rows=explanation.rows[:listed],
        rest=len(cells) - listed,
        features=tuple(names[at] for at in own),
        others=len(names) - count,
        targets=targets,
        adjustments=None if corrections is None else np.array(adjustments),
        adjusted=adjusted.round(),
        weights=_apportioned(weights * WHOLE_WEIGHT, WHOLE_WEIGHT),
        parts=None if is_median else _apportioned(weights * adjusted, answer),
        answer=answer,
    )


def _apportioned(values: Floats, total: float) -> Floats:
    """Each value rounded up or down so that they add up to `total`, by the largest remainders."""
    whole = np.floor(values)
    whole[np.argsort(whole - values, kind="stable")[: max(0, round(total - whole.sum()))]] += 1
    return whole
