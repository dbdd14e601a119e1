"""The checks for what makes a score mislead: missing codes and dependent rows."""

from dataclasses import replace

import pandas as pd

from knncore.data.missing_codes import find_missing_codes
from knncore.data.wording import counted, listed, number, quoted
from knncore.evaluation.dependence import find_dependence
from knncore.studies.health.inputs import CheckInputs, Clear, Finding, Remedy


def missing_codes(inputs: CheckInputs) -> Finding | Clear:
    data = inputs.data
    earlier = data.missing_codes
    has_target = data.task == "regression" and data.target not in earlier
    columns = pd.concat([data.X, data.y], axis=1) if has_target else data.X
    found = find_missing_codes(columns, data.target)
    if not found:
        return Clear(
            "No missing code found", "No number such as -999 stands apart from its column."
        )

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
    steps = []
    if added:
        steps.append(f"read {codes} as missing")
    if twice:
        steps.append(f"leave out {listed(twice, 2)}")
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


def repeats(inputs: CheckInputs) -> Finding | Clear:
    found = find_dependence(inputs.data)
    if _is_ignored(inputs, "near-copies"):
        sentence = "Rows come in tight clumps, so a held-out row can find a near-copy of itself."
        return _ignored(inputs, "The folds split near-copies", sentence)
    if (copies := found.copies) is None and found.clumps is not None:
        return Clear("Near-copies stay together", "Each tight clump of rows lies in one fold.")
    if copies is None:
        return Clear("No copies found", "Too few rows repeat another to move a score.")
    title = f"{counted(copies.count, 'row')} are repeats"
    seen = (
        f"{copies.count:,} of {len(inputs.data.y):,} rows repeat another in every cell that counts"
    )
    drop = Remedy(f"Drop {counted(copies.count, 'repeat')}", {"drop_repeats": True})
    if _is_ignored(inputs, "copies"):
        sentence = f"{seen}, so a held-out row can find its own copy."
        return replace(_ignored(inputs, title, sentence), remedy=drop)
    return Finding(
        title,
        f"{seen}. No row is scored against its own copy, but each copy still has a vote.",
        drop,
        {"repeats": copies.count},
        skews_scores=False,
    )


def groups(inputs: CheckInputs) -> Finding | Clear:
    if (found := find_dependence(inputs.data)).group_column is None:
        return Clear("No groups found", "No column was seen to tie rows to one person or thing.")
    name = quoted(found.group_column)
    if _is_ignored(inputs, "groups"):
        sentence = f"Rows with the same {name} are alike, so a held-out row can find its fellows."
        return _ignored(inputs, f"The folds split each {name}", sentence)
    if found.group_column not in inputs.data.X:
        return Clear("No group is split", f"The rows of each {name} stay in one fold.")
    return Finding(
        f"{name} acts as an ID",
        f"The rows of each {name} stay in one fold. It is also a feature, which says nothing of "
        "a new one.",
        Remedy(f"Leave out {name}", {"kinds": {found.group_column: "left_out"}}),
        skews_scores=False,
    )


def time_order(inputs: CheckInputs) -> Finding | Clear:
    found = find_dependence(inputs.data)
    if _is_ignored(inputs, "time"):
        names = listed(found.time_columns)
        sentence = f"The rows change with {names}, and the folds train on the future."
        return _ignored(inputs, "The data drifts with time", sentence)
    if _is_ignored(inputs, "order"):
        order = "the file" if found.order_column is None else quoted(found.order_column)
        sentence = f"Rows that follow each other in {order} are alike, and the folds part them."
        return _ignored(inputs, "The rows come in series", sentence)
    title = "The folds follow the order"
    if found.series is not None:
        return Clear(title, "Rows that follow each other stay in one fold.")
    if found.kept.times is not None:
        return Clear(title, "Each model is tested on rows that come after those it trains on.")
    return Clear("No drift found", "Neither a date nor the rows' order was seen to flatter.")


def _is_ignored(inputs: CheckInputs, what: str) -> bool:
    found = find_dependence(inputs.data)
    return inputs.validation.method != "auto" and what in found.ignored_by(inputs.whole.folds)


def _ignored(inputs: CheckInputs, title: str, sentence: str) -> Finding:
    """The finding that the validation ignores what the automatic one would respect."""
    automatic = replace(inputs.validation, method="auto", column=None)
    claimed = inputs.scored(inputs.context)
    honest = inputs.scored(replace(inputs, validation=automatic).context)
    score = inputs.context.score
    return Finding(
        title,
        f"{sentence} At K={inputs.k} the {score.label} is {score.text(claimed)}, against "
        f"{score.text(honest)} on {automatic.describe(inputs.data)}.",
        Remedy("Validate automatically", validation=automatic),
        {"with": claimed, "without": honest},
    )
