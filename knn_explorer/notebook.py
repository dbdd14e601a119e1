"""The pages' figures for the engine's results, without Streamlit."""

import plotly.graph_objects as go

from knn_explorer.views.choose_k.figures import elbow_figure
from knn_explorer.views.evaluate.figures import confusion_figure, predicted_figure
from knn_explorer.views.metrics.leaderboard_figures import leaderboard_figure
from knn_explorer.views.tune.figures import steps_figure
from knncore import KNNError
from knncore.evaluation.report import Report
from knncore.evaluation.sweep import Sweep
from knncore.studies.metrics.leaderboard import Leaderboard
from knncore.studies.tuning import Tuning


def figure(result: Sweep | Leaderboard | Report | Tuning) -> go.Figure:
    """The Plotly figure of what `sweep_k`, `leaderboard`, `evaluate` or `tune` returned."""
    match result:
        case Sweep():
            drawn = elbow_figure(result)
        case Leaderboard():
            drawn = leaderboard_figure(result)
        case Report(classes=None):
            drawn = predicted_figure(result, "value")
        case Report():
            drawn = confusion_figure(result)
        case Tuning():
            drawn = steps_figure(result)
        case _:
            raise KNNError(
                f"A {type(result).__name__} has no figure. Give the result of sweep_k, "
                "leaderboard, evaluate or tune."
            )
    return drawn.update_layout(template="plotly_white")
