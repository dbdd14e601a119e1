"""The checks for what makes a score mislead: missing codes, leaks and dependent rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from knncore.data.missing_codes import find_missing_codes
from knncore.data.schema import Schema
from knncore.data.wording import counted, listed, number, quoted
from knncore.evaluation.dependence import find_dependence
from knncore.evaluation.held_out import pooled
from knncore.predict.params import Params
from knncore.predict.training import TrainingData
from knncore.sampling import FINE_ESTIMATE_ROWS, sample
from knncore.space.features import Features
from knncore.studies.health.inputs import CheckInputs, Clear, Finding, Remedy

# A leak is judged by its error over the baseline's: in wrong labels, or squared error in ranks.
_PERFECT = 0.01
_NEARLY_PERFECT = 0.05
_TIMES_BETTER_THAN_THE_REST = 5
_ROUGH_ERROR_OF_A_SUSPECT = 0.3
_MOST_SUSPECTS = 12
# With fewer rows to get wrong, one of many columns can be perfect by luck.
_FEWEST_TO_GET_WRONG = 12
_NO_LEAK = "No feature gives the target away"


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


def leaks(inputs: CheckInputs) -> Finding | Clear:
    training_data, used = inputs.training_data, inputs.state.space.used
    if not inputs.is_classification:
        training_data = replace(training_data, targets=rankdata(training_data.targets))
    commonest = np.unique(training_data.targets, return_counts=True)[1].max()
    if len(used) < 2 or len(training_data) - commonest < _FEWEST_TO_GET_WRONG:
        return Clear(_NO_LEAK, "There are too few features or rows to tell a leak from a signal.")

    suspects = _suspects(training_data, used)[:_MOST_SUSPECTS]
    alone = {at: _relative_error(inputs, Params(), _only(training_data, at)) for at in suspects}
    leaking = [at for at, error in alone.items() if error <= _PERFECT]
    if len(leaking) > len(used) / 2 or len(leaking) == _MOST_SUSPECTS:
        return Clear(
            _NO_LEAK, "Many features predict the target alone, so the task is simply easy."
        )
    if alone and not leaking and min(alone.values()) <= _NEARLY_PERFECT:
        best = min(alone, key=alone.__getitem__)
        rest = _relative_error(inputs, _without(inputs, [best]), training_data)
        leaking = [best] if rest >= _TIMES_BETTER_THAN_THE_REST * alone[best] else []
    if not leaking:
        return Clear(_NO_LEAK, "None predicts it suspiciously well by itself.")

    names = [training_data.features.schema.names[at] for at in leaking]
    with_it = inputs.scored(inputs.context)
    without, score = inputs.scored(inputs.context, _without(inputs, leaking)), inputs.context.score
    removed, is_one = 1 - max(alone[at] for at in leaking), len(names) == 1
    it = "it" if is_one else "them"
    return Finding(
        f"{listed(names, 2)} {'gives' if is_one else 'give'} the target away",
        f"{'It' if is_one else 'Each'} alone removes {removed:.1%} of the baseline's error. "
        f"The {score.label} is {score.text(with_it)} with {it} and "
        f"{score.text(without)} without. Keep {it} only if you will know {it} for new rows "
        "before you know the target.",
        Remedy(f"Leave out {listed(names, 2)}", {"kinds": dict.fromkeys(names, "left_out")}),
        {"with": with_it, "without": without, "error_removed": removed},
    )


def _suspects(training_data: TrainingData, used: list[int]) -> list[int]:
    """A quick screen, the likeliest first: sorted by a leak, rows side by side share a target."""
    # Shuffled, or a file sorted by its target would make every coarse column look like a leak.
    rows = np.random.default_rng(0).permutation(sample(len(training_data), FINE_ESTIMATE_ROWS))
    targets, kinds = training_data.targets[rows], training_data.features.schema.kinds

    def roughness(order: np.ndarray) -> float:
        steps = np.diff(targets[order])
        return float(np.mean(steps**2 if training_data.classes is None else steps != 0))

    # Even a perfect leak changes class once for each class.
    floor, chance = roughness(np.argsort(targets)), roughness(np.arange(len(rows)))
    rough = {
        at: roughness(np.argsort(training_data.features.values[rows, at], kind="stable")) - floor
        for at in used
        if kinds[at] != "text"
    }
    limit = _ROUGH_ERROR_OF_A_SUSPECT * (chance - floor)
    return sorted((at for at in rough if rough[at] <= limit), key=rough.__getitem__)


def _relative_error(inputs: CheckInputs, params: Params, training_data: TrainingData) -> float:
    """The error over the baseline's, on the validation's folds, at the best of a few Ks."""
    context = replace(inputs.context, training_data=training_data)
    params = replace(params, class_weight=None, costs=None, threshold=None)
    ks = [k for k in (1, 5, 11) if k <= context.smallest_training(params)]
    predicted = pooled(context.predict(params, ks, progress=inputs.progress)).values
    truth = context.truth[:, None]
    if training_data.classes is None:
        return float(((predicted - truth) ** 2).mean(axis=0).min() / training_data.targets.var())
    baseline_error = 1 - np.bincount(training_data.targets).max() / len(training_data)
    return float((predicted != truth).mean(axis=0).min() / baseline_error)


def _only(training_data: TrainingData, at: int) -> TrainingData:
    schema = training_data.features.schema
    alone = Schema((schema.names[at],), (schema.kinds[at],))
    return replace(training_data, features=Features(alone, training_data.features.values[:, [at]]))


def _without(inputs: CheckInputs, positions: list[int]) -> Params:
    dropped = {inputs.training_data.features.schema.names[at]: 0.0 for at in positions}
    weights = {**(inputs.params.feature_weights or {}), **dropped}
    return replace(inputs.params, feature_weights=weights)


def repeats(inputs: CheckInputs) -> Finding | Clear:
    if (copies := find_dependence(inputs.data).copies) is None:
        return Clear("No copies", "Too few rows repeat another, beyond chance, to move a score.")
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
    found, title = find_dependence(inputs.data), "No group of rows is split"
    if found.group_column is None:
        return Clear(title, "No column ties rows to one person or thing in a way that flatters.")
    name = quoted(found.group_column)
    if _is_ignored(inputs, "groups"):
        sentence = f"Rows with the same {name} are alike, so a held-out row can find its fellows."
        return _ignored(inputs, f"The folds split each {name}", sentence)
    if found.group_column not in inputs.data.X:
        return Clear(title, f"The rows of each {name} stay in one fold.")
    return Finding(
        f"{name} acts as an ID",
        f"The rows of each {name} stay in one fold. It is also a feature, which says nothing of "
        "a new one.",
        Remedy(f"Leave out {name}", {"kinds": {found.group_column: "left_out"}}),
        skews_scores=False,
    )


def time_order(inputs: CheckInputs) -> Finding | Clear:
    found, title = find_dependence(inputs.data), "Time order is no trap"
    if found.rows.times is None:
        return Clear(title, "No date or time orders the rows in a way that flatters.")
    if not _is_ignored(inputs, "time"):
        return Clear(title, "Each model is tested on rows that come after those it trains on.")
    sentence = (
        f"The rows change with {quoted(found.time_column)}, and the folds train on the future."
    )
    return _ignored(inputs, "The data drifts with time", sentence)


def _is_ignored(inputs: CheckInputs, what: str) -> bool:
    return what in find_dependence(inputs.data).ignored_by(inputs.whole.folds)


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
