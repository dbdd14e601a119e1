"""A number such as -200 or 999 that stands for "not measured"."""

import pandas as pd

from knncore.data.missing_codes import find_missing_codes
from knncore.data.wording import counted, listed, number, quoted
from knncore.studies.health.inputs import CheckInputs
from knncore.studies.health.results import Clear, Finding, Remedy


def missing_codes(inputs: CheckInputs) -> Finding | Clear:
    data = inputs.data
    earlier = data.missing_codes
    has_target = data.task == "regression" and data.target not in earlier
    columns = pd.concat([data.X, data.y], axis=1) if has_target else data.X
    found = find_missing_codes(columns, data.target)
    if not found:
        return Clear("No missing codes", "No number such as -999 stands apart from its column.")

    shifts = {name: _shift(columns[name], code.value) for name, code in found.items()}
    name = max(shifts, key=lambda name: (name == data.target, shifts[name]))
    worst, cells = found[name], sum(coded.cells for coded in found.values())
    column = columns[name]
    codes = ", ".join(f"{code:.10g}" for code in sorted({each.value for each in found.values()}))
    sentence = (
        f"{counted(cells, 'cell')} in {listed(found, 3)} {'holds' if cells == 1 else 'hold'} "
        f"{codes}, far from the other values. Taken as a measurement, that moves the mean of "
        f"{quoted(name)} from {number(column[column != worst.value].mean())} "
        f"to {number(column.mean())}."
    )
    if name == data.target:
        sentence += f" That is the target, so the remedy drops {counted(worst.cells, 'row')}."
    # A column takes one code, so one with a second can only be left out.
    twice = [name for name in found if name in earlier]
    added = {name: each.value for name, each in found.items() if name not in twice}
    changes = {
        # A given mapping is all that is read, so it must hold the codes already in use.
        "missing_codes": earlier | added if added else {},
        "kinds": dict.fromkeys(twice, "left_out"),
    }
    steps = [f"read {codes} as missing"] * bool(added)
    steps += [f"leave out {listed(twice, 2)}"] * bool(twice)
    label = " and ".join(steps)
    return Finding(
        f"{codes} looks like a code for missing",
        sentence,
        Remedy(label[0].upper() + label[1:], {key: of for key, of in changes.items() if of}),
        {"cells": cells, "columns": len(found)},
    )


def _shift(column: pd.Series, code: float) -> float:
    """How far a code moves the column's mean, in ranges of the other values."""
    others = column[column != code]
    return abs(column.mean() - others.mean()) / ((others.max() - others.min()) or 1)
