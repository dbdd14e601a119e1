"""Does the distance or the scaling matter here, and where?"""

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.tabs import headline, show_tabs
from knn_explorer.views.metrics import compute, learned, ranking, sentences, shapes, side_by_side
from knn_explorer.views.metrics.figures import shares_figure


def scaling(work: Workspace) -> None:
    effect = compute.scaling(work)
    headline(sentences.shares_sentence(effect), sentences.scaling_score_sentence(effect))
    chart(shares_figure(effect), "Each feature's share of the distance, before and after scaling")
    own = work.settings.metric
    notes(
        "" if effect.metric == own else f"{labels.METRICS[own]} brings its own scale.",
        f"The shares are of the {labels.METRICS[effect.metric]} distance, averaged over "
        f"{effect.pairs:,} random pairs of rows.",
        f"The scores come from {work.validation_text}, with K picked "
        f"for each: {effect.after.best_k} with scaling and {effect.before.best_k} without.",
        *effect.after.notes,
    )


show_tabs(
    "Metrics",
    "metrics.part",
    {
        "leaderboard": ("Leaderboard", ranking.show),
        "boundaries": ("Side by side", side_by_side.show),
        "learned": ("Learned", learned.show),
        "scaling": ("Why scaling matters", scaling),
        "shapes": ("The shape of near", shapes.show),
    },
)
why("metrics")
