"""A number such as -200 or 999 that stands for "not measured"."""

import re
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats
from knncore.data.wording import counted, listed, quoted
from knncore.studies.health.checkup import Checkup, figure
from knncore.studies.health.results import Clear, Finding, Remedy

# Runs of nines, eights or sevens; round negatives; the ends of the usual integer types.
_CODE = re.compile(r"-?(?:9+[78]?|88+|77+)(?:\.9+)?|-1|-[1-9]00+|-3276[78]|32767|65535|0")


@dataclass(frozen=True)
class _Coded:
    code: float
    cells: int
    mean_with: float
    mean_without: float
    pull: float
    """How far the code moves the mean, in ranges of the other values."""


def missing_codes(checkup: Checkup) -> Finding | Clear:
    data = checkup.data
    columns = dict(data.X.select_dtypes("number").items())
    earlier = data.X.attrs.get("missing_codes", {})
    if not checkup.is_classification and data.y.name not in earlier:
        columns[data.y.name] = data.y
    found = {n: coded for n, column in columns.items() if (coded := _coded(column.to_numpy()))}
    if not found:
        return Clear("No missing codes", "No number such as -999 stands apart from its column.")

    name = data.y.name if data.y.name in found else max(found, key=lambda n: found[n].pull)
    worst, cells = found[name], sum(coded.cells for coded in found.values())
    codes = ", ".join(f"{code:.10g}" for code in sorted({each.code for each in found.values()}))
    sentence = (
        f"{counted(cells, 'cell')} in {listed(found, 3)} {'holds' if cells == 1 else 'hold'} "
        f"{codes}, far from the other values. Taken as a measurement, that moves the mean of "
        f"{quoted(name)} from {figure(worst.mean_without)} to {figure(worst.mean_with)}."
    )
    if name == data.y.name:
        sentence += f" That is the target, so the remedy drops {counted(worst.cells, 'row')}."
    # A column takes one code, so one with a second can only be left out.
    twice = [name for name in found if name in earlier]
    changes = {
        "missing_codes": {name: each.code for name, each in found.items() if name not in twice},
        "kinds": dict.fromkeys(twice, "left_out"),
    }
    steps = [f"read {codes} as missing"] * (len(twice) < len(found))
    steps += [f"leave out {listed(twice, 2)}"] * bool(twice)
    label = " and ".join(steps)
    return Finding(
        f"{codes} looks like a code for missing",
        sentence,
        Remedy(label[0].upper() + label[1:], {key: of for key, of in changes.items() if of}),
        {"cells": cells, "columns": len(found)},
    )


def _coded(values: Floats) -> _Coded | None:
    """A code lies at one end of its column."""
    values = values[~np.isnan(values)]
    for code in (values.min(), values.max()) if len(values) else ():
        if not _CODE.fullmatch(f"{code:.10g}"):
            continue
        others = values[values != code]
        if len(others) and _stands_apart(code, len(values) - len(others), others):
            pull = abs(values.mean() - others.mean()) / np.ptp(others)
            return _Coded(
                float(code), len(values) - len(others), values.mean(), others.mean(), pull
            )
    return None


def _stands_apart(code: float, cells: int, others: Floats) -> bool:
    low, high = others.min(), others.max()
    gap = low - code if code < low else code - high
    if low == high:
        return False
    if code == 0:
        # Zero is often real. It is suspect only as a small heap well below a smooth measurement.
        if not (low > 0 and 5 <= cells <= 0.3 * len(others) and gap > 0.15 * (high - low)):
            return False
        return gap > np.ptp(np.percentile(others, [25, 75])) and len(np.unique(others)) >= 20
    if code < 0 <= low:
        is_past_a_step = gap > 3 * np.median(np.diff(np.unique(others)))
        return code <= -99 or (cells >= 2 and is_past_a_step)
    # One long run of nines is enough. A short one could be a lone outlier.
    return gap > high - low and (abs(code) >= 999 or (cells >= 2 and abs(code) >= 99))
