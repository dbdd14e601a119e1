"""A sweep in sentences, as plain text. The page and the report say the same."""

from knn_explorer.state.settings import Settings
from knn_explorer.ui import labels
from knn_explorer.ui.text import joined, score_text
from knncore import Validation
from knncore.evaluation.scores import SCORES
from knncore.evaluation.sweep import Sweep


def best_k_sentence(sweep: Sweep) -> str:
    first, last = sweep.plateau[0], sweep.plateau[-1]
    if len(sweep.ks) == 1:
        return f"Only K={sweep.best_k} was tried."
    if first == last and not sweep.close_ks:
        return f"K={sweep.best_k} is best, and ahead of every other K tried."
    if first == last:
        # A jagged curve, as from tied votes at even Ks, breaks the plateau at once.
        close = sorted(sweep.close_ks, key=lambda k: abs(k - sweep.best_k))
        named = [f"K={k}" for k in sorted(close[:3])] + [f"{len(close) - 3} more"] * (
            len(close) > 3
        )
        verb = "is" if len(close) == 1 else "are"
        return f"K={sweep.best_k} is best, but the curve is jagged: {joined(named)} {verb} as good."
    return f"K={sweep.best_k} is best; anything from {first} to {last} is as good."


def expectation_sentence(sweep: Sweep) -> str:
    score = sweep.score
    expected = score_text(score, sweep.expected_score, sweep.standard_error)
    guess = score_text(score, sweep.baseline)
    if sweep.beats_baseline:
        return f"Expect {score.label} {expected} on new rows, where a constant guess gets {guess}."
    return (
        f"But the {score.label} to expect, {expected}, is not clearly better than a constant "
        f"guess at {guess}."
    )


def score_at_k_sentence(sweep: Sweep, k: int) -> str:
    return f"The mean {sweep.score.label} at K={k} is {score_text(sweep.score, sweep.score_at(k))}."


def method_sentence(sweep: Sweep, validation: Validation) -> str:
    return (
        f"Validated by {labels.validation_text(validation)}, on {sweep.rows_scored:,} rows. The "
        f"best K's own score is {score_text(sweep.score, sweep.best_score)}, which winning can "
        "flatter, so the score to expect picks K on other rows than it scores. "
        "± is one standard error."
    )


def optimism_sentence(settings: Settings) -> str | None:
    """Why the scores of these settings flatter them, if they do."""
    if (tuned := settings.tuned) is None:
        by_hand = "These feature weights were set by hand on this data, so its scores may flatter."
        return by_hand if settings.feature_weights else None
    score, how = SCORES[tuned.scoring], "tuned" if tuned.by == "tune" else "picked"
    return (
        f"These settings were {how} on this data, so its scores flatter them. On rows that had no "
        f"part in that: {score.label} {score_text(score, tuned.held_out, tuned.error)}."
    )
