"""What every page says of a model's score, as plain text."""

from knn_explorer.session.health import Leak
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.text import joined
from knncore import Validation
from knncore.data.wording import listed, quoted
from knncore.evaluation.dependence import find_dependence
from knncore.evaluation.estimates import Estimate, compare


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
