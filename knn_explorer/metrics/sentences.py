"""The Metrics page's results as plain text."""

from knn_explorer import labels
from knn_explorer.metrics.names import candidate_name
from knn_explorer.text import score_text
from knncore import Validation
from knncore.studies.metrics.leaderboard import Leaderboard
from knncore.studies.trial import CONFIDENCE


def winner_sentence(board: Leaderboard) -> str:
    best = f"{candidate_name(board.best.candidate)}, at K={board.best.sweep.best_k},"
    others, level = len(board.entries) - 1, len(board.level_with_best)
    if board.waiting:
        return f"{best} leads so far, with {board.waiting} still to score."
    if level == others:
        return f"{best} scores best, but none of the other {others} can be told from it."
    if level == 0:
        return f"{best} is clearly ahead of all the other {others}."
    return f"{best} scores best; of the other {others}, {level} can't be told from it."


def expectation_sentence(board: Leaderboard) -> str:
    score, sweep = board.score, board.best.sweep
    expected = score_text(score, board.expected_score, sweep.standard_error)
    if board.beats_baseline:
        return f"Expect {score.label} {expected} on new rows."
    return (
        f"The {score.label} to expect, {expected}, is no better than a constant guess at "
        f"{score_text(score, sweep.baseline)}."
    )


def leaderboard_notes(board: Leaderboard, validation: Validation) -> list[str]:
    pairs = f"{board.pairs} {'parts of the held-out rows' if board.is_single_fold else 'folds'}"
    test = (
        f"A row is clearly behind when its gap to the best is outside the {CONFIDENCE:.0%} margin "
        f"of their paired differences over {pairs}."
        if board.pairs > 1
        else "There are too few held-out rows to tell any two apart."
    )
    return [
        f"Validated by {labels.validation_text(validation)}, the same for all.",
        test,
        "The winner's own score flatters it, so the score to expect picks the metric, the scaling "
        "and K on other rows than it scores.",
        *board.notes,
    ]
