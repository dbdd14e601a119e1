"""What every page says of a model's score, as plain text."""

import math

from knn_explorer.session.health import Leak
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.text import joined
from knncore import Validation
from knncore.data import BUILT_IN
from knncore.data.wording import listed, number, quoted
from knncore.evaluation.dependence import find_dependence
from knncore.evaluation.estimates import Estimate, compare
from knncore.evaluation.headline import Headline

_MISSES = {"rmse": float, "mae": float, "mse": math.sqrt}
_LEADING_SIGNS = tuple("$£€¥₹")


def amount(work: Workspace, value: float, digits: int = 3) -> str:
    """A value of the target in its own units, such as "$215,000" or "3.20 kg"."""
    table, built_in = work.source.table, BUILT_IN.get(work.project.settings.data)
    unit = table.signs.get(name := str(work.data.target)) or table.units.get(name, "")
    if built_in is not None and built_in.unit is not None and name == built_in.target:
        value, unit = value * built_in.unit[0], built_in.unit[1]
    text = number(float(f"{abs(value):.{digits}g}"), digits)
    if unit.endswith(_LEADING_SIGNS):
        text = f"{unit}{text}"
    elif unit:
        text = f"{text}{unit}" if unit[0] in "%°" else f"{text} {unit}"
    return f"-{text}" if value < 0 else text


def miss(work: Workspace, value: float) -> str | None:
    """A score as the size of a typical miss, if it is one."""
    as_miss = _MISSES.get(work.score.name)
    return None if as_miss is None else amount(work, as_miss(value), digits=2)


def score_text(work: Workspace, value: float, error: float | None = None) -> str:
    """Such as "accuracy 88.2% ± 1.4%" or "a miss of about $64,000 (RMSE 0.637 ± 0.004)"."""
    text = f"{work.score.label} {work.score.text(value, error)}"
    return text if (size := miss(work, value)) is None else f"a miss of about {size} ({text})"


def expectation(work: Workspace, found: Headline | None = None) -> str:
    """The sentence that quotes the headline: the model's own, or another of the same data."""
    found = found or work.headline()
    if found.value is None:
        return "These settings were picked under other conditions, and are being scored again."
    said = f"Expect {score_text(work, found.value, found.error)} on new rows"
    size = miss(work, found.baseline)
    theirs = f"misses by {size}" if size else f"gets {work.score.text(found.baseline)}"
    if found.verdict == "better":
        return f"{said}, where the baseline {theirs}."
    return f"{said}. That doesn't clearly beat the baseline, which {theirs}."


def expectation_sentence(expected: Estimate, error: float, baseline: Estimate) -> str:
    score = expected.score
    text, theirs = score.text(expected.value, error), score.text(baseline.value)
    if compare(expected, baseline).is_better:
        said = f"Expect {score.label} {text} on new rows, where the baseline gets {theirs}."
        # A perfect score has no standard error to show its doubt.
        is_perfect = bool(score.errors(expected.value) == 0)
        return said + " These rows score perfectly, but new ones may not." * is_perfect
    return f"But the {score.label} to expect, {text}, doesn't clearly beat the baseline's {theirs}."


def picked_sentence(work: Workspace) -> str | None:
    """For settings that were picked on this data, this is the only score to expect."""
    if (picked := work.picked) is None:
        return None
    score = work.score.text(picked.held_out, picked.error)
    return f"With the settings in use, expect {work.score.label} {score} on new rows."


def optimism_sentence(work: Workspace) -> str | None:
    """Why the scores of these settings flatter them, if they do."""
    if (tuned := work.settings.tuned) is None:
        by_hand = "These feature weights were set by hand on this data, so its scores may flatter."
        return by_hand if work.settings.feature_weights else None
    how = "tuned" if tuned.by == "tune" else "picked"
    if work.picked is None:
        return f"These settings began as ones {how} on this data, so its scores may flatter them."
    return (
        f"These settings were {how} on this data, so its scores flatter them. On rows that had no "
        f"part in that: {work.score.label} {work.score.text(tuned.held_out, tuned.error)}."
    )


def flattery_sentence(work: Workspace) -> str:
    """What a validation that the user chose does wrong for these rows, if anything."""
    found = find_dependence(work.data)
    if work.settings.validation == "auto" or found.rows.are_independent:
        return ""
    ignored = work.run("Checking the folds", Validation.ignores, work.drawn_validation, work.data)
    faults = {
        "copies": "splits copies of a row",
        "groups": f"splits each {quoted(found.group_column)}",
        "time": f"trains on later values of {quoted(found.time_column)}",
    }
    return f"This validation {joined(faults[each] for each in ignored)}." if ignored else ""


def leak_sentence(work: Workspace, leak: Leak | None) -> str:
    if leak is None:
        return ""
    return (
        f"Without {listed(leak.columns, 2)}, which may give the target away, expect "
        f"{work.score.text(leak.without)}."
    )


def lowered_k_sentence(asked: int, used: int) -> str:
    return f"K is lowered from {asked} to {used}, as there are too few rows." * (used < asked)
