"""From the workspace to each of the Metrics page's results."""

from knn_explorer.jobs.pool import Job
from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.workspace import Workspace
from knncore.predict.estimators import KNNModel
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


def board_model(work: Workspace) -> KNNModel:
    """What the board tries is left at its default, so that adopting a row keeps the board."""
    settings = work.settings_any_k
    return work.with_settings(
        k=1,
        metric="euclidean",
        scaling="standard",
        p=distinct_p(settings.p),
        weights=fixed_kernel(work),
        algorithm="auto",
        window=DEFAULTS.window,
        # A median stays, and meaning is tried on a large table only for a model that asks for it.
        aggregate="median" if settings.aggregate == "median" else DEFAULTS.aggregate,
        text="meaning" if settings.text == "meaning" else DEFAULTS.text,
    ).model


def leaderboard(work: Workspace) -> Job[Leaderboard]:
    """The board as it grows."""
    settings, model = work.settings, board_model(work)
    terms = (model, work.data.X, work.data.y, settings.ks(), work.cv, work.scoring)
    every_row = dict(settings.options).get("metrics.every_row") is True
    most = MOST_SCORED_ROWS if every_row else QUICK_SCORED_ROWS
    label = "Scoring each metric"
    return work.submit(label, growing_leaderboard, *terms, seed=settings.seed, max_scored_rows=most)


def comparison(work: Workspace, metrics: tuple[str, ...], p: float) -> SideBySide:
    model = _with_plain_mean(work.model).set_params(metric="euclidean", p=p)
    return work.run("Drawing each metric", side_by_side, model, work.data, work.axes, metrics)


def neighbours(
    work: Workspace, pair: tuple[str, str], p: float, spot: tuple[float, float]
) -> Neighbourhoods:
    model = _with_plain_mean(work.model).set_params(metric="euclidean", p=p)
    return work.run(
        "Finding the neighbours", neighbourhoods, model, work.data, work.axes, pair, spot
    )


def scaling(work: Workspace) -> ScalingEffect:
    settings, data = work.settings, work.data
    return work.run(
        "Scoring with and without scaling",
        scaling_effect,
        _with_plain_mean(work.model_any_k).set_params(weights=fixed_kernel(work)),
        data.X,
        data.y,
        settings.ks(),
        work.cv,
        work.scoring,
        settings.seed,
    )


def two_numbers(work: Workspace) -> Cloud | None:
    return work.run("Measuring the covariance", cloud, work.data, work.axes)


def _with_plain_mean(model: KNNModel) -> KNNModel:
    """For a study of distances, since not every metric can adjust."""
    is_adjusted = model.params().aggregate == "adjusted"
    return model.set_params(aggregate=DEFAULTS.aggregate) if is_adjusted else model
