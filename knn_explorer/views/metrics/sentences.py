"""The Metrics page's results as plain text."""

import math

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels, score_sentences
from knn_explorer.ui.metric_names import candidate_name, metric_name, scaling_phrase
from knncore.data.wording import counted, number, quoted
from knncore.evaluation.estimates import compare
from knncore.studies.metrics.balls import Cloud, diagonal_length
from knncore.studies.metrics.contributions import ScalingEffect
from knncore.studies.metrics.leaderboard import Entry, Leaderboard
from knncore.studies.metrics.side_by_side import Disagreement, Neighbourhoods, SideBySide


def winner_sentence(board: Leaderboard) -> str:
    best = f"{candidate_name(board.best.candidate)}, at K={board.best.sweep.best_k},"
    others, level = len(board.entries) - 1, len(board.level_with_best)
    if board.waits_for_learning:
        return f"{best} leads so far. The learned metric comes last: any row can be used meanwhile."
    if board.waiting:
        return f"{best} leads so far, with {board.waiting} still to score."
    if level == others:
        return f"{best} scores best, but none of the other {others} can be told from it."
    if level == 0:
        return f"{best} is clearly ahead of all {others} others."
    return f"{best} scores best, but {level} of the other {others} can't be told from it."


def expectation_sentence(work: Workspace, board: Leaderboard, own: Entry | None) -> str:
    """Of the winner, which may be the very settings that were picked."""
    sweep = board.best.sweep
    is_in_use = own is board.best and work.settings.k == sweep.best_k
    if is_in_use and (picked := score_sentences.picked_sentence(work)):
        return picked
    return score_sentences.expectation_sentence(
        board.expected, sweep.expected_error, sweep.constant
    )


def leaderboard_notes(board: Leaderboard, validation: str) -> list[str]:
    return [
        f"Validated by {validation}, the same for all.",
        "A row is clearly behind when it trails the best by more than the margin of their paired "
        "differences.",
        "The winner's own score flatters it, so the score to expect picks the metric, the scaling "
        "and K on other rows than it scores.",
        *(
            f"{metric_name(each.metric)} is fitted anew in each fold, and comes with the "
            f"{labels.WEIGHTS[each.weights].lower()} weighting that it is trained for."
            for each in board.scored
            if each.weights is not None
        ),
        *board.notes,
    ]


def own_place_sentence(board: Leaderboard, own: Entry | None, k: int) -> str:
    if own is None:
        return ""
    if own is board.best and k == own.sweep.best_k:
        return "That is your setting."
    name = "that one" if own is board.best else candidate_name(own.candidate)
    if k not in own.sweep.ks:
        return f"Yours is {name} at K={k}, which is outside the range tried."
    best, yours, text = board.best.sweep.by_k.best(), own.sweep.at(k), board.score.text
    verdict = "is clearly behind" if compare(best, yours).is_better else "is too close to call"
    return f"Yours, {name} at K={k}, {verdict}: {text(yours.value)} against {text(best.value)}."


def disagreement_sentence(
    comparison: SideBySide, apart: Disagreement, names: tuple[str, str]
) -> str:
    where = "" if comparison.backdrop.is_whole else " on these axes alone"
    start = f"At K={comparison.k}{where}, {names[0]} and {names[1]}"
    if not apart.over_picture and not apart.over_rows:
        return f"{start} give the same answer all over this picture."
    if comparison.backdrop.classes is not None:
        return (
            f"{start} disagree on {apart.over_picture:.1%} of the picture, and on "
            f"{apart.over_rows:.1%} of the rows."
        )
    return (
        f"{start} differ by {number(apart.over_rows, 2)} on the average row, which is "
        f"{apart.over_rows / comparison.target_spread:.0%} of the target's standard deviation."
    )


def neighbours_sentence(
    comparison: SideBySide, near: Neighbourhoods, names: tuple[str, str]
) -> str:
    classes = comparison.backdrop.classes
    first, second = (
        number(answer) if classes is None else quoted(classes[int(answer)])
        for answer in near.answers
    )
    said = (
        f"Both say {first}."
        if first == second
        else f"{names[0]} says {first}, and {names[1]} says {second}."
    )
    counts = near.is_neighbour.sum(axis=1)
    spot = "At the marked spot, with ties," if counts.max() > comparison.k else "At the marked spot"
    if near.is_neighbour.all():
        return f"{spot} they have the same {counted(near.shared, 'neighbour')}. {said}"
    only = counts - near.shared
    return (
        f"{spot} they share {counted(near.shared, 'neighbour')}; {names[0]} has "
        f"{only[0] or 'none'} of its own, and {names[1]} has {only[1] or 'none'}. {said}"
    )


def shares_sentence(effect: ScalingEffect) -> str:
    if not effect.has_numbers:
        return "Scaling doesn't apply here: it only changes numbers, and no feature is one."
    if len(effect.contributions) == 1:
        return "There is one feature, so it makes the whole distance however it is scaled."
    name, (before, after) = effect.contributions.index[0], effect.contributions.iloc[0]
    return (
        f"Without scaling, {name} makes {before:.0%} of the distance between two rows; with "
        f"{scaling_phrase(effect.scaling)}, {after:.0%}."
    )


def scaling_score_sentence(effect: ScalingEffect) -> str:
    score = effect.after.score
    before, after = (score.text(s.expected_score) for s in (effect.before, effect.after))
    if before == after:
        return f"The {score.label} to expect is {after} either way."
    verdict = "a difference that chance could explain"
    if effect.gain.is_clear:
        verdict = f"so scaling clearly {'helps' if effect.gain.size > 0 else 'hurts'} here"
    return f"Expect {score.label} {after} with it and {before} without, {verdict}."


def diagonal_sentence(p: float) -> str:
    return (
        f"Under {metric_name('minkowski', p)}, one step along each of two features counts as "
        f"{diagonal_length(p):.3g}."
    )


def ellipse_sentence(cloud: Cloud | None) -> str:
    if cloud is None:
        return "This data lacks two numeric features, so the shapes are of two unrelated ones."
    shape = f"{cloud.elongation:.1f} times as long as it is wide"
    shape = "a line" if math.isinf(cloud.elongation) else shape
    return (
        f"{cloud.names[0]} and {cloud.names[1]} correlate at {cloud.correlation:z.2f}, so their "
        f"Mahalanobis ball is {'nearly a circle' if cloud.elongation < 1.1 else shape}."
    )
