"""From the workspace to each of the Metrics page's results."""

from collections.abc import Iterator
from typing import Any

from knn_explorer.state.settings import DEFAULTS
from knn_explorer.state.workspace import Workspace
from knncore.sampling import MOST_SCORED_ROWS
from knncore.space.learned.space import LEARNED_KERNEL
from knncore.space.metrics import METRICS
from knncore.studies.metrics.balls import Cloud, cloud
from knncore.studies.metrics.contributions import ScalingEffect, scaling_effect
from knncore.studies.metrics.leaderboard import (
    QUICK_SCORED_ROWS,
    Leaderboard,
    distinct_p,
    growing_leaderboard,
    supervised_sweeps,
)
from knncore.studies.metrics.side_by_side import (
    Neighbourhoods,
    SideBySide,
    neighbourhoods,
    side_by_side,
)


def fixed_kernel(work: Workspace) -> str:
    """The kernel for fixed metrics: the sidebar's, unless it came with the learned metric."""
    settings = work.settings
    came_with_metric = METRICS[settings.metric].supervised and settings.weights == LEARNED_KERNEL
    return DEFAULTS.weights if came_with_metric else settings.weights


def leaderboards(work: Workspace, every_row: bool = False) -> Iterator[Leaderboard]:
    """The board as it grows. What it tries is left out of the key, so adopting a row keeps it.

    The fixed metrics are kept apart from the learned one, so a click while it learns loses none.
    """
    settings = work.settings
    model = work.model_any_k.set_params(
        metric="euclidean",
        scaling="standard",
        p=distinct_p(settings.p),
        weights=fixed_kernel(work),
        algorithm="auto",
    )
    terms = (model, work.data.X, work.data.y, settings.ks(), work.cv, work.scoring)
    options: dict[str, Any] = {
        "seed": settings.seed,
        "max_scored_rows": MOST_SCORED_ROWS if every_row else QUICK_SCORED_ROWS,
    }
    label = "Scoring each metric"
    for board in work.stream(label, growing_leaderboard, *terms, supervised=False, **options):
        if not board.waits_for_learning:
            yield board
    if board.waiting:
        for more in work.stream("Learning a metric", supervised_sweeps, *terms, **options):
            yield board.with_sweeps(more)


def leaderboard(work: Workspace) -> Leaderboard:
    """The finished board, as the page shows it."""
    *_, board = leaderboards(work, dict(work.settings.options).get("metrics.every_row") is True)
    return board


def comparison(work: Workspace, metrics: tuple[str, ...], p: float) -> SideBySide:
    model = work.model.set_params(metric="euclidean", p=p)
    return work.run("Drawing each metric", side_by_side, model, work.data, work.axes, metrics)


def neighbours(
    work: Workspace, pair: tuple[str, str], p: float, spot: tuple[float, float]
) -> Neighbourhoods:
    model = work.model.set_params(metric="euclidean", p=p)
    return work.run(
        "Finding the neighbours", neighbourhoods, model, work.data, work.axes, pair, spot
    )


def scaling(work: Workspace) -> ScalingEffect:
    settings, data = work.settings, work.data
    return work.run(
        "Scoring with and without scaling",
        scaling_effect,
        work.model_any_k.set_params(weights=fixed_kernel(work)),
        data.X,
        data.y,
        settings.ks(),
        work.cv,
        work.scoring,
        settings.seed,
    )


def two_numbers(work: Workspace) -> Cloud | None:
    return work.run("Measuring the covariance", cloud, work.data, work.axes)
