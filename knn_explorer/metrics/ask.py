"""From the workspace to each of the Metrics page's results."""

from collections.abc import Iterator

from knn_explorer.workspace import MAX_SCORED_ROWS, Workspace
from knncore.studies.metrics.candidates import distinct_p
from knncore.studies.metrics.leaderboard import QUICK_SCORED_ROWS, Leaderboard, growing_leaderboard


def leaderboards(work: Workspace, every_row: bool = False) -> Iterator[Leaderboard]:
    """The board as it grows. What it tries is left out of the key, so adopting a row keeps it."""
    settings = work.settings
    model = work.model_any_k.set_params(
        metric="euclidean", scaling="standard", p=distinct_p(settings.p), algorithm="auto"
    )
    return work.stream(
        "Scoring each metric",
        growing_leaderboard,
        model,
        work.data.X,
        work.data.y,
        settings.ks(),
        work.cv,
        settings.scoring,
        seed=settings.seed,
        max_scored_rows=MAX_SCORED_ROWS if every_row else QUICK_SCORED_ROWS,
    )


def leaderboard(work: Workspace) -> Leaderboard:
    """The finished board, as the page shows it."""
    *_, board = leaderboards(work, dict(work.settings.options).get("metrics.every_row") is True)
    return board
