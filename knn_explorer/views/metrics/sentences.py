"""The Metrics page's results as plain text."""

import math

import pandas as pd

from knn_explorer.session.tuning import Standing
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.metric_names import candidate_name, scaling_phrase
from knn_explorer.ui.score_sentences import amount, miss
from knn_explorer.ui.text import joined
from knncore.data.wording import counted, quoted, shortened
from knncore.studies.metrics.balls import Cloud
from knncore.studies.metrics.contributions import ScalingEffect
from knncore.studies.metrics.leaderboard import Entry, Leaderboard
from knncore.studies.metrics.side_by_side import Disagreement, Neighbourhoods, SideBySide


def winner_sentence(board: Leaderboard) -> str:
    best = f"{candidate_name(board.best.candidate)}, at K={board.best.sweep.best_k},"
    others, level = len(board.entries) - 1, len(board.level_with_best)
    if board.waits_for_learning:
        return f"{best} leads so far. The metrics that learn come last."
    if board.waiting:
        return f"{best} leads so far, with {board.waiting} still to score."
    if level == others:
        return f"{best} scores best, but none of the other {others} can be told from it."
    if level == 0:
        return f"{best} is clearly ahead of all {others} others."
    return f"{best} scores best, but {level} of the other {others} can't be told from it."


def leaderboard_notes(board: Leaderboard, validation: str) -> list[str]:
    said = [
        f"All are scored on {validation}.",
        "A row's score is at its best K, so it is optimistic.",
    ]
    if kernels := {labels.WEIGHTS[each.weights].lower() for each in board.scored if each.weights}:
        said.append(f"The metrics that learn come with {joined(kernels)} weighting.")
    return [*said, *board.notes]


def own_standing(board: Leaderboard, own: Entry | None, k: int) -> Standing | None:
    """How the settings in use stand to the best row, or None if they were not scored."""
    if own is None or k not in own.sweep.ks:
        return None
    return Standing.of(own.sweep.at(k), board.best.sweep.by_k.best())


def own_place_sentence(board: Leaderboard, own: Entry | None, k: int) -> str:
    if own is board.best and k == board.best.sweep.best_k:
        return "That is your setting."
    if own is None or (standing := own_standing(board, own, k)) is None:
        return ""
    name = "the same" if own is board.best else candidate_name(own.candidate)
    verdict = "clearly behind" if standing is Standing.BEHIND else "too close to call"
    return f"Yours, {name} at K={k}, is {verdict}."


def disagreement_sentence(
    work: Workspace, comparison: SideBySide, apart: Disagreement, names: tuple[str, str]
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
        f"{start} differ by {amount(work, apart.over_rows, 2)} on the average row, which is "
        f"{apart.over_rows / comparison.target_spread:.0%} of the target's standard deviation."
    )


def neighbours_sentence(
    work: Workspace, comparison: SideBySide, near: Neighbourhoods, names: tuple[str, str]
) -> str:
    classes = comparison.backdrop.classes
    first, second = (
        amount(work, answer) if classes is None else quoted(classes[int(answer)])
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


def scaling_score_sentence(work: Workspace, effect: ScalingEffect) -> str:
    if not effect.has_numbers or len(effect.contributions) == 1:
        return ""
    if not effect.gain.is_clear:
        return "That makes no clear difference to the score."
    score, size = work.score, abs(effect.gain.size)
    by = f"{100 * size:.1f} points" if score.as_percent else score.text(size)
    if score.name != "mse":
        by = miss(work, size) or by
    return f"Scaling clearly {'helps' if effect.gain.size > 0 else 'hurts'} the score, by {by}."


def counts_sentence(importances: pd.Series) -> str:
    leading = [shortened(name, 30) for name in importances.index[:3][importances[:3] >= 0.1]]
    if not leading:
        return "The learned metric leans on no one feature."
    return f"In the learned metric, {joined(leading)} {'count' if leading[1:] else 'counts'} most."


def ellipse_sentence(cloud: Cloud | None) -> str:
    if cloud is None:
        return "This data lacks two numeric features, so the shapes are of two unrelated ones."
    shape = f"{cloud.elongation:.1f} times as long as it is wide"
    shape = "a line" if math.isinf(cloud.elongation) else shape
    return (
        f"{cloud.names[0]} and {cloud.names[1]} correlate at {cloud.correlation:z.2f}, so their "
        f"Mahalanobis ball is {'nearly a circle' if cloud.elongation < 1.1 else shape}."
    )
