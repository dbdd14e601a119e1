"""Finds numbers such as -200 or 9999 that stand for "not measured"."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.arrays import Floats

# Runs of nines, eights or sevens; round negatives; the ends of the usual integer types.
_CODE = re.compile(r"-?(?:9+[78]?|88+|77+)(?:\.9+)?|-1|-[1-9]00+|-3276[78]|32767|65535|0")


@dataclass(frozen=True)
class MissingCode:
    """A value at one end of a column that looks like a code for a missing value."""

    value: float
    cells: int
    is_certain: bool
    """False where it could also be a real zero, a cap or a total loss."""


def find_missing_codes(frame: pd.DataFrame, target: str | None = None) -> dict[str, MissingCode]:
    """The code of each column of numbers that has one. `target` names a regression target."""
    ends = {
        name: found
        for name, column in frame.items()
        if column.dtype.kind in "iuf" and (found := _ends(column.to_numpy(float, na_value=np.nan)))
    }
    certain = {
        name: end
        for name, found in ends.items()
        for end in found[::-1]
        if end.stands_apart and end.is_certain(name == target)
    }
    # A table uses one code throughout, so one clear column settles those where it lies closer.
    shared = {end.value for end in certain.values() if end.value <= -99}
    codes = {}
    for name, found in ends.items():
        if end := certain.get(name) or next((e for e in found if e.is_one_of(shared)), None):
            codes[name] = MissingCode(end.value, end.cells, True)
        elif end := next((e for e in found if e.stands_apart), None):
            codes[name] = MissingCode(end.value, end.cells, False)
    return codes


@dataclass(frozen=True)
class _End:
    """A column's least or greatest value, measured against its other values."""

    value: float
    cells: int
    distance: float
    """To the nearest other value."""
    spread: float
    """The range of the other values."""
    is_only_negative: bool
    is_past_a_step: bool = False
    """Whether the distance is several times that between the column's adjacent values."""
    is_isolated_zero: bool = False

    @property
    def stands_apart(self) -> bool:
        if self.spread == 0:
            return False
        if self.value == 0:
            return self.is_isolated_zero
        if self.is_only_negative:
            return self.value <= -99 or (self.cells >= 2 and self.is_past_a_step)
        # One long run of nines is enough. A short one could be a lone outlier.
        size = abs(self.value)
        return self.distance > self.spread and (size >= 999 or (self.cells >= 2 and size >= 99))

    def is_certain(self, in_target: bool) -> bool:
        is_far, is_very_far = self.distance > self.spread, self.distance > 10 * self.spread
        if self.value >= 0:
            return in_target and self.value > 0 and is_very_far
        if self.value == -100:  # also a total loss, in percent
            return is_very_far
        is_repeated_apart = self.is_only_negative and self.cells >= 2 and self.is_past_a_step
        if self.value <= -99:
            return is_far or is_repeated_apart
        return is_repeated_apart and (in_target or is_far)

    def is_one_of(self, codes: set[float]) -> bool:
        return self.value in codes and (self.is_past_a_step or self.spread == 0)


def _ends(values: Floats) -> list[_End]:
    """The least and the greatest value, in that order, where each is spelled like a code."""
    values = values[np.isfinite(values)]
    if not len(values) or (low := values.min()) == (high := values.max()):
        return []
    # Adding zero turns -0.0 into 0.0.
    ends = (float(low) + 0.0, float(high) + 0.0)
    return [_measured(end, values) for end in ends if _CODE.fullmatch(f"{end:.10g}")]


def _measured(value: float, values: Floats) -> _End:
    others = values[values != value]
    low, high, cells = float(others.min()), float(others.max()), len(values) - len(others)
    distance = low - value if value < low else value - high
    end = _End(value, cells, distance, high - low, value < 0 <= low)
    if value < min(low, 0) and low < high:
        return replace(end, is_past_a_step=distance > 3 * np.median(np.diff(np.unique(others))))
    # Zero is often real. It is suspect only as a small heap well below a smooth measurement.
    if value == 0 < low and 5 <= cells <= 0.3 * len(others) and distance > 0.15 * end.spread:
        is_smooth = len(np.unique(others)) >= 20
        is_far = distance > np.ptp(np.percentile(others, [25, 75]))
        return replace(end, is_isolated_zero=is_smooth and is_far)
    return end
