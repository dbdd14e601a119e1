"""What every page says of a model's score, as plain text."""

from knn_explorer.state.health import Leak
from knn_explorer.state.workspace import Workspace
from knncore.data.wording import listed
from knncore.evaluation.estimates import Estimate, compare


def expectation_sentence(expected: Estimate, error: float, baseline: Estimate) -> str:
    score = expected.score
    text, theirs = score.text(expected.value, error), score.text(baseline.value)
    if compare(expected, baseline).is_better:
        return f"Expect {score.label} {text} on new rows, where the baseline gets {theirs}."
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


def leak_sentence(work: Workspace, leak: Leak | None) -> str:
    if leak is None:
        return ""
    return (
        f"Without {listed(leak.columns, 2)}, which may give the target away, expect "
        f"{work.score.text(leak.without)}."
    )
