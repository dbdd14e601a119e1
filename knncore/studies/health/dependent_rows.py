"""Copies, groups and time: ways in which a held-out row can have help from the training rows."""

from dataclasses import replace

from knncore.data.wording import counted, quoted
from knncore.evaluation.dependence import find_dependence
from knncore.studies.health.inputs import CheckInputs
from knncore.studies.health.results import Clear, Finding, Remedy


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
    """The validation ignores something that the automatic one would respect."""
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
